/* A list's rows are split into the interior, which needs no other rank's ghosts, and the boundary.
 */
#include "mpi/halo/halo.h"
#include "mpi/partition/groups.h"
#include "src/args/field.h"

#include <inttypes.h>

cells_status cells_split_rows(cells_halo *halo, const cells_rows *rows, const int32_t **order,
                              int64_t *interior)
{
    cells_context *ctx = halo->comm->ctx;
    TRY(cells_check_planned(halo));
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
    TRY(cells_reserve(ctx, &halo->split_order, bytes));
    uint32_t *keys = ctx->workspace.data;
    int32_t *permutation = (int32_t *)((char *)keys + bytes);
    TRY(cells_fill(ctx, keys, 0, bytes));
    TRY(ctx->backend->mark_boundary(
        ctx, &(cells_mark_boundary_job){rows->order, halo->near.data, rows->stride,
                                        (int32_t)halo->owned, rows->count, keys}));
    cells_runs runs;
    TRY(cells_group_by_key(&halo->comm->scratch, keys, rows->count, 2, permutation, &runs));
    TRY(cells_gather(ctx, cells_packed(halo->split_order.data, CELLS_I32, 1),
                     cells_packed(rows->order, CELLS_I32, 1), permutation, rows->count));
    *order = halo->split_order.data;
    *interior = runs.keys[0] == 0 ? runs.ends[0] : 0;
    return CELLS_OK;
}
