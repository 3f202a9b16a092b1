/* The mask step leaves a bit for each pair that a tile's rows list. A few rows at a time are
 * broadcast and tested against vectors of candidates, in floats. The few hits that floats leave
 * uncertain then take the exact test. */
#ifndef CELLS_CPU_SEARCH_MASK_H
#define CELLS_CPU_SEARCH_MASK_H

#include "kernels/cpu/search/exclusions.h"
#include "kernels/cpu/search/type_seeks.h"

/* So many rows share each load of candidates; more would not fit the registers. */
#define BLOCK_ROWS (LANES == 16 ? 4 : 2)
/* The expanded squared distance takes at most 13 roundings of 2^-24, and 4 more with types. */
#define ROUNDING 0x1p-20F
#define ROUNDING_WITH_TYPES 0x1.4p-20F

/* The loops get this by value, so that no store seems to change it. */
typedef struct distance_test {
    cells_candidates candidates;
    float band;                         /* Without a tree, this is the cells_error_band. */
    float add_other, other_alone, base; /* These are the grid's, widened by the margin. */
    float relative_error, absolute_error;
} distance_test;

/* These are the terms of the test that differ between rows. */
typedef struct row_terms {
    tile_centres centres;
    /* In a tree, this is the reach to a point of no radius. Otherwise it is half of the squared
     * length less the squared reach. Either reach includes the margin. */
    float own[CELLS_TILE];
    const float *by_type[CELLS_TILE]; /* With types, this takes the place of the candidates' `w`. */
} row_terms;

static distance_test test_of(const cells_grid *grid, const cells_tile *tile,
                             const cells_candidates *candidates)
{
    const float relative_error = grid->frame.relative_error;
    const float rounding = grid->type_count ? ROUNDING_WITH_TYPES : ROUNDING;
    return (distance_test){.candidates = *candidates,
                           .band = cells_error_band(grid, tile, grid->base, rounding),
                           .add_other = grid->add_other * (1 + relative_error),
                           .other_alone = grid->other_alone * (1 + relative_error),
                           .base = grid->base +
                                   cells_distance_error(grid, tile->absolute_error, grid->base),
                           .relative_error = relative_error,
                           .absolute_error = tile->absolute_error};
}

static void set_own_terms(const cells_search_job *job, const cells_tile *tile, float band,
                          row_terms *rows)
{
    const cells_grid *grid = &job->grid;
    const float squared_reach = (grid->type_count ? 0 : grid->base * grid->base) + band;
    for (int row = 0; row < rows_of(tile); row += LANES) {
        floats own = all(-squared_reach);
        for (int a = 0; a < 3; a++) {
            const floats at = load_floats(rows->centres.at[a] + row);
            own = fmadd(at, at, own);
        }
        own *= 0.5F;
        if (cells_is_tree(grid)) {
            const floats reach = load_floats(job->radii + tile->begin + row) + grid->base;
            own = reach + fmadd(all(grid->frame.relative_error), reach, all(tile->absolute_error));
        }
        store_floats(rows->own + row, own);
    }
}

/* This has one row's terms in all lanes. */
typedef struct row_lanes {
    floats at[3], own;
    const float *w;
} row_lanes;

CELLS_SPECIALISED row_lanes spread_row(const distance_test *test, const row_terms *rows, int row,
                                       bool types)
{
    const tile_centres *centres = &rows->centres;
    return (row_lanes){
        {all(centres->at[0][row]), all(centres->at[1][row]), all(centres->at[2][row])},
        all(rows->own[row]),
        types ? rows->by_type[row] : test->candidates.w};
}

/* Returns a vector that is negative where the candidates from c on may be in reach of a row. It
 * accumulates in `*closest` what uncertain_lanes needs. */
CELLS_SPECIALISED floats excess_at(const distance_test *test, const row_lanes *row, int64_t c,
                                   bool tree, bool types, ints *closest)
{
    const cells_candidates *candidates = &test->candidates;
    const floats x = load_floats(candidates->at[0] + c), y = load_floats(candidates->at[1] + c);
    const floats z = load_floats(candidates->at[2] + c);
    const floats w = load_floats(row->w + c), *q = row->at, own = row->own;
    if (tree) {
        const floats dx = x - q[0], dy = y - q[1], dz = z - q[2];
        const floats outer = types ? w
                                   : max_floats(fmadd(all(test->add_other), w, own),
                                                fmadd(all(test->other_alone), w, all(test->base)));
        const floats excess = fnmadd(outer, outer, fmadd(dx, dx, fmadd(dy, dy, dz * dz)));
        const floats margins =
            fmadd(all(4 * test->relative_error), outer, all(4 * test->absolute_error));
        *closest |= (ints)excess & ~(ints)fmadd(outer, margins, excess);
        return excess;
    }
    /* This is half of the squared distance less the squared reach. */
    const floats excess = fnmadd(q[2], z, fnmadd(q[1], y, fnmadd(q[0], x, w + own)));
    /* Read as integers, the negative floats that are nearest to zero are the least. */
    *closest = min_ints(*closest, (ints)excess);
    return excess;
}

/* Returns the lanes that have had a hit within the error of floats from the cutoff. */
CELLS_SPECIALISED unsigned uncertain_lanes(const distance_test *test, ints closest, bool tree)
{
    const unsigned signs = sign_mask((floats)closest);
    return tree ? signs : signs & ~sign_mask((floats)closest + test->band);
}

/* Sets the bit of every candidate that may be in reach of a block of rows. Returns whether one of
 * those is uncertain. */
