/* The cross entries of a split list. A warp takes 32 small particles, one for each lane, and walks
 * the large part's tree with them. The lanes test the children of a node, or the points of a leaf,
 * all at once. Each large point in reach then meets all the small ones. */
#include "kernels/common/cross_entries.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/search/tree_walk.cuh"

namespace
{

constexpr int THREADS = 64;

__device__ cells_cross_point from_lane(cells_cross_point own, int lane)
{
    for (int32_t &at : own.point.at)
        at = __shfl_sync(ALL_LANES, at, lane);
    own.point.index = __shfl_sync(ALL_LANES, own.point.index, lane);
    own.radius = __shfl_sync(ALL_LANES, own.radius, lane);
    return own;
}

class cross_walk
{
  public:
    int64_t found = 0;

    /* The lane's entries go to the slots from `the_first` on, unless that is negative. */
    __device__ cross_walk(const cells_merge_parts_job &the_job, int64_t t, int64_t the_first)
        : job(the_job), grid(the_job.large_grid), own(cells_small_point(&the_job, t)),
          first(the_first)
    {
    }

    /* Lanes that lie far apart walk one after the other. */
    __device__ void walk_with(unsigned pending)
    {
        for (; pending; pending &= ~__ballot_sync(ALL_LANES, member)) {
            const cells_point leader = from_lane(own, __ffs(pending) - 1).point;
            member = pending >> lane & 1 && cells_fits_tile(&leader, &own.point, job.tile_width);
            cells_search_box box;
            for (int a = 0; a < 3; a++) {
                box.low[a] = warp_min(member ? own.point.at[a] : leader.at[a]);
                box.high[a] = warp_max(member ? own.point.at[a] : leader.at[a]);
            }
            box.radius = __int_as_float(warp_max(member ? __float_as_int(own.radius) : 0));
            cells_set_reach(&grid, &box);
            cells_walk walk;
            for (cells_begin_walk(&walk, &box); cells_next_pencil(&grid, &walk);)
                cells_cuda::search::for_each_leaf(grid, box, walk.range.offset, [&](int32_t leaf) {
                    join_with_leaf(box, walk.range.offset, leaf + lane);
                });
        }
    }

  private:
    const cells_merge_parts_job &job;
    const cells_grid &grid;
    const cells_cross_point own;
    const int64_t first;
    const int lane = static_cast<int>(threadIdx.x % 32);
    bool member = false;

    __device__ void join_with_leaf(const cells_search_box &box, const int32_t offset[3], int32_t t)
    {
        cells_cross_point loaded = {};
        const bool near =
            t < grid.owned + grid.ghosts && cells_large_point(&job, &box, t, offset, &loaded);
        for (unsigned lanes = __ballot_sync(ALL_LANES, near); lanes; lanes &= lanes - 1) {
            const cells_cross_point large = from_lane(loaded, __ffs(lanes) - 1);
            if (member)
                found += cells_join_points(&job, &own, &large, first < 0 ? first : first + found);
        }
    }
};

/* There is a thread for each small particle, and one for the total. */
__global__ void __launch_bounds__(THREADS)
    join_parts(const __grid_constant__ cells_merge_parts_job job, bool writes)
{
    await_previous_kernel();
    const int64_t count = job.parts[CELLS_SMALL_PART].count;
    const int64_t t = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    uint64_t *first = job.first_cross;
    const bool walks =
        writes ? cells_cross_entries_fit(&job, count, t) && t < count && first[t] < first[t + 1]
               : t < count && !cells_a_part_has_failed(&job);
    const unsigned walking = __ballot_sync(ALL_LANES, walks);
    int64_t found = 0;
    if (walking) {
        cross_walk walk(job, min(t, count - 1),
                        writes && walks ? static_cast<int64_t>(first[t]) : -1);
        walk.walk_with(walking);
        found = walk.found;
    }
    if (!writes && t <= count)
        first[t] = found;
}

} // namespace

cells_status cells_cuda_find_cross_entries(cells_context *ctx, const cells_merge_parts_job *job)
{
    const int64_t threads = job->parts[CELLS_SMALL_PART].count + 1;
    const launch_shape shape = {blocks_for(threads, THREADS), THREADS};
    TRY(launch(ctx, "counting the cross entries", join_parts, shape, *job, false));
    TRY(cells_scan_in_merge(ctx, job, job->first_cross, threads));
    return launch(ctx, "writing the cross entries", join_parts, shape, *job, true);
}
