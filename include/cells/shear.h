/* Lees-Edwards boundaries shear a periodic system for as long as it runs. One box vector slides
 * along another, so the images beyond its faces move, and a particle's velocity changes when it is
 * wrapped. cells/step.h does all of this, given a cells_shear. A loop of the caller's own goes:
 *
 *     cells_shear_advance(ctx, &shear, time_step, &box);      ...at every step
 *     cells_shear_flip(ctx, &shear, &box, NULL, 0);           ...at a rebuild
 *     cells_shear_wrap(ctx, &shear, &box, positions, velocities, count, NULL);
 *
 * Velocities are those of the laboratory, and include the flow. */
#ifndef CELLS_SHEAR_H
#define CELLS_SHEAR_H

#include <cells/particles.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Box vector `gradient` slides along box vector `flow`, at `rate` times the box's thickness along
 *  `gradient`. That is also the velocity of the image at shift 1 along `gradient`. Both axes are
 *  periodic. If both numbers are 0, the flow is along vector 0 and the gradient along vector 1. */
typedef struct cells_shear {
    size_t size;
    double rate; /**< the strain in unit time */
    int32_t flow, gradient;
} cells_shear;

/** Tilts the box by the strain of so much `time`. */
cells_status cells_shear_advance(cells_context *ctx, const cells_shear *shear, double time,
                                 cells_box *box);

/** Takes whole vectors `flow` from vector `gradient`, until the tilt is at most half of one. The
 *  periodic images stay where they are, but their shifts change, so lists and halos must be built
 *  anew. `images` is NULL, or holds `count` counters of cells_wrap, which follow the change. */
cells_status cells_shear_flip(cells_context *ctx, const cells_shear *shear, cells_box *box,
                              const cells_field *images, int64_t count);

/** Does as cells_wrap, and gives each particle the velocity of the image that it becomes.
 *  `velocities` is CELLS_F32 or CELLS_F64, with the components of `positions`. */
cells_status cells_shear_wrap(cells_context *ctx, const cells_shear *shear, const cells_box *box,
                              cells_field positions, cells_field velocities, int64_t count,
                              const cells_field *images);

#ifdef __cplusplus
}
#endif
#endif
