/* The split of a list's rows into interior and boundary. */
#include "mpi/groups.h"

#include <inttypes.h>

static cells_status split(cells_domain *domain, const cells_rows *rows, const int32_t **order,
                          int64_t *interior)
{
    cells_context *ctx = domain->ctx;
    cells_halo *halo = &domain->halo;
    TRY(cells_check_halo(domain));
    if (rows->count != halo->owned && rows->count != halo->owned + halo->particles.ghosts)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the list has %" PRId64 " rows, and the halo plan %" PRId64 " particles; build "
                    "it on cells_domain_particles",
                    rows->count, halo->owned);
    if (halo->peers.received == 0 || rows->count == 0) {
        *order = rows->order;
        *interior = rows->count;
        return CELLS_OK;
    }

    const size_t bytes = cells_aligned((size_t)rows->count * sizeof(int32_t));
    TRY(cells_reserve(ctx, &ctx->workspace, 2 * bytes));
    TRY(cells_reserve(ctx, &halo->split, bytes));
    uint32_t *keys = ctx->workspace.data;
    int32_t *places = (int32_t *)((char *)keys + bytes);
    TRY(cells_fill(ctx, keys, 0, bytes));
    TRY(ctx->backend->mark_boundary(
        ctx, &(cells_mark_boundary_job){rows->order, halo->near.data, rows->stride,
                                        (int32_t)halo->owned, rows->count, keys}));
    cells_runs runs;
    TRY(cells_group_by_key(domain, keys, rows->count, 2, places, &runs));
    TRY(cells_gather(ctx, cells_packed(halo->split.data, CELLS_I32, 1),
                     cells_packed(rows->order, CELLS_I32, 1), places, rows->count));
    *order = halo->split.data;
    *interior = runs.keys[0] == 0 ? runs.ends[0] : 0;
    return CELLS_OK;
}

cells_status cells_halo_split(cells_domain *domain, const cells_rows *rows, const int32_t **order,
                              int64_t *interior)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    const double start = cells_begin_timed(domain, "cells halo split");
    cells_status status = GIVEN(domain, rows && order && interior);
    THEN(status, split(domain, rows, order, interior));
    return cells_end_timed(domain, &domain->stats.plan_seconds, start, cells_defer(domain, status));
}
