/* Shifts are found once for each candidate and each centre of a tile, and not for each pair. All
 * are relative to one point, so that a pair's shift is the candidate's less the centre's. */
#ifndef CELLS_CPU_SEARCH_IMAGES_H
#define CELLS_CPU_SEARCH_IMAGES_H

#include "kernels/cpu/search/tile.h"

/* So much of a period is less than a whole one, whatever the rounding. */
#define NEARLY_ONE 0.9999
/* So many shifts are found at a time, with an array for each component. */
#define SHIFT_BLOCK 128

typedef enum shift_kind {
    NO_SHIFTS,       /* Every pair of the tile has the shift 0. */
    SHIFTS_BY_POINT, /* Each candidate and each centre has its shift. */
    SHIFTS_BY_PAIR   /* The frame is folded, and only the exact test can find a pair's shift. */
} shift_kind;

/* This is the tile in the caller's coordinates. */
typedef struct exact_tile {
    shift_kind kind;
    bool same_centre_shifts;
    cells_exact_points candidates;
    tile_centres centres;
    int32_t index[CELLS_TILE];

    /* These are to the centres what cells_exact_points is to the candidates. */
    double x[CELLS_TILE][4], real_shifts[CELLS_TILE][4];
    int32_t shifts[CELLS_TILE][4];
} exact_tile;

typedef struct position_bounds {
    double4 low, high;
} position_bounds;

CELLS_SPECIALISED void read_positions_from(cells_field field, const int32_t *index, int32_t count,
                                           double (*to)[4], position_bounds *bounds)
{
    double4 low = bounds->low, high = bounds->high;
#pragma GCC unroll 2
    for (int32_t k = 0; k < count; k++) {
        double x[3];
        cells_position_at(&field, index[k], x);
        const double4 position = {x[0], x[1], x[2], 0};
        store_double4(to[k], position);
        low = min_doubles(low, position), high = max_doubles(high, position);
    }
    bounds->low = low, bounds->high = high;
}

/* Reads the positions of some points, and widens the `bounds` to hold them. The usual fields have
 * loops of their own, in which the compiler drops the tests of type and layout. */
static void read_positions(const cells_field *field, const int32_t *index, int32_t count,
                           double (*to)[4], position_bounds *bounds)
{
    if (cells_is_triple(field, CELLS_F64))
        read_positions_from(cells_strided(field->data, CELLS_F64, 3, field->stride), index, count,
                            to, bounds);
    else if (cells_is_triple(field, CELLS_F32))
        read_positions_from(cells_strided(field->data, CELLS_F32, 3, field->stride), index, count,
                            to, bounds);
    else
        read_positions_from(*field, index, count, to, bounds);
}

/* Tells whether a position within the bounds can be in reach of another's periodic image. */
static bool may_meet_images(const cells_grid_frame *frame, const cells_tile *tile,
                            const position_bounds *bounds)
{
    const double4 sides = bounds->high - bounds->low;
    bool may = false;
    for (int a = 0; a < 3; a++) {
        double extent = tile->search_box.reach / frame->scale;
        for (int c = 0; c < 3; c++)
            extent += fabs(frame->axes[a][c]) * sides[c];
        may |= extent * frame->per_period[a] > NEARLY_ONE;
    }
    return may;
}

/* Tells the same from the bounds of all particles, which spares a tile in the middle of the box the
 * reading of its positions. A search that is repeated without binning has NaN for bounds. */
static bool is_near_faces(const cells_search_job *job, const cells_tile *tile)
{
    const cells_grid_frame *frame = &job->grid.frame;
    const double *origin = frame->box.origin;
    double x[3];
    cells_position_at(&job->centres.positions, cells_centre_index(job, tile->begin), x);
    bool far = job->self_search && !frame->folded;
    for (int a = 0; a < 3; a++) {
        const double along =
            cells_on_axis(frame, x[0] - origin[0], x[1] - origin[1], x[2] - origin[2], a);
        const double above = cells_measured_bound(job->counters, CELLS_BOUND_HIGH + a) - along;
        const double below = cells_measured_bound(job->counters, CELLS_BOUND_LOW + a) + along;
        const double around = (2.0 * tile->half[a] + tile->search_box.reach) / frame->scale;
        far &= (cells_larger(above, below) + around) * frame->per_period[a] < NEARLY_ONE;
    }
    return !far;
}

/* Tells whether the frame's axes are the caller's, with the box's own vectors along them. */
static bool is_upright(const cells_grid_frame *frame)
{
    bool upright = true;
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            upright &= frame->axes[a][c] == (a == c) && (a == c || frame->lattice[a][c] == 0) &&
                       frame->basis[a][c] == (a == c && frame->per_period[a] != 0);
    return upright;
}

/* This is cells_find_shift in a form that the compiler vectorises. It finds the shift that turns
 * the displacement `direct` into `approx`, which is along the frame's axes. */
