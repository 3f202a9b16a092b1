/* What follows the sort of the keys. A thread takes a point or an entry of the compact table, and a
 * warp takes a node of the tree. */
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/index/locate.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;

/* A gap in the table longer than this is filled by a whole warp. */
constexpr int LONG_GAP = 8;

template <typename Real>
__device__ void arrange_point(const cells_build_index_job &job, int64_t t)
{
    const int32_t k = job.order[t];
    locator<Real> item(job.keys);
    item.load(0, k);
    reinterpret_cast<int4 *>(job.points)[t] = item.as_stored(item.locate(0, k, nullptr), k);
    if (!item.PLAIN && job.radii)
        job.radii[t] = cells_fixed_point_radius(&job.keys, k);
}

__device__ void expand_table(const cells_build_index_job &job, int64_t u)
{
    const cells_cell_table &table = job.table;
    const int32_t occupied = *table.key_count;
    int64_t first = 0;
    const int32_t end = u <= occupied ? cells_dense_cells_of(&table, u, occupied, &first) : 0;
    const int32_t begin = static_cast<int32_t>(first), start = u <= occupied ? table.starts[u] : 0;
    const bool is_long = end - begin > LONG_GAP;
    for (int32_t cell = begin; cell < end && !is_long; cell++)
        table.dense_starts[cell] = start;
    for (unsigned todo = __ballot_sync(ALL_LANES, is_long); todo; todo &= todo - 1) {
        const int lane = __ffs(todo) - 1;
        const int32_t value = __shfl_sync(ALL_LANES, start, lane);
        const int64_t from = __shfl_sync(ALL_LANES, begin, lane) + threadIdx.x % 32;
        const int64_t to = __shfl_sync(ALL_LANES, end, lane);
        for (int64_t cell = from; cell < to; cell += 32)
            table.dense_starts[cell] = value;
    }
}

/* The first `table_items` threads expand the table, and the others take a point each. */
template <typename Real>
__global__ void __launch_bounds__(THREADS)
    arrange(const __grid_constant__ cells_build_index_job job, int64_t table_items)
{
    await_previous_kernel();
    const int64_t item = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    if (item < job.scan_state_words)
        job.scan_state[item] = 0;
    if (item < table_items)
        expand_table(job, item);
    else if (item - table_items < job.keys.count)
        arrange_point<Real>(job, item - table_items);
}

__global__ void __launch_bounds__(THREADS)
    bound_nodes(const __grid_constant__ cells_bound_nodes_job job)
{
    static_assert(CELLS_FAN_OUT == 32, "a lane takes each child");
    await_previous_kernel();
    const int64_t k = int64_t{blockIdx.x} * THREADS + threadIdx.x;
    cells_node node = cells_child_bounds(&job, k);
    node.radius = __int_as_float(warp_max(__float_as_int(node.radius)));
    for (int a = 0; a < 3; a++) {
        node.low[a] = warp_min(node.low[a]);
        node.high[a] = warp_max(node.high[a]);
    }
    if (k % 32 == 0 && k / 32 < job.count)
        job.nodes[k / 32] = node;
}

} // namespace

cells_status cells_cuda_arrange(cells_context *ctx, const cells_build_index_job *job)
{
    const int64_t most_occupied = std::min(job->keys.count, job->table.dense_cells);
    const int64_t table_items =
        job->table.dense_starts ? blocks_for(most_occupied + 1, THREADS) * THREADS : 0;
    const int64_t items = std::max(table_items + job->keys.count, job->scan_state_words);
    return launch(ctx, "arrange",
                  instance_for(job->keys, arrange<void>, arrange<float>, arrange<double>),
                  {blocks_for(items, THREADS), THREADS}, *job, table_items);
}

cells_status cells_cuda_bound_nodes(cells_context *ctx, const cells_bound_nodes_job *job)
{
    return launch(ctx, "bound_nodes", bound_nodes, {blocks_for(job->count, THREADS / 32), THREADS},
                  *job);
}
