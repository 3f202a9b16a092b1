/* AVX2 and AVX-512 share these operations of vector.h. Both move the signs of a vector to an
 * integer in one instruction. */
#ifndef CELLS_CPU_ISA_X86_H
#define CELLS_CPU_ISA_X86_H

#include "kernels/cpu/isa/types.h"

#include <immintrin.h>

static inline unsigned sign_mask(floats a);

static inline int population(unsigned mask)
{
    return __builtin_popcountll(mask); /* GCC would otherwise use the slower form for 16 bits. */
}

typedef unsigned step_signs;

static inline step_signs signs_from(int bit, floats a)
{
    return sign_mask(a) << bit;
}

static inline unsigned mask_of(step_signs signs)
{
    return signs;
}

static inline double4 min_doubles(double4 a, double4 b)
{
    return _mm256_min_pd(a, b);
}

static inline double4 max_doubles(double4 a, double4 b)
{
    return _mm256_max_pd(a, b);
}

static inline double4 square_roots(double4 a)
{
    return _mm256_sqrt_pd(a);
}

#endif
