/* Operations on fields: one thread for each particle. */
#include "kernels/common/particles.h"
#include "kernels/cuda/launch.cuh"

CELLS_CUDA_FOR_EACH(copy_field, cells_copy_field_job)
