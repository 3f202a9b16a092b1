/* One particle's share of the operations that plan a halo. */
#ifndef CELLS_COMMON_GHOSTS_H
#define CELLS_COMMON_GHOSTS_H

#include "kernels/common/exchange.h"
#include "kernels/common/owners.h"

/* An owned particle that is wrapped, or within this fraction of its rank's box, keeps the shift 0,
 * so that a caller whose particles have only drifted can take displacements straight from its
 * arrays. */
#define CELLS_NEAR_BOX 0.125

CELLS_INLINE void cells_place_item(const cells_place_job *job, int64_t i, double *most)
{
    const cells_placed *to = &job->to;
    double x[3], radius = 0;
    cells_position_at(&job->positions, i, x);
    cells_store_position(&to->positions, i, x);
    if (to->planned_radii) {
        radius = to->planned_radii[i] = cells_real_at(&job->radii, i, 0) * job->radius_scale;
        cells_raise(&most[CELLS_PLACE_RADIUS], radius);
    }
    cells_image image = {{0, 0, 0}, 0};
    for (int a = 0; a < 3; a++) {
        double f = cells_fraction(&to->lattice, x, a);
        if (to->lattice.box.periodic[a] && (f < -job->slack[a] || f > 1 + job->slack[a]) &&
            (f < job->low[a] - CELLS_NEAR_BOX || f > job->high[a] + CELLS_NEAR_BOX)) {
            image.shift[a] = (int32_t)floor((job->low[a] + job->high[a] + 1) / 2 - f);
            f += image.shift[a];
        }
        cells_raise(&most[CELLS_PLACE_LOW + a], -f);
        cells_raise(&most[CELLS_PLACE_HIGH + a], f);
        if (to->planned_radii) {
            cells_raise(&most[CELLS_PLACE_SPHERE_LOW + a], radius * to->per_length[a] - f);
            cells_raise(&most[CELLS_PLACE_SPHERE_HIGH + a], radius * to->per_length[a] + f);
        }
    }
    to->images[i] = image;
}

/* A placed particle. */
typedef struct cells_candidate {
    double f[3], radius;
    uint32_t clear; /* bit a: along axis a, all that it can reach is inside the job's clear box */
} cells_candidate;

/* Reads particle i, and tells whether any rank could need it. */
CELLS_INLINE bool cells_read_candidate(const cells_find_ghosts_job *job, int64_t i,
                                       cells_candidate *c)
{
    const cells_placed *from = &job->from;
    double x[3], reach = job->cutoff;
    cells_position_at(&from->positions, i, x);
    c->radius = from->planned_radii ? from->planned_radii[i] : 0;
    cells_raise(&reach, c->radius + job->radius);
    c->clear = 0;
    for (int a = 0; a < 3; a++) {
        const double width = cells_product(reach, from->per_length[a]) + job->pad[a];
        c->f[a] = cells_fraction(&from->lattice, x, a) + from->images[i].shift[a];
        c->clear |= (uint32_t)((c->f[a] - width > job->clear_low[a]) &
                               (c->f[a] + width < job->clear_high[a]))
                    << a;
    }
    return c->clear != 7;
}

/* The least integer that is not below `value`, whose size is under 2^31. */
CELLS_INLINE int32_t cells_round_up(double value)
{
    const int32_t whole = (int32_t)value;
    return whole + (whole < value);
}

/* The links, from `first` to `last` along each axis, that bring a particle within reach of a
 * receiver; a link is the shift from the sender's images to the receiver's. False if there are
 * none.
 *
 * The counting and the listing must agree, so no product here may be fused in only one of them. */
