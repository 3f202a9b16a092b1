/* A build's input: checking it, keeping copies of it, and naming what a kernel found wrong. */
#include "kernels/common/atomic.h"
#include "src/list/list.h"
#include "src/list/stamp.h"

#include <inttypes.h>

static cells_status check_halo(const cells_list *list, uint64_t value)
{
    const cells_list_options *options = &list->options;
    const cells_stamp *stamp = cells_stamp_find(list->ctx, value);
    if (!stamp)
        return FAIL(list->ctx, CELLS_ERROR_STALE,
                    "the particles are from an old halo plan or another context; call "
                    "cells_domain_particles again");
    if (stamp->half && !options->half)
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "the domain brings in ghosts for half lists only, and this list is full");
    if (options->rule > stamp->rule)
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "the list's rule reaches further than its domain's, so it would miss pairs");
    const double width = options->rule == CELLS_WITHIN_CUTOFF ? stamp->cutoff : 0;
    if (options->cutoff + options->skin > (width + stamp->skin) * (1 + 0x1p-50))
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "the list's cutoff and skin, %g and %g, are more than its domain's, %g and %g",
                    options->cutoff, options->skin, width, stamp->skin);
    return CELLS_OK;
}

static cells_status read_labels(const cells_list *list, const cells_particles *particles,
                                cells_point_set *point_set)
{
    cells_context *ctx = list->ctx;
    const int64_t count = particles->owned + particles->ghosts;
    if (list->options.type_count) {
        TRY(cells_check_types(ctx, &particles->types, count));
        point_set->types = particles->types;
    }
    if (particles->exclusions.type || (particles->ids.type && list->options.sorted)) {
        TRY(cells_check_integers(ctx, "ids", &particles->ids, 1, count));
        point_set->ids = particles->ids;
    }
    if (particles->exclusions.type) {
        TRY(cells_check_integers(ctx, "exclusions", &particles->exclusions, 0, particles->owned));
        point_set->exclusions = particles->exclusions;
        point_set->excluding = (int32_t)(list->options.ghost_rows ? count : particles->owned);
    }
    return CELLS_OK;
}

cells_status cells_read_particles(const cells_list *list, const cells_particles *particles,
                                  bool ordering, cells_problem *problem, cells_lattice *lattice,
                                  cells_point_set *point_set)
{
    cells_context *ctx = list->ctx;
    const cells_list_options *options = &list->options;
    TRY(cells_check_count(ctx, "the owned count", particles->owned));
    TRY(cells_check_count(ctx, "the ghost count", particles->ghosts));
    const int64_t count = particles->owned + (ordering ? 0 : particles->ghosts);
    TRY(cells_check_count(ctx, "the count with the ghosts", count));
    TRY(cells_check_positions(ctx, &particles->positions, count));
    TRY(cells_lattice_of(ctx, &particles->box, particles->positions.components, lattice));
    if (particles->stamp)
        TRY(check_halo(list, particles->stamp));

    *point_set = (cells_point_set){.positions = particles->positions, .images = particles->images};
    if (options->rule != CELLS_WITHIN_CUTOFF) {
        TRY(cells_check_reals(ctx, "radii", &particles->radii, count));
        point_set->radii = particles->radii;
    }
    if (!ordering)
        TRY(read_labels(list, particles, point_set));

    *problem = (cells_problem){.rule = options->rule,
                               .cutoff = options->cutoff,
                               .skin = options->skin,
                               .queries = options->queries && !ordering,
                               .owned = particles->owned,
                               .ghosts = count - particles->owned};
    cells_orient(lattice, &particles->box, particles->images || particles->stamp,
                 &problem->orientation);
    return CELLS_OK;
}

/* Points `field` at its share of the arena's memory, and copies it there once that exists. */
static cells_status keep(cells_context *ctx, cells_arena *arena, cells_field *field, int64_t count)
{
    void *copy = cells_arena_take(arena, count, cells_entry_bytes(field));
    if (!copy)
        return CELLS_OK;
    const cells_field from = *field;
    *field = cells_packed(copy, from.type, from.components);
    if (!from.y && from.stride == field->stride)
        return cells_copy(ctx, copy, from.data, (size_t)count * from.stride);
    return cells_gather(ctx, *field, from, NULL, count);
}

static cells_status keep_all(cells_list *list, cells_arena *arena, cells_point_set *kept)
{
    cells_context *ctx = list->ctx;
    const int64_t count = list->particles.count;
    TRY(keep(ctx, arena, &kept->positions, count));
    TRY(keep(ctx, arena, &kept->radii, count));
    if (!list->options.queries)
        return CELLS_OK;
    TRY(keep(ctx, arena, &kept->types, count));
    TRY(keep(ctx, arena, &kept->ids, count));
    TRY(keep(ctx, arena, &kept->exclusions, kept->excluding));
    cells_field images = cells_packed(kept->images, CELLS_I32, kept->images ? 4 : 0);
    TRY(keep(ctx, arena, &images, count));
    kept->images = images.data;
    return CELLS_OK;
}

cells_status cells_keep_copies(cells_list *list, const cells_lattice *lattice)
{
    if (list->options.skin == 0 && !list->options.queries)
        return CELLS_OK;
    cells_point_set kept = list->particles.point_set;
    cells_arena sizes = {0};
    TRY(keep_all(list, &sizes, &kept));
    TRY(cells_reserve(list->ctx, &list->copies, sizes.used));
    TRY(keep_all(list, &(cells_arena){list->copies.data, 0}, &kept));
    if (list->options.queries)
        list->particles.point_set = kept;
    list->reference = (cells_skin_reference){.lattice = *lattice,
                                             .positions = kept.positions,
                                             .radii = kept.radii,
                                             .count = list->particles.count,
                                             .cutoff = list->options.cutoff,
                                             .skin = list->options.skin,
                                             .radius_scale = 1};
    return CELLS_OK;
}

cells_status cells_explain_faults(const cells_list *list, const cells_bins *bins,
                                  const cells_build_counters *counters)
{
    cells_context *ctx = list->ctx;
    const cells_point_set *point_set = &bins->point_set;
    const char *name = bins == &list->queries ? "query" : "particle";
    int fault = 0;
    while (fault < CELLS_FAULTS && !counters->faults[fault])
        fault++;
    if (fault == CELLS_FAULTS)
        return CELLS_OK;
    const int64_t k = cells_noted_index(counters->faults[fault]);
    if (fault == CELLS_FAULT_POSITION)
        return cells_refuse_position(ctx, name, &point_set->positions, k, "is too far away");
    if (fault == CELLS_FAULT_RADIUS) {
        double radius[3];
        TRY(cells_fetch_reals(ctx, &point_set->radii, k, radius));
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "%s %" PRId64 " has the radius %g; a radius is finite and not negative", name,
                    k, radius[0]);
    }
    const bool type = fault == CELLS_FAULT_TYPE;
    int32_t value;
    TRY(cells_download(
        ctx, &value, type ? cells_address(&point_set->types, k, 0, 4) : point_set->active + k, 4));
    return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                "%s %" PRId64 " has the %s %d, which is out of range: there are %" PRId64 " %s",
                name, k, type ? "type" : "active index", value,
                type ? list->options.type_count : list->particles.count,
                type ? "types" : "particles");
}
