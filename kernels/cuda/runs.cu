/* Run boundaries in one pass. Each warp takes consecutive rows of 32 keys. A ballot of a row's
 * heads numbers its runs, so that neighbouring lanes write neighbouring entries of the table. */
#include "kernels/common/runs.h"
#include "kernels/cuda/look_back.cuh"

namespace
{

#ifndef RUNS_THREADS
#define RUNS_THREADS 256
#define RUNS_BYTES 128
#endif

/* Long tiles keep the memory busy; a short array is done sooner by more threads with less each. */
constexpr int SHORT_THREADS = 1024, SHORT_ROWS = 4;
constexpr int LONG_THREADS = RUNS_THREADS, LONG_LANE_BYTES = RUNS_BYTES;

template <typename Key, int THREADS, int ROWS>
__global__ void __launch_bounds__(THREADS, 1024 / THREADS)
    runs_kernel(tile_chain chain, const __grid_constant__ cells_run_table table)
{
    const unsigned lane = threadIdx.x % 32;
    const int64_t first = (int64_t{blockIdx.x} * THREADS + threadIdx.x - lane) * ROWS + lane;
    const int left = static_cast<int>(min(table.count - first, int64_t{32 * ROWS}));
    const Key *in = static_cast<const Key *>(table.keys) + first;
    await_previous_kernel();

    Key keys[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        keys[r] = 32 * r < left ? in[32 * r] : 0;
    /* Lane 31 hands lane 0 the last key of the row above. */
    Key above = lane == 31 && first >= 32 && left > -31 ? in[-32] : 0;

    unsigned heads = first == 0 && left > 0; /* bit r: this lane's key in row r begins a run */
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const Key before = __shfl_sync(~0u, lane == 31 ? above : keys[r], (lane + 31) % 32);
        heads |= unsigned{32 * r < left && keys[r] != before} << r;
        above = keys[r];
    }
    int32_t run = sum_of_earlier_warps<THREADS>(chain, warp_sum(__popc(heads)));

    const unsigned used_rows = __reduce_or_sync(~0u, heads);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if (!(used_rows >> r & 1))
            continue;
        const bool is_head = heads >> r & 1;
        const unsigned row = __ballot_sync(~0u, is_head);
        if (is_head)
            cells_note_run(&table, sizeof(Key), run + __popc(row & ((1u << lane) - 1)), keys[r],
                           static_cast<int32_t>(first) + 32 * r);
        run += __popc(row);
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == THREADS - 1)
        cells_close_table(&table, run);
}

__global__ void scanned_runs_kernel(const __grid_constant__ cells_run_table table,
                                    const int32_t *scanned_flags)
{
    await_previous_kernel();
    const int64_t k = int64_t{blockIdx.x} * FOR_EACH_THREADS + threadIdx.x;
    if (k < table.count)
        cells_note_scanned(&table, scanned_flags, k);
}

template <typename Key, int THREADS, int ROWS>
cells_status fill_by_tiles(cells_context *ctx, const cells_run_table &table, cells_buffer *scratch)
{
    const int64_t tiles = table.count ? blocks_for(table.count, THREADS * ROWS) : 1;
    TRY(cells_reserve(ctx, scratch, chain_bytes(max(tiles, int64_t{ctx->multiprocessors}))));
    return launch_chained(ctx, "finding runs", runs_kernel<Key, THREADS, ROWS>, {tiles, THREADS},
                          scratch->data, table);
}

template <typename Key>
cells_status fill_by_length(cells_context *ctx, const cells_run_table &table, cells_buffer *scratch)
{
    if (table.count <= int64_t{ctx->multiprocessors} * SHORT_THREADS * SHORT_ROWS)
        return fill_by_tiles<Key, SHORT_THREADS, SHORT_ROWS>(ctx, table, scratch);
    return fill_by_tiles<Key, LONG_THREADS, LONG_LANE_BYTES / sizeof(Key)>(ctx, table, scratch);
}

cells_status fill_table(cells_context *ctx, const cells_run_table &table, cells_buffer *scratch)
{
    return table.key_bytes == 4 ? fill_by_length<uint32_t>(ctx, table, scratch)
                                : fill_by_length<uint64_t>(ctx, table, scratch);
}

} // namespace

cells_status cells_cuda_find_buffer_offsets(cells_context *ctx, const cells_buffer_offsets_job *job)
{
    return fill_table(ctx, cells_table_of_offsets(job), job->scratch);
}

cells_status cells_cuda_construct_index_unique(cells_context *ctx,
                                               const cells_index_unique_job *job)
{
    const cells_run_table table = cells_table_of_unique(job);
    if (!job->scanned_flags || job->count == 0)
        return fill_table(ctx, table, job->scratch);
    return launch(ctx, "finding runs", scanned_runs_kernel,
                  {blocks_for(job->count, FOR_EACH_THREADS), FOR_EACH_THREADS}, table,
                  job->scanned_flags);
}

CELLS_CUDA_FOR_EACH(head_flags, cells_head_flags_job)
