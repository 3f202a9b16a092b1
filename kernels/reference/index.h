/* The reference steps of building an index, with one thread for each point, cell or node. */
#ifndef CELLS_REFERENCE_INDEX_H
#define CELLS_REFERENCE_INDEX_H

#include "kernels/common/binning.h"

CELLS_INLINE void make_key(const cells_make_keys_job *job, int64_t k)
{
    double block[3], bounds[CELLS_BOUNDS];
    for (int b = 0; b < CELLS_BOUNDS; b++)
        bounds[b] = -HUGE_VAL;
    const cells_point point = cells_bin_point(job, k, block, bounds);
    for (int b = 0; b < CELLS_BOUNDS; b++)
        cells_atomic_max_32(&job->counters->bounds[b], cells_bound_word(job, b, bounds[b]));
    if (job->keys)
        cells_set_word(job->keys, job->key_bytes, k,
                       cells_point_key(job, (int32_t)k, &point, block));
}

CELLS_INLINE void store_point(const cells_build_index_job *job, int64_t t)
{
    double block[3], unused[CELLS_BOUNDS] = {0};
    const int32_t k = job->order[t];
    cells_point point = cells_bin_point(&job->keys, k, block, unused);
    point.index = k;
    if (cells_is_hidden(&job->keys, k))
        point.at[0] = CELLS_NOWHERE;
    job->points[t] = point;
    if (job->radii)
        job->radii[t] = cells_fixed_point_radius(&job->keys, k);
}

CELLS_INLINE void store_dense_start(const cells_build_index_job *job, int64_t cell)
{
    const cells_cell_table *table = &job->table;
    table->dense_starts[cell] = table->starts[cells_lower_bound(table->keys, job->keys.key_bytes,
                                                                *table->key_count, (uint64_t)cell)];
}

CELLS_PARALLEL_FOR(reference_make_keys, cells_make_keys_job, make_key, job->count)
CELLS_PARALLEL_FOR(store_points, cells_build_index_job, store_point, job->keys.count)
CELLS_PARALLEL_FOR(store_dense_starts, cells_build_index_job, store_dense_start,
                   job->table.dense_cells + 1)
CELLS_PARALLEL_FOR(reference_find_blocks, cells_build_index_job, cells_find_blocks_item,
                   job->keys.count)
CELLS_PARALLEL_FOR(reference_mark_collisions, cells_mark_collisions_job, cells_mark_collisions_item,
                   job->count)
CELLS_PARALLEL_FOR(reference_bound_nodes, cells_bound_nodes_job, cells_bound_nodes_item, job->count)

static cells_status reference_arrange(cells_context *ctx, const cells_build_index_job *job)
{
    TRY(store_points(ctx, job));
    if (job->table.dense_starts)
        TRY(store_dense_starts(ctx, job));
    return cells_fill(ctx, job->scan_state, 0, (size_t)job->scan_state_words * sizeof(uint64_t));
}

#endif
