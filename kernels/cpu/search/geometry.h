/* The pair geometry has the bits of cells_displacement. One vector holds the x, y and z of an
 * entry, so that a candidate is one load and an entry is one store. */
#ifndef CELLS_CPU_SEARCH_GEOMETRY_H
#define CELLS_CPU_SEARCH_GEOMETRY_H

#include "kernels/cpu/search/images.h"

/* The loops take so many entries at a time, and so may write a few past a row's end. */
#define AT_ONCE 4
/* A squared distance is staged AT_ONCE slots after its own, and its root is taken so many entries
 * later. The roots then overlap with the other arithmetic, and do not wait for it. */
#define ROOT_LAG 32

/* This holds the box's vectors, and the translation by the shift 0, whose zeros have signs. */
typedef struct box_lanes {
    double4 vectors[3], unshifted;
} box_lanes;

/* This is cells_shift_along for all three axes. Each component of the shift fills a vector. */
static inline double4 translation_by(const box_lanes *box, double4 x, double4 y, double4 z)
{
    return (x * box->vectors[0] + y * box->vectors[1]) + z * box->vectors[2];
}

static box_lanes box_lanes_of(const cells_box *box)
{
    box_lanes lanes;
    for (int a = 0; a < 3; a++)
        lanes.vectors[a] = (double4){box->vectors[a][0], box->vectors[a][1], box->vectors[a][2], 0};
    lanes.unshifted = translation_by(&lanes, all4(0), all4(0), all4(0));
    return lanes;
}

static void convert_shifts(int32_t (*shifts)[4], int32_t count, double (*real_shifts)[4])
{
    for (int32_t k = 0; k < count; k++)
        store_double4(real_shifts[k], __builtin_convertvector(load_int4(shifts[k]), double4));
}

/* Prepares the translations S H. If all centres have the same shift, as wrapped particles do, each
 * candidate has one translation for all rows, which takes the place of its real shift. */
static void prepare_translations(const cells_box *given, int rows, int32_t count, exact_tile *exact)
{
    const cells_exact_points candidates = exact->candidates;
    const int4 first = load_int4(exact->shifts[0]);
    int4 differ = {0};
    for (int row = 0; row < rows; row++)
        differ |= load_int4(exact->shifts[row]) ^ first;
    exact->same_centre_shifts = !(differ[0] | differ[1] | differ[2]);
    if (!exact->same_centre_shifts) {
        convert_shifts(exact->shifts, rows, exact->real_shifts);
        convert_shifts(candidates.shifts, count, candidates.real_shifts);
        return;
    }
    const box_lanes box = box_lanes_of(given);
    for (int32_t c = 0; c < count; c++) {
        const double4 shift =
            __builtin_convertvector(load_int4(candidates.shifts[c]) - first, double4);
        store_double4(candidates.real_shifts[c],
                      translation_by(&box, all4(shift[0]), all4(shift[1]), all4(shift[2])));
    }
}

/* The shifts in a domain's rows leave out those of ghosts, whose copies are shifted already. */
static void clear_ghost_shifts(const cells_grid *grid, const int32_t *index, int32_t count,
                               int32_t (*shifts)[4])
{
    const int32_t owned = (int32_t)grid->owned;
    for (int32_t k = 0; k < count; k++)
        store_int4(shifts[k], load_int4(shifts[k]) & -(index[k] < owned));
}

static void prepare_geometry(const cells_search_job *job, const cells_tile *tile,
                             const cells_candidates *candidates, exact_tile *exact)
{
    const cells_grid *grid = &job->grid;
    locate_images(job, tile, candidates, exact);
    if (exact->kind != SHIFTS_BY_POINT)
        return;
    if (job->rows.distances || job->rows.vectors)
        prepare_translations(&grid->frame.box, rows_of(tile), candidates->count, exact);
    if (job->rows.shifts && grid->particles.images) {
        clear_ghost_shifts(grid, exact->index, rows_of(tile), exact->shifts);
        clear_ghost_shifts(grid, candidates->index, candidates->count, exact->candidates.shifts);
    }
}

/* In the functions below, `numbers` holds the candidates that a row lists. */

static inline void write_shifts(const exact_tile *exact, int row, const int32_t *numbers,
                                int32_t count, int32_t (*to)[3])
{
    int32_t(*shifts)[4] = exact->candidates.shifts;
    const int4 own = load_int4(exact->shifts[row]);
    for (int64_t k = 0; k < count; k += AT_ONCE)
        for (int e = 0; e < AT_ONCE; e++)
            store_int4(to[k + e], load_int4(shifts[numbers[k + e]]) - own);
}

/* Returns the squared lengths of four vectors, each summed as (x^2 + y^2) + z^2. */
static inline double4 squared_lengths(const double4 d[4])
{
    double4 xz[2], y[2];
    for (int h = 0; h < 2; h++) {
        const double4 a = d[2 * h] * d[2 * h], b = d[2 * h + 1] * d[2 * h + 1];
        xz[h] = __builtin_shufflevector(a, b, 0, 4, 2, 6);
        y[h] = __builtin_shufflevector(a, b, 1, 5, 3, 7);
    }
    return __builtin_shufflevector(xz[0] + y[0], xz[1] + y[1], 0, 1, 4, 5) +
           __builtin_shufflevector(xz[0], xz[1], 2, 3, 6, 7);
}

