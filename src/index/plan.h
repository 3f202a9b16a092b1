/* Choosing the grid or the tree. The choice follows from the input alone, never from earlier
 * builds, so the same input gives the same bytes. Yet a build need not wait for its input to be
 * measured: the bounds are rounded to coarse limits, and a build first tries those of the build
 * before. */
#ifndef CELLS_SRC_INDEX_PLAN_H
#define CELLS_SRC_INDEX_PLAN_H

#include "src/geometry/frame.h"

/* The problem is what is known before any particle is read. */
typedef struct cells_problem {
    cells_orientation orientation;
    cells_rule rule;
    double cutoff, skin; /* With types, the cutoff is the largest; with radii it is 0. */
    int32_t type_count;
    bool queries; /* The index must also serve other points and larger radii. */
    int64_t owned, ghosts;
} cells_problem;

/* The limits are the rounded bounds for which a plan holds. */
typedef struct cells_limits {
    double bounds[CELLS_BOUNDS]; /* They are infinite along an axis that is wrapped. */
    double own_radius;           /* No centre of a row has a larger radius. */
} cells_limits;

typedef enum cells_index_kind {
    CELLS_DENSE_TABLE,
    CELLS_COMPACT_TABLE,
    CELLS_TREE
} cells_index_kind;

typedef struct cells_plan {
    cells_limits limits;
    cells_index_kind kind;
    cells_grid_frame frame;
    int key_bits, key_bytes;

    /* A table has one layer of cells for the owned particles, and another for any ghosts. */
    int32_t layers;
    int64_t dense_cells;

    /* A tree lies over a Hilbert curve; see cells_make_keys_job and cells_grid. */
    int curve_bits, curve_shift;
    int32_t levels, level_starts[CELLS_MAX_LEVELS + 1];
} cells_plan;

/* Rounds the bounds of the particles, and of the queries if not NULL, or refuses them. */
cells_status cells_set_limits(cells_context *ctx, const cells_problem *problem,
                              const double bounds[CELLS_BOUNDS], const double *query_bounds,
                              cells_limits *limits);

bool cells_same_limits(const cells_limits *a, const cells_limits *b);

void cells_make_plan(const cells_problem *problem, const cells_limits *limits, cells_plan *plan);

#endif