CELLS_SPECIALISED void find_shift(const cells_grid_frame *frame, bool upright,
                                  const double direct[3], const double approx[3], double shift[3])
{
    if (upright) {
        for (int a = 0; a < 3; a++)
            shift[a] = rint((approx[a] - direct[a]) * frame->per_period[a]);
        return;
    }
    double rest[3];
    for (int a = 0; a < 3; a++)
        rest[a] = approx[a] - cells_on_axis(frame, direct[0], direct[1], direct[2], a);
    const double z = rint(rest[2] * frame->per_period[2]);
    const double y = rint((rest[1] - z * frame->lattice[2][1]) * frame->per_period[1]);
    const double x = rint((rest[0] - y * frame->lattice[1][0] - z * frame->lattice[2][0]) *
                          frame->per_period[0]);
    for (int a = 0; a < 3; a++)
        shift[a] = x * frame->basis[0][a] + y * frame->basis[1][a] + z * frame->basis[2][a];
}

CELLS_SPECIALISED void find_shifts_in(const cells_grid_frame *frame, bool upright,
                                      const exact_tile *exact, double (*x)[4], float *const at[3],
                                      int32_t count, int32_t (*shifts)[4])
{
    const double unit = 1 / frame->scale;
    for (int64_t begin = 0; begin < count; begin += SHIFT_BLOCK) {
        const int64_t length = cells_min(count - (int32_t)begin, SHIFT_BLOCK);
        int32_t block[3][SHIFT_BLOCK];
        for (int64_t k = 0; k < length; k++) {
            double direct[3], approx[3], shift[3];
            for (int a = 0; a < 3; a++) {
                direct[a] = x[begin + k][a] - exact->x[0][a];
                approx[a] = (at[a][begin + k] - exact->centres.at[a][0]) * unit;
            }
            find_shift(frame, upright, direct, approx, shift);
            for (int a = 0; a < 3; a++)
                block[a][k] = (int32_t)shift[a];
        }
        for (int64_t k = 0; k < length; k++)
            for (int a = 0; a < 4; a++)
                shifts[begin + k][a] = block[a % 3][k];
    }
}

/* Finds the shifts that take positions `x` to the coordinates `at`, seen from the first centre. */
static void find_shifts(const cells_grid_frame *frame, const exact_tile *exact, double (*x)[4],
                        float *const at[3], int32_t count, int32_t (*shifts)[4])
{
    if (is_upright(frame))
        find_shifts_in(frame, true, exact, x, at, count, shifts);
    else
        find_shifts_in(frame, false, exact, x, at, count, shifts);
}

/* Copies the shifts of a domain's images, which are 0 if `images` is NULL. Returns whether any is
 * not 0. */
static bool read_shifts(const cells_image *images, const int32_t *index, int32_t count,
                        int32_t (*shifts)[4])
{
    int4 any = {0};
    for (int32_t k = 0; k < count; k++) {
        const int4 shift =
            images ? load_int4(&images[index[k]]) & (int4){-1, -1, -1, 0} : (int4){0};
        store_int4(shifts[k], shift);
        any |= shift;
    }
    return any[0] | any[1] | any[2];
}

/* Reads the tile's positions, and finds its shifts if it has any. */
static void locate_images(const cells_search_job *job, const cells_tile *tile,
                          const cells_candidates *candidates, exact_tile *exact)
{
    const cells_grid_frame *frame = &job->grid.frame;
    const cells_point_set *particles = &job->grid.particles;
    const cells_exact_points to = exact->candidates;
    const int rows = rows_of(tile);
    for (int row = 0; row < rows; row++)
        exact->index[row] = cells_centre_index(job, tile->begin + row);

    const bool wraps = frame->per_period[0] != 0 && is_near_faces(job, tile);
    const double4 infinite = (double4){0} + INFINITY;
    position_bounds bounds = {infinite, -infinite};
    if (wraps || job->rows.distances || job->rows.vectors) {
        read_positions(&job->centres.positions, exact->index, rows, exact->x, &bounds);
        read_positions(&particles->positions, candidates->index, candidates->count, to.x, &bounds);
    }
    exact->kind = NO_SHIFTS;
    if (particles->images) {
        const bool of_centres = read_shifts(job->centres.images, exact->index, rows, exact->shifts);
        if (read_shifts(particles->images, candidates->index, candidates->count, to.shifts) ||
            of_centres)
            exact->kind = SHIFTS_BY_POINT;
    } else if (wraps && may_meet_images(frame, tile, &bounds)) {
        load_centres(job, tile, &exact->centres);
        exact->kind = frame->folded ? SHIFTS_BY_PAIR : SHIFTS_BY_POINT;
        if (frame->folded)
            return;
        float(*at)[CELLS_TILE] = exact->centres.at;
        find_shifts(frame, exact, exact->x, (float *[3]){at[0], at[1], at[2]}, rows, exact->shifts);
        find_shifts(frame, exact, to.x, candidates->at, candidates->count, to.shifts);
    }
}

#endif
