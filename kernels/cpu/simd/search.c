/* The search on one thread. A group of 16 rows stages its candidates once. Each row is then
 * broadcast and tested against a vector of them at a time, and the hits are packed in a register
 * and stored whole. A row with a pair too close to call is done again, hit by hit. */
#include "kernels/common/search.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd/vector.h"

/* More rows share the cost of staging; fewer have fewer candidates each. */
#define GROUP_ROWS 16
/* The expanded squared distance takes 13 roundings of 2^-24 at most. */
#define ROUNDING 0x1p-20F
/* A coordinate that is out of every reach, and whose square is still finite. */
#define FAR_AWAY 0x1p60F

static const int32_t lane_numbers[CELLS_WIDEST] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};

static cells_group group_from(const cells_search_job *job, int32_t begin, int32_t end)
{
    const cells_point *first = &job->points[begin];
    const int32_t width = cells_group_width(job, job->radii ? job->radii[begin] : 0);
    cells_group group = {.begin = begin, .end = begin};
    cells_vicinity *vicinity = &group.vicinity;
    for (int a = 0; a < 3; a++)
        vicinity->low[a] = vicinity->high[a] = first->at[a];
    end = cells_least(end, begin + GROUP_ROWS);
    for (; group.end < end && cells_joins(first, &job->points[group.end], width); group.end++) {
        for (int a = 0; a < 3; a++) {
            vicinity->low[a] = cells_least(vicinity->low[a], job->points[group.end].at[a]);
            vicinity->high[a] = cells_most(vicinity->high[a], job->points[group.end].at[a]);
        }
        if (job->radii && job->radii[group.end] > vicinity->radius)
            vicinity->radius = job->radii[group.end];
    }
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
static inline __attribute__((always_inline)) int64_t
stage_run(const cells_grid *grid, const cells_group *group, const cells_searcher *searcher,
          int32_t begin, int32_t end, const int32_t offset[3], int64_t staged, bool radii)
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
            at[a] = __builtin_convertvector(wrapping_sum(point.at[a], move[a]), floats);
            const floats gap = larger(magnitude(at[a]) - half[a], all(0));
            excess = fused(gap, gap, excess);
        }
        const unsigned mask = negative(excess) & ((1U << cells_least(end - t, LANES)) - 1);
        const int64_t slot = staged < to.capacity ? staged : to.capacity;
        pack(to.x + slot, (ints)at[0], mask);
        pack(to.y + slot, (ints)at[1], mask);
        pack(to.z + slot, (ints)at[2], mask);
        pack(to.index + slot, point.index, mask);
        if (radii)
            pack(to.w + slot, (ints)radius, mask);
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

static int64_t stage_group(const cells_search_job *job, const cells_group *group,
                           const cells_searcher *searcher)
{
    const cells_grid *grid = &job->grid;
    int64_t staged = 0;
    if (job->of_grid)
        staged = stage_points(grid, group, searcher, group->begin, group->end, (int32_t[3]){0}, 0);
    cells_walk walk;
    cells_begin_walk(&walk, &group->vicinity);
    while (staged < searcher->give_up && cells_next_run(grid, &walk)) {
        const cells_run *run = &walk.run;
        int32_t begin = cells_most(run->begin, cells_first_to_stage(job, group, run->side));
        if (job->of_grid && run->side == 0 && begin < group->end && run->end > group->begin) {
            staged = stage_points(grid, group, searcher, begin, group->begin, run->offset, staged);
            begin = group->end;
        }
        if (begin < run->end)
            staged = stage_points(grid, group, searcher, begin, run->end, run->offset, staged);
    }
    return staged;
}

