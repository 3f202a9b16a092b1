/* Forward and reverse exchanges over a halo plan. They involve the peers alone.
 *
 * A record that is wider than some rank's buffers were when all last agreed needs memory, which may
 * not come. So then the peers first exchange empty messages, and only those that are ready for the
 * same record go on to send it. Either way, the first message fits whatever its receiver expects.
 */
#include "mpi/domain.h"
#include "src/args/overlap.h"

#include <string.h>

/* Copies field f to the local ghosts from their owners, or to the others from the messages. */
static cells_status fill_field(cells_domain *domain, int f, bool local)
{
    cells_context *ctx = domain->ctx;
    const cells_halo *halo = &domain->halo;
    const int64_t first = halo->owned + (local ? 0 : halo->local);
    const int64_t count = local ? halo->local : halo->peers.received;
    const cells_field field = cells_column_field(domain, f), to = cells_entries_from(field, first);
    const cells_field from = local ? field : cells_column_view(domain, f, CELLS_RECEIVED);
    const int32_t *from_index = local ? halo->slot_sources.data : NULL;
    if (!field.is_position)
        return cells_gather(ctx, to, from, from_index, count);
    return ctx->backend->shift_ghosts(ctx, &(cells_shift_ghosts_job){to, from, from_index,
                                                                     halo->particles.images + first,
                                                                     domain->lattice.box, count});
}

/* Positions come last, so that a struct which holds one does not undo its shift. */
static cells_status fill_ghosts(cells_domain *domain, bool local)
{
    for (int positions = 0; positions < 2; positions++)
        for (int f = 0; f < domain->messages.column_count; f++)
            if (cells_column_field(domain, f).is_position == positions)
                TRY(fill_field(domain, f, local));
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

static cells_status prepare(cells_domain *domain, const cells_field *fields, int field_count)
{
    cells_halo *halo = &domain->halo;
    const int64_t count = halo->owned + halo->particles.ghosts;
    TRY(cells_check_exchanged(domain->ctx, fields, field_count, count));
    if (halo->under_way == CELLS_REVERSE)
        TRY(check_addable(domain->ctx, fields, field_count, count));
    TRY(cells_lay_out(domain, fields, field_count));
    if (domain->messages.width > halo->room) {
        TRY(cells_reserve_records(domain, &halo->peers, domain->messages.width));
        halo->room = domain->messages.width;
    }
    return CELLS_OK;
}

static cells_status pack(cells_domain *domain, cells_side side)
{
    const cells_halo *halo = &domain->halo;
    for (int f = 0; f < domain->messages.column_count && halo->peers.count; f++) {
        const cells_field field = cells_column_field(domain, f);
        const cells_field column = cells_column_view(domain, f, side);
        if (side == CELLS_RECEIVED)
            TRY(cells_gather(domain->ctx, column,
                             cells_entries_from(field, halo->owned + halo->local), NULL,
                             halo->peers.received));
        else if (halo->peers.sent)
            TRY(cells_gather(domain->ctx, column, field,
                             (const int32_t *)halo->slot_sources.data + halo->local,
                             halo->peers.sent));
    }
    return CELLS_OK;
}

static cells_status send(cells_domain *domain, const cells_field *fields, int field_count)
{
    const cells_halo *halo = &domain->halo;
    const cells_side side = halo->under_way == CELLS_FORWARD ? CELLS_SENT : CELLS_RECEIVED;
    size_t room = halo->least_room;
    cells_clear_faults(&halo->peers);
    cells_status status = prepare(domain, fields, field_count);
    const size_t width = domain->messages.width;
    if (status == CELLS_OK && width > room) {
        TRY(cells_start_messages(domain, &halo->peers, side, 0, room, status));
        status = cells_finish_messages(domain, &halo->peers);
        room = width;
    }
    THEN(status, pack(domain, side));
    TRY(cells_start_messages(domain, &halo->peers, side, width, room, status));
    return halo->under_way == CELLS_FORWARD ? fill_ghosts(domain, true) : CELLS_OK;
}

static cells_status begin(cells_domain *domain, cells_direction direction,
                          const cells_field *fields, int field_count)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    cells_halo *halo = &domain->halo;
    TRY(cells_check_idle(domain));
    const double start = cells_begin_timed(domain, "cells halo send");
    halo->under_way = direction;
    /* All ranks have a plan or none has, so nobody waits for a rank that stops here. */
    halo->outcome = cells_check_halo(domain);
    THEN(halo->outcome, cells_defer(domain, send(domain, fields, field_count)));
    if (halo->outcome != CELLS_OK)
        memcpy(halo->outcome_message, domain->ctx->message, sizeof halo->outcome_message);
    return cells_end_timed(domain, &domain->stats.exchange_seconds, start, halo->outcome);
}