CELLS_INLINE bool cells_links_to(const cells_find_ghosts_job *job, cells_rule rule,
                                 const cells_candidate *c, const cells_receiver *receiver,
                                 int32_t first[3], int32_t last[3])
{
    if (c->clear & receiver->aside)
        return false;
    const cells_extent *extent = &receiver->extent;
    double around_points = job->cutoff;
    if (rule != CELLS_WITHIN_OWN_RADIUS)
        cells_raise(&around_points, c->radius);
    const double around_spheres = rule == CELLS_WITHIN_SUM_OF_RADII ? c->radius : 0;
    for (int a = 0; a < 3; a++) {
        const double points = cells_product(around_points, job->from.per_length[a]);
        double below = points - extent->low[a], above = points + extent->high[a];
        if (rule != CELLS_WITHIN_CUTOFF) {
            const double spheres = cells_product(around_spheres, job->from.per_length[a]);
            cells_raise(&below, spheres - extent->sphere_low[a]);
            cells_raise(&above, spheres + extent->sphere_high[a]);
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

/* A pair is seen from both sides, through opposite links. The side whose link is lexicographically
 * positive holds it, and the receiver's `pairs_unshifted` breaks the tie between ranks. */
CELLS_INLINE bool cells_link_pairs(const cells_receiver *receiver, const int32_t link[3])
{
    const int32_t leading = link[0] ? link[0] : link[1] ? link[1] : link[2];
    return leading ? leading > 0 : receiver->pairs_unshifted != 0;
}

/* How many of the links make a ghost, without visiting them: there may be billions. */
CELLS_INLINE double cells_count_links(const cells_find_ghosts_job *job,
                                      const cells_receiver *receiver, const int32_t first[3],
                                      const int32_t last[3])
{
    double all = 1, pairing = receiver->pairs_unshifted != 0;
    bool has_zero = true;
    for (int a = 2; a >= 0; a--) {
        const bool zero = (first[a] <= 0) & (last[a] >= 0);
        if (job->half) {
            const int32_t positive = last[a] <= 0 ? 0 : last[a] - (first[a] > 0 ? first[a] - 1 : 0);
            pairing = positive * all + (zero ? pairing : 0);
        }
        all *= last[a] - first[a] + 1;
        has_zero &= zero;
    }
    return job->half ? pairing : all - (has_zero & receiver->is_self);
}

CELLS_INLINE void cells_count_ghosts_item(const cells_find_ghosts_job *job, int64_t i)
{
    /* A particle is near a rank if either of them reaches the other. */
    const cells_rule mutual =
        job->rule == CELLS_WITHIN_OWN_RADIUS ? CELLS_WITHIN_LARGER_RADIUS : job->rule;
    cells_candidate c;
    double count = 0;
    uint32_t near = 0;
    if (cells_read_candidate(job, i, &c))
        for (int32_t r = 0; r < job->receiver_count; r++) {
            const cells_receiver *receiver = &job->receivers[r];
            int32_t first[3], last[3];
            if (!cells_links_to(job, mutual, &c, receiver, first, last))
                continue;
            near |= cells_receiver_bit(r);
            if (mutual == job->rule || cells_links_to(job, job->rule, &c, receiver, first, last))
                count += cells_count_links(job, receiver, first, last);
        }
    job->near[i] = near;
    job->counts[i] = count < INT32_MAX ? (uint32_t)count : INT32_MAX;
}

CELLS_INLINE void cells_list_ghosts_item(const cells_find_ghosts_job *job, int64_t i)
{
    if (job->counts[i] == 0)
        return;
    cells_candidate c;
    cells_read_candidate(job, i, &c);
    const cells_image own = job->from.images[i];
    const uint32_t near = job->near[i];
    uint64_t e = job->starts[i];
    for (int32_t r = 0; r < job->receiver_count; r++) {
        const cells_receiver *receiver = &job->receivers[r];
        int32_t first[3], last[3], link[3];
        if (!(near & cells_receiver_bit(r)) ||
            !cells_links_to(job, job->rule, &c, receiver, first, last))
            continue;
        for (link[0] = first[0]; link[0] <= last[0]; link[0]++)
            for (link[1] = first[1]; link[1] <= last[1]; link[1]++)
                for (link[2] = first[2]; link[2] <= last[2]; link[2]++) {
                    const bool pairs = cells_link_pairs(receiver, link);
                    if (job->half ? !pairs : receiver->is_self && !(link[0] | link[1] | link[2]))
                        continue;
                    const cells_image image = {
                        {own.shift[0] + link[0], own.shift[1] + link[1], own.shift[2] + link[2]},
                        !pairs};
                    job->sources[e] = (int32_t)i;
                    job->keys[e] = (uint32_t)r;
                    job->images[e++] = image;
                }
    }
}

CELLS_INLINE void cells_link_ghosts_item(const cells_link_ghosts_job *job, int64_t slot)
{
    job->slot_sources[slot] = job->sources[job->order[slot]];
    job->slots[job->order[slot]] = (int32_t)slot;
}

#endif
