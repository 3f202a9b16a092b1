#include "mpi/comm/scratch.h"
#include "kernels/common/atomic.h"

#include <math.h>

cells_status cells_clear_results(cells_scratch *scratch, int64_t count)
{
    const size_t bytes = (size_t)count * sizeof(uint64_t);
    TRY(cells_reserve(scratch->ctx, &scratch->device, bytes));
    TRY(cells_reserve(scratch->ctx, &scratch->pinned, bytes));
    return cells_fill(scratch->ctx, scratch->device.data, 0, bytes);
}

cells_status cells_fetch_results(cells_scratch *scratch, int64_t count)
{
    return cells_download(scratch->ctx, scratch->pinned.data, scratch->device.data,
                          (size_t)count * sizeof(uint64_t));
}

cells_status cells_fetch_maxima(cells_scratch *scratch, int count, double *maxima)
{
    TRY(cells_fetch_results(scratch, count));
    const uint64_t *words = scratch->pinned.data;
    for (int k = 0; k < count; k++)
        maxima[k] = words[k] ? cells_ordered_value(words[k]) : -HUGE_VAL;
    return CELLS_OK;
}

void cells_release_each(cells_context *ctx, cells_buffer *const *buffers)
{
    for (; *buffers; buffers++)
        cells_release(ctx, *buffers);
}

size_t cells_bytes_of_each(const cells_buffer *const *buffers)
{
    size_t bytes = 0;
    for (; *buffers; buffers++)
        bytes += (*buffers)->bytes;
    return bytes;
}
