/* These are the operations of vector.h in AVX-512. */
#ifndef CELLS_CPU_ISA_AVX512_H
#define CELLS_CPU_ISA_AVX512_H

#include "kernels/cpu/isa/x86.h"

static inline floats fmadd(floats a, floats b, floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static inline floats fnmadd(floats a, floats b, floats c)
{
    return _mm512_fnmadd_ps(a, b, c);
}

static inline floats max_floats(floats a, floats b)
{
    return _mm512_max_ps(a, b);
}

static inline ints min_ints(ints a, ints b)
{
    return (ints)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

static inline ints max_ints(ints a, ints b)
{
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

static inline unsigned sign_mask(floats a)
{
    return _mm512_movepi32_mask((__m512i)a);
}

/* The result stays in a register, since compressing straight to memory is microcoded on Zen 4. */
static inline ints compress(ints a, unsigned mask)
{
    return (ints)_mm512_mask_compress_epi32((__m512i)a, (__mmask16)mask, (__m512i)a);
}

static inline ints compressed_lanes(unsigned mask)
{
    return compress(lane_numbers(), mask);
}

static inline ints permute2(ints a, ints which, ints b)
{
    return (ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)which, (__m512i)b);
}

static inline point_lanes load_points(const cells_point *from)
{
    const ints front = {0, 4, 8, 12, 16, 20, 24, 28, 1, 5, 9, 13, 17, 21, 25, 29};
    const ints lower = {0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};
    const ints a = load_ints(from), b = load_ints(from + 4);
    const ints c = load_ints(from + 8), d = load_ints(from + 12);
    const ints xy[2] = {permute2(a, front, b), permute2(c, front, d)};
    const ints zi[2] = {permute2(a, front + 2, b), permute2(c, front + 2, d)};
    return (point_lanes){{permute2(xy[0], lower, xy[1]), permute2(xy[0], lower + 8, xy[1]),
                          permute2(zi[0], lower, zi[1])},
                         permute2(zi[0], lower + 8, zi[1])};
}

static inline floats table_lookup(const float table[2 * LANES], ints which)
{
    return (floats)permute2(load_ints(table), which, load_ints(table + LANES));
}

#endif