/* Fills the last vector with candidates that no row reaches, and sets the squared lengths. */
static void finish_staging(const cells_grid *grid, const cells_searcher *searcher, int32_t staged)
{
    store_ints(searcher->x + staged, (ints)all(FAR_AWAY));
    store_ints(searcher->y + staged, (ints){0});
    store_ints(searcher->z + staged, (ints){0});
    store_ints(searcher->w + staged, (ints){0});
    for (int32_t s = 0; s < staged && !grid->radii; s += LANES) {
        const floats x = load_floats(searcher->x + s), y = load_floats(searcher->y + s);
        const floats z = load_floats(searcher->z + s);
        store_ints(searcher->w + s, (ints)fused(x, x, fused(y, y, z * z)));
    }
}

typedef struct row {
    const cells_group *group;
    int32_t staged;
    int32_t k; /* its number */
    float at[3], radius;
    float band; /* with a cutoff */
} row;

/* Packs into `out` every candidate that may be in reach: its index, or its slot. Returns their
 * count, and sets `*doubt` if one of them may not be. */
static inline __attribute__((always_inline)) int32_t test_cutoff(const cells_grid *grid,
                                                                 const cells_searcher *searcher,
                                                                 const row *r, int32_t *out,
                                                                 bool slots, bool *doubt)
{
    const cells_searcher from = *searcher;
    const float *q = r->at;
    const floats x = all(-2 * q[0]), y = all(-2 * q[1]), z = all(-2 * q[2]);
    const floats constant =
        all((q[0] * q[0] + q[1] * q[1] + q[2] * q[2]) - (grid->base * grid->base + r->band));
    /* Read as integers, the negative floats that are nearest to zero are the least. */
    ints nearest = {0};
    int32_t *next = out;
    for (int64_t s = 0, staged = r->staged; s < staged; s += LANES) {
        floats excess = fused(x, load_floats(from.x + s), load_floats(from.w + s) + constant);
        excess = fused(z, load_floats(from.z + s), fused(y, load_floats(from.y + s), excess));
        nearest = lesser(nearest, (ints)excess);
        const unsigned mask = negative(excess);
        pack(next, slots ? load_ints(lane_numbers) + (int32_t)s : load_ints(from.index + s), mask);
        next += population(mask);
    }
    *doubt = negative((floats)nearest) & ~negative((floats)nearest + 2 * r->band);
    return (int32_t)(next - out);
}

static inline __attribute__((always_inline)) int32_t test_radii(const cells_grid *grid,
                                                                const cells_searcher *searcher,
                                                                const row *r, int32_t *out,
                                                                bool slots, bool *doubt)
{
    const cells_searcher from = *searcher;
    const cells_grid rule = {
        .add_other = grid->add_other, .other_alone = grid->other_alone, .base = grid->base};
    const floats x = all(r->at[0]), y = all(r->at[1]), z = all(r->at[2]);
    const floats tolerance = all(grid->chart.tolerance), slack = all(r->group->slack);
    const float radius = r->radius;
    ints unsure = {0};
    int32_t *next = out;
    for (int64_t s = 0, staged = r->staged; s < staged; s += LANES) {
        const floats dx = load_floats(from.x + s) - x, dy = load_floats(from.y + s) - y;
        const floats dz = load_floats(from.z + s) - z;
        const floats reach = reach_lanes(&rule, radius, load_floats(from.w + s));
        const floats margin = fused(tolerance, reach, slack), outer = reach + margin;
        const floats excess = fused(-outer, outer, fused(dx, dx, fused(dy, dy, dz * dz)));
        unsure |= (ints)excess & ~(ints)fused(4 * outer, margin, excess);
        const unsigned mask = negative(excess);
        pack(next, slots ? load_ints(lane_numbers) + (int32_t)s : load_ints(from.index + s), mask);
        next += population(mask);
    }
    *doubt = negative((floats)unsure);
    return (int32_t)(next - out);
}

