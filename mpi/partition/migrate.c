#include "mpi/partition/migrate.h"
#include "mpi/comm/ragged.h"
#include "mpi/partition/bounds.h"
#include "mpi/partition/groups.h"
#include "src/args/overlap.h"

#include <math.h>

#define BUFFERS(m) &(m)->peers.list, &(m)->routes, &(m)->merged

void cells_migration_init(cells_partition *partition, cells_messages *messages, cells_migration *m)
{
    *m = (cells_migration){partition->comm, partition, messages,
                           .peers.list.space = CELLS_SPACE_HOST};
}

void cells_migration_free(cells_migration *m)
{
    cells_index_free(m->comm->ctx, &m->index);
    RELEASE_BUFFERS(m->comm->ctx, BUFFERS(m));
}

size_t cells_migration_bytes(const cells_migration *m)
{
    return BYTES_OF_BUFFERS(BUFFERS(m));
}

/* Groups the particles by where they go, and names the peers that they go to. */
static cells_status find_routes(cells_migration *m, const cells_global_bounds *bounds)
{
    cells_context *ctx = m->comm->ctx;
    m->peers.count = 0;
    m->staying = m->before = bounds->particles.owned;
    if (m->comm->ranks == 1 && !bounds->destinations)
        return CELLS_OK;

    TRY(cells_reserve(ctx, &ctx->workspace, (size_t)m->before * sizeof(uint32_t)));
    TRY(cells_reserve(ctx, &m->routes, (size_t)m->before * sizeof(int32_t)));
    cells_find_owners_job job = {.positions = bounds->particles.positions,
                                 .destinations = bounds->destinations,
                                 .rank = m->comm->rank,
                                 .count = m->before,
                                 .keys = ctx->workspace.data};
    TRY(cells_upload_tree(m->partition, m->partition->cuts.data, &job.tree));
    TRY(ctx->backend->find_owners(ctx, &job));
    cells_runs runs;
    TRY(cells_group_by_key(&m->comm->scratch, job.keys, m->before, m->comm->ranks + 2,
                           m->routes.data, &runs));
    m->staying = 0;
    for (int32_t r = 0; r < runs.count; r++) {
        const cells_peer peer = {.rank = (int)runs.keys[r] - 1, .sent = cells_run_length(&runs, r)};
        if (peer.rank < 0)
            m->staying = peer.sent;
        else if (peer.rank < m->comm->ranks)
            TRY(cells_add_peer(ctx, &m->peers, peer));
    }
    return CELLS_OK;
}

/* With radii, any size near theirs will do. A power of two seldom changes. */
static double cell_size(const cells_migration *m, const cells_global_bounds *bounds)
{
    const double width = m->partition->options->cutoff + m->partition->options->skin;
    const double typical = sqrt(bounds->smallest) * sqrt(bounds->largest);
    const double size = typical > width ? exp2(round(log2(typical))) : width;
    return size >= 1e-100 && size <= 1e100 ? size : 0; /* A list's cutoff has this range. */
}

cells_status cells_plan_migration(cells_migration *m, cells_status status,
                                  const cells_particles *particles, const int32_t *destinations)
{
    static const char call[] = "cells_migrate_plan";
    cells_global_bounds bounds = {.destinations = destinations};
    m->planned = false;
    TRY(cells_find_global_bounds(m->partition, call, status, particles, &bounds));
    status = cells_discover_peers(m->comm, &m->peers, find_routes(m, &bounds));
    cells_total_peers(&m->peers);
    THEN(status, cells_check_count(m->comm->ctx, "the count of particles after migration",
                                   cells_count_after(m)));
    TRY(cells_comm_agree(m->comm, call, status, NULL));
    m->planned = true;
    m->cell_size = m->partition->options->keep_order ? 0 : cell_size(m, &bounds);
    return CELLS_OK;
}

static cells_status check_plan(const cells_migration *m)
{
    TRY(cells_check_idle(m->comm));
    if (!m->planned)
        return FAIL(m->comm->ctx, CELLS_ERROR_STALE,
                    "there is no migration plan: call cells_migrate_plan before each migration");
    return CELLS_OK;
}

static cells_status check_ragged(const cells_migration *m, const cells_migrants *migrants)
{
    cells_context *ctx = m->comm->ctx;
    if (migrants->ragged_count < 0 || (migrants->ragged_count > 0 && !migrants->ragged))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the ragged fields are NULL, or their count is negative");
    for (int r = 0; r < migrants->ragged_count; r++) {
        bool named_before = false;
        for (int earlier = 0; earlier < r; earlier++)
            named_before |= migrants->ragged[earlier] == migrants->ragged[r];
        if (!migrants->ragged[r] || named_before)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "ragged field %d is NULL, or is named twice", r);
        TRY(cells_check_ragged(migrants->ragged[r], m->before));
    }
    return CELLS_OK;
}

/* Returns the particles that stay and then those for each peer, or NULL if all stay. */
static const int32_t *routes_of(const cells_migration *m)
{
    return m->staying < m->before ? m->routes.data : NULL;
}

static cells_status pack(cells_migration *m, const cells_field *fields, int field_count)
{
    cells_context *ctx = m->comm->ctx;
    const int64_t after = cells_count_after(m);
    TRY(cells_check_exchanged(ctx, fields, field_count, after > m->before ? after : m->before));
    TRY(cells_lay_out_record(m->comm->ctx, &m->messages->record, fields, field_count));
    TRY(cells_reserve_records(m->messages, &m->peers, m->messages->record.width));
    size_t widest = 0;
    for (int f = 0; f < field_count; f++)
        if (cells_entry_bytes(&fields[f]) > widest)
            widest = cells_entry_bytes(&fields[f]);
    TRY(cells_reserve(ctx, &m->merged, (size_t)after * widest));
    for (int f = 0; f < field_count && m->peers.sent; f++)
        TRY(cells_gather(ctx, cells_message_column(m->messages, f, CELLS_SENT), fields[f],
                         (const int32_t *)m->routes.data + m->staying, m->peers.sent));
    return CELLS_OK;
}

