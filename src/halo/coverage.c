#include "src/halo/coverage.h"
#include "src/args/check.h"
#include "src/geometry/rules.h"

#include <inttypes.h>

/* A list whose skin is thinner than the halo's leaves the difference to the radii. And a radius of
 * any origin is served by the halo's least width; for a sum, only if its partner's is too. */
static cells_check_radii_job allowed_radii(const cells_stamp *stamp, double skin)
{
    const double terms = 1 + cells_terms_of(stamp->rule).add_other;
    const double spare = fmax(stamp->skin - skin, 0) / terms, least = stamp->cutoff / terms + spare;
    const bool serves_least = terms == 1 || stamp->largest_radius + spare <= least;
    return (cells_check_radii_job){.planned = stamp->radii,
                                   .scale = stamp->radius_scale,
                                   .spare = spare,
                                   .always_allowed = serves_least ? least : 0};
}

cells_status cells_find_outgrown(cells_context *ctx, const cells_stamp *stamp,
                                 const cells_field *radii, int64_t count, double skin,
                                 int64_t *outgrown)
{
    cells_check_radii_job job = allowed_radii(stamp, skin);
    job.radii = *radii;
    job.count = count;
    TRY(cells_begin_fault(ctx, &job.fault));
    TRY(ctx->backend->check_radii(ctx, &job));
    return cells_fetch_fault(ctx, job.fault, outgrown);
}

bool cells_has_other_radii(const cells_stamp *stamp, const cells_list_reach *list)
{
    return cells_uses_radii(list->rule) && list->radii.data != stamp->radii.data;
}

cells_status cells_check_planned_radii(cells_context *ctx, const cells_stamp *stamp,
                                       const cells_list_reach *list)
{
    const int64_t count = list->owned + list->ghosts;
    int64_t i = -1;
    if (cells_has_other_radii(stamp, list))
        TRY(cells_find_outgrown(ctx, stamp, &list->radii,
                                count < stamp->count ? count : stamp->count, list->skin, &i));
    if (i < 0)
        return CELLS_OK;
    double now[3], planned[3];
    TRY(cells_fetch_reals(ctx, &list->radii, i, now));
    TRY(cells_fetch_reals(ctx, &stamp->radii, i, planned));
    return FAIL(ctx, CELLS_ERROR_STALE,
                "particle %" PRId64 " has the radius %g, and the halo was planned for %g; plan it "
                "again when cells_halo_outgrown says so",
                i, now[0], planned[0] * stamp->radius_scale);
}

/* Sets how far a query reaches in each zone, given the largest radius that the zone does not serve.
 */
static void set_reach(const cells_stamp *stamp, const cells_list_reach *list,
                      cells_check_coverage_job *job)
{
    const cells_rule_terms terms = cells_terms_of(list->rule);
    const cells_check_radii_job grown = cells_has_other_radii(stamp, list)
                                            ? allowed_radii(stamp, list->skin)
                                            : (cells_check_radii_job){.spare = 0};
    const double largest = fmax(stamp->largest_radius + grown.spare, grown.always_allowed);
    const double unplanned = terms.add_other * fmax(grown.spare, grown.always_allowed);
    for (int z = 0; z < job->coverage.zone_count; z++) {
        const double other = job->coverage.zones[z].serves_any_radius ? largest : unplanned;
        job->added[z] = terms.add_other * other;
        job->least_reach[z] = terms.uses_radii ? terms.other_alone * other : list->cutoff;
    }
    job->skin = list->skin;
}

cells_status cells_check_covered(cells_context *ctx, const cells_stamp *stamp,
                                 const cells_list_reach *list, const cells_point_set *centres,
                                 int64_t count)
{
    /* The row of an owned particle with its own radius is that of a full list. */
    const bool serves_owned = !stamp->half && !centres->radii_by_entry;
    cells_check_coverage_job job = {.coverage = stamp->coverage,
                                    .centres = *centres,
                                    .served_particles = serves_owned ? list->owned : 0,
                                    .count = count};
    set_reach(stamp, list, &job);
    int64_t k;
    TRY(cells_begin_fault(ctx, &job.fault));
    TRY(ctx->backend->check_coverage(ctx, &job));
    TRY(cells_fetch_fault(ctx, job.fault, &k));
    if (k < 0)
        return CELLS_OK;
    return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                "query %" PRId64 " reaches beyond this rank's halo, so its row could be short; ask "
                "the rank whose region holds the wrapped point, and give the domain %s",
                k,
                stamp->half ? "`cover_region` in place of `half`"
                            : "`cover_region` and a `cutoff` as large as the query's radius");
}
