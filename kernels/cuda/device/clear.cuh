#ifndef CELLS_CUDA_DEVICE_CLEAR_CUH
#define CELLS_CUDA_DEVICE_CLEAR_CUH

#include "kernels/cuda/device/launch.cuh"

/* Zeroes 64-bit words. Unlike a memset, it lets the next kernel start early. */
cells_status cells_cuda_clear(cells_context *ctx, uint64_t *words, int64_t count);

#endif
