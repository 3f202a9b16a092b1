/* Keys and bounds. The blocks stride over the points, and each reduces its bounds at its end. */
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/index/counting.cuh"
#include "kernels/cuda/index/locate.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
/* A multiprocessor gets as many blocks as the registers allow, which is few enough that their
 * reductions cost nothing. */
constexpr int BLOCKS = std::min(5, LEAST_RESIDENT_THREADS / THREADS), PLAIN_BLOCKS = 2;
/* In sorted input, most points lie within so many cutoffs of the next, summed over the axes. */
constexpr double SORTED_STEP = 8;

/* One block samples a point for each thread, spread by the golden ratio. The input counts as
 * unsorted if more than a quarter of them lie far from their successors. */
__device__ void sample_order(const cells_make_keys_job &job)
{
    const uint32_t k = __umulhi(threadIdx.x * 0x9E3779B9U, job.count - 1);
    double x[3], next[3];
    cells_position_at(&job.point_set.positions, k, x);
    cells_position_at(&job.point_set.positions, k + 1, next);
    const double step = fabs(next[0] - x[0]) + fabs(next[1] - x[1]) + fabs(next[2] - x[2]);
    const int far = __syncthreads_count(step > SORTED_STEP * job.cutoff);
    if (threadIdx.x == 0)
        job.counters->index_hints.words[HINT_UNSORTED] = far > THREADS / 4;
}

/* A plain job's locator leaves the types to this loop. */
__device__ void check_types(const cells_make_keys_job &job)
{
    const uint32_t count = job.count, step = gridDim.x * THREADS;
#pragma unroll 8
    for (uint32_t k = blockIdx.x * THREADS + threadIdx.x; k < count; k += step) {
        const auto type =
            static_cast<const uint32_t *>(cells_address(&job.point_set.types, k, 0, 4));
        if (__ldg(type) >= static_cast<uint32_t>(job.type_count))
            cells_note_fault(&job, CELLS_FAULT_TYPE, k);
    }
}

template <typename Real>
__global__ void __launch_bounds__(THREADS, locator<Real>::PLAIN ? PLAIN_BLOCKS : BLOCKS)
    make_keys(const __grid_constant__ cells_make_keys_job given, cell_lists lists)
{
    constexpr int ITEMS = locator<Real>::PLAIN ? ITEMS_PER_THREAD : 1;
    locator<Real> items(given);
    const cells_make_keys_job &job = items.job;
    __shared__ uint32_t words[CELLS_BOUNDS][THREADS / 32];
    double bounds[CELLS_BOUNDS];
    for (double &bound : bounds)
        bound = -INFINITY;
    await_previous_kernel();
    if (job.cutoff > 0 && job.count > CACHED_POINTS && blockIdx.x == gridDim.x - 1)
        sample_order(job);
    if (locator<Real>::PLAIN && given.type_count)
        check_types(given);
    const uint32_t count = job.count, step = gridDim.x * THREADS;
    for (uint32_t first = blockIdx.x * THREADS + threadIdx.x; first < count;
         first += ITEMS * step) {
        int32_t next_link[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            items.load(i, min(first + i * step, count - 1));
#pragma unroll
        for (uint32_t i = 0, k = first; i < ITEMS && k < count; i++, k += step) {
            const cells_point point = items.locate(i, k, bounds);
            if (!job.keys)
                continue;
            const uint64_t key = cells_point_key(&job, k, &point, items.block);
            if (lists.counts) {
                atomicAdd(lists.counts + static_cast<uint32_t>(key), 1);
                next_link[i] = atomicExch(lists.heads + static_cast<uint32_t>(key), k);
            } else {
                cells_set_word(job.keys, job.key_bytes, k, key);
            }
        }
#pragma unroll
        for (uint32_t i = 0, k = first; i < ITEMS && k < count && lists.counts; i++, k += step)
            static_cast<int32_t *>(job.keys)[k] = next_link[i];
    }
#pragma unroll
    for (int b = 0; b < CELLS_BOUNDS; b++) {
        const uint32_t word = warp_max(cells_bound_word(&job, b, bounds[b]));
        if (threadIdx.x % 32 == 0)
            words[b][threadIdx.x / 32] = word;
    }
    __syncthreads();
    if (threadIdx.x < CELLS_BOUNDS) {
        uint32_t word = 0;
        for (const uint32_t of_warp : words[threadIdx.x])
            word = max(word, of_warp);
        atomicMax(&job.counters->bounds[threadIdx.x], word);
    }
}

} // namespace

cells_status cells_cuda_make_keys_or_lists(cells_context *ctx, const cells_make_keys_job *job,
                                           cell_lists lists)
{
    const cuda_device &device = device_of(ctx);
    const int each =
        std::min(is_plain(*job) ? PLAIN_BLOCKS : BLOCKS, device.resident_threads / THREADS);
    const int64_t blocks =
        std::min<int64_t>(blocks_for(job->count, THREADS), device.multiprocessors * each);
    return launch(ctx, "make_keys",
                  instance_for(*job, make_keys<void>, make_keys<float>, make_keys<double>),
                  {blocks, THREADS}, *job, lists);
}

cells_status cells_cuda_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    return cells_cuda_make_keys_or_lists(ctx, job, {});
}
