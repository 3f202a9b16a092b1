/* Kernels whose blocks all run at once and can wait for each other. A barrier costs less than a
 * launch, and needs no memory cleared beforehand. */
#ifndef CELLS_CUDA_DEVICE_COOPERATIVE_CUH
#define CELLS_CUDA_DEVICE_COOPERATIVE_CUH

#include "kernels/cuda/device/launch.cuh"

#include <cooperative_groups.h>

/* The largest cluster that every device with clusters can place. */
constexpr int CLUSTER_BLOCKS = 8;

/* Lets the kernel call sync_blocks. The device must have room for all the blocks at once, as it has
 * for one on each multiprocessor. */
static inline launch_shape cooperative(const cells_context *ctx, launch_shape shape)
{
    if (shape.blocks == 1)
        return shape;
    if (device_of(ctx).dependent_launch &&
        shape.blocks <= CLUSTER_BLOCKS) { /* both came with 9.0 */
        shape.placement.id = cudaLaunchAttributeClusterDimension;
        shape.placement.val.clusterDim = {static_cast<unsigned>(shape.blocks), 1, 1};
    } else {
        shape.placement.id = cudaLaunchAttributeCooperative;
        shape.placement.val.cooperative = 1;
    }
    return shape;
}

/* A barrier of all the kernel's threads, after which each sees what the others wrote. */
__device__ inline void sync_blocks()
{
    if (gridDim.x == 1)
        __syncthreads();
#if __CUDA_ARCH__ >= 900
    else if (gridDim.x <= CLUSTER_BLOCKS)
        cooperative_groups::this_cluster().sync();
#endif
    else
        cooperative_groups::this_grid().sync();
}

#endif
