/* Binning into a dense table without the radix sort. Atomics count the points of each cell and link
 * them into a list, and the scan of the counts is the table. The order in a list comes from a race,
 * so a thread for each point finds its rank by counting the lower indices there. That gives the
 * order of a stable sort. */
#include "kernels/cuda/index/counting.cuh"
#include "kernels/cuda/index/locate.cuh"

namespace
{

constexpr int THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 8;

/* Halts the build, and returns any free rank in a cell that has overflowed. Nobody follows such a
 * cell's list, so its head can count the ranks. The order thus stays a permutation. */
__device__ int32_t any_rank(cells_build_counters *counters, int32_t *head, uint32_t size)
{
    counters->index_hints.words[HINT_CELL_OVERFLOW] = counters->halted = 1;
    return atomicAdd(reinterpret_cast<uint32_t *>(head), 1) % size;
}

/* Writes each point to its position in the order, and zeroes the counts for the next build. */
template <typename Real, int ITEMS>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    rank_in_cells(const __grid_constant__ cells_build_index_job job, cell_lists lists,
                  int32_t most_in_cell)
{
    await_previous_kernel();
    locator<Real> items(job.keys);
    /* The blocks go backwards, so as to begin with what is still in the cache, and to end with what
     * the search reads first. */
    const uint32_t first = (gridDim.x - 1 - blockIdx.x) * THREADS * ITEMS + threadIdx.x;
    const uint32_t count = job.keys.count;
    for (int i = 0; i < ITEMS; i++)
        items.load(i, min(first + i * THREADS, count - 1));

    int4 points[ITEMS];
    uint32_t keys[ITEMS];
    int32_t positions[ITEMS], left[ITEMS], links[ITEMS], most = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int32_t k = min(first + i * THREADS, count - 1);
        const cells_point point = items.locate(i, k, nullptr);
        const uint32_t key = keys[i] = cells_cell_key(&job.keys.frame, k >= job.keys.owned,
                                                      point.at[0], point.at[1], point.at[2]);
        points[i] = items.as_stored(point, k);
        positions[i] = job.table.dense_starts[key], left[i] = job.table.dense_starts[key + 1],
        links[i] = lists.heads[key];
    }
    for (int i = 0; i < ITEMS; i++) {
        left[i] -= positions[i];
        if (left[i] > most_in_cell) {
            if (first + i * THREADS < count)
                positions[i] += any_rank(job.keys.counters, lists.heads + keys[i], left[i]);
            left[i] = 0;
        }
        most = max(most, left[i]);
    }

    const int32_t *next_link = static_cast<const int32_t *>(job.keys.keys);
#pragma unroll 1
    for (int32_t link = 0; link < most; link++)
        for (int i = 0; i < ITEMS; i++) {
            positions[i] += link < left[i] && links[i] < points[i].w;
            if (link + 1 < left[i])
                links[i] = next_link[links[i]];
        }
    for (int i = 0; i < ITEMS; i++)
        if (first + i * THREADS < count) {
            job.order[positions[i]] = points[i].w;
            if (job.points)
                reinterpret_cast<int4 *>(job.points)[positions[i]] = points[i];
        }

    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
#pragma unroll 1
    for (uint32_t quad = thread; quad <= job.table.dense_cells / 4; quad += threads)
        reinterpret_cast<int4 *>(lists.counts)[quad] = {};
#pragma unroll 1
    for (uint32_t word = thread; word < job.scan_state_words; word += threads)
        job.scan_state[word] = 0;
}

template <int ITEMS>
cells_status launch_ranking(cells_context *ctx, const cells_build_index_job *job, cell_lists lists,
                            int32_t most_in_cell)
{
    const auto kernel = instance_for(job->keys, rank_in_cells<void, ITEMS>,
                                     rank_in_cells<float, ITEMS>, rank_in_cells<double, ITEMS>);
    return launch(ctx, "ranking in cells", kernel,
                  {blocks_for(job->keys.count, THREADS * ITEMS), THREADS}, *job, lists,
                  most_in_cell);
}

} // namespace

cells_status cells_cuda_build_index_by_counting(cells_context *ctx,
                                                const cells_build_index_job *job, cell_lists lists,
                                                int32_t most_in_cell)
{
    const cells_cell_table &table = job->table;
    const cells_scan_job scan = {
        lists.counts, table.dense_starts,       4, 4, table.dense_cells + 1,
        false,        &job->keys.state->scratch};
    TRY(cells_cuda_make_keys_or_lists(ctx, &job->keys, lists));
    TRY(ctx->backend->scan(ctx, &scan));
    const int64_t resident_threads =
        int64_t{device_of(ctx).multiprocessors} * BLOCKS_PER_MULTIPROCESSOR * THREADS;
    return job->keys.count > resident_threads * ITEMS_PER_THREAD
               ? launch_ranking<ITEMS_PER_THREAD>(ctx, job, lists, most_in_cell)
               : launch_ranking<1>(ctx, job, lists, most_in_cell);
}
