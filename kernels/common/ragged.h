/* Each function here does one row's share of the operations on ragged fields. */
#ifndef CELLS_COMMON_RAGGED_H
#define CELLS_COMMON_RAGGED_H

#include "kernels/backend.h"
#include "kernels/common/atomic.h"

#include <cells/detail/access.h>

CELLS_INLINE void cells_ragged_lengths_item(const cells_ragged_lengths_job *job, int64_t k)
{
    if (job->offsets) {
        const int64_t i = job->index ? job->index[k] : k;
        job->lengths[k] = job->offsets[i + 1] - job->offsets[i];
        return;
    }
    job->lengths[k] = cells_integer_at(&job->given, k, 0);
    if (job->lengths[k] < 0 || job->lengths[k] > INT32_MAX)
        cells_note_index(job->fault, k);
}

CELLS_INLINE void cells_copy_ragged_item(const cells_copy_ragged_job *job, int64_t k)
{
    const int64_t i = job->index ? job->index[k] : k, first = job->to_offsets[k];
    const size_t bytes = (size_t)(job->to_offsets[k + 1] - first) * job->width;
    if (bytes == 0)
        return;
    char *to = (char *)job->to + (size_t)first * job->width;
    size_t copied = 0;
    if (i < job->from_count)
        copied = (size_t)(job->from_offsets[i + 1] - job->from_offsets[i]) * job->width;
    copied = copied < bytes ? copied : bytes;
    if (copied > 0) {
        const char *from = (const char *)job->from + (size_t)job->from_offsets[i] * job->width;
        /* A GPU copies byte by byte unless it is told of the alignment. */
        if (job->width % 4 == 0)
            for (size_t b = 0; b < copied; b += 4)
                memcpy(__builtin_assume_aligned(to + b, 4), __builtin_assume_aligned(from + b, 4),
                       4);
        else
            memcpy(to, from, copied);
    }
    if (copied < bytes)
        memset(to + copied, 0, bytes - copied);
}

#endif
