/* The arithmetic that decides a pair. It gives the same bits on every machine, and exchanging the
 * two particles only changes the sign of the displacement. */
#ifndef CELLS_DETAIL_EXACT_H
#define CELLS_DETAIL_EXACT_H

#include <cells/particles.h>

#include <string.h>

/* Returns `value`, and hides from the host's compiler where it came from. Even under -ffast-math,
 * the operation that made it is then neither fused nor reassociated with one that uses it. Device
 * code has intrinsics that promise the same. */
CELLS_INLINE double cells_opaque(double value)
{
#if defined(__CUDA_ARCH__)
    return value;
#elif defined(__GNUC__) && defined(__x86_64__)
    __asm__("" : "+x"(value));
    return value;
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__("" : "+w"(value));
    return value;
#else
    volatile double stored = value;
    return stored;
#endif
}

/* Each of these three is one rounded operation, whatever the caller's compiler flags. */
CELLS_INLINE double cells_product(double a, double b)
{
#if defined(__CUDA_ARCH__)
    return __dmul_rn(a, b);
#else
    return cells_opaque(a * b);
#endif
}

CELLS_INLINE double cells_plus(double a, double b)
{
#if defined(__CUDA_ARCH__)
    return __dadd_rn(a, b);
#else
    return cells_opaque(a + b);
#endif
}

CELLS_INLINE double cells_minus(double a, double b)
{
#if defined(__CUDA_ARCH__)
    return __dsub_rn(a, b);
#else
    return cells_opaque(a - b);
#endif
}

/* Tells whether `value` is a number below 2^769 in magnitude, which is past every limit. The test
 * reads its bits: -ffast-math may drop a comparison with NaN, and a trap would fire on one. */
CELLS_INLINE bool cells_is_bounded(double value)
{
    uint64_t bits;
    value = cells_opaque(value);
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 52 & 0x7FF) < 0x700;
}

/* Returns a * b + c, where the rounding does not matter but must be the same in each kernel of a
 * GPU. */
CELLS_INLINE double cells_add_product(double c, double a, double b)
{
#if defined(__CUDA_ARCH__)
    return __fma_rn(a, b, c);
#else
    return c + a * b;
#endif
}

/* Returns component `axis` of S H. */
CELLS_INLINE double cells_shift_along(const cells_box *box, const int32_t shift[3], int axis)
{
    return cells_plus(cells_plus(cells_product(shift[0], box->vectors[0][axis]),
                                 cells_product(shift[1], box->vectors[1][axis])),
                      cells_product(shift[2], box->vectors[2][axis]));
}

CELLS_INLINE double cells_squared_length(const double d[3])
{
    return cells_plus(cells_plus(cells_product(d[0], d[0]), cells_product(d[1], d[1])),
                      cells_product(d[2], d[2]));
}

/* Sets d = (to - from) + S H and returns its squared length. */
CELLS_INLINE double cells_displacement(const cells_box *box, const double from[3],
                                       const double to[3], const int32_t shift[3], double d[3])
{
    for (int axis = 0; axis < 3; axis++)
        d[axis] =
            cells_plus(cells_minus(to[axis], from[axis]), cells_shift_along(box, shift, axis));
    return cells_squared_length(d);
}

#endif
