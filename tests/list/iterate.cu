/* Each thread iterates over one row. */
#include "tests/list/iterate.h"

static __global__ void iterate_kernel(const __grid_constant__ iteration job)
{
    const int32_t i = static_cast<int32_t>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < job.rows)
        iterate_row(&job, i);
}

void iterate_on_gpu(const iteration *job)
{
    iterate_kernel<<<job->rows / 128 + 1, 128>>>(*job);
}
