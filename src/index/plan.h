/* A plan fixes the grid frame, and the table or the tree. The choice follows from the input alone,
 * never from earlier builds, so the same input gives the same bytes. */
#ifndef CELLS_SRC_INDEX_PLAN_H
#define CELLS_SRC_INDEX_PLAN_H

#include "src/index/limits.h"

typedef enum cells_index_kind {
    CELLS_DENSE_TABLE,
    CELLS_COMPACT_TABLE,
    CELLS_TREE
} cells_index_kind;

typedef struct cells_plan {
    cells_limits limits;
    cells_index_kind kind;
    cells_grid_frame frame;
    cells_blocks blocks; /* The plan sets their geometry, and the index their arrays. */
    bool from_zero[3];   /* Along these axes, positions count from 0 and not from the origin. */
    int key_bits, key_bytes;

    /* A table has one layer of cells for the owned particles, and another for any ghosts. */
    int32_t layers;
    int64_t dense_cells;

    /* A tree lies over a Hilbert curve; see cells_make_keys_job and cells_grid. */
    int curve_bits, curve_shift;
    int32_t levels, level_starts[CELLS_MAX_LEVELS + 1];
} cells_plan;

void cells_make_plan(const cells_problem *problem, const cells_limits *limits, cells_plan *plan);

#endif
