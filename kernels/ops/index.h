/* Operations that build the index: the points in cell order, and a cell table or a tree over them.
 * src/ calls make_keys to measure the points, and otherwise only build_index. */
#ifndef CELLS_OPS_INDEX_H
#define CELLS_OPS_INDEX_H

#include "core/runtime.h"
#include "kernels/ops/counters.h"

#include <cells/detail/grid.h>

/* The back end keeps this from one build of an index to the next. It starts as all zero, and the
 * index's owner frees the buffers. */
typedef struct cells_index_state {
    cells_buffer scratch; /* The toolbox and the search use it for the length of a job. */
    cells_buffer memory;
    uint32_t flags;
} cells_index_state;

/* This tells in which block a point lies. */
typedef struct cells_point_block {
    double at[3]; /* The coordinates are whole numbers of any size. */
    int32_t number;
    int32_t
        collides; /* On a number's first point, it is 1 if a block in reach shares its number. */
} cells_point_block;

/* A system that is too long for fixed point is cut into blocks, each as large as the unit cell, and
 * a point's coordinates are those within its block. The block's number leads the key, after the
 * layer, so a search never meets the points of a far block that have the same coordinates.
 *
 * Where there are too many blocks to count, a number is a hash of the block's coordinates. The few
 * tiles that can reach two blocks with one number then send all their pairs to the exact test. */
typedef struct cells_blocks {
    int32_t numbers; /* It is 0 if there are no blocks, and a power of two if they are hashed. */
    bool hashed;
    bool cyclic[3]; /* The last block along the axis lies next to the first. */
    double first[3], count[3];
    int32_t most_steps[3]; /* No search goes more blocks far. */
    uint64_t keys_per_block;

    /* Both arrays have an entry for each of the `points`, in cell order. */
    cells_point_block *of_points;
    const void *keys;
    int key_bytes;
    int64_t points;
} cells_blocks;

/* Checks and measures `count` points and, unless `keys` is NULL, gives each its key. A point that
 * is not valid, or a bound above `allowed`, halts the build. */
typedef struct cells_make_keys_job {
    cells_grid_frame frame;
    double allowed[CELLS_BOUNDS];
    cells_point_set point_set;
    int64_t count;
    int64_t owned;          /* The points after these are ghosts, whose keys come last. */
    int64_t particle_count; /* An `active` index must be below this. */
    int32_t type_count;
    const double *type_radii; /* If it is not NULL, a point has the radius of its type. */
    bool hide_passive;        /* A passive ghost's point gets the x of CELLS_NOWHERE. */
    double cutoff; /* It includes the skin, and is 0 unless the points go into a cell table. */

    /* If `curve_bits` is not 0, keys follow a Hilbert curve with so many bits a side, on the
     * coordinates without their lowest `curve_shift` bits. Otherwise a key is a cell. */
    int curve_bits, curve_shift;
    void *keys;
    int key_bytes;

    cells_blocks blocks;
    /* Along these of the caller's axes, a point is located from 0. The bounds still count from the
     * box's origin. */
    bool from_zero[3];

    cells_index_state *state;
    cells_build_counters *counters;
} cells_make_keys_job;

/* A cell table tells where each cell's points start. The compact form lists the occupied cells, and
 * the dense form has every cell. Each form has one more start at its end. */
typedef struct cells_cell_table {
    void *keys;
    int32_t *starts, *key_count;
    int32_t *dense_starts; /* It is NULL if the searches use the compact form. */
    int64_t dense_cells;
} cells_cell_table;

/* Sorts the points by key, stably, and builds the cell table or the tree if the job has one.
 *
 * A back end may try a faster method that can fail. It then halts the build, and must succeed when
 * the job comes again with the new hints. After any halt, `order` is still a permutation. */
typedef struct cells_build_index_job {
    cells_make_keys_job keys;
    int key_bits;

    int32_t *order;
    cells_point *points; /* It is NULL if only the order is wanted. */
    float *radii;        /* It is NULL if the points have none. */
    cells_cell_table table;
    cells_node *nodes;
    int32_t levels, level_starts[CELLS_MAX_LEVELS + 1];

    /* The job zeroes the search's scan state on its way, which spares the search a launch. */
    uint64_t *scan_state;
    int64_t scan_state_words;

    bool replay; /* The job repeats the last one on new positions, and must not allocate. */
    cells_index_hints hints;
} cells_build_index_job;

/* Computes one level of the tree: `count` nodes over `below` points, or over so many `children`. */
typedef struct cells_bound_nodes_job {
    const cells_point *points;
    const float *radii;
    const cells_node *children;
    int64_t below;
    cells_node *nodes;
    int64_t count;
} cells_bound_nodes_job;

/* Sets `collides` where it must be, by comparing each of `count` points with the next. */
typedef struct cells_mark_collisions_job {
    cells_blocks blocks;
    int64_t count;
} cells_mark_collisions_job;

/* The operation `arrange` is the step of build_index after the sort. It writes the points and their
 * radii in order, expands the compact table into the dense one, and zeroes the scan state. It may
 * use what the same back end's make_keys has left in the state. The operation `find_blocks` follows
 * it, and sets the block of each point. */
#define CELLS_INDEX_OPS(X)                        \
    X(make_keys, cells_make_keys_job)             \
    X(arrange, cells_build_index_job)             \
    X(find_blocks, cells_build_index_job)         \
    X(mark_collisions, cells_mark_collisions_job) \
    X(bound_nodes, cells_bound_nodes_job)         \
    X(build_index, cells_build_index_job)

#endif
