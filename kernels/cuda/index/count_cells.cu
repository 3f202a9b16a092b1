/* Binning into a dense table without the radix sort. Atomics count the particles of each cell and
 * chain them together, and the scan of the counts is the table. The order in a chain comes from a
 * race, so each particle finds its place by counting the lower indices there. That leaves the order
 * of a stable sort. */
#include "kernels/cuda/index/locate.cuh"

namespace
{

constexpr int THREADS = 128, BLOCKS = 8; /* on a multiprocessor */

/* Nobody follows the chain of a crowded cell, so its head can hand out the places. What runs after
 * a halt still finds each particle in the order once. */
__device__ int32_t any_place(const cells_count_cells_job &job, uint32_t key, uint32_t size)
{
    job.keyed.counters->crowded = job.keyed.counters->halted = 1;
    return atomicAdd(reinterpret_cast<uint32_t *>(job.heads) + key, 1) % size;
}

/* Also leaves the counts zero for the next time. */
template <typename Real, int AT_ONCE>
__global__ void __launch_bounds__(THREADS, BLOCKS)
    settle(const __grid_constant__ cells_count_cells_job job)
{
    await_previous_kernel();
    placer<Real> items(job.keyed);
    /* Backwards, so as to begin with what is still in the cache, and end with what the search reads
     * first. */
    const uint32_t first = (gridDim.x - 1 - blockIdx.x) * THREADS * AT_ONCE + threadIdx.x;
    const uint32_t count = job.keyed.count;
    for (int i = 0; i < AT_ONCE; i++)
        items.fetch(i, min(first + i * THREADS, count - 1));

    int4 points[AT_ONCE];
    uint32_t keys[AT_ONCE];
    int32_t places[AT_ONCE], left[AT_ONCE], mates[AT_ONCE], most = 0;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
        const int32_t k = min(first + i * THREADS, count - 1);
        const cells_point point = items.place(i, k, nullptr);
        const uint32_t key = keys[i] = cells_cell_key(&job.keyed.frame, k >= job.keyed.owned,
                                                      point.at[0], point.at[1], point.at[2]);
        points[i] = items.as_stored(point, k);
        places[i] = job.dense[key], left[i] = job.dense[key + 1], mates[i] = job.heads[key];
    }
    for (int i = 0; i < AT_ONCE; i++) {
        left[i] -= places[i];
        if (left[i] > job.most_in_cell) {
            if (first + i * THREADS < count)
                places[i] += any_place(job, keys[i], left[i]);
            left[i] = 0;
        }
        most = max(most, left[i]);
    }

    const int32_t *earlier = static_cast<const int32_t *>(job.keyed.keys);
#pragma unroll 1
    for (int32_t link = 0; link < most; link++)
        for (int i = 0; i < AT_ONCE; i++) {
            places[i] += link < left[i] && mates[i] < points[i].w;
            if (link + 1 < left[i])
                mates[i] = earlier[mates[i]];
        }
    for (int i = 0; i < AT_ONCE; i++)
        if (first + i * THREADS < count) {
            job.order[places[i]] = points[i].w;
            if (job.points)
                reinterpret_cast<int4 *>(job.points)[places[i]] = points[i];
        }

    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
#pragma unroll 1
    for (uint32_t quad = thread; quad <= job.cells / 4; quad += threads)
        reinterpret_cast<int4 *>(job.counts)[quad] = {};
#pragma unroll 1
    for (uint32_t word = thread; word < job.ledger_words; word += threads)
        job.ledger[word] = 0;
}

template <int AT_ONCE>
cells_status launch_settle(cells_context *ctx, const cells_count_cells_job *job)
{
    const auto kernel = form_for(job->keyed, settle<void, AT_ONCE>, settle<float, AT_ONCE>,
                                 settle<double, AT_ONCE>);
    return launch(ctx, "settle", kernel, {blocks_for(job->keyed.count, THREADS * AT_ONCE), THREADS},
                  *job);
}

} // namespace

cells_status cells_cuda_count_cells(cells_context *ctx, const cells_count_cells_job *job)
{
    const cells_scan_job scan = {job->counts,    job->dense, 4,           4,
                                 job->cells + 1, false,      job->scratch};
    TRY(cells_cuda_make_and_count_keys(ctx, &job->keyed, job->counts, job->heads));
    TRY(cells_cuda_scan(ctx, &scan));
    const bool fills_device =
        job->keyed.count > int64_t{device_of(ctx).multiprocessors} * BLOCKS * THREADS * ITEMS;
    return fills_device ? launch_settle<ITEMS>(ctx, job) : launch_settle<1>(ctx, job);
}
