#include "src/index/limits.h"
#include "src/geometry/rules.h"

#include <float.h>

/* These limits are stated in docs/contracts.md. */
#define MOST_IMAGES 100.0        /* A reach spans at most so many thicknesses of the box. */
#define MOST_REACHES_AWAY 0x1p39 /* Farther out, in an unskewed box, doubles blur a cutoff. */
#define SHORTEST_REACH 1e-100

/* Beyond so many reaches, rounding would begin to send pairs to the exact test. */
#define FAR_AWAY 0x1p30
/* A grid that serves queries takes radii and distances so many times those of its particles, as
 * cells/iterator.h promises. */
#define QUERY_RADIUS_FACTOR 4.0
#define QUERY_DISTANCE_FACTOR 16.0

double cells_power_of_two_from(double value)
{
    int exponent;
    return value > SHORTEST_REACH && frexp(value, &exponent) > 0 ? ldexp(1, exponent) : 0;
}

static double reach_of(const cells_problem *problem, double own, double other, double size)
{
    const double reach = cells_rule_distance(problem->rule, problem->cutoff, own, other);
    if (reach + problem->skin >= SHORTEST_REACH)
        return reach + problem->skin;
    /* If every radius is 0 there are no pairs, and any grid will do. */
    return problem->orientation.periods ? cells_shortest_period(&problem->orientation)
                                        : fmax(size, SHORTEST_REACH);
}

double cells_planned_reach(const cells_problem *problem, const cells_limits *limits)
{
    if (problem->type_radii.of_types)
        return 2 * problem->type_radii.largest + problem->skin;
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
    const double reach = cells_planned_reach(problem, limits);
    double *high = limits->bounds + CELLS_BOUND_HIGH, *low = limits->bounds + CELLS_BOUND_LOW;
    double wrapped = 0;
    for (int a = 2; a >= 0; a--) {
        /* The bounds are rounded outwards, in steps of about a thirtieth of the width. The odd
         * constants keep the round coordinates of a crystal away from the edges of those steps. */
        const double width = bounds[CELLS_BOUND_HIGH + a] + bounds[CELLS_BOUND_LOW + a];
        const double step = cells_power_of_two_from(1.13 * fmax(width, reach)) / 32;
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

/* These are sizes of the farthest position. */
typedef struct sizes {
    double shifted; /* This is as much of it as shifts must span. */
    double rounded; /* This is as much of it as is rounded. */
} sizes;

/* Returns the sizes that follow from the bounds along the axes. */
static sizes sizes_of(const cells_orientation *orientation, const double bounds[CELLS_BOUNDS],
                      double wrapped_size)
{
    sizes sum = {0, 2 * fmax(bounds[CELLS_BOUND_SHIFT], 0)};
    for (int a = 0; a < 3; a++) {
        const double extent = cells_extent_along(bounds, a);
        if (a < orientation->periods)
            sum.shifted += fmin(extent, wrapped_size);
        else if (cells_free_axis(orientation, a) < 0)
            sum.rounded += extent;
    }
    sum.rounded += sum.shifted;
    sum.shifted = orientation->periods ? sum.shifted : sum.rounded;
    return sum;
}

/* Sets the limits that take the place of the one on the size, where some point is far away. Returns
 * the sizes that count. */
static sizes limit_far_points(const cells_problem *problem, const double bounds[CELLS_BOUNDS],
                              const double *query_bounds, double usual, cells_limits *limits)
{
    const cells_orientation *orientation = &problem->orientation;
    const sizes measured = sizes_of(orientation, bounds, INFINITY);
    const sizes asked = query_bounds && orientation->periods
                            ? sizes_of(orientation, query_bounds, INFINITY)
                            : (sizes){0, 0};
    const double factor = problem->queries ? QUERY_DISTANCE_FACTOR : 1;
    const double wrapped_size =
        factor * cells_power_of_two_from(2.3 * fmax(measured.shifted, usual));
    limits->wrapped_size = fmin(fmax(wrapped_size, cells_power_of_two_from(asked.shifted)),
                                CELLS_MAX_BOXES_AWAY * orientation->thinnest);
    limits->bounds[CELLS_BOUND_SHIFT] =
        cells_power_of_two_from(2.3 * fmax(bounds[CELLS_BOUND_SHIFT], usual));
    /* A sum over the caller's axes is less than twice that over the frame's. */
    limits->rounded_size = 2 * sizes_of(orientation, limits->bounds, limits->wrapped_size).rounded;
    return (sizes){fmax(measured.shifted, asked.shifted), fmax(measured.rounded, asked.rounded)};
}

static double most_rounded(const cells_orientation *orientation, double reach)
{
    return MOST_REACHES_AWAY / (1 + orientation->skew) *
           fmin(reach, cells_shortest_period(orientation));
}

/* Tells whether the open axes should be left out of a position's size. The iterator of release
 * 0.1.0 checks a point by its whole size alone, so for queries that is put off until it must be
 * done. */
static bool is_far(const cells_problem *problem, double size, double reach, double wrapped)
{
    const cells_orientation *orientation = &problem->orientation;
    return orientation->periods < 3 &&
           ((!problem->queries && size > FAR_AWAY * reach) ||
            size + reach > CELLS_MAX_BOXES_AWAY * orientation->thinnest ||
            size + wrapped > most_rounded(orientation, reach));
}

static cells_status check_range(cells_context *ctx, const cells_orientation *orientation,
                                double reach, sizes size, double wrapped)
{
    const double period = cells_shortest_period(orientation);
    if (reach > MOST_IMAGES * period)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "too many periodic images: the cutoff or radius, %.6g with the skin, is more "
                    "than %g times the box's thickness of %.6g",
                    reach, MOST_IMAGES, period);
    if (size.shifted + reach > CELLS_MAX_BOXES_AWAY * orientation->thinnest)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "a position is %.3g from the box's origin, which is more than %.3g times the "
                    "box's thickness of %.3g",
                    size.shifted, CELLS_MAX_BOXES_AWAY, orientation->thinnest);
    const double most = most_rounded(orientation, reach);
    if (size.rounded + wrapped > most)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "the positions and the box extend %.3g from the origin; with a cutoff or "
                    "radius of %.3g, doubles are precise enough only up to %.3g",
                    size.rounded + wrapped, reach, most);
    return CELLS_OK;
}

