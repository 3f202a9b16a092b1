/* Binning: a thread for each particle, run of the compact table or node of the tree. */
#include "kernels/common/binning.h"
#include "kernels/cuda/launch.cuh"

namespace
{

constexpr int THREADS = 256;
constexpr unsigned ALL_LANES = ~0U;
/* Blocks for each multiprocessor that make keys: few enough that their reductions cost nothing. */
constexpr int KEY_BLOCKS = 8;
/* A gap in the table longer than this is filled by a whole warp. */
constexpr int LONG_GAP = 8;

__device__ void place(const cells_make_keys_job &job, int32_t k, double bounds[CELLS_BOUNDS])
{
    double x[3], along[3];
    cells_read_subject(&job, k, x, bounds);
    for (int a = 0; a < 3; a++) {
        along[a] = cells_on_axis(&job.chart, x[0], x[1], x[2], a);
        bounds[CELLS_BOUND_HIGH + a] = cells_larger(along[a], bounds[CELLS_BOUND_HIGH + a]);
        bounds[CELLS_BOUND_LOW + a] = cells_larger(-along[a], bounds[CELLS_BOUND_LOW + a]);
    }
    if (!job.points)
        return;
    cells_point point = cells_locate(&job.chart, along[0], along[1], along[2]);
    const int32_t layer = k >= job.owned, *at = point.at;
    cells_set_key(job.keys, job.key_bytes, k,
                  job.curve_bits ? cells_curve_key(&job, layer, at[0], at[1], at[2])
                                 : cells_cell_key(&job.chart, layer, at[0], at[1], at[2]));
    point.index = k;
    if (cells_is_hidden(&job, k))
        point.at[0] = CELLS_NOWHERE;
    cells_store_point(job.points, k, point);
}

__global__ void __launch_bounds__(THREADS)
    make_keys(const __grid_constant__ cells_make_keys_job job)
{
    __shared__ uint32_t words[CELLS_BOUNDS][THREADS / 32];
    double bounds[CELLS_BOUNDS];
    for (double &bound : bounds)
        bound = -INFINITY;
    await_previous_kernel();
    for (int64_t k = blockIdx.x * THREADS + threadIdx.x; k < job.count; k += gridDim.x * THREADS)
        place(job, static_cast<int32_t>(k), bounds);
#pragma unroll
    for (int b = 0; b < CELLS_BOUNDS; b++) {
        const uint32_t word = __reduce_max_sync(ALL_LANES, cells_bound_word(&job, b, bounds[b]));
        if (threadIdx.x % 32 == 0)
            words[b][threadIdx.x / 32] = word;
    }
    __syncthreads();
    if (threadIdx.x < CELLS_BOUNDS) {
        uint32_t word = 0;
        for (const uint32_t of_warp : words[threadIdx.x])
            word = max(word, of_warp);
        atomicMax(&job.tally->bounds[threadIdx.x], word);
    }
}

__device__ void expand_table(const cells_arrange_job &job, int64_t u)
{
    const int32_t runs = *job.key_count;
    int64_t first = 0;
    const int32_t end = u <= runs ? cells_cells_before_run(&job, u, runs, &first) : 0;
    const int32_t begin = static_cast<int32_t>(first), start = u <= runs ? job.starts[u] : 0;
    const bool is_long = end - begin > LONG_GAP;
    for (int32_t cell = begin; cell < end && !is_long; cell++)
        job.dense[cell] = start;
    for (unsigned todo = __ballot_sync(ALL_LANES, is_long); todo; todo &= todo - 1) {
        const int lane = __ffs(todo) - 1;
        const int32_t value = __shfl_sync(ALL_LANES, start, lane);
        const int64_t from = __shfl_sync(ALL_LANES, begin, lane) + threadIdx.x % 32;
        const int64_t to = __shfl_sync(ALL_LANES, end, lane);
        for (int64_t cell = from; cell < to; cell += 32)
            job.dense[cell] = value;
    }
}

__global__ void __launch_bounds__(THREADS) arrange(const __grid_constant__ cells_arrange_job job)
{
    await_previous_kernel();
    const int64_t t = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (t < job.count)
        cells_arrange_point(&job, t);
    if (job.dense)
        expand_table(job, t);
    if (t < job.ledger_words)
        job.ledger[t] = 0;
}

} // namespace

cells_status cells_cuda_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    const int64_t blocks = blocks_for(job->count, THREADS),
                  most = ctx->multiprocessors * KEY_BLOCKS;
    return launch(ctx, "make_keys", make_keys, {blocks < most ? blocks : most, THREADS}, *job);
}

cells_status cells_cuda_arrange(cells_context *ctx, const cells_arrange_job *job)
{
    const int64_t items = job->count + 1 > job->ledger_words ? job->count + 1 : job->ledger_words;
    return launch(ctx, "arrange", arrange, {blocks_for(items, THREADS), THREADS}, *job);
}

CELLS_CUDA_FOR_EACH(bound_nodes, cells_bound_nodes_job)
