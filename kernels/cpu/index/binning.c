/* Binning: the threads share the particles evenly. */
#include "kernels/common/binning.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd.h"

enum {
    FETCHED_AHEAD = 128 /* points; enough to cover a read from memory */
};

cells_status cells_cpu_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    const cells_simd simd = cells_simd_of(ctx);
    if (job->keys)
        TRY(cells_reserve(ctx, job->kept, (size_t)job->count * sizeof(cells_point)));
    double bounds[CELLS_BOUNDS];
    for (int b = 0; b < CELLS_BOUNDS; b++)
        bounds[b] = -INFINITY;
#pragma omp parallel for num_threads(cells_threads_for(ctx, job->count)) schedule(static) \
    reduction(max                                                                         \
              : bounds[:CELLS_BOUNDS])
    for (int64_t begin = 0; begin < job->count; begin += CELLS_KEY_BLOCK) {
        const int64_t left = job->count - begin;
        simd.make_keys(job, begin, left < CELLS_KEY_BLOCK ? (int)left : CELLS_KEY_BLOCK, bounds);
    }
    for (int b = 0; b < CELLS_BOUNDS; b++)
        job->counters->bounds[b] = cells_bound_word(job, b, bounds[b]);
    return CELLS_OK;
}

cells_status cells_cpu_arrange(cells_context *ctx, const cells_arrange_job *job)
{
#pragma omp parallel num_threads(cells_threads_for(ctx, job->keyed.count))
    {
        const cells_arrange_job own = *job;
        const cells_point *kept = own.keyed.kept->data;
#pragma omp for schedule(static) nowait
        for (int64_t t = 0; t < own.keyed.count; t++) {
            if (t + FETCHED_AHEAD < own.keyed.count)
                __builtin_prefetch(&kept[own.order[t + FETCHED_AHEAD]]);
            own.points[t] = kept[own.order[t]];
            if (own.radii)
                own.radii[t] = cells_radius_in_units(&own.keyed, own.order[t]);
        }

        const int32_t runs = own.dense ? *own.key_count : -1;
#pragma omp for schedule(static) nowait
        for (int64_t u = 0; u <= runs; u++) {
            int64_t cell;
            const int64_t end = cells_cells_before_run(&own, u, runs, &cell);
            const int32_t start = own.starts[u];
            /* Most gaps are one or two cells, at random; this spares them a branch. */
            own.dense[cell] = own.dense[end - 1] = start;
            for (cell++; cell < end - 1; cell++)
                own.dense[cell] = start;
        }
    }
    return CELLS_OK;
}

static void cells_bound_nodes_item(const cells_bound_nodes_job *job, int64_t n)
{
    cells_node all = cells_child_bounds(job, n * CELLS_FAN_OUT);
    for (int child = 1; child < CELLS_FAN_OUT; child++) {
        const cells_node part = cells_child_bounds(job, n * CELLS_FAN_OUT + child);
        all.radius = part.radius > all.radius ? part.radius : all.radius;
        for (int a = 0; a < 3; a++) {
            all.low[a] = cells_min(all.low[a], part.low[a]);
            all.high[a] = cells_max(all.high[a], part.high[a]);
        }
    }
    job->nodes[n] = all;
}

CELLS_CPU_FOR_EACH(bound_nodes, cells_bound_nodes_job)
