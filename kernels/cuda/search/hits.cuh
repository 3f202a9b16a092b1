/* The hits that a warp has yet to write, in its pool of shared memory. */
#ifndef CELLS_CUDA_SEARCH_HITS_CUH
#define CELLS_CUDA_SEARCH_HITS_CUH

#include "kernels/cuda/search/emit.cuh"

namespace cells_cuda::search
{

struct hit_pool {
    const uint32_t &end;    /* This is the address at which the pool ends. */
    uint32_t indices;       /* The next chunk's indices are at this address. */
    uint32_t next_word;     /* The lane's next hit word goes to this address. */
    int32_t count, flushed; /* The row has so many hits, and so many have left the pool. */

    __device__ uint32_t first_word() const
    {
        return end - WORD_STEP + lane_number() * sizeof(hit_word);
    }

    __device__ void reset(int32_t counted)
    {
        indices = memory::POOL, next_word = first_word(), count = flushed = counted;
    }

    /* Returns the address of 512 bytes that a chunk's test may use, after the gathered indices. */
    __device__ uint32_t scratch(bool is_last) const
    {
        return indices + 4 * (is_last ? CHUNK : RING);
    }

    /* Tells whether a chunk's words would not fit, or unless it is the last, the next one's
     * indices. */
    __device__ bool is_full(bool is_last) const
    {
        return __any_sync(ALL_LANES,
                          next_word < scratch(is_last) + WORD_STEP + (is_last ? 0 : 4 * CHUNK));
    }

    __device__ void add_chunk(const uint32_t hits[2])
    {
        for (int w = 0; w < 2; w++, indices += 4 * 32)
            if (hits[w]) {
                shared_at<hit_word>(next_word) = {hits[w], indices};
                next_word -= WORD_STEP;
            }
        count += __popc(hits[0]) + __popc(hits[1]);
    }

    /* Returns the bytes that the hit words take, by the lane that has most. */
    __device__ uint32_t word_bytes() const
    {
        return warp_max(first_word() - next_word);
    }

    __device__ uint32_t bytes() const
    {
        return indices - memory::POOL + word_bytes();
    }

    __device__ hit_reader reader() const
    {
        return {first_word(), min(next_word + WORD_STEP, first_word())};
    }

    /* Appends the hits to their rows, as far as those have the capacity. They may be the `whole`
     * rows. */
    __device__ void emit(const cells_row_arrays &rows, destination to, bool whole) const
    {
        int32_t *first = rows.neighbours + to.offset;
        if (!whole)
            return write_exactly(first + int64_t{flushed} * rows.stride,
                                 min(count, static_cast<int32_t>(to.capacity)) - flushed,
                                 rows.stride, reader());
        if (count == 0)
            shared_at<hit_word>(first_word()) = {1, memory::POOL};
        if (rows.stride > 1)
            write_padded(first, count, reader());
        else
            write_transposed(first, count, reader());
    }

    /* Drops the hits, and keeps the gathered candidates' indices. */
    __device__ void drop_hits()
    {
        __syncwarp();
        int32_t gathered[RING / 32];
        for (int k = 0; k < RING / 32; k++)
            gathered[k] = shared_at<int32_t>(indices + 4 * (32 * k + lane_number()));
        __syncwarp();
        for (int k = 0; k < RING / 32; k++)
            shared_at<int32_t>(memory::POOL + 4 * (32 * k + lane_number())) = gathered[k];
        reset(count);
    }
};

} // namespace cells_cuda::search

#endif
