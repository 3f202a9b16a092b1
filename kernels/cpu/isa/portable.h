/* These are the operations of vector.h in the compiler's vector extension, for any processor. */
#ifndef CELLS_CPU_ISA_PORTABLE_H
#define CELLS_CPU_ISA_PORTABLE_H

#include "kernels/cpu/isa/generic.h"

static inline floats fmadd(floats a, floats b, floats c)
{
    return a * b + c;
}

static inline floats fnmadd(floats a, floats b, floats c)
{
    return c - a * b;
}

static inline floats max_floats(floats a, floats b)
{
    const ints first = a > b;
    return (floats)(((ints)a & first) | ((ints)b & ~first));
}

static inline ints min_ints(ints a, ints b)
{
    const ints first = a < b;
    return (a & first) | (b & ~first);
}

static inline ints max_ints(ints a, ints b)
{
    return a ^ b ^ min_ints(a, b);
}

typedef ints step_signs;

static inline step_signs signs_from(int bit, floats a)
{
    return (ints)a >> 31 & (ints){1, 2, 4, 8} << bit;
}

static inline unsigned mask_of(step_signs bits)
{
    bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1);
    bits |= __builtin_shufflevector(bits, bits, 1, 0, 3, 2);
    return (unsigned)bits[0];
}

static inline unsigned sign_mask(floats a)
{
    return mask_of(signs_from(0, a));
}

#define POPULATION(mask) (0x4332322132212110 >> 4 * (mask)&7)

static inline int population(unsigned mask)
{
    return (int)POPULATION(mask);
}

/* The extension has no fast variable shuffle, so each lane picks among the four rotations of
 * `a`. */
#define TAKES(m, by, to)                              \
    (-((to) + (by) < 4 && (m) >> ((to) + (by)) & 1 && \
       POPULATION((m) & ((1 << ((to) + (by))) - 1)) == (to)))
#define ROTATION(m, by)                                                    \
    {                                                                      \
        TAKES(m, by, 0), TAKES(m, by, 1), TAKES(m, by, 2), TAKES(m, by, 3) \
    }
#define PICKS(m)                                                       \
    {                                                                  \
        ROTATION(m, 0), ROTATION(m, 1), ROTATION(m, 2), ROTATION(m, 3) \
    }
#define PICKS_4(m) PICKS(m), PICKS((m) + 1), PICKS((m) + 2), PICKS((m) + 3)
static const ints picks[16][4] = {PICKS_4(0), PICKS_4(4), PICKS_4(8), PICKS_4(12)};

static inline ints compress(ints a, unsigned mask)
{
    const ints *pick = picks[mask];
    return (a & pick[0]) | (__builtin_shufflevector(a, a, 1, 2, 3, 0) & pick[1]) |
           (__builtin_shufflevector(a, a, 2, 3, 0, 1) & pick[2]) |
           (__builtin_shufflevector(a, a, 3, 0, 1, 2) & pick[3]);
}

static inline point_lanes load_points(const cells_point *from)
{
    point_lanes lanes;
    for (int a = 0; a < 3; a++)
        lanes.at[a] = (ints){from[0].at[a], from[1].at[a], from[2].at[a], from[3].at[a]};
    lanes.index = (ints){from[0].index, from[1].index, from[2].index, from[3].index};
    return lanes;
}

#endif
