/* What the library does to the caller's arrays on request: wrapping, reordering, finding IDs. */
#include "src/args/overlap.h"
#include "src/geometry/shear.h"

/* Completes a job that has its fields and its count. A first pass only checks the particles, so
 * that a failure changes none. */
static cells_status wrap(cells_context *ctx, const cells_box *box, const cells_field *images,
                         cells_wrap_job job)
{
    TRY(cells_check_count(ctx, "the count", job.count));
    TRY(cells_check_positions(ctx, &job.positions, job.count));
    TRY(cells_make_lattice(ctx, box, job.positions.components, &job.lattice));
    if (images) {
        TRY(cells_check_integers(ctx, "images", images, job.positions.components, job.count));
        if (images->type != CELLS_I32)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "images must be CELLS_I32");
        job.images = *images;
    }
    int64_t invalid;
    TRY(cells_begin_fault(ctx, &job.fault));
    TRY(ctx->backend->wrap(ctx, &job));
    TRY(cells_fetch_fault(ctx, job.fault, &invalid));
    if (invalid >= 0)
        return cells_refuse_position(ctx, "particle", &job.positions, invalid,
                                     "is too many boxes away to count");
    job.fault = NULL;
    return ctx->backend->wrap(ctx, &job);
}

cells_status cells_wrap(cells_context *ctx, const cells_box *box, cells_field positions,
                        int64_t count, const cells_field *images)
{
    REQUIRE(ctx, box);
    return wrap(ctx, box, images, (cells_wrap_job){.positions = positions, .count = count});
}

cells_status cells_shear_wrap(cells_context *ctx, const cells_shear *shear, const cells_box *box,
                              cells_field positions, cells_field velocities, int64_t count,
                              const cells_field *images)
{
    REQUIRE(ctx, box);
    cells_wrap_job job = {.positions = positions, .velocities = velocities, .count = count};
    TRY(cells_check_velocities(ctx, &velocities, positions.components, count));
    TRY(cells_box_rate(ctx, shear, box, &job.rate));
    return wrap(ctx, box, images, job);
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
    TRY(ctx->backend->widen_ids(ctx, &(cells_widen_ids_job){ids, count, keys}));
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
