/* Operations on the caller's fields, one particle at a time. */
#ifndef CELLS_OPS_PARTICLES_H
#define CELLS_OPS_PARTICLES_H

#include "kernels/ops/lattice.h"

/* Copies entry `from_index[k]`, or without an index entry k, to entry k, for each k below `count`.
 * The fields have the same type and components, and do not overlap. */
typedef struct cells_copy_field_job {
    cells_field to, from;
    const int32_t *from_index;
    int64_t count;
} cells_copy_field_job;

/* With `fault`, a zeroed word, only notes there the first particle that cannot be wrapped. Without
 * it, wraps them all. */
typedef struct cells_wrap_job {
    cells_lattice lattice;
    cells_field positions, images;
    cells_field
        velocities; /* If given, each loses the boxes crossed times the vectors of `rate`. */
    cells_box rate;
    int64_t count;
    uint64_t *fault;
} cells_wrap_job;

/* Sets `*exceeded` to 1 if, for any particle, the distance from its deformed old position plus the
 * growth of its radius is not at most `limit`. src/geometry/skin.c derives the terms. */
typedef struct cells_check_skin_job {
    cells_field positions, old_positions;
    cells_field radii, old_radii; /* Both are all zero without radii. */
    double radius_scale;          /* Growth is measured from this times the old radius. */
    bool deformed;                /* If not, the next three are unused. */
    double origin[3], old_origin[3], deformation[3][3];
    double limit;
    int64_t count;
    int32_t *exceeded;
} cells_check_skin_job;

/* Widens IDs to 64-bit keys. */
typedef struct cells_widen_ids_job {
    cells_field ids;
    int64_t count;
    uint64_t *keys;
} cells_widen_ids_job;

/* Looks each component of `count` wanted entries up in sorted keys. */
typedef struct cells_look_up_ids_job {
    const uint64_t *keys;
    const int32_t *key_indices;
    int64_t key_count;
    cells_field wanted;
    int64_t count;
    int32_t *indices;
} cells_look_up_ids_job;

/* This job adds `boxes` times each image's component `gradient` to its component `flow`. */
typedef struct cells_flip_images_job {
    cells_field images;
    int32_t flow, gradient, boxes;
    int64_t count;
} cells_flip_images_job;

/* Each of these is the function cells_name_item of kernels/common/, for each k below `count`. */
#define CELLS_PARTICLES_OPS(X)            \
    X(copy_field, cells_copy_field_job)   \
    X(wrap, cells_wrap_job)               \
    X(flip_images, cells_flip_images_job) \
    X(check_skin, cells_check_skin_job)   \
    X(widen_ids, cells_widen_ids_job)     \
    X(look_up_ids, cells_look_up_ids_job)

#endif
