/* Where a tile's rows go, once they are counted. First come the tiles that fit the common width, if
 * there is one, and then the others, at the prefix sums of their sizes. */
#ifndef CELLS_CUDA_SEARCH_LAYOUT_CUH
#define CELLS_CUDA_SEARCH_LAYOUT_CUH

#include "kernels/cuda/search/offset_scan.cuh"

#include <cells/scan.cuh>

namespace cells_cuda::search
{

/* Returns the destination of the lane's row in a tile that fits the common width. */
__device__ inline destination common_destination(const cells_search_job &job, uint32_t tile,
                                                 uint32_t width)
{
    const uint64_t start = uint64_t{tile} * (width * CELLS_TILE);
    const bool has_capacity =
        start + width * CELLS_TILE <= static_cast<uint64_t>(job.rows.capacity);
    return {static_cast<int64_t>(start | lane_number()), has_capacity ? width : 0};
}

struct tile_shape {
    int32_t width, longest;
    bool fits_width;
    uint64_t entries;
    uint64_t scanned_size; /* It is 0 for a tile that fits the width. */

    __device__ tile_shape(int32_t stride, int32_t common_width, int32_t count)
        : width(common_width), longest(warp_max(count)), fits_width(width > 0 && longest <= width)
    {
        entries = __builtin_expect(longest < 1 << 27, true)
                      ? warp_sum(static_cast<uint32_t>(count))
                      : warp_sum(static_cast<uint64_t>(count));
        scanned_size = fits_width   ? 0
                       : stride > 1 ? static_cast<uint64_t>(longest) * CELLS_TILE
                                    : entries;
    }
};

/* Does the same for any other tile, and waits for the sizes of those before it. The capacity is 0
 * if there is nothing to write, or if the list is too small for it. */
__device__ inline destination scanned_destination(const cells_search_job &job,
                                                  const offset_scan &scan, uint32_t turn,
                                                  const tile_shape &shape, int64_t count)
{
    const int64_t start = int64_t{shape.width} * CELLS_TILE * scan.tiles + scan.sum_before(turn);
    const int64_t before = job.rows.stride > 1
                               ? lane_number()
                               : cells::warp_inclusive_scan(count, cells::plus{}) - count;
    const bool wanted = shape.scanned_size > 0 &&
                        start + static_cast<int64_t>(shape.scanned_size) <= job.rows.capacity;
    return {start + before, wanted ? CELLS_LONGEST_ROW : 0};
}

} // namespace cells_cuda::search

#endif
