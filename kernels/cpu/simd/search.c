/* The search on one thread. A group of 32 rows stages its candidates once. Each row is then
 * broadcast and tested against a vector of them at a time, and the hits are packed in a register
 * and stored whole. A row with a pair too close to call is done again, with care. */
#include "kernels/cpu/simd/staging.h"

/* A store's address hangs on a long chain from the test before it. Storing hits so many vectors
 * late keeps that chain out of the processor's way, and saves a quarter of the tests' time. */
#define LAG 3
/* The expanded squared distance takes 13 roundings of 2^-24 at most. */
#define ROUNDING 0x1p-20F

/* A group and its staged candidates, by value, so that no store seems to change them. */
typedef struct stage {
    const float *x, *y, *z, *w;
    const int32_t *index;
    int32_t count;
    float squared_reach, band;          /* with a cutoff */
    float add_other, other_alone, base; /* the grid's, widened by the margin */
    float tolerance, slack;
} stage;

typedef struct row {
    float at[3], radius;
    float outer;      /* its reach to a point of no radius, with the margin */
    unsigned allowed; /* of the first GROUP_ROWS candidates */
} row;

/* Negative where a candidate may be in reach. Gathers in `*doubts` what `doubtful` needs. */
CELLS_SPECIALISED floats excess_at(const stage *from, const row *r, int64_t s, bool radii,
                                   ints *doubts)
{
    const floats x = load_floats(from->x + s), y = load_floats(from->y + s);
    const floats z = load_floats(from->z + s), w = load_floats(from->w + s);
    const float *q = r->at;
    if (radii) {
        const floats dx = x - q[0], dy = y - q[1], dz = z - q[2];
        const floats outer = larger(fused(all(from->add_other), w, all(r->outer)),
                                    fused(all(from->other_alone), w, all(from->base)));
        const floats excess = fused(-outer, outer, fused(dx, dx, fused(dy, dy, dz * dz)));
        const floats margins = fused(all(4 * from->tolerance), outer, all(4 * from->slack));
        *doubts |= (ints)excess & ~(ints)fused(outer, margins, excess);
        return excess;
    }
    const float constant = (q[0] * q[0] + q[1] * q[1] + q[2] * q[2]) - from->squared_reach;
    const floats excess =
        fused(all(-2 * q[2]), z, fused(all(-2 * q[1]), y, fused(all(-2 * q[0]), x, w + constant)));
    /* Read as integers, the negative floats that are nearest to zero are the least. */
    *doubts = lesser(*doubts, (ints)excess);
    return excess;
}

/* The lanes in which `doubts` shows a hit too close to call. */
CELLS_SPECIALISED unsigned doubtful(const stage *from, ints doubts, bool radii)
{
    const unsigned signs = negative((floats)doubts);
    return radii ? signs : signs & ~negative((floats)doubts + 2 * from->band);
}

/* Hits on their way to the buffer. */
typedef struct queue {
    ints hits[LAG];
    int counts[LAG];
    int32_t *next;
} queue;

CELLS_SPECIALISED void push(queue *q, ints hits, int count)
{
    store_ints(q->next, q->hits[0]);
    q->next += q->counts[0];
    for (int k = 0; k + 1 < LAG; k++)
        q->hits[k] = q->hits[k + 1], q->counts[k] = q->counts[k + 1];
    q->hits[LAG - 1] = hits, q->counts[LAG - 1] = count;
}

CELLS_SPECIALISED void flush(queue *q)
{
    for (int k = 0; k < LAG; k++)
        push(q, (ints){0}, 0);
}

CELLS_SPECIALISED int keep(const stage *from, int64_t s, unsigned mask, queue *q)
{
    if (q)
        push(q, packed(load_ints(from->index + s), mask), population(mask));
    return population(mask);
}

/* Counts every candidate that may be in reach, and queues it unless `q` is NULL. Sets `*doubt` if
 * one of them may not be. */
CELLS_SPECIALISED int32_t test_row(const stage *from, const row *r, bool radii, queue *q,
                                   bool *doubt)
{
    ints doubts = {0};
    int32_t count = 0;
    int64_t s = 0;
    for (; s < GROUP_ROWS; s += LANES)
        count +=
            keep(from, s, negative(excess_at(from, r, s, radii, &doubts)) & r->allowed >> s, q);
#pragma GCC unroll 3
    for (; s < from->count; s += LANES)
        count += keep(from, s, negative(excess_at(from, r, s, radii, &doubts)), q);
    *doubt = doubtful(from, doubts, radii);
    return count;
}

/* Gives the reach of the row and candidate s, and sets the vector between them. */
static float look_at(const cells_grid *grid, const stage *from, const row *r, int64_t s,
                     float seen[3])
{
    seen[0] = from->x[s] - r->at[0], seen[1] = from->y[s] - r->at[1],
    seen[2] = from->z[s] - r->at[2];
    return cells_reach(grid, r->radius, grid->radii ? from->w[s] : 0);
}

/* The lanes from s on that row k lists, exactly. */
static unsigned settled_hits(const cells_search_job *job, const stage *from, const row *r,
                             int32_t k, int64_t s)
{
    const bool radii = job->grid.radii;
    ints doubts = {0};
    unsigned hits = negative(excess_at(from, r, s, radii, &doubts));
    hits &= s < GROUP_ROWS ? r->allowed >> s : ~0U;
    unsigned rest = job->check_each ? hits : hits & doubtful(from, doubts, radii);
    for (; rest; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        float seen[3];
        const float reach = look_at(&job->grid, from, r, s + lane, seen);
        if (!cells_refine(job, from->slack, k, from->index[s + lane], seen, reach))
            hits ^= 1U << lane;
    }
    return hits;
}

