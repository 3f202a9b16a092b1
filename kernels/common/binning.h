/* One particle's or node's share of binning. */
#ifndef CELLS_COMMON_BINNING_H
#define CELLS_COMMON_BINNING_H

#include "kernels/backend.h"
#include "kernels/common/atomic.h"
#include "kernels/common/words.h"

#include <cells/detail/pair.h>

/* Squares of coordinates and radii below this do not overflow. */
#define CELLS_HUGE 1e120

CELLS_INLINE double cells_larger(double a, double b)
{
    return a > b ? a : b;
}

/* The usual case, for which each back end has a shorter way. */
CELLS_INLINE bool cells_has_positions_alone(const cells_point_set *point_set)
{
    return !point_set->active && !point_set->images && !point_set->radii.data &&
           !point_set->types.data;
}

CELLS_INLINE void cells_note_fault(const cells_make_keys_job *job, int fault, int64_t k)
{
    cells_note_index(&job->counters->faults[fault], k);
    cells_raise_flag(&job->counters->halted);
}

/* Notes what is wrong with subject k, if anything. Otherwise sets where it is, and raises the
 * bounds on size and radius. */
CELLS_INLINE bool cells_read_point(const cells_make_keys_job *job, int64_t k, double from_origin[3],
                                   double bounds[CELLS_BOUNDS])
{
    const int32_t *active = job->point_set.active;
    int fault = CELLS_FAULT_ACTIVE;
    if (!active || (active[k] >= 0 && active[k] < job->particle_count)) {
        const cells_centre centre = cells_centre_of(&job->point_set, (int32_t)k);
        const double size = cells_from_origin(&job->frame, &centre, from_origin);
        const double radius = centre.radius;
        if (!(size < CELLS_HUGE)) {
            fault = CELLS_FAULT_POSITION;
        } else if (!(radius >= 0 && radius < CELLS_HUGE)) {
            fault = CELLS_FAULT_RADIUS;
        } else if (job->type_count && (centre.type < 0 || centre.type >= job->type_count)) {
            fault = CELLS_FAULT_TYPE;
        } else {
            bounds[CELLS_BOUND_SIZE] = cells_larger(size, bounds[CELLS_BOUND_SIZE]);
            bounds[CELLS_BOUND_RADIUS] = cells_larger(radius, bounds[CELLS_BOUND_RADIUS]);
            if (radius > 0 && -radius > bounds[CELLS_BOUND_SMALL_RADIUS])
                bounds[CELLS_BOUND_SMALL_RADIUS] = -radius;
            return true;
        }
    }
    cells_note_fault(job, fault, k);
    from_origin[0] = from_origin[1] = from_origin[2] = 0;
    return false;
}

/* Halts the rebuild if a bound is past what its plan admits, and gives the bound's word. */
CELLS_INLINE uint32_t cells_bound_word(const cells_make_keys_job *job, int which, double bound)
{
    if (bound > job->admitted[which])
        cells_raise_flag(&job->counters->halted);
    return (uint32_t)(cells_ordered_bits(bound + 0.0) >> 32);
}

CELLS_INLINE uint64_t cells_cell_key(const cells_grid_frame *frame, int32_t layer, int32_t x,
                                     int32_t y, int32_t z)
{
    return cells_key(frame, layer, cells_cell(frame, cells_inside(frame, x, 0), 0),
                     cells_cell(frame, cells_inside(frame, y, 1), 1),
                     cells_cell(frame, cells_inside(frame, z, 2), 2));
}

/* Reflects the low bits of x if `other` has the next bit, and exchanges them with its if not. */
CELLS_INLINE void cells_turn(uint32_t *x, uint32_t *other, int bit)
{
    const uint32_t low = (1U << bit) - 1, reflect = 0U - (*other >> bit & 1);
    const uint32_t differ = (*x ^ *other) & low & ~reflect;
    *x ^= (low & reflect) | differ;
    *other ^= differ;
}

