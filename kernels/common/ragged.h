/* Each function here does one row's share of the operations on ragged fields. */
#ifndef CELLS_COMMON_RAGGED_H
#define CELLS_COMMON_RAGGED_H

#include "kernels/common/particles.h"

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

/* A row of `bytes` takes its first `copied` from another, and is zero after those. */
typedef struct cells_ragged_row {
    char *to;
    const char *from;
    size_t bytes, copied;
} cells_ragged_row;

CELLS_INLINE cells_ragged_row cells_row_to_copy(const cells_copy_ragged_job *job, int64_t k)
{
    const int64_t i = job->index ? job->index[k] : k, first = job->to_offsets[k];
    cells_ragged_row row = {NULL, NULL, (size_t)(job->to_offsets[k + 1] - first) * job->width, 0};
    if (row.bytes == 0)
        return row;
    row.to = (char *)job->to + (size_t)first * job->width;
    if (i < job->from_count)
        row.copied = (size_t)(job->from_offsets[i + 1] - job->from_offsets[i]) * job->width;
    row.copied = row.copied < row.bytes ? row.copied : row.bytes;
    if (row.copied > 0)
        row.from = (const char *)job->from + (size_t)job->from_offsets[i] * job->width;
    return row;
}

CELLS_INLINE void cells_copy_ragged_item(const cells_copy_ragged_job *job, int64_t k)
{
    const cells_ragged_row row = cells_row_to_copy(job, k);
    if (row.copied > 0)
        memcpy(row.to, row.from, row.copied);
    if (row.to && row.copied < row.bytes)
        memset(row.to + row.copied, 0, row.bytes - row.copied);
}

#endif
