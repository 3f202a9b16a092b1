/* These are the operations on a CPU's vectors that do not depend on the type of their lanes. A unit
 * is 16 bytes of a vector, within which shuffles are cheap. */
#ifndef CELLS_DETAIL_LOOP_VECTORS_H
#define CELLS_DETAIL_LOOP_VECTORS_H

#include <cells/detail/loop/names.h>

#if CELLS_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#define CELLS_UNITS (CELLS_VECTOR_BYTES / 16)

typedef float cells_unit __attribute__((vector_size(16)));
typedef float cells_vector __attribute__((vector_size(CELLS_VECTOR_BYTES)));
typedef double cells_wide_unit __attribute__((vector_size(16)));
typedef int32_t cells_vector_bits __attribute__((vector_size(CELLS_VECTOR_BYTES)));

/* CELLS_EACH_UNIT(f) lists f(u) for every unit. */
#if CELLS_UNITS == 4
#define CELLS_EACH_UNIT(f) f(0), f(1), f(2), f(3)
#elif CELLS_UNITS == 2
#define CELLS_EACH_UNIT(f) f(0), f(1)
#else
#define CELLS_EACH_UNIT(f) f(0)
#endif

/* These pick the words a and b from unit u of one vector, and c and d from that of a second. */
#define CELLS_PICK(u, a, b, c, d) \
    4 * (u) + (a), 4 * (u) + (b), 4 * ((u) + CELLS_UNITS) + (c), 4 * ((u) + CELLS_UNITS) + (d)
#define CELLS_LOW_HALVES(u) CELLS_PICK(u, 0, 1, 0, 1)
#define CELLS_HIGH_HALVES(u) CELLS_PICK(u, 2, 3, 2, 3)
#define CELLS_EVEN_WORDS(u) CELLS_PICK(u, 0, 2, 0, 2)
#define CELLS_ODD_WORDS(u) CELLS_PICK(u, 1, 3, 1, 3)
#define CELLS_SHUFFLE(a, b, pattern) __builtin_shufflevector(a, b, CELLS_EACH_UNIT(pattern))

CELLS_LOOP_INLINE cells_unit cells_load_unit(const void *from)
{
    cells_unit unit;
    memcpy(&unit, from, sizeof unit);
    return unit;
}

/* Loads at most so many words of 4 bytes into a unit. */
CELLS_LOOP_INLINE cells_unit cells_load_words(const void *from, int count)
{
    if (count >= 4)
        return cells_load_unit(from);
    int64_t two = 0;
    int32_t odd = 0;
    memcpy(&two, from, count >= 2 ? 8 : 0);
    memcpy(&odd, (const char *)from + 4 * (count - 1), count % 2 ? 4 : 0);
    typedef int64_t halves __attribute__((vector_size(16)));
    typedef int32_t words __attribute__((vector_size(16)));
    const halves low = {two, 0};
    words unit = (words)low;
    if (count % 2)
        unit[count - 1] = odd;
    return (cells_unit)unit;
}

CELLS_LOOP_INLINE cells_vector cells_join_units(const cells_unit units[CELLS_UNITS])
{
#if CELLS_UNITS == 4
    const __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(units[0]), units[1], 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(low, units[2], 2), units[3], 3);
#elif CELLS_UNITS == 2
    return _mm256_insertf128_ps(_mm256_castps128_ps256(units[0]), units[1], 1);
#else
    return units[0];
#endif
}

CELLS_LOOP_INLINE void cells_split_units(cells_vector v, cells_unit units[CELLS_UNITS])
{
#define CELLS_UNIT_OF_V(u) \
    __builtin_shufflevector(v, v, 4 * (u), 4 * (u) + 1, 4 * (u) + 2, 4 * (u) + 3)
    const cells_unit each[CELLS_UNITS] = {CELLS_EACH_UNIT(CELLS_UNIT_OF_V)};
    CELLS_FOR_EACH (u, CELLS_UNITS)
        units[u] = each[u];
}

/* These two take units of floats or, if `wide`, of doubles. */
CELLS_LOOP_INLINE cells_unit cells_add_units(cells_unit a, cells_unit b, bool wide)
{
    return wide ? (cells_unit)((cells_wide_unit)a + (cells_wide_unit)b) : a + b;
}

/* Subtracts unit u of a vector from the 16 bytes at an address. */
CELLS_LOOP_INLINE void cells_subtract_unit(void *at, cells_vector v, int u, bool wide)
{
    cells_unit units[CELLS_UNITS];
    cells_split_units(v, units);
    const cells_unit a = cells_load_unit(at), b = units[u];
    const cells_unit rest = wide ? (cells_unit)((cells_wide_unit)a - (cells_wide_unit)b) : a - b;
    memcpy(at, &rest, sizeof rest);
}

/* Does the same for 32 bytes, with unit u of two vectors. */
CELLS_LOOP_INLINE void cells_subtract_two_units(void *at, cells_vector first, cells_vector second,
                                                int u, bool wide)
{
#if CELLS_UNITS == 1
    cells_subtract_unit(at, first, u, wide);
    cells_subtract_unit((char *)at + 16, second, u, wide);
#else
    typedef float floats __attribute__((vector_size(32)));
    typedef double doubles __attribute__((vector_size(32)));
#define CELLS_WORDS_OF(u) 4 * (u), 4 * (u) + 1, 4 * (u) + 2, 4 * (u) + 3
#define CELLS_UNITS_OF_BOTH(u) \
    __builtin_shufflevector(first, second, CELLS_WORDS_OF(u), CELLS_WORDS_OF((u) + CELLS_UNITS))
    const floats each[CELLS_UNITS] = {CELLS_EACH_UNIT(CELLS_UNITS_OF_BOTH)};
    floats rest;
    memcpy(&rest, at, sizeof rest);
    rest = wide ? (floats)((doubles)rest - (doubles)each[u]) : rest - each[u];
    memcpy(at, &rest, sizeof rest);
#endif
}

#endif
