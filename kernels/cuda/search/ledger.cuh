/* Where each tile's entries start: the sum of the sizes of the tiles before it.
 *
 * The ledger is a tree of fan-out 32. A word holds a sum, and in its low bits how many of its 32
 * children are in it. A tile reads the earlier siblings of itself and of each ancestor, all at
 * once, so no tile waits for another's sum, only for its size. Earlier tiles are always under way.
 */
#ifndef CELLS_CUDA_SEARCH_LEDGER_CUH
#define CELLS_CUDA_SEARCH_LEDGER_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

struct ledger {
    static constexpr int LEVELS = 6, COUNT_BITS = 6;
    static constexpr unsigned long long FULL = 32;

    unsigned long long *levels[LEVELS];

    ledger(uint64_t *words, int64_t tiles)
    {
        for (auto &level : levels) {
            level = reinterpret_cast<unsigned long long *>(words);
            tiles = blocks_for(tiles, 32);
            words += 32 * tiles;
        }
    }

    __device__ static bool is_full(unsigned long long word)
    {
        return word & FULL;
    }

    __device__ void enter(int32_t tile, uint64_t size) const
    {
        unsigned long long word = size << COUNT_BITS | FULL;
        if (lane_number() == 0)
            *static_cast<volatile unsigned long long *>(&levels[0][tile]) = word;
        for (int level = 1; level < LEVELS && is_full(word); level++) {
            const unsigned long long share = word - FULL + 1;
            if (lane_number() == 0)
                word = atomicAdd(&levels[level][tile >> 5 * level], share) + share;
            word = __shfl_sync(ALL_LANES, word, 0);
        }
    }

    __device__ int64_t sum_before(int32_t tile) const
    {
        unsigned long long words[LEVELS], all, sum = 0;
        for (int level = 0; level < LEVELS; level++)
            words[level] = lane_number() < (tile >> 5 * level & 31) ? 0 : FULL;
        for (;; __nanosleep(PAUSE_NS)) {
            all = FULL;
#pragma unroll
            for (int level = 0; level < LEVELS; level++) {
                const volatile unsigned long long *siblings =
                    levels[level] + (tile >> 5 * level & ~31);
                if (!is_full(words[level]))
                    words[level] = siblings[lane_number()];
            }
            for (const unsigned long long word : words)
                all &= word;
            if (__all_sync(ALL_LANES, all))
                break;
        }
        for (const unsigned long long word : words)
            sum += word >> COUNT_BITS;
        return sum_over_lanes(sum);
    }

    /* Of numbers below 2^52. */
    __device__ static int64_t sum_over_lanes(uint64_t value)
    {
        const int64_t low = __reduce_add_sync(ALL_LANES, static_cast<uint32_t>(value) & 0x3FFFFFF);
        const int64_t high = __reduce_add_sync(ALL_LANES, static_cast<uint32_t>(value >> 26));
        return low + (high << 26);
    }
};

} // namespace search

#endif
