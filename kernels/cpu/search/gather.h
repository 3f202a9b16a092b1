/* Gathering a group of rows, and the candidates that are in reach of its bounding box. */
#ifndef CELLS_CPU_SEARCH_GATHER_H
#define CELLS_CPU_SEARCH_GATHER_H

#include "kernels/common/search.h"
#include "kernels/common/words.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa/vector.h"
#include "kernels/cpu/simd.h"

/* More rows share the cost of staging; fewer have fewer candidates each. */
#define GROUP_ROWS 32
/* Runs are short, and the end of a loop over each would be mispredicted. So they are cut into
 * pieces of a vector, so many at a stroke, and one loop takes a batch of those. */
#define STROKE 8
#define BATCH 64
/* See cells_tile_width. */
#define GROUP_REACHES 8.0F
/* A coordinate that is out of every reach, and whose square is still finite. */
#define FAR_AWAY 0x1p60F

static void bound_group(const cells_search_job *job, const cells_tile *group,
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
            low[w] = cells_min(low[w], words[w]), high[w] = cells_max(high[w], words[w]);
    }
    memcpy(&corners[0], low, sizeof low);
    memcpy(&corners[1], high, sizeof high);
}

static cells_tile group_from(const cells_search_job *job, int32_t begin, int32_t end)
{
    const cells_point *first = &job->points[begin];
    const int32_t width = cells_tile_width(job, GROUP_REACHES, job->radii ? job->radii[begin] : 0);
    cells_tile group = {.begin = begin, .end = begin + cells_min(end - begin, GROUP_ROWS)};
    cells_point corners[2];
    bound_group(job, &group, corners);
    if (!cells_fits_tile(first, &corners[0], width) ||
        !cells_fits_tile(first, &corners[1], width)) {
        for (group.end = begin; cells_fits_tile(first, &job->points[group.end], width);)
            group.end++;
        bound_group(job, &group, corners);
    }
    cells_search_box *search_box = &group.search_box;
    memcpy(search_box->low, corners[0].at, sizeof search_box->low);
    memcpy(search_box->high, corners[1].at, sizeof search_box->high);
    for (int32_t t = begin; t < group.end && job->radii; t++)
        search_box->radius =
            job->radii[t] > search_box->radius ? job->radii[t] : search_box->radius;
    cells_complete_tile(&job->grid, &group);
    return group;
}

/* cells_reach, for a vector of other radii. */
static inline floats reach_lanes(const cells_grid *grid, float own, floats other)
{
    return larger(fused(all(grid->add_other), other, all(own)), grid->other_alone * other) +
           grid->base;
}

typedef struct stager {
    const cells_search_job *job;
    const cells_tile *group;
    const cells_searcher *searcher;
    int64_t staged; /* past the capacity, candidates are only counted */

    /* The pieces that wait: their first points, the ends of their runs, and what to add to them. */
    int64_t waiting;
    int32_t begins[BATCH + STROKE], ends[BATCH + STROKE], moves[3][BATCH + STROKE];
} stager;

/* Appends the waiting points that are in reach of the group's box to the staged ones. */
CELLS_SPECIALISED void sift_pieces(stager *s, bool radii)
{
    const cells_grid *grid = &s->job->grid;
    const cells_tile *group = s->group;
    const cells_searcher to = *s->searcher;
    const cells_point *points = grid->points;
    const float cutoff = grid->base + cells_distance_error(grid, group->absolute_error, grid->base);
    const floats half[3] = {all(group->half[0]), all(group->half[1]), all(group->half[2])};
    int64_t staged = s->staged;
    for (int64_t p = 0, waiting = s->waiting; p < waiting; p++) {
        const int32_t t = s->begins[p];
        const point_lanes point = load_points(points + t);
        floats at[3], radius = {0}, outer = all(cutoff);
        if (radii) {
            radius = load_floats(grid->radii + t);
            const floats reach = reach_lanes(grid, group->search_box.radius, radius);
            outer =
                reach + fused(all(grid->frame.relative_error), reach, all(group->absolute_error));
        }
        floats excess = -outer * outer;
        for (int a = 0; a < 3; a++) {
            at[a] = as_floats(wrapping_sum(point.at[a], s->moves[a][p]));
            const floats gap = larger(magnitude(at[a]) - half[a], all(0));
            excess = fused(gap, gap, excess);
        }
        const unsigned mask = negative(excess) & ((1U << cells_min(s->ends[p] - t, LANES)) - 1);
        const int64_t slot = staged < to.capacity ? staged : to.capacity;
        store_ints(to.x + slot, packed((ints)at[0], mask));
        store_ints(to.y + slot, packed((ints)at[1], mask));
        store_ints(to.z + slot, packed((ints)at[2], mask));
        store_ints(to.index + slot, packed(point.index, mask));
        if (radii)
            store_ints(to.w + slot, packed((ints)radius, mask));
        staged += population(mask);
    }
    s->staged = staged, s->waiting = 0;
}

