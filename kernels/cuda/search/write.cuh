/* From hit words to entries. The lanes go in step, each through its own row. */
#ifndef CELLS_CUDA_SEARCH_WRITE_CUH
#define CELLS_CUDA_SEARCH_WRITE_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

/* Takes the highest bit out of a word that is not 0, in two instructions. */
__device__ inline uint32_t pop_bit(uint32_t &bits)
{
    uint32_t bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
    asm("szext.clamp.u32 %0, %0, %1;" : "+r"(bits) : "r"(bit));
    return bit;
}

/* Gives a row's hits one by one, and after them its last word's again and again. */
struct hit_reader {
    uint32_t next, last;
    hit_word word = {0, 0};

    __device__ int32_t operator()()
    {
        if (!word.bits)
            word = shared_at<hit_word>(next), next = min(next + WORD_STEP, last);
        return shared_at<int32_t>(word.indices + 4 * pop_bit(word.bits));
    }
};

/* Each store fills a line. The shorter rows fill their padding too, since memory takes whole
 * sectors faster than parts of them. */
__device__ inline void write_padded(int32_t *to, int32_t count, hit_reader read)
{
    const int32_t longest = __reduce_max_sync(ALL_LANES, count);
#pragma unroll 8
    for (int32_t k = 0; k < longest; k++, to += CELLS_TILE)
        __stcs(to, read());
}

/* Compressed rows go 16 entries at a time through `buffer`, so that a store serves two rows and not
 * 32: the cache takes only so many requests. */
__device__ inline void write_transposed(int32_t *to, int32_t count, hit_reader read,
                                        uint32_t buffer)
{
    constexpr int PITCH = 80; /* bytes; with rows 4 apart in a store, no two lanes share a bank */
    static_assert(32 * PITCH <= STAGE * sizeof(float4),
                  "the buffer is where candidates were staged");
    const int lane = lane_number(), column = lane % 16;
    const auto row_of = [=](int store) { return store / 4 * 8 + store % 4 + lane / 16 * 4; };
    int32_t *first =
        reinterpret_cast<int32_t *>(__shfl_sync(ALL_LANES, reinterpret_cast<uintptr_t>(to), 0));
    uint32_t starts[16];
    int32_t counts[16];
    for (int store = 0; store < 16; store++) {
        starts[store] = __shfl_sync(ALL_LANES, static_cast<uint32_t>(to - first), row_of(store));
        counts[store] = __shfl_sync(ALL_LANES, count, row_of(store));
    }
    const int32_t longest = __reduce_max_sync(ALL_LANES, count);
    for (int32_t k = 0; k < longest; k += 16) {
        __syncwarp();
#pragma unroll 1
        for (int quad = 0; quad < 4 && k + 4 * quad < longest; quad++)
            shared_at<int4>(buffer + PITCH * lane + 16 * quad) = {read(), read(), read(), read()};
        __syncwarp();
        int32_t *const next = first + k + column;
#pragma unroll
        for (int store = 0; store < 16; store++)
            if (k + column < counts[store])
                __stcg(next + starts[store],
                       shared_at<int32_t>(buffer + PITCH * row_of(store) + 4 * column));
    }
}

/* For part of a row. In a compressed one, a lane gathers four aligned entries for one store where
 * it can. */
__device__ inline void write_exactly(int32_t *to, int32_t count, int32_t stride, hit_reader read)
{
    const int32_t to_aligned = static_cast<int32_t>(-reinterpret_cast<uintptr_t>(to) / 4 % 4);
    const int32_t singly = stride > 1 ? count : min(count, to_aligned);
    int32_t k = 0;
#pragma unroll 1
    for (; k < singly; k++, to += stride)
        *to = read();
#pragma unroll 1
    for (; k + 4 <= count; k += 4, to += 4)
        *reinterpret_cast<int4 *>(to) = {read(), read(), read(), read()};
#pragma unroll 1
    for (; k < count; k++, to++)
        *to = read();
}

/* Appends the hits that a lane holds to its row, while that has room. They may be the `whole`.
 * Entries with details are written as they are found. */
__device__ inline void write_hits(const cells_row_arrays &rows, const row &own, uint32_t staged,
                                  uint32_t indices, bool whole)
{
    if (cells_has_details(&rows))
        return;
    int32_t *to = rows.neighbours + own.to.offset + int64_t{own.written} * rows.stride;
    const int32_t count = min(own.count, own.to.room) - own.written;
    const hit_reader read = {own.words, max(own.next_word - WORD_STEP, own.words)};
    if (whole && own.next_word == own.words)
        shared_at<hit_word>(own.words) = {1, indices};
    if (!whole)
        write_exactly(to, count, rows.stride, read);
    else if (rows.stride > 1)
        write_padded(to, count, read);
    else
        write_transposed(to, count, read, staged);
}

} // namespace search

#endif
