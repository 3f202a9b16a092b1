/* Binning: keys, the sort, and then the cell table or the tree; or where the back end can, counting
 * straight into a dense table. */
#include "kernels/common/atomic.h"
#include "src/list/list.h"

/* A vector load may run this far past the last point or node. */
#define SPARE_POINTS 16
/* Counting keeps a second table, so it is for the smaller ones. */
#define COUNTED_CELLS_PER_PARTICLE 2
#define COUNTED_CELLS_FREE 8192
/* Putting so many cellmates in order takes about as long as searching their rows. */
#define MOST_IN_COUNTED_CELL 512
/* An enqueued rebuild cannot turn to the sort, so it fails only where counting would all but
 * hang. */
#define MOST_IN_ENQUEUED_CELL 16384
/* Counting pays only while the particles are nearly in order, or so few that all stays in cache. In
 * order, most lie within so many reaches of the next, summed over the axes. */
#define FEW_PARTICLES 400000
#define NEAR_REACHES 8

static cells_status clear_tally(cells_list *list)
{
    if (!list->tally_is_clear)
        TRY(cells_fill(list->ctx, &cells_control_of(list)->counters, 0,
                       sizeof(cells_build_counters)));
    list->tally_is_clear = false;
    return CELLS_OK;
}

cells_status cells_conclude(cells_list *list, bool rows)
{
    cells_control *control = cells_control_of(list);
    cells_conclude_job job = {&control->counters, cells_report_of(list), &control->failed, {0}, 0};
    if (rows) {
        job.rows = list->arrays;
        job.count = list->rows.count;
    }
    TRY(list->ctx->backend->conclude(list->ctx, &job));
    list->tally_is_clear = true;
    return CELLS_OK;
}

cells_status cells_await_bounds(cells_list *list, const cells_bins *bins,
                                double bounds[CELLS_BOUNDS])
{
    TRY(cells_synchronize(list->ctx));
    const cells_build_counters *counters = &cells_report_of(list)->last;
    TRY(cells_explain_faults(list, bins, counters));
    for (int b = 0; b < CELLS_BOUNDS; b++)
        bounds[b] =
            bins->count ? cells_ordered_value((uint64_t)counters->bounds[b] << 32 | UINT32_MAX) : 0;
    return CELLS_OK;
}

/* A job that only measures. */
static cells_make_keys_job measuring(const cells_list *list, const cells_bins *bins)
{
    cells_make_keys_job job = {.frame = list->problem.orientation.frame,
                               .point_set = bins->point_set,
                               .count = bins->count,
                               .owned = bins->owned,
                               .particle_count = list->particles.count,
                               .type_count =
                                   bins->point_set.types.data ? list->options.type_count : 0,
                               .counters = &cells_control_of(list)->counters};
    if (bins == &list->particles && bins->count > FEW_PARTICLES)
        job.far_step = NEAR_REACHES * (list->options.cutoff + list->options.skin);
    for (int b = 0; b < CELLS_BOUNDS; b++)
        job.admitted[b] = INFINITY;
    return job;
}

cells_status cells_measure(cells_list *list, double bounds[CELLS_BOUNDS])
{
    const cells_make_keys_job job = measuring(list, &list->particles);
    TRY(clear_tally(list));
    TRY(list->ctx->backend->make_keys(list->ctx, &job));
    TRY(cells_conclude(list, false));
    return cells_await_bounds(list, &list->particles, bounds);
}

/* Sets the number of levels of a tree over `count` points, and where each level starts. */
static void count_levels(cells_grid *grid, int64_t count)
{
    do {
        count = count > CELLS_FAN_OUT ? (count + CELLS_FAN_OUT - 1) / CELLS_FAN_OUT : 1;
        grid->level_starts[grid->levels + 1] = grid->level_starts[grid->levels] + (int32_t)count;
        grid->levels++;
    } while (count > 1);
}

static bool can_count_cells(const cells_list *list)
{
    const int64_t cells = list->plan.dense_cells;
    return list->ctx->backend->count_cells && cells > 0 && list->particles.count > 0 &&
           cells <= COUNTED_CELLS_PER_PARTICLE * list->particles.count + COUNTED_CELLS_FREE;
}

