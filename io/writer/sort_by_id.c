#include "io/writer/sort_by_id.h"
#include "src/args/check.h"

#include <cells/detail/access.h>

#include <inttypes.h>

cells_id_sort cells_id_sort_empty(void)
{
    const cells_buffer host = {.space = CELLS_SPACE_HOST};
    return (cells_id_sort){.send.ids = host,
                           .receive.ids = host,
                           .per_rank = host,
                           .downloaded = host,
                           .received = host};
}

void cells_id_sort_release(cells_context *ctx, cells_id_sort *sort)
{
    cells_buffer *const all[] = {&sort->send.ids,      &sort->send.order, &sort->receive.ids,
                                 &sort->receive.order, &sort->per_rank,   &sort->packed,
                                 &sort->uploaded,      &sort->downloaded, &sort->received};
    for (size_t k = 0; k < sizeof all / sizeof all[0]; k++)
        cells_release(ctx, all[k]);
}

/* Packs a back-end field, in the given order if there is one, where MPI and HDF5 can read it. */
static cells_status gather(cells_context *ctx, cells_id_sort *sort, const cells_field *field,
                           const int32_t *order, int64_t count, const void **rows)
{
    const size_t entry = cells_entry_bytes(field), bytes = (size_t)count * entry;
    *rows = field->data;
    if (order || field->y || field->stride != entry) {
        TRY(cells_reserve(ctx, &sort->packed, bytes));
        *rows = sort->packed.data;
        TRY(cells_gather(ctx, cells_packed(*rows, field->type, field->components), *field, order,
                         count));
    }
    if (ctx->runtime->host_readable)
        return cells_synchronize(ctx);
    TRY(cells_reserve(ctx, &sort->downloaded, bytes));
    const void *from = *rows;
    *rows = sort->downloaded.data;
    return cells_download(ctx, sort->downloaded.data, from, bytes);
}

/* Copies the IDs to the host, widened, or else numbers the particles from `first`. */
static cells_status download_ids(const cells_io_comm *comm, const cells_frame *frame,
                                 cells_id_sort *sort, int64_t *greatest)
{
    const void *given = NULL;
    TRY(cells_reserve(comm->ctx, &sort->send.ids, (size_t)frame->count * sizeof(int64_t)));
    if (frame->ids.type)
        TRY(gather(comm->ctx, sort, &frame->ids, NULL, frame->count, &given));
    int64_t *ids = sort->send.ids.data, most = 0;
    for (int64_t k = 0; k < frame->count; k++) {
        ids[k] = !given                         ? sort->first + k
                 : frame->ids.type == CELLS_I32 ? ((const int32_t *)given)[k]
                                                : ((const int64_t *)given)[k];
        if (ids[k] < 0)
            return FAIL(comm->ctx, CELLS_ERROR_ARGUMENT,
                        "particle %" PRId64 " on rank %d has the negative ID %" PRId64, k,
                        comm->rank, ids[k]);
        most = ids[k] > most ? ids[k] : most;
    }
    *greatest = most;
    return CELLS_OK;
}

/* Returns the first index whose ID is not greater than the one before, or the count. */
static int64_t first_unsorted(const cells_sorted_ids *side)
{
    const int64_t *ids = side->ids.data;
    int64_t k = 1;
    while (k < side->count && ids[k - 1] < ids[k])
        k++;
    return k < side->count ? k : side->count;
}

