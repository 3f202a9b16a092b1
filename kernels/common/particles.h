/* One particle's share of each operation in kernels/ops/particles.h. */
#ifndef CELLS_COMMON_PARTICLES_H
#define CELLS_COMMON_PARTICLES_H

#include "kernels/backend.h"

#include <cells/detail/access.h>

#include <string.h>

/* Copies one aligned component of 1, 4 or 8 bytes. */
CELLS_INLINE void cells_copy_component(void *to, const void *from, size_t size)
{
    if (size == 8)
        memcpy(__builtin_assume_aligned(to, 8), __builtin_assume_aligned(from, 8), 8);
    else if (size == 4)
        memcpy(__builtin_assume_aligned(to, 4), __builtin_assume_aligned(from, 4), 4);
    else
        *(char *)to = *(const char *)from;
}

CELLS_INLINE void cells_copy_field_item(const cells_copy_field_job *job, int64_t k)
{
    const int64_t to = job->to_index ? job->to_index[k] : k;
    const int64_t from = job->from_index ? job->from_index[k] : k;
    const size_t size = cells_type_size(job->from.type);
    for (int c = 0; c < job->from.components; c++)
        cells_copy_component(cells_address(&job->to, to, c, size),
                             cells_address(&job->from, from, c, size), size);
}

#endif
