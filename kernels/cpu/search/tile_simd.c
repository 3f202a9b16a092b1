/* The search on one thread. A group of 32 rows stages its candidates once. A few rows at a time are
 * then broadcast and tested against vectors of them, which leaves a bit for each pair. Bits that
 * were too close to call are settled exactly, and each row's are expanded into its entries.
 *
 * Testing and storing in one loop is slower: a store's address then hangs on a long chain from the
 * test before it. */
#include "kernels/cpu/search/gather.h"

/* Rows that share each load of candidates; more would not fit the registers. */
#define BLOCK_ROWS (LANES == 16 ? 4 : 2)
/* Bytes by which fetching the list runs ahead of storing to it. */
#define FETCHED_AHEAD 1024
/* The expanded squared distance takes 13 roundings of 2^-24 at most. */
#define ROUNDING 0x1p-20F

/* Each row's hits in a step, which is CELLS_WIDEST consecutive candidates. */
typedef uint16_t step_hits[GROUP_ROWS];
_Static_assert(GROUP_ROWS == 32 && CELLS_WIDEST == 16,
               "the bits of rows and steps fit their words");

/* A group's staged candidates, by value, so that no store seems to change them. */
typedef struct stage {
    const float *x, *y, *z, *w;
    const int32_t *index;
    step_hits *hits;
    int64_t steps;
    float band;                         /* with a cutoff */
    float add_other, other_alone, base; /* the grid's, widened by the margin */
    float relative_error, absolute_error;
} stage;

/* A group's rows. */
typedef struct centres {
    float to_middle[3][GROUP_ROWS];
    /* With radii, the reach to a point of no radius. With a cutoff, half of the squared length less
     * the squared reach. Either reach includes the margin. */
    float own[GROUP_ROWS];
} centres;

static void place_centres(const cells_search_job *job, const cells_tile *group, float band,
                          centres *rows)
{
    const cells_grid *grid = &job->grid;
    for (int32_t r = 0; r < group->end - group->begin; r += LANES) {
        const point_lanes point = load_points(job->points + group->begin + r);
        floats own = all(-(grid->base * grid->base + band));
        for (int a = 0; a < 3; a++) {
            const floats at = as_floats(wrapping_sum(point.at[a], -group->middle[a]));
            store_ints(rows->to_middle[a] + r, (ints)-at);
            own = fused(at, at, own);
        }
        own *= 0.5F;
        if (job->radii) {
            const floats reach = load_floats(job->radii + group->begin + r) + grid->base;
            own = reach + fused(all(grid->frame.relative_error), reach, all(group->absolute_error));
        }
        store_ints(rows->own + r, (ints)own);
    }
}

/* Negative where a candidate may be in reach of row r. Gathers `*doubts` for `doubtful`. */
CELLS_SPECIALISED floats excess_at(const stage *from, const centres *rows, int r, int64_t s,
                                   bool radii, ints *doubts)
{
    const floats x = load_floats(from->x + s), y = load_floats(from->y + s);
    const floats z = load_floats(from->z + s), w = load_floats(from->w + s);
    const floats q[3] = {all(rows->to_middle[0][r]), all(rows->to_middle[1][r]),
                         all(rows->to_middle[2][r])};
    const floats own = all(rows->own[r]);
    if (radii) {
        const floats dx = x + q[0], dy = y + q[1], dz = z + q[2];
        const floats outer = larger(fused(all(from->add_other), w, own),
                                    fused(all(from->other_alone), w, all(from->base)));
        const floats excess = fused(-outer, outer, fused(dx, dx, fused(dy, dy, dz * dz)));
        const floats margins =
            fused(all(4 * from->relative_error), outer, all(4 * from->absolute_error));
        *doubts |= (ints)excess & ~(ints)fused(outer, margins, excess);
        return excess;
    }
    /* Half of the squared distance less the squared reach. */
    const floats excess = fused(q[2], z, fused(q[1], y, fused(q[0], x, w + own)));
    /* Read as integers, the negative floats that are nearest to zero are the least. */
    *doubts = lesser(*doubts, (ints)excess);
    return excess;
}

/* The lanes in which `doubts` shows a hit too close to call. */
CELLS_SPECIALISED unsigned doubtful(const stage *from, ints doubts, bool radii)
{
    const unsigned signs = negative((floats)doubts);
    return radii ? signs : signs & ~negative((floats)doubts + from->band);
}

/* Notes every candidate that may be in reach of the rows from `first` on. Returns whether one of
 * them may not be. */
