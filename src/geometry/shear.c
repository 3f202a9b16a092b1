#include "src/geometry/shear.h"
#include "src/args/check.h"

#include <math.h>

cells_status cells_read_shear(cells_context *ctx, const cells_shear *given, cells_shear *shear)
{
    TRY(cells_read_sized(ctx, "cells_shear", given, shear, sizeof *shear));
    if (shear->flow == 0 && shear->gradient == 0)
        shear->gradient = 1;
    if ((uint32_t)shear->flow > 2 || (uint32_t)shear->gradient > 2 ||
        shear->flow == shear->gradient)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the shear's flow and gradient are %d and %d; give two of the axes 0, 1 and 2",
                    shear->flow, shear->gradient);
    if (!isfinite(shear->rate))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the shear's rate is %g", shear->rate);
    return CELLS_OK;
}

static cells_status read_with_box(cells_context *ctx, const cells_shear *given,
                                  const cells_box *box, cells_shear *shear, cells_lattice *lattice)
{
    TRY(cells_read_shear(ctx, given, shear));
    if (!box->periodic[shear->flow] || !box->periodic[shear->gradient])
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "a shear needs a box that is periodic along its axes, %d and %d", shear->flow,
                    shear->gradient);
    return cells_make_lattice(ctx, box, 3, lattice);
}

cells_status cells_box_rate(cells_context *ctx, const cells_shear *given, const cells_box *box,
                            cells_box *rate)
{
    cells_shear shear;
    cells_lattice lattice;
    TRY(read_with_box(ctx, given, box, &shear, &lattice));
    const double *flow = box->vectors[shear.flow], length = sqrt(cells_dot(flow, flow));
    *rate = (cells_box){0};
    for (int c = 0; c < 3; c++)
        rate->vectors[shear.gradient][c] =
            shear.rate * lattice.thickness[shear.gradient] * (flow[c] / length);
    return CELLS_OK;
}

cells_status cells_check_velocities(cells_context *ctx, const cells_field *velocities,
                                    int components, int64_t count)
{
    TRY(cells_check_field(ctx, "velocities", velocities, count));
    if (!cells_is_real(velocities->type) || velocities->components != components ||
        velocities->is_position)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "velocities must be CELLS_F32 or CELLS_F64, with the positions' %d components, "
                    "and not be marked as a position",
                    components);
    return CELLS_OK;
}

cells_status cells_shear_advance(cells_context *ctx, const cells_shear *shear, double time,
                                 cells_box *box)
{
    REQUIRE(ctx, box && isfinite(time));
    cells_box rate;
    TRY(cells_box_rate(ctx, shear, box, &rate));
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            box->vectors[a][c] += time * rate.vectors[a][c];
    return CELLS_OK;
}

cells_status cells_shear_flip(cells_context *ctx, const cells_shear *shear, cells_box *box,
                              const cells_field *images, int64_t count)
{
    REQUIRE(ctx, box);
    cells_shear own;
    cells_lattice lattice;
    TRY(read_with_box(ctx, shear, box, &own, &lattice));
    if (images) {
        TRY(cells_check_count(ctx, "the count", count));
        TRY(cells_check_integers(ctx, "images", images, 0, count));
        REQUIRE(ctx, images->type == CELLS_I32 &&
                         images->components > (own.flow > own.gradient ? own.flow : own.gradient));
    }
    const double *flow = box->vectors[own.flow];
    double *gradient = box->vectors[own.gradient];
    const double boxes = rint(cells_dot(gradient, flow) / cells_dot(flow, flow));
    if (!(fabs(boxes) < CELLS_MAX_BOXES_AWAY))
        return FAIL(ctx, CELLS_ERROR_LIMIT, "the box is tilted by %g boxes; the limit is %.0f",
                    boxes, CELLS_MAX_BOXES_AWAY);
    if (images && boxes != 0)
        TRY(ctx->backend->flip_images(
            ctx, &(cells_flip_images_job){*images, own.flow, own.gradient, (int32_t)boxes, count}));
    for (int c = 0; c < 3; c++)
        gradient[c] -= boxes * flow[c];
    return CELLS_OK;
}
