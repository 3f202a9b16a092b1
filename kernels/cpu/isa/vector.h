/* The few vector operations that the compiler's own vector types lack, for each instruction set. */
#ifndef CELLS_CPU_ISA_VECTOR_H
#define CELLS_CPU_ISA_VECTOR_H

#include <cells/detail/grid.h>

#include <string.h>

#if defined(CELLS_SIMD_AVX512)
#include <immintrin.h>
#define LANES 16
#define EVERY_OTHER(k)                                                                         \
    (k), (k) + 2, (k) + 4, (k) + 6, (k) + 8, (k) + 10, (k) + 12, (k) + 14, (k) + 16, (k) + 18, \
        (k) + 20, (k) + 22, (k) + 24, (k) + 26, (k) + 28, (k) + 30
#elif defined(CELLS_SIMD_AVX2)
#include <immintrin.h>
#define LANES 8
#define EVERY_OTHER(k) (k), (k) + 2, (k) + 4, (k) + 6, (k) + 8, (k) + 10, (k) + 12, (k) + 14
#else
#define LANES 4
#define EVERY_OTHER(k) (k), (k) + 2, (k) + 4, (k) + 6
#endif
#define ALL_LANES ((1U << LANES) - 1)

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

/* Consecutive points, one in each lane. */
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

static inline floats all(float value)
{
    return value - (floats){0};
}

/* Lanes past the end of an array hold anything, and may overflow. */
static inline ints wrapping_sum(ints a, int32_t b)
{
    typedef uint32_t words __attribute__((vector_size(4 * LANES)));
    return (ints)((words)a + (uint32_t)b);
}

static inline floats as_floats(ints a)
{
    return __builtin_convertvector(a, floats);
}

/* Every other lane of two vectors, end to end. */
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

/* Each instruction set has:
 *   fused(a, b, c)            a * b + c, rounded once or twice
 *   larger(a, b)              of floats
 *   lesser(a, b)              of integers
 *   negative(a)               a bit for each lane whose sign is set
 *   signs_from(bit, a)        the same from that bit on, as step_signs, which | joins
 *   mask_of(signs)            those as a number
 *   packed(a, mask)           the lanes in `mask` side by side, then anything
 *   population(mask)
 *   load_points(from) */

#if defined(CELLS_SIMD_AVX512)

static inline floats fused(floats a, floats b, floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

static inline floats larger(floats a, floats b)
{
    return _mm512_max_ps(a, b);
}

static inline ints lesser(ints a, ints b)
{
    return (ints)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

static inline unsigned negative(floats a)
{
    return _mm512_movepi32_mask((__m512i)a);
}

/* In a register: compressing straight to memory is microcoded on Zen 4. */
static inline ints packed(ints a, unsigned mask)
{
    return (ints)_mm512_mask_compress_epi32((__m512i)a, (__mmask16)mask, (__m512i)a);
}

static inline ints pick(ints a, ints which, ints b)
{
    return (ints)_mm512_permutex2var_epi32((__m512i)a, (__m512i)which, (__m512i)b);
}

static inline point_lanes load_points(const cells_point *from)
{
    const ints front = {0, 4, 8, 12, 16, 20, 24, 28, 1, 5, 9, 13, 17, 21, 25, 29};
    const ints lower = {0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23};
    const ints a = load_ints(from), b = load_ints(from + 4);
    const ints c = load_ints(from + 8), d = load_ints(from + 12);
    const ints xy[2] = {pick(a, front, b), pick(c, front, d)};
    const ints zi[2] = {pick(a, front + 2, b), pick(c, front + 2, d)};
    return (point_lanes){
        {pick(xy[0], lower, xy[1]), pick(xy[0], lower + 8, xy[1]), pick(zi[0], lower, zi[1])},
        pick(zi[0], lower + 8, zi[1])};
}

#elif defined(CELLS_SIMD_AVX2)

static inline floats fused(floats a, floats b, floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

static inline floats larger(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

static inline ints lesser(ints a, ints b)
{
    return (ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

static inline unsigned negative(floats a)
{
    return (unsigned)_mm256_movemask_ps(a);
}

/* For each mask, the numbers of its lanes, a byte each: lane l goes to the byte that counts the
 * lanes below it. */
#define ONES(m) ((((m)*0x08040201ULL >> 3) & 0x11111111ULL) % 15)
#define LANE(m, l) (((m) >> (l)&1) * ((uint64_t)(l) << 8 * ONES((m) & ((1U << (l)) - 1))))
#define MASK(m) \
    (LANE(m, 1) | LANE(m, 2) | LANE(m, 3) | LANE(m, 4) | LANE(m, 5) | LANE(m, 6) | LANE(m, 7))
#define MASKS_4(m) MASK(m), MASK((m) + 1), MASK((m) + 2), MASK((m) + 3)
#define MASKS_16(m) MASKS_4(m), MASKS_4((m) + 4), MASKS_4((m) + 8), MASKS_4((m) + 12)
#define MASKS_64(m) MASKS_16(m), MASKS_16((m) + 16), MASKS_16((m) + 32), MASKS_16((m) + 48)
static const uint64_t lanes_of[256] = {MASKS_64(0U), MASKS_64(64U), MASKS_64(128U), MASKS_64(192U)};

static inline ints packed(ints a, unsigned mask)
{
    const __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&lanes_of[mask]));
    return (ints)_mm256_permutevar8x32_epi32((__m256i)a, lanes);
}

static inline point_lanes load_points(const cells_point *from)
{
    const __m128i *point = (const __m128i *)from;
    __m256i pairs[4];
    for (int k = 0; k < 4; k++)
        pairs[k] = _mm256_loadu2_m128i(point + k + 4, point + k);
    const __m256i xy0 = _mm256_unpacklo_epi32(pairs[0], pairs[1]);
    const __m256i zi0 = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
    const __m256i xy1 = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
    const __m256i zi1 = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
    return (point_lanes){{(ints)_mm256_unpacklo_epi64(xy0, xy1),
                          (ints)_mm256_unpackhi_epi64(xy0, xy1),
                          (ints)_mm256_unpacklo_epi64(zi0, zi1)},
                         (ints)_mm256_unpackhi_epi64(zi0, zi1)};
}

#else

static inline floats fused(floats a, floats b, floats c)
{
    return a * b + c;
}

static inline floats larger(floats a, floats b)
{
    const ints first = a > b;
    return (floats)(((ints)a & first) | ((ints)b & ~first));
}

static inline ints lesser(ints a, ints b)
{
    const ints first = a < b;
    return (a & first) | (b & ~first);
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

static inline unsigned negative(floats a)
{
    return mask_of(signs_from(0, a));
}

#define POPULATION(mask) (0x4332322132212110 >> 4 * (mask)&7)

static inline int population(unsigned mask)
{
    return (int)POPULATION(mask);
}

/* Without a variable shuffle: each lane picks among the four rotations of `a`. */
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

static inline ints packed(ints a, unsigned mask)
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

#if LANES > 4
static inline int population(unsigned mask)
{
    return __builtin_popcountll(mask); /* GCC would otherwise use the slower form for 16 bits */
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

#endif
