/* The step's one reduction: whether the halo plan, and the lists built on it, still hold. */
#include "mpi/survey.h"
#include "src/geometry/skin.h"

/* Tests the halo alone, or `with_lists` also the lists that were built on it. */
static cells_status test_drift(cells_domain *domain, const cells_particles *now, bool with_lists,
                               double *exceeded)
{
    cells_context *ctx = domain->ctx;
    const cells_halo *halo = &domain->halo;
    const cells_particles *then = &halo->particles;
    const cells_stamp *stamp = &halo->stamp;
    *exceeded = 1;
    if (!stamp->value || now->owned != then->owned || (with_lists && stamp->other_radii))
        return CELLS_OK;
    const cells_skin_reference reference = {
        .lattice = halo->lattice,
        .positions = then->positions,
        .radii = then->radii,
        .count = then->owned,
        .cutoff = with_lists ? stamp->largest_cutoff : stamp->cutoff,
        .skin = with_lists ? stamp->least_skin : stamp->skin,
        .radius_scale = with_lists ? 1 : 1 + domain->options.radius_margin};
    TRY(cells_reserve(ctx, &domain->pinned, sizeof(int32_t)));
    int32_t *flag = domain->pinned.data;
    *flag = 0;
    TRY(cells_check_skin(ctx, &reference, now, flag));
    TRY(cells_synchronize(ctx));
    *exceeded = *flag;
    return CELLS_OK;
}

static cells_status check(cells_domain *domain, const char *call, const cells_particles *particles,
                          bool with_lists, bool *answer)
{
    const double start = cells_begin_timed(domain, "cells check");
    cells_ballot ballot = {{0}, {0}};
    cells_survey survey = {0};
    cells_status status = CELLS_OK;
    if (!answer)
        status = FAIL(domain->ctx, CELLS_ERROR_ARGUMENT, "%s needs a place for its answer", call);
    THEN(status, cells_start_survey(domain, particles, &survey, &ballot));
    THEN(status, test_drift(domain, &survey.particles, with_lists, &ballot.maxima[0]));
    status = cells_concur(domain, call, status, &ballot);
    if (status == CELLS_OK && answer) {
        *answer = ballot.maxima[0] > 0;
        domain->box = survey.particles.box;
        domain->lattice = survey.lattice;
    }
    return cells_end_timed(domain, &domain->stats.check_seconds, start, status);
}

cells_status cells_domain_needs_rebuild(cells_domain *domain, const cells_particles *particles,
                                        bool *rebuild)
{
    return domain ? check(domain, __func__, particles, true, rebuild) : CELLS_ERROR_ARGUMENT;
}

cells_status cells_halo_outgrown(cells_domain *domain, const cells_particles *particles,
                                 bool *outgrown)
{
    return domain ? check(domain, __func__, particles, false, outgrown) : CELLS_ERROR_ARGUMENT;
}
