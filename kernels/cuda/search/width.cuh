/* A common width for interleaved rows, which spares a tile the wait for the sizes of those before
 * it. The first warps of a search are pilots: each counts the rows of one sampled tile. If their
 * longest rows are alike, every tile gets room for the longest of them, and only a tile that
 * outgrows it goes to the ledger, for a place after all the others. The width depends on the input
 * alone, and so do the offsets. */
#ifndef CELLS_CUDA_SEARCH_WIDTH_CUH
#define CELLS_CUDA_SEARCH_WIDTH_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

struct common_width {
    static_assert(PILOTS == 64, "each lane reads two");

    uint64_t *words; /* 32, all zero at first */

    /* One from each share of the tiles, at an irregular place so that no crystal aliases it. */
    __device__ static int32_t tile_of(int32_t pilot, int32_t tiles)
    {
        const uint64_t place = uint64_t(pilot) << 16 | (pilot * 40503 & 0xFFFF);
        return static_cast<int32_t>(place * tiles / PILOTS >> 16);
    }

    __device__ void enter(int32_t pilot, int32_t longest) const
    {
        if (lane_number() == 0)
            reinterpret_cast<volatile int32_t *>(words)[pilot] = min(longest, MOST_WIDTH + 1) + 1;
    }

    /* The width; 0 if there is none in common, and -1 if that is not known yet. Reads through the
     * multiprocessor's cache, since every tile asks. */
    __device__ int32_t peek() const
    {
        return agreed(words[lane_number()]);
    }

    __device__ int32_t await() const
    {
        for (;; __nanosleep(PAUSE_NS))
            if (const int32_t width =
                    agreed(static_cast<volatile uint64_t *>(words)[lane_number()]);
                width >= 0)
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
