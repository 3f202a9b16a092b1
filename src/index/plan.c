#include "src/index/plan.h"
#include "src/geometry/rules.h"

#include <float.h>

/* ---- These limits are stated in docs/contracts.md. */
#define MOST_IMAGES 100.0        /* A reach spans at most so many thicknesses of the box. */
#define MOST_REACHES_AWAY 0x1p39 /* Farther out, in an unskewed box, doubles blur a cutoff. */
#define SHORTEST_REACH 1e-100

/* ---- These constants tune the grid. */
/* Pencils are as wide as a cube that holds about a tile of rows, since a round tile has the fewest
 * candidates; but no thinner than the reach, and not so wide that a dense clump in a dilute system
 * would pay much for it. */
#define CUBE_PARTICLES 22.0
#define WIDEST_PENCIL 2.0
/* Along a pencil, shorter cells trim a run better but add key bits and table entries. */
#define CELL_PARTICLES 3.0
#define CELLS_PER_REACH 3.0
/* A dense table finds a cell in one read. It is used while it costs at most this much. */
#define DENSE_CELLS_PER_PARTICLE 4
#define DENSE_CELLS_FREE 4096
/* An axis longer than this many reaches is folded, which leaves a reach at least 512 in fixed
 * point. */
#define LONGEST_AXIS 0x1p19
/* A grid that serves queries takes radii and distances so many times those of its particles, as
 * cells/iterator.h promises. */
#define QUERY_RADIUS_FACTOR 4.0
#define QUERY_DISTANCE_FACTOR 16.0

/* Returns the least power of two above `value`, or 0 for a value too small to be a length. */
static double power_of_two_from(double value)
{
    int exponent;
    return value > SHORTEST_REACH && frexp(value, &exponent) > 0 ? ldexp(1, exponent) : 0;
}

static double shortest_period(const cells_orientation *orientation)
{
    double shortest = INFINITY;
    for (int a = 0; a < orientation->periods; a++)
        shortest = fmin(shortest, orientation->frame.lattice[a][a]);
    return shortest;
}

static double reach_of(const cells_problem *problem, double own, double other, double size)
{
    const double reach = cells_rule_distance(problem->rule, problem->cutoff, own, other);
    if (reach + problem->skin >= SHORTEST_REACH)
        return reach + problem->skin;
    /* If every radius is 0 there are no pairs, and any grid will do. */
    return problem->orientation.periods ? shortest_period(&problem->orientation)
                                        : fmax(size, SHORTEST_REACH);
}

static double planned_reach(const cells_problem *problem, const cells_limits *limits)
{
    return reach_of(problem, limits->own_radius, limits->bounds[CELLS_BOUND_RADIUS],
                    limits->bounds[CELLS_BOUND_SIZE]);
}

/* Bounds the particles along each axis that needs no wrapping: an open one, or a periodic one in
 * which they are too close together to meet their images. Returns the length of the wrapped. */
static double bound_axes(const cells_problem *problem, const double bounds[CELLS_BOUNDS],
                         cells_limits *limits)
{
    const cells_orientation *orientation = &problem->orientation;
    const double(*lattice)[3] = orientation->frame.lattice;
    const double reach = planned_reach(problem, limits);
    double *high = limits->bounds + CELLS_BOUND_HIGH, *low = limits->bounds + CELLS_BOUND_LOW;
    double wrapped = 0;
    for (int a = 2; a >= 0; a--) {
        /* The bounds are rounded outwards, in steps of about a thirtieth of the width. The odd
         * constants keep the round coordinates of a crystal away from the edges of those steps. */
        const double width = bounds[CELLS_BOUND_HIGH + a] + bounds[CELLS_BOUND_LOW + a];
        const double step = power_of_two_from(1.13 * fmax(width, reach)) / 32;
        high[a] = (ceil(bounds[CELLS_BOUND_HIGH + a] / step + 0.87) - 0.37) * step;
        low[a] = (ceil(bounds[CELLS_BOUND_LOW + a] / step + 0.87) - 0.37) * step;
        bool apart = !problem->queries && high[a] + low[a] + 2 * reach < lattice[a][a] / 2;
        for (int later = a + 1; later < 3; later++)
            apart &= isfinite(high[later]) || lattice[later][a] == 0;
        if (a < orientation->periods && !apart) {
            high[a] = low[a] = INFINITY;
            wrapped += lattice[a][a];
        }
    }
    return wrapped;
}

