/* The list handle, and the steps that builds and queries share. */
#ifndef CELLS_SRC_LIST_LIST_H
#define CELLS_SRC_LIST_LIST_H

#include "core/arena.h"
#include "core/timer.h"
#include "src/args/check.h"
#include "src/geometry/skin.h"
#include "src/index/plan.h"

#include <string.h>

/* Subjects in cell order: the particles, or the queries. Every array lies in `memory`, and none is
 * shared with the context, so that a captured rebuild can be replayed at any time. */
typedef struct cells_bins {
    cells_point_set point_set;
    int64_t count, owned;
    cells_buffer memory;
    cells_point *points;
    void *keys;
    int32_t *order;
    float *radii;

    /* For the particles only. */
    void *unique_keys;
    int32_t *starts, *key_count, *dense, *heads;
    cells_node *nodes;
} cells_bins;

/* The bounds of the last input of one kind, which the next one probably shares. */
typedef struct cells_guess {
    double bounds[CELLS_BOUNDS];
    bool known;
    bool scattered; /* neighbours in its arrays are not neighbours in space */
} cells_guess;

/* In the back end's memory, and in pinned memory. */
typedef struct cells_control {
    cells_build_counters counters;
    int32_t failed;
    double type_cutoffs[];
} cells_control;

typedef struct cells_mailbox {
    cells_report report;
    int32_t drifted;
} cells_mailbox;

struct cells_list {
    cells_context *ctx;
    cells_list_options options; /* `cutoff` is the largest, or 0 with radii */
    double least_cutoff;
    cells_buffer control, mailbox, scratch, kept_points, cell_counts;
    bool tally_is_clear;
    bool crowded; /* a cell has once been too full for counting */
    bool sorts;   /* the keys, even where it could count the cells */

    /* The last build. */
    bool built, enqueued;
    uint64_t stamp;
    cells_problem problem;
    cells_plan plan;
    cells_guess build_guess, order_guess;
    cells_bins particles, queries;
    cells_grid grid;
    cells_buffer copies;
    cells_skin_reference reference;

    /* The last rows: its own, or a query's. */
    bool has_rows, rows_are_queries;
    cells_buffer row_memory, entry_memory;
    cells_row_arrays arrays;
    uint64_t *ledger;
    cells_hints hints;
    cells_rows rows;

    cells_list_stats stats;
    double phase_start; /* 0 unless a call is being timed */
};

/* Those in the back end's memory. */
#define CELLS_LIST_BUFFERS(list)                                                                  \
    &(list)->control, &(list)->scratch, &(list)->kept_points, &(list)->cell_counts,               \
        &(list)->particles.memory, &(list)->queries.memory, &(list)->copies, &(list)->row_memory, \
        &(list)->entry_memory

static inline cells_context *cells_context_of(const cells_list *list)
{
    return list ? list->ctx : NULL;
}

static inline cells_control *cells_control_of(const cells_list *list)
{
    return list->control.data;
}

static inline cells_report *cells_report_of(const cells_list *list)
{
    return &((cells_mailbox *)list->mailbox.data)->report;
}

/* ---- list.c */

/* Fails unless the last build succeeded and its domain, if any, has made no plan since. */
cells_status cells_check_built(const cells_list *list);

/* ---- stats.c */

/* Starts the clock, if the list has timers, for a call that waits anyway. */
cells_status cells_start_timing(cells_list *list);

/* If the clock runs, waits for the stream and adds the time since the last lap to `*seconds`. */
cells_status cells_lap(cells_list *list, double *seconds);

/* ---- input.c */

/* Checks a caller's particles against the options, and describes them. For an ordering, only the
 * owned particles' positions and radii count. */
cells_status cells_read_particles(const cells_list *list, const cells_particles *particles,
                                  bool ordering, cells_problem *problem, cells_lattice *lattice,
                                  cells_point_set *point_set);

/* Copies what the rebuild check and queries will need, and points the grid at the copies. */
cells_status cells_keep_copies(cells_list *list, const cells_lattice *lattice);

/* The error for the first fault in a counters, or CELLS_OK if there is none. */
cells_status cells_explain_faults(const cells_list *list, const cells_bins *bins,
                                  const cells_build_counters *counters);

/* ---- hope.c */

/* Fails if particles within these bounds cannot have a list that fits in memory, by the cutoffs. */
cells_status cells_check_hope(const cells_list *list, const double bounds[CELLS_BOUNDS]);

/* The same by the radii, which must be valid. Where the largest raises a doubt, it reads them all
 * and waits, so a warm build does without it. */
cells_status cells_check_hope_of_radii(const cells_list *list, const double bounds[CELLS_BOUNDS]);

/* ---- binning.c. Nothing here waits unless it says so. */

/* Waits, and then sets the bounds of `bins` from the counters, or explains its faults. */
cells_status cells_await_bounds(cells_list *list, const cells_bins *bins,
                                double bounds[CELLS_BOUNDS]);

/* Checks and measures the particles without a plan, and waits. */
cells_status cells_measure(cells_list *list, double bounds[CELLS_BOUNDS]);

typedef enum cells_purpose {
    CELLS_FOR_BUILD,
    CELLS_FOR_ENQUEUE,
    CELLS_FOR_ORDER /* which needs no grid */
} cells_purpose;

/* Bins the particles by the plan, and sets the grid. */
cells_status cells_bin_particles(cells_list *list, cells_purpose purpose);

/* Puts the queries into the same order. */
cells_status cells_bin_queries(cells_list *list);

/* Moves the counters to the report. With `rows`, a failure empties the list's. */
cells_status cells_conclude(cells_list *list, bool rows);

/* ---- rows.c */

cells_status cells_check_layout(cells_context *ctx, cells_layout layout);

/* Makes room for `count` rows, and for entries as it is. */
cells_status cells_prepare_rows(cells_list *list, cells_layout layout, int64_t count);

/* Enqueues the search for the rows of `bins`, and its conclusion. */
cells_status cells_enqueue_rows(cells_list *list, const cells_bins *bins);

/* Once that has been awaited: searches again if the entries lacked room, and sets the view. */
cells_status cells_finish_rows(cells_list *list, const cells_bins *bins);

#endif
