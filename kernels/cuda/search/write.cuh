/* From hit words to entries. The lanes go in step, each through its own row. */
#ifndef CELLS_CUDA_SEARCH_WRITE_CUH
#define CELLS_CUDA_SEARCH_WRITE_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

/* Takes the highest bit out of a word that is not 0. */
__device__ inline int pop_bit(uint32_t &bits)
{
    const int bit = 31 - __clz(bits);
    bits ^= 1U << bit;
    return bit;
}

struct hit_reader {
    const int32_t *found;
    const hit_word *next;
    hit_word word = {0, 0};

    __device__ int32_t operator()()
    {
        if (!word.bits)
            word = *next, next += 32;
        return found[word.first + pop_bit(word.bits)];
    }
};

/* Each store fills a line. With `pad`, the shorter rows fill their padding too, since memory takes
 * whole sectors faster than parts of them. */
__device__ inline void write_interleaved(int32_t *to, int32_t count, bool pad, hit_reader read)
{
    const int32_t longest = __reduce_max_sync(ALL_LANES, count), limit = pad ? longest : count;
    int32_t j = 0;
    for (int32_t k = 0; k < longest; k += 4, to += 4 * 32)
#pragma unroll
        for (int step = 0; step < 4; step++) {
            if (k + step < count)
                j = read();
            if (k + step < limit)
                __stcs(to + 32 * step, j);
        }
}

/* Each lane gathers four aligned entries for one store. */
__device__ inline void write_compressed(int32_t *to, int32_t count, hit_reader read)
{
    const int32_t lead = static_cast<int32_t>(reinterpret_cast<uintptr_t>(to) / 4 % 4);
    for (int32_t k = -lead; k < count; k += 4) {
        int32_t j[4] = {};
#pragma unroll
        for (int step = 0; step < 4; step++)
            if (static_cast<uint32_t>(k + step) < static_cast<uint32_t>(count))
                j[step] = read();
        if (k >= 0 && k + 4 <= count) {
            *reinterpret_cast<int4 *>(to + k) = {j[0], j[1], j[2], j[3]};
            continue;
        }
#pragma unroll
        for (int step = 0; step < 4; step++)
            if (static_cast<uint32_t>(k + step) < static_cast<uint32_t>(count))
                to[k + step] = j[step];
    }
}

/* Appends the hits that a lane holds to its row. */
__device__ inline void write_hits(const cells_row_arrays &rows, row &own, const int32_t *found,
                                  bool whole)
{
    int32_t *to = rows.neighbours + own.offset + int64_t{own.written} * rows.stride;
    const hit_reader read = {found, own.words};
    if (rows.stride == 1)
        write_compressed(to, own.count - own.written, read);
    else
        write_interleaved(to, own.count - own.written, whole, read);
    own.written = own.count;
}

} // namespace search

#endif
