/* The rows: their memory, the search that fills them, and the view of them. */
#include "src/list/list.h"

#include <inttypes.h>

cells_status cells_check_layout(cells_context *ctx, cells_layout layout)
{
    if ((unsigned)layout > CELLS_ROWS_NONE)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_layout", (int)layout);
    return CELLS_OK;
}

/* Sorting needs the shifts to order the images of one particle, if anything tells those apart. */
static bool stores_shifts(const cells_list_options *options)
{
    return options->shifts || (options->sorted && (options->distances || options->vectors));
}

static size_t slot_bytes(const cells_list_options *options)
{
    return 4 + (stores_shifts(options) ? 12U : 0) + (options->distances ? 8U : 0) +
           (options->vectors ? 24U : 0);
}

/* Shares out the memory for entries. A room of whole tiles keeps each array aligned. */
static void carve_entries(cells_list *list)
{
    const cells_list_options *options = &list->options;
    cells_row_arrays *arrays = &list->arrays;
    const int64_t room = (int64_t)(list->entry_memory.bytes / slot_bytes(options)) / 64 * 64;
    cells_arena arena = {list->entry_memory.data, 0};
    arrays->room = room;
    arrays->neighbours = cells_arena_take(&arena, room, 4);
    arrays->shifts = cells_arena_take(&arena, room, stores_shifts(options) ? 12 : 0);
    arrays->distances = cells_arena_take(&arena, room, options->distances ? 8 : 0);
    arrays->vectors = cells_arena_take(&arena, room, options->vectors ? 24 : 0);
}

static cells_status reserve_entries(cells_list *list, uint64_t slots)
{
    const cells_status status = cells_reserve(list->ctx, &list->entry_memory,
                                              (slots / 64 + 1) * 64 * slot_bytes(&list->options));
    carve_entries(list);
    if (status != CELLS_OK)
        return FAIL(list->ctx, status, "the list needs room for %" PRIu64 " entries or more: %s",
                    slots, list->ctx->message);
    return CELLS_OK;
}

static size_t carve_rows(cells_list *list, bool entries, char *memory)
{
    cells_arena arena = {memory, 0};
    list->ledger = cells_arena_take(&arena, cells_ledger_words(list->rows.count), 8);
    list->arrays.counts = cells_arena_take(&arena, list->rows.count, 4);
    list->arrays.offsets = cells_arena_take(&arena, list->rows.count, entries ? 8 : 0);
    return arena.used;
}

cells_status cells_prepare_rows(cells_list *list, cells_layout layout, int64_t count)
{
    const bool entries = layout == CELLS_ROWS_COMPRESSED || layout == CELLS_ROWS_INTERLEAVED;
    list->has_rows = false;
    list->rows.count = layout == CELLS_ROWS_NONE ? 0 : count;
    list->arrays = (cells_row_arrays){.stride = layout == CELLS_ROWS_INTERLEAVED ? CELLS_TILE : 1};
    list->ledger = NULL;
    if (layout == CELLS_ROWS_NONE)
        return CELLS_OK;
    TRY(cells_reserve(list->ctx, &list->row_memory, carve_rows(list, entries, NULL)));
    carve_rows(list, entries, list->row_memory.data);
    return entries ? reserve_entries(list, 0) : CELLS_OK;
}

static cells_search_job search_job(cells_list *list, const cells_bins *bins)
{
    const cells_grid *grid = &list->grid;
    const bool of_grid = bins == &list->particles;
    cells_search_job job = {.grid = *grid,
                            .point_set = bins->point_set,
                            .points = bins->points,
                            .radii = bins->radii,
                            .count = list->rows.count,
                            .of_grid = of_grid,
                            .rows = list->arrays,
                            .most_entries = list->arrays.offsets ? list->ctx->memory_limit /
                                                                       slot_bytes(&list->options)
                                                                 : UINT64_MAX,
                            .hints = list->hints,
                            .counters = &cells_control_of(list)->counters,
                            .ledger = list->ledger,
                            .scratch = &list->scratch};
    job.grid.half &= of_grid;
    job.check_each = grid->frame.folded || grid->type_count || bins->point_set.active ||
                     bins->point_set.exclusions.data ||
                     (job.grid.half && list->options.queries && grid->particles.images);
    return job;
}

cells_status cells_enqueue_rows(cells_list *list, const cells_bins *bins)
{
    cells_context *ctx = list->ctx;
    TRY(cells_lap(list, &list->stats.bin_seconds));
    if (!list->ledger)
        return cells_conclude(list, false);
    const cells_search_job job = search_job(list, bins);
    list->tally_is_clear = false;
    TRY(IN_PHASE(ctx, "cells search", ctx->backend->search(ctx, &job)));
    TRY(cells_conclude(list, true));
    if (list->options.sorted && list->arrays.offsets)
        TRY(ctx->backend->sort_rows(ctx,
                                    &(cells_sort_rows_job){.rows = list->arrays,
                                                           .order = bins->order,
                                                           .count = list->rows.count,
                                                           .ids = job.grid.particles.ids,
                                                           .images = job.grid.particles.images}));
    return cells_lap(list, &list->stats.search_seconds);
}

static cells_status make_room_and_repeat(cells_list *list, const cells_bins *bins,
                                         const cells_build_counters *counters)
{
    cells_context *ctx = list->ctx;
    if (counters->halted)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "no grid can hold these positions and radii");
    if (counters->longest > CELLS_LONGEST_ROW)
        return FAIL(ctx, CELLS_ERROR_LIMIT,
                    "a particle has more than %d others nearby; is the cutoff in the right units?",
                    CELLS_LONGEST_ROW);
    if (counters->slots > (uint64_t)list->arrays.room) {
        TRY(reserve_entries(list, counters->slots));
        list->hints = counters->hints;
        list->stats.repeats++;
        TRY(cells_fill(ctx, list->ledger, 0, (size_t)cells_ledger_words(list->rows.count) * 8));
        TRY(cells_enqueue_rows(list, bins));
        TRY(cells_synchronize(ctx));
    }
    if (counters->slots > (uint64_t)list->arrays.room)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the particles changed while the list was built");
    return CELLS_OK;
}

cells_status cells_finish_rows(cells_list *list, const cells_bins *bins)
{
    cells_report *report = cells_report_of(list);
    const cells_row_arrays *arrays = &list->arrays;
    TRY(make_room_and_repeat(list, bins, &report->last));
    list->hints = report->last.hints;
    report->has_failed = 0;
    list->stats.row_memory = report->last.slots * slot_bytes(&list->options) +
                             (size_t)list->rows.count * (arrays->offsets ? 16 : 8);
    list->has_rows = list->ledger != NULL;
    list->rows_are_queries = bins == &list->queries;
    list->rows =
        (cells_rows){.count = list->rows.count,
                     .entries = (int64_t)report->last.entries,
                     .longest = (int32_t)report->last.longest,
                     .stride = arrays->stride,
                     .order = bins->order,
                     .counts = arrays->counts,
                     .offsets = arrays->offsets,
                     .neighbours = arrays->neighbours,
                     .shifts = list->options.shifts ? (const int32_t(*)[3])arrays->shifts : NULL,
                     .distances = arrays->distances,
                     .vectors = (const double(*)[3])arrays->vectors,
                     .failed = &cells_control_of(list)->failed};
    return CELLS_OK;
}
