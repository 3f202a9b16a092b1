/* Gathering a group of rows, and the candidates that are in reach of its bounding box. */
#ifndef CELLS_CPU_SIMD_STAGING_H
#define CELLS_CPU_SIMD_STAGING_H

#include "kernels/common/search.h"
#include "kernels/common/words.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd/vector.h"

/* More rows share the cost of staging; fewer have fewer candidates each. */
#define GROUP_ROWS 32
/* A coordinate that is out of every reach, and whose square is still finite. */
#define FAR_AWAY 0x1p60F

static void bound_group(const cells_search_job *job, const cells_group *group,
                        cells_point corners[2])
{
    int32_t low[4], high[4];
    memcpy(low, &job->points[group->begin], sizeof low);
    memcpy(high, low, sizeof high);
    for (int32_t t = group->begin; t < group->end; t++) {
        int32_t words[4]; /* a whole point, so that one instruction does all its axes */
        memcpy(words, &job->points[t], sizeof words);
#pragma omp simd
        for (int w = 0; w < 4; w++)
            low[w] = cells_least(low[w], words[w]), high[w] = cells_most(high[w], words[w]);
    }
    memcpy(&corners[0], low, sizeof low);
    memcpy(&corners[1], high, sizeof high);
}

static cells_group group_from(const cells_search_job *job, int32_t begin, int32_t end)
{
    const cells_point *first = &job->points[begin];
    const int32_t width = cells_group_width(job, job->radii ? job->radii[begin] : 0);
    cells_group group = {.begin = begin, .end = begin + cells_least(end - begin, GROUP_ROWS)};
    cells_point corners[2];
    bound_group(job, &group, corners);
    if (!cells_joins(first, &corners[0], width) || !cells_joins(first, &corners[1], width)) {
        for (group.end = begin; cells_joins(first, &job->points[group.end], width);)
            group.end++;
        bound_group(job, &group, corners);
    }
    cells_vicinity *vicinity = &group.vicinity;
    memcpy(vicinity->low, corners[0].at, sizeof vicinity->low);
    memcpy(vicinity->high, corners[1].at, sizeof vicinity->high);
    for (int32_t t = begin; t < group.end && job->radii; t++)
        vicinity->radius = job->radii[t] > vicinity->radius ? job->radii[t] : vicinity->radius;
    cells_close_group(&job->grid, &group);
    return group;
}

/* cells_reach, for a vector of other radii. */
static inline floats reach_lanes(const cells_grid *grid, float own, floats other)
{
    return larger(fused(all(grid->add_other), other, all(own)), grid->other_alone * other) +
           grid->base;
}

/* Appends the points from `begin` to `end` that are in reach of the group's box to the `staged`
 * ones, and returns the new count. Past the capacity it only counts. */
CELLS_SPECIALISED int64_t stage_run(const cells_grid *grid, const cells_group *group,
                                    const cells_searcher *searcher, int32_t begin, int32_t end,
                                    const int32_t offset[3], int64_t staged, bool radii)
{
    const cells_searcher to = *searcher;
    const cells_point *points = grid->points;
    const float cutoff = grid->base + cells_margin(grid, group->slack, grid->base);
    const int32_t move[3] = {offset[0] - group->middle[0], offset[1] - group->middle[1],
                             offset[2] - group->middle[2]};
    const floats half[3] = {all(group->half[0]), all(group->half[1]), all(group->half[2])};
    for (int32_t t = begin; t < end; t += LANES) {
        const point_lanes point = load_points(points + t);
        floats at[3], radius = {0}, outer = all(cutoff);
        if (radii) {
            radius = load_floats(grid->radii + t);
            const floats reach = reach_lanes(grid, group->vicinity.radius, radius);
            outer = reach + fused(all(grid->chart.tolerance), reach, all(group->slack));
        }
        floats excess = -outer * outer;
        for (int a = 0; a < 3; a++) {
            at[a] = as_floats(wrapping_sum(point.at[a], move[a]));
            const floats gap = larger(magnitude(at[a]) - half[a], all(0));
            excess = fused(gap, gap, excess);
        }
        const unsigned mask = negative(excess) & ((1U << cells_least(end - t, LANES)) - 1);
        const int64_t slot = staged < to.capacity ? staged : to.capacity;
        store_ints(to.x + slot, packed((ints)at[0], mask));
        store_ints(to.y + slot, packed((ints)at[1], mask));
        store_ints(to.z + slot, packed((ints)at[2], mask));
        store_ints(to.index + slot, packed(point.index, mask));
        if (radii)
            store_ints(to.w + slot, packed((ints)radius, mask));
        staged += population(mask);
    }
    return staged;
}

static int64_t stage_points(const cells_grid *grid, const cells_group *group,
                            const cells_searcher *searcher, int32_t begin, int32_t end,
                            const int32_t offset[3], int64_t staged)
{
    if (grid->radii)
        return stage_run(grid, group, searcher, begin, end, offset, staged, true);
    return stage_run(grid, group, searcher, begin, end, offset, staged, false);
}

