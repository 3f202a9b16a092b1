/* In a cooperative kernel, all blocks run at once and can wait for each other. A barrier costs less
 * than a launch, and needs no memory cleared beforehand. */
#ifndef CELLS_CUDA_DEVICE_COOPERATIVE_CUH
#define CELLS_CUDA_DEVICE_COOPERATIVE_CUH

#include "kernels/cuda/device/launch.cuh"

#include <cooperative_groups.h>

/* Lets the kernel call sync_blocks. The device must hold all the blocks at once, which is so for
 * one on each multiprocessor. A few blocks become one cluster, whose barrier is faster than a
 * grid's. */
static inline launch_shape cooperative(const cells_context *ctx, launch_shape shape)
{
    if (shape.blocks == 1)
        return shape;
    if (shape.blocks <= device_of(ctx).cluster_blocks) {
        shape.placement.id = cudaLaunchAttributeClusterDimension;
        shape.placement.val.clusterDim = {static_cast<unsigned>(shape.blocks), 1, 1};
    } else {
        shape.placement.id = cudaLaunchAttributeCooperative;
        shape.placement.val.cooperative = 1;
    }
    return shape;
}

/* This is a barrier for all the kernel's threads, after which each sees what the others wrote. */
__device__ inline void sync_blocks()
{
    if (gridDim.x == 1)
        __syncthreads();
#if __CUDA_ARCH__ >= 900
    else if (cooperative_groups::this_cluster().num_blocks() > 1)
        cooperative_groups::this_cluster().sync();
#endif
    else
        cooperative_groups::this_grid().sync();
}

#endif
