/* Each function here does one particle's share of the operations that find its owner. */
#ifndef CELLS_COMMON_OWNERS_H
#define CELLS_COMMON_OWNERS_H

#include "kernels/backend.h"

#include <cells/detail/access.h>

#include <math.h>

/* Coordinates and radii stay below this, so that their products cannot overflow. */
#define CELLS_LARGEST_LENGTH 1e100

/* Unlike fmax, this is one instruction. A NaN `value` changes nothing. */
CELLS_INLINE void cells_update_max(double *most, double value)
{
    *most = value > *most ? value : *most;
}

/* The fractions of a valid position are smaller than this. */
CELLS_INLINE double cells_fraction_limit(const cells_lattice *lattice, int axis)
{
    return lattice->box.periodic[axis] ? CELLS_MAX_BOXES_AWAY : CELLS_LARGEST_LENGTH;
}

CELLS_INLINE void cells_bound_owned_item(const cells_bound_owned_job *job, int64_t i, double *most)
{
    const int32_t destination = job->destinations ? job->destinations[i] : CELLS_BY_POSITION;
    if (destination == CELLS_REMOVE)
        return;
    bool valid = destination >= CELLS_BY_POSITION && destination < job->ranks;
    double x[3];
    cells_position_at(&job->positions, i, x);
    for (int a = 0; a < 3; a++) {
        const double f = cells_fraction(&job->lattice, x, a);
        valid &= fabs(f) < cells_fraction_limit(&job->lattice, a);
        cells_update_max(&most[CELLS_OWNED_LOW + a], -f);
        cells_update_max(&most[CELLS_OWNED_HIGH + a], f);
        cells_update_max(&most[CELLS_OWNED_SIZE + a], fabs(x[a] - job->lattice.box.origin[a]));
    }
    if (job->amounts.data) {
        const double amount = cells_real_at(&job->amounts, i, 0);
        valid &= amount >= 0 && amount < CELLS_LARGEST_LENGTH;
        cells_update_max(&most[CELLS_OWNED_LARGEST], amount);
        if (amount > 0)
            cells_update_max(&most[CELLS_OWNED_SMALLEST], -amount);
    }
    if (!valid)
        cells_update_max(&most[CELLS_OWNED_INVALID], -(double)i);
}

/* Finds the fractions of particle i's image in the box. One that wrapping has left just outside
 * stays where it is, with the rank at that face, so that wrapped particles never need a shift. */
CELLS_INLINE void cells_fractions_inside(const cells_cut_tree *tree, const cells_field *positions,
                                         int64_t i, double f[3])
{
    double x[3];
    cells_position_at(positions, i, x);
    for (int a = 0; a < 3; a++) {
        f[a] = cells_fraction(&tree->lattice, x, a);
        if (tree->lattice.box.periodic[a] &&
            (f[a] < -tree->face_tolerance[a] || f[a] > 1 + tree->face_tolerance[a]))
            f[a] -= floor(f[a]);
    }
}

/* Returns f[axis], without the indexing that would move a GPU thread's `f` out of its registers. */
CELLS_INLINE double cells_component(const double f[3], int axis)
{
    return axis == 0 ? f[0] : axis == 1 ? f[1] : f[2];
}

/* Returns the first rank of the subtree that holds `f`, at most `depth` cuts down. */
CELLS_INLINE int32_t cells_descend_cuts(const cells_cut_tree *tree, const double f[3],
                                        int32_t depth)
{
    const cells_cut *cut = tree->cuts;
    int32_t first = 0;
    for (int32_t ranks = tree->ranks; ranks > 1 && depth > 0; depth--) {
        const int32_t lower = cut->lower_ranks;
        const bool above = cells_component(f, cut->axis) >= cut->position;
        first += above ? lower : 0;
        ranks = above ? ranks - lower : lower;
        cut += above ? lower : 1;
    }
    return first;
}

CELLS_INLINE void cells_find_owners_item(const cells_find_owners_job *job, int64_t i)
{
    int32_t destination = job->destinations ? job->destinations[i] : CELLS_BY_POSITION;
    if (destination == CELLS_BY_POSITION) {
        double f[3];
        cells_fractions_inside(&job->tree, &job->positions, i, f);
        destination = cells_descend_cuts(&job->tree, f, INT32_MAX);
    } else if (destination == CELLS_REMOVE) {
        destination = job->tree.ranks;
    }
    job->keys[i] = destination == job->rank ? 0 : (uint32_t)destination + 1;
}

CELLS_INLINE void cells_bin_loads_item(const cells_bin_loads_job *job, int64_t i)
{
    double f[3];
    cells_fractions_inside(&job->tree, &job->positions, i, f);
    const int32_t first = cells_descend_cuts(&job->tree, f, job->depth);
    const int32_t channel = job->channels ? job->channels[first] : first;
    int32_t bin = 0;
    if (job->windows) {
        const cells_window *window = &job->windows[channel];
        const double value = cells_component(f, window->axis);
        /* The search compares with the edges themselves, so that a particle is above a cut that is
         * placed on an edge exactly when its bin is. */
        for (int32_t end = job->bins; end - bin > 1;) {
            const int32_t middle = (bin + end) / 2;
            if (value >= cells_bin_edge(window, job->bins, middle))
                bin = middle;
            else
                end = middle;
        }
    }
    job->keys[i] = (uint32_t)(channel * job->bins + bin);
    if (job->loads)
        job->loads[i] = (int64_t)cells_product(
            cells_real_at(&job->weights, i, 0) / job->largest_weight, job->units);
}

#endif
