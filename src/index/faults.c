#include "src/index/faults.h"
#include "kernels/common/atomic.h"
#include "src/args/check.h"

#include <inttypes.h>

static cells_status refuse_radius(cells_context *ctx, const char *name, const cells_field *radii,
                                  int64_t k)
{
    double radius[3];
    TRY(cells_fetch_reals(ctx, radii, k, radius));
    return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                "%s %" PRId64 " has the radius %g; a radius is finite and not negative", name, k,
                radius[0]);
}

/* Refuses the integer at `address`, which should be the number of one of `count` things. */
static cells_status refuse_number(cells_context *ctx, const char *name, int64_t k, const char *what,
                                  const void *address, int64_t count, const char *things)
{
    int32_t value;
    TRY(cells_download(ctx, &value, address, sizeof value));
    return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                "%s %" PRId64 " has the %s %d, which is out of range: there are %" PRId64 " %s",
                name, k, what, value, count, things);
}

cells_status cells_explain_faults(cells_context *ctx, const cells_build_counters *counters,
                                  const char *name, const cells_point_set *points,
                                  const cells_problem *problem)
{
    int fault = 0;
    while (fault < CELLS_FAULTS && !counters->faults[fault])
        fault++;
    if (fault == CELLS_FAULTS)
        return CELLS_OK;
    const int64_t k = cells_noted_index(counters->faults[fault]);
    if (fault == CELLS_FAULT_POSITION)
        return cells_refuse_position(ctx, name, &points->positions, k, "is too far away");
    if (fault == CELLS_FAULT_RADIUS)
        return refuse_radius(ctx, name, &points->radii, k);
    if (fault == CELLS_FAULT_TYPE)
        return refuse_number(ctx, name, k, "type", cells_address(&points->types, k, 0, 4),
                             problem->type_count, "types");
    return refuse_number(ctx, name, k, "active index", points->active + k,
                         problem->owned + problem->ghosts, "particles");
}
