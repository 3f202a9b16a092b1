/* Reading a field's entries. Like all of cells/detail/, this serves the library's inline functions,
 * and programs should not use its names, which may change. */
#ifndef CELLS_DETAIL_ACCESS_H
#define CELLS_DETAIL_ACCESS_H

#include <cells/particles.h>

/* Returns the address of component c of entry i, whose type is `size` bytes wide. */
CELLS_INLINE void *cells_address(const cells_field *field, int64_t i, int c, size_t size)
{
    char *first = (char *)field->data + (size_t)c * size;
    if (field->y && c > 0)
        first = (char *)(c == 1 ? field->y : field->z);
    return first + (size_t)i * field->stride;
}

/* Converts a float exactly. With nvcc --use_fast_math, a cast would flush a subnormal one to 0. */
CELLS_INLINE double cells_widen(float value)
{
#ifdef __CUDA_ARCH__
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
    return wide;
#else
    return (double)value;
#endif
}

/* Returns component c of entry i of a CELLS_F32 or CELLS_F64 field. */
CELLS_INLINE double cells_real_at(const cells_field *field, int64_t i, int c)
{
    if (field->type == CELLS_F32)
        return cells_widen(*(const float *)cells_address(field, i, c, sizeof(float)));
    return *(const double *)cells_address(field, i, c, sizeof(double));
}

/* Returns component c of entry i of a CELLS_I32 or CELLS_I64 field. */
CELLS_INLINE int64_t cells_integer_at(const cells_field *field, int64_t i, int c)
{
    if (field->type == CELLS_I32)
        return *(const int32_t *)cells_address(field, i, c, sizeof(int32_t));
    return *(const int64_t *)cells_address(field, i, c, sizeof(int64_t));
}

/* Reads position i, with z = 0 in 2D. */
CELLS_INLINE void cells_position_at(const cells_field *positions, int64_t i, double x[3])
{
    /* With no branch between them, a GPU has all three loads in flight at once. */
    const int last = positions->components > 2 ? 2 : 1;
    if (positions->type == CELLS_F32)
        for (int c = 0; c < 3; c++)
            x[c] = cells_widen(
                *(const float *)cells_address(positions, i, c < 2 ? c : last, sizeof(float)));
    else
        for (int c = 0; c < 3; c++)
            x[c] = *(const double *)cells_address(positions, i, c < 2 ? c : last, sizeof(double));
    x[2] = last == 2 ? x[2] : 0.0;
}

/* Returns key k of an array whose keys are 4 or 8 bytes wide. */
CELLS_INLINE uint64_t cells_key_at(const void *keys, int key_bytes, int64_t k)
{
    return key_bytes == 4 ? ((const uint32_t *)keys)[k] : ((const uint64_t *)keys)[k];
}

/* Returns how many of `count` sorted keys are below `key`. */
CELLS_INLINE int64_t cells_lower_bound(const void *keys, int key_bytes, int64_t count, uint64_t key)
{
    int64_t below = 0;
    while (count > 0) {
        const int64_t half = count / 2;
        below += cells_key_at(keys, key_bytes, below + half) < key ? count - half : 0;
        count = half;
    }
    return below;
}

#endif