static cells_status sort_ids(cells_context *ctx, cells_id_sort *sort, cells_sorted_ids *side,
                             int bits)
{
    side->needs_permutation = first_unsorted(side) < side->count;
    if (!side->needs_permutation)
        return CELLS_OK;
    const size_t bytes = (size_t)side->count * sizeof(int64_t);
    TRY(cells_reserve(ctx, &side->order, (size_t)side->count * sizeof(int32_t)));
    /* Touching fresh memory is a large part of the cost, so the IDs are copied only if need be. */
    void *keys = side->ids.data;
    if (!ctx->runtime->host_readable) {
        TRY(cells_reserve(ctx, &sort->packed, bytes));
        keys = sort->packed.data;
        TRY(cells_upload(ctx, keys, side->ids.data, bytes));
    }
    TRY(ctx->backend->sort(ctx, &(cells_sort_job){.keys = keys,
                                                  .sorted_keys = keys,
                                                  .sorted_values = side->order.data,
                                                  .key_bytes = 8,
                                                  .value_bytes = 4,
                                                  .end_bit = bits,
                                                  .count = side->count,
                                                  .scratch = &ctx->scratch}));
    TRY(keys == side->ids.data ? cells_synchronize(ctx)
                               : cells_download(ctx, side->ids.data, keys, bytes));
    const int64_t twice = first_unsorted(side);
    if (twice < side->count)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the ID %" PRId64 " occurs twice; leave out the ghosts, or write `unordered`",
                    ((const int64_t *)side->ids.data)[twice]);
    return CELLS_OK;
}

static int64_t count_below(const cells_sorted_ids *side, int64_t bound)
{
    return cells_lower_bound(side->ids.data, sizeof(int64_t), side->count, (uint64_t)bound);
}

static cells_status reserve_per_rank(const cells_io_comm *comm, cells_id_sort *sort)
{
    const size_t ranks = (size_t)comm->ranks;
    TRY(cells_reserve(comm->ctx, &sort->per_rank, ranks * (2 * sizeof(int64_t) + 4 * sizeof(int))));
    int *words = (int *)((int64_t *)sort->per_rank.data + 2 * ranks);
    sort->send.blocks = (cells_rank_blocks){words, words + ranks};
    sort->receive.blocks = (cells_rank_blocks){words + 2 * ranks, words + 3 * ranks};
    return CELLS_OK;
}

/* Finds the first ID of each rank's share, a bit at a time: it is the greatest number that has no
 * more IDs below it than the share has rows before it. */
static cells_status find_splitters(const cells_io_comm *comm, cells_id_sort *sort, int64_t total,
                                   int bits)
{
    int64_t *bounds = sort->per_rank.data, *below = bounds + comm->ranks;
    for (int r = 0; r < comm->ranks; r++)
        bounds[r] = 0;
    for (int64_t bit = INT64_C(1) << (bits - 1); bit > 0; bit /= 2) {
        for (int r = 0; r < comm->ranks; r++)
            below[r] = count_below(&sort->send, bounds[r] + bit);
        TRY(cells_io_sum(comm, below, comm->ranks));
        for (int r = 0; r < comm->ranks; r++)
            bounds[r] += below[r] <= cells_share_start(total, comm->ranks, r) ? bit : 0;
    }
    const cells_rank_blocks sent = sort->send.blocks;
    for (int r = comm->ranks - 1, end = (int)sort->send.count; r >= 0; end = sent.starts[r--]) {
        sent.starts[r] = (int)count_below(&sort->send, bounds[r]);
        sent.counts[r] = end - sent.starts[r];
    }
    return cells_io_alltoall(comm, sent.counts, sort->receive.blocks.counts);
}

static cells_status plan_receives(const cells_io_comm *comm, cells_sorted_ids *receive)
{
    receive->count = 0;
    for (int r = 0; r < comm->ranks; r++) {
        receive->blocks.starts[r] = (int)receive->count;
        receive->count += receive->blocks.counts[r];
        TRY(cells_check_count(comm->ctx, "a rank's share of the rows", receive->count));
    }
    return cells_reserve(comm->ctx, &receive->ids, (size_t)receive->count * sizeof(int64_t));
}

static cells_status exchange_ids(const cells_io_comm *comm, cells_id_sort *sort, int64_t total,
                                 int bits)
{
    TRY(cells_io_agree(comm, reserve_per_rank(comm, sort)));
    TRY(find_splitters(comm, sort, total, bits));
    int64_t sent_to_others = sort->send.count - sort->send.blocks.counts[comm->rank];
    TRY(cells_io_max(comm, &sent_to_others, 1));
    sort->exchange = sent_to_others > 0;
    if (!sort->exchange)
        return CELLS_OK;
    TRY(cells_io_agree(comm, plan_receives(comm, &sort->receive)));
    TRY(cells_io_alltoallv(comm, sizeof(int64_t), sort->send.ids.data, sort->send.blocks,
                           sort->receive.ids.data, sort->receive.blocks));
    TRY(cells_io_agree(comm, sort_ids(comm->ctx, sort, &sort->receive, bits)));
    sort->count = sort->receive.count;
    return cells_io_exclusive_sum(comm, sort->count, &sort->first);
}

