/* Migration. The caller's arrays change only in the last step, which needs no more memory and no
 * messages, and begins once all ranks have agreed that everything has arrived. */
#include "mpi/cuts.h"
#include "mpi/groups.h"
#include "src/args/overlap.h"

#include <math.h>

/* Groups the particles by where they go, and names the peers that they go to. */
static cells_status route(cells_domain *domain, const cells_survey *survey)
{
    cells_context *ctx = domain->ctx;
    cells_migration *m = &domain->migration;
    m->peers.count = 0;
    m->staying = m->before = survey->particles.owned;
    if (domain->ranks == 1 && !survey->destinations)
        return CELLS_OK;

    TRY(cells_reserve(ctx, &ctx->workspace, (size_t)m->before * sizeof(uint32_t)));
    TRY(cells_reserve(ctx, &m->routes, (size_t)m->before * sizeof(int32_t)));
    cells_find_owners_job job = {.positions = survey->particles.positions,
                                 .destinations = survey->destinations,
                                 .rank = domain->rank,
                                 .count = m->before,
                                 .keys = ctx->workspace.data};
    TRY(cells_upload_tree(domain, survey, domain->cuts.data, &job.tree));
    TRY(ctx->backend->find_owners(ctx, &job));
    cells_runs runs;
    TRY(cells_group_by_key(domain, job.keys, m->before, domain->ranks + 2, m->routes.data, &runs));
    m->staying = 0;
    for (int32_t r = 0; r < runs.count; r++) {
        const cells_peer peer = {.rank = (int)runs.keys[r] - 1, .sent = cells_run_length(&runs, r)};
        if (peer.rank < 0)
            m->staying = peer.sent;
        else if (peer.rank < domain->ranks)
            TRY(cells_add_peer(ctx, &m->peers, peer));
    }
    return CELLS_OK;
}

/* With radii, any size near theirs will do. A power of two seldom changes. */
static double cell_size(const cells_domain *domain, const cells_survey *survey)
{
    const double width = domain->options.cutoff + domain->options.skin;
    const double typical = sqrt(survey->smallest) * sqrt(survey->largest);
    const double size = typical > width ? exp2(round(log2(typical))) : width;
    return size >= 1e-100 && size <= 1e100 ? size : 0; /* as a list's cutoff is */
}

cells_status cells_migrate_plan(cells_domain *domain, const cells_particles *particles,
                                const int32_t *destinations, int64_t *owned)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    const double start = cells_begin_timed(domain, "cells migrate plan");
    cells_migration *m = &domain->migration;
    cells_survey survey = {.destinations = destinations};
    m->planned = false;
    cells_status status =
        cells_take_survey(domain, __func__, GIVEN(domain, owned), particles, &survey);
    if (status == CELLS_OK) {
        status = cells_meet_peers(domain, &m->peers, route(domain, &survey));
        cells_total_peers(&m->peers);
        THEN(status, cells_check_count(domain->ctx, "the count of particles after migration",
                                       m->staying + m->peers.received));
        status = cells_concur(domain, __func__, status, NULL);
    }
    if (status == CELLS_OK && owned) {
        m->planned = true;
        m->cell_size = domain->options.keep_order ? 0 : cell_size(domain, &survey);
        *owned = m->staying + m->peers.received;
    }
    return cells_end_timed(domain, &domain->stats.migrate_seconds, start, status);
}

static cells_status prepare(cells_domain *domain, const cells_field *fields, int field_count)
{
    cells_context *ctx = domain->ctx;
    cells_migration *m = &domain->migration;
    TRY(cells_check_idle(domain));
    if (!m->planned)
        return FAIL(ctx, CELLS_ERROR_STALE,
                    "there is no migration plan: call cells_migrate_plan before each migration");
    const int64_t after = m->staying + m->peers.received;
    TRY(cells_check_exchanged(ctx, fields, field_count, after > m->before ? after : m->before));
    TRY(cells_lay_out(domain, fields, field_count));
    TRY(cells_reserve_records(domain, &m->peers, domain->messages.width));
    size_t widest = 0;
    for (int f = 0; f < field_count; f++)
        if (cells_entry_bytes(&fields[f]) > widest)
            widest = cells_entry_bytes(&fields[f]);
    TRY(cells_reserve(ctx, &m->stage, (size_t)after * widest));
    for (int f = 0; f < field_count && m->peers.sent; f++)
        TRY(cells_gather(ctx, cells_column_view(domain, f, CELLS_SENT), fields[f],
                         (const int32_t *)m->routes.data + m->staying, m->peers.sent));
    return CELLS_OK;
}

