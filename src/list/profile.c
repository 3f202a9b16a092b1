#include "src/list/profile.h"
#include "core/error.h"
#include "core/timer.h"

cells_status cells_start_clock(cells_context *ctx, cells_list_profile *profile, bool timed)
{
    if (timed)
        TRY(cells_synchronize(ctx));
    profile->lap_start = timed ? cells_wall_time() : 0;
    return CELLS_OK;
}

cells_status cells_lap(cells_context *ctx, cells_list_profile *profile, double *seconds)
{
    const double start = profile->lap_start;
    TRY(cells_start_clock(ctx, profile, start != 0));
    *seconds += profile->lap_start - start;
    return CELLS_OK;
}
