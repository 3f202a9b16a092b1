/* A shear gives each periodic image a velocity. */
#ifndef CELLS_SRC_GEOMETRY_SHEAR_H
#define CELLS_SRC_GEOMETRY_SHEAR_H

#include "src/geometry/box.h"

#include <cells/shear.h>

/* Reads and checks a shear, and puts the default axes in. */
cells_status cells_read_shear(cells_context *ctx, const cells_shear *given, cells_shear *shear);

/* Sets the vectors of `rate` to the rate of change of the box's, so that the image at the shift S
 * moves at S times those. */
cells_status cells_box_rate(cells_context *ctx, const cells_shear *given, const cells_box *box,
                            cells_box *rate);

/* Fails unless `velocities` is floating-point, with the positions' `components`. */
cells_status cells_check_velocities(cells_context *ctx, const cells_field *velocities,
                                    int components, int64_t count);

#endif
