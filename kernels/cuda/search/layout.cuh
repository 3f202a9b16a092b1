/* Where a tile's rows go, once they are counted: first come the tiles that keep to the common
 * width, if there is one, and then the others, as the ledger says. */
#ifndef CELLS_CUDA_SEARCH_LAYOUT_CUH
#define CELLS_CUDA_SEARCH_LAYOUT_CUH

#include "kernels/cuda/search/offset_scan.cuh"

#include <cells/scan.cuh>

namespace search
{

/* The place of a tile that keeps to the common width. */
__device__ inline destination common_place(const cells_search_job &job, uint32_t tile,
                                           uint32_t width)
{
    const uint64_t start = uint64_t{tile} * (width * CELLS_TILE);
    const bool has_room = start + width * CELLS_TILE <= static_cast<uint64_t>(job.rows.capacity);
    return {static_cast<int64_t>(start | lane_number()), has_room ? width : 0};
}

struct tile_shape {
    int32_t width, longest;
    bool fits; /* that width */
    uint64_t entries;
    uint64_t size; /* in the ledger */

    __device__ tile_shape(int32_t stride, int32_t common_width, int32_t count)
        : width(common_width), longest(__reduce_max_sync(ALL_LANES, count)),
          fits(width > 0 && longest <= width)
    {
        entries = __builtin_expect(longest < 1 << 27, true)
                      ? warp_sum(static_cast<uint32_t>(count))
                      : warp_sum(static_cast<uint64_t>(count));
        size = fits ? 0 : stride > 1 ? static_cast<uint64_t>(longest) * CELLS_TILE : entries;
    }
};

/* For a tile that does not fit. The room is 0 if there is nothing to write, or no room for it. */
__device__ inline destination own_place(const cells_search_job &job, const ledger &sizes,
                                        uint32_t turn, const tile_shape &shape, int64_t count)
{
    const int64_t start = int64_t{shape.width} * CELLS_TILE * sizes.tiles + sizes.sum_before(turn);
    const int64_t before = job.rows.stride > 1
                               ? lane_number()
                               : cells::warp_inclusive_scan(count, cells::plus{}) - count;
    const bool wanted =
        shape.size > 0 && start + static_cast<int64_t>(shape.size) <= job.rows.capacity;
    return {start + before, wanted ? CELLS_LONGEST_ROW : 0};
}

} // namespace search

#endif
