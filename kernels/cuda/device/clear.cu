/* Each thread clears one word. */
#include "kernels/cuda/device/clear.cuh"

static __global__ void clear_kernel(uint64_t *words, int64_t count)
{
    await_previous_kernel();
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    const int64_t k = int64_t{blockIdx.x} * FOR_EACH_THREADS + threadIdx.x;
    if (k < count)
        words[k] = 0;
}

cells_status cells_cuda_clear(cells_context *ctx, uint64_t *words, int64_t count)
{
    return launch(ctx, "clearing counters", clear_kernel,
                  {blocks_for(count, FOR_EACH_THREADS), FOR_EACH_THREADS}, words, count);
}
