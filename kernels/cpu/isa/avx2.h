/* These are the operations of vector.h in AVX2. */
#ifndef CELLS_CPU_ISA_AVX2_H
#define CELLS_CPU_ISA_AVX2_H

#include "kernels/cpu/isa/x86.h"

static inline floats fmadd(floats a, floats b, floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

static inline floats fnmadd(floats a, floats b, floats c)
{
    return _mm256_fnmadd_ps(a, b, c);
}

static inline floats max_floats(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

static inline ints min_ints(ints a, ints b)
{
    return (ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

static inline ints max_ints(ints a, ints b)
{
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

static inline unsigned sign_mask(floats a)
{
    return (unsigned)_mm256_movemask_ps(a);
}

/* The table lists the lanes of each mask, a byte each: lane l goes to the byte that counts the set
 * lanes below it. */
#define ONES(m) ((((m)*0x08040201ULL >> 3) & 0x11111111ULL) % 15)
#define LANE(m, l) (((m) >> (l)&1) * ((uint64_t)(l) << 8 * ONES((m) & ((1U << (l)) - 1))))
#define MASK(m) \
    (LANE(m, 1) | LANE(m, 2) | LANE(m, 3) | LANE(m, 4) | LANE(m, 5) | LANE(m, 6) | LANE(m, 7))
#define MASKS_4(m) MASK(m), MASK((m) + 1), MASK((m) + 2), MASK((m) + 3)
#define MASKS_16(m) MASKS_4(m), MASKS_4((m) + 4), MASKS_4((m) + 8), MASKS_4((m) + 12)
#define MASKS_64(m) MASKS_16(m), MASKS_16((m) + 16), MASKS_16((m) + 32), MASKS_16((m) + 48)
static const uint64_t lanes_of[256] = {MASKS_64(0U), MASKS_64(64U), MASKS_64(128U), MASKS_64(192U)};

static inline ints compressed_lanes(unsigned mask)
{
    return (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&lanes_of[mask]));
}

static inline ints compress(ints a, unsigned mask)
{
    return (ints)_mm256_permutevar8x32_epi32((__m256i)a, (__m256i)compressed_lanes(mask));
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

static inline floats table_lookup(const float table[2 * LANES], ints which)
{
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load_floats(table), (__m256i)which),
                            _mm256_permutevar8x32_ps(load_floats(table + LANES), (__m256i)which),
                            (floats)(which >= LANES));
}

#endif
