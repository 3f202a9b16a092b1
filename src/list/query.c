/* Rows for other points, or for some of the particles, among the particles of the last build. */
#include "src/list/list.h"

static cells_status read_queries(const cells_list *list, const cells_queries *queries,
                                 cells_point_set *point_set)
{
    cells_context *ctx = list->ctx;
    const int64_t count = queries->count;
    const bool external = queries->positions.type != 0;
    TRY(cells_check_count(ctx, "the query count", count));
    if (external ? queries->active != NULL : !queries->active && count > 0)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "give the queries either `active` or `positions`");
    *point_set = external ? (cells_point_set){.positions = queries->positions, .external = true}
                          : list->particles.point_set;
    point_set->active = queries->active;
    if (external)
        TRY(cells_check_positions(ctx, &queries->positions, count));
    if (external && list->options.type_count) {
        TRY(cells_check_types(ctx, &queries->types, count));
        point_set->types = queries->types;
    }
    const bool by_cutoff = list->options.rule == CELLS_WITHIN_CUTOFF;
    if (by_cutoff && queries->radii.type)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "queries with radii need a list whose rule uses radii");
    if (!by_cutoff && (external || queries->radii.type)) {
        TRY(cells_check_reals(ctx, "the queries' radii", &queries->radii, count));
        point_set->radii = queries->radii;
        point_set->radii_by_entry = true;
    }
    return CELLS_OK;
}

/* The grid has room for any usual query. For others, the kept particles are binned anew. */
static cells_status change_grid(cells_list *list, const cells_limits *limits)
{
    list->built = false;
    list->stats.repeats++;
    cells_make_plan(&list->problem, limits, &list->plan);
    list->sorts = true; /* nothing here waits to learn of a crowd */
    TRY(cells_bin_particles(list, CELLS_FOR_BUILD));
    TRY(cells_conclude(list, false));
    list->built = true;
    return CELLS_OK;
}

/* Learns how the enqueued rebuilds ended, and the bounds of the last. */
static cells_status catch_up(cells_list *list)
{
    TRY(cells_list_check(list));
    list->enqueued = false;
    return cells_await_bounds(list, &list->particles, list->build_guess.bounds);
}

static cells_status search_queries(cells_list *list)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        double bounds[CELLS_BOUNDS];
        cells_limits limits;
        TRY(cells_bin_queries(list));
        TRY(cells_enqueue_rows(list, &list->queries));
        TRY(cells_await_bounds(list, &list->queries, bounds));
        TRY(cells_set_limits(list->ctx, &list->problem, list->build_guess.bounds, bounds, &limits));
        if (cells_same_limits(&limits, &list->plan.limits))
            return cells_finish_rows(list, &list->queries);
        TRY(change_grid(list, &limits));
    }
    return FAIL(list->ctx, CELLS_ERROR_ARGUMENT, "the queries changed while their rows were found");
}

cells_status cells_list_query(cells_list *list, const cells_queries *queries, cells_layout layout)
{
    REQUIRE(cells_context_of(list), layout != CELLS_ROWS_NONE);
    cells_queries own;
    TRY(cells_read_sized(list->ctx, "cells_queries", queries, &own, sizeof own));
    TRY(cells_check_layout(list->ctx, layout));
    if (!list->options.queries)
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "queries need a list with the option `queries` or CELLS_ROWS_NONE");
    TRY(cells_check_built(list));
    if (list->enqueued)
        TRY(catch_up(list));
    list->has_rows = false;
    list->rows_are_queries = true;
    TRY(read_queries(list, &own, &list->queries.point_set));
    list->queries.count = list->queries.owned = own.count;
    TRY(cells_prepare_rows(list, layout, own.count));
    TRY(cells_start_timing(list));
    list->stats.queries++;
    const cells_status status = IN_PHASE(list->ctx, "cells query", search_queries(list));
    cells_report_of(list)->has_failed = 0; /* that is about the build, which is still good */
    return status;
}
