/* In the operations of decomposition, migration and the halo, the threads share the particles
 * evenly. */
#include "kernels/common/atomic.h"
#include "kernels/common/ghosts.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd.h"

/* Bounds a share of plain positions in vectors. Returns false, and leaves the share to the general
 * loop, if the job has more to read or a position is not valid. */
static bool bound_owned_at_once(const cells_context *ctx, const cells_bound_owned_job *job,
                                cells_share share, double *most)
{
    cells_fraction_bounds bounds;
    if (job->destinations || job->amounts.data ||
        !cells_simd_of(ctx).bound_fractions(&job->lattice, &job->positions, share.begin, share.end,
                                            &bounds))
        return false;
    for (int a = 0; a < 3; a++)
        if (fmax(-bounds.low[a], bounds.high[a]) >= cells_fraction_limit(&job->lattice, a))
            return false;
    for (int a = 0; a < 3; a++) {
        most[CELLS_OWNED_LOW + a] = -bounds.low[a];
        most[CELLS_OWNED_HIGH + a] = bounds.high[a];
        most[CELLS_OWNED_SIZE + a] = bounds.size[a];
    }
    return true;
}

/* Does the same for the copy, if no particle needs a shift. */
static bool copy_owned_at_once(const cells_context *ctx, const cells_copy_owned_job *job,
                               cells_share share, double *most)
{
    const cells_owned_copy *to = &job->to;
    cells_fraction_bounds bounds;
    if (to->planned_radii || !cells_simd_of(ctx).bound_fractions(&to->lattice, &job->positions,
                                                                 share.begin, share.end, &bounds))
        return false;
    for (int a = 0; a < 3; a++)
        if (to->lattice.box.periodic[a] && (bounds.low[a] < -job->face_tolerance[a] ||
                                            bounds.high[a] > 1 + job->face_tolerance[a]))
            return false;
    for (int a = 0; a < 3; a++) {
        most[CELLS_EXTENT_LOW + a] = -bounds.low[a];
        most[CELLS_EXTENT_HIGH + a] = bounds.high[a];
    }
    const cells_copy_owned_job own = *job;
    CELLS_EACH_OF(positions, to.positions,
                  (cells_copy_entry(&own.to.positions, k, &own.positions, k),
                   own.to.images[k] = (cells_image){{0, 0, 0}, 0}))
    return true;
}

/* Sums the ghosts of a share in one loop, whose branches are all predicted. The share moves up to
 * where a particle's ghosts begin, so that no two threads share a result. */
static inline void sum_ghosts(const cells_reduce_ghosts_job *job)
{
    const cells_share share = cells_own_share(job->count);
    int64_t ends[2] = {share.begin, share.end};
    for (int k = 0; k < 2; k++)
        while (ends[k] > 0 && ends[k] < job->count &&
               job->sources[ends[k] - 1] == job->sources[ends[k]])
            ends[k]++;
    for (int64_t e = ends[0]; e < ends[1]; e++) {
        const int32_t slot = job->slots[e];
        if (slot < job->local_count)
            cells_add_entry(&job->to, job->sources[e], &job->local, slot);
        else
            cells_add_entry(&job->to, job->sources[e], &job->remote, slot - job->local_count);
    }
}

static inline void reduce_all(const cells_reduce_ghosts_job own)
{
    const bool plain = own.reduction == CELLS_REDUCE_SUM && !own.places && !own.to.y &&
                       !own.local.y && !own.remote.y;
    /* In each branch, the compiler knows the fields' form. */
    if (plain && cells_is_triple(&own.to, CELLS_F32))
        sum_ghosts(&own); /* NOLINT(bugprone-branch-clone) */
    else if (plain && cells_is_triple(&own.to, CELLS_F64))
        sum_ghosts(&own);
    else if (plain)
        sum_ghosts(&own);
    else
        CELLS_EACH(cells_reduce_ghosts_item(&own, k));
}

/* Defines operation `name` as cells_name_item(job, k, most) for each k below `job->count`, unless
 * name_at_once can do a thread's share. Each thread keeps its own `width` maxima, and raises
 * `job->maxima` to them at its end. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define MAXIMA(name, job_type, width, a, b)                                         \
    static inline void name##_maxima(const cells_context *ctx, const job_type *job, \
                                     const job_type own)                            \
    {                                                                               \
        double most[width];                                                         \
        for (int m = 0; m < width; m++)                                             \
            most[m] = -HUGE_VAL;                                                    \
        if (!name##_at_once(ctx, job, cells_own_share(own.count), most)) {          \
            CELLS_EACH_OF(a, b, cells_##name##_item(&own, k, most))                 \
        }                                                                           \
        for (int m = 0; m < width; m++)                                             \
            cells_atomic_max(&own.maxima[m], cells_ordered_bits(most[m]));          \
    }                                                                               \
    CELLS_CPU_OPERATION(name, job_type, name##_maxima(ctx, job, own))
/* NOLINTEND(bugprone-macro-parentheses) */

MAXIMA(bound_owned, cells_bound_owned_job, CELLS_OWNED_MAXIMA, positions, positions)
CELLS_CPU_FOR_EACH_OF(find_owners, cells_find_owners_job, positions, positions)
CELLS_CPU_FOR_EACH(bin_loads, cells_bin_loads_job)

MAXIMA(copy_owned, cells_copy_owned_job, CELLS_EXTENT_MAXIMA, positions, to.positions)
CELLS_CPU_FOR_EACH_OF(count_ghosts, cells_find_ghosts_job, from.positions, from.positions)
CELLS_CPU_FOR_EACH(list_ghosts, cells_find_ghosts_job)
CELLS_CPU_FOR_EACH(assign_slots, cells_assign_slots_job)

CELLS_CPU_FOR_EACH_OF(shift_ghosts, cells_shift_ghosts_job, to, from)
CELLS_CPU_OPERATION(reduce_ghosts, cells_reduce_ghosts_job, reduce_all(own))
CELLS_CPU_FOR_EACH(add_ghost_shifts, cells_add_ghost_shifts_job)
CELLS_CPU_FOR_EACH(mark_boundary, cells_mark_boundary_job)
CELLS_CPU_FOR_EACH(sum_exactly, cells_sum_exactly_job)
