#include "kernels/cuda/device/launch.cuh"
#include "tests/toolbox/conformance.h"

#include <algorithm>

void limit_to_a_small_gpu(cells_context *ctx)
{
    if (cells_context_backend(ctx) != CELLS_BACKEND_CUDA)
        return;
    cuda_device &device = *static_cast<cuda_device *>(ctx->backend_state);
    device.multiprocessors = std::min(device.multiprocessors, 40);
    device.resident_threads = 1024;
    device.block_shared_bytes = 64 * 1024;
    device.cluster_blocks = std::min(device.cluster_blocks, 2);
}
