/* The wall clock, and the named phases that a profiler shows. */
#ifndef CELLS_CORE_TIMER_H
#define CELLS_CORE_TIMER_H

#include "core/context.h"

#include <time.h>

/* Returns the seconds since some fixed moment. */
static inline double cells_wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void cells_begin_phase(cells_context *ctx, const char *phase)
{
    if (ctx->runtime->mark)
        ctx->runtime->mark(ctx, phase);
}

/* Ends the innermost phase, and returns `status`. */
static inline cells_status cells_end_phase(cells_context *ctx, cells_status status)
{
    cells_begin_phase(ctx, NULL);
    return status;
}

/* Makes `call` as a phase, and has its status. */
#define IN_PHASE(ctx, phase, call) (cells_begin_phase(ctx, phase), cells_end_phase(ctx, call))

#endif
