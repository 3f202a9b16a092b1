#include "mpi/partition/cuts.h"

#include <math.h>
#include <string.h>

cells_status cells_partition_init(cells_comm *comm, const cells_domain_options *options,
                                  cells_partition *partition)
{
    *partition = (cells_partition){comm, options, .cuts.space = CELLS_SPACE_HOST};
    return cells_reserve(comm->ctx, &partition->cuts, (size_t)comm->ranks * sizeof(cells_cut));
}

void cells_partition_free(cells_partition *partition)
{
    RELEASE_BUFFERS(partition->comm->ctx, &partition->cuts, &partition->device_cuts);
}

size_t cells_partition_bytes(const cells_partition *partition)
{
    return partition->cuts.bytes + partition->device_cuts.bytes;
}

cells_region cells_whole_region(const cells_partition *partition)
{
    cells_region region = {.ranks = partition->comm->ranks};
    for (int a = 0; a < 3; a++) {
        region.low[a] = partition->lattice.box.periodic[a] ? 0 : -HUGE_VAL;
        region.high[a] = partition->lattice.box.periodic[a] ? 1 : HUGE_VAL;
    }
    return region;
}

static double clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

cells_region cells_side_of(const cells_region *region, const cells_cut *cuts, bool upper)
{
    const cells_cut *cut = &cuts[region->cut];
    cells_region side = *region;
    (upper ? side.low : side.high)[cut->axis] =
        clamp(cut->position, region->low[cut->axis], region->high[cut->axis]);
    side.first += upper ? cut->lower_ranks : 0;
    side.ranks = upper ? region->ranks - cut->lower_ranks : cut->lower_ranks;
    side.cut += upper ? cut->lower_ranks : 1;
    return side;
}

cells_region cells_region_of(const cells_partition *partition, int rank)
{
    const cells_cut *cuts = partition->cuts.data;
    cells_region region = cells_whole_region(partition);
    while (region.ranks > 1)
        region = cells_side_of(&region, cuts, rank >= region.first + cuts[region.cut].lower_ranks);
    return region;
}

cells_region cells_bounded(const cells_partition *partition, cells_region region)
{
    for (int a = 0; a < 3; a++) {
        region.low[a] = clamp(region.low[a], partition->low[a], partition->high[a]);
        region.high[a] = clamp(region.high[a], partition->low[a], partition->high[a]);
    }
    return region;
}

/* Finds the grid of `ranks` boxes with the least surface. An axis of no length is not cut. */
static void best_grid(int ranks, const double lengths[3], int best[3])
{
    double least = HUGE_VAL;
    best[0] = ranks;
    best[1] = best[2] = 1;
    for (int x = 1; x <= ranks; x++)
        for (int y = 1; ranks % x == 0 && y <= ranks / x; y++) {
            if (ranks / x % y)
                continue;
            const int grid[3] = {x, y, ranks / x / y};
            double surface = 0;
            for (int a = 0; a < 3; a++)
                surface += grid[a] == 1     ? 0
                           : lengths[a] > 0 ? (grid[a] - 1) / lengths[a]
                                            : HUGE_VAL;
            /* Rounding must not break a tie, or the two sides of a cut could choose differently.
             * The winner cuts z before x, along which the cells run. */
            if (surface < least * (1 - 1e-9)) {
                least = surface;
                memcpy(best, grid, sizeof grid);
            }
        }
}

/* Halves the best grid, and chooses again for each side: 27 ranks make a regular grid, and 7 make
 * blocks, not slabs. */
static void cut_evenly(const cells_partition *partition, cells_region region, cells_cut *cuts)
{
    for (; region.ranks > 1; region = cells_side_of(&region, cuts, true)) {
        double lengths[3];
        int grid[3], axis = 2;
        for (int a = 0; a < 3; a++)
            lengths[a] = (region.high[a] - region.low[a]) * partition->lattice.thickness[a];
        best_grid(region.ranks, lengths, grid);
        for (int a = 1; a >= 0; a--)
            axis = grid[a] > grid[axis] ? a : axis;
        const int lower = grid[axis] / 2;
        const double offset = (region.high[axis] - region.low[axis]) * lower / grid[axis];
        cuts[region.cut] =
            (cells_cut){axis, region.ranks / grid[axis] * lower, region.low[axis] + offset};
        cut_evenly(partition, cells_side_of(&region, cuts, false), cuts);
    }
}

