/* This defines the loop that the CELLS_LOOP macros describe, and then forgets them. */
#include <cells/detail/loop/names.h>
#include <cells/detail/loop/plan.h>

#ifndef CELLS_LOOP_REAL
#error "define CELLS_LOOP_REAL as float or double"
#endif
#if defined(CELLS_LOOP_LOOKUP) != defined(CELLS_LOOP_PARAMETERS) || \
    (defined(CELLS_LOOP_LOCALS) && !defined(CELLS_LOOP_LOOKUP))
#error \
    "CELLS_LOOP_LOOKUP and CELLS_LOOP_PARAMETERS need each other, and CELLS_LOOP_LOCALS needs both"
#endif

/* The caller's own names stand before this text, and any of them may be that of a variable here. */
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

#include <cells/detail/loop/types.h>

#ifdef CELLS_VECTOR_BYTES
#include <cells/detail/loop/lanes.h>
#else
#include <cells/detail/loop/one_lane.h>
#endif

#include <cells/detail/loop/pairs.h>

#include <cells/detail/loop/cpu_worker.h>

#include <cells/detail/loop/cpu_rows.h>

#include <cells/detail/loop/cpu_clusters.h>

#include <cells/detail/loop/cpu.h>

#ifdef __CUDACC__
#include <cells/detail/loop/gpu.cuh>
#endif

static inline cells_status cells_loop_run_rows(const cells_loop *loop,
                                               const cells_loop_shape *shape,
                                               const cells_loop_job *job)
{
#ifdef __CUDACC__
    if (job->plan.backend == CELLS_BACKEND_CUDA) {
        const cudaError_t error = cells_loop_on_gpu(job);
        return error ? cells_loop_launch_failed(loop, shape, cudaGetErrorString(error)) : CELLS_OK;
    }
#endif
    (void)loop, (void)shape;
    if (!job->plan.rows.failed || !*job->plan.rows.failed)
        cells_loop_on_cpu(job);
    return CELLS_OK;
}

#ifdef CELLS_LOOP_CONSTANTS
static inline cells_status cells_loop_run(const cells_loop *loop,
                                          const cells_loop_constants *constants)
#else
static inline cells_status cells_loop_run(const cells_loop *loop)
#endif
{
    cells_loop_shape shape;
    memset(&shape, 0, sizeof shape);
    shape.size = sizeof shape;
    shape.name = CELLS_LOOP_TEXT(CELLS_LOOP);
    shape.real = sizeof(cells_real) == sizeof(float) ? CELLS_F32 : CELLS_F64;
    shape.fields = CELLS_LOOP_FIELD_COUNT;
    shape.sums = CELLS_LOOP_SUM_COUNT;
    shape.totals = CELLS_LOOP_TOTAL_COUNT;
#ifdef CELLS_LOOP_FINISH
    shape.can_finish = true;
#endif
#ifdef __CUDACC__
    shape.has_kernel = true;
#endif
#ifdef _OPENMP
    shape.has_threads = true;
#endif

    cells_loop_job job;
    job.plan.size = sizeof job.plan;
    cells_status status = cells_loop_make_plan(loop, &shape, &job.plan);
    if (status != CELLS_OK || job.plan.rows.count == 0)
        return status;
#ifdef CELLS_LOOP_CONSTANTS
    job.constants = *constants;
#else
    job.constants = 0;
#endif
    fenv_t environment;
    feholdexcept(&environment);
    cells_loop_prepare(&job);
    for (; status == CELLS_OK; status = cells_loop_next_batch(loop, &job.plan)) {
        status = cells_loop_run_rows(loop, &shape, &job);
        if (status != CELLS_OK || !job.plan.precedes_batch)
            break;
    }
    fesetenv(&environment);
    return status;
}

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#undef CELLS_LOOP
#undef CELLS_LOOP_REAL
#undef CELLS_LOOP_FIELDS
#undef CELLS_LOOP_SUMS
#undef CELLS_LOOP_MAXIMA
#undef CELLS_LOOP_TOTALS
#undef CELLS_LOOP_CONSTANTS
#undef CELLS_LOOP_ENTRY
#undef CELLS_LOOP_FINISH
#undef CELLS_LOOP_LOOKUP
#undef CELLS_LOOP_PARAMETERS
#undef CELLS_LOOP_LOCALS