static void sift(stager *s)
{
    if (s->job->grid.radii)
        sift_pieces(s, true);
    else
        sift_pieces(s, false);
}

CELLS_SPECIALISED void stage_points(stager *s, int32_t begin, int32_t end, const int32_t offset[3])
{
    const int32_t *middle = s->group->middle;
    const int32_t move[3] = {offset[0] - middle[0], offset[1] - middle[1], offset[2] - middle[2]};
    for (; begin < end; begin += STROKE * LANES) {
        const int64_t first = s->waiting;
#pragma omp simd
        for (int p = 0; p < STROKE; p++) {
            s->begins[first + p] = begin + p * LANES;
            s->ends[first + p] = end;
            for (int a = 0; a < 3; a++)
                s->moves[a][first + p] = move[a];
        }
        s->waiting = first + cells_min((end - begin + LANES - 1) / LANES, STROKE);
        if (s->waiting >= BATCH)
            sift(s);
    }
}

/* Stages the part of a run from `begin` to `end`, without the group's own points. */
CELLS_SPECIALISED void stage_part(stager *s, const cells_range *run, int32_t begin, int32_t end)
{
    const cells_tile *group = s->group;
    begin = cells_max(begin, run->begin), end = cells_min(end, run->end);
    if (s->job->self_search && run->image_sign == 0 && begin < group->end && end > group->begin) {
        stage_points(s, begin, group->begin, run->offset);
        begin = group->end;
    }
    stage_points(s, begin, end, run->offset);
}

/* cells_node_in_reach for the nodes of a level from `first` on, a bit for each. A node is as two
 * points: its low corner with its radius, and its high corner. */
static uint32_t touched_nodes(const cells_grid *grid, const cells_search_box *search_box,
                              const int32_t offset[3], int32_t level, int32_t first)
{
    const cells_node *nodes = grid->nodes + grid->level_starts[level] + first;
    const int32_t count =
        cells_min(CELLS_FAN_OUT, grid->level_starts[level + 1] - grid->level_starts[level] - first);
    uint32_t touched = 0;
    for (int32_t n = 0; n < count; n += LANES) {
        const point_lanes front = load_points((const cells_point *)(nodes + n));
        const point_lanes back = load_points((const cells_point *)(nodes + n + LANES / 2));
        const floats reach =
            reach_lanes(grid, search_box->radius, (floats)evens(front.index, back.index));
        const floats beyond =
            fused(all(grid->frame.relative_error), reach, reach + grid->frame.absolute_error);
        floats excess = -beyond * beyond;
        for (int a = 0; a < 3; a++) {
            const ints above =
                wrapping_sum(evens(front.at[a], back.at[a]), offset[a] - search_box->high[a]);
            const ints below =
                wrapping_sum(~odds(front.at[a], back.at[a]), search_box->low[a] - offset[a] + 1);
            const floats gap = larger(larger(as_floats(above), as_floats(below)), all(0));
            excess = fused(gap, gap, excess);
        }
        touched |= negative(excess) << n;
    }
    return touched & ~0U >> (CELLS_FAN_OUT - count);
}

static bool has_hope(const stager *s)
{
    return s->staged < s->searcher->give_up;
}

/* Stages the run's points under the nodes of a level from `first` on. */
static void stage_nodes(stager *s, const cells_range *run, int32_t level, int32_t first)
{
    uint32_t touched =
        touched_nodes(&s->job->grid, &s->group->search_box, run->offset, level, first);
    for (; touched && has_hope(s); touched &= touched - 1) {
        const int32_t below = (first + __builtin_ctz(touched)) * CELLS_FAN_OUT;
        if (level == 0)
            stage_part(s, run, below, below + CELLS_FAN_OUT);
        else if (below + CELLS_FAN_OUT > run->begin >> 5 * level)
            stage_nodes(s, run, level - 1, below);
    }
}

