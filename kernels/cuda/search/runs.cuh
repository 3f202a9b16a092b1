/* A warp's way through the runs of cells/detail/walk.h. The lanes look up 4 x 4 pencils in 2 images
 * at once, which is the whole of a usual stencil; in a tree, they test a node's 32 children. */
#ifndef CELLS_CUDA_SEARCH_RUNS_CUH
#define CELLS_CUDA_SEARCH_RUNS_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

/* How far the look-ups have come. */
struct stencil_walk {
    int32_t layer = 0, skipped[3] = {};

    __device__ static bool goes_on(const cells_span &span)
    {
        return span.image < span.last_image || span.cell < span.last_cell;
    }

    /* The lane's run among the next 32, which may be empty. */
    __device__ cells_run look_up(const cells_search_job &job, const cells_group &group)
    {
        const cells_chart *chart = &job.grid.chart;
        const int lane = lane_number(), dx = lane & 1, dy = lane >> 1 & 3, dz = lane >> 3;
        bool more_x = false, more_y = false, more_z = false;
        cells_run own = {};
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

        const unsigned more = __reduce_or_sync(ALL_LANES, more_x | more_y << 1 | more_z << 2);
        skipped[0] = more & 1 ? skipped[0] + 2 : 0;
        skipped[1] = more & 1 ? skipped[1] : more & 2 ? skipped[1] + 4 : 0;
        skipped[2] = more & 3 ? skipped[2] : more & 4 ? skipped[2] + 4 : 0;
        layer += !more;
        return own;
    }
};

/* Up to LOADS blocks of 32 consecutive points, in one image. */
struct batch {
    int32_t firsts[LOADS], end;
    int32_t lane; /* whose run has the image's offset, from the group's middle */
    int32_t left_out_from, left_out;
    bool is_filler; /* it comes after the last, and its point does not count */

    __device__ bool has(int32_t t) const
    {
        return (t < end) &
               (static_cast<uint32_t>(t - left_out_from) >= static_cast<uint32_t>(left_out));
    }
};

template <typename Visit>
__device__ inline void for_each_in_run(batch b, int32_t begin, const int &stop, Visit visit)
{
    do {
        for (int l = 0; l < LOADS; l++)
            b.firsts[l] = begin + 32 * l;
        visit(b);
        begin += 32 * LOADS;
    } while (begin < b.end && !stop);
}

/* Which of the 32 nodes from `first` on are in reach, and hold a point from `begin` on. */
__device__ inline unsigned touched_nodes(const cells_grid &grid, const cells_group &group,
                                         const int32_t offset[3], int32_t begin, int32_t level,
                                         int32_t first)
{
    const int32_t number = first + lane_number(), at = grid.level_starts[level] + number;
    const int32_t last = grid.level_starts[level + 1] - 1;
    const int4 *words = reinterpret_cast<const int4 *>(grid.nodes + min(at, last));
    const int4 low = words[0], high = words[1];
    const cells_node node = {
        {low.x, low.y, low.z}, __int_as_float(low.w), {high.x, high.y, high.z}, 0};
    return __ballot_sync(ALL_LANES, cells_touches(&grid, &group.vicinity, &node, offset) &
                                        (at <= last) & (number >= begin >> 5 * (level + 1)));
}

template <typename Visit>
__device__ inline void for_each_in_tree(const cells_grid &grid, const cells_group &group,
                                        const cells_run &own, batch b, int32_t begin,
                                        const int &stop, Visit visit)
{
    int32_t offset[3];
    for (int a = 0; a < 3; a++)
        offset[a] = __shfl_sync(ALL_LANES, own.offset[a], b.lane) + group.middle[a];
    if (begin > 0)
        b.left_out_from = 0, b.left_out = begin;
    int32_t level = b.is_filler ? 0 : grid.levels - 1, first = 0;
    unsigned touched = 1, set_aside = 0; /* lane l keeps what remains of level l */
    for (;;) {
        while (touched && level > 0) {
            set_aside = lane_number() == level ? touched & (touched - 1) : set_aside;
            first = 32 * (first + __ffs(touched) - 1);
            touched = touched_nodes(grid, group, offset, begin, --level, first);
        }
        while (touched) {
            for (int l = 0; l < LOADS; l++, touched &= touched - 1)
                b.firsts[l] = touched ? 32 * (first + __ffs(touched) - 1) : b.end;
            visit(b);
        }
        if (++level == grid.levels || stop)
            break;
        touched = __shfl_sync(ALL_LANES, set_aside, level);
        first = first / (32 * 32) * 32;
    }
}

/* Visits the points around a group, until `stop`. If the group is of the grid's own points, they
 * are left out. Keeps each lane's run in `own`. Fillers follow while anything is `waiting`: with
 * a second copy of what `visit` does, the search would outgrow the instruction cache. */
template <bool TREE, typename Visit>
__device__ inline void for_each_batch(const cells_search_job &job, const cells_group &group,
                                      cells_run &own, const int &stop, const int &waiting,
                                      Visit visit)
{
    for (stencil_walk walk; walk.layer < job.grid.layers;) {
        own = walk.look_up(job, group);
        for (int a = 0; a < 3; a++)
            own.offset[a] -= group.middle[a];
        if (stop)
            walk.layer = job.grid.layers;
        const unsigned at_home = __ballot_sync(ALL_LANES, own.side == 0 && job.of_grid);
        unsigned pending = __ballot_sync(ALL_LANES, own.begin < own.end);
        for (; pending || (waiting && walk.layer == job.grid.layers); pending &= pending - 1) {
            const int lane = __ffs(pending) - 1;
            batch b;
            b.is_filler = !pending;
            const int32_t begin = __shfl_sync(ALL_LANES, b.is_filler ? 0 : own.begin, lane);
            b.end = __shfl_sync(ALL_LANES, b.is_filler ? 1 : own.end, lane);
            b.lane = lane;
            b.left_out_from = group.begin;
            b.left_out = at_home >> lane & 1 ? group.end - group.begin : 0;
            if (TREE)
                for_each_in_tree(job.grid, group, own, b, begin, stop, visit);
            else
                for_each_in_run(b, begin, stop, visit);
        }
    }
}

} // namespace search

#endif