static cells_field merged_view(const cells_migration *m, cells_field field)
{
    return cells_packed(m->merged.data, field.type, field.components);
}

/* Merges field f of the particles that stay with that of those that have arrived. */
static cells_status merge(cells_migration *m, int f)
{
    const cells_field field = cells_column_field(&m->messages->record, f),
                      merged = merged_view(m, field);
    TRY(cells_gather(m->comm->ctx, merged, field, routes_of(m), m->staying));
    return cells_gather(m->comm->ctx, cells_entries_from(merged, m->staying),
                        cells_message_column(m->messages, f, CELLS_RECEIVED), NULL,
                        m->peers.received);
}

/* Merges field f, which holds the positions, and finds their cell order. Particles that are past
 * the limits of a list can migrate all the same, in no such order. */
static cells_status find_order(cells_migration *m, int f, const int32_t **order)
{
    cells_context *ctx = m->comm->ctx;
    TRY(merge(m, f));
    cells_problem problem = {.cutoff = m->cell_size, .owned = cells_count_after(m)};
    const cells_point_set merged = {
        .positions = merged_view(m, cells_column_field(&m->messages->record, f))};
    cells_lattice lattice;
    TRY(cells_make_lattice(ctx, &m->partition->box, merged.positions.components, &lattice));
    cells_orient(&lattice, &m->partition->box, false, &problem.orientation);
    TRY(cells_index_set_input(ctx, &m->index, &problem, &merged));
    const cells_status status = cells_index_order(ctx, &m->index, &m->cached_bounds);
    if (status == CELLS_OK)
        *order = m->index.particles.order;
    return status == CELLS_ERROR_LIMIT ? CELLS_OK : status;
}

/* Puts the rows in a ragged field's spare store into the given order, by way of the messages'
 * store. */
static cells_status order_ragged(cells_migration *m, cells_ragged *ragged, const int32_t *order)
{
    cells_ragged_store *ordered = &m->messages->outgoing;
    const cells_ragged_store unordered = ragged->spare;
    ordered->size = (cells_ragged_size){0, 0};
    TRY(cells_ragged_append(ragged, ordered, &unordered, order, unordered.size.rows,
                            unordered.size.entries));
    ragged->spare = *ordered;
    *ordered = unordered;
    return CELLS_OK;
}

/* Writes the fields back, starting with field `first`. With an order, that one is merged already.
 */
static cells_status commit(cells_migration *m, const cells_field *fields, int first,
                           const int32_t *order)
{
    const int count = m->messages->record.column_count;
    m->planned = false;
    m->migrated += m->peers.sent;
    if (!order && m->staying == m->before && m->peers.received == 0)
        return CELLS_OK;
    for (int k = 0; k < count; k++) {
        const int f = (first + k) % count;
        if (cells_is_member(fields, count, f))
            continue;
        if (k > 0 || !order)
            TRY(merge(m, f));
        TRY(cells_gather(m->comm->ctx, fields[f], merged_view(m, fields[f]), order,
                         cells_count_after(m)));
    }
    return CELLS_OK;
}

cells_status cells_pack_migrants(cells_migration *m, const cells_migrants *migrants)
{
    cells_status status = check_plan(m);
    THEN(status, check_ragged(m, migrants));
    for (int r = 0; r < migrants->ragged_count && status == CELLS_OK; r++) {
        cells_ragged *ragged = migrants->ragged[r];
        const cells_ragged_transfer transfer = {"cells_migrate_ragged", &m->peers,  ragged,
                                                routes_of(m),           m->staying, &ragged->spare};
        ragged->spare.size = (cells_ragged_size){0, 0};
        TRY(cells_transfer_ragged(m->messages, &transfer, CELLS_OK));
    }
    THEN(status, pack(m, migrants->fields, migrants->field_count));
    cells_consensus consensus = {.hashes[CELLS_SAME_FIELDS] = m->messages->record.hash};
    return cells_comm_agree(m->comm, "cells_migrate", status, &consensus);
}

/* Returns the first field that is marked as a position, or the count of fields. */
static int first_position(const cells_migrants *migrants)
{
    int f = 0;
    while (f < migrants->field_count && !migrants->fields[f].is_position)
        f++;
    return f;
}

bool cells_migration_orders(const cells_migration *m, const cells_migrants *migrants)
{
    return m->cell_size > 0 && first_position(migrants) < migrants->field_count;
}

cells_status cells_unpack_migrants(cells_migration *m, cells_status status,
                                   const cells_migrants *migrants)
{
    const int positions = first_position(migrants);
    const int32_t *order = NULL;
    if (cells_migration_orders(m, migrants))
        THEN(status, find_order(m, positions, &order));
    for (int r = 0; r < migrants->ragged_count && order; r++)
        THEN(status, order_ragged(m, migrants->ragged[r], order));
    TRY(cells_comm_agree(m->comm, "cells_migrate", status, NULL));
    for (int r = 0; r < migrants->ragged_count; r++)
        cells_ragged_take_spare(migrants->ragged[r]);
    return cells_defer(m->comm, commit(m, migrants->fields, positions, order));
}
