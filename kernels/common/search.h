/* What the two searches share. Both take a group of consecutive row centres, stage the candidates
 * near its bounding box as floats relative to its middle, and test all against all. The few pairs
 * that floats cannot settle come to cells_refine. */
#ifndef CELLS_COMMON_SEARCH_H
#define CELLS_COMMON_SEARCH_H

#include "kernels/common/binning.h"

#include <cells/detail/walk.h>

typedef struct cells_tile {
    cells_search_box search_box;
    int32_t begin, end; /* among the job's points */
    int32_t middle[3];
    float half[3]; /* of the box's sides */
    float diagonal;
    float slack; /* the frame's, and what staging as floats adds */
} cells_tile;

/* A group ends at a centre so many `reaches` from its first: across a void, the box would take in
 * many pencils and floats would lose digits. A build's Hilbert order leaves no such voids. */
CELLS_INLINE int32_t cells_tile_width(const cells_search_job *job, float reaches,
                                      float first_radius)
{
    const float width = reaches * cells_reach(&job->grid, first_radius, 0);
    const bool any = (job->of_grid && job->grid.levels) || width > CELLS_LONGEST_SIDE;
    return any ? 2 * CELLS_LONGEST_SIDE : (int32_t)width;
}

CELLS_INLINE bool cells_joins(const cells_point *first, const cells_point *point, int32_t width)
{
    bool close = true;
    for (int a = 0; a < 3; a++)
        close &= (uint32_t)(point->at[a] - first->at[a] + width) <= 2 * (uint32_t)width;
    return close;
}

/* Completes a group whose range, bounds and radius are set. */
CELLS_INLINE void cells_complete_tile(const cells_grid *grid, cells_tile *group)
{
    cells_set_reach(grid, &group->search_box);
    for (int a = 0; a < 3; a++) {
        const int32_t half = (group->search_box.high[a] - group->search_box.low[a] + 1) / 2;
        group->middle[a] = group->search_box.low[a] + half;
        group->half[a] = (float)half;
    }
    const float *half = group->half;
    group->diagonal = 2 * sqrtf(half[0] * half[0] + half[1] * half[1] + half[2] * half[2]);
    group->slack = grid->frame.slack + 0x1p-21F * (half[0] + half[1] + half[2]);
}

/* How far a staged distance near `reach` can be from the exact one, given its group's slack. */
CELLS_INLINE float cells_margin(const cells_grid *grid, float slack, float reach)
{
    return grid->frame.tolerance * reach + slack;
}

/* Both searches expand |c - q|^2 - r^2 into products. This is how far that can be from the exact
 * value for r up to `reach`, if its arithmetic errs by `rounding` times (|c| + |q|)^2. */
CELLS_INLINE float cells_band(const cells_grid *grid, const cells_tile *group, float reach,
                              float rounding)
{
    const float margin = cells_margin(grid, group->slack, reach);
    const float size = group->diagonal + reach + margin;
    return rounding * size * size + margin * (2 * reach + margin);
}

/* A group of the grid's own points stages them first, apart from the runs. A half list then takes
 * the later points of the home image, all of the images on one side, and all ghosts. */
CELLS_INLINE int32_t cells_first_to_stage(const cells_search_job *job, const cells_tile *group,
                                          int32_t side)
{
    if (!job->grid.half || side > 0)
        return 0;
    return side < 0 ? (int32_t)job->grid.owned : group->end;
}

/* Which of those first 32 the row at `place` in the group may list: not itself, and in a half list
 * not the rows before it. */
CELLS_INLINE uint32_t cells_allowed_in_tile(bool half, int32_t place)
{
    return half ? ~1U << place : ~(1U << place);
}

typedef enum cells_verdict {
    CELLS_FAR,
    CELLS_UNSURE,
    CELLS_NEAR
} cells_verdict;

/* What floats can tell of a candidate that was staged at `seen` from a centre. */
CELLS_INLINE cells_verdict cells_judge(const cells_grid *grid, float slack, const float seen[3],
                                       float reach)
{
    const float squared = seen[0] * seen[0] + seen[1] * seen[1] + seen[2] * seen[2];
    const float margin = cells_margin(grid, slack, reach);
    const float outer = reach + margin, inner = reach - margin;
    return squared >= outer * outer               ? CELLS_FAR
           : inner > 0 && squared < inner * inner ? CELLS_NEAR
                                                  : CELLS_UNSURE;
}

/* Whether row k lists the image of j that was staged at `seen` from it. `reach` is the pair's,
 * before any types. */
CELLS_INLINE bool cells_refine(const cells_search_job *job, float slack, int32_t k, int32_t j,
                               const float seen[3], float reach)
{
    const cells_grid *grid = &job->grid;
    const cells_point_set *point_set = &job->point_set;
    const int32_t i = point_set->active ? point_set->active[k] : k;
    if (!point_set->external && cells_omits(grid, i, j))
        return false;
    if (grid->type_count) {
        const int32_t type = (int32_t)cells_integer_at(&point_set->types, i, 0);
        reach = (float)(cells_pair_cutoff(grid, 0, type, j) * grid->frame.scale);
    }
    const cells_verdict verdict = cells_judge(grid, slack, seen, reach);
    if (verdict == CELLS_FAR)
        return false;
    if (verdict == CELLS_NEAR && j != i && !grid->frame.folded)
        return true;
    const cells_centre centre = cells_centre_of(point_set, k);
    cells_pair pair;
    return cells_exact_test(grid, &centre, j, seen, &pair);
}

CELLS_INLINE bool cells_has_details(const cells_row_arrays *rows)
{
    return rows->shifts || rows->distances || rows->vectors;
}

/* Writes a listed pair, with all that was asked for, to a slot of the rows. */
CELLS_INLINE void cells_write_details(const cells_search_job *job, const cells_centre *centre,
                                      int32_t j, const float seen[3], int64_t slot)
{
    const cells_row_arrays *rows = &job->rows;
    cells_pair pair;
    cells_exact_test(&job->grid, centre, j, seen, &pair);
    rows->neighbours[slot] = j;
    if (rows->distances)
        rows->distances[slot] = sqrt(pair.distance_squared);
    for (int a = 0; a < 3; a++) {
        if (rows->shifts)
            rows->shifts[slot][a] = pair.shift[a];
        if (rows->vectors)
            rows->vectors[slot][a] = pair.vector[a];
    }
}

CELLS_INLINE bool cells_has_failed(const cells_build_counters *counters,
                                   const cells_row_arrays *rows)
{
    return counters->halted || counters->longest > CELLS_LONGEST_ROW ||
           counters->slots > (uint64_t)rows->room;
}

CELLS_INLINE void cells_hand_in_tally(const cells_conclude_job *job, bool failed)
{
    const cells_build_counters counters = *job->counters;
    job->report->last = counters;
    if (failed) {
        job->report->failure = counters;
        job->report->has_failed = 1;
    }
    *job->failed = failed;
    memset(job->counters, 0, sizeof counters);
}

CELLS_INLINE void cells_empty_row(const cells_row_arrays *rows, int64_t k)
{
    rows->counts[k] = 0;
    if (rows->offsets)
        rows->offsets[k] = 0;
}

#endif
