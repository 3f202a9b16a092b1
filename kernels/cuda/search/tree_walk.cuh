/* A warp's depth-first walk of the tree, in which the lanes test a node's 32 children at once. */
#ifndef CELLS_CUDA_SEARCH_TREE_WALK_CUH
#define CELLS_CUDA_SEARCH_TREE_WALK_CUH

#include "kernels/common/search.h"
#include "kernels/common/words.h"
#include "kernels/cuda/device/warp.cuh"

namespace cells_cuda::search
{

/* Calls `visit` with the first point of each leaf whose image at `offset` is in reach of the box.
 * Lane l keeps the nodes of level l that are still to visit, while the walk is below it. */
template <typename Visit>
__device__ void for_each_leaf(const cells_grid &grid, const cells_search_box &box,
                              const int32_t offset[3], Visit visit)
{
    const int lane = static_cast<int>(threadIdx.x % 32);
    int32_t level = grid.levels - 1, first = 0;
    const auto nodes_in_reach = [&] {
        const int32_t at = grid.level_starts[level] + first + lane;
        return __ballot_sync(ALL_LANES,
                             at < grid.level_starts[level + 1] &&
                                 cells_node_in_reach(&grid, &box, &grid.nodes[at], offset));
    };
    for (unsigned pending = nodes_in_reach(), stack = 0; pending || level + 1 < grid.levels;) {
        if (!pending) {
            pending = __shfl_sync(ALL_LANES, stack, ++level);
            first = first / (32 * 32) * 32;
            continue;
        }
        const int32_t below = 32 * (first + cells_take_lane(&pending));
        if (level == 0) {
            visit(below);
            continue;
        }
        stack = lane == level ? pending : stack;
        first = below, level--;
        pending = nodes_in_reach();
    }
}

} // namespace cells_cuda::search

#endif
