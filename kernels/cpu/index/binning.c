/* Binning, in which the threads share the points evenly. make_keys leaves the located points in the
 * state's memory, and arrange gathers them from there. */
#include "kernels/common/binning.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd.h"

enum {
    PREFETCHED_POINTS = 128 /* So many cover the latency of a read from memory. */
};

cells_status cells_cpu_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    const cells_simd simd = cells_simd_of(ctx);
    if (job->keys)
        TRY(cells_reserve(ctx, &job->state->memory, (size_t)job->count * sizeof(cells_point)));
    double bounds[CELLS_BOUNDS];
    for (int b = 0; b < CELLS_BOUNDS; b++)
        bounds[b] = -INFINITY;
#pragma omp parallel num_threads(cells_threads_for(ctx, job->count)) reduction(max : bounds)
    {
        MASK_TRAPS();
#pragma omp for schedule(static) nowait
        for (int64_t begin = 0; begin < job->count; begin += CELLS_KEY_BATCH) {
            const int64_t left = job->count - begin;
            simd.make_keys(job, begin, left < CELLS_KEY_BATCH ? (int)left : CELLS_KEY_BATCH,
                           bounds);
        }
    }
    for (int b = 0; b < CELLS_BOUNDS; b++)
        job->counters->bounds[b] = cells_bound_word(job, b, bounds[b]);
    return CELLS_OK;
}

cells_status cells_cpu_arrange(cells_context *ctx, const cells_build_index_job *job)
{
#pragma omp parallel num_threads(cells_threads_for(ctx, job->keys.count))
    {
        MASK_TRAPS();
        const cells_build_index_job own = *job;
        const cells_point *unsorted = own.keys.state->memory.data;
#pragma omp for schedule(static) nowait
        for (int64_t t = 0; t < own.keys.count; t++) {
            if (t + PREFETCHED_POINTS < own.keys.count)
                __builtin_prefetch(&unsorted[own.order[t + PREFETCHED_POINTS]]);
            own.points[t] = unsorted[own.order[t]];
            if (own.radii)
                own.radii[t] = cells_fixed_point_radius(&own.keys, own.order[t]);
        }

        const cells_cell_table table = own.table;
        int32_t *dense = table.dense_starts;
        const int32_t occupied = dense ? *table.key_count : -1;
#pragma omp for schedule(static) nowait
        for (int64_t u = 0; u <= occupied; u++) {
            int64_t cell;
            const int64_t end = cells_dense_cells_of(&table, u, occupied, &cell);
            const int32_t start = table.starts[u];
            /* Most gaps are one or two cells, at random; this spares them a branch. */
            dense[cell] = dense[end - 1] = start;
            for (cell++; cell < end - 1; cell++)
                dense[cell] = start;
        }
    }
    for (int64_t word = 0; word < job->scan_state_words; word++)
        job->scan_state[word] = 0;
    return CELLS_OK;
}
