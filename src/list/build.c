/* Building a list: waiting for it, not waiting for it, or only as far as the cell order. */
#include "src/list/list.h"
#include "src/list/stamp.h"

#include <inttypes.h>

static cells_status take_particles(cells_list *list, const cells_particles *particles,
                                   bool ordering)
{
    cells_lattice lattice;
    cells_bins *bins = &list->particles;
    list->built = list->enqueued = list->has_rows = false;
    TRY(cells_read_particles(list, particles, ordering, &list->problem, &lattice,
                             &bins->point_set));
    bins->owned = list->problem.owned;
    bins->count = bins->owned + list->problem.ghosts;
    list->stamp = particles->stamp;
    return ordering ? CELLS_OK : cells_keep_copies(list, &lattice);
}

static cells_status admit(const cells_list *list, const cells_guess *guess, cells_limits *limits)
{
    TRY(cells_set_limits(list->ctx, &list->problem, guess->bounds, NULL, limits));
    return cells_check_hope(list, guess->bounds);
}

static bool was_scattered(const cells_list *list)
{
    return cells_report_of(list)->last.strays > CELLS_STRAY_SAMPLES / 4;
}

/* Bins and searches within the limits that the last input had. Does so again if this one has
 * others, and again if it is too crowded for counting. */
static cells_status bin_and_search(cells_list *list, cells_purpose purpose)
{
    cells_context *ctx = list->ctx;
    cells_guess *guess = purpose == CELLS_FOR_ORDER ? &list->order_guess : &list->build_guess;
    cells_limits limits;
    TRY(cells_start_timing(list));
    const bool cold = !guess->known || admit(list, guess, &limits) != CELLS_OK;
    if (cold) {
        TRY(cells_measure(list, guess->bounds));
        guess->scattered = was_scattered(list);
        TRY(admit(list, guess, &limits));
    }
    guess->known = false;
    for (int attempt = 0; attempt < 3; attempt++) {
        if (cold || attempt > 0)
            TRY(cells_check_hope_of_radii(list, guess->bounds));
        list->sorts = list->crowded || guess->scattered;
        cells_make_plan(&list->problem, &limits, &list->plan);
        TRY(cells_bin_particles(list, purpose));
        TRY(cells_enqueue_rows(list, &list->particles));
        TRY(cells_await_bounds(list, &list->particles, guess->bounds));
        TRY(admit(list, guess, &limits));
        const bool same = cells_same_limits(&limits, &list->plan.limits);
        const bool crowded = cells_report_of(list)->last.crowded;
        list->crowded |= same && crowded;
        guess->scattered = was_scattered(list);
        guess->known = same && !crowded;
        if (guess->known)
            return CELLS_OK;
        list->stats.repeats++;
    }
    return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the particles changed while the list was built");
}

static cells_status build(cells_list *list, const cells_particles *particles)
{
    TRY(take_particles(list, particles, false));
    const cells_bins *bins = &list->particles;
    TRY(cells_prepare_rows(list, list->options.layout,
                           list->options.ghost_rows ? bins->count : bins->owned));
    TRY(bin_and_search(list, CELLS_FOR_BUILD));
    return cells_finish_rows(list, bins);
}

static void tell_domain(const cells_list *list, const cells_particles *particles,
                        cells_status status)
{
    const cells_list_options *options = &list->options;
    cells_stamp *stamp = cells_stamp_find(list->ctx, particles->stamp);
    if (stamp && status != CELLS_OK) {
        stamp->failure = status;
        memcpy(stamp->message, list->ctx->message, sizeof stamp->message);
    } else if (stamp) {
        stamp->largest_cutoff = fmax(stamp->largest_cutoff, options->cutoff);
        stamp->least_skin = fmin(stamp->least_skin, options->skin);
        stamp->other_radii |=
            options->rule != CELLS_WITHIN_CUTOFF && particles->radii.data != stamp->radii;
    }
}

cells_status cells_list_build(cells_list *list, const cells_particles *particles)
{
    if (!list)
        return CELLS_ERROR_ARGUMENT;
    cells_particles own = {0};
    cells_status status =
        cells_read_sized(list->ctx, "cells_particles", particles, &own, sizeof own);
    if (status == CELLS_OK)
        status = IN_PHASE(list->ctx, "cells build", build(list, &own));
    list->built = status == CELLS_OK;
    list->stats.builds += list->built;
    tell_domain(list, &own, status);
    return status;
}

