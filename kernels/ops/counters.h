/* The operations of a build report through one set of counters in the back end's memory, so that
 * the host waits only once, at the end. */
#ifndef CELLS_OPS_COUNTERS_H
#define CELLS_OPS_COUNTERS_H

#include <stdint.h>

/* Binning measures these bounds. Each is kept as a maximum, so the lower ones are negated. */
enum {
    CELLS_BOUND_HIGH = 0, /* These two have an entry for each axis of the grid frame. */
    CELLS_BOUND_LOW = 3,
    CELLS_BOUND_SIZE = 6, /* This is the largest that cells_from_origin returns. */
    CELLS_BOUND_SHIFT,    /* This is the largest size of the shift of a domain's image. */
    CELLS_BOUND_RADIUS,
    CELLS_BOUND_SMALL_RADIUS, /* This is the smallest radius that is not 0. */
    CELLS_BOUNDS
};

/* A point is refused if one of these values of it is not valid. */
enum {
    CELLS_FAULT_ACTIVE,
    CELLS_FAULT_POSITION,
    CELLS_FAULT_RADIUS,
    CELLS_FAULT_TYPE,
    CELLS_FAULTS
};

/* Hints are what a back end has learnt about its input, and gets back with the next job. Only the
 * back end knows what the words mean. They steer its speed and never its result, and start as 0. */
typedef struct cells_index_hints {
    uint64_t words[2];
} cells_index_hints;

typedef struct cells_search_hints {
    uint64_t words[9];
} cells_search_hints;

/* The counters are all zero between builds. */
typedef struct cells_build_counters {
    uint64_t faults[CELLS_FAULTS]; /* Each holds the first such point; see cells_note_index. */
    uint64_t entries, longest;
    uint64_t slots;                         /* The entries need so many slots, padding included. */
    uint64_t crowded_leaves, cross_entries; /* See kernels/ops/split.h. */
    cells_index_hints index_hints;
    cells_search_hints search_hints;
    uint32_t bounds[CELLS_BOUNDS]; /* Each is the upper half of cells_ordered_bits. */
    int32_t halted;                /* The index is not valid, and so no search runs on it. */
} cells_build_counters;

/* The host reads the counters from this copy in pinned memory. */
typedef struct cells_build_report {
    cells_build_counters last;
    cells_build_counters failure; /* These are of the latest build that failed, if `has_failed`. */
    int32_t has_failed;
} cells_build_report;

#endif