CELLS_SPECIALISED bool test_block(const stage *from, const centres *rows, int first, bool radii)
{
    ints doubts[2] = {0}; /* two, so that neither is a long chain */
    for (int64_t step = 0; step < from->steps; step++) {
        step_signs signs[BLOCK_ROWS] = {0};
#pragma GCC unroll 4
        for (int lane = 0; lane < CELLS_WIDEST; lane += LANES)
#pragma GCC unroll 4
            for (int b = 0; b < BLOCK_ROWS; b++)
                signs[b] |=
                    signs_from(lane, excess_at(from, rows, first + b, step * CELLS_WIDEST + lane,
                                               radii, &doubts[b % 2]));
        for (int b = 0; b < BLOCK_ROWS; b++)
            from->hits[step][first + b] = (uint16_t)mask_of(signs[b]);
    }
    return doubtful(from, doubts[0], radii) | doubtful(from, doubts[1], radii);
}

static void look_at(const stage *from, const centres *rows, int r, int64_t s, float seen[3])
{
    seen[0] = from->x[s] + rows->to_middle[0][r];
    seen[1] = from->y[s] + rows->to_middle[1][r];
    seen[2] = from->z[s] + rows->to_middle[2][r];
}

/* Clears the hits that row r, which is the job's point t, does not list. */
static void settle_row(const cells_search_job *job, stage from, const centres *rows, int r,
                       int32_t t)
{
    const bool radii = job->grid.radii;
    for (int64_t first = 0; first < from.steps * CELLS_WIDEST; first += LANES) {
        uint16_t *hits = &from.hits[first / CELLS_WIDEST][r];
        ints doubts = {0};
        excess_at(&from, rows, r, first, radii, &doubts);
        unsigned rest = cells_checks_each_hit(job) ? ALL_LANES : doubtful(&from, doubts, radii);
        for (rest &= (unsigned)*hits >> first % CELLS_WIDEST; rest; rest &= rest - 1) {
            const int64_t s = first + __builtin_ctz(rest);
            const float reach =
                cells_reach(&job->grid, radii ? job->radii[t] : 0, radii ? from.w[s] : 0);
            float seen[3];
            look_at(&from, rows, r, s, seen);
            if (!cells_is_listed(job, from.absolute_error, job->points[t].index, from.index[s],
                                 seen, reach))
                *hits ^= (uint16_t)(1U << s % CELLS_WIDEST);
        }
    }
}

/* Stores row r's entries, and anything in up to CELLS_WIDEST slots after them. */
CELLS_SPECIALISED int32_t expand_row(const stage *from, int r, int32_t *out)
{
    int32_t *next = out;
#pragma GCC unroll 4
    for (int64_t step = 0; step < from->steps; step++) {
        __builtin_prefetch(cells_past(next, FETCHED_AHEAD));
#pragma GCC unroll 4
        for (int lane = 0; lane < CELLS_WIDEST; lane += LANES) {
            const unsigned mask = (unsigned)from->hits[step][r] >> lane & ALL_LANES;
            store_ints(next, packed(load_ints(from->index + step * CELLS_WIDEST + lane), mask));
            next += population(mask);
        }
    }
    return (int32_t)(next - out);
}

/* Counts row r's entries, and stores them from `slot` on if they fit. */
static int32_t squeeze_row(stage from, int r, int32_t *buffer, int64_t slot, int64_t room)
{
    int32_t count = 0;
    for (int64_t step = 0; step < from.steps; step++)
        count += __builtin_popcount(from.hits[step][r]);
    const bool fits = count <= room - slot;
    for (int64_t step = 0; step < from.steps && fits; step++)
        for (unsigned hits = from.hits[step][r]; hits; hits &= hits - 1)
            buffer[slot++] = from.index[step * CELLS_WIDEST + __builtin_ctz(hits)];
    return count;
}

static void collect_rows(const cells_search_job *job, cells_searcher *searcher,
                         const cells_tile *group, stage from)
{
    const cells_point *points = job->points + group->begin;
    const int64_t roomy_until = searcher->room - (from.steps + 1) * CELLS_WIDEST;
    int32_t *buffer = searcher->buffer, *counts = job->rows.counts, longest = searcher->longest;
    int64_t entries = searcher->entries;
    for (int r = 0, count = group->end - group->begin; r < count; r++) {
        const int32_t found = entries <= roomy_until
                                  ? expand_row(&from, r, buffer + entries)
                                  : squeeze_row(from, r, buffer, entries, searcher->room);
        counts[points[r].index] = found;
        entries += found;
        longest = cells_max(longest, found);
    }
    searcher->entries = entries, searcher->longest = longest;
}