/* A peer that has failed reports its own cause at the next agreed call. */
static cells_status check_peers(cells_domain *domain)
{
    const cells_peers *peers = &domain->halo.peers;
    cells_status status = CELLS_OK;
    for (int p = 0; p < peers->count; p++) {
        const cells_peer *peer = &cells_peer_list(peers)[p];
        if (peer->fault == CELLS_PEER_DISAGREES)
            return cells_defer(domain, FAIL(domain->ctx, CELLS_ERROR_ARGUMENT,
                                            "ranks %d and %d disagree on the fields or the "
                                            "direction of a halo exchange",
                                            domain->rank, peer->rank));
        if (peer->fault == CELLS_PEER_FAILED)
            status = FAIL(domain->ctx, CELLS_ERROR_STALE,
                          "the halo exchange failed on rank %d; the next agreed call says why",
                          peer->rank);
    }
    return status;
}

static cells_status add_ghosts(cells_domain *domain)
{
    cells_context *ctx = domain->ctx;
    const cells_halo *halo = &domain->halo;
    for (int f = 0; f < domain->messages.column_count; f++) {
        const cells_field field = cells_column_field(domain, f);
        const cells_add_ghosts_job job = {.to = field,
                                          .local = cells_entries_from(field, halo->owned),
                                          .remote = cells_column_view(domain, f, CELLS_SENT),
                                          .sources = halo->sources.data,
                                          .slots = halo->slots.data,
                                          .local_count = (int32_t)halo->local,
                                          .count = halo->local + halo->peers.sent};
        TRY(ctx->backend->add_ghosts(ctx, &job));
    }
    return CELLS_OK;
}

static cells_status end(cells_domain *domain, cells_direction direction)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    cells_halo *halo = &domain->halo;
    if (halo->under_way != direction)
        return FAIL(domain->ctx, CELLS_ERROR_STALE, "no %s exchange has begun",
                    direction == CELLS_FORWARD ? "forward" : "reverse");
    const double start = cells_begin_timed(domain, "cells halo receive");
    halo->under_way = CELLS_IDLE;
    cells_status status = cells_defer(domain, cells_finish_messages(domain, &halo->peers));
    if (halo->outcome != CELLS_OK)
        status = FAIL(domain->ctx, halo->outcome, "%s", halo->outcome_message);
    THEN(status, check_peers(domain));
    THEN(status, cells_defer(domain, direction == CELLS_FORWARD ? fill_ghosts(domain, false)
                                                                : add_ghosts(domain)));
    return cells_end_timed(domain, &domain->stats.exchange_seconds, start, status);
}

static cells_status exchange(cells_domain *domain, cells_direction direction,
                             const cells_field *fields, int field_count)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_check_idle(domain));
    begin(domain, direction, fields, field_count); /* the second half reports its failure */
    return end(domain, direction);
}

cells_status cells_halo_forward(cells_domain *domain, const cells_field *fields, int field_count)
{
    return exchange(domain, CELLS_FORWARD, fields, field_count);
}

cells_status cells_halo_forward_begin(cells_domain *domain, const cells_field *fields,
                                      int field_count)
{
    return begin(domain, CELLS_FORWARD, fields, field_count);
}

cells_status cells_halo_forward_end(cells_domain *domain)
{
    return end(domain, CELLS_FORWARD);
}

cells_status cells_halo_reverse(cells_domain *domain, const cells_field *fields, int field_count)
{
    return exchange(domain, CELLS_REVERSE, fields, field_count);
}

cells_status cells_halo_reverse_begin(cells_domain *domain, const cells_field *fields,
                                      int field_count)
{
    return begin(domain, CELLS_REVERSE, fields, field_count);
}

cells_status cells_halo_reverse_end(cells_domain *domain)
{
    return end(domain, CELLS_REVERSE);
}
