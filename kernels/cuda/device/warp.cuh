/* Reductions over a warp, and masks of its lanes. All 32 lanes call a reduction, and each gets the
 * result. It is one instruction from compute capability 8.0, and five shuffles before that. */
#ifndef CELLS_CUDA_DEVICE_WARP_CUH
#define CELLS_CUDA_DEVICE_WARP_CUH

#include <cstdint>

constexpr unsigned ALL_LANES = ~0U;

/* Returns the mask of the lanes below the calling one. */
__device__ __forceinline__ unsigned lanes_before()
{
    unsigned lanes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes));
    return lanes;
}

/* Returns the mask of the calling lane and those below it. */
__device__ __forceinline__ unsigned lanes_up_to()
{
    unsigned lanes;
    asm("mov.u32 %0, %%lanemask_le;" : "=r"(lanes));
    return lanes;
}

/* Returns the warp's number in its block, in a way that shows the compiler that its lanes agree. */
__device__ __forceinline__ int warp_number()
{
    return __shfl_sync(ALL_LANES, static_cast<int>(threadIdx.x / 32), 0);
}

template <typename T, typename Op>
__device__ __forceinline__ T butterfly_reduce(T value, Op op)
{
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
        value = op(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

/* In the four reductions that follow, T is int32_t or uint32_t. */
template <typename T>
__device__ __forceinline__ T warp_min(T value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return butterfly_reduce(value, [](T a, T b) { return min(a, b); });
#endif
}

template <typename T>
__device__ __forceinline__ T warp_max(T value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return butterfly_reduce(value, [](T a, T b) { return max(a, b); });
#endif
}

template <typename T>
__device__ __forceinline__ T warp_or(T value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, value);
#else
    return butterfly_reduce(value, [](T a, T b) { return a | b; });
#endif
}

template <typename T>
__device__ __forceinline__ T warp_sum(T value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return butterfly_reduce(value, [](T a, T b) { return a + b; });
#endif
}

/* A 64-bit sum takes three 32-bit ones, each of which keeps 5 bits free for its carries. */
__device__ inline uint64_t warp_sum(uint64_t value)
{
#if __CUDA_ARCH__ >= 800
    constexpr int BITS = 27;
    uint64_t sum = 0;
    for (int shift = 0; shift < 64; shift += BITS)
        sum += uint64_t{warp_sum(static_cast<uint32_t>(value >> shift) % (1 << BITS))} << shift;
    return sum;
#else
    return butterfly_reduce(value, [](uint64_t a, uint64_t b) { return a + b; });
#endif
}

#endif
