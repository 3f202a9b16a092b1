/* The operations of decomposition, migration and the halo have one thread for each entry. Those
 * that find maxima stride over the entries with a few blocks for each multiprocessor instead, so
 * that the reduction, by warp and then by block, is a small part of a thread's work. */
#include "kernels/common/atomic.h"
#include "kernels/common/ghosts.h"
#include "kernels/cuda/device/launch.cuh"

#include <algorithm>

constexpr int MAXIMA_BLOCKS_PER_MULTIPROCESSOR = 4;

template <typename Job, int WIDTH, void (*item)(const Job *, int64_t, double *)>
static __global__ void maxima_kernel(const __grid_constant__ Job job)
{
    __shared__ double of_warp[WIDTH][FOR_EACH_THREADS / 32];
    double most[WIDTH];
    for (double &value : most)
        value = -HUGE_VAL;
    await_previous_kernel();
    for (int64_t k = int64_t{blockIdx.x} * FOR_EACH_THREADS + threadIdx.x; k < job.count;
         k += int64_t{gridDim.x} * FOR_EACH_THREADS)
        item(&job, k, most);

#pragma unroll
    for (int m = 0; m < WIDTH; m++) {
        for (int distance = 16; distance > 0; distance /= 2)
            cells_update_max(&most[m], __shfl_xor_sync(~0u, most[m], distance));
        if (threadIdx.x % 32 == 0)
            of_warp[m][threadIdx.x / 32] = most[m];
    }
    __syncthreads();
    if (threadIdx.x < WIDTH) {
        double of_block = -HUGE_VAL;
        for (const double value : of_warp[threadIdx.x])
            cells_update_max(&of_block, value);
        cells_atomic_max(&job.maxima[threadIdx.x], cells_ordered_bits(of_block));
    }
}

#define MAXIMA(name, job_type, width)                                                             \
    cells_status cells_cuda_##name(cells_context *ctx, const job_type *job)                       \
    {                                                                                             \
        const int64_t blocks =                                                                    \
            std::min<int64_t>(blocks_for(job->count, FOR_EACH_THREADS),                           \
                              device_of(ctx).multiprocessors * MAXIMA_BLOCKS_PER_MULTIPROCESSOR); \
        return launch(ctx, #name, maxima_kernel<job_type, width, cells_##name##_item>,            \
                      {blocks, FOR_EACH_THREADS}, *job);                                          \
    }

MAXIMA(bound_owned, cells_bound_owned_job, CELLS_OWNED_MAXIMA)

MAXIMA(copy_owned, cells_copy_owned_job, CELLS_EXTENT_MAXIMA)
