/* Each function here does one particle's share of the operations that plan a halo. */
#ifndef CELLS_COMMON_GHOSTS_H
#define CELLS_COMMON_GHOSTS_H

#include "kernels/common/exchange.h"
#include "kernels/common/owners.h"

/* An owned particle that is wrapped, or within this fraction of its rank's box, keeps the shift 0,
 * so that a caller whose particles have only drifted can take displacements straight from its
 * arrays. */
#define CELLS_NEAR_BOX 0.125

CELLS_INLINE void cells_copy_owned_item(const cells_copy_owned_job *job, int64_t i, double *most)
{
    const cells_owned_copy *to = &job->to;
    double x[3], radius = 0;
    cells_position_at(&job->positions, i, x);
    cells_store_position(&to->positions, i, x);
    if (to->planned_radii) {
        radius = to->planned_radii[i] = cells_real_at(&job->radii, i, 0) * job->radius_scale;
        cells_update_max(&most[CELLS_EXTENT_RADIUS], radius);
    }
    cells_image image = {{0, 0, 0}, 0};
    for (int a = 0; a < 3; a++) {
        double f = cells_fraction(&to->lattice, x, a);
        if (to->lattice.box.periodic[a] &&
            (f < -job->face_tolerance[a] || f > 1 + job->face_tolerance[a]) &&
            (f < job->low[a] - CELLS_NEAR_BOX || f > job->high[a] + CELLS_NEAR_BOX)) {
            image.shift[a] = (int32_t)floor((job->low[a] + job->high[a] + 1) / 2 - f);
            f += image.shift[a];
            cells_update_max(&most[CELLS_EXTENT_SHIFTED], image.shift[a] != 0);
        }
        cells_update_max(&most[CELLS_EXTENT_LOW + a], -f);
        cells_update_max(&most[CELLS_EXTENT_HIGH + a], f);
        if (to->planned_radii) {
            cells_update_max(&most[CELLS_EXTENT_SPHERE_LOW + a], radius * to->per_length[a] - f);
            cells_update_max(&most[CELLS_EXTENT_SPHERE_HIGH + a], radius * to->per_length[a] + f);
        }
    }
    to->images[i] = image;
}

/* A source is an owned particle of which other ranks may need images. */
typedef struct cells_ghost_source {
    double f[3], radius;
    uint32_t inner_axes; /* Bit a is set if, along axis a, all that it can reach is in the exclusive
                            box. */
} cells_ghost_source;

/* Reads particle i, and tells whether any rank could need it. */
CELLS_INLINE bool cells_read_source(const cells_find_ghosts_job *job, int64_t i,
                                    cells_ghost_source *c)
{
    const cells_owned_copy *from = &job->from;
    double x[3], reach = job->cutoff;
    cells_position_at(&from->positions, i, x);
    c->radius = from->planned_radii ? from->planned_radii[i] : 0;
    cells_update_max(&reach, c->radius + job->radius);
    c->inner_axes = 0;
    for (int a = 0; a < 3; a++) {
        const double width = cells_product(reach, from->per_length[a]) + job->pad[a];
        c->f[a] = cells_fraction(&from->lattice, x, a) + from->images[i].shift[a];
        c->inner_axes |= (uint32_t)((c->f[a] - width > job->exclusive_low[a]) &
                                    (c->f[a] + width < job->exclusive_high[a]))
                         << a;
    }
    return c->inner_axes != 7;
}

/* Returns the least integer that is not below `value`, whose size is under 2^31. */
CELLS_INLINE int32_t cells_round_up(double value)
{
    const int32_t whole = (int32_t)value;
    return whole + (whole < value);
}

/* Finds the shifts, from `first` to `last` along each axis, that bring the sender's image of a
 * particle within reach of a receiver. Returns false if there are none.
 *
 * The counting and the listing must agree, so no product here may be fused in only one of them. */
CELLS_INLINE bool cells_shifts_within_reach(const cells_find_ghosts_job *job, cells_rule rule,
                                            double cutoff, const cells_ghost_source *c,
                                            const cells_receiver *receiver, int32_t first[3],
                                            int32_t last[3])
{
    if (c->inner_axes & receiver->disjoint_axes)
        return false;
    const cells_extent *extent = &receiver->extent;
    double around_points = cutoff;
    if (rule != CELLS_WITHIN_OWN_RADIUS)
        cells_update_max(&around_points, c->radius);
    const double around_spheres = rule == CELLS_WITHIN_SUM_OF_RADII ? c->radius : 0;
    for (int a = 0; a < 3; a++) {
        const double points = cells_product(around_points, job->from.per_length[a]);
        double below = points - extent->low[a], above = points + extent->high[a];
        if (rule != CELLS_WITHIN_CUTOFF) {
            const double spheres = cells_product(around_spheres, job->from.per_length[a]);
            cells_update_max(&below, spheres - extent->sphere_low[a]);
            cells_update_max(&above, spheres + extent->sphere_high[a]);
        }
        const double least = -(below + job->pad[a]) - c->f[a], most = above + job->pad[a] - c->f[a];
        const bool periodic = job->from.lattice.box.periodic[a];
        first[a] = periodic ? cells_round_up(least) : least > 0;
        last[a] = periodic ? -cells_round_up(-most) : -(most < 0);
        if (first[a] > last[a])
            return false;
    }
    return true;
}

/* A pair is seen from both sides, through opposite shifts. The side whose shift is
 * lexicographically positive holds it, and the receiver's `holds_unshifted` breaks the tie between
 * ranks. */
