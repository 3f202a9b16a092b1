/* What the files of the CPU back end share. */
#ifndef CELLS_CPU_CPU_H
#define CELLS_CPU_CPU_H

#include "core/traps.h"
#include "kernels/backend.h"
#include "kernels/common/shares.h"

#include <omp.h>

enum {
    CELLS_LINE_BYTES = 64
};

/* An address to prefetch, which may lie outside any array. */
static inline const void *cells_past(const void *from, int64_t bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a sum of pointers must not leave its array */
    return (const void *)((uintptr_t)from + (uintptr_t)bytes);
}

/* Asks for that address in the second-level cache, where a burst of them stalls less. */
static inline void cells_prefetch(const void *from, int64_t bytes)
{
    __builtin_prefetch(cells_past(from, bytes), 0, 2);
}

/* The threads worth waking for `count` light items: a parallel region costs about as much as a
 * few thousand of them. */
static inline int cells_threads_for(const cells_context *ctx, int64_t count)
{
    const int64_t useful = count / 4096 + 1;
    return useful < ctx->threads ? (int)useful : ctx->threads;
}

/* Whether a field's entries are three adjacent numbers of this type. */
static inline bool cells_is_triple(const cells_field *field, cells_type type)
{
    return field->type == type && field->components == 3 && !field->y;
}

/* These are the items that one thread of a parallel region takes. */
typedef struct cells_share {
    int64_t begin, end;
} cells_share;

static inline cells_share cells_own_share(int64_t count)
{
    const int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    return (cells_share){cells_share_start(count, threads, thread),
                         cells_share_start(count, threads, thread + 1)};
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, types and statements */

/* Defines operation `name` as `share`, which every thread runs on `own`, its copy of the job: the
 * compiler then knows that no store changes it. */
#define CELLS_CPU_OPERATION(name, job_type, share)                              \
    __attribute__((flatten)) static void name##_share(const cells_context *ctx, \
                                                      const job_type *job)      \
    {                                                                           \
        MASK_TRAPS();                                                           \
        (void)ctx;                                                              \
        const job_type own = *job;                                              \
        share;                                                                  \
    }                                                                           \
    cells_status cells_cpu_##name(cells_context *ctx, const job_type *job)      \
    {                                                                           \
        _Pragma("omp parallel num_threads(cells_threads_for(ctx, job->count))") \
            name##_share(ctx, job);                                             \
        return CELLS_OK;                                                        \
    }

/* Runs `item` for this thread's share of the k below `own.count`. */
#define CELLS_EACH(item)                                                                     \
    for (int64_t k = cells_own_share(own.count).begin, end = cells_own_share(own.count).end; \
         k < end; k++)                                                                       \
    item

/* The same, with a loop of their own for the usual forms of the fields `a` and `b`, in which the
 * compiler drops the tests of their type and layout. */
/* NOLINTBEGIN(bugprone-branch-clone) */
#define CELLS_EACH_OF(a, b, item)                                                          \
    if (cells_is_triple(&own.a, CELLS_F64) && cells_is_triple(&own.b, CELLS_F64)) {        \
        CELLS_EACH(item);                                                                  \
    } else if (cells_is_triple(&own.a, CELLS_F32) && cells_is_triple(&own.b, CELLS_F32)) { \
        CELLS_EACH(item);                                                                  \
    } else {                                                                               \
        CELLS_EACH(item);                                                                  \
    }
/* NOLINTEND(bugprone-branch-clone) */

/* Define operation `name` as cells_name_item(job, k) for each k below `job->count`. */
#define CELLS_CPU_FOR_EACH(name, job_type) \
    CELLS_CPU_OPERATION(name, job_type, CELLS_EACH(cells_##name##_item(&own, k)))
#define CELLS_CPU_FOR_EACH_OF(name, job_type, a, b) \
    CELLS_CPU_OPERATION(name, job_type, CELLS_EACH_OF(a, b, cells_##name##_item(&own, k)))

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