cells_status cells_list_order(cells_list *list, const cells_particles *particles,
                              const int32_t **order)
{
    REQUIRE(cells_context_of(list), order);
    cells_particles own;
    TRY(cells_read_sized(list->ctx, "cells_particles", particles, &own, sizeof own));
    TRY(take_particles(list, &own, true));
    TRY(cells_prepare_rows(list, CELLS_ROWS_NONE, 0));
    TRY(bin_and_search(list, CELLS_FOR_ORDER));
    *order = list->particles.order;
    return CELLS_OK;
}

static bool same_shape(const cells_field *a, const cells_field *b)
{
    return a->type == b->type && a->components == b->components;
}

/* Whether particles can take the place of the last build's without a new plan or more memory. */
static bool fits_last_build(const cells_list *list, const cells_problem *problem,
                            const cells_point_set *now)
{
    const cells_box *box = &problem->orientation.frame.box, *old_box = &list->plan.frame.box;
    const cells_point_set *old = &list->particles.point_set;
    bool same = problem->owned == list->problem.owned && problem->ghosts == list->problem.ghosts &&
                same_shape(&now->positions, &old->positions) &&
                same_shape(&now->radii, &old->radii) && same_shape(&now->ids, &old->ids) &&
                same_shape(&now->exclusions, &old->exclusions) && !now->images == !old->images;
    for (int a = 0; a < 3; a++) {
        same &= box->origin[a] == old_box->origin[a] && box->periodic[a] == old_box->periodic[a];
        for (int c = 0; c < 3; c++)
            same &= box->vectors[a][c] == old_box->vectors[a][c];
    }
    return same;
}

cells_status cells_list_enqueue(cells_list *list, const cells_particles *particles)
{
    if (!list)
        return CELLS_ERROR_ARGUMENT;
    cells_particles own;
    cells_problem problem;
    cells_lattice lattice;
    cells_point_set point_set;
    TRY(cells_read_sized(list->ctx, "cells_particles", particles, &own, sizeof own));
    TRY(cells_check_built(list));
    TRY(cells_read_particles(list, &own, false, &problem, &lattice, &point_set));
    if (list->rows_are_queries || !fits_last_build(list, &problem, &point_set))
        return FAIL(list->ctx, CELLS_ERROR_STALE,
                    "cells_list_enqueue needs the counts, box and kinds of field of the last "
                    "cells_list_build, and no query since");
    list->built = false;
    list->phase_start = 0;
    list->stats.builds++;
    list->particles.point_set = point_set;
    TRY(cells_keep_copies(list, &lattice));
    TRY(cells_bin_particles(list, CELLS_FOR_ENQUEUE));
    TRY(cells_enqueue_rows(list, &list->particles));
    list->built = list->enqueued = true;
    return CELLS_OK;
}

cells_status cells_list_check(cells_list *list)
{
    if (!list)
        return CELLS_ERROR_ARGUMENT;
    cells_context *ctx = list->ctx;
    cells_report *report = cells_report_of(list);
    TRY(cells_check_built(list));
    TRY(cells_synchronize(ctx));
    list->rows.entries = (int64_t)report->last.entries;
    list->rows.longest = (int32_t)report->last.longest;
    if (!report->has_failed)
        return CELLS_OK;
    list->built = false;
    if (report->failure.crowded)
        return FAIL(ctx, CELLS_ERROR_STALE,
                    "an enqueued rebuild met thousands of particles in one cell; cells_list_build "
                    "lists them, or names one that is not valid");
    if (report->failure.halted)
        return FAIL(ctx, CELLS_ERROR_STALE,
                    "an enqueued rebuild met a particle that is not valid or has left its grid; "
                    "cells_list_build names the one or makes a new grid");
    return FAIL(ctx, CELLS_ERROR_STALE,
                "an enqueued rebuild outgrew its room of %" PRId64
                " entries; call cells_list_build",
                list->arrays.room);
}
