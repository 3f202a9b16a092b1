/* These vector types, and the operations on them, need only the compiler's vector extension. A
 * vector is as wide as a register of the instruction set being compiled. */
#ifndef CELLS_CPU_ISA_TYPES_H
#define CELLS_CPU_ISA_TYPES_H

#include <cells/detail/grid.h>

#include <string.h>

/* EACH_LANE(f, x) lists f(lane, x) for every lane, as the constants of a shuffle. */
#define FOUR_LANES(f, x, l) f(l, x), f((l) + 1, x), f((l) + 2, x), f((l) + 3, x)
#if defined(CELLS_SIMD_AVX512)
#define LANES 16
#define EACH_LANE(f, x) \
    FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4), FOUR_LANES(f, x, 8), FOUR_LANES(f, x, 12)
#elif defined(CELLS_SIMD_AVX2)
#define LANES 8
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4)
#else
#define LANES 4
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0)
#endif
#define TWICE_PLUS(lane, k) (2 * (lane) + (k))
#define EVERY_OTHER(k) EACH_LANE(TWICE_PLUS, k)
#define ALL_LANES ((1U << LANES) - 1)

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t uints __attribute__((vector_size(4 * LANES)));

/* These two hold the x, y and z of one point, and have four lanes in every instruction set. */
typedef double double4 __attribute__((vector_size(32)));
typedef int32_t int4 __attribute__((vector_size(16)));

/* This holds consecutive points, one in each lane. */
typedef struct point_lanes {
    ints at[3], index;
} point_lanes;

static inline ints load_ints(const void *from)
{
    ints lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

static inline floats load_floats(const float *from)
{
    return (floats)load_ints(from);
}

static inline void store_ints(void *to, ints lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

static inline void store_floats(float *to, floats lanes)
{
    store_ints(to, (ints)lanes);
}

static inline ints lane_numbers(void)
{
    return (ints){EVERY_OTHER(0)} / 2;
}

static inline floats all(float value)
{
    return value - (floats){0};
}

/* Lanes past the end of an array hold anything, and may overflow. */
static inline ints wrapping_sum(ints a, int32_t b)
{
    return (ints)((uints)a + (uint32_t)b);
}

static inline floats as_floats(ints a)
{
    return __builtin_convertvector(a, floats);
}

/* These two return every other lane of two vectors that are laid end to end. */
static inline ints evens(ints a, ints b)
{
    return __builtin_shufflevector(a, b, EVERY_OTHER(0));
}

static inline ints odds(ints a, ints b)
{
    return __builtin_shufflevector(a, b, EVERY_OTHER(1));
}

static inline floats magnitude(floats a)
{
    return (floats)((ints)a & INT32_MAX);
}

static inline double4 load_double4(const double *from)
{
    double4 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

static inline void store_double4(void *to, double4 lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

static inline double4 all4(double value)
{
    return (double4){value, value, value, value};
}

static inline int4 load_int4(const void *from)
{
    int4 lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

static inline void store_int4(void *to, int4 lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

#endif
