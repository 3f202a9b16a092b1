#include "mpi/survey.h"
#include "kernels/common/owners.h"
#include "mpi/cuts.h"
#include "src/geometry/box.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Rounding grows with the coordinates of a wrapped particle, which along an open axis go as far as
 * the particles do. More than a box of face_tolerance would leave far images unshifted, and gain
 * nothing. */
static void set_face_tolerance(const cells_domain *domain, cells_survey *survey)
{
    const cells_box *box = &survey->lattice.box;
    const double epsilon =
        survey->particles.positions.type == CELLS_F32 ? FLT_EPSILON : DBL_EPSILON;
    for (int a = 0; a < 3; a++) {
        survey->face_tolerance[a] = 0;
        for (int c = 0; c < 3; c++) {
            double furthest = fabs(box->origin[c]);
            for (int b = 0; b < 3; b++)
                furthest += fabs(box->vectors[b][c]) * fmax(-domain->low[b], domain->high[b]);
            survey->face_tolerance[a] +=
                8 * epsilon * furthest * fabs(survey->lattice.normals[a][c]);
        }
        survey->face_tolerance[a] = fmin(survey->face_tolerance[a], 1);
    }
}

cells_status cells_start_survey(cells_domain *domain, const cells_particles *given,
                                cells_survey *survey, cells_ballot *ballot)
{
    cells_context *ctx = domain->ctx;
    cells_particles *p = &survey->particles;
    TRY(cells_check_idle(domain));
    TRY(cells_read_sized(ctx, "cells_particles", given, p, sizeof *p));
    TRY(cells_check_count(ctx, "the count of owned particles", p->owned));
    TRY(cells_check_positions(ctx, &p->positions, p->owned));
    if (domain->options.rule == CELLS_WITHIN_CUTOFF || survey->weighs)
        p->radii = (cells_field){0};
    else
        TRY(cells_check_reals(ctx, "radii", &p->radii, p->owned));
    if (survey->weights)
        TRY(cells_check_reals(ctx, "weights", survey->weights, p->owned));
    TRY(cells_lattice_of(ctx, &p->box, p->positions.components, &survey->lattice));

    const double shapes[] = {p->positions.type, p->positions.components, p->radii.type,
                             survey->weights != NULL};
    cells_hash_reals(&ballot->hashes[CELLS_SAME_FIELDS], shapes, sizeof shapes / sizeof *shapes);
    cells_hash_reals(&ballot->hashes[CELLS_SAME_OPTIONS], &survey->tolerance, 1);
    uint64_t *box = &ballot->hashes[CELLS_SAME_BOX];
    cells_hash_reals(box, p->box.origin, 3);
    for (int a = 0; a < 3; a++)
        cells_hash_reals(box, p->box.vectors[a], 3);
    cells_hash(box, p->box.periodic, sizeof p->box.periodic);
    return CELLS_OK;
}

/* Says what is wrong with particle i. */
static cells_status explain(cells_domain *domain, const cells_bound_owned_job *job, bool weighs,
                            int64_t i)
{
    cells_context *ctx = domain->ctx;
    int32_t destination = 0;
    double amount[3] = {0};
    if (job->destinations)
        TRY(cells_download(ctx, &destination, job->destinations + i, sizeof destination));
    if (destination < CELLS_REMOVE || destination >= domain->ranks)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "particle %" PRId64 " has the destination %d; give a rank below %d, "
                    "CELLS_BY_POSITION or CELLS_REMOVE",
                    i, destination, domain->ranks);
    if (job->amounts.data)
        TRY(cells_fetch_reals(ctx, &job->amounts, i, amount));
    if (!(amount[0] >= 0 && amount[0] < CELLS_LARGEST_LENGTH))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "particle %" PRId64 " has the %s %g; it must be from 0 up to %g", i,
                    weighs ? "weight" : "radius", amount[0], CELLS_LARGEST_LENGTH);
    char too_far[100];
    snprintf(too_far, sizeof too_far,
             "is too far away: the limit is %.0f periodic boxes, or %g along an open axis",
             CELLS_MAX_BOXES_AWAY, CELLS_LARGEST_LENGTH);
    return cells_refuse_position(ctx, "particle", &job->positions, i, too_far);
}

/* Checks and bounds this rank's particles. `maxima` receives CELLS_OWNED_MAXIMA numbers. */
static cells_status inspect(cells_domain *domain, const cells_survey *survey, double *maxima)
{
    TRY(cells_clear_words(domain, CELLS_OWNED_MAXIMA));
    const cells_bound_owned_job job = {.lattice = survey->lattice,
                                       .positions = survey->particles.positions,
                                       .amounts = survey->weights ? *survey->weights
                                                                  : survey->particles.radii,
                                       .destinations = survey->destinations,
                                       .ranks = domain->ranks,
                                       .count = survey->particles.owned,
                                       .maxima = domain->words.data};
    TRY(domain->ctx->backend->bound_owned(domain->ctx, &job));
    TRY(cells_fetch_maxima(domain, CELLS_OWNED_MAXIMA, maxima));
    if (maxima[CELLS_OWNED_INVALID] > -HUGE_VAL)
        return explain(domain, &job, survey->weighs, (int64_t)-maxima[CELLS_OWNED_INVALID]);
    return CELLS_OK;
}

static void set_magnitudes(cells_survey *survey, const double *most)
{
    const cells_lattice *lattice = &survey->lattice;
    for (int a = 0; a < 3; a++) {
        const double *vector = lattice->box.vectors[a];
        const double boxes = fmax(most[CELLS_OWNED_LOW + a], most[CELLS_OWNED_HIGH + a]);
        if (lattice->box.periodic[a])
            survey->span += (2 * boxes + 1) * sqrt(cells_dot(vector, vector));
        for (int c = 0; c < 3; c++)
            survey->magnitudes[a] += fabs(lattice->normals[a][c]) * most[CELLS_OWNED_SIZE + c];
    }
}

cells_status cells_take_survey(cells_domain *domain, const char *call, cells_status status,
                               const cells_particles *given, cells_survey *survey)
{
    _Static_assert(CELLS_OWNED_MAXIMA + 1 <= CELLS_BALLOT_MAXIMA, "a survey and a count fit");
    cells_ballot ballot = {{0}, {0}};
    double *most = ballot.maxima;
    THEN(status, cells_start_survey(domain, given, survey, &ballot));
    THEN(status, inspect(domain, survey, most));
    most[CELLS_OWNED_MAXIMA] = (double)survey->particles.owned;
    TRY(cells_concur(domain, call, status, &ballot));

    const bool any = most[CELLS_OWNED_HIGH] > -HUGE_VAL;
    for (int a = 0; a < 3; a++) {
        const bool periodic = survey->lattice.box.periodic[a];
        domain->low[a] = any && !periodic ? -most[CELLS_OWNED_LOW + a] : 0;
        domain->high[a] = any && !periodic ? most[CELLS_OWNED_HIGH + a] : periodic;
    }
    set_face_tolerance(domain, survey);
    if (any)
        set_magnitudes(survey, most);
    survey->largest = fmax(most[CELLS_OWNED_LARGEST], 0);
    survey->smallest = survey->largest > 0 ? -most[CELLS_OWNED_SMALLEST] : 0;
    survey->most_owned = most[CELLS_OWNED_MAXIMA];
    domain->box = survey->particles.box;
    domain->lattice = survey->lattice;
    domain->surveyed = true;
    cells_place_cuts(domain, any);
    return CELLS_OK;
}
