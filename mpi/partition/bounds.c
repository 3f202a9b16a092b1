#include "mpi/partition/bounds.h"
#include "kernels/common/owners.h"
#include "src/args/check.h"
#include "src/geometry/box.h"
#include "src/geometry/rules.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Rounding grows with the coordinates of a wrapped particle, which along an open axis go as far as
 * the particles do. More than a box of tolerance would leave far images unshifted, and gain
 * nothing. */
static void set_face_tolerance(cells_partition *partition, const cells_global_bounds *bounds)
{
    const cells_box *box = &bounds->lattice.box;
    const double epsilon =
        bounds->particles.positions.type == CELLS_F32 ? FLT_EPSILON : DBL_EPSILON;
    for (int a = 0; a < 3; a++) {
        partition->face_tolerance[a] = 0;
        for (int c = 0; c < 3; c++) {
            double furthest = fabs(box->origin[c]);
            for (int b = 0; b < 3; b++)
                furthest += fabs(box->vectors[b][c]) * fmax(-partition->low[b], partition->high[b]);
            partition->face_tolerance[a] +=
                8 * epsilon * furthest * fabs(bounds->lattice.normals[a][c]);
        }
        partition->face_tolerance[a] = fmin(partition->face_tolerance[a], 1);
    }
}

cells_status cells_read_owned(const cells_partition *partition, const cells_particles *given,
                              cells_global_bounds *bounds, cells_consensus *consensus)
{
    cells_context *ctx = partition->comm->ctx;
    cells_particles *p = &bounds->particles;
    TRY(cells_check_idle(partition->comm));
    TRY(cells_read_sized(ctx, "cells_particles", given, p, sizeof *p));
    TRY(cells_check_count(ctx, "the count of owned particles", p->owned));
    TRY(cells_check_positions(ctx, &p->positions, p->owned));
    if (!cells_uses_radii(partition->options->rule) || bounds->weighs)
        p->radii = (cells_field){0};
    else
        TRY(cells_check_reals(ctx, "radii", &p->radii, p->owned));
    if (bounds->weights)
        TRY(cells_check_reals(ctx, "weights", bounds->weights, p->owned));
    TRY(cells_make_lattice(ctx, &p->box, p->positions.components, &bounds->lattice));

    const double shapes[] = {p->positions.type, p->positions.components, p->radii.type,
                             bounds->weights != NULL};
    cells_hash_reals(&consensus->hashes[CELLS_SAME_FIELDS], shapes, sizeof shapes / sizeof *shapes);
    cells_hash_reals(&consensus->hashes[CELLS_SAME_OPTIONS], &bounds->tolerance, 1);
    uint64_t *box = &consensus->hashes[CELLS_SAME_BOX];
    cells_hash_reals(box, p->box.origin, 3);
    for (int a = 0; a < 3; a++)
        cells_hash_reals(box, p->box.vectors[a], 3);
    cells_hash(box, p->box.periodic, sizeof p->box.periodic);
    return CELLS_OK;
}

/* Says what is wrong with particle i. */
static cells_status explain(cells_partition *partition, const cells_bound_owned_job *job,
                            bool weighs, int64_t i)
{
    cells_context *ctx = partition->comm->ctx;
    int32_t destination = 0;
    double amount[3] = {0};
    if (job->destinations)
        TRY(cells_download(ctx, &destination, job->destinations + i, sizeof destination));
    if (destination < CELLS_REMOVE || destination >= partition->comm->ranks)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "particle %" PRId64 " has the destination %d; give a rank below %d, "
                    "CELLS_BY_POSITION or CELLS_REMOVE",
                    i, destination, partition->comm->ranks);
    if (job->amounts.data)
        TRY(cells_fetch_reals(ctx, &job->amounts, i, amount));
    if (!isgreaterequal(amount[0], 0) || amount[0] >= CELLS_LARGEST_LENGTH)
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
static cells_status bound_locally(cells_partition *partition, const cells_global_bounds *bounds,
                                  double *maxima)
{
    TRY(cells_clear_results(&partition->comm->scratch, CELLS_OWNED_MAXIMA));
    const cells_bound_owned_job job = {.lattice = bounds->lattice,
                                       .positions = bounds->particles.positions,
                                       .amounts = bounds->weights ? *bounds->weights
                                                                  : bounds->particles.radii,
                                       .destinations = bounds->destinations,
                                       .ranks = partition->comm->ranks,
                                       .count = bounds->particles.owned,
                                       .maxima = partition->comm->scratch.device.data};
    TRY(partition->comm->ctx->backend->bound_owned(partition->comm->ctx, &job));
    TRY(cells_fetch_maxima(&partition->comm->scratch, CELLS_OWNED_MAXIMA, maxima));
    if (maxima[CELLS_OWNED_INVALID] > -HUGE_VAL)
        return explain(partition, &job, bounds->weighs, (int64_t)-maxima[CELLS_OWNED_INVALID]);
    return CELLS_OK;
}

static void set_magnitudes(cells_global_bounds *bounds, const double *most)
{
    const cells_lattice *lattice = &bounds->lattice;
    for (int a = 0; a < 3; a++) {
        const double *vector = lattice->box.vectors[a];
        const double boxes = fmax(most[CELLS_OWNED_LOW + a], most[CELLS_OWNED_HIGH + a]);
        if (lattice->box.periodic[a])
            bounds->span += (2 * boxes + 1) * sqrt(cells_dot(vector, vector));
        for (int c = 0; c < 3; c++)
            bounds->magnitudes[a] += fabs(lattice->normals[a][c]) * most[CELLS_OWNED_SIZE + c];
    }
}

cells_status cells_find_global_bounds(cells_partition *partition, const char *call,
                                      cells_status status, const cells_particles *given,
                                      cells_global_bounds *bounds)
{
    _Static_assert(CELLS_OWNED_MAXIMA + 1 <= CELLS_CONSENSUS_MAXIMA, "the maxima and a count fit");
    cells_consensus consensus = {0};
    double *most = consensus.maxima;
    THEN(status, cells_read_owned(partition, given, bounds, &consensus));
    THEN(status, bound_locally(partition, bounds, most));
    most[CELLS_OWNED_MAXIMA] = (double)bounds->particles.owned;
    TRY(cells_comm_agree(partition->comm, call, status, &consensus));

    const bool any = most[CELLS_OWNED_HIGH] > -HUGE_VAL;
    for (int a = 0; a < 3; a++) {
        const bool periodic = bounds->lattice.box.periodic[a];
        partition->low[a] = any && !periodic ? -most[CELLS_OWNED_LOW + a] : 0;
        partition->high[a] = any && !periodic ? most[CELLS_OWNED_HIGH + a] : periodic;
    }
    set_face_tolerance(partition, bounds);
    if (any)
        set_magnitudes(bounds, most);
    bounds->largest = fmax(most[CELLS_OWNED_LARGEST], 0);
    bounds->smallest = bounds->largest > 0 ? -most[CELLS_OWNED_SMALLEST] : 0;
    bounds->most_owned = most[CELLS_OWNED_MAXIMA];
    partition->box = bounds->particles.box;
    partition->lattice = bounds->lattice;
    partition->has_bounds = true;
    cells_place_cuts(partition, any);
    return CELLS_OK;
}
