/* A pass on the GPU has one thread for each bead. */
#include "examples/molecules/forces.h"

constexpr int THREADS = 128;

static __global__ void pass_kernel(const __grid_constant__ pass_job job)
{
    const int64_t t = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (t < job.count)
        run_item(&job, t);
}

const char *PASS_GPU(const pass_job *job)
{
    if (job->count > 0)
        pass_kernel<<<static_cast<unsigned>((job->count + THREADS - 1) / THREADS), THREADS>>>(*job);
    const cudaError_t error = cudaGetLastError();
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
