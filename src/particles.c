/* What the library does to the caller's arrays on request: wrapping, reordering, finding IDs. */
#include "kernels/common/atomic.h"
#include "src/args/overlap.h"
#include "src/geometry/box.h"

static cells_status check_wrap(cells_context *ctx, cells_wrap_job job)
{
    uint64_t fault;
    TRY(cells_reserve(ctx, &ctx->workspace, sizeof fault));
    job.fault = ctx->workspace.data;
    TRY(cells_fill(ctx, job.fault, 0, sizeof fault));
    TRY(ctx->backend->wrap(ctx, &job));
    TRY(cells_download(ctx, &fault, job.fault, sizeof fault));
    if (!fault)
        return CELLS_OK;
    return cells_refuse_position(ctx, "particle", &job.positions, cells_noted_index(fault),
                                 "is too many boxes away to count");
}

cells_status cells_wrap(cells_context *ctx, const cells_box *box, cells_field positions,
                        int64_t count, const cells_field *images)
{
    REQUIRE(ctx, box);
    cells_wrap_job job = {.positions = positions, .count = count};
    TRY(cells_check_count(ctx, "the count", count));
    TRY(cells_check_positions(ctx, &positions, count));
    TRY(cells_lattice_of(ctx, box, positions.components, &job.lattice));
    if (images) {
        TRY(cells_check_integers(ctx, "images", images, positions.components, count));
        REQUIRE(ctx, images->type == CELLS_I32);
        job.images = *images;
    }
    TRY(check_wrap(ctx, job));
    return ctx->backend->wrap(ctx, &job);
}

cells_status cells_reorder(cells_context *ctx, const int32_t *order, int64_t count,
                           const cells_field *fields, int field_count)
{
    REQUIRE(ctx, order || count == 0);
    TRY(cells_check_count(ctx, "the count", count));
    TRY(cells_check_moved(ctx, fields, field_count, count));
    for (int f = 0; f < field_count; f++)
        TRY(cells_reserve(ctx, &ctx->workspace, (size_t)count * cells_entry_bytes(&fields[f])));
    for (int f = 0; f < field_count; f++) {
        if (cells_is_member(fields, field_count, f))
            continue;
        const cells_field gathered =
            cells_packed(ctx->workspace.data, fields[f].type, fields[f].components);
        TRY(cells_gather(ctx, gathered, fields[f], order, count));
        TRY(cells_gather(ctx, fields[f], gathered, NULL, count));
    }
    return CELLS_OK;
}

cells_status cells_find_ids(cells_context *ctx, cells_field ids, int64_t count, cells_field wanted,
                            int64_t wanted_count, int32_t *indices)
{
    REQUIRE(ctx, indices || wanted_count == 0);
    TRY(cells_check_count(ctx, "the count", count));
    TRY(cells_check_count(ctx, "the wanted count", wanted_count));
    TRY(cells_check_integers(ctx, "ids", &ids, 1, count));
    TRY(cells_check_integers(ctx, "the wanted IDs", &wanted, 0, wanted_count));
    TRY(cells_reserve(ctx, &ctx->workspace, (size_t)count * 12 + 1));
    uint64_t *keys = ctx->workspace.data;
    int32_t *key_indices = (int32_t *)(keys + count);
    TRY(ctx->backend->pack_ids(ctx, &(cells_pack_ids_job){ids, count, keys}));
    TRY(ctx->backend->sort(ctx, &(cells_sort_job){.keys = keys,
                                                  .sorted_keys = keys,
                                                  .sorted_values = key_indices,
                                                  .key_bytes = 8,
                                                  .value_bytes = 4,
                                                  .end_bit = 8 * (int)cells_type_size(ids.type),
                                                  .count = count,
                                                  .scratch = &ctx->scratch}));
    return ctx->backend->look_up_ids(
        ctx, &(cells_look_up_ids_job){keys, key_indices, count, wanted, wanted_count, indices});
}
