#include "tests/list/iterate.h"

#include <stdlib.h>

static void run(cells_context *ctx, const iteration *job)
{
#ifdef CELLS_WITH_CUDA
    if (cells_context_backend(ctx) == CELLS_BACKEND_CUDA)
        iterate_on_gpu(job);
#endif
    for (int32_t i = 0; i < job->rows && cells_context_backend(ctx) == CELLS_BACKEND_CPU; i++)
        iterate_row(job, i);
}

entries iterate(cells_context *ctx, const cells_list *list, int32_t rows,
                const cells_particles *points)
{
    const cells_grid *grid;
    assert_ok(ctx, cells_list_grid(list, &grid));
    const size_t bytes = (size_t)rows * sizeof(int64_t);
    int64_t *cursors = zeroed(bytes, 1);
    iteration job = {.grid = *grid, .rows = rows, .cursors = to_backend(ctx, cursors, bytes)};
    if (points)
        job.points = *points;
    run(ctx, &job);

    assert_ok(ctx, cells_download(ctx, cursors, job.cursors, bytes));
    size_t total = 0;
    for (int32_t i = 0; i < rows; i++) {
        const size_t count = (size_t)cursors[i];
        cursors[i] = (int64_t)total;
        total += count;
    }
    assert_ok(ctx, cells_upload(ctx, job.cursors, cursors, bytes));
    assert_ok(ctx, cells_allocate(ctx, total * sizeof(entry), (void **)&job.found));
    run(ctx, &job);

    const entries found = {to_host(ctx, job.found, total * sizeof(entry)), total, total};
    cells_free(ctx, job.found), cells_free(ctx, job.cursors), free(cursors);
    return found;
}