/* Finds the row hit by hit. Writes it to `out`, or at its offset if that is NULL. */
static int32_t refine_row(const cells_search_job *job, const cells_searcher *searcher, const row *r,
                          int32_t *out)
{
    const cells_grid *grid = &job->grid;
    const cells_row_arrays *rows = &job->rows;
    bool doubt;
    const int32_t hits = grid->radii ? test_radii(grid, searcher, r, searcher->hits, true, &doubt)
                                     : test_cutoff(grid, searcher, r, searcher->hits, true, &doubt);
    const cells_centre centre = cells_centre_of(&job->subjects, r->k);
    int32_t count = 0;
    for (int32_t h = 0; h < hits; h++) {
        const int32_t s = searcher->hits[h], j = searcher->index[s];
        const float seen[3] = {searcher->x[s] - r->at[0], searcher->y[s] - r->at[1],
                               searcher->z[s] - r->at[2]};
        const float reach = cells_reach(grid, r->radius, grid->radii ? searcher->w[s] : 0);
        if ((doubt || job->check_each) && !cells_refine(job, r->group->slack, r->k, j, seen, reach))
            continue;
        if (out)
            out[count] = j;
        else if (cells_has_details(rows))
            cells_write_details(job, &centre, j, seen,
                                rows->offsets[r->k] + (int64_t)count * rows->stride);
        else
            rows->neighbours[rows->offsets[r->k] + (int64_t)count * rows->stride] = j;
        count++;
    }
    return count;
}

static void collect_row(const cells_search_job *job, cells_searcher *searcher, const row *r)
{
    const cells_grid *grid = &job->grid;
    const bool roomy = searcher->entries + r->staged + LANES <= searcher->room;
    int32_t *out = roomy ? searcher->buffer + searcher->entries : searcher->hits;
    int32_t count = 0;
    bool doubt = job->check_each;
    if (!doubt)
        count = grid->radii ? test_radii(grid, searcher, r, out, false, &doubt)
                            : test_cutoff(grid, searcher, r, out, false, &doubt);
    if (doubt)
        count = refine_row(job, searcher, r, out);
    if (!roomy && count > 0 && searcher->entries + count <= searcher->room)
        memcpy(searcher->buffer + searcher->entries, out, (size_t)count * sizeof *out);
    job->rows.counts[r->k] = count;
    searcher->entries += count;
    searcher->longest = cells_most(searcher->longest, count);
}

static void search_group(const cells_search_job *job, cells_searcher *searcher,
                         const cells_group *group, int32_t staged, bool in_place)
{
    row r = {.group = group, .staged = staged, .band = cells_band(&job->grid, group, ROUNDING)};
    /* A row takes itself out of the staged candidates; in a half list, for the later rows too. */
    float *hiding = job->grid.radii ? searcher->x : searcher->w;
    for (int32_t t = group->begin; t < group->end; t++) {
        r.k = job->points[t].index;
        r.radius = job->radii ? job->radii[t] : 0;
        for (int a = 0; a < 3; a++)
            r.at[a] = (float)(job->points[t].at[a] - group->middle[a]);
        float unused = 0, *own = job->of_grid ? &hiding[t - group->begin] : &unused;
        const float kept = *own;
        *own = job->grid.radii ? FAR_AWAY : FAR_AWAY * FAR_AWAY;
        if (in_place)
            refine_row(job, searcher, &r, NULL);
        else
            collect_row(job, searcher, &r);
        if (!job->grid.half)
            *own = kept;
    }
}

void CELLS_SIMD_NAME(cells_search)(const cells_search_job *job, cells_searcher *searcher,
                                   int32_t begin, int32_t end, bool in_place)
{
    while (begin < end && searcher->needed < searcher->give_up) {
        const cells_group group = group_from(job, begin, end);
        const int64_t staged = stage_group(job, &group, searcher);
        searcher->needed = staged > searcher->needed ? staged : searcher->needed;
        if (searcher->needed <= searcher->capacity) {
            finish_staging(&job->grid, searcher, (int32_t)staged);
            search_group(job, searcher, &group, (int32_t)staged, in_place);
        }
        begin = group.end;
    }
}
