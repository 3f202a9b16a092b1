/* A common width for interleaved rows, which spares a tile the wait for the sizes of those before
 * it. The first warps of a search are pilots: each counts the rows of one sampled tile. If their
 * longest rows are alike, every tile gets room for the longest of them, and only a tile that
 * outgrows it goes to the ledger, for a place after all the others. The width depends on the input
 * alone, and so do the offsets. */
#ifndef CELLS_CUDA_SEARCH_WIDTH_CUH
#define CELLS_CUDA_SEARCH_WIDTH_CUH

#include "kernels/cuda/search/warp_state.cuh"

namespace search
{

struct common_width {
    static_assert(PILOTS == 64, "each lane reads two");

    /* All zero at first: half a word for each pilot, and a cache line for the width plus 1. */
    static constexpr int WORDS = PILOTS / 2 + 16;
    uint64_t *words;

    /* One from each share of the tiles, at an irregular place so that no crystal aliases it. */
    __device__ static int32_t tile_of(int32_t pilot, int32_t tiles)
    {
        const uint64_t place = uint64_t(pilot) << 16 | (pilot * 40503 & 0xFFFF);
        return static_cast<int32_t>(place * tiles / PILOTS >> 16);
    }

    __device__ void enter(int32_t pilot, int32_t longest) const
    {
        if (lane_number() == 0)
            store_relaxed(reinterpret_cast<uint32_t *>(words) + pilot,
                          min(longest, MOST_WIDTH + 1) + 1);
    }

    /* The width; 0 if there is none in common, and -1 if no tile has worked that out yet. */
    __device__ int32_t glance() const
    {
        return __reduce_max_sync(ALL_LANES, static_cast<int32_t>(load_relaxed(words + WORDS - 1))) -
               1;
    }

    __device__ int32_t await() const
    {
        int32_t width;
        while ((width = agreed(load_relaxed(words + lane_number()))) < 0)
            __nanosleep(PAUSE_NS);
        if (lane_number() == 0)
            store_relaxed(words + WORDS - 1, width + 1);
        return width;
    }

    __device__ static int32_t agreed(uint64_t two)
    {
        const int32_t one = static_cast<int32_t>(two) - 1,
                      other = static_cast<int32_t>(two >> 32) - 1;
        if (__any_sync(ALL_LANES, (one | other) < 0))
            return -1;
        const int32_t most = __reduce_max_sync(ALL_LANES, max(one, other));
        const int32_t mean = __reduce_add_sync(ALL_LANES, one + other) / PILOTS;
        return most <= min(mean + mean / 4 + 4, MOST_WIDTH) ? most : 0;
    }
};

} // namespace search

#endif
