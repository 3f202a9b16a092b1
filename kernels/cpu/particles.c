/* Operations on fields: the threads share the particles evenly. */
#include "kernels/common/particles.h"
#include "kernels/cpu/cpu.h"

CELLS_CPU_FOR_EACH(copy_field, cells_copy_field_job)
