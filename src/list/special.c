#include "src/list/special.h"
#include "core/arena.h"
#include "src/topology/id_table.h"

/* The host reads these four words together. */
typedef struct totals {
    uint64_t longest[2], entries[2];
} totals;

static size_t place_arrays(cells_special_pairs_job *job, cells_arena arena)
{
    job->longest = cells_arena_take(&arena, 1, sizeof(totals));
    for (int kind = CELLS_ORDINARY; kind <= CELLS_SPECIAL; kind++) {
        job->lengths[kind] = cells_arena_take(&arena, job->count + 1, sizeof(uint32_t));
        job->starts[kind] = cells_arena_take(&arena, job->count + 1, sizeof(uint64_t));
    }
    return arena.used;
}

/* Marks the special entries, and finds where the rows of each kind begin. */
static cells_status count_entries(cells_context *ctx, cells_special_pairs_job *job, totals *found)
{
    TRY(cells_reserve(ctx, &ctx->workspace, place_arrays(job, (cells_arena){0})));
    place_arrays(job, (cells_arena){.memory = ctx->workspace.data});
    TRY(cells_fill(ctx, job->longest, 0, sizeof *found));
    TRY(ctx->backend->mark_special(ctx, job));
    for (int kind = CELLS_ORDINARY; kind <= CELLS_SPECIAL; kind++) {
        TRY(cells_fill(ctx, job->lengths[kind] + job->count, 0, sizeof(uint32_t)));
        TRY(ctx->backend->scan(ctx, &(cells_scan_job){.in = job->lengths[kind],
                                                      .out = (void *)job->starts[kind],
                                                      .in_bytes = sizeof(uint32_t),
                                                      .out_bytes = sizeof(uint64_t),
                                                      .count = job->count + 1,
                                                      .scratch = &ctx->scratch}));
        TRY(cells_copy(ctx, job->longest + 2 + kind, job->starts[kind] + job->count,
                       sizeof(uint64_t)));
    }
    return cells_download(ctx, found, job->longest, sizeof *found);
}

static cells_status reserve(cells_context *ctx, const cells_list_options *options,
                            const totals *found, cells_special_pairs_job *job,
                            cells_special_store *special)
{
    TRY(cells_rows_prepare(ctx, options, CELLS_ROWS_COMPRESSED, job->count, &special->pairs));
    TRY(cells_rows_reserve(ctx, options, found->entries[CELLS_SPECIAL], &special->pairs));
    TRY(cells_reserve(ctx, &special->classes, found->entries[CELLS_SPECIAL] * sizeof(int32_t)));
    if (!job->table.classes.data)
        TRY(cells_fill(ctx, special->classes.data, 0,
                       found->entries[CELLS_SPECIAL] * sizeof(int32_t)));
    job->to[CELLS_SPECIAL] = special->pairs.arrays;
    job->classes = special->classes.data;
    cells_row_arrays *ordinary = &job->to[CELLS_ORDINARY];
    *ordinary = job->rows;
    if (job->rows.stride > 1) {
        job->starts[CELLS_ORDINARY] = NULL;
        return CELLS_OK;
    }
    TRY(cells_rows_reserve(ctx, options, found->entries[CELLS_ORDINARY], &special->ordinary));
    *ordinary = special->ordinary.arrays;
    ordinary->stride = 1;
    ordinary->counts = job->rows.counts;
    ordinary->offsets = job->rows.offsets;
    return CELLS_OK;
}

/* Returns `like`, with these arrays and the totals of one kind of entry. */
static cells_rows view_of(cells_rows like, const cells_row_arrays *arrays, const totals *found,
                          int kind)
{
    like.entries = (int64_t)found->entries[kind];
    like.longest = (int32_t)found->longest[kind];
    like.stride = arrays->stride;
    like.counts = arrays->counts;
    like.offsets = arrays->offsets;
    like.neighbours = arrays->neighbours;
    like.shifts = like.shifts ? (const int32_t(*)[3])arrays->shifts : NULL;
    like.distances = arrays->distances;
    like.vectors = (const double(*)[3])arrays->vectors;
    return like;
}

cells_status cells_split_special(cells_context *ctx, const cells_list_options *options,
                                 const cells_list_input *input, double reach, cells_row_store *rows,
                                 cells_special_store *special)
{
    cells_special_pairs_job job = {
        .rows = rows->arrays,
        .sorted = options->sorted,
        .order = rows->view.order,
        .count = rows->count,
        .table = input->special,
        .positions = input->particles.positions,
        .ids = input->special_ids,
        .images = input->particles.images,
        .finder = cells_image_finder_of(&input->lattice, &input->problem.orientation.frame.box)};
    job.table.nearest_only &= reach > job.finder.safe_distance;
    if (job.table.nearest_only && !job.images && !job.rows.shifts)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the box is small enough for a row to hold several images of a particle, so "
                    "`nearest_only` needs a list with `shifts`");
    totals found;
    TRY(count_entries(ctx, &job, &found));
    TRY(reserve(ctx, options, &found, &job, special));
    TRY(ctx->backend->split_special(ctx, &job));
    special->pairs.view = view_of(rows->view, &job.to[CELLS_SPECIAL], &found, CELLS_SPECIAL);
    special->pairs.published = true;
    rows->view = view_of(rows->view, &job.to[CELLS_ORDINARY], &found, CELLS_ORDINARY);
    return CELLS_OK;
}

void cells_special_free(cells_context *ctx, cells_special_store *special)
{
    cells_rows_free(ctx, &special->pairs);
    cells_rows_free(ctx, &special->ordinary);
    cells_release(ctx, &special->classes);
}

size_t cells_special_bytes(const cells_special_store *special)
{
    return cells_rows_bytes(&special->pairs) + cells_rows_bytes(&special->ordinary) +
           special->classes.bytes;
}
