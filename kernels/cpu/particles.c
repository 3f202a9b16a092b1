/* Operations on fields: the threads share the particles evenly. */
#include "kernels/common/particles.h"
#include "kernels/cpu/cpu.h"

CELLS_CPU_FOR_EACH_OF(copy_field, cells_copy_field_job, to, from)
CELLS_CPU_FOR_EACH_OF(wrap, cells_wrap_job, positions, positions)
CELLS_CPU_FOR_EACH_OF(drift, cells_drift_job, positions, old_positions)
CELLS_CPU_FOR_EACH(pack_ids, cells_pack_ids_job)
CELLS_CPU_FOR_EACH(look_up_ids, cells_look_up_ids_job)
