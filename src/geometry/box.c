#include "src/geometry/box.h"
#include "core/traps.h"

#include <math.h>
#include <string.h>

/* A box is singular if a vector lies this close, relative to its length, to the others' span. */
#define FLATTEST 1e-10
/* Squares and volumes of lengths in this range neither overflow nor underflow. */
#define LONGEST 1e100
#define SHORTEST 1e-100

double cells_append_axis(double axes[3][3], int count, const double vector[3])
{
    double *rest = memcpy(axes[count], vector, sizeof axes[count]);
    /* The second round removes what rounding left over from the first. */
    for (int round = 0; round < 2; round++)
        for (int a = 0; a < count; a++) {
            const double along = cells_dot(rest, axes[a]);
            for (int c = 0; c < 3; c++)
                rest[c] -= along * axes[a][c];
        }
    const double length = sqrt(cells_dot(rest, rest));
    for (int c = 0; c < 3 && length > 0; c++)
        rest[c] /= length;
    return length;
}

void cells_complete_axes(double axes[3][3], int count)
{
    static const double unit[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    /* The squared remainders sum to the number of missing axes, so enough of them pass 1/4. */
    for (int c = 0; c < 3 && count < 3; c++)
        count += cells_append_axis(axes, count, unit[c]) > 0.5;
}

static cells_status check_numbers(cells_context *ctx, const cells_box *box, int dimensions)
{
    for (int a = 0; a < 3; a++) {
        const double *v = box->vectors[a];
        if (!(fabs(box->origin[a]) < LONGEST))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the box's origin has the coordinate %g",
                        box->origin[a]);
        if (!(sqrt(cells_dot(v, v)) < LONGEST))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "box vector %d is (%g, %g, %g); it must be finite and shorter than %g", a,
                        v[0], v[1], v[2], LONGEST);
        if (dimensions == 2 && box->periodic[a] && (a == 2 || v[2] != 0))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "the positions are 2D, so the box's third axis must be open and its other "
                        "vectors must have z = 0");
    }
    return CELLS_OK;
}

static void invert(cells_lattice *lattice)
{
    for (int a = 0; a < 3; a++) {
        double axes[3][3];
        for (int k = 0; k < 3; k++)
            lattice->thickness[a] =
                cells_append_axis(axes, k, lattice->box.vectors[(a + 1 + k) % 3]);
        for (int c = 0; c < 3; c++)
            lattice->normals[a][c] = axes[2][c] / lattice->thickness[a];
    }
}

cells_status cells_make_lattice(cells_context *ctx, const cells_box *box, int dimensions,
                                cells_lattice *lattice)
{
    MASK_TRAPS();
    TRY(check_numbers(ctx, box, dimensions));
    double axes[3][3];
    int count = 0;
    for (int a = 0; a < 3; a++) {
        const double *v = box->vectors[a];
        if (box->periodic[a] &&
            cells_append_axis(axes, count++, v) <= fmax(FLATTEST * sqrt(cells_dot(v, v)), SHORTEST))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "the box is singular: periodic vector %d, (%g, %g, %g), is zero or "
                        "depends on the others",
                        a, v[0], v[1], v[2]);
    }
    cells_complete_axes(axes, count);
    lattice->box = *box;
    for (int a = 0; a < 3; a++)
        if (!box->periodic[a])
            memcpy(lattice->box.vectors[a], axes[count++], sizeof axes[0]);
    invert(lattice);
    return CELLS_OK;
}
