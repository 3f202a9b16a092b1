/* Words by which the blocks of one kernel tell each other their counts. A word is 0 until it is
 * posted, and carries all that it has to say, so no fence is needed. */
#ifndef CELLS_CUDA_DEVICE_RELAXED_CUH
#define CELLS_CUDA_DEVICE_RELAXED_CUH

#include <cstdint>

__device__ inline void poke(uint32_t *word, uint32_t value)
{
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

__device__ inline void poke(uint64_t *word, uint64_t value)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

__device__ inline uint64_t peek(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

/* Four words that travel in one access, although each may be posted at its own time. */
struct alignas(16) four_posts {
    uint32_t of[4];
};

__device__ inline void poke(four_posts *words, four_posts values)
{
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(words),
                 "r"(values.of[0]), "r"(values.of[1]), "r"(values.of[2]), "r"(values.of[3])
                 : "memory");
}

__device__ inline four_posts peek(const four_posts *words)
{
    four_posts values;
    asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(values.of[0]), "=r"(values.of[1]), "=r"(values.of[2]), "=r"(values.of[3])
                 : "l"(words)
                 : "memory");
    return values;
}

#endif
