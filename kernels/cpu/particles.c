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
    if (own.to.y || own.from.y) { /* NOLINT(bugprone-branch-clone): it cannot see into OpenMP */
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

CELLS_CPU_OPERATION(copy_field, cells_copy_field_job, copy_entries(own))
CELLS_CPU_FOR_EACH_OF(wrap, cells_wrap_job, positions, positions)
CELLS_CPU_FOR_EACH_OF(check_skin, cells_check_skin_job, positions, old_positions)
