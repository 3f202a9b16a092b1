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

#define ALWAYS_INLINE static inline __attribute__((always_inline))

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
ALWAYS_INLINE int64_t stage_run(const cells_grid *grid, const cells_group *group,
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

/* A group and its staged candidates, by value, so that no store seems to change them. */
typedef struct stage {
    const float *x, *y, *z, *w;
    const int32_t *index;
    int32_t count;
    float squared_reach, band; /* with a cutoff */
    float add_other, other_alone, base, tolerance, slack;
} stage;

typedef struct row {
    float at[3], radius;
    unsigned allowed; /* of the first GROUP_ROWS candidates */
} row;

/* Negative where a candidate may be in reach. Gathers in `*doubts` what has_doubt needs. */
ALWAYS_INLINE floats excess_at(const stage *from, const row *r, int64_t s, bool radii, ints *doubts)
{
    const floats x = load_floats(from->x + s), y = load_floats(from->y + s);
    const floats z = load_floats(from->z + s), w = load_floats(from->w + s);
    const float *q = r->at;
    if (radii) {
        const floats dx = x - q[0], dy = y - q[1], dz = z - q[2];
        const floats reach =
            larger(fused(all(from->add_other), w, all(r->radius)), from->other_alone * w) +
            from->base;
        const floats margin = fused(all(from->tolerance), reach, all(from->slack));
        const floats outer = reach + margin;
        const floats excess = fused(-outer, outer, fused(dx, dx, fused(dy, dy, dz * dz)));
        *doubts |= (ints)excess & ~(ints)fused(4 * outer, margin, excess);
        return excess;
    }
    const float constant = (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]) - from->squared_reach;
    const floats excess =
        fused(all(-2 * q[2]), z, fused(all(-2 * q[1]), y, fused(all(-2 * q[0]), x, w + constant)));
    /* Read as integers, the negative floats that are nearest to zero are the least. */
    *doubts = lesser(*doubts, (ints)excess);
    return excess;
}

ALWAYS_INLINE bool has_doubt(const stage *from, ints doubts, bool radii)
{
    const unsigned signs = negative((floats)doubts);
    return radii ? signs : signs & ~negative((floats)doubts + 2 * from->band);
}

/* Packs into `out` every candidate that may be in reach: its index, or its slot. Returns their
 * count, and sets `*doubt` if one of them may not be. */
ALWAYS_INLINE int32_t test_row(const stage *from, const row *r, bool radii, bool slots,
                               int32_t *out, bool *doubt)
{
    ints doubts = {0};
    int32_t *next = out;
    int64_t s = 0;
    for (; s < GROUP_ROWS; s += LANES) {
        const unsigned mask = negative(excess_at(from, r, s, radii, &doubts)) & r->allowed >> s;
        pack(next, slots ? load_ints(lane_numbers + s) : load_ints(from->index + s), mask);
        next += population(mask);
    }
#pragma GCC unroll 2
    for (; s < from->count; s += LANES) {
        const unsigned mask = negative(excess_at(from, r, s, radii, &doubts));
        pack(next, slots ? load_ints(lane_numbers) + (int32_t)s : load_ints(from->index + s), mask);
        next += population(mask);
    }
    *doubt = has_doubt(from, doubts, radii);
    return (int32_t)(next - out);
}

/* Finds row k hit by hit. Writes it to `out`, which may be `hits`, or else at its offset. */
static int32_t refine_row(const cells_search_job *job, stage from, row r, int32_t k, int32_t *hits,
                          int32_t *out)
{
    const cells_grid *grid = &job->grid;
    const cells_row_arrays *rows = &job->rows;
    bool doubt;
    const int32_t near = grid->radii ? test_row(&from, &r, true, true, hits, &doubt)
                                     : test_row(&from, &r, false, true, hits, &doubt);
    const cells_centre centre = cells_centre_of(&job->subjects, k);
    int32_t count = 0;
    for (int32_t h = 0; h < near; h++) {
        const int32_t s = hits[h], j = from.index[s];
        const float seen[3] = {from.x[s] - r.at[0], from.y[s] - r.at[1], from.z[s] - r.at[2]};
        const float reach = cells_reach(grid, r.radius, grid->radii ? from.w[s] : 0);
        if ((doubt || job->check_each) && !cells_refine(job, from.slack, k, j, seen, reach))
            continue;
        const int64_t slot = out ? 0 : rows->offsets[k] + (int64_t)count * rows->stride;
        if (out)
            out[count] = j;
        else if (cells_has_details(rows))
            cells_write_details(job, &centre, j, seen, slot);
        else
            rows->neighbours[slot] = j;
        count++;
    }
    return count;
}

ALWAYS_INLINE row row_at(const cells_search_job *job, const cells_group *group, int32_t t)
{
    const int32_t *at = job->points[t].at, *middle = group->middle;
    /* A row leaves itself out; in a half list, also the rows before it. */
    const unsigned self = 1U << (t - group->begin);
    return (row){
        {(float)(at[0] - middle[0]), (float)(at[1] - middle[1]), (float)(at[2] - middle[2])},
        job->radii ? job->radii[t] : 0,
        !job->of_grid    ? ~0U
        : job->grid.half ? 0U - 2 * self
                         : ~self};
}

ALWAYS_INLINE void collect_rows(const cells_search_job *job, cells_searcher *searcher,
                                const cells_group *group, const stage *from, bool radii)
{
    cells_searcher to = *searcher;
    const int64_t roomy_until = to.room - from->count - 2 * CELLS_WIDEST;
    for (int32_t t = group->begin; t < group->end; t++) {
        const row r = row_at(job, group, t);
        const int32_t k = job->points[t].index;
        int32_t *out = to.entries <= roomy_until ? to.buffer + to.entries : to.hits;
        int32_t count = 0;
        bool doubt = job->check_each;
        if (!doubt)
            count = test_row(from, &r, radii, false, out, &doubt);
        if (doubt)
            count = refine_row(job, *from, r, k, to.hits, out);
        if (out == to.hits && count > 0 && to.entries + count <= to.room)
            memcpy(to.buffer + to.entries, out, (size_t)count * sizeof *out);
        job->rows.counts[k] = count;
        to.entries += count;
        to.longest = cells_most(to.longest, count);
    }
    *searcher = to;
}

static void search_group(const cells_search_job *job, cells_searcher *searcher,
                         const cells_group *group, int32_t staged, bool in_place)
{
    const cells_grid *grid = &job->grid;
    const float band = cells_band(grid, group, grid->base, ROUNDING);
    const stage from = {searcher->x,
                        searcher->y,
                        searcher->z,
                        searcher->w,
                        searcher->index,
                        staged,
                        grid->base * grid->base + band,
                        band,
                        grid->add_other,
                        grid->other_alone,
                        grid->base,
                        grid->chart.tolerance,
                        group->slack};
    if (in_place)
        for (int32_t t = group->begin; t < group->end; t++)
            refine_row(job, from, row_at(job, group, t), job->points[t].index, searcher->hits,
                       NULL);
    else if (grid->radii)
        collect_rows(job, searcher, group, &from, true);
    else
        collect_rows(job, searcher, group, &from, false);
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
