/* This file bounds the fractions of some positions. A vector holds the three axes of one. */
#include "kernels/common/words.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/isa/vector.h"
#include "kernels/cpu/simd.h"

#include <cells/detail/access.h>

#include <math.h>

/* The fractions have the bits of cells_fraction. */
CELLS_SPECIALISED bool bound(const cells_lattice *lattice, const cells_field *positions,
                             int64_t begin, int64_t end, cells_fraction_bounds *bounds)
{
    const double(*normals)[3] = lattice->normals, *origin = lattice->box.origin;
    const double4 corner = {origin[0], origin[1], origin[2], 0};
    double4 columns[3], low = all4(HUGE_VAL), high = -low, least = low, most = high, sum = all4(0);
    for (int c = 0; c < 3; c++)
        columns[c] = (double4){normals[0][c], normals[1][c], normals[2][c], 0};
    for (int64_t i = begin; i < end; i++) {
        double x[3];
        cells_position_at(positions, i, x);
        const double4 d = (double4){x[0], x[1], x[2], 0} - corner;
        const double4 f = (d[0] * columns[0] + d[1] * columns[1]) + d[2] * columns[2];
        low = min_doubles(low, f), high = max_doubles(high, f);
        least = min_doubles(least, d), most = max_doubles(most, d);
        sum += f;
    }
    store_double4(bounds->low, low);
    store_double4(bounds->high, high);
    store_double4(bounds->size, max_doubles(-least, most));
    return isfinite(sum[0] + sum[1] + sum[2]);
}

bool CELLS_SIMD_NAME(cells_bound_fractions)(const cells_lattice *lattice,
                                            const cells_field *positions, int64_t begin,
                                            int64_t end, cells_fraction_bounds *bounds)
{
    /* In each branch, the compiler knows the field's form. */
    if (cells_is_triple(positions, CELLS_F32)) /* NOLINT(bugprone-branch-clone) */
        return bound(lattice, positions, begin, end, bounds);
    if (cells_is_triple(positions, CELLS_F64))
        return bound(lattice, positions, begin, end, bounds);
    return bound(lattice, positions, begin, end, bounds);
}
