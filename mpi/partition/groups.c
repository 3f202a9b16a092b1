#include "mpi/partition/groups.h"

cells_status cells_group_by_key(cells_scratch *scratch, uint32_t *keys, int64_t count,
                                int64_t bound, int32_t *order, cells_runs *runs)
{
    cells_context *ctx = scratch->ctx;
    *runs = (cells_runs){0};
    if (count == 0)
        return CELLS_OK;
    const int64_t most = count < bound ? count : bound;
    TRY(cells_reserve(ctx, &scratch->pinned, (size_t)(2 * most + 1) * sizeof(int32_t)));
    int32_t *found = scratch->pinned.data, *ends = found + 1, *run_keys = ends + most;
    int bits = 1;
    while (INT64_C(1) << bits < bound)
        bits++;
    TRY(ctx->backend->sort(ctx, &(cells_sort_job){.keys = keys,
                                                  .sorted_keys = keys,
                                                  .sorted_values = order,
                                                  .key_bytes = sizeof *keys,
                                                  .value_bytes = sizeof *order,
                                                  .end_bit = bits,
                                                  .count = count,
                                                  .scratch = &ctx->scratch}));
    TRY(ctx->backend->find_buffer_offsets(ctx,
                                          &(cells_buffer_offsets_job){.keys = keys,
                                                                      .key_bytes = sizeof *keys,
                                                                      .count = count,
                                                                      .run_keys = run_keys,
                                                                      .offsets = ends,
                                                                      .run_count = found,
                                                                      .scratch = &ctx->scratch}));
    TRY(cells_synchronize(ctx));
    *runs = (cells_runs){*found, (const uint32_t *)run_keys, ends};
    return CELLS_OK;
}