void cells_place_cuts(cells_partition *partition, bool any_particles)
{
    const bool *periodic = partition->lattice.box.periodic;
    if (partition->cuts_state == CELLS_CUTS_GIVEN ||
        (partition->cuts_state == CELLS_CUTS_PLACED &&
         memcmp(periodic, partition->cut_periodic, sizeof partition->cut_periodic) == 0))
        return;
    cut_evenly(partition, cells_bounded(partition, cells_whole_region(partition)),
               partition->cuts.data);
    bool has_length = false;
    for (int a = 0; a < 3; a++)
        has_length |= partition->high[a] > partition->low[a];
    const bool known = any_particles || (periodic[0] && periodic[1] && periodic[2]);
    partition->cuts_state = has_length && known ? CELLS_CUTS_PLACED : CELLS_CUTS_PROVISIONAL;
    memcpy(partition->cut_periodic, periodic, sizeof partition->cut_periodic);
    partition->uploaded = false;
}

cells_status cells_upload_tree(cells_partition *partition, const cells_cut *cuts,
                               cells_cut_tree *tree)
{
    const bool own = cuts == partition->cuts.data;
    if (!own || !partition->uploaded) {
        const size_t bytes = (size_t)(partition->comm->ranks - 1) * sizeof *cuts;
        partition->uploaded = false;
        TRY(cells_reserve(partition->comm->ctx, &partition->device_cuts, bytes));
        TRY(cells_upload(partition->comm->ctx, partition->device_cuts.data, cuts, bytes));
        partition->uploaded = own;
    }
    *tree = (cells_cut_tree){
        partition->lattice, partition->device_cuts.data, partition->comm->ranks, {0}};
    memcpy(tree->face_tolerance, partition->face_tolerance, sizeof tree->face_tolerance);
    return CELLS_OK;
}

/* Checks the subtree of `ranks` ranks whose cuts begin at `index`. It recurses into the smaller
 * side, so that a lopsided tree cannot exhaust the stack. */
static cells_status check_subtree(cells_context *ctx, const cells_cut *cuts, int index, int ranks)
{
    while (ranks > 1) {
        const cells_cut *cut = &cuts[index];
        const int lower = cut->lower_ranks;
        if (cut->axis < 0 || cut->axis > 2 || !isfinite(cut->position))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "cut %d has the axis %d and the position %g; give 0, 1 or 2, and a finite "
                        "number",
                        index, cut->axis, cut->position);
        if (lower < 1 || lower >= ranks)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "cut %d has %d ranks under it, so lower_ranks must be from 1 to %d, not %d",
                        index, ranks, ranks - 1, lower);
        const bool lower_first = lower <= ranks / 2;
        TRY(check_subtree(ctx, cuts, index + (lower_first ? 1 : lower),
                          lower_first ? lower : ranks - lower));
        index += lower_first ? lower : 1;
        ranks = lower_first ? ranks - lower : lower;
    }
    return CELLS_OK;
}

static cells_status check_cuts(cells_partition *partition, const cells_cut *cuts, int cut_count,
                               uint64_t *hash)
{
    TRY(cells_check_idle(partition->comm));
    if (cut_count != partition->comm->ranks - 1 || (cut_count > 0 && !cuts))
        return FAIL(partition->comm->ctx, CELLS_ERROR_ARGUMENT,
                    "%d ranks need %d cuts, and %d were given", partition->comm->ranks,
                    partition->comm->ranks - 1, cuts ? cut_count : 0);
    for (int k = 0; k < cut_count; k++)
        cells_hash_reals(hash, (double[]){cuts[k].axis, cuts[k].lower_ranks, cuts[k].position}, 3);
    return cut_count ? check_subtree(partition->comm->ctx, cuts, 0, partition->comm->ranks)
                     : CELLS_OK;
}

cells_status cells_set_cuts(cells_partition *partition, const cells_cut *cuts, int cut_count)
{
    cells_consensus consensus = {0};
    const cells_status status =
        check_cuts(partition, cuts, cut_count, &consensus.hashes[CELLS_SAME_CUTS]);
    TRY(cells_comm_agree(partition->comm, "cells_domain_set_cuts", status, &consensus));
    if (cuts)
        memmove(partition->cuts.data, cuts, (size_t)cut_count * sizeof *cuts);
    partition->cuts_state = CELLS_CUTS_GIVEN;
    partition->uploaded = false;
    return CELLS_OK;
}

cells_box cells_region_box(const cells_partition *partition, int rank)
{
    const cells_region own = cells_bounded(partition, cells_region_of(partition, rank));
    const cells_box *box = &partition->lattice.box;
    cells_box region = {{box->origin[0], box->origin[1], box->origin[2]}, {{0}}, {false}};
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++) {
            region.origin[c] += own.low[a] * box->vectors[a][c];
            region.vectors[a][c] = (own.high[a] - own.low[a]) * box->vectors[a][c];
        }
    return region;
}
