/* AVX2 and AVX-512 both move the signs of a vector to an integer in one instruction. */
#ifndef CELLS_CPU_ISA_X86_H
#define CELLS_CPU_ISA_X86_H

#include "kernels/cpu/isa/types.h"

#include <immintrin.h>

static inline unsigned negative(floats a);

static inline int population(unsigned mask)
{
    return __builtin_popcountll(mask); /* GCC would otherwise use the slower form for 16 bits. */
}

typedef unsigned step_signs;

static inline step_signs signs_from(int bit, floats a)
{
    return negative(a) << bit;
}

static inline unsigned mask_of(step_signs signs)
{
    return signs;
}

#endif