static int32_t settle_row(const cells_search_job *job, stage from, row r, int32_t k, int32_t *out)
{
    int32_t count = 0;
    for (int64_t s = 0; s < from.count; s += LANES) {
        const unsigned hits = settled_hits(job, &from, &r, k, s);
        store_ints(out + count, packed(load_ints(from.index + s), hits));
        count += population(hits);
    }
    return count;
}

static void write_in_place(const cells_search_job *job, stage from, row r, int32_t k)
{
    const cells_row_arrays *rows = &job->rows;
    const cells_centre centre = cells_centre_of(&job->subjects, k);
    int64_t slot = rows->offsets[k];
    for (int64_t first = 0; first < from.count; first += LANES)
        for (unsigned hits = settled_hits(job, &from, &r, k, first); hits;
             hits &= hits - 1, slot += rows->stride) {
            const int64_t s = first + __builtin_ctz(hits);
            float seen[3];
            look_at(&job->grid, &from, &r, s, seen);
            if (cells_has_details(rows))
                cells_write_details(job, &centre, from.index[s], seen, slot);
            else
                rows->neighbours[slot] = from.index[s];
        }
}

CELLS_SPECIALISED row row_at(const cells_search_job *job, const cells_group *group, int32_t t)
{
    const int32_t *at = job->points[t].at, *middle = group->middle;
    /* A row leaves itself out; in a half list, also the rows before it. */
    const unsigned self = 1U << (t - group->begin);
    const float radius = job->radii ? job->radii[t] : 0, reach = radius + job->grid.base;
    return (row){
        {(float)(at[0] - middle[0]), (float)(at[1] - middle[1]), (float)(at[2] - middle[2])},
        radius,
        reach + cells_margin(&job->grid, group->slack, reach),
        !job->of_grid    ? ~0U
        : job->grid.half ? 0U - 2 * self
                         : ~self};
}

CELLS_SPECIALISED void count_row(const cells_search_job *job, cells_searcher *searcher, int32_t t,
                                 int32_t count)
{
    job->rows.counts[job->points[t].index] = count;
    searcher->entries += count;
    searcher->longest = cells_most(searcher->longest, count);
}

/* The usual way, for rows from t on. Stops at one with a doubt, or for which the buffer may lack
 * room, and returns that. */
CELLS_SPECIALISED int32_t collect_quickly(const cells_search_job *job, cells_searcher *searcher,
                                          const cells_group *group, int32_t t, stage from,
                                          bool radii)
{
    cells_searcher to = *searcher;
    const int64_t roomy_until = to.room - from.count - 2 * CELLS_WIDEST;
    if (to.entries > roomy_until)
        return t;
    queue q = {.next = to.buffer + to.entries};
    for (bool doubt; t < group->end && to.entries <= roomy_until; t++) {
        const row r = row_at(job, group, t);
        const int32_t count = test_row(&from, &r, radii, &q, &doubt);
        if (doubt)
            break;
        count_row(job, &to, t, count);
    }
    flush(&q);
    *searcher = to;
    return t;
}

CELLS_SPECIALISED void collect_rows(const cells_search_job *job, cells_searcher *searcher,
                                    const cells_group *group, const stage *from, bool radii)
{
    for (int32_t t = group->begin; t < group->end; t++) {
        if (!job->check_each &&
            /* NOLINTNEXTLINE(bugprone-assignment-in-if-condition): moves t on */
            (t = collect_quickly(job, searcher, group, t, *from, radii)) == group->end)
            return;
        const row r = row_at(job, group, t);
        const int64_t left = searcher->room - searcher->entries;
        bool careful = job->check_each || left > 0;
        int32_t count = careful ? 0 : test_row(from, &r, radii, NULL, &careful);
        if (careful)
            count = settle_row(job, *from, r, job->points[t].index, searcher->hits);
        if (count > 0 && count <= left)
            memcpy(searcher->buffer + searcher->entries, searcher->hits,
                   (size_t)count * sizeof(int32_t));
        count_row(job, searcher, t, count);
    }
}

static void search_group(const cells_search_job *job, cells_searcher *searcher,
                         const cells_group *group, int32_t staged, bool in_place)
{
    const cells_grid *grid = &job->grid;
    const float band = cells_band(grid, group, grid->base, ROUNDING);
    const float tolerance = grid->chart.tolerance;
    const stage from = {.x = searcher->x,
                        .y = searcher->y,
                        .z = searcher->z,
                        .w = searcher->w,
                        .index = searcher->index,
                        .count = staged,
                        .squared_reach = grid->base * grid->base + band,
                        .band = band,
                        .add_other = grid->add_other * (1 + tolerance),
                        .other_alone = grid->other_alone * (1 + tolerance),
                        .base = grid->base + cells_margin(grid, group->slack, grid->base),
                        .tolerance = tolerance,
                        .slack = group->slack};
    if (in_place)
        for (int32_t t = group->begin; t < group->end; t++)
            write_in_place(job, from, row_at(job, group, t), job->points[t].index);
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
