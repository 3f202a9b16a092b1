/* The arithmetic that decides a pair. It gives the same bits on every machine, and exchanging the
 * two particles only changes the sign of the displacement. */
#ifndef CELLS_DETAIL_EXACT_H
#define CELLS_DETAIL_EXACT_H

#include <cells/particles.h>

/* Returns a rounded product that no compiler may fuse with the addition that follows. */
CELLS_INLINE double cells_product(double a, double b)
{
#if defined(__CUDA_ARCH__)
    return __dmul_rn(a, b);
#elif defined(__GNUC__) && defined(__x86_64__)
    double product = a * b;
    __asm__("" : "+x"(product));
    return product;
#else
    volatile double product = a * b;
    return product;
#endif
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
    return (cells_product(shift[0], box->vectors[0][axis]) +
            cells_product(shift[1], box->vectors[1][axis])) +
           cells_product(shift[2], box->vectors[2][axis]);
}

/* Sets d = (to - from) + S H and returns its squared length. */
CELLS_INLINE double cells_displacement(const cells_box *box, const double from[3],
                                       const double to[3], const int32_t shift[3], double d[3])
{
    for (int axis = 0; axis < 3; axis++)
        d[axis] = (to[axis] - from[axis]) + cells_shift_along(box, shift, axis);
    return (cells_product(d[0], d[0]) + cells_product(d[1], d[1])) + cells_product(d[2], d[2]);
}

#endif
