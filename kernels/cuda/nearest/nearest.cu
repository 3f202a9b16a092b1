/* The k nearest on a GPU. Each block is one warp, which takes a tile of consecutive centres, and
 * finds their rows one after another. */
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/nearest/neighbourhood.cuh"
#include "kernels/cuda/nearest/row.cuh"

#include <algorithm>

namespace cells_cuda::nearest
{

/* So many warps share a multiprocessor. */
constexpr int RESIDENT_WARPS = MAX_RESIDENT_BLOCKS < 20 ? MAX_RESIDENT_BLOCKS : 20;
/* Smaller tiles keep a GPU busy with few centres, but each pays for its neighbourhood. */
constexpr int LEAST_TILE = 4;

/* Finds a row's hits, within a radius that it corrects as it must. Returns their count, or
 * CELLS_OVERFLOW if the row should be deferred. */
__device__ inline int32_t find_enough(const cells_nearest_job &job, const warp_layout &layout,
                                      neighbourhood &hood, int row, row_search &search,
                                      double &radius, double &too_small)
{
    const double largest = cells_largest_radius(&job);
    for (cells_bracket bracket = {};;) {
        radius = cells_smaller(radius, largest);
        int32_t tags = 0, found = hood.choose_leaves(row, cells_reach_for(&job, radius), tags);
        if (found != CELLS_OVERFLOW) {
            const double distance = cells_smaller(radius, job.cutoff);
            found = search.find_hits(found, tags, cells_product(distance, distance));
            if ((found >= job.wanted || __all_sync(ALL_LANES, radius == largest)) &&
                found <= layout.most_hits)
                return found;
        }
        if (!__all_sync(ALL_LANES, cells_correct_radius(&job, &bracket, found, &radius))) {
            too_small = bracket.too_small;
            return CELLS_OVERFLOW;
        }
    }
}

/* Each lane has the outcome of one row. */
__device__ inline void finish_tile(const cells_nearest_job &job, int32_t t, bool has_row,
                                   int32_t count, double last)
{
    cells_row_totals totals = {};
    if (has_row && count == CELLS_OVERFLOW)
        cells_defer_centre(&job, t);
    else if (has_row)
        cells_finish_row(&job, cells_leaf_point_at(job.centres, t).index, count, last, &totals);
    totals = {warp_sum(static_cast<uint32_t>(totals.entries)), warp_max(totals.longest),
              butterfly_reduce(totals.farthest, [](double a, double b) { return fmax(a, b); })};
    if (lane_number() == 0)
        cells_add_totals(job.counters, &totals);
}

static __global__ void __launch_bounds__(32, RESIDENT_WARPS)
    find_tiles(const __grid_constant__ cells_nearest_job job,
               const __grid_constant__ warp_layout layout, int tile_rows, double factor)
{
    const int32_t first = static_cast<int32_t>(blockIdx.x) * tile_rows;
    await_previous_kernel();
    const int rows = min(static_cast<int32_t>(job.count) - first, tile_rows);
    neighbourhood hood(job, layout, first, rows);
    double guess = cells_first_guess(&job, first);
    int32_t *counts = layout.counts.data();
    double *last_distances = layout.last_distances.data();
    counts[lane_number()] = CELLS_OVERFLOW;
    cells_deferral deferral = {-1, 0};
    for (int row = 0; row < rows; row++) {
        if (deferral.centre >= 0 &&
            __all_sync(ALL_LANES, cells_follows_deferral(&job, &deferral, first + row)))
            continue;
        row_search search(job, layout, first + row);
        double radius = guess;
        const int32_t found =
            find_enough(job, layout, hood, row, search, radius, deferral.distance);
        deferral.centre = found == CELLS_OVERFLOW ? first + row : -1;
        if (found == CELLS_OVERFLOW)
            continue;
        const double last = search.finish();
        guess = found >= job.wanted ? cells_next_guess(&job, radius, last, factor) : radius;
        if (lane_number() == row)
            counts[row] = min(found, job.wanted), last_distances[row] = last;
    }
    finish_tile(job, first + lane_number(), lane_number() < rows, counts[lane_number()],
                last_distances[lane_number()]);
}

} // namespace cells_cuda::nearest

cells_status cells_cuda_find_nearest(cells_context *ctx, const cells_nearest_job *job)
{
    using namespace cells_cuda::nearest;
    const warp_layout layout(job->wanted);
    if (job->wanted == 0 || layout.bytes > shared_memory_limit(ctx)) {
        cells_backend_table reference;
        cells_cuda_use_reference(&reference);
        return reference.find_nearest(ctx, job);
    }
    const int resident = device_of(ctx).multiprocessors * RESIDENT_WARPS;
    const int tile_rows = std::clamp<int64_t>(job->count / (2 * resident), LEAST_TILE, CELLS_TILE);
    const launch_shape shape = {blocks_for(job->count, tile_rows), 32, layout.bytes};
    return launch(ctx, "find_nearest", find_tiles, shape, *job, layout, tile_rows,
                  cells_guess_factor(job));
}
