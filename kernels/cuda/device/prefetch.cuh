/* Hints that bring an address in global memory into a cache. */
#ifndef CELLS_CUDA_DEVICE_PREFETCH_CUH
#define CELLS_CUDA_DEVICE_PREFETCH_CUH

#include <cstdint>

__device__ inline void prefetch_to_l1_if(bool condition, const void *address)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p prefetch.global.L1 [%1]; }" ::"r"(
                     uint32_t{condition}),
                 "l"(address));
}

__device__ inline void prefetch_to_l2_if(bool condition, const void *address)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p prefetch.global.L2 [%1]; }" ::"r"(
                     uint32_t{condition}),
                 "l"(address));
}

#endif
