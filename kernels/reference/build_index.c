#include "kernels/reference/build_index.h"

static cells_status sort_by_key(cells_context *ctx, const cells_build_index_job *job)
{
    const cells_make_keys_job *keys = &job->keys;
    return ctx->backend->sort(ctx, &(cells_sort_job){.keys = keys->keys,
                                                     .sorted_keys = keys->keys,
                                                     .sorted_values = job->order,
                                                     .key_bytes = keys->key_bytes,
                                                     .value_bytes = sizeof *job->order,
                                                     .end_bit = job->key_bits,
                                                     .count = keys->count,
                                                     .scratch = &keys->state->scratch});
}

static cells_status build_compact_table(cells_context *ctx, const cells_build_index_job *job)
{
    const cells_make_keys_job *keys = &job->keys;
    return ctx->backend->construct_index_unique(
        ctx, &(cells_index_unique_job){.keys = keys->keys,
                                       .key_bytes = keys->key_bytes,
                                       .count = keys->count,
                                       .unique_keys = job->table.keys,
                                       .starts = job->table.starts,
                                       .unique_count = job->table.key_count,
                                       .scratch = &keys->state->scratch});
}

/* Bounds the levels from the leaves up. */
static cells_status build_tree(cells_context *ctx, const cells_build_index_job *job)
{
    cells_bound_nodes_job level = {
        .points = job->points, .radii = job->radii, .count = job->keys.count};
    for (int l = 0; l < job->levels; l++) {
        level.children = level.nodes;
        level.below = level.count;
        level.nodes = job->nodes + job->level_starts[l];
        level.count = job->level_starts[l + 1] - job->level_starts[l];
        TRY(ctx->backend->bound_nodes(ctx, &level));
    }
    return CELLS_OK;
}

cells_status cells_build_index_by_sorting(cells_context *ctx, const cells_build_index_job *job)
{
    TRY(ctx->backend->make_keys(ctx, &job->keys));
    TRY(sort_by_key(ctx, job));
    if (!job->points)
        return CELLS_OK;
    if (job->table.starts)
        TRY(build_compact_table(ctx, job));
    TRY(ctx->backend->arrange(ctx, job));
    if (job->keys.blocks.numbers)
        TRY(ctx->backend->find_blocks(ctx, job));
    if (job->keys.blocks.hashed && job->keys.count > 1)
        TRY(ctx->backend->mark_collisions(
            ctx, &(cells_mark_collisions_job){job->keys.blocks, job->keys.count - 1}));
    return build_tree(ctx, job);
}
