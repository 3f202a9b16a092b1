/* Operations on the caller's fields, one particle at a time. */
#ifndef CELLS_OPS_PARTICLES_H
#define CELLS_OPS_PARTICLES_H

#include <cells/particles.h>

/* Copies entry `from_index[k]` to entry `to_index[k]`, for each k below `count`; a NULL index is k
 * itself. The fields have the same type and components, and do not overlap. */
typedef struct cells_copy_field_job {
    cells_field to, from;
    const int32_t *to_index, *from_index;
    int64_t count;
} cells_copy_field_job;

#define CELLS_PARTICLES_OPS(X) X(copy_field, cells_copy_field_job)

#endif
