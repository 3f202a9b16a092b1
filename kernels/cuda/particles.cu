/* Operations on fields: one thread for each particle. */
#include "kernels/common/particles.h"
#include "kernels/cuda/device/launch.cuh"

CELLS_CUDA_FOR_EACH(copy_field, cells_copy_field_job)
CELLS_CUDA_FOR_EACH(wrap, cells_wrap_job)
CELLS_CUDA_FOR_EACH(check_skin, cells_check_skin_job)
CELLS_CUDA_FOR_EACH(pack_ids, cells_pack_ids_job)
CELLS_CUDA_FOR_EACH(look_up_ids, cells_look_up_ids_job)
