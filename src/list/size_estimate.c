/* Refusing a hopeless list without searching for it. */
#include "src/list/list.h"

#define RADIUS_BINS 256

/* A lower bound on the entries among `n` particles that all pair within `reach`. However they lie
 * in a volume V, balls of half the reach around them overlap in at least n^2 v / V ordered pairs,
 * where v is a ball's volume (by Cauchy-Schwarz). In a periodic box, a row also has every whole box
 * that is in reach. */
static double least_entries(const cells_list *list, const double bounds[CELLS_BOUNDS], double n,
                            double reach)
{
    const cells_orientation *orientation = &list->problem.orientation;
    double sides[3], images = 1;
    for (int a = 0; a < 3; a++) {
        const bool periodic = a < orientation->periods;
        sides[a] = periodic ? orientation->frame.lattice[a][a]
                            : bounds[CELLS_BOUND_HIGH + a] + bounds[CELLS_BOUND_LOW + a] + reach;
        images *= periodic ? 1 + 2 * reach / sides[a] : 1;
    }
    const double radius = fmax(reach / 2, reach - sqrt(cells_dot(sides, sides)));
    const double share = 4.18 * (radius / sides[0]) * (radius / sides[1]) * (radius / sides[2]);
    const double excluded = list->particles.point_set.exclusions.components * images;
    return n * ((n * share - 1) / (list->options.half ? 2 : 1) - excluded);
}

/* As least_entries, for `n` particles with at least this cutoff or radius. */
static double entries_with(const cells_list *list, const double bounds[CELLS_BOUNDS], double n,
                           double length)
{
    const double reach = list->options.rule == CELLS_WITHIN_SUM_OF_RADII ? 2 * length : length;
    return length > 0 ? least_entries(list, bounds, n, reach + list->options.skin) : 0;
}

static bool cannot_fit(const cells_list *list, double entries)
{
    return list->arrays.offsets && 4 * entries > (double)list->ctx->memory_limit;
}

static cells_status check_entries(const cells_list *list, double entries, const char *name,
                                  double length)
{
    if (!cannot_fit(list, entries))
        return CELLS_OK;
    return FAIL(list->ctx, CELLS_ERROR_MEMORY,
                "the list needs room for %.3g entries or more: out of memory, with %zu bytes "
                "allowed; is the %s, %g, in the right units?",
                entries, list->ctx->memory_limit, name, length);
}

cells_status cells_check_hope(const cells_list *list, const double bounds[CELLS_BOUNDS])
{
    const double cutoff = list->least_cutoff;
    return check_entries(list, entries_with(list, bounds, (double)list->problem.owned, cutoff),
                         "cutoff", cutoff);
}

static cells_status count_radii(const cells_list *list, double largest,
                                uint64_t counts[RADIUS_BINS])
{
    cells_context *ctx = list->ctx;
    TRY(cells_reserve(ctx, &ctx->workspace, RADIUS_BINS * sizeof *counts));
    const cells_histogram_channels_job job = {
        .samples = list->particles.point_set.radii,
        .count = list->problem.owned,
        .channels = {{.bin_count = RADIUS_BINS, .high = largest, .clamp = true}},
        .channel_count = 1,
        .bins = ctx->workspace.data,
        .scratch = &ctx->scratch};
    TRY(ctx->backend->histogram_channels(ctx, &job));
    return cells_download(ctx, counts, job.bins, RADIUS_BINS * sizeof *counts);
}

cells_status cells_check_hope_of_radii(const cells_list *list, const double bounds[CELLS_BOUNDS])
{
    const double largest = bounds[CELLS_BOUND_RADIUS];
    if (list->options.rule == CELLS_WITHIN_CUTOFF ||
        !cannot_fit(list, entries_with(list, bounds, (double)list->problem.owned, largest)))
        return CELLS_OK;
    uint64_t counts[RADIUS_BINS];
    TRY(count_radii(list, largest, counts));
    double larger = 0;
    for (int bin = RADIUS_BINS - 1; bin > 0; bin--) {
        larger += (double)counts[bin];
        const double radius = largest * bin / RADIUS_BINS;
        TRY(check_entries(list, entries_with(list, bounds, larger, radius), "largest radius",
                          largest));
    }
    return CELLS_OK;
}
