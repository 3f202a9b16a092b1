/* Prefix sums in one pass. A block keeps its tile in registers while it looks back. Each warp takes
 * consecutive rows of the tile, and in a row each lane has the items of one 16-byte store. */
#include "kernels/cuda/look_back.cuh"

namespace
{

#ifndef SCAN_THREADS
#define SCAN_THREADS 256
#define SCAN_ROWS 8
#endif
constexpr int THREADS = SCAN_THREADS, ROWS = SCAN_ROWS;

template <typename Out>
constexpr int LANE_ITEMS = 16 / sizeof(Out);
template <typename Out>
constexpr int TILE = THREADS *ROWS *LANE_ITEMS<Out>;

template <typename T, int COUNT>
struct alignas(sizeof(T) * COUNT) packet {
    T items[COUNT];
};

template <typename In, typename Out>
__global__ void __launch_bounds__(THREADS, 1024 / THREADS)
    scan_kernel(tile_chain chain, const In *in, Out *out, int64_t count, bool inclusive)
{
    constexpr int ITEMS = LANE_ITEMS<Out>, ROW = 32 * ITEMS;
    using in_packet = packet<In, ITEMS>;
    using out_packet = packet<Out, ITEMS>;
    const int64_t tile_start = int64_t{blockIdx.x} * TILE<Out>;
    const int64_t first = tile_start + threadIdx.x / 32 * ROWS * ROW + threadIdx.x % 32 * ITEMS;
    const int left = static_cast<int>(min(count - first, int64_t{TILE<Out>}));
    const bool full = tile_start + TILE<Out> <= count;
    in += first;
    out += first;
    await_previous_kernel();

    in_packet rows[ROWS];
    if (full && reinterpret_cast<uintptr_t>(in) % sizeof(in_packet) == 0) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            rows[r] = *reinterpret_cast<const in_packet *>(in + r * ROW);
    } else {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                rows[r].items[i] = r * ROW + i < left ? in[r * ROW + i] : 0;
    }

    Out lane_total = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            lane_total += rows[r].items[i];
    Out row_start = sum_of_earlier_warps<THREADS>(chain, warp_sum(lane_total));

    const bool packed = full && reinterpret_cast<uintptr_t>(out) % sizeof(out_packet) == 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        Out own = 0, row_total;
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            own += rows[r].items[i];
        Out sum = row_start + cells::warp_inclusive_scan(own, cells::plus{}, &row_total) - own;
        row_start += row_total;
        out_packet sums;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            sums.items[i] = inclusive ? sum + rows[r].items[i] : sum;
            sum += rows[r].items[i];
        }
        if (packed) {
            *reinterpret_cast<out_packet *>(out + r * ROW) = sums;
        } else {
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                if (r * ROW + i < left)
                    out[r * ROW + i] = sums.items[i];
        }
    }
}

template <typename In, typename Out>
cells_status scan(cells_context *ctx, const cells_scan_job *job)
{
    const int64_t tiles = blocks_for(job->count, TILE<Out>);
    TRY(cells_reserve(ctx, job->scratch, chain_bytes(tiles)));
    return launch_chained(ctx, "a scan", scan_kernel<In, Out>, {tiles, THREADS}, job->scratch->data,
                          static_cast<const In *>(job->in), static_cast<Out *>(job->out),
                          job->count, job->inclusive);
}

__global__ void clear_kernel(uint64_t *words, int64_t count)
{
    await_previous_kernel();
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    const int64_t k = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (k < count)
        words[k] = 0;
}

} // namespace

cells_status cells_cuda_clear(cells_context *ctx, uint64_t *words, int64_t count)
{
    return launch(ctx, "clearing counters", clear_kernel, {blocks_for(count, THREADS), THREADS},
                  words, count);
}

cells_status cells_cuda_scan(cells_context *ctx, const cells_scan_job *job)
{
    if (job->out_bytes == 4)
        return scan<uint32_t, uint32_t>(ctx, job);
    return job->in_bytes == 4 ? scan<uint32_t, uint64_t>(ctx, job)
                              : scan<uint64_t, uint64_t>(ctx, job);
}
