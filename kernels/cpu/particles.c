/* Operations on fields: the threads share the particles evenly. */
#include "kernels/common/particles.h"
#include "kernels/cpu/cpu.h"

static inline void copy_entry(const cells_copy_field_job *job, int64_t k, size_t bytes)
{
    memcpy(cells_address(&job->to, k, 0, 0),
           cells_address(&job->from, job->from_index ? job->from_index[k] : k, 0, 0), bytes);
}

/* An entry of a usual size, with its components side by side, is one or two moves. */
static inline void copy_entries(const cells_copy_field_job own)
{
    const size_t bytes = (size_t)own.from.components * cells_type_size(own.from.type);
    if (own.to.y || own.from.y) {
        CELLS_EACH(cells_copy_field_item(&own, k));
    } else if (bytes == 4) {
        CELLS_EACH(copy_entry(&own, k, 4));
    } else if (bytes == 8) {
        CELLS_EACH(copy_entry(&own, k, 8));
    } else if (bytes == 12) {
        CELLS_EACH(copy_entry(&own, k, 12));
    } else if (bytes == 16) {
        CELLS_EACH(copy_entry(&own, k, 16));
    } else if (bytes == 24) {
        CELLS_EACH(copy_entry(&own, k, 24));
    } else {
        CELLS_EACH(copy_entry(&own, k, bytes));
    }
}

/* Where each normal lies along its own axis, a third of the products tell that a particle stays. */
static inline void wrap_upright(const cells_wrap_job *job, const double margins[3], int64_t k)
{
    const cells_lattice *lattice = &job->lattice;
    double x[3];
    bool inside = true;
    cells_position_at(&job->positions, k, x);
    for (int a = 0; a < 3; a++)
        inside &= fabs((x[a] - lattice->box.origin[a]) * lattice->normals[a][a] - 0.5) < margins[a];
    if (__builtin_expect(!inside, 0))
        cells_wrap_item(job, k);
}

static inline void wrap_all(const cells_wrap_job own)
{
    double margins[3];
    for (int a = 0; a < 3; a++) {
        const double *normal = own.lattice.normals[a];
        const bool upright = normal[(a + 1) % 3] == 0 && normal[(a + 2) % 3] == 0;
        margins[a] = !upright ? 0 : own.lattice.box.periodic[a] ? 0.5 - 0x1p-20 : HUGE_VAL;
    }
    CELLS_EACH_OF(positions, positions, wrap_upright(&own, margins, k))
}

/* Without radii or deformation, most floats pass a test in floats, whose `bound` has a margin for
 * its rounding. Only the others take the exact one. */
static inline void check_floats(const cells_check_skin_job *job, float bound, int64_t k)
{
    const float *x = cells_address(&job->positions, k, 0, 0);
    const float *old = cells_address(&job->old_positions, k, 0, 0);
    const float d[3] = {x[0] - old[0], x[1] - old[1], x[2] - old[2]};
    if (__builtin_expect(!(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] < bound), 0))
        cells_check_skin_item(job, k);
}

static inline void check_all(const cells_check_skin_job own)
{
    if (!own.deformed && !own.radii.data && own.limit > 1e-15 && own.limit < 1e15 &&
        cells_is_triple(&own.positions, CELLS_F32) &&
        cells_is_triple(&own.old_positions, CELLS_F32)) {
        const float bound = (float)(own.limit * own.limit * (1 - 0x1p-18));
        CELLS_EACH(check_floats(&own, bound, k));
    } else {
        CELLS_EACH_OF(positions, old_positions, cells_check_skin_item(&own, k))
    }
}

CELLS_CPU_OPERATION(copy_field, cells_copy_field_job, copy_entries(own))
CELLS_CPU_OPERATION(wrap, cells_wrap_job, wrap_all(own))
CELLS_CPU_OPERATION(check_skin, cells_check_skin_job, check_all(own))
