/* What the files of the CPU back end share. */
#ifndef CELLS_CPU_CPU_H
#define CELLS_CPU_CPU_H

#include "kernels/backend.h"

/* The threads worth waking for `count` light items: a parallel region costs about as much as a
 * few thousand of them. */
static inline int cells_threads_for(const cells_context *ctx, int64_t count)
{
    const int64_t useful = count / 4096 + 1;
    return useful < ctx->threads ? (int)useful : ctx->threads;
}

/* Defines operation `name` as cells_name_item(job, k) for each k below `job->count`. Each thread
 * copies the job, so that the compiler knows that no store changes it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define CELLS_CPU_FOR_EACH(name, job_type)                                                     \
    cells_status cells_cpu_##name(cells_context *ctx, const job_type *job)                     \
    {                                                                                          \
        _Pragma("omp parallel num_threads(cells_threads_for(ctx, job->count))")                \
        {                                                                                      \
            const job_type own = *job;                                                         \
            _Pragma("omp for schedule(static) nowait") for (int64_t k = 0; k < own.count; k++) \
                cells_##name##_item(&own, k);                                                  \
        }                                                                                      \
        return CELLS_OK;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
