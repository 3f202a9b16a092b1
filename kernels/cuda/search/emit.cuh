/* The emit step, from hit words to entries. The lanes go in step, each through its own row. */
#ifndef CELLS_CUDA_SEARCH_EMIT_CUH
#define CELLS_CUDA_SEARCH_EMIT_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

/* Takes the highest bit out of a word that is not 0, in two instructions. */
__device__ inline uint32_t pop_bit(uint32_t &bits)
{
    uint32_t bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
    asm("szext.clamp.u32 %0, %0, %1;" : "+r"(bits) : "r"(bit));
    return bit;
}

/* A reader returns a row's hits one by one, and after them its last word's again and again. */
struct hit_reader {
    uint32_t next, last;
    hit_word word = {0, 0};

    __device__ int32_t operator()()
    {
        if (!word.bits)
            word = shared_at<hit_word>(next), next = max(next - WORD_STEP, last);
        return shared_at<int32_t>(word.indices + 4 * pop_bit(word.bits));
    }
};

__device__ inline int32_t entries_to_quad(const int32_t *to)
{
    return static_cast<int32_t>(-reinterpret_cast<uintptr_t>(to) / 4 % 4);
}

/* Each store fills a line. The shorter rows fill their padding too, since memory takes whole
 * sectors faster than parts of them. */
__device__ inline void write_padded(int32_t *to, int32_t count, hit_reader read)
{
    const int32_t longest = warp_max(count);
#pragma unroll 8
    for (int32_t k = 0; k < longest; k++, to += CELLS_TILE)
        __stcs(to, read());
}

/* Compressed rows go in aligned quads of 4 entries, and four quads at a time through shared memory,
 * so that a store serves 8 rows and not 32: the cache takes only so many requests. The unaligned
 * ends go last and together, since two rows share a sector there. */
__device__ inline void write_transposed(int32_t *to, int32_t count, hit_reader read)
{
    constexpr uint32_t PITCH =
        80; /* With so many bytes, and rows 4 apart in a store, no lanes share a bank. */
    static_assert(32 * PITCH <= memory::POOL, "the buffer is where candidates were gathered");
    const int lane = lane_number();
    const int32_t head = min(count, entries_to_quad(to));
    int32_t heads[3];
    for (int k = 0; k < 3; k++)
        heads[k] = k < head ? read() : 0;
    to += head, count -= head;

    const auto row_of = [=](int store) { return 8 * store + lane / 8 + (lane & 4); };
    int4 *targets[4];
    int32_t quads[4];
    for (int store = 0; store < 4; store++) {
        const uintptr_t own = reinterpret_cast<uintptr_t>(to);
        targets[store] =
            reinterpret_cast<int4 *>(__shfl_sync(ALL_LANES, own, row_of(store))) + lane % 4;
        quads[store] = __shfl_sync(ALL_LANES, count / 4, row_of(store)) - lane % 4;
    }
    const int32_t most = warp_max((count + 3) / 4);
    int4 tail = {};
    for (int32_t first = 0; first < most; first += 4) {
        __syncwarp();
#pragma unroll
        for (int quad = 0; quad < 4; quad++) {
            if (quad == 2 && first + 2 >= most)
                break;
            shared_at<int4>(PITCH * lane + 16 * quad) = {read(), read(), read(), read()};
        }
        __syncwarp();
        if (first == (count / 4 & ~3))
            tail = shared_at<int4>(PITCH * lane + 16 * (count / 4 % 4));
#pragma unroll
        for (int store = 0; store < 4; store++) {
            const int4 four = shared_at<int4>(PITCH * row_of(store) + 16 * (lane % 4));
            if (first < quads[store])
                __stcg(targets[store] + first, four);
        }
    }
    const int32_t rest[3] = {tail.x, tail.y, tail.z};
    for (int k = 0; k < 3; k++) {
        if (k < head)
            to[k - head] = heads[k];
        if (k < count % 4)
            to[(count & ~3) + k] = rest[k];
    }
}

/* Writes part of a row. In a compressed one, a lane gathers four aligned entries for one store
 * where it can. */
__device__ inline void write_exactly(int32_t *to, int32_t count, int32_t stride, hit_reader read)
{
    const int32_t singly = stride > 1 ? count : min(count, entries_to_quad(to));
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

} // namespace cells_cuda::search

#endif