CELLS_SPECIALISED bool test_block(const distance_test *test, const row_terms *rows, int first,
                                  bool tree, bool types)
{
    ints closest[2] = {0}; /* There are two, so that neither is a long chain of dependences. */
    row_lanes block[BLOCK_ROWS];
#pragma GCC unroll 4
    for (int b = 0; b < BLOCK_ROWS; b++)
        block[b] = spread_row(test, rows, first + b, types);
    for (int64_t step = 0; step < test->candidates.steps; step++) {
        step_signs signs[BLOCK_ROWS] = {0};
#pragma GCC unroll 4
        for (int lane = 0; lane < CELLS_STEP; lane += LANES)
#pragma GCC unroll 4
            for (int b = 0; b < BLOCK_ROWS; b++)
                signs[b] |= signs_from(lane, excess_at(test, &block[b], step * CELLS_STEP + lane,
                                                       tree, types, &closest[b % 2]));
        for (int b = 0; b < BLOCK_ROWS; b++)
            test->candidates.hits[step][first + b] = (uint16_t)mask_of(signs[b]);
    }
    return uncertain_lanes(test, closest[0], tree) | uncertain_lanes(test, closest[1], tree);
}

/* Tests so many rows. Returns a bit for each one that may have an uncertain hit. */
CELLS_SPECIALISED uint32_t test_rows(distance_test test, const row_terms *rows, int count,
                                     bool tree, bool types)
{
    uint32_t uncertain = 0;
    for (int first = 0; first < count; first += BLOCK_ROWS)
        uncertain |= test_block(&test, rows, first, tree, types) * ((1U << BLOCK_ROWS) - 1)
                     << first;
    return uncertain;
}

/* Gives the uncertain hits of a row the exact test, or all its hits if the job says so. */
static void classify_row(const cells_search_job *job, const cells_tile *tile, distance_test test,
                         const row_terms *rows, int row)
{
    const cells_grid *grid = &job->grid;
    const cells_candidates *candidates = &test.candidates;
    const bool tree = cells_is_tree(grid);
    const int32_t t = tile->begin + row;
    const row_lanes own = spread_row(&test, rows, row, grid->type_count);
    for (int64_t first = 0; first < (int64_t)candidates->steps * CELLS_STEP; first += LANES) {
        uint16_t *hits = &candidates->hits[first / CELLS_STEP][row];
        ints closest = {0};
        excess_at(&test, &own, first, tree, grid->type_count, &closest);
        unsigned lanes = job->check_each_hit ? ALL_LANES : uncertain_lanes(&test, closest, tree);
        for (lanes &= (unsigned)*hits >> first % CELLS_STEP; lanes; lanes &= lanes - 1) {
            const int64_t c = first + __builtin_ctz(lanes);
            const float reach =
                cells_reach(grid, tree ? job->radii[t] : 0, tree ? candidates->w[c] : 0);
            float approx[3];
            approximate(candidates, &rows->centres, row, c, approx);
            if (!cells_is_listed(job, test.absolute_error, job->points[t].index,
                                 candidates->index[c], approx, reach))
                *hits ^= (uint16_t)(1U << c % CELLS_STEP);
        }
    }
}

/* Clears the hits on the tile's own points that cells_allowed_in_tile rules out. Those points are
 * the first candidates, unless a sort has given them `new_numbers`. */
static void clear_own_points(const cells_search_job *job, const cells_tile *tile,
                             cells_step_hits *hits, const int32_t *new_numbers)
{
    const bool half = job->grid.half;
    if (!new_numbers) {
        for (int row = 0; row < CELLS_TILE; row++) {
            const uint32_t allowed = cells_allowed_in_tile(half, row);
            hits[0][row] &= (uint16_t)allowed;
            hits[1][row] &= (uint16_t)(allowed >> CELLS_STEP);
        }
        return;
    }
    for (int point = 0; point < rows_of(tile); point++) {
        uint16_t *words = hits[new_numbers[point] / CELLS_STEP];
        const uint16_t bit = (uint16_t)(1U << new_numbers[point] % CELLS_STEP);
        const int16_t first = (int16_t)point, last = (int16_t)(half ? CELLS_TILE : point);
#pragma omp simd
        for (int16_t row = 0; row < (int16_t)CELLS_TILE; row++)
            words[row] &= (uint16_t) ~(((row >= first) & (row <= last)) ? bit : 0);
    }
}

static void mask_tile(const cells_search_job *job, const cells_tile *tile,
                      const cells_searcher *searcher, const int32_t *new_numbers)
{
    const cells_grid *grid = &job->grid;
    const distance_test test = test_of(grid, tile, &searcher->candidates);
    const int count = rows_of(tile);
    row_terms rows;
    load_centres(job, tile, &rows.centres);
    set_own_terms(job, tile, test.band, &rows);
    uint32_t uncertain = job->check_each_hit ? ~0U : 0;
    if (grid->type_count) {
        make_type_arrays(job, tile, searcher, rows.by_type);
        uncertain |= cells_is_tree(grid) ? test_rows(test, &rows, count, true, true)
                                         : test_rows(test, &rows, count, false, true);
    } else {
        uncertain |= cells_is_tree(grid) ? test_rows(test, &rows, count, true, false)
                                         : test_rows(test, &rows, count, false, false);
    }

    if (cells_gathers_itself(job, tile))
        clear_own_points(job, tile, test.candidates.hits, new_numbers);
    if (grid->seeks)
        clear_unsought(job, tile, searcher);
    if (job->centres.active)
        clear_active(job, tile, searcher, &rows.centres);
    if (cells_has_exclusions(job))
        clear_excluded(job, tile, searcher);
    for (uncertain &= (uint32_t)((UINT64_C(1) << count) - 1); uncertain; uncertain &= uncertain - 1)
        classify_row(job, tile, test, &rows, __builtin_ctz(uncertain));
}

#endif
