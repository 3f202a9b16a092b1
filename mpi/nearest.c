/* A halo for the k nearest is found in rounds: plan, search among the particles at hand, and widen
 * where a row reaches beyond the plan. The k-th distance among some particles is never less than
 * that among all, so a halo that is widened to it suffices. */
#include "src/nearest/nearest.h"
#include "core/arena.h"
#include "mpi/domain.h"
#include "src/args/check.h"
#include "src/geometry/box.h"
#include "src/geometry/rules.h"

/* A guess is widened by this factor, so that few rows need a second round. */
#define GUESS_MARGIN 1.1

static const char call[] = "cells_halo_plan_nearest";

typedef struct widener {
    cells_domain *domain;
    cells_nearest *nearest;
    cells_particles particles;
    cells_queries points; /* Its size is 0 if this rank was given none. */
    double most_owned;
    int64_t ghosts;

    cells_widen_radii_job job;
    int32_t *active[2];
} widener;

/* These lengths of the whole system bound a step of widening. */
typedef struct system_sizes {
    double diameter; /* It is that of the box, or along open axes that of the particles. */
    double thinnest; /* It is infinite in open space. */
    double spacing;  /* It is a guess, which errs on the short side. */
} system_sizes;

static system_sizes sizes_of(const widener *w)
{
    const cells_coverage *coverage = &w->domain->halo.stamp.coverage;
    const cells_box *box = &coverage->lattice.box;
    system_sizes sizes = {1e-100, HUGE_VAL, 0};
    for (int a = 0; a < 3 && w->most_owned > 0; a++) {
        sizes.diameter += box->periodic[a] ? sqrt(cells_dot(box->vectors[a], box->vectors[a]))
                                           : coverage->occupied_high[a] - coverage->occupied_low[a];
        if (box->periodic[a])
            sizes.thinnest = fmin(sizes.thinnest, coverage->lattice.thickness[a]);
    }
    const double count = fmax(w->most_owned, 1) * w->domain->comm.ranks;
    sizes.spacing = fmin(sizes.diameter / 8 / cbrt(count), sizes.thinnest);
    return sizes;
}

/* Searches among the particles of the present plan. */
static cells_status search_halo(const widener *w, const cells_queries *queries)
{
    cells_particles all = {.size = sizeof all};
    TRY(cells_domain_particles(w->domain, &all));
    TRY(cells_build_point_tree(w->nearest, &all));
    return cells_find_nearest_held(w->nearest, queries, false, NULL);
}

/* ---- For the owned particles, each of which has a radius of its own ---- */

static size_t place_radii(widener *w, cells_arena arena)
{
    const int64_t count = w->particles.owned + 1;
    w->job.planned = cells_arena_take(&arena, count, sizeof(double));
    for (int k = 0; k < 2; k++)
        w->active[k] = cells_arena_take(&arena, count, sizeof(int32_t));
    w->job.next_count = cells_arena_take(&arena, 1, sizeof(uint64_t));
    return arena.used;
}

static cells_status take_guesses(widener *w)
{
    cells_context *ctx = w->domain->comm.ctx;
    const cells_domain_options *options = &w->domain->options;
    if (!cells_uses_radii(options->rule))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the nearest of the particles need a domain whose rule uses radii, such as "
                    "CELLS_WITHIN_OWN_RADIUS");
    TRY(cells_check_reals(ctx, "radii", &w->particles.radii, w->particles.owned));
    const double cutoff = w->nearest->options.cutoff;
    w->job = (cells_widen_radii_job){.scale = GUESS_MARGIN,
                                     .cutoff = cutoff > 0 ? cutoff : HUGE_VAL,
                                     .radii = w->particles.radii,
                                     .count = w->particles.owned};
    cells_buffer *memory = &w->nearest->widening;
    TRY(cells_reserve(ctx, memory, place_radii(w, (cells_arena){0})));
    place_radii(w, (cells_arena){.memory = memory->data});
    return ctx->backend->widen_radii(ctx, &w->job);
}

/* Leaves in the job those of its particles that the present plan does not serve. */
static cells_status widen_radii(widener *w, int round)
{
    cells_context *ctx = w->domain->comm.ctx;
    cells_widen_radii_job *job = &w->job;
    if (job->count == 0)
        return CELLS_OK;
    const cells_queries queries = {.count = job->count, .active = job->active};
    TRY(search_halo(w, job->active ? &queries : NULL));
    const system_sizes sizes = sizes_of(w);
    const bool holds_all =
        round > 0 && isinf(sizes.thinnest) && ldexp(sizes.spacing, round - 1) > sizes.diameter;
    job->found = w->nearest->distances;
    job->scale = 1 + w->domain->options.radius_margin;
    job->first_step = holds_all ? job->cutoff : sizes.spacing;
    job->longest_step = sizes.thinnest;
    job->next_active = w->active[round % 2];
    TRY(cells_fill(ctx, job->next_count, 0, sizeof *job->next_count));
    TRY(ctx->backend->widen_radii(ctx, job));
    job->active = job->next_active;
    TRY(cells_download(ctx, &job->count, job->next_count, sizeof job->count));
    if (job->count > 0 && holds_all && isinf(job->cutoff))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the system is open and has no more than %d particles, so none has a k-th "
                    "nearest; lower k, or give the search a cutoff",
                    w->nearest->options.k);
    return CELLS_OK;
}

