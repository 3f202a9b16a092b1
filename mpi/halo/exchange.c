/* Forward and reverse exchanges follow a halo plan, and involve the peers alone.
 *
 * A record that is wider than some rank's buffers were when all last agreed needs memory, which may
 * not come. So then the peers first exchange empty messages, and only those that are ready for the
 * same record go on to send it. Either way, the first message fits whatever its receiver expects.
 */
#include "mpi/comm/ragged.h"
#include "mpi/halo/halo.h"
#include "src/args/overlap.h"
#include "src/geometry/shear.h"

static const char *const direction_names[] = {"forward", "reverse"};

static bool is_shifted(const cells_halo *halo, int f)
{
    return cells_column_field(&halo->messages->record, f).is_position || f == halo->velocities;
}

/* Copies field f to the local ghosts from their owners, or to the others from the messages. */
static cells_status fill_field(cells_halo *halo, int f, bool local)
{
    cells_context *ctx = halo->comm->ctx;
    const int64_t first = halo->owned + (local ? 0 : halo->local);
    const int64_t count = local ? halo->local : halo->peers.received;
    const cells_field field = cells_column_field(&halo->messages->record, f),
                      to = cells_entries_from(field, first);
    const cells_field from =
        local ? field : cells_message_column(halo->messages, f, CELLS_RECEIVED);
    const int32_t *from_index = local ? halo->slot_sources.data : NULL;
    if (!is_shifted(halo, f))
        return cells_gather(ctx, to, from, from_index, count);
    const cells_box *vectors = field.is_position ? &halo->partition->lattice.box : &halo->box_rate;
    return ctx->backend->shift_ghosts(ctx, &(cells_shift_ghosts_job){to, from, from_index,
                                                                     halo->particles.images + first,
                                                                     *vectors, count});
}

/* Shifted fields come last, so that a struct which holds one does not undo its shift. */
static cells_status fill_ghosts(cells_halo *halo, bool local)
{
    for (int shifted = 0; shifted < 2; shifted++)
        for (int f = 0; f < halo->messages->record.column_count; f++)
            if (is_shifted(halo, f) == shifted)
                TRY(fill_field(halo, f, local));
    return CELLS_OK;
}

static cells_status check_addable(cells_context *ctx, const cells_field *fields, int field_count,
                                  int64_t count)
{
    for (int f = 0; f < field_count; f++) {
        if (fields[f].type == CELLS_BYTE)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "field %d: a reverse exchange adds, so it cannot take CELLS_BYTE", f);
        if (count > 0 && cells_is_member(fields, field_count, f))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "field %d is a member of another, so it would be added twice", f);
    }
    return CELLS_OK;
}

static cells_status read_shear(cells_halo *halo, const cells_exchange *e, int64_t count)
{
    cells_context *ctx = halo->comm->ctx;
    if (e->velocities < 0 || e->velocities >= e->field_count)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the velocities are field %d, and there are %d fields", e->velocities,
                    e->field_count);
    TRY(cells_check_velocities(ctx, &e->fields[e->velocities], halo->particles.positions.components,
                               count));
    TRY(cells_box_rate(ctx, e->shear, &halo->partition->box, &halo->box_rate));
    halo->velocities = e->velocities;
    return CELLS_OK;
}

static cells_status prepare(cells_halo *halo, const cells_exchange *e)
{
    cells_context *ctx = halo->comm->ctx;
    const int64_t count = halo->owned + halo->particles.ghosts;
    halo->velocities = -1;
    TRY(cells_check_exchanged(ctx, e->fields, e->field_count, count));
    if (e->direction == CELLS_REVERSE)
        TRY(check_addable(ctx, e->fields, e->field_count, count));
    if (e->sheared)
        TRY(read_shear(halo, e, count));
    TRY(cells_lay_out_record(ctx, &halo->messages->record, e->fields, e->field_count));
    if (halo->messages->record.width > halo->comm->record_capacity.own) {
        TRY(cells_reserve_records(halo->messages, &halo->peers, halo->messages->record.width));
        halo->comm->record_capacity.own = halo->messages->record.width;
    }
    return CELLS_OK;
}

static cells_status pack(cells_halo *halo, cells_side side)
{
    for (int f = 0; f < halo->messages->record.column_count && halo->peers.count; f++) {
        const cells_field field = cells_column_field(&halo->messages->record, f);
        const cells_field column = cells_message_column(halo->messages, f, side);
        if (side == CELLS_RECEIVED)
            TRY(cells_gather(halo->comm->ctx, column,
                             cells_entries_from(field, halo->owned + halo->local), NULL,
                             halo->peers.received));
        else if (halo->peers.sent)
            TRY(cells_gather(halo->comm->ctx, column, field,
                             (const int32_t *)halo->slot_sources.data + halo->local,
                             halo->peers.sent));
    }
    return CELLS_OK;
}

