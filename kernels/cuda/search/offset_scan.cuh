/* The prefix sum of the tiles' sizes, which gives each tile its first slot within one kernel.
 *
 * The scan state is a tree of fan-out 32. A word holds a sum, and in its low bits how many tiles
 * are in it. A tile adds itself to all its ancestors at once, and reads the earlier siblings of
 * them all at once. So unlike in a decoupled look-back, no tile waits for another's sum, only for
 * its size. That cannot deadlock as long as blocks start in the order of their numbers. A sum has
 * 38 bits or more, and a list that outgrows them cannot fit anyway. */
#ifndef CELLS_CUDA_SEARCH_OFFSET_SCAN_CUH
#define CELLS_CUDA_SEARCH_OFFSET_SCAN_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

struct offset_scan {
    static constexpr int LEVELS = 6;

    uint64_t *words;
    uint32_t tiles;

    /* The levels lie from the root down. `shift` is 5 times the level. */
    __device__ uint64_t *word_at(uint32_t shift, uint32_t number) const
    {
        return words + ((tiles >> 4 >> shift) + 7 * (5 * (LEVELS - 1) - shift) + number);
    }

    __device__ void publish(uint32_t tile, uint64_t size) const
    {
        const uint32_t shift = 5 * min(lane_number(), LEVELS);
        if (tiles >> shift)
            atomic_add_relaxed(word_at(shift, tile >> shift), (size << 1 << shift) + 1);
    }

    __device__ int64_t sum_before(uint32_t tile) const
    {
        uint64_t sum = 0;
#pragma unroll 1
        for (uint32_t first = 0; tile >> first; first += 15) {
            const uint64_t *siblings[3];
            uint64_t seen[3];
            for (uint32_t k = 0, shift = first; k < 3; k++, shift += 5) {
                siblings[k] = word_at(shift, (tile >> shift & ~31) + lane_number());
                seen[k] =
                    lane_number() < (tile >> shift & 31) ? load_relaxed(siblings[k]) : 1U << shift;
            }
#pragma unroll
            for (uint32_t k = 0, shift = first; k < 3; k++, shift += 5) {
                for (unsigned pause = 0; !__all_sync(ALL_LANES, seen[k] & 1U << shift);
                     pause = POLL_NS) {
                    __nanosleep(pause);
                    seen[k] = seen[k] & 1U << shift ? seen[k] : load_relaxed(siblings[k]);
                }
                sum += seen[k] >> 1 >> shift;
            }
        }
        return warp_sum(sum);
    }
};

} // namespace cells_cuda::search

#endif
