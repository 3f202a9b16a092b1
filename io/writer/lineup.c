#include "io/writer/lineup.h"
#include "src/args/check.h"

#include <cells/detail/access.h>

#include <inttypes.h>

cells_lineup cells_lineup_empty(void)
{
    const cells_buffer host = {.space = CELLS_SPACE_HOST};
    return (cells_lineup){.leaving.ids = host,
                          .arriving.ids = host,
                          .per_rank = host,
                          .downloaded = host,
                          .received = host};
}

void cells_lineup_release(cells_context *ctx, cells_lineup *l)
{
    cells_buffer *const all[] = {&l->leaving.ids,    &l->leaving.order, &l->arriving.ids,
                                 &l->arriving.order, &l->per_rank,      &l->packed,
                                 &l->uploaded,       &l->downloaded,    &l->received};
    for (size_t k = 0; k < sizeof all / sizeof all[0]; k++)
        cells_release(ctx, all[k]);
}

/* Packs a back-end field, in the given order if there is one, where MPI and HDF5 can read it. */
static cells_status gather(cells_context *ctx, cells_lineup *l, const cells_field *field,
                           const int32_t *order, int64_t count, const void **rows)
{
    const size_t entry = cells_entry_bytes(field), bytes = (size_t)count * entry;
    *rows = field->data;
    if (order || field->y || field->stride != entry) {
        TRY(cells_reserve(ctx, &l->packed, bytes));
        *rows = l->packed.data;
        TRY(cells_gather(ctx, cells_packed(*rows, field->type, field->components), *field, order,
                         count));
    }
    if (ctx->runtime->host_readable)
        return cells_synchronize(ctx);
    TRY(cells_reserve(ctx, &l->downloaded, bytes));
    const void *from = *rows;
    *rows = l->downloaded.data;
    return cells_download(ctx, l->downloaded.data, from, bytes);
}

/* Copies the IDs to the host, widened, or else numbers the particles from `first`. */
static cells_status take_ids(const cells_team *team, const cells_frame *frame, cells_lineup *l,
                             int64_t *greatest)
{
    const void *given = NULL;
    TRY(cells_reserve(team->ctx, &l->leaving.ids, (size_t)frame->count * sizeof(int64_t)));
    if (frame->ids.type)
        TRY(gather(team->ctx, l, &frame->ids, NULL, frame->count, &given));
    int64_t *ids = l->leaving.ids.data, most = 0;
    for (int64_t k = 0; k < frame->count; k++) {
        ids[k] = !given                         ? l->first + k
                 : frame->ids.type == CELLS_I32 ? ((const int32_t *)given)[k]
                                                : ((const int64_t *)given)[k];
        if (ids[k] < 0)
            return FAIL(team->ctx, CELLS_ERROR_ARGUMENT,
                        "particle %" PRId64 " on rank %d has the negative ID %" PRId64, k,
                        team->rank, ids[k]);
        most = ids[k] > most ? ids[k] : most;
    }
    *greatest = most;
    return CELLS_OK;
}

/* The first place at which the IDs do not rise, or their count. */
static int64_t end_of_rise(const cells_lineup_side *side)
{
    const int64_t *ids = side->ids.data;
    int64_t k = 1;
    while (k < side->count && ids[k - 1] < ids[k])
        k++;
    return k < side->count ? k : side->count;
}

static cells_status sort_side(cells_context *ctx, cells_lineup *l, cells_lineup_side *side,
                              int bits)
{
    side->shuffled = end_of_rise(side) < side->count;
    if (!side->shuffled)
        return CELLS_OK;
    const size_t bytes = (size_t)side->count * sizeof(int64_t);
    TRY(cells_reserve(ctx, &side->order, (size_t)side->count * sizeof(int32_t)));
    TRY(cells_reserve(ctx, &l->packed, bytes));
    TRY(cells_upload(ctx, l->packed.data, side->ids.data, bytes));
    TRY(ctx->backend->sort(ctx, &(cells_sort_job){.keys = l->packed.data,
                                                  .sorted_keys = l->packed.data,
                                                  .sorted_values = side->order.data,
                                                  .key_bytes = 8,
                                                  .value_bytes = 4,
                                                  .end_bit = bits,
                                                  .count = side->count,
                                                  .scratch = &ctx->scratch}));
    TRY(cells_download(ctx, side->ids.data, l->packed.data, bytes));
    const int64_t twice = end_of_rise(side);
    if (twice < side->count)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the ID %" PRId64 " occurs twice; leave out the ghosts, or write `unordered`",
                    ((const int64_t *)side->ids.data)[twice]);
    return CELLS_OK;
}

static int64_t count_below(const cells_lineup_side *side, int64_t bound)
{
    return cells_lower_bound(side->ids.data, sizeof(int64_t), side->count, (uint64_t)bound);
}

static cells_status reserve_per_rank(const cells_team *team, cells_lineup *l)
{
    const size_t ranks = (size_t)team->ranks;
    TRY(cells_reserve(team->ctx, &l->per_rank, ranks * (2 * sizeof(int64_t) + 4 * sizeof(int))));
    int *words = (int *)((int64_t *)l->per_rank.data + 2 * ranks);
    l->leaving.portions = (cells_portions){words, words + ranks};
    l->arriving.portions = (cells_portions){words + 2 * ranks, words + 3 * ranks};
    return CELLS_OK;
}

