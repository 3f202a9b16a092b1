/* Sums over a warp, and into global memory. */
#ifndef CELLS_CUDA_DEVICE_WARP_CUH
#define CELLS_CUDA_DEVICE_WARP_CUH

#include <cstdint>

__device__ inline uint32_t warp_sum(uint32_t value)
{
    return __reduce_add_sync(~0u, value);
}

/* In three parts, each of which leaves 5 bits for its carries. */
__device__ inline uint64_t warp_sum(uint64_t value)
{
    constexpr int BITS = 27;
    uint64_t sum = 0;
    for (int shift = 0; shift < 64; shift += BITS)
        sum += uint64_t{warp_sum(static_cast<uint32_t>(value >> shift) % (1 << BITS))} << shift;
    return sum;
}

/* Atomically. In PTX, since the compiler would first combine the lanes that share a word. */
__device__ inline void add_to(uint64_t *word, uint64_t amount)
{
    asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(word), "l"(amount) : "memory");
}

__device__ inline void raise_to(uint64_t *word, uint64_t least)
{
    asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;" ::"l"(word), "l"(least) : "memory");
}

#endif