static cells_status check_range(cells_context *ctx, const cells_orientation *orientation,
                                double reach, double size, double wrapped)
{
    const double period = shortest_period(orientation);
    if (reach > MOST_IMAGES * period)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "too many periodic images: the cutoff or radius, %.6g with the skin, is more "
                    "than %g times the box's thickness of %.6g",
                    reach, MOST_IMAGES, period);
    if (size + reach > CELLS_MAX_BOXES_AWAY * orientation->thinnest)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "a position is %.3g from the box's origin, which is more than %.3g times the "
                    "box's thickness of %.3g",
                    size, CELLS_MAX_BOXES_AWAY, orientation->thinnest);
    const double most = MOST_REACHES_AWAY / (1 + orientation->skew) * fmin(reach, period);
    if (size + wrapped > most)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "the positions and the box extend %.3g from the origin; with a cutoff or "
                    "radius of %.3g, doubles are precise enough only up to %.3g",
                    size + wrapped, reach, most);
    return CELLS_OK;
}

cells_status cells_set_limits(cells_context *ctx, const cells_problem *problem,
                              const double bounds[CELLS_BOUNDS], const double *query_bounds,
                              cells_limits *limits)
{
    const cells_orientation *orientation = &problem->orientation;
    const double radius = bounds[CELLS_BOUND_RADIUS];
    const double own = query_bounds ? fmax(query_bounds[CELLS_BOUND_RADIUS], radius) : radius;
    const double size =
        fmax(bounds[CELLS_BOUND_SIZE], query_bounds ? query_bounds[CELLS_BOUND_SIZE] : 0);
    if (own > DBL_MIN && own < SHORTEST_REACH)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "the largest radius is %.3g; it must be 0, or from %g",
                    own, SHORTEST_REACH);
    const double factor = problem->queries ? QUERY_RADIUS_FACTOR : 1;
    double *rounded = limits->bounds;
    rounded[CELLS_BOUND_RADIUS] = fmax(power_of_two_from(radius), SHORTEST_REACH / 64);
    limits->own_radius = fmax(factor * rounded[CELLS_BOUND_RADIUS], power_of_two_from(own));
    /* Radii that shrink a little only make the curve a little coarse for them. */
    rounded[CELLS_BOUND_SMALL_RADIUS] =
        -power_of_two_from(fmin(-bounds[CELLS_BOUND_SMALL_RADIUS], radius)) / 256;
    rounded[CELLS_BOUND_SIZE] = power_of_two_from(size);

    const double wrapped = bound_axes(problem, bounds, limits);
    const double reach = reach_of(problem, own, radius, size);
    TRY(check_range(ctx, orientation, reach, size, wrapped));
    const double usual = power_of_two_from(2.3 * fmax(bounds[CELLS_BOUND_SIZE], wrapped + reach));
    rounded[CELLS_BOUND_SIZE] = fmin(
        fmax(problem->queries ? QUERY_DISTANCE_FACTOR * usual : usual, rounded[CELLS_BOUND_SIZE]),
        2 * CELLS_MAX_BOXES_AWAY * orientation->thinnest);
    return CELLS_OK;
}

bool cells_same_limits(const cells_limits *a, const cells_limits *b)
{
    bool same = a->own_radius == b->own_radius;
    for (int k = 0; k < CELLS_BOUNDS; k++)
        same &= a->bounds[k] == b->bounds[k];
    return same;
}

/* Sets how each axis is wrapped, and the unit cell's sides in the caller's units. */
static void choose_wraps(const cells_limits *limits, double longest, cells_grid_frame *frame,
                         double sides[3])
{
    for (int a = 0; a < 3; a++) {
        const double low = limits->bounds[CELLS_BOUND_LOW + a];
        const bool periodic = isinf(low);
        sides[a] = periodic ? frame->lattice[a][a] : limits->bounds[CELLS_BOUND_HIGH + a] + low;
        const double folds = ceil(sides[a] / longest);
        sides[a] /= folds;
        frame->folded |= folds > 1;
        frame->corner[a] = periodic ? 0 : -low;
        if (!periodic && folds == 1)
            continue;
        for (int c = 0; c < a && periodic; c++)
            frame->wrap_vectors[a][c] = frame->lattice[a][c] / folds;
        frame->wrap_vectors[a][a] = sides[a];
        frame->per_wrap[a] = 1 / sides[a];
    }
}

static void choose_scale(const cells_problem *problem, const cells_limits *limits, double reach,
                         cells_grid_frame *frame)
{
    const double period = shortest_period(&problem->orientation);
    const double images = fmax(1, reach / period);
    double sides[3];
    choose_wraps(limits, fmax(LONGEST_AXIS / (images * images), 16) * reach, frame, sides);
    const double longest = fmax(fmax(sides[0], sides[1]), fmax(sides[2], 4 * reach));
    frame->scale = CELLS_LONGEST_SIDE / longest;
    for (int a = 0; a < 3; a++) {
        frame->sides[a] = (int32_t)fmax(2, rint(sides[a] * frame->scale));
        for (int c = 0; c <= a; c++)
            frame->steps[a][c] = (int32_t)rint(frame->wrap_vectors[a][c] * frame->scale);
        /* A query may lie outside an open side. Clamped this far out, it is still out of reach. */
        const int32_t outside = frame->steps[a][a] ? 0 : CELLS_LONGEST_SIDE / 2;
        frame->min_at[a] = -outside;
        frame->max_at[a] = frame->sides[a] - 1 + outside;
    }
    frame->farthest = limits->bounds[CELLS_BOUND_SIZE];
    frame->largest_radius = cells_uses_radii(problem->rule) ? limits->own_radius : 0;

    /* Truncating and clamping two points, and rounding the steps between their images, err by less
     * than 8 in fixed point, and 3 more for each image. The doubles before that, and those of the
     * exact test, err by a few roundings of the largest number in them. */
    const double rounding = 0x1p-49 * frame->farthest * (1 + problem->orientation.skew);
    frame->absolute_error = (float)(10 + rounding * frame->scale);
    frame->relative_error = (float)(0x1p-20 + 6 / (period * frame->scale));
}