/* Finds the first ID of each rank's share, a bit at a time: it is the greatest number that has no
 * more IDs below it than the share has rows before it. */
static cells_status find_portions(const cells_team *team, cells_lineup *l, int64_t total, int bits)
{
    int64_t *bounds = l->per_rank.data, *below = bounds + team->ranks;
    for (int r = 0; r < team->ranks; r++)
        bounds[r] = 0;
    for (int64_t bit = INT64_C(1) << (bits - 1); bit > 0; bit /= 2) {
        for (int r = 0; r < team->ranks; r++)
            below[r] = count_below(&l->leaving, bounds[r] + bit);
        TRY(cells_team_sum(team, below, team->ranks));
        for (int r = 0; r < team->ranks; r++)
            bounds[r] += below[r] <= cells_share_start(total, team->ranks, r) ? bit : 0;
    }
    const cells_portions sent = l->leaving.portions;
    for (int r = team->ranks - 1, end = (int)l->leaving.count; r >= 0; end = sent.starts[r--]) {
        sent.starts[r] = (int)count_below(&l->leaving, bounds[r]);
        sent.counts[r] = end - sent.starts[r];
    }
    return cells_team_swap_counts(team, sent.counts, l->arriving.portions.counts);
}

static cells_status expect_arrivals(const cells_team *team, cells_lineup_side *arriving)
{
    arriving->count = 0;
    for (int r = 0; r < team->ranks; r++) {
        arriving->portions.starts[r] = (int)arriving->count;
        arriving->count += arriving->portions.counts[r];
        TRY(cells_check_count(team->ctx, "a rank's share of the rows", arriving->count));
    }
    return cells_reserve(team->ctx, &arriving->ids, (size_t)arriving->count * sizeof(int64_t));
}

static cells_status exchange_ids(const cells_team *team, cells_lineup *l, int64_t total, int bits)
{
    TRY(cells_team_agree(team, reserve_per_rank(team, l)));
    TRY(find_portions(team, l, total, bits));
    int64_t travellers = l->leaving.count - l->leaving.portions.counts[team->rank];
    TRY(cells_team_max(team, &travellers, 1));
    l->exchange = travellers > 0;
    if (!l->exchange)
        return CELLS_OK;
    TRY(cells_team_agree(team, expect_arrivals(team, &l->arriving)));
    TRY(cells_team_swap(team, sizeof(int64_t), l->leaving.ids.data, l->leaving.portions,
                        l->arriving.ids.data, l->arriving.portions));
    TRY(cells_team_agree(team, sort_side(team->ctx, l, &l->arriving, bits)));
    l->count = l->arriving.count;
    return cells_team_sum_below(team, l->count, &l->first);
}

cells_status cells_lineup_plan(const cells_team *team, const cells_columns *columns, bool ordered,
                               cells_lineup *l)
{
    const cells_frame *frame = &columns->frame;
    l->count = l->leaving.count = frame->count;
    l->exchange = l->leaving.shuffled = false;
    TRY(cells_team_sum_below(team, l->count, &l->first));
    int64_t greatest = 0;
    TRY(cells_team_agree(team, take_ids(team, frame, l, &greatest)));
    if (!ordered || !frame->ids.type)
        return CELLS_OK;

    TRY(cells_team_max(team, &greatest, 1));
    int bits = 1;
    while (greatest >> bits)
        bits++;
    TRY(cells_team_agree(team, sort_side(team->ctx, l, &l->leaving, bits)));
    return team->ranks > 1 ? exchange_ids(team, l, columns->rows[CELLS_PER_PARTICLE], bits)
                           : CELLS_OK;
}

static cells_status prepare_to_leave(cells_context *ctx, cells_lineup *l, const cells_field *field,
                                     const void **rows)
{
    if (l->exchange)
        TRY(cells_reserve(ctx, &l->received, (size_t)l->count * cells_entry_bytes(field)));
    return gather(ctx, l, field, l->leaving.shuffled ? l->leaving.order.data : NULL,
                  l->leaving.count, rows);
}

static cells_status sort_arrivals(cells_context *ctx, cells_lineup *l, const cells_field *field,
                                  const void **rows)
{
    cells_field arrived = cells_packed(l->received.data, field->type, field->components);
    *rows = arrived.data;
    if (!l->arriving.shuffled)
        return CELLS_OK;
    if (!ctx->runtime->host_readable) {
        const size_t bytes = (size_t)l->count * arrived.stride;
        TRY(cells_reserve(ctx, &l->uploaded, bytes));
        TRY(cells_upload(ctx, l->uploaded.data, arrived.data, bytes));
        arrived.data = l->uploaded.data;
    }
    return gather(ctx, l, &arrived, l->arriving.order.data, l->count, rows);
}

cells_status cells_lineup_fetch(const cells_team *team, cells_lineup *l, const cells_column *column,
                                const void **rows)
{
    if (column->is_id) {
        *rows = l->exchange ? l->arriving.ids.data : l->leaving.ids.data;
        return CELLS_OK;
    }
    TRY(cells_team_agree(team, prepare_to_leave(team->ctx, l, &column->field, rows)));
    if (!l->exchange)
        return CELLS_OK;
    TRY(cells_team_swap(team, cells_entry_bytes(&column->field), *rows, l->leaving.portions,
                        l->received.data, l->arriving.portions));
    return cells_team_agree(team, sort_arrivals(team->ctx, l, &column->field, rows));
}
