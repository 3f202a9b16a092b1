/* A common width for interleaved rows, which spares a tile the wait for the sizes of those before
 * it. The first warps of a search each count the rows of one sample tile. If most of their longest
 * rows are alike, every tile gets the capacity for the longest of those, and only a tile that
 * outgrows it takes a place after all the others, from the scan. The width depends on the input
 * alone, and so do the offsets. */
#ifndef CELLS_CUDA_SEARCH_WIDTH_CUH
#define CELLS_CUDA_SEARCH_WIDTH_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

struct common_width {
    static_assert(SAMPLE_TILES == 64, "each lane reads two");

    /* The words start as zero. Each sample has half a word for its longest row plus 1, and the
     * width plus 1 has a cache line to itself. */
    static constexpr int WORDS = SAMPLE_TILES / 2 + 16;
    uint64_t *words;

    /* Returns one tile from each share of the tiles, at an irregular place so that no crystal
     * aliases it. */
    __device__ static int32_t sample_tile(int32_t sample, int32_t tiles)
    {
        const uint64_t place = uint64_t(sample) << 16 | (sample * 40503 & 0xFFFF);
        return static_cast<int32_t>(place * tiles / SAMPLE_TILES >> 16);
    }

    __device__ void publish(int32_t sample, int32_t longest) const
    {
        if (lane_number() == 0)
            store_relaxed(reinterpret_cast<uint32_t *>(words) + sample,
                          min(longest, MOST_WIDTH + 1) + 1);
    }

    /* Returns the width, or 0 if there is none in common, or -1 if no tile has worked it out yet.
     */
    __device__ int32_t poll() const
    {
        return warp_max(static_cast<int32_t>(load_relaxed(words + WORDS - 1))) - 1;
    }

    __device__ int32_t await() const
    {
        int32_t width;
        while ((width = from_samples(load_relaxed(words + lane_number()))) < 0)
            __nanosleep(POLL_NS);
        if (lane_number() == 0)
            store_relaxed(words + WORDS - 1, width + 1);
        return width;
    }

    /* Returns the same as `poll`, from each lane's two samples. The width leaves out only far
     * outliers, so that it changes little from one build to the next. With their own places, the
     * tiles may take a quarter more slots than they need. */
    __device__ static int32_t from_samples(uint64_t two)
    {
        const int32_t one = static_cast<int32_t>(two) - 1,
                      other = static_cast<int32_t>(two >> 32) - 1;
        if (__any_sync(ALL_LANES, (one | other) < 0))
            return -1;
        const int32_t mean = warp_sum(one + other) / SAMPLE_TILES;
        const int32_t usual = mean + mean / 2 + 8;
        const int32_t width = warp_max(max(one <= usual ? one : 0, other <= usual ? other : 0));
        const int32_t outliers = warp_sum((one > usual ? one : 0) + (other > usual ? other : 0));
        const int32_t slots = width + outliers / SAMPLE_TILES;
        return slots <= min(mean + mean / 4 + 4, MOST_WIDTH) ? width : 0;
    }
};

} // namespace cells_cuda::search

#endif