static void write_in_place(const cells_search_job *job, stage from, const centres *rows, int r,
                           int32_t k)
{
    const cells_row_arrays *to = &job->rows;
    const cells_centre centre = cells_centre_of(&job->centres, k);
    int64_t slot = to->offsets[k];
    for (int64_t step = 0; step < from.steps; step++)
        for (unsigned hits = from.hits[step][r]; hits; hits &= hits - 1, slot += to->stride) {
            const int64_t s = step * CELLS_WIDEST + __builtin_ctz(hits);
            float seen[3];
            look_at(&from, rows, r, s, seen);
            if (cells_has_geometry(to))
                cells_write_pair(job, &centre, from.index[s], seen, slot);
            else
                to->neighbours[slot] = from.index[s];
        }
}

/* The group's own points come first. */
static void leave_out_own(step_hits *hits, bool half)
{
    for (int r = 0; r < GROUP_ROWS; r++) {
        const uint32_t allowed = cells_allowed_in_tile(half, r);
        hits[0][r] &= (uint16_t)allowed;
        hits[1][r] &= (uint16_t)(allowed >> CELLS_WIDEST);
    }
}

/* Leaves exactly the pairs that the rows list. */
static void find_hits(const cells_search_job *job, const cells_tile *group, stage from,
                      const centres *rows)
{
    const int count = group->end - group->begin;
    uint32_t unsure = cells_checks_each_hit(job) ? ~0U : 0; /* a bit for each row */
    for (int first = 0; first < count; first += BLOCK_ROWS) {
        const bool doubt = job->grid.radii ? test_block(&from, rows, first, true)
                                           : test_block(&from, rows, first, false);
        unsure |= doubt * ((1U << BLOCK_ROWS) - 1) << first;
    }
    if (job->self_search)
        leave_out_own(from.hits, job->grid.half);
    for (unsure &= (uint32_t)((UINT64_C(1) << count) - 1); unsure; unsure &= unsure - 1)
        settle_row(job, from, rows, __builtin_ctz(unsure), group->begin + __builtin_ctz(unsure));
}

/* Unless the particles are in cell order, these lie anywhere, and would hold up later stores. */
static void fetch_rows(const cells_search_job *job, const cells_tile *group)
{
    for (int32_t t = group->begin; t < group->end; t++) {
        const int64_t k = job->points[t].index;
        cells_fetch(job->rows.counts, k * (int64_t)sizeof *job->rows.counts);
        cells_fetch(job->rows.offsets, k * (int64_t)sizeof *job->rows.offsets);
    }
}

static void search_group(const cells_search_job *job, cells_searcher *searcher,
                         const cells_tile *group, int32_t staged, bool in_place)
{
    const cells_grid *grid = &job->grid;
    const float relative_error = grid->frame.relative_error;
    const stage from = {.x = searcher->x,
                        .y = searcher->y,
                        .z = searcher->z,
                        .w = searcher->w,
                        .index = searcher->index,
                        .hits = searcher->hits,
                        .steps = finish_staging(grid, searcher, staged) / CELLS_WIDEST,
                        .band = cells_error_band(grid, group, grid->base, ROUNDING),
                        .add_other = grid->add_other * (1 + relative_error),
                        .other_alone = grid->other_alone * (1 + relative_error),
                        .base = grid->base +
                                cells_distance_error(grid, group->absolute_error, grid->base),
                        .relative_error = relative_error,
                        .absolute_error = group->absolute_error};
    centres rows;
    fetch_rows(job, group);
    place_centres(job, group, from.band, &rows);
    find_hits(job, group, from, &rows);
    if (in_place)
        for (int32_t t = group->begin; t < group->end; t++)
            write_in_place(job, from, &rows, t - group->begin, job->points[t].index);
    else
        collect_rows(job, searcher, group, from);
}

void CELLS_SIMD_NAME(cells_search)(const cells_search_job *job, cells_searcher *searcher,
                                   int32_t begin, int32_t end, bool in_place)
{
    while (begin < end && searcher->needed < searcher->give_up) {
        const cells_tile group = group_from(job, begin, end);
        const int64_t staged = stage_group(job, &group, searcher);
        searcher->needed = staged > searcher->needed ? staged : searcher->needed;
        if (searcher->needed <= searcher->capacity)
            search_group(job, searcher, &group, (int32_t)staged, in_place);
        begin = group.end;
    }
}