/* The next group's run lies to one side of this one, as its pencil turns in the serpentine. */
CELLS_SPECIALISED void fetch_around(const cells_point *points, const cells_range *run)
{
    for (int at = 0; at < GROUP_ROWS * (int)sizeof *points; at += CELLS_LINE_BYTES) {
        cells_fetch(points + run->begin, -CELLS_LINE_BYTES - at);
        cells_fetch(points + run->end, at);
    }
}

CELLS_SPECIALISED void stage_pencil(stager *s, int32_t layer, cells_span x, const cells_span *y,
                                    const cells_span *z)
{
    const cells_grid *grid = &s->job->grid;
    for (; cells_has_cells(&x) && has_hope(s); cells_skip_images(&x, 1)) {
        cells_range run = cells_range_at(grid, layer, &x, y, z);
        run.begin = cells_max(run.begin, cells_first_candidate(s->job, s->group, run.image_sign));
        if (grid->levels) {
            stage_nodes(s, &run, grid->levels - 1, 0);
        } else if (run.begin < run.end) {
            stage_part(s, &run, run.begin, run.end);
            fetch_around(grid->points, &run);
        }
    }
}

/* Visits the runs of cells_next_pencil, in nested loops that share what they can. */
static void stage_layer(stager *s, int32_t layer)
{
    const cells_grid *grid = &s->job->grid;
    const cells_grid_frame *frame = &grid->frame;
    const cells_search_box *search_box = &s->group->search_box;
    const cells_span home_x = cells_span_in_reach(frame, search_box, 0, 0);
    const cells_span home_y = cells_span_in_reach(frame, search_box, 1, 0);
    cells_span z = cells_span_in_reach(frame, search_box, 2, 0);
    /* From the planes before its group, a half list takes only ghosts and later images. */
    if (grid->half && !grid->levels && layer == 0 && !home_x.last_image && !home_y.last_image)
        z.image = 0, z.cell = cells_cell(frame, cells_clamp(frame, search_box->low[2], 2), 2);
    for (; cells_has_cells(&z); cells_skip_cells(frame, 2, &z, 1))
        for (cells_span y = z.image ? cells_y_span_in_reach(frame, search_box, &z) : home_y;
             cells_has_cells(&y); cells_skip_cells(frame, 1, &y, 1)) {
            const bool home = !y.image && !z.image;
            stage_pencil(s, layer, home ? home_x : cells_x_span_in_reach(frame, search_box, &y, &z),
                         &y, &z);
        }
}

/* Returns the number of candidates. */
static int64_t stage_group(const cells_search_job *job, const cells_tile *group,
                           const cells_searcher *searcher)
{
    stager s; /* too large to clear */
    s.job = job, s.group = group, s.searcher = searcher, s.staged = s.waiting = 0;
    if (job->self_search)
        stage_points(&s, group->begin, group->end, (int32_t[3]){0});
    for (int32_t layer = 0; layer < job->grid.layers; layer++)
        stage_layer(&s, layer);
    sift(&s);
    return s.staged;
}

/* Fills the last step with candidates that no row reaches, and returns their new number. With a
 * cutoff, sets `w` to half of each squared length. */
static int32_t finish_staging(const cells_grid *grid, const cells_searcher *searcher,
                              int32_t staged)
{
    const int32_t end = (cells_max(staged, GROUP_ROWS) + CELLS_WIDEST - 1) & -CELLS_WIDEST;
    for (int32_t s = staged; s < end; s += LANES) {
        store_ints(searcher->x + s, (ints)all(FAR_AWAY));
        store_ints(searcher->y + s, (ints){0});
        store_ints(searcher->z + s, (ints){0});
        store_ints(searcher->w + s, (ints){0});
    }
    for (int32_t s = 0; s < end && !grid->radii; s += LANES) {
        const floats x = load_floats(searcher->x + s), y = load_floats(searcher->y + s);
        const floats z = load_floats(searcher->z + s);
        store_ints(searcher->w + s, (ints)(0.5F * fused(x, x, fused(y, y, z * z))));
    }
    return end;
}

#endif