/* Widens the pencils in sixteenths of the reach until a cube of that width holds enough particles.
 */
static double pencil_width(const cells_grid_frame *frame, double reach, double count)
{
    for (int step = 0;; step++) {
        const double width = reach * (1 + 0x1p-8 + step / 16.0);
        double cubes = 1;
        for (int a = 0; a < 3; a++)
            cubes *= fmax(1, frame->sides[a] / width);
        if (count >= CUBE_PARTICLES * cubes || width >= WIDEST_PENCIL * reach)
            return width;
    }
}

static int bits_for(double values)
{
    int exponent;
    frexp(fmax(values - 1, 1), &exponent);
    return exponent;
}

/* The reach is in fixed point. */
static void choose_cells(cells_plan *plan, double reach, int64_t count)
{
    cells_grid_frame *frame = &plan->frame;
    const double width = pencil_width(frame, reach, (double)count);
    for (int a = 1; a < 3; a++)
        frame->cells[a] = (int32_t)fmax(1, frame->sides[a] / width);
    const double pencils = (double)frame->cells[1] * frame->cells[2];
    const double along =
        fmax((double)count / pencils / CELL_PARTICLES, CELLS_PER_REACH * frame->sides[0] / reach);
    frame->cells[0] = (int32_t)fmax(1, fmin(along, frame->sides[0] / 4.0));
    const double cells = pencils * frame->cells[0], keys = plan->layers * cells;
    plan->key_bits = bits_for(keys);
    const bool dense =
        cells <= (double)(DENSE_CELLS_PER_PARTICLE * count + DENSE_CELLS_FREE) && keys < INT32_MAX;
    plan->kind = dense ? CELLS_DENSE_TABLE : CELLS_COMPACT_TABLE;
    plan->dense_cells = dense ? (int64_t)keys : 0;
}

/* The curve's cells are no wider than the smallest reach, nor than the mean spacing. */
static void choose_curve(cells_plan *plan, const cells_problem *problem, int64_t count)
{
    cells_grid_frame *frame = &plan->frame;
    const int32_t side = cells_max(frame->sides[0], cells_max(frame->sides[1], frame->sides[2]));
    const double smallest = -128 * plan->limits.bounds[CELLS_BOUND_SMALL_RADIUS] + problem->skin;
    const double cells = fmax(side / fmax(smallest * frame->scale, 1), cbrt((double)count));
    plan->curve_bits = cells_min(cells_min(bits_for(cells), bits_for(side)), 21);
    plan->curve_shift = bits_for(side) - plan->curve_bits;
    plan->key_bits = 3 * plan->curve_bits + (problem->ghosts > 0);
    plan->layers = 1;
    frame->cells[0] = frame->cells[1] = frame->cells[2] = 1;
}

static void choose_levels(cells_plan *plan, int64_t count)
{
    plan->kind = CELLS_TREE;
    do {
        count = count > CELLS_FAN_OUT ? (count + CELLS_FAN_OUT - 1) / CELLS_FAN_OUT : 1;
        plan->level_starts[plan->levels + 1] = plan->level_starts[plan->levels] + (int32_t)count;
        plan->levels++;
    } while (count > 1);
}

void cells_make_plan(const cells_problem *problem, const cells_limits *limits, cells_plan *plan)
{
    *plan = (cells_plan){.limits = *limits,
                         .frame = problem->orientation.frame,
                         .layers = problem->ghosts > 0 ? 2 : 1};
    cells_grid_frame *frame = &plan->frame;
    const double reach = planned_reach(problem, limits);
    choose_scale(problem, limits, reach, frame);
    const int64_t count = problem->owned + problem->ghosts;
    if (cells_uses_radii(problem->rule)) {
        choose_curve(plan, problem, count);
        choose_levels(plan, count);
    } else {
        choose_cells(plan, reach * frame->scale, count);
    }
    plan->key_bytes = plan->key_bits > 32 ? 8 : 4;
    for (int a = 0; a < 3; a++)
        frame->cells_per_unit[a] =
            (uint32_t)(((uint64_t)frame->cells[a] << 32) / (uint64_t)frame->sides[a]);
}
