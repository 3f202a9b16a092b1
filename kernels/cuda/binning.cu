/* Binning: a thread for each particle or run of the compact table, a warp for each node of the
 * tree. */
#include "kernels/common/binning.h"
#include "kernels/cuda/launch.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
constexpr unsigned ALL_LANES = ~0U;
/* Blocks for each multiprocessor that make keys: few enough that their reductions cost nothing. */
constexpr int KEY_BLOCKS = 5;
/* A gap in the table longer than this is filled by a whole warp. */
constexpr int LONG_GAP = 8;

/* The usual job: positions alone, in cells. Its kernels are compiled without the rest, since
 * instructions bound them. */
bool is_plain(const cells_make_keys_job &job)
{
    return cells_has_positions_alone(&job.subjects) && !job.curve_bits && job.key_bytes == 4;
}

template <bool PLAIN>
__device__ cells_make_keys_job specialised(cells_make_keys_job job)
{
    if (PLAIN) {
        job.subjects = {job.subjects.positions};
        job.type_count = job.curve_bits = 0;
        job.hide_passive = false;
        job.key_bytes = 4;
    }
    return job;
}

/* Finds where subject k lies in the chart, and raises the bounds. */
__device__ cells_point place(const cells_make_keys_job &job, int32_t k, double bounds[CELLS_BOUNDS])
{
    double x[3], along[3];
    cells_read_subject(&job, k, x, bounds);
    for (int a = 0; a < 3; a++) {
        along[a] = cells_on_axis(&job.chart, x[0], x[1], x[2], a);
        bounds[CELLS_BOUND_HIGH + a] = cells_larger(along[a], bounds[CELLS_BOUND_HIGH + a]);
        bounds[CELLS_BOUND_LOW + a] = cells_larger(-along[a], bounds[CELLS_BOUND_LOW + a]);
    }
    return cells_locate(&job.chart, along[0], along[1], along[2]);
}

__device__ uint64_t curve_key(const cells_make_keys_job &job, int32_t layer, const int32_t at[3])
{
    uint32_t cell[3];
    for (int a = 0; a < 3; a++)
        cell[a] = cells_curve_cell(&job, at[a], a);
    for (int bit = job.curve_bits - 1; bit > 0; bit--)
        cells_undo_turn(&cell[0], &cell[1], &cell[2], bit);
    return cells_curve_key(job.curve_bits, layer, cell[0], cell[1], cell[2]);
}

__device__ void set_key(const cells_make_keys_job &job, int32_t k, const cells_point &point)
{
    const int32_t layer = k >= job.owned, *at = point.at;
    cells_set_word(job.keys, job.key_bytes, k,
                   job.curve_bits ? curve_key(job, layer, at)
                                  : cells_cell_key(&job.chart, layer, at[0], at[1], at[2]));
}

template <bool PLAIN>
__global__ void __launch_bounds__(THREADS, KEY_BLOCKS)
    make_keys(const __grid_constant__ cells_make_keys_job given)
{
    const cells_make_keys_job job = specialised<PLAIN>(given);
    __shared__ uint32_t words[CELLS_BOUNDS][THREADS / 32];
    double bounds[CELLS_BOUNDS];
    for (double &bound : bounds)
        bound = -INFINITY;
    await_previous_kernel();
    for (int64_t k = blockIdx.x * THREADS + threadIdx.x; k < job.count; k += gridDim.x * THREADS) {
        const cells_point point = place(job, static_cast<int32_t>(k), bounds);
        if (job.keys)
            set_key(job, static_cast<int32_t>(k), point);
    }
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

/* Placing a subject again costs less than a trip through memory for its point. */
template <bool PLAIN>
__device__ void arrange_point(const cells_arrange_job &job, int64_t t)
{
    const cells_make_keys_job keyed = specialised<PLAIN>(job.keyed);
    const int32_t k = job.order[t];
    double unused[CELLS_BOUNDS] = {};
    cells_point point = place(keyed, k, unused);
    point.index = k;
    if (cells_is_hidden(&keyed, k))
        point.at[0] = CELLS_NOWHERE;
    reinterpret_cast<int4 *>(job.points)[t] = {point.at[0], point.at[1], point.at[2], point.index};
    if (!PLAIN && job.radii)
        job.radii[t] = cells_radius_in_units(&keyed, k);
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

/* The first `table_items` threads expand the table, and the others take a point each. */
template <bool PLAIN>
__global__ void __launch_bounds__(THREADS)
    arrange(const __grid_constant__ cells_arrange_job job, int64_t table_items)
{
    await_previous_kernel();
    const int64_t item = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (item < job.ledger_words)
        job.ledger[item] = 0;
    if (item < table_items)
        expand_table(job, item);
    else if (item - table_items < job.keyed.count)
        arrange_point<PLAIN>(job, item - table_items);
}

__global__ void __launch_bounds__(THREADS)
    bound_nodes(const __grid_constant__ cells_bound_nodes_job job)
{
    static_assert(CELLS_FAN_OUT == 32, "a lane takes each child");
    await_previous_kernel();
    const int64_t k = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    cells_node node = cells_child_bounds(&job, k);
    node.radius = __int_as_float(__reduce_max_sync(ALL_LANES, __float_as_int(node.radius)));
    for (int a = 0; a < 3; a++) {
        node.low[a] = __reduce_min_sync(ALL_LANES, node.low[a]);
        node.high[a] = __reduce_max_sync(ALL_LANES, node.high[a]);
    }
    if (k % 32 == 0 && k / 32 < job.count)
        job.nodes[k / 32] = node;
}

} // namespace

cells_status cells_cuda_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    const int64_t blocks = blocks_for(job->count, THREADS),
                  most = ctx->multiprocessors * KEY_BLOCKS;
    return launch(ctx, "make_keys", is_plain(*job) ? make_keys<true> : make_keys<false>,
                  {blocks < most ? blocks : most, THREADS}, *job);
}

cells_status cells_cuda_arrange(cells_context *ctx, const cells_arrange_job *job)
{
    const int64_t most_runs = std::min(job->keyed.count, job->cells);
    const int64_t table_items = job->dense ? blocks_for(most_runs + 1, THREADS) * THREADS : 0;
    const int64_t items = std::max(table_items + job->keyed.count, job->ledger_words);
    return launch(ctx, "arrange", is_plain(job->keyed) ? arrange<true> : arrange<false>,
                  {blocks_for(items, THREADS), THREADS}, *job, table_items);
}

cells_status cells_cuda_bound_nodes(cells_context *ctx, const cells_bound_nodes_job *job)
{
    return launch(ctx, "bound_nodes", bound_nodes, {blocks_for(job->count, THREADS / 32), THREADS},
                  *job);
}