static size_t carve_bins(const cells_list *list, cells_bins *bins, char *memory)
{
    const cells_plan *plan = &list->plan;
    const cells_grid *grid = &list->grid;
    const int64_t count = bins->count + SPARE_POINTS;
    cells_arena arena = {memory, 0};
    bins->points = cells_arena_take(&arena, count, sizeof(cells_point));
    bins->keys = cells_arena_take(&arena, count, (size_t)plan->key_bytes);
    bins->order = cells_arena_take(&arena, count, sizeof(int32_t));
    bins->radii = cells_arena_take(&arena, count, grid->levels ? sizeof(float) : 0);
    if (bins == &list->queries)
        return arena.used;
    const int64_t runs = plan->dense_cells && plan->dense_cells < count ? plan->dense_cells : count;
    const bool table = !grid->levels;
    bins->unique_keys = cells_arena_take(&arena, runs, table ? (size_t)plan->key_bytes : 0);
    bins->starts = cells_arena_take(&arena, runs + 1, table ? sizeof(int32_t) : 0);
    bins->key_count = cells_arena_take(&arena, 1, sizeof(int32_t));
    bins->dense = cells_arena_take(&arena, plan->dense_cells + 1, plan->dense_cells ? 4 : 0);
    bins->heads = cells_arena_take(&arena, plan->dense_cells, can_count_cells(list) ? 4 : 0);
    bins->nodes = cells_arena_take(&arena, grid->level_starts[grid->levels] + SPARE_POINTS,
                                   table ? 0 : sizeof(cells_node));
    return arena.used;
}

/* Makes room for the bins, and turns a job that measures into one that makes keys. */
static cells_status prepare_keys(cells_list *list, cells_bins *bins, cells_make_keys_job *job)
{
    cells_context *ctx = list->ctx;
    const cells_plan *plan = &list->plan;
    TRY(cells_reserve(ctx, &bins->memory, carve_bins(list, bins, NULL)));
    carve_bins(list, bins, bins->memory.data);
    job->frame = plan->frame;
    job->curve_bits = plan->curve_bits;
    job->curve_shift = plan->curve_shift;
    job->kept = &list->kept_points;
    job->keys = bins->keys;
    job->key_bytes = plan->key_bytes;
    return clear_tally(list);
}

static cells_status sort_by_key(cells_list *list, cells_bins *bins, const cells_make_keys_job *job)
{
    cells_context *ctx = list->ctx;
    const cells_plan *plan = &list->plan;
    TRY(ctx->backend->make_keys(ctx, job));
    return ctx->backend->sort(ctx, &(cells_sort_job){.keys = bins->keys,
                                                     .sorted_keys = bins->keys,
                                                     .sorted_values = bins->order,
                                                     .key_bytes = plan->key_bytes,
                                                     .value_bytes = sizeof(int32_t),
                                                     .end_bit = plan->key_bits,
                                                     .count = bins->count,
                                                     .scratch = &list->scratch});
}

static int64_t ledger_words(const cells_list *list)
{
    return list->ledger ? cells_ledger_words(list->rows.count) : 0;
}

static cells_status arrange(cells_list *list, const cells_bins *bins,
                            const cells_make_keys_job *keyed)
{
    return list->ctx->backend->arrange(list->ctx,
                                       &(cells_arrange_job){.keyed = *keyed,
                                                            .order = bins->order,
                                                            .points = bins->points,
                                                            .radii = bins->radii,
                                                            .keys = bins->unique_keys,
                                                            .starts = bins->starts,
                                                            .key_count = bins->key_count,
                                                            .dense = bins->dense,
                                                            .cells = list->plan.dense_cells,
                                                            .ledger = list->ledger,
                                                            .ledger_words = ledger_words(list)});
}

/* Also while the list sorts, so that it can go back to counting without an allocation. */
static cells_status reserve_counts(cells_list *list)
{
    cells_buffer *counts = &list->cell_counts;
    const size_t bytes = (size_t)(list->plan.dense_cells + 4) * sizeof(int32_t);
    if (bytes <= counts->bytes)
        return CELLS_OK;
    TRY(cells_reserve(list->ctx, counts, bytes));
    return cells_fill(list->ctx, counts->data, 0, counts->bytes);
}

static cells_status count_cells(cells_list *list, const cells_make_keys_job *keyed,
                                cells_purpose purpose)
{
    const cells_bins *bins = &list->particles;
    const cells_count_cells_job job = {
        .keyed = *keyed,
        .most_in_cell = purpose == CELLS_FOR_ENQUEUE ? MOST_IN_ENQUEUED_CELL : MOST_IN_COUNTED_CELL,
        .order = bins->order,
        .points = purpose == CELLS_FOR_ORDER ? NULL : bins->points,
        .dense = bins->dense,
        .heads = bins->heads,
        .cells = list->plan.dense_cells,
        .ledger = list->ledger,
        .ledger_words = ledger_words(list),
        .counts = list->cell_counts.data,
        .scratch = &list->scratch};
    list->grid.starts = bins->dense;
    const cells_status status = list->ctx->backend->count_cells(list->ctx, &job);
    if (status != CELLS_OK)
        cells_release(list->ctx, &list->cell_counts); /* they may not be zero */
    return status;
}