static cells_status plan_for_particles(widener *w)
{
    cells_comm *comm = &w->domain->comm;
    TRY(cells_comm_agree(comm, call, take_guesses(w), NULL));
    cells_particles provisional = w->particles;
    provisional.radii = cells_packed(w->job.planned, CELLS_F64, 1);
    for (int round = 0;; round++) {
        TRY(cells_halo_plan(w->domain, &provisional, &w->ghosts));
        const cells_status status = widen_radii(w, round);
        cells_consensus consensus = {.maxima = {(double)w->job.count}};
        TRY(cells_comm_agree(comm, call, status, &consensus));
        if (consensus.maxima[0] == 0)
            return cells_halo_plan(w->domain, &w->particles, &w->ghosts);
    }
}

/* ---- For other points, which share one width ---- */

/* Raises `*next_width` if the present plan does not serve this rank's points. */
static cells_status widen_for_points(const widener *w, double *next_width)
{
    if (w->points.count == 0)
        return CELLS_OK;
    TRY(search_halo(w, &w->points));
    const cells_status status = cells_check_nearest_covered(w->nearest, &w->points);
    const system_sizes sizes = sizes_of(w);
    const double width = w->domain->options.cutoff, farthest = w->nearest->farthest;
    if (status != CELLS_ERROR_STALE)
        return status;
    const cells_nearest_options *options = &w->nearest->options;
    const bool is_bounded =
        options->cutoff > 0 || w->nearest->rows.entries == w->points.count * options->k;
    if (is_bounded && width > farthest + 2 * sizes.diameter)
        return FAIL(w->domain->comm.ctx, CELLS_ERROR_ARGUMENT,
                    "a halo %g wide does not serve the points; wrap them into the box", width);
    const double step = fmax(fmin(farthest, sizes.thinnest), sizes.spacing);
    *next_width = width < farthest && farthest < 2 * width ? farthest : fmax(2 * width, step);
    return CELLS_OK;
}

static cells_status plan_for_points(widener *w)
{
    cells_domain_options *options = &w->domain->options;
    options->cover_region = true;
    for (;;) {
        TRY(cells_halo_plan(w->domain, &w->particles, &w->ghosts));
        cells_consensus consensus = {0};
        const cells_status status = widen_for_points(w, &consensus.maxima[0]);
        TRY(cells_comm_agree(&w->domain->comm, call, status, &consensus));
        if (consensus.maxima[0] == 0)
            return CELLS_OK;
        options->cutoff = consensus.maxima[0];
    }
}

/* ---- The call ---- */

static cells_status read_arguments(widener *w, const cells_particles *particles,
                                   const cells_queries *points, cells_consensus *consensus)
{
    cells_context *ctx = w->domain->comm.ctx;
    if (!w->nearest || w->nearest->ctx != ctx)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s needs a search of the domain's context", call);
    if (w->domain->options.half)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the nearest need a domain without `half`");
    TRY(cells_read_sized(ctx, "cells_particles", particles, &w->particles, sizeof w->particles));
    TRY(cells_check_count(ctx, "the owned count", w->particles.owned));
    if (points)
        TRY(cells_read_sized(ctx, "cells_queries", points, &w->points, sizeof w->points));
    if (w->points.active)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the points have `active` particles; without points, the halo serves those");
    const cells_nearest_options *options = &w->nearest->options;
    cells_hash_reals(&consensus->hashes[CELLS_SAME_OPTIONS],
                     (double[]){options->k, options->cutoff}, 2);
    consensus->maxima[0] = (double)w->particles.owned;
    consensus->maxima[1] = points != NULL;
    return CELLS_OK;
}

cells_status cells_halo_plan_nearest(cells_domain *domain, cells_nearest *nearest,
                                     const cells_particles *particles, const cells_queries *points,
                                     int64_t *ghosts)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    widener w = {.domain = domain, .nearest = nearest};
    const cells_domain_options options = domain->options;
    cells_consensus consensus = {0};
    cells_status status = GIVEN(domain->comm.ctx, ghosts);
    THEN(status, read_arguments(&w, particles, points, &consensus));
    status = cells_first_failure(cells_comm_agree(&domain->comm, call, status, &consensus), status);
    w.most_owned = consensus.maxima[0];
    THEN(status, consensus.maxima[1] > 0 ? plan_for_points(&w) : plan_for_particles(&w));
    domain->options = options;
    if (nearest)
        nearest->built = false;
    if (status == CELLS_OK)
        *ghosts = w.ghosts;
    else
        cells_stamp_retire(domain->comm.ctx, &domain->halo.stamp);
    return status;
}
