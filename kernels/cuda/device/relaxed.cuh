/* Relaxed atomic accesses to global memory, by which the blocks of one kernel communicate. They
 * order no other access. Users therefore pack a flag and its data into one word, and need no fence.
 */
#ifndef CELLS_CUDA_DEVICE_RELAXED_CUH
#define CELLS_CUDA_DEVICE_RELAXED_CUH

#include <cstdint>

__device__ inline void store_relaxed(uint32_t *word, uint32_t value)
{
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(word), "r"(value) : "memory");
}

__device__ inline void store_relaxed(uint64_t *word, uint64_t value)
{
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

__device__ inline uint64_t load_relaxed(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

/* One instruction moves these four words, but each of them is atomic only by itself. */
struct alignas(16) four_words {
    uint32_t of[4];
};

__device__ inline void store_relaxed(four_words *words, four_words values)
{
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(words),
                 "r"(values.of[0]), "r"(values.of[1]), "r"(values.of[2]), "r"(values.of[3])
                 : "memory");
}

__device__ inline four_words load_relaxed(const four_words *words)
{
    four_words values;
    asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(values.of[0]), "=r"(values.of[1]), "=r"(values.of[2]), "=r"(values.of[3])
                 : "l"(words)
                 : "memory");
    return values;
}

/* These two are written in PTX. Given atomicAdd or atomicMax, the compiler would first combine the
 * lanes that share a word, which is wasted where few do. */
__device__ inline void atomic_add_relaxed(uint64_t *word, uint64_t amount)
{
    asm volatile("red.relaxed.gpu.global.add.u64 [%0], %1;" ::"l"(word), "l"(amount) : "memory");
}

__device__ inline void atomic_max_relaxed(uint64_t *word, uint64_t value)
{
    asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

#endif
