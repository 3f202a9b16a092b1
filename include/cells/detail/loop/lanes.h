/* These are the operations on a vector of the loop's reals. Most need only the compiler's vector
 * extension. AVX-512 keeps its masks in registers of their own, which takes intrinsics. */
#include <cells/detail/loop/vectors.h>

typedef cells_real cells_lanes __attribute__((vector_size(CELLS_VECTOR_BYTES)));

#ifndef CELLS_IS_WIDE
#define CELLS_IS_WIDE (sizeof(cells_real) == sizeof(double))
#endif

CELLS_LOOP_INLINE cells_lanes cells_lanes_all(cells_real value)
{
    const cells_lanes zero = {0};
    return value - zero;
}

#if CELLS_VECTOR_BYTES == 64

typedef __mmask16 cells_lane_mask;

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_less(cells_lanes a, cells_lanes b)
{
    return CELLS_IS_WIDE ? _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_LT_OQ)
                         : _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_LT_OQ);
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_at_most(cells_lanes a, cells_lanes b)
{
    return CELLS_IS_WIDE ? _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_LE_OQ)
                         : _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_LE_OQ);
}

CELLS_LOOP_INLINE bool cells_lanes_differ(cells_lane_mask part, cells_lane_mask whole)
{
    return !_ktestc_mask16_u8(part, whole);
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_mask_of(unsigned bits)
{
    return (cells_lane_mask)bits;
}

CELLS_LOOP_INLINE unsigned cells_lanes_bits_of(cells_lane_mask mask)
{
    return mask;
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_select(cells_lane_mask mask, cells_lanes a, cells_lanes b)
{
    return CELLS_IS_WIDE ? (cells_lanes)_mm512_mask_mov_pd((__m512d)b, (__mmask8)mask, (__m512d)a)
                         : (cells_lanes)_mm512_mask_mov_ps((__m512)b, mask, (__m512)a);
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_keep(cells_lane_mask mask, cells_lanes a)
{
    return cells_lanes_select(mask, a, cells_lanes_all(0));
}

#else

typedef cells_vector_bits cells_lane_mask;

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_less(cells_lanes a, cells_lanes b)
{
    return (cells_lane_mask)(a < b);
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_at_most(cells_lanes a, cells_lanes b)
{
    return (cells_lane_mask)(a <= b);
}

/* Tells whether `whole` has a lane that `part` lacks. */
CELLS_LOOP_INLINE bool cells_lanes_differ(cells_lane_mask part, cells_lane_mask whole)
{
#if CELLS_VECTOR_BYTES == 32
    return !_mm256_testc_ps((__m256)part, (__m256)whole);
#else
    typedef int64_t halves __attribute__((vector_size(16)));
    const halves lacking = (halves)(whole & ~part);
    return lacking[0] | lacking[1];
#endif
}

/* Returns the mask of the lanes whose bits are set. It ignores any further bits. */
CELLS_LOOP_INLINE cells_lane_mask cells_lanes_mask_of(unsigned bits)
{
    cells_lane_mask each = {0};
    CELLS_FOR_EACH (word, CELLS_VECTOR_BYTES / 4)
        each[word] = 1 << (CELLS_IS_WIDE ? word / 2 : word);
    return (each & (int32_t)bits) == each;
}

CELLS_LOOP_INLINE unsigned cells_lanes_bits_of(cells_lane_mask mask)
{
#if CELLS_VECTOR_BYTES == 32
    return (unsigned)(CELLS_IS_WIDE ? _mm256_movemask_pd((__m256d)mask)
                                    : _mm256_movemask_ps((__m256)mask));
#else
    unsigned bits = 0;
    CELLS_FOR_EACH (l, CELLS_LANES)
        bits |= (unsigned)mask[CELLS_IS_WIDE ? 2 * l : l] & 1U << l;
    return bits;
#endif
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_select(cells_lane_mask mask, cells_lanes a, cells_lanes b)
{
#if CELLS_VECTOR_BYTES == 32
    return (cells_lanes)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)mask);
#else
    return (cells_lanes)((mask & (cells_lane_mask)a) | (~mask & (cells_lane_mask)b));
#endif
}

/* Returns `a` in the lanes of the mask, and 0 in the others. */
CELLS_LOOP_INLINE cells_lanes cells_lanes_keep(cells_lane_mask mask, cells_lanes a)
{
    return (cells_lanes)(mask & (cells_lane_mask)a);
}

#endif

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_both(cells_lane_mask a, cells_lane_mask b)
{
    a &= b;
#if defined(__clang__) && CELLS_VECTOR_BYTES == 32
    __asm__("" : "+x"(a)); /* Clang would pack the mask, and unpack it for each use. */
#endif
    return a;
}

/* Adds `term` in the lanes of the mask. With AVX-512, a product can then be fused with the sum. */
CELLS_LOOP_INLINE cells_lanes cells_lanes_add_where(cells_lane_mask mask, cells_lanes sum,
                                                    cells_lanes term)
{
#if CELLS_VECTOR_BYTES == 64
    return cells_lanes_select(mask, sum + term, sum);
#else
    return sum + cells_lanes_keep(mask, term);
#endif
}

CELLS_LOOP_INLINE bool cells_lanes_any_of(cells_lane_mask mask)
{
#if CELLS_VECTOR_BYTES > 16
    return cells_lanes_bits_of(mask);
#else
    return cells_lanes_differ(cells_lanes_mask_of(0), mask);
#endif
}

CELLS_LOOP_INLINE cells_lanes cells_lanes_larger(cells_lanes a, cells_lanes b)
{
#if CELLS_VECTOR_BYTES == 64
    return CELLS_IS_WIDE ? (cells_lanes)_mm512_max_pd((__m512d)a, (__m512d)b)
                         : (cells_lanes)_mm512_max_ps((__m512)a, (__m512)b);
#elif CELLS_VECTOR_BYTES == 32
    return CELLS_IS_WIDE ? (cells_lanes)_mm256_max_pd((__m256d)a, (__m256d)b)
                         : (cells_lanes)_mm256_max_ps((__m256)a, (__m256)b);
#else
    return cells_lanes_select(cells_lanes_less(b, a), a, b);
#endif
}

/* Returns the squared length, in fused operations if there are any. */
CELLS_LOOP_INLINE cells_lanes cells_lanes_fused_square(const cells_lanes d[3])
{
    cells_lanes sum = d[0] * d[0];
    CELLS_FOR_EACH (c, 2) {
        const cells_lanes a = d[c + 1];
#if CELLS_VECTOR_BYTES == 64
        sum = CELLS_IS_WIDE ? (cells_lanes)_mm512_fmadd_pd((__m512d)a, (__m512d)a, (__m512d)sum)
                            : (cells_lanes)_mm512_fmadd_ps((__m512)a, (__m512)a, (__m512)sum);
#elif CELLS_VECTOR_BYTES == 32 && defined(__FMA__)
        sum = CELLS_IS_WIDE ? (cells_lanes)_mm256_fmadd_pd((__m256d)a, (__m256d)a, (__m256d)sum)
                            : (cells_lanes)_mm256_fmadd_ps((__m256)a, (__m256)a, (__m256)sum);
#else
        sum += a * a;
#endif
    }
    return sum;
}

/* This is cells_opaque for a vector. */
CELLS_LOOP_INLINE cells_lanes cells_lanes_opaque(cells_lanes a)
{
#if defined(__x86_64__)
    __asm__("" : "+v"(a));
#elif defined(__aarch64__)
    __asm__("" : "+w"(a));
#else
    __asm__("" : "+m"(a));
#endif
    return a;
}

/* Rounds to the nearest whole number, if the lanes are below 2^22 in magnitude. */
CELLS_LOOP_INLINE cells_lanes cells_lanes_round(cells_lanes a)
{
    const cells_real large =
        (cells_real)(1.5 / (CELLS_IS_WIDE ? DBL_EPSILON : (double)FLT_EPSILON));
    return cells_lanes_opaque(cells_lanes_opaque(cells_lanes_opaque(a) + large) - large);
}

/* Adds the lanes, in a fixed order. */
CELLS_LOOP_INLINE cells_real cells_lanes_sum(cells_lanes a)
{
    cells_unit units[CELLS_UNITS];
    cells_split_units((cells_vector)a, units);
    CELLS_FOR_EACH (u, CELLS_UNITS - 1)
        units[0] = cells_add_units(units[0], units[u + 1], CELLS_IS_WIDE);
    cells_unit sum = units[0];
    sum = cells_add_units(sum, __builtin_shufflevector(sum, sum, 2, 3, 0, 1), CELLS_IS_WIDE);
    if (!CELLS_IS_WIDE)
        sum += __builtin_shufflevector(sum, sum, 1, 0, 3, 2);
    cells_real first;
    memcpy(&first, &sum, sizeof first);
    return first;
}

/* The first has an integer for each lane. The second has each of those as wide as a real. */
typedef int32_t cells_lane_ints __attribute__((vector_size(4 * CELLS_LANES)));
typedef cells_vector_bits cells_lane_words;

/* Returns all bits in the first `count` lanes. */
CELLS_LOOP_INLINE cells_lane_ints cells_lanes_first(int32_t count)
{
    const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    cells_lane_ints lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes < count;
}

/* Returns the mask of the first `count` lanes, or of all if there are fewer. */
CELLS_LOOP_INLINE cells_lane_mask cells_lanes_below(int32_t count)
{
#if CELLS_VECTOR_BYTES == 64
    return (cells_lane_mask)((1U << (count < CELLS_LANES ? count : CELLS_LANES)) - 1);
#else
    cells_lane_mask numbers = {0};
    CELLS_FOR_EACH (word, CELLS_VECTOR_BYTES / 4)
        numbers[word] = CELLS_IS_WIDE ? word / 2 : word;
    return numbers < count;
#endif
}

/* Reads a whole vector `from`, and gives these `bits` of its first `count` lanes to `index`. The
 * other lanes come from `spare`. */
CELLS_HOST_INLINE void cells_lanes_take_indices(int32_t *index, const int32_t *spare,
                                                const int32_t *from, int32_t count, int32_t bits)
{
    const cells_lane_ints taken = cells_lanes_first(count);
    cells_lane_ints others, fresh;
    memcpy(&others, spare, sizeof others);
    memcpy(&fresh, from, sizeof fresh);
    fresh = (((fresh & bits) ^ others) & taken) ^ others;
    memcpy(index, &fresh, sizeof fresh);
    /* The compiler then loads each index, which is cheaper than taking it out of the vector. */
    __asm__("" : "+m"(*(int32_t(*)[CELLS_LANES])index));
}

/* Reads a whole vector `from`, and returns these `bits` of its first `count` lanes. */
CELLS_LOOP_INLINE cells_lane_words cells_lanes_words(const int32_t *from, int32_t count,
                                                     int32_t bits)
{
    typedef uint32_t narrow __attribute__((vector_size(4 * CELLS_LANES)));
    typedef uint64_t wide __attribute__((vector_size(8 * CELLS_LANES)));
    cells_lane_ints kept;
    cells_lane_words words;
    memcpy(&kept, from, sizeof kept);
    kept &= cells_lanes_first(count) & bits;
    wide twice = __builtin_convertvector((narrow)kept, wide);
    twice |= twice << 32;
    memcpy(&words, CELLS_IS_WIDE ? (const void *)&twice : &kept, sizeof words);
    return words;
}

CELLS_LOOP_INLINE cells_lane_mask cells_lanes_having(cells_lane_words words, int32_t bit)
{
#if CELLS_VECTOR_BYTES == 64
    return CELLS_IS_WIDE ? _mm512_test_epi64_mask((__m512i)words, _mm512_set1_epi32(bit))
                         : _mm512_test_epi32_mask((__m512i)words, _mm512_set1_epi32(bit));
#else
    return (words & bit) == bit;
#endif
}

/* Tells whether any lane has any of the bits. */
CELLS_LOOP_INLINE bool cells_lanes_any(cells_lane_words words, int32_t bits)
{
#if CELLS_VECTOR_BYTES == 64
    return cells_lanes_having(words, bits);
#elif CELLS_VECTOR_BYTES == 32
    return !_mm256_testz_si256((__m256i)words, _mm256_set1_epi32(bits));
#else
    return cells_lanes_any_of(words & bits);
#endif
}

/* Transposes the square of reals that CELLS_UNIT_LANES vectors have in each unit. */
CELLS_LOOP_INLINE void cells_lanes_transpose(cells_vector v[4])
{
    const cells_vector low = CELLS_SHUFFLE(v[0], v[1], CELLS_LOW_HALVES);
    const cells_vector high = CELLS_SHUFFLE(v[0], v[1], CELLS_HIGH_HALVES);
    if (CELLS_IS_WIDE) {
        v[0] = low, v[1] = high;
        return;
    }
    const cells_vector later_low = CELLS_SHUFFLE(v[2], v[3], CELLS_LOW_HALVES);
    const cells_vector later_high = CELLS_SHUFFLE(v[2], v[3], CELLS_HIGH_HALVES);
    v[0] = CELLS_SHUFFLE(low, later_low, CELLS_EVEN_WORDS);
    v[1] = CELLS_SHUFFLE(low, later_low, CELLS_ODD_WORDS);
    v[2] = CELLS_SHUFFLE(high, later_high, CELLS_EVEN_WORDS);
    v[3] = CELLS_SHUFFLE(high, later_high, CELLS_ODD_WORDS);
}

/* Adds the sum of the lanes of `from[k]` to `to[k]`, for each k below CELLS_UNIT_LANES. */
CELLS_LOOP_INLINE void cells_lanes_add_sums(cells_real *to, const cells_lanes *from)
{
    cells_vector v[4];
    CELLS_FOR_EACH (k, CELLS_UNIT_LANES)
        v[k] = (cells_vector)from[k];
    cells_lanes_transpose(v);
    cells_lanes sums = (cells_lanes)v[0];
    CELLS_FOR_EACH (k, CELLS_UNIT_LANES - 1)
        sums += (cells_lanes)v[k + 1];
    cells_unit units[CELLS_UNITS], total = cells_load_unit(to);
    cells_split_units((cells_vector)sums, units);
    CELLS_FOR_EACH (u, CELLS_UNITS)
        total = cells_add_units(total, units[u], CELLS_IS_WIDE);
    memcpy(to, &total, sizeof total);
}

/* Sets lane l of `to[k]` to `from[l][k]`, for each k below `count`. It reads no further, but may
 * set more of `to`. Loads of whole units and a transposition are faster than the processors' gather
 * instructions. */
CELLS_LOOP_INLINE void cells_lanes_fetch(const cells_real *const *from, int count, cells_lanes *to)
{
    const int bytes = count * (int)sizeof(cells_real);
    CELLS_FOR_EACH (part, (bytes + 15) / 16) {
        cells_vector v[4];
        CELLS_FOR_EACH (k, CELLS_UNIT_LANES) {
            cells_unit units[CELLS_UNITS];
            CELLS_FOR_EACH (u, CELLS_UNITS)
                units[u] = cells_load_words(
                    from[u * CELLS_UNIT_LANES + k] + part * CELLS_UNIT_LANES, bytes / 4 - 4 * part);
            v[k] = cells_join_units(units);
        }
        cells_lanes_transpose(v);
        CELLS_FOR_EACH (k, CELLS_UNIT_LANES)
            to[part * CELLS_UNIT_LANES + k] = (cells_lanes)v[k];
    }
}

/* Subtracts lane l of `from[k]` from `to[index[l] * width + k]`, for each k below `count`. Both are
 * padded to whole units, unless the count is 1. An index may occur several times. */
CELLS_LOOP_INLINE void cells_lanes_scatter_subtract(cells_real *to, int width, int count,
                                                    const int32_t *index, const cells_lanes *from)
{
    if (count == 1) {
        cells_real terms[CELLS_LANES];
        memcpy(terms, from, sizeof terms);
        CELLS_FOR_EACH (l, CELLS_LANES)
            to[(int64_t)index[l] * width] -= terms[l];
        return;
    }
    const int parts = (count + CELLS_UNIT_LANES - 1) / CELLS_UNIT_LANES;
    cells_vector v[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT) + 4];
    CELLS_FOR_EACH (part, parts) {
        CELLS_FOR_EACH (k, CELLS_UNIT_LANES)
            v[part * CELLS_UNIT_LANES + k] = (cells_vector)from[part * CELLS_UNIT_LANES + k];
        cells_lanes_transpose(v + part * CELLS_UNIT_LANES);
    }
    CELLS_FOR_EACH (k, CELLS_UNIT_LANES)
        CELLS_FOR_EACH (u, CELLS_UNITS) {
            cells_real *at = to + (int64_t)index[u * CELLS_UNIT_LANES + k] * width;
            CELLS_FOR_EACH (pair, parts / 2)
                cells_subtract_two_units(
                    at + 2 * pair * CELLS_UNIT_LANES, v[2 * pair * CELLS_UNIT_LANES + k],
                    v[(2 * pair + 1) * CELLS_UNIT_LANES + k], u, CELLS_IS_WIDE);
            if (parts % 2)
                cells_subtract_unit(at + (parts - 1) * CELLS_UNIT_LANES,
                                    v[(parts - 1) * CELLS_UNIT_LANES + k], u, CELLS_IS_WIDE);
        }
}