cells_status cells_set_limits(cells_context *ctx, const cells_problem *problem,
                              const double bounds[CELLS_BOUNDS], const double *query_bounds,
                              cells_limits *limits)
{
    const cells_orientation *orientation = &problem->orientation;
    const double radius = bounds[CELLS_BOUND_RADIUS];
    const double own = query_bounds ? fmax(query_bounds[CELLS_BOUND_RADIUS], radius) : radius;
    const double size = fmax(bounds[CELLS_BOUND_SIZE],
                             query_bounds ? query_bounds[CELLS_BOUND_SIZE] : problem->query_size);
    if (own > DBL_MIN && own < SHORTEST_REACH)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "the largest radius is %.3g; it must be 0, or from %g",
                    own, SHORTEST_REACH);
    const double factor = problem->queries ? QUERY_RADIUS_FACTOR : 1;
    double *rounded = limits->bounds;
    rounded[CELLS_BOUND_RADIUS] = fmax(cells_power_of_two_from(radius), SHORTEST_REACH / 64);
    limits->own_radius = fmax(factor * rounded[CELLS_BOUND_RADIUS], cells_power_of_two_from(own));
    /* Radii that shrink a little only make the curve a little coarse for them. */
    rounded[CELLS_BOUND_SMALL_RADIUS] =
        -cells_power_of_two_from(fmin(-bounds[CELLS_BOUND_SMALL_RADIUS], radius)) / 256;
    rounded[CELLS_BOUND_SIZE] = cells_power_of_two_from(size);

    const double wrapped = bound_axes(problem, bounds, limits);
    const double reach = reach_of(problem, own, radius, size);
    sizes counted = {size, size};
    limits->wrapped_size = limits->rounded_size = rounded[CELLS_BOUND_SHIFT] = INFINITY;
    if (is_far(problem, size, reach, wrapped)) {
        const sizes far = limit_far_points(problem, bounds, query_bounds, wrapped + reach, limits);
        counted = (sizes){fmin(size, far.shifted), fmin(size, far.rounded)};
    }
    TRY(check_range(ctx, orientation, reach, counted, wrapped));
    const double usual =
        cells_power_of_two_from(2.3 * fmax(bounds[CELLS_BOUND_SIZE], wrapped + reach));
    rounded[CELLS_BOUND_SIZE] = fmin(
        fmax(problem->queries ? QUERY_DISTANCE_FACTOR * usual : usual, rounded[CELLS_BOUND_SIZE]),
        isinf(limits->wrapped_size) ? 2 * CELLS_MAX_BOXES_AWAY * orientation->thinnest : INFINITY);
    return CELLS_OK;
}

bool cells_same_limits(const cells_limits *a, const cells_limits *b)
{
    bool same = a->own_radius == b->own_radius && a->wrapped_size == b->wrapped_size;
    for (int k = 0; k < CELLS_BOUNDS; k++)
        same &= a->bounds[k] == b->bounds[k];
    return same;
}
