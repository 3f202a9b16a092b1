/* These functions check a box, and derive a lattice and orthonormal axes from its vectors. */
#ifndef CELLS_SRC_GEOMETRY_BOX_H
#define CELLS_SRC_GEOMETRY_BOX_H

#include "kernels/backend.h"
#include "kernels/ops/lattice.h"

/* Checks a box for positions of 2 or 3 `dimensions`, and prepares it. */
cells_status cells_make_lattice(cells_context *ctx, const cells_box *box, int dimensions,
                                cells_lattice *lattice);

static inline double cells_dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline bool cells_same_box_vectors(const cells_box *a, const cells_box *b)
{
    bool same = true;
    for (int k = 0; k < 9; k++)
        same &= a->vectors[k / 3][k % 3] == b->vectors[k / 3][k % 3];
    return same;
}

/* Takes one Gram-Schmidt step. The first `count` rows of `axes` are orthonormal, and the next
 * becomes the normalised part of `vector` that is orthogonal to them. Returns that part's length.
 */
double cells_append_axis(double axes[3][3], int count, const double vector[3]);

/* Completes `count` orthonormal rows to three, keeping to x, y and z where it can. */
void cells_complete_axes(double axes[3][3], int count);

#endif
