#include "mpi/comm/ragged.h"
#include "src/args/field.h"

#include <inttypes.h>

/* The values are counted, like particles, in a list of the same peers. That list and the counts
 * that the peers swap are in the host scratch. */
typedef struct value_counts {
    cells_peers peers;
    int64_t *sent, *received;
} value_counts;

static cells_status place_counts(cells_comm *comm, const cells_peers *peers, value_counts *counts)
{
    const size_t count = (size_t)peers->count;
    TRY(cells_reserve(comm->ctx, &comm->scratch.host,
                      (count + 1) * (sizeof(cells_peer) + 2 * sizeof(int64_t))));
    counts->peers = (cells_peers){.list = comm->scratch.host, .count = peers->count};
    counts->sent = (int64_t *)(cells_peer_list(&counts->peers) + count);
    counts->received = counts->sent + count;
    return CELLS_OK;
}

/* Copies the rows to send into the messages' own store, and counts the values of each peer. */
static cells_status pack(cells_messages *m, const cells_ragged_transfer *t, value_counts *counts)
{
    cells_context *ctx = m->comm->ctx;
    const cells_peers *peers = t->peers;
    cells_ragged_store *outgoing = &m->outgoing;
    TRY(place_counts(m->comm, peers, counts));
    TRY(cells_ragged_append(t->ragged, t->to, &t->ragged->store, t->index, t->kept, -1));
    outgoing->size = (cells_ragged_size){0, 0};
    TRY(cells_ragged_reserve(t->ragged, outgoing, outgoing->size));
    TRY(cells_fill(ctx, outgoing->offsets.data, 0, sizeof(int64_t)));
    if (peers->sent)
        TRY(cells_ragged_append(t->ragged, outgoing, &t->ragged->store, t->index + t->kept,
                                peers->sent, -1));
    TRY(cells_reserve(ctx, &m->comm->scratch.pinned, (size_t)peers->count * sizeof(int64_t)));
    int64_t *ends = m->comm->scratch.pinned.data, rows = 0;
    for (int p = 0; p < peers->count; p++) {
        rows += cells_peer_list(peers)[p].sent;
        TRY(cells_copy(ctx, &ends[p], cells_offsets_of(outgoing) + rows, sizeof *ends));
    }
    TRY(cells_synchronize(ctx));
    for (int p = 0; p < peers->count; p++) {
        counts->sent[p] = ends[p] - (p ? ends[p - 1] : 0);
        if (counts->sent[p] > INT32_MAX)
            return FAIL(ctx, CELLS_ERROR_LIMIT,
                        "%" PRId64
                        " values of a ragged field would go to one rank; the limit is %d",
                        counts->sent[p], INT32_MAX);
    }
    return CELLS_OK;
}

/* Swaps the counts of values, and reserves all that the two messages need. */
static cells_status reserve(cells_messages *m, const cells_ragged_transfer *t, value_counts *counts)
{
    TRY(cells_swap_with_peers(m->comm, t->peers, counts->sent, sizeof(int64_t), counts->received,
                              sizeof(int64_t)));
    for (int p = 0; p < t->peers->count; p++)
        cells_peer_list(&counts->peers)[p] =
            (cells_peer){.sent = counts->sent[p],
                         .received = counts->received[p],
                         .rank = cells_peer_list(t->peers)[p].rank};
    cells_total_peers(&counts->peers);
    const cells_field length = cells_packed(NULL, CELLS_I64, 1);
    TRY(cells_lay_out_record(m->comm->ctx, &m->record, &length, 1));
    TRY(cells_reserve_records(m, t->peers, sizeof(int64_t)));
    TRY(cells_reserve_records(m, &counts->peers, t->ragged->shape.stride));
    return cells_ragged_reserve(t->ragged, t->to,
                                (cells_ragged_size){t->to->size.rows + t->peers->received,
                                                    t->to->size.entries + counts->peers.received});
}

static cells_status send_lengths(cells_messages *m, const cells_ragged_transfer *t)
{
    cells_context *ctx = m->comm->ctx;
    const cells_ragged_lengths_job job = {.offsets = cells_offsets_of(&m->outgoing),
                                          .count = t->peers->sent,
                                          .lengths = m->sides[CELLS_SENT].records.data};
    TRY(cells_send_records(m, t->peers, ctx->backend->ragged_lengths(ctx, &job)));
    TRY(cells_copy(ctx, cells_offsets_of(t->to) + t->to->size.rows + 1,
                   m->sides[CELLS_RECEIVED].records.data,
                   (size_t)t->peers->received * sizeof(int64_t)));
    return cells_ragged_sum_lengths(ctx, t->to, t->peers->received);
}

static cells_status send_values(cells_messages *m, const cells_ragged_transfer *t,
                                const cells_peers *peers, cells_status status)
{
    cells_context *ctx = m->comm->ctx;
    const size_t width = t->ragged->shape.stride;
    THEN(status, cells_lay_out_record(ctx, &m->record, &t->ragged->shape, 1));
    THEN(status, cells_copy(ctx, m->sides[CELLS_SENT].records.data, m->outgoing.values.data,
                            (size_t)peers->sent * width));
    TRY(cells_send_records(m, peers, status));
    if (peers->received)
        TRY(cells_copy(ctx, (char *)t->to->values.data + (size_t)t->to->size.entries * width,
                       m->sides[CELLS_RECEIVED].records.data, (size_t)peers->received * width));
    t->to->size.rows += t->peers->received;
    t->to->size.entries += peers->received;
    return CELLS_OK;
}

cells_status cells_transfer_ragged(cells_messages *m, const cells_ragged_transfer *transfer,
                                   cells_status status)
{
    cells_comm *comm = m->comm;
    cells_consensus consensus = {0};
    value_counts counts = {0};
    if (status == CELLS_OK)
        cells_hash_field(&consensus.hashes[CELLS_SAME_FIELDS], &transfer->ragged->shape);
    THEN(status, pack(m, transfer, &counts));
    TRY(cells_first_failure(cells_comm_agree(comm, transfer->call, status, &consensus), status));
    TRY(cells_comm_agree(comm, transfer->call, reserve(m, transfer, &counts), NULL));
    status = send_values(m, transfer, &counts.peers, send_lengths(m, transfer));
    return cells_comm_agree(comm, transfer->call, status, NULL);
}
