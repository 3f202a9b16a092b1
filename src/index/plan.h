/* Choosing the grid. The choice follows from the input alone, never from earlier builds, so the
 * same input gives the same bytes. Yet a build need not wait for its input to be measured: the
 * measurements are rounded to coarse limits, and it tries those of the build before. */
#ifndef CELLS_SRC_INDEX_PLAN_H
#define CELLS_SRC_INDEX_PLAN_H

#include "src/geometry/frame.h"

/* What is known before any particle is read. */
typedef struct cells_problem {
    cells_orientation orientation;
    cells_rule rule;
    double cutoff, skin; /* the largest cutoff */
    bool queries;
    int64_t owned, ghosts;
} cells_problem;

typedef struct cells_limits {
    double bounds[CELLS_BOUNDS]; /* infinite along an axis that is wrapped */
    double own_radius;           /* the largest of a row's centre */
} cells_limits;

typedef struct cells_plan {
    cells_limits limits;
    cells_grid_frame frame;
    int32_t layers;
    int curve_bits, curve_shift;
    int key_bits, key_bytes;
    int64_t dense_cells; /* 0 for a compact table, or a tree */
} cells_plan;

/* Rounds the bounds of the particles, and of the queries if not NULL, or refuses them. */
cells_status cells_set_limits(cells_context *ctx, const cells_problem *problem,
                              const double bounds[CELLS_BOUNDS], const double *query_bounds,
                              cells_limits *limits);

bool cells_same_limits(const cells_limits *a, const cells_limits *b);

void cells_make_plan(const cells_problem *problem, const cells_limits *limits, cells_plan *plan);

#endif