/* Puts two zeros between each of 21 bits. */
CELLS_INLINE uint64_t cells_spread(uint64_t bits)
{
    bits = (bits | bits << 32) & 0x001F00000000FFFF;
    bits = (bits | bits << 16) & 0x001F0000FF0000FF;
    bits = (bits | bits << 8) & 0x100F00F00F00F00F;
    bits = (bits | bits << 4) & 0x10C30C30C30C30C3;
    return (bits | bits << 2) & 0x1249249249249249;
}

/* The place on a Hilbert curve, by Skilling's method: take a point's cell, undo the turn of each
 * bit from the highest down to bit 1, interleave, and read the result as a Gray code. Unlike a
 * Morton curve it never jumps, so any 32 consecutive points lie close together. */
CELLS_INLINE uint32_t cells_curve_cell(const cells_make_keys_job *job, int32_t at, int axis)
{
    return (uint32_t)cells_inside(&job->frame, at, axis) >> job->curve_shift;
}

CELLS_INLINE void cells_undo_turn(uint32_t *x, uint32_t *y, uint32_t *z, int bit)
{
    *x ^= ((1U << bit) - 1) & (0U - (*x >> bit & 1));
    cells_turn(x, y, bit);
    cells_turn(x, z, bit);
}

CELLS_INLINE uint64_t cells_curve_key(int bits, int32_t layer, uint32_t x, uint32_t y, uint32_t z)
{
    uint64_t key = cells_spread(x) << 2 | cells_spread(y) << 1 | cells_spread(z);
    for (int step = 0; step < 6; step++)
        key ^= key >> (1 << step);
    return key | (uint64_t)layer << 3 * bits;
}

CELLS_INLINE bool cells_is_hidden(const cells_make_keys_job *job, int64_t k)
{
    return job->hide_passive && k >= job->owned && job->point_set.images[k].passive;
}

/* Points are aligned to their size, which their type cannot say in both C and C++. */
CELLS_INLINE cells_point cells_load_point(const cells_point *points, int64_t t)
{
#ifdef __CUDA_ARCH__
    const int4 words = ((const int4 *)points)[t];
    return {{words.x, words.y, words.z}, words.w};
#else
    return points[t];
#endif
}

/* Subject k's radius in units, or 0 if it is not valid. */
CELLS_INLINE float cells_radius_in_units(const cells_make_keys_job *job, int32_t k)
{
    const cells_point_set *point_set = &job->point_set;
    const bool picked = point_set->active && !point_set->radii_by_entry;
    const int32_t i = picked ? point_set->active[k] : k;
    const bool valid = !picked || (i >= 0 && i < job->particle_count);
    const double radius = valid ? cells_real_at(&point_set->radii, i, 0) * job->frame.scale : 0;
    return radius > 0 && radius < CELLS_LONGEST_SIDE ? (float)radius : 0;
}

/* The dense table's cells that start where run u of the compact one does: from `*first` up to the
 * result. The run after the last stands for the end of the points. */
CELLS_INLINE int64_t cells_cells_before_run(const cells_arrange_job *job, int64_t u, int32_t runs,
                                            int64_t *first)
{
    *first = u > 0 ? (int64_t)job->keys[u - 1] + 1 : 0;
    return (u < runs ? (int64_t)job->keys[u] : job->cells) + 1;
}

/* The bounds of point or child k; empty ones if it is hidden, or past the end. */
CELLS_INLINE cells_node cells_child_bounds(const cells_bound_nodes_job *job, int64_t k)
{
    const int32_t far = -CELLS_NOWHERE;
    const cells_node none = {{far, far, far}, 0, {-far, -far, -far}, 0};
    if (k >= job->below)
        return none;
    if (job->children)
        return job->children[k];
    const cells_point point = cells_load_point(job->points, k);
    const int32_t *at = point.at;
    const cells_node own = {{at[0], at[1], at[2]}, job->radii[k], {at[0], at[1], at[2]}, 0};
    return at[0] == CELLS_NOWHERE ? none : own;
}

#endif
