/* These operations of vector.h work lane by lane, for instruction sets that have no better form. */
#ifndef CELLS_CPU_ISA_GENERIC_H
#define CELLS_CPU_ISA_GENERIC_H

#include "kernels/cpu/isa/types.h"

static inline ints compress(ints a, unsigned mask);

static inline ints compressed_lanes(unsigned mask)
{
    return compress(lane_numbers(), mask);
}

static inline floats table_lookup(const float table[2 * LANES], ints which)
{
    floats values = {0};
    for (int lane = 0; lane < LANES; lane++)
        values[lane] = table[which[lane]];
    return values;
}

static inline double4 min_doubles(double4 a, double4 b)
{
    for (int lane = 0; lane < 4; lane++)
        a[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
    return a;
}

static inline double4 max_doubles(double4 a, double4 b)
{
    for (int lane = 0; lane < 4; lane++)
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

static inline double4 square_roots(double4 a)
{
    return (double4){sqrt(a[0]), sqrt(a[1]), sqrt(a[2]), sqrt(a[3])};
}

#endif
