/* The table of which types seek which. The lanes vote on each type that occurs among 32 candidates,
 * and each row takes the votes of the types that it seeks. */
#ifndef CELLS_CUDA_SEARCH_SEEKS_CUH
#define CELLS_CUDA_SEARCH_SEEKS_CUH

#include "kernels/cuda/search/types.cuh"

namespace cells_cuda::search
{

/* Returns the lanes whose `value` is at least this lane's `least`. */
__device__ inline uint32_t lanes_from(int32_t value, int32_t least)
{
    uint32_t lanes = 0;
#pragma unroll 8
    for (int lane = 31; lane >= 0; lane--)
        lanes = __funnelshift_l(__shfl_sync(ALL_LANES, value, lane) - least, lanes, 1);
    return ~lanes;
}

/* Each lane gives a candidate j, and gets the candidates that its row k may list. */
__device__ inline uint32_t sought_candidates(const cells_search_job &job, int32_t k, int32_t j)
{
    const cells_grid &grid = job.grid;
    const int32_t i = job.centres.active ? job.centres.active[k] : k;
    const uint8_t *seeks = cells_seeks_of(&grid, type_at(job.centres, i));
    const int32_t type = type_at(grid.particles, j);
    uint32_t sought = 0, mutual = 0;
    for (uint32_t rest = ALL_LANES; rest;) {
        const int32_t next = __shfl_sync(ALL_LANES, type, __ffs(rest) - 1);
        const uint32_t lanes = __ballot_sync(ALL_LANES, type == next);
        const uint8_t found = __ldg(seeks + next);
        sought |= found != CELLS_NOT_SOUGHT ? lanes : 0;
        mutual |= found == CELLS_SOUGHT_BY_BOTH ? lanes : 0;
        rest &= ~lanes;
    }
    if (!grid.halves_mutual)
        return sought;
    return sought & (~mutual | lanes_from(cells_is_passive(&grid, j) ? -1 : j, i));
}

} // namespace cells_cuda::search

#endif
