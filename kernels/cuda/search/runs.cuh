/* A warp's way through the runs of cells/detail/walk.h. The lanes look up 4 x 4 pencils in 2 images
 * at once, which is the whole of a usual stencil; in a tree, they test a node's 32 children. */
#ifndef CELLS_CUDA_SEARCH_RUNS_CUH
#define CELLS_CUDA_SEARCH_RUNS_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

template <bool TREE>
struct warp_walk {
    cells_run run = {}; /* the same in all lanes; `side` only tells the home image from others */

    /* Moves on to a run that is not empty, or returns false. */
    __device__ bool next(const cells_search_job &job, const cells_group &group)
    {
        while (!TREE || !next_leaves(job.grid, group)) {
            while (!pending)
                if (!look_up(job, group))
                    return false;
            const int lane = __ffs(pending) - 1;
            pending &= pending - 1;
            run.begin = __shfl_sync(ALL_LANES, own.begin, lane);
            run.end = __shfl_sync(ALL_LANES, own.end, lane);
            for (int a = 0; a < 3; a++)
                run.offset[a] = __shfl_sync(ALL_LANES, own.offset[a], lane);
            run.side = away >> lane & 1;
            if (!TREE)
                break;
            earliest = run.begin;
            level = job.grid.levels - 1;
            test_nodes(job.grid, group, 0);
        }
        return true;
    }

  private:
    int32_t layer = 0, skipped[3] = {};
    cells_run own = {};
    unsigned pending = 0, away = 0;

    int32_t earliest = 0, level = CELLS_MAX_LEVELS, first_node = 0;
    unsigned touched = 0, set_aside = 0; /* lane l keeps what remains of level l */

    __device__ static bool goes_on(const cells_span &span)
    {
        return span.image < span.last_image || span.cell < span.last_cell;
    }

    __device__ bool look_up(const cells_search_job &job, const cells_group &group)
    {
        if (layer == job.grid.layers)
            return false;
        const cells_chart *chart = &job.grid.chart;
        const int lane = lane_number(), dx = lane & 1, dy = lane >> 1 & 3, dz = lane >> 3;
        bool more_x = false, more_y = false, more_z = false;
        own.begin = own.end = 0;
        cells_span z = cells_cover(chart, &group.vicinity, 2, 0);
        cells_skip_cells(chart, 2, &z, skipped[2] + dz);
        if (cells_remains(&z)) {
            more_z = dz == 3 && goes_on(z);
            cells_span y = cells_cover_y(chart, &group.vicinity, &z);
            cells_skip_cells(chart, 1, &y, skipped[1] + dy);
            if (cells_remains(&y)) {
                more_y = dy == 3 && goes_on(y);
                cells_span x = cells_cover_x(chart, &group.vicinity, &y, &z);
                cells_skip_images(&x, skipped[0] + dx);
                more_x = dx == 1 && x.image < x.last_image;
                if (cells_remains(&x))
                    own = cells_run_at(&job.grid, layer, &x, &y, &z);
            }
        }
        own.begin = max(own.begin, cells_first_to_stage(&job, &group, own.side));
        pending = __ballot_sync(ALL_LANES, own.begin < own.end);
        away = __ballot_sync(ALL_LANES, own.side != 0);

        const unsigned more = __reduce_or_sync(ALL_LANES, more_x | more_y << 1 | more_z << 2);
        skipped[0] = more & 1 ? skipped[0] + 2 : 0;
        skipped[1] = more & 1 ? skipped[1] : more & 2 ? skipped[1] + 4 : 0;
        skipped[2] = more & 3 ? skipped[2] : more & 4 ? skipped[2] + 4 : 0;
        layer += !more;
        return true;
    }

    __device__ void test_nodes(const cells_grid &grid, const cells_group &group, int32_t first)
    {
        first_node = first;
        const int32_t at = grid.level_starts[level] + first + lane_number();
        bool touches = false;
        if (at < grid.level_starts[level + 1]) {
            const int4 *words = reinterpret_cast<const int4 *>(grid.nodes + at);
            const int4 low = words[0], high = words[1];
            const cells_node node = {
                {low.x, low.y, low.z}, __int_as_float(low.w), {high.x, high.y, high.z}, 0};
            touches = cells_touches(&grid, &group.vicinity, &node, run.offset);
        }
        touched = __ballot_sync(ALL_LANES, touches);
    }

    /* Adjacent leaves make one run. */
    __device__ bool next_leaves(const cells_grid &grid, const cells_group &group)
    {
        while (level < grid.levels) {
            if (!touched) {
                touched = __shfl_sync(ALL_LANES, set_aside, ++level);
                first_node = first_node / (32 * 32) * 32;
                continue;
            }
            const int32_t node = first_node + __ffs(touched) - 1;
            if (level > 0) {
                set_aside = lane_number() == level ? touched & (touched - 1) : set_aside;
                level--;
                test_nodes(grid, group, node * 32);
                continue;
            }
            const unsigned rest = touched & (touched + (touched & -touched));
            run.begin = max(node * 32, earliest);
            run.end = min((node + __popc(touched ^ rest)) * 32,
                          static_cast<int32_t>(grid.owned + grid.ghosts));
            touched = rest;
            if (run.begin < run.end)
                return true;
        }
        return false;
    }
};

} // namespace search

#endif
