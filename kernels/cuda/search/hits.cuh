/* The hits that a warp has yet to write, in its pool of shared memory. */
#ifndef CELLS_CUDA_SEARCH_HITS_CUH
#define CELLS_CUDA_SEARCH_HITS_CUH

#include "kernels/cuda/search/emit.cuh"

namespace search
{

struct hit_pool {
    const uint32_t &end;  /* of the pool */
    uint32_t indices;     /* the address for the next chunk's */
    uint32_t next_word;   /* of the lane's row */
    int32_t count, freed; /* the row's hits: all so far, and those no longer here */

    __device__ uint32_t first_word() const
    {
        return end - WORD_STEP + lane_number() * sizeof(hit_word);
    }

    __device__ void reset(int32_t counted)
    {
        indices = memory::POOL, next_word = first_word(), count = freed = counted;
    }

    /* After the indices of the staged candidates: 512 bytes that a chunk's test may use. */
    __device__ uint32_t gap(bool is_last) const
    {
        return indices + 4 * (is_last ? CHUNK : RING);
    }

    /* Whether there is no room for a chunk's words, and unless it is the last for more indices. */
    __device__ bool is_full(bool is_last) const
    {
        return __any_sync(ALL_LANES,
                          next_word < gap(is_last) + WORD_STEP + (is_last ? 0 : 4 * CHUNK));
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

    /* The rows of words that any lane uses, in bytes. */
    __device__ uint32_t word_bytes() const
    {
        return __reduce_max_sync(ALL_LANES, first_word() - next_word);
    }

    __device__ uint32_t bytes() const
    {
        return indices - memory::POOL + word_bytes();
    }

    __device__ hit_reader reader() const
    {
        return {first_word(), min(next_word + WORD_STEP, first_word())};
    }

    /* Appends the hits to their rows, as far as those have room. They may be the `whole` rows. */
    __device__ void write(const cells_row_arrays &rows, destination to, bool whole) const
    {
        int32_t *first = rows.neighbours + to.offset;
        if (!whole)
            return write_exactly(first + int64_t{freed} * rows.stride,
                                 min(count, static_cast<int32_t>(to.room)) - freed, rows.stride,
                                 reader());
        if (count == 0)
            shared_at<hit_word>(first_word()) = {1, memory::POOL};
        if (rows.stride > 1)
            write_padded(first, count, reader());
        else
            write_transposed(first, count, reader());
    }

    /* Drops the hits, and keeps the staged candidates' indices. */
    __device__ void free()
    {
        __syncwarp();
        int32_t staged[RING / 32];
        for (int k = 0; k < RING / 32; k++)
            staged[k] = shared_at<int32_t>(indices + 4 * (32 * k + lane_number()));
        __syncwarp();
        for (int k = 0; k < RING / 32; k++)
            shared_at<int32_t>(memory::POOL + 4 * (32 * k + lane_number())) = staged[k];
        reset(count);
    }
};

} // namespace search

#endif
