/* Operations of binning and the neighbour search, in the order in which a rebuild runs them. They
 * report through one counters, so that the host waits only at the end. */
#ifndef CELLS_OPS_SEARCH_H
#define CELLS_OPS_SEARCH_H

#include "core/runtime.h"

#include <cells/detail/grid.h>

/* What binning measures. Each is a maximum, so the lower bounds are negated. */
enum {
    CELLS_BOUND_HIGH = 0, /* along each of the frame's axes */
    CELLS_BOUND_LOW = 3,
    CELLS_BOUND_SIZE = 6, /* as cells_from_origin returns it */
    CELLS_BOUND_RADIUS,
    CELLS_BOUND_SMALL_RADIUS, /* the smallest that is not 0 */
    CELLS_BOUNDS
};

enum {
    CELLS_FAULT_ACTIVE,
    CELLS_FAULT_POSITION,
    CELLS_FAULT_RADIUS,
    CELLS_FAULT_TYPE,
    CELLS_FAULTS
};

enum {
    CELLS_TILE = 32,             /* rows that are interleaved, and that one warp searches */
    CELLS_LONGEST_ROW = 1 << 30, /* entries */
    CELLS_STRAY_SAMPLES = 256
};

/* What one search tells the next. It steers only speed, and may stay 0. */
typedef struct cells_hints {
    uint64_t tiles;                       /* in a sample */
    uint64_t candidates, most_candidates; /* that they have tested: all together, and any one */
    uint64_t hit_bytes, hit_squares;      /* that their hits took: the sum, and that of squares */
    uint64_t width;                       /* that interleaved tiles had in common */
} cells_hints;

/* All zero between rebuilds. */
typedef struct cells_build_counters {
    uint64_t faults[CELLS_FAULTS]; /* see cells_note_index */
    uint64_t entries, longest;
    uint64_t slots; /* that the entries need, with padding */
    cells_hints hints;
    uint32_t bounds[CELLS_BOUNDS]; /* the upper halves of cells_ordered_bits */
    int32_t halted;                /* by a fault, a bound past what was admitted, or a crowd */
    int32_t strays;                /* see cells_make_keys_job */
    int32_t crowded;               /* see cells_count_cells_job */
} cells_build_counters;

/* Checks and measures `count` point_set and, unless `keys` is NULL, gives them keys. */
typedef struct cells_make_keys_job {
    cells_grid_frame frame;
    double admitted[CELLS_BOUNDS];
    cells_point_set point_set;
    int64_t count;
    int64_t owned;          /* the rest go into the second layer */
    int64_t particle_count; /* which `point_set.active` picks from */
    int32_t type_count;
    bool hide_passive;
    int curve_bits, curve_shift; /* if not 0, keys follow a Hilbert curve of so many bits a side */
    void *keys;
    int key_bytes;
    cells_buffer *kept; /* for a back end that would rather keep the points than find them twice */
    /* If not 0, a back end that has count_cells sets `strays` to how many of CELLS_STRAY_SAMPLES
     * point_set lie farther than this from the next. */
    double far_step;
    cells_build_counters *counters;
} cells_make_keys_job;

/* Puts the points of `keyed`, and any radii, into `order`. Expands the compact table to `dense`, if
 * that is not NULL, and zeroes the search's ledger. */
typedef struct cells_arrange_job {
    cells_make_keys_job keyed;
    const int32_t *order;
    cells_point *points;
    float *radii;

    const uint32_t *keys;
    const int32_t *starts, *key_count;
    int32_t *dense;
    int64_t cells; /* `dense` has one entry more */

    uint64_t *ledger;
    int64_t ledger_words;
} cells_arrange_job;

/* Gives the same as make_keys, the sort, the table and arrange, in less time where there is a dense
 * table and its cells hold few point_set each. A cell with more than `most_in_cell` halts it as
 * crowded, since the time grows with the square of that number; its point_set are then in any
 * order. */
typedef struct cells_count_cells_job {
    cells_make_keys_job keyed; /* its `keys` are workspace */
    int32_t most_in_cell;
    int32_t *order;
    cells_point *points;    /* NULL for the order alone */
    int32_t *dense, *heads; /* the second is workspace, with an entry for each cell */
    int64_t cells;
    uint64_t *ledger;
    int64_t ledger_words;
    int32_t *counts; /* `cells` + 4 zeros, which it leaves so unless it fails */
    cells_buffer *scratch;
} cells_count_cells_job;

/* One level of the tree: `count` nodes over `below` points, or over so many `children`. */
typedef struct cells_bound_nodes_job {
    const cells_point *points;
    const float *radii;
    const cells_node *children;
    int64_t below;
    cells_node *nodes;
    int64_t count;
} cells_bound_nodes_job;

/* The arrays behind a cells_rows. */
typedef struct cells_row_arrays {
    int32_t stride;
    int32_t *counts;
    int64_t *offsets; /* NULL for counts alone */
    int64_t room;     /* slots in each of the arrays below */
    int32_t *neighbours;
    int32_t (*shifts)[3];
    double *distances;
    double (*vectors)[3];
} cells_row_arrays;

/* Finds the rows of `count` sorted points, unless the counters is halted. Always tallies them, and
 * writes those that have room. May give up once there are more than `most_entries`, or once a row
 * is longer than CELLS_LONGEST_ROW. */
typedef struct cells_search_job {
    cells_grid grid;
    cells_point_set point_set;
    const cells_point *points;
    const float *radii;
    int64_t count;
    bool of_grid;    /* `points` is the grid's own */
    bool check_each; /* a distance does not settle a pair: see cells_refine */
    cells_row_arrays rows;
    uint64_t most_entries;
    cells_hints hints;
    cells_build_counters *counters;
    uint64_t *ledger; /* cells_ledger_words(count) zeroed words, which it uses up */
    cells_buffer *scratch;
} cells_search_job;

static inline int64_t cells_ledger_words(int64_t rows)
{
    return rows / (CELLS_TILE - 2) + 10 * CELLS_TILE;
}

typedef struct cells_report {
    cells_build_counters last;
    cells_build_counters failure; /* the latest that failed, if `has_failed` */
    int32_t has_failed;
} cells_report;

/* Moves the counters to the pinned report. If it is halted or the rows lacked room, sets `*failed`
 * and empties them; otherwise clears `*failed`. */
typedef struct cells_conclude_job {
    cells_build_counters *counters;
    cells_report *report;
    int32_t *failed;
    cells_row_arrays rows;
    int64_t count;
} cells_conclude_job;

/* Orders each row by ID, then by shift, then by index. */
typedef struct cells_sort_rows_job {
    cells_row_arrays rows;
    const int32_t *order;
    int64_t count;
    cells_field ids;
    const cells_image *images;
} cells_sort_rows_job;

#define CELLS_SEARCH_OPS(X)               \
    X(make_keys, cells_make_keys_job)     \
    X(arrange, cells_arrange_job)         \
    X(bound_nodes, cells_bound_nodes_job) \
    X(search, cells_search_job)           \
    X(conclude, cells_conclude_job)       \
    X(sort_rows, cells_sort_rows_job)

#endif