/* Stages the part of a run from `begin` to `end`, without the group's own points. */
static int64_t stage_part(const cells_search_job *job, const cells_group *group,
                          const cells_searcher *searcher, const cells_run *run, int32_t begin,
                          int32_t end, int64_t staged)
{
    const cells_grid *grid = &job->grid;
    begin = cells_most(begin, run->begin), end = cells_least(end, run->end);
    if (job->of_grid && run->side == 0 && begin < group->end && end > group->begin) {
        staged = stage_points(grid, group, searcher, begin, group->begin, run->offset, staged);
        begin = group->end;
    }
    return begin < end ? stage_points(grid, group, searcher, begin, end, run->offset, staged)
                       : staged;
}

/* cells_touches for the nodes of a level from `first` on, a bit for each. A node is as two points:
 * its low corner with its radius, and its high corner. */
static uint32_t touched_nodes(const cells_grid *grid, const cells_vicinity *vicinity,
                              const int32_t offset[3], int32_t level, int32_t first)
{
    const cells_node *nodes = grid->nodes + grid->level_starts[level] + first;
    const int32_t count = cells_least(CELLS_FAN_OUT, grid->level_starts[level + 1] -
                                                         grid->level_starts[level] - first);
    uint32_t touched = 0;
    for (int32_t n = 0; n < count; n += LANES) {
        const point_lanes front = load_points((const cells_point *)(nodes + n));
        const point_lanes back = load_points((const cells_point *)(nodes + n + LANES / 2));
        const floats reach =
            reach_lanes(grid, vicinity->radius, (floats)evens(front.index, back.index));
        const floats beyond = fused(all(grid->chart.tolerance), reach, reach + grid->chart.slack);
        floats excess = -beyond * beyond;
        for (int a = 0; a < 3; a++) {
            const ints above =
                wrapping_sum(evens(front.at[a], back.at[a]), offset[a] - vicinity->high[a]);
            const ints below =
                wrapping_sum(~odds(front.at[a], back.at[a]), vicinity->low[a] - offset[a] + 1);
            const floats gap = larger(larger(as_floats(above), as_floats(below)), all(0));
            excess = fused(gap, gap, excess);
        }
        touched |= negative(excess) << n;
    }
    return touched & ~0U >> (CELLS_FAN_OUT - count);
}

/* Stages the run's points under the nodes of a level from `first` on. */
static int64_t stage_nodes(const cells_search_job *job, const cells_group *group,
                           const cells_searcher *searcher, const cells_run *run, int32_t level,
                           int32_t first, int64_t staged)
{
    uint32_t touched = touched_nodes(&job->grid, &group->vicinity, run->offset, level, first);
    for (; touched && staged < searcher->give_up; touched &= touched - 1) {
        const int32_t below = (first + __builtin_ctz(touched)) * CELLS_FAN_OUT;
        if (level == 0)
            staged = stage_part(job, group, searcher, run, below, below + CELLS_FAN_OUT, staged);
        else if (below + CELLS_FAN_OUT > run->begin >> 5 * level)
            staged = stage_nodes(job, group, searcher, run, level - 1, below, staged);
    }
    return staged;
}

static int64_t stage_group(const cells_search_job *job, const cells_group *group,
                           const cells_searcher *searcher)
{
    const cells_grid *grid = &job->grid;
    int64_t staged = 0;
    if (job->of_grid)
        staged = stage_points(grid, group, searcher, group->begin, group->end, (int32_t[3]){0}, 0);
    cells_walk walk;
    cells_begin_walk(&walk, &group->vicinity);
    while (staged < searcher->give_up && cells_next_pencil(grid, &walk)) {
        cells_run run = walk.run;
        run.begin = cells_most(run.begin, cells_first_to_stage(job, group, run.side));
        staged = grid->levels ? stage_nodes(job, group, searcher, &run, grid->levels - 1, 0, staged)
                              : stage_part(job, group, searcher, &run, run.begin, run.end, staged);
    }
    return staged;
}

/* Fills the last vector with candidates that no row reaches, and sets the squared lengths. */
static void finish_staging(const cells_grid *grid, const cells_searcher *searcher, int32_t staged)
{
    const int32_t end = cells_most(staged, GROUP_ROWS);
    for (int32_t s = staged; s <= end; s += LANES) {
        store_ints(searcher->x + s, (ints)all(FAR_AWAY));
        store_ints(searcher->y + s, (ints){0});
        store_ints(searcher->z + s, (ints){0});
        store_ints(searcher->w + s, (ints){0});
    }
    for (int32_t s = 0; s < end && !grid->radii; s += LANES) {
        const floats x = load_floats(searcher->x + s), y = load_floats(searcher->y + s);
        const floats z = load_floats(searcher->z + s);
        store_ints(searcher->w + s, (ints)fused(x, x, fused(y, y, z * z)));
    }
}

#endif