static cells_status send(cells_halo *halo, const cells_exchange *exchange)
{
    const cells_side side = exchange->direction == CELLS_FORWARD ? CELLS_SENT : CELLS_RECEIVED;
    size_t capacity = halo->comm->record_capacity.least;
    cells_clear_faults(&halo->peers);
    cells_status status = prepare(halo, exchange);
    const size_t width = halo->messages->record.width;
    if (status == CELLS_OK && width > capacity) {
        TRY(cells_start_messages(halo->messages, &halo->peers, side, 0, capacity, status));
        status = cells_finish_messages(halo->messages, &halo->peers);
        capacity = width;
    }
    THEN(status, pack(halo, side));
    TRY(cells_start_messages(halo->messages, &halo->peers, side, width, capacity, status));
    return exchange->direction == CELLS_FORWARD ? fill_ghosts(halo, true) : CELLS_OK;
}

cells_status cells_begin_exchange(cells_halo *halo, const cells_exchange *exchange)
{
    cells_comm *comm = halo->comm;
    TRY(cells_check_idle(comm));
    comm->exchange_under_way = direction_names[exchange->direction];
    /* All ranks have a plan or none has, so nobody waits for a rank that stops here. */
    cells_status status = cells_check_planned(halo);
    THEN(status, cells_defer(comm, send(halo, exchange)));
    halo->begin_error.status = CELLS_OK;
    cells_save_error(comm->ctx, status, &halo->begin_error);
    return status;
}

/* A peer that has failed reports its own cause at the next agreed call. */
static cells_status check_peers(cells_halo *halo)
{
    const cells_peers *peers = &halo->peers;
    cells_status status = CELLS_OK;
    for (int p = 0; p < peers->count; p++) {
        const cells_peer *peer = &cells_peer_list(peers)[p];
        if (peer->fault == CELLS_PEER_DISAGREES)
            return cells_defer(halo->comm, FAIL(halo->comm->ctx, CELLS_ERROR_ARGUMENT,
                                                "ranks %d and %d disagree on the fields or the "
                                                "direction of a halo exchange",
                                                halo->comm->rank, peer->rank));
        if (peer->fault == CELLS_PEER_FAILED)
            status = FAIL(halo->comm->ctx, CELLS_ERROR_STALE,
                          "the halo exchange failed on rank %d; the next agreed call says why",
                          peer->rank);
    }
    return status;
}

static cells_status add_ghosts(cells_halo *halo)
{
    cells_context *ctx = halo->comm->ctx;
    for (int f = 0; f < halo->messages->record.column_count; f++) {
        const cells_field field = cells_column_field(&halo->messages->record, f);
        const cells_add_ghosts_job job = {.to = field,
                                          .local = cells_entries_from(field, halo->owned),
                                          .remote =
                                              cells_message_column(halo->messages, f, CELLS_SENT),
                                          .sources = halo->sources.data,
                                          .slots = halo->slots.data,
                                          .local_count = (int32_t)halo->local,
                                          .count = halo->local + halo->peers.sent};
        TRY(ctx->backend->add_ghosts(ctx, &job));
    }
    return CELLS_OK;
}

cells_status cells_end_exchange(cells_halo *halo, cells_direction direction)
{
    cells_comm *comm = halo->comm;
    if (comm->exchange_under_way != direction_names[direction])
        return FAIL(comm->ctx, CELLS_ERROR_STALE, "no %s exchange has begun",
                    direction_names[direction]);
    comm->exchange_under_way = NULL;
    const cells_status finished =
        cells_defer(comm, cells_finish_messages(halo->messages, &halo->peers));
    TRY(cells_restore_error(comm->ctx, &halo->begin_error));
    TRY(finished);
    TRY(check_peers(halo));
    return cells_defer(comm,
                       direction == CELLS_FORWARD ? fill_ghosts(halo, false) : add_ghosts(halo));
}

bool cells_only_a_peer_failed(const cells_halo *halo)
{
    bool failed = false;
    for (int p = 0; p < halo->peers.count; p++)
        failed |= cells_peer_list(&halo->peers)[p].fault == CELLS_PEER_FAILED;
    return failed && halo->comm->deferred.status == CELLS_OK;
}

cells_status cells_forward_ragged(cells_halo *halo, cells_status status, cells_ragged *ragged)
{
    cells_ragged_transfer transfer = {.call = "cells_halo_forward_ragged",
                                      .peers = &halo->peers,
                                      .ragged = ragged,
                                      .index = halo->slot_sources.data,
                                      .kept = halo->local};
    THEN(status, cells_check_idle(halo->comm));
    THEN(status, cells_check_planned(halo));
    THEN(status, cells_check_ragged(ragged, halo->owned));
    if (ragged) {
        transfer.to = &ragged->store;
        ragged->store.size = ragged->owned;
    }
    status = cells_transfer_ragged(halo->messages, &transfer, status);
    if (ragged && status != CELLS_OK)
        ragged->store.size = ragged->owned;
    return status;
}
