/* The choice between counting and sorting, which give the same bytes. */
#include "kernels/cuda/index/counting.cuh"
#include "kernels/reference/build_index.h"

namespace
{

/* Counting needs two more words for each cell, so it is only for the smaller tables. */
constexpr int64_t CELLS_PER_POINT = 2, FREE_CELLS = 8192;
/* The time for a cell grows with the square of its points. With so many it is about that of their
 * search. A replay cannot turn to the sort, so it gives up only where it would all but hang. */
constexpr int32_t MOST_IN_CELL = 512, MOST_IN_REPLAYED_CELL = 16384;

/* These are the flags of cells_index_state. */
constexpr uint32_t HAS_OVERFLOWED = 1, COUNTED_LAST = 2;

bool can_count(const cells_build_index_job *job)
{
    const int64_t points = job->keys.count;
    return job->table.dense_starts && points > 0 && !job->keys.blocks.numbers &&
           job->table.dense_cells <= CELLS_PER_POINT * points + FREE_CELLS;
}

/* The counts take the first half of the state's memory, and the heads the second. */
cells_status reserve_lists(cells_context *ctx, const cells_build_index_job *job, cell_lists *lists)
{
    cells_buffer *memory = &job->keys.state->memory;
    const size_t bytes = 2 * cells_aligned((job->table.dense_cells + 4) * sizeof(int32_t));
    if (bytes > memory->bytes) {
        TRY(cells_reserve(ctx, memory, bytes));
        TRY(cells_fill(ctx, memory->data, 0, memory->bytes));
    }
    lists->counts = static_cast<int32_t *>(memory->data);
    const size_t words = memory->bytes / sizeof(int32_t);
    lists->heads = lists->counts + words / 2;
    return CELLS_OK;
}

/* Once a cell has overflowed, the index is sorted for good. A replay does as the build before. */
bool chooses_counting(const cells_build_index_job *job)
{
    uint32_t &flags = job->keys.state->flags;
    if (!job->replay) {
        const bool overflowed = flags & HAS_OVERFLOWED || job->hints.words[HINT_CELL_OVERFLOW];
        const bool counts = !overflowed && !job->hints.words[HINT_UNSORTED];
        flags = (overflowed ? HAS_OVERFLOWED : 0) | (counts ? COUNTED_LAST : 0);
    }
    return flags & COUNTED_LAST;
}

} // namespace

cells_status cells_cuda_build_index(cells_context *ctx, const cells_build_index_job *job)
{
    if (!can_count(job))
        return cells_build_index_by_sorting(ctx, job);
    /* The lists are reserved also for a sort, so that counting can resume without allocating. */
    cell_lists lists;
    TRY(reserve_lists(ctx, job, &lists));
    if (!chooses_counting(job))
        return cells_build_index_by_sorting(ctx, job);
    const cells_status status = cells_cuda_build_index_by_counting(
        ctx, job, lists, job->replay ? MOST_IN_REPLAYED_CELL : MOST_IN_CELL);
    if (status != CELLS_OK)
        cells_release(ctx, &job->keys.state->memory);
    return status;
}