CELLS_INLINE bool cells_receiver_holds_pair(const cells_receiver *receiver, const int32_t shift[3])
{
    const int32_t leading = shift[0] ? shift[0] : shift[1] ? shift[1] : shift[2];
    return leading ? leading > 0 : receiver->holds_unshifted != 0;
}

/* Counts the shifts that make a ghost, or with `held_only` a ghost whose pairs the receiver holds.
 * There may be billions, so it does not visit them. */
CELLS_INLINE double cells_count_shifts(const cells_receiver *receiver, bool held_only,
                                       const int32_t first[3], const int32_t last[3])
{
    double all = 1, held = receiver->holds_unshifted != 0;
    bool has_zero = true;
    for (int a = 2; a >= 0; a--) {
        const bool zero = (first[a] <= 0) & (last[a] >= 0);
        if (held_only) {
            const int32_t positive = last[a] <= 0 ? 0 : last[a] - (first[a] > 0 ? first[a] - 1 : 0);
            held = positive * all + (zero ? held : 0);
        }
        all *= last[a] - first[a] + 1;
        has_zero &= zero;
    }
    return held_only ? held : all - (has_zero & receiver->is_self);
}

/* Finds the shifts that a half halo keeps for bonds, whichever side holds their pairs. */
CELLS_INLINE bool cells_shifts_for_bonds(const cells_find_ghosts_job *job,
                                         const cells_ghost_source *c,
                                         const cells_receiver *receiver, int32_t first[3],
                                         int32_t last[3])
{
    return job->half && job->bond_cutoff > 0 &&
           cells_shifts_within_reach(job, CELLS_WITHIN_CUTOFF, job->bond_cutoff, c, receiver, first,
                                     last);
}

CELLS_INLINE void cells_count_ghosts_item(const cells_find_ghosts_job *job, int64_t i)
{
    /* A particle is near a rank if either of them reaches the other. */
    const cells_rule mutual =
        job->rule == CELLS_WITHIN_OWN_RADIUS ? CELLS_WITHIN_LARGER_RADIUS : job->rule;
    cells_ghost_source c;
    double count = 0;
    uint32_t near = 0;
    if (cells_read_source(job, i, &c))
        for (int32_t r = 0; r < job->receiver_count; r++) {
            const cells_receiver *receiver = &job->receivers[r];
            int32_t first[3], last[3];
            if (!cells_shifts_within_reach(job, mutual, job->cutoff, &c, receiver, first, last))
                continue;
            near |= cells_receiver_bit(r);
            if (mutual == job->rule ||
                cells_shifts_within_reach(job, job->rule, job->cutoff, &c, receiver, first, last))
                count += cells_count_shifts(receiver, job->half, first, last);
            if (cells_shifts_for_bonds(job, &c, receiver, first, last))
                count += cells_count_shifts(receiver, false, first, last) -
                         cells_count_shifts(receiver, true, first, last);
        }
    job->near[i] = near;
    job->counts[i] = count < INT32_MAX ? (uint32_t)count : INT32_MAX;
}

CELLS_INLINE bool cells_is_between(const int32_t shift[3], const int32_t first[3],
                                   const int32_t last[3])
{
    bool between = true;
    for (int a = 0; a < 3; a++)
        between &= shift[a] >= first[a] && shift[a] <= last[a];
    return between;
}

CELLS_INLINE void cells_list_ghosts_item(const cells_find_ghosts_job *job, int64_t i)
{
    if (job->counts[i] == 0)
        return;
    cells_ghost_source c;
    cells_read_source(job, i, &c);
    const cells_image own = job->from.images[i];
    const uint32_t near = job->near[i];
    uint64_t e = job->starts[i];
    for (int32_t r = 0; r < job->receiver_count; r++) {
        const cells_receiver *receiver = &job->receivers[r];
        int32_t first[3], last[3], shift[3];
        if (!(near & cells_receiver_bit(r)) ||
            !cells_shifts_within_reach(job, job->rule, job->cutoff, &c, receiver, first, last))
            continue;
        int32_t bond_first[3] = {0, 0, 0}, bond_last[3] = {0, 0, 0};
        const bool bonds = cells_shifts_for_bonds(job, &c, receiver, bond_first, bond_last);
        for (shift[0] = first[0]; shift[0] <= last[0]; shift[0]++)
            for (shift[1] = first[1]; shift[1] <= last[1]; shift[1]++)
                for (shift[2] = first[2]; shift[2] <= last[2]; shift[2]++) {
                    const bool pairs = cells_receiver_holds_pair(receiver, shift);
                    const bool wanted = pairs || !job->half ||
                                        (bonds && cells_is_between(shift, bond_first, bond_last));
                    if (!wanted || (receiver->is_self && !(shift[0] | shift[1] | shift[2])))
                        continue;
                    const cells_image image = {
                        {own.shift[0] + shift[0], own.shift[1] + shift[1], own.shift[2] + shift[2]},
                        !pairs};
                    job->sources[e] = (int32_t)i;
                    job->keys[e] = (uint32_t)r;
                    job->images[e++] = image;
                }
    }
}

CELLS_INLINE void cells_assign_slots_item(const cells_assign_slots_job *job, int64_t slot)
{
    job->slot_sources[slot] = job->sources[job->order[slot]];
    job->slots[job->order[slot]] = (int32_t)slot;
}

#endif
