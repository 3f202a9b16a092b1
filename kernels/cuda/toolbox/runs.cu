/* Run boundaries are found in one pass, on the scan of device_scan.cuh. Each warp takes consecutive
 * rows of 32 keys. A head is the first key of a run, and a ballot of the heads in a row numbers its
 * runs. */
#include "kernels/common/runs.h"
#include "kernels/cuda/toolbox/device_scan.cuh"

namespace
{

template <typename Key, int LANE_BYTES>
struct run_finder {
    using sum = uint32_t;
    static constexpr int ROWS = LANE_BYTES / sizeof(Key), LANE_ITEMS = ROWS;

    struct fragment {
        Key keys[ROWS];
        Key previous;   /* Lane 31 holds the key before the warp's first. */
        unsigned heads; /* Bit r says that this lane's key in row r is a head. */
    };

    cells_run_table table;

    /* Returns the number of keys from the lane's first to the end of the array. */
    __device__ int remaining_from(uint32_t first) const
    {
        return static_cast<int>(static_cast<uint32_t>(table.count) - first - threadIdx.x % 32);
    }

    __device__ __forceinline__ fragment load(uint32_t first) const
    {
        const unsigned lane = threadIdx.x % 32;
        const Key *source = static_cast<const Key *>(table.keys) + first + lane;
        const int remaining = remaining_from(first);
        fragment p;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            p.keys[r] = 32 * r < remaining ? source[32 * r] : 0;
        p.previous = lane == 31 && first > 0 && remaining > -31 ? source[-32] : 0;
        p.heads = 0;
        return p;
    }

    __device__ __forceinline__ sum reduce(fragment *p, uint32_t first) const
    {
        const unsigned lane = threadIdx.x % 32;
        unsigned heads = first + lane == 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const Key for_next_lane = lane < 31 ? p->keys[r] : r ? p->keys[r - 1] : p->previous;
            if (p->keys[r] != __shfl_sync(ALL_LANES, for_next_lane, (lane + 31) % 32))
                heads |= 1u << r;
        }
        const int valid_rows = (min(max(remaining_from(first), 0), 32 * ROWS) + 31) / 32;
        p->heads = heads & ((uint64_t{1} << valid_rows) - 1);
        return __popc(p->heads);
    }

    __device__ __forceinline__ void finish(const fragment &p, uint32_t first, sum run) const
    {
        const unsigned lane = threadIdx.x % 32;
        if (__any_sync(ALL_LANES, p.heads)) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const bool is_head = p.heads >> r & 1;
                const unsigned row = __ballot_sync(ALL_LANES, is_head);
                if (is_head)
                    cells_write_run(&table, sizeof(Key), run + __popc(row & ((1u << lane) - 1)),
                                    p.keys[r], first + 32 * r + lane);
                run += __popc(row);
            }
        }
        const int remaining = remaining_from(first);
        if (lane == 0 && remaining <= 32 * ROWS && (remaining > 0 || first == 0))
            cells_close_table(&table, run);
    }
};

__global__ void scanned_runs_kernel(const __grid_constant__ cells_run_table table,
                                    const int32_t *scanned_flags)
{
    await_previous_kernel();
    const int64_t k = int64_t{blockIdx.x} * FOR_EACH_THREADS + threadIdx.x;
    if (k < table.count)
        cells_write_scanned_run(&table, scanned_flags, k);
}

template <int LANE_BYTES>
using narrow_finder = run_finder<uint32_t, LANE_BYTES>;
template <int LANE_BYTES>
using wide_finder = run_finder<uint64_t, LANE_BYTES>;

cells_status fill_table(cells_context *ctx, const cells_run_table &table, cells_buffer *scratch)
{
    if (table.key_bytes == 4)
        return launch_device_scan<narrow_finder>(ctx, "finding runs", table, table.count, scratch);
    return launch_device_scan<wide_finder>(ctx, "finding runs", table, table.count, scratch);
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