typedef enum translation_source {
    NEEDLESS, /* There are only distances to write, which adding zeros would not change. */
    UNSHIFTED,
    OF_CANDIDATE,
    OF_PAIR
} translation_source;

/* Returns the first of the slots whose roots are due when the staging has come to `slot`. */
static inline int64_t lagging_slot(int64_t slot)
{
    return slot > ROOT_LAG ? (slot - ROOT_LAG) & -AT_ONCE : 0;
}

/* Sets AT_ONCE distances from their squares. Repeating the latest call does no harm. */
static inline void take_roots(double *distances)
{
    store_double4(distances, square_roots(load_double4(distances + AT_ONCE)));
}

/* Writes the distances and the vectors of a row that starts at the slot `first`. */
CELLS_SPECIALISED void write_displacements(const exact_tile *exact, box_lanes box, int row,
                                           cells_row_arrays to, int64_t first, int32_t count,
                                           translation_source source)
{
    const cells_exact_points candidates = exact->candidates;
    const double4 centre = load_double4(exact->x[row]);
    double4 own[3] = {0};
    for (int a = 0; a < 3 && source == OF_PAIR; a++)
        own[a] = all4(exact->real_shifts[row][a]);
    for (int64_t k = first; k < first + count; k += AT_ONCE) {
        double4 d[AT_ONCE];
#pragma GCC unroll 4
        for (int e = 0; e < AT_ONCE; e++) {
            const int64_t c = to.neighbours[k + e];
            double4 translation = box.unshifted;
            const double *shift = candidates.real_shifts[c];
            if (source == OF_CANDIDATE)
                translation = load_double4(shift);
            if (source == OF_PAIR)
                translation = translation_by(&box, all4(shift[0]) - own[0], all4(shift[1]) - own[1],
                                             all4(shift[2]) - own[2]);
            d[e] = load_double4(candidates.x[c]) - centre;
            if (source != NEEDLESS)
                d[e] += translation;
        }
        for (int e = 0; e < AT_ONCE && source != NEEDLESS && to.vectors; e++)
            store_double4(to.vectors[k + e], d[e]);
        if (source == NEEDLESS || to.distances) {
            take_roots(to.distances + lagging_slot(k));
            store_double4(to.distances + k + AT_ONCE, squared_lengths(d));
        }
    }
}

/* Completes a row's entries from the slot `first` on, by the exact test of each pair. */
static void write_by_pair(const cells_search_job *job, const cells_tile *tile,
                          const cells_candidates *candidates, const exact_tile *exact, int row,
                          const cells_row_arrays *to, int32_t first, int32_t count)
{
    const cells_centre centre =
        cells_centre_of(&job->centres, job->points[tile->begin + row].index);
    for (int32_t slot = first; slot < first + count; slot++) {
        const int32_t c = to->neighbours[slot];
        float approx[3];
        cells_pair pair;
        approximate(candidates, &exact->centres, row, c, approx);
        cells_exact_test(&job->grid, &centre, candidates->index[c], approx, &pair);
        cells_store_pair(to, &pair, slot);
    }
}

/* Some consecutive rows of a tile are staged together. */
typedef struct staged_rows {
    int first, count;
    int32_t starts[CELLS_TILE + 1]; /* Each row starts at this slot of the staged arrays. */
} staged_rows;

/* Turns the numbers of candidates into indices, and takes the last roots. */
static void finish_entries(const int32_t *index, int32_t count, int32_t *neighbours,
                           double *distances)
{
    for (int64_t k = lagging_slot(count); distances && k < count; k += AT_ONCE)
        take_roots(distances + k);
    for (int64_t k = 0; k < count; k += AT_ONCE)
        for (int e = 0; e < AT_ONCE; e++)
            neighbours[k + e] = index[neighbours[k + e]];
}

/* Completes the staged rows, whose `neighbours` hold the numbers of candidates. It leaves out the
 * shifts of a tile that has none. */
static void stage_geometry(const cells_search_job *job, const cells_tile *tile,
                           const cells_candidates *candidates, const exact_tile *exact,
                           const staged_rows *rows, cells_row_arrays to)
{
    const box_lanes box = box_lanes_of(&job->grid.frame.box);
    const shift_kind kind = exact->kind;
    for (int k = 0; k < rows->count; k++) {
        const int row = rows->first + k;
        const int32_t first = rows->starts[k], count = rows->starts[k + 1] - first;
        const int32_t *numbers = to.neighbours + first;
        if (kind == SHIFTS_BY_PAIR) {
            write_by_pair(job, tile, candidates, exact, row, &to, first, count);
            continue;
        }
        if (to.shifts && kind == SHIFTS_BY_POINT)
            write_shifts(exact, row, numbers, count, to.shifts + first);
        if (!to.distances && !to.vectors)
            continue;
        if (kind == NO_SHIFTS && !to.vectors)
            write_displacements(exact, box, row, to, first, count, NEEDLESS);
        else if (kind == NO_SHIFTS)
            write_displacements(exact, box, row, to, first, count, UNSHIFTED);
        else if (exact->same_centre_shifts)
            write_displacements(exact, box, row, to, first, count, OF_CANDIDATE);
        else
            write_displacements(exact, box, row, to, first, count, OF_PAIR);
    }
    if (kind != SHIFTS_BY_PAIR)
        finish_entries(candidates->index, rows->starts[rows->count], to.neighbours, to.distances);
}

#endif