static cells_field stage_of(const cells_domain *domain, cells_field field)
{
    return cells_packed(domain->migration.stage.data, field.type, field.components);
}

/* Copies to the stage field f of the particles that stay, then of those that have arrived. */
static cells_status stage(cells_domain *domain, int f)
{
    const cells_migration *m = &domain->migration;
    const cells_field field = cells_column_field(domain, f), staged = stage_of(domain, field);
    TRY(cells_gather(domain->ctx, staged, field, m->staying < m->before ? m->routes.data : NULL,
                     m->staying));
    return cells_gather(domain->ctx, cells_entries_from(staged, m->staying),
                        cells_column_view(domain, f, CELLS_RECEIVED), NULL, m->peers.received);
}

/* Stages field f, which holds the positions, and finds their cell order. Particles that are past
 * the limits of a list can migrate all the same, in no such order. */
static cells_status find_order(cells_domain *domain, int f, const int32_t **order)
{
    cells_migration *m = &domain->migration;
    if (!m->order || m->order_size != m->cell_size) {
        const cells_list_options options = {
            .size = sizeof options, .cutoff = m->cell_size, .layout = CELLS_ROWS_COUNTS};
        cells_list_destroy(m->order);
        m->order_size = m->cell_size;
        TRY(cells_list_create(domain->ctx, &options, &m->order));
    }
    TRY(stage(domain, f));
    const cells_particles staged = {.size = sizeof staged,
                                    .owned = m->staying + m->peers.received,
                                    .box = domain->box,
                                    .positions = stage_of(domain, cells_column_field(domain, f))};
    const cells_status status = cells_list_order(m->order, &staged, order);
    return status == CELLS_ERROR_LIMIT ? CELLS_OK : status;
}

/* Writes the fields back, from field `first` on and round. With an order, that one is staged. */
static cells_status commit(cells_domain *domain, const cells_field *fields, int first,
                           const int32_t *order)
{
    cells_migration *m = &domain->migration;
    const int count = domain->messages.column_count;
    m->planned = false;
    cells_stamp_retire(domain->ctx, &domain->halo.stamp);
    domain->stats.migrated += m->peers.sent;
    if (!order && m->staying == m->before && m->peers.received == 0)
        return CELLS_OK;
    for (int k = 0; k < count; k++) {
        const int f = (first + k) % count;
        if (cells_is_member(fields, count, f))
            continue;
        if (k > 0 || !order)
            TRY(stage(domain, f));
        TRY(cells_gather(domain->ctx, fields[f], stage_of(domain, fields[f]), order,
                         m->staying + m->peers.received));
    }
    return CELLS_OK;
}

cells_status cells_migrate(cells_domain *domain, const cells_field *fields, int field_count)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    const double start = cells_begin_timed(domain, "cells migrate");
    cells_domain_stats *stats = &domain->stats;
    cells_ballot ballot = {{0}, {0}};
    cells_status status = prepare(domain, fields, field_count);
    ballot.hashes[CELLS_SAME_FIELDS] = domain->messages.hash;
    status = cells_concur(domain, __func__, status, &ballot);
    if (status != CELLS_OK)
        return cells_end_timed(domain, &stats->migrate_seconds, start, status);
    status = cells_send_records(domain, &domain->migration.peers, CELLS_OK);
    cells_end_timed(domain, &stats->migrate_seconds, start, status);

    const double arrived = cells_begin_timed(domain, "cells order");
    int positions = 0;
    while (positions < field_count && !fields[positions].is_position)
        positions++;
    const bool orders = positions < field_count && domain->migration.cell_size > 0;
    const int32_t *order = NULL;
    if (orders)
        THEN(status, find_order(domain, positions, &order));
    status = cells_concur(domain, __func__, status, NULL);
    THEN(status, cells_defer(domain, commit(domain, fields, positions, order)));
    return cells_end_timed(domain, orders ? &stats->order_seconds : &stats->migrate_seconds,
                           arrived, status);
}