static cells_status make_table(cells_list *list, const cells_make_keys_job *keyed)
{
    const cells_bins *bins = &list->particles;
    cells_grid *grid = &list->grid;
    grid->starts = bins->dense ? bins->dense : bins->starts;
    grid->keys = bins->dense ? NULL : bins->unique_keys;
    grid->key_count = bins->key_count;
    grid->key_bytes = list->plan.key_bytes;
    TRY(list->ctx->backend->construct_index_unique(
        list->ctx, &(cells_index_unique_job){.keys = bins->keys,
                                             .key_bytes = grid->key_bytes,
                                             .count = bins->count,
                                             .unique_keys = bins->unique_keys,
                                             .starts = bins->starts,
                                             .unique_count = bins->key_count,
                                             .scratch = &list->scratch}));
    return arrange(list, bins, keyed);
}

static cells_status make_tree(cells_list *list, const cells_make_keys_job *keyed)
{
    const cells_bins *bins = &list->particles;
    cells_grid *grid = &list->grid;
    grid->radii = bins->radii;
    grid->nodes = bins->nodes;
    TRY(arrange(list, bins, keyed));
    cells_bound_nodes_job job = {
        .points = bins->points, .radii = bins->radii, .count = bins->count};
    for (int level = 0; level < grid->levels; level++) {
        job.children = job.nodes;
        job.below = job.count;
        job.nodes = bins->nodes + grid->level_starts[level];
        job.count = grid->level_starts[level + 1] - grid->level_starts[level];
        TRY(list->ctx->backend->bound_nodes(list->ctx, &job));
    }
    return CELLS_OK;
}

static cells_grid grid_without_arrays(const cells_list *list)
{
    const cells_list_options *options = &list->options;
    cells_grid grid = {.owned = list->problem.owned,
                       .ghosts = list->problem.ghosts,
                       .frame = list->plan.frame,
                       .particles = list->particles.point_set,
                       .rule = options->rule,
                       .half = options->half,
                       .type_count = options->type_count,
                       .type_cutoffs = cells_control_of(list)->type_cutoffs,
                       .cutoff = options->cutoff,
                       .skin = options->skin,
                       .add_other = options->rule == CELLS_WITHIN_SUM_OF_RADII ? 1.0F : 0.0F,
                       .other_alone = options->rule == CELLS_WITHIN_LARGER_RADIUS ? 1.0F : 0.0F,
                       .base = (float)((options->cutoff + options->skin) * list->plan.frame.scale),
                       .layers = list->plan.layers};
    if (options->rule != CELLS_WITHIN_CUTOFF)
        count_levels(&grid, list->particles.count);
    return grid;
}

static cells_status bin_particles(cells_list *list, cells_purpose purpose)
{
    cells_bins *bins = &list->particles;
    cells_make_keys_job job = measuring(list, bins);
    memcpy(job.admitted, list->plan.limits.bounds, sizeof job.admitted);
    job.hide_passive = list->options.half && !list->options.queries && bins->point_set.images;
    list->grid = grid_without_arrays(list);
    TRY(prepare_keys(list, bins, &job));
    list->grid.order = bins->order;
    list->grid.points = bins->points;
    if (can_count_cells(list)) {
        TRY(reserve_counts(list));
        if (!list->sorts)
            return count_cells(list, &job, purpose);
    }
    TRY(sort_by_key(list, bins, &job));
    if (purpose == CELLS_FOR_ORDER)
        return CELLS_OK;
    return list->grid.levels ? make_tree(list, &job) : make_table(list, &job);
}

cells_status cells_bin_particles(cells_list *list, cells_purpose purpose)
{
    return IN_PHASE(list->ctx, "cells bin", bin_particles(list, purpose));
}

cells_status cells_bin_queries(cells_list *list)
{
    cells_make_keys_job job = measuring(list, &list->queries);
    job.admitted[CELLS_BOUND_SIZE] = list->plan.limits.bounds[CELLS_BOUND_SIZE];
    job.admitted[CELLS_BOUND_RADIUS] = list->plan.limits.own_radius;
    TRY(prepare_keys(list, &list->queries, &job));
    TRY(sort_by_key(list, &list->queries, &job));
    return arrange(list, &list->queries, &job);
}