cells_status cells_id_sort_plan(const cells_io_comm *comm, const cells_columns *columns,
                                bool ordered, cells_id_sort *sort)
{
    const cells_frame *frame = &columns->frame;
    sort->count = sort->send.count = frame->count;
    sort->exchange = sort->send.needs_permutation = false;
    TRY(cells_io_exclusive_sum(comm, sort->count, &sort->first));
    int64_t greatest = 0;
    TRY(cells_io_agree(comm, download_ids(comm, frame, sort, &greatest)));
    if (!ordered || !frame->ids.type)
        return CELLS_OK;

    TRY(cells_io_max(comm, &greatest, 1));
    int bits = 1;
    while (greatest >> bits)
        bits++;
    TRY(cells_io_agree(comm, sort_ids(comm->ctx, sort, &sort->send, bits)));
    return comm->ranks > 1 ? exchange_ids(comm, sort, columns->rows[CELLS_PER_PARTICLE], bits)
                           : CELLS_OK;
}

/* A source without `ids` is packed on the host, and in order. */
static void set_source(cells_id_sort *sort, cells_field source, const cells_sorted_ids *ids)
{
    sort->source = source;
    sort->permutation = ids && ids->needs_permutation ? ids->order.data : NULL;
    sort->source_is_packed_on_host = !ids;
}

cells_status cells_id_sort_rows(cells_context *ctx, cells_id_sort *sort, int64_t first,
                                int64_t count, const void **rows)
{
    if (sort->permutation)
        return gather(ctx, sort, &sort->source, sort->permutation + first, count, rows);
    const cells_field rest = cells_entries_from(sort->source, first);
    *rows = rest.data;
    return sort->source_is_packed_on_host ? CELLS_OK : gather(ctx, sort, &rest, NULL, count, rows);
}

static cells_status pack_for_sending(cells_context *ctx, cells_id_sort *sort, const void **rows)
{
    TRY(cells_reserve(ctx, &sort->received,
                      (size_t)sort->count * cells_entry_bytes(&sort->source)));
    return cells_id_sort_rows(ctx, sort, 0, sort->send.count, rows);
}

/* The back end sorts the received values, so they go to its memory unless they are in order. */
static cells_status take_received(cells_context *ctx, cells_id_sort *sort)
{
    cells_field received =
        cells_packed(sort->received.data, sort->source.type, sort->source.components);
    if (sort->receive.needs_permutation && !ctx->runtime->host_readable) {
        const size_t bytes = (size_t)sort->count * received.stride;
        TRY(cells_reserve(ctx, &sort->uploaded, bytes));
        TRY(cells_upload(ctx, sort->uploaded.data, received.data, bytes));
        received.data = sort->uploaded.data;
    }
    set_source(sort, received, sort->receive.needs_permutation ? &sort->receive : NULL);
    return CELLS_OK;
}

cells_status cells_id_sort_apply(const cells_io_comm *comm, cells_id_sort *sort,
                                 const cells_column *column)
{
    if (column->is_id) {
        const cells_sorted_ids *sorted = sort->exchange ? &sort->receive : &sort->send;
        set_source(sort, cells_packed(sorted->ids.data, CELLS_I64, 1), NULL);
        return CELLS_OK;
    }
    set_source(sort, column->field, &sort->send);
    if (!sort->exchange)
        return CELLS_OK;
    const void *rows = NULL;
    TRY(cells_io_agree(comm, pack_for_sending(comm->ctx, sort, &rows)));
    TRY(cells_io_alltoallv(comm, cells_entry_bytes(&column->field), rows, sort->send.blocks,
                           sort->received.data, sort->receive.blocks));
    return cells_io_agree(comm, take_received(comm->ctx, sort));
}
