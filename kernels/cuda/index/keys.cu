/* Keys and bounds. The grid strides over the point_set. */
#include "kernels/cuda/index/locate.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
/* Blocks for each multiprocessor: as many as the registers allow, which is few enough that their
 * reductions cost nothing. */
constexpr int BLOCKS = 5, PLAIN_BLOCKS = 2;

__device__ uint64_t curve_key(const cells_make_keys_job &job, int32_t layer, const int32_t at[3])
{
    uint32_t cell[3];
    for (int a = 0; a < 3; a++)
        cell[a] = cells_curve_cell(&job, at[a], a);
    for (int bit = job.curve_bits - 1; bit > 0; bit--)
        cells_undo_turn(&cell[0], &cell[1], &cell[2], bit);
    return cells_curve_key(job.curve_bits, layer, cell[0], cell[1], cell[2]);
}

__device__ uint64_t key_of(const cells_make_keys_job &job, int32_t k, const cells_point &point)
{
    const int32_t layer = k >= job.owned, *at = point.at;
    return job.curve_bits ? curve_key(job, layer, at)
                          : cells_cell_key(&job.frame, layer, at[0], at[1], at[2]);
}

__device__ void count_strays(const cells_make_keys_job &job)
{
    static_assert(THREADS == CELLS_STRAY_SAMPLES);
    const uint32_t k = __umulhi(threadIdx.x * 0x9E3779B9U, job.count - 1); /* the golden ratio */
    double x[3], next[3];
    cells_position_at(&job.point_set.positions, k, x);
    cells_position_at(&job.point_set.positions, k + 1, next);
    const double step = fabs(next[0] - x[0]) + fabs(next[1] - x[1]) + fabs(next[2] - x[2]);
    const int strays = __syncthreads_count(step > job.far_step);
    if (threadIdx.x == 0)
        job.counters->strays = strays;
}

template <typename Real>
__global__ void __launch_bounds__(THREADS, placer<Real>::PLAIN ? PLAIN_BLOCKS : BLOCKS)
    make_keys(const __grid_constant__ cells_make_keys_job given, int32_t *counts, int32_t *heads)
{
    constexpr int AT_ONCE = placer<Real>::PLAIN ? ITEMS : 1;
    placer<Real> items(given);
    const cells_make_keys_job &job = items.job;
    __shared__ uint32_t words[CELLS_BOUNDS][THREADS / 32];
    double bounds[CELLS_BOUNDS];
    for (double &bound : bounds)
        bound = -INFINITY;
    await_previous_kernel();
    if (job.far_step > 0 && blockIdx.x == gridDim.x - 1)
        count_strays(job);
    const uint32_t count = job.count, step = gridDim.x * THREADS;
    for (uint32_t first = blockIdx.x * THREADS + threadIdx.x; first < count;
         first += AT_ONCE * step) {
        int32_t earlier[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
            items.fetch(i, min(first + i * step, count - 1));
#pragma unroll
        for (uint32_t i = 0, k = first; i < AT_ONCE && k < count; i++, k += step) {
            const cells_point point = items.place(i, k, bounds);
            if (!job.keys)
                continue;
            const uint64_t key = key_of(job, k, point);
            if (counts) {
                atomicAdd(counts + static_cast<uint32_t>(key), 1);
                earlier[i] = atomicExch(heads + static_cast<uint32_t>(key), k);
            } else {
                cells_set_word(job.keys, job.key_bytes, k, key);
            }
        }
#pragma unroll
        for (uint32_t i = 0, k = first; i < AT_ONCE && k < count && counts; i++, k += step)
            static_cast<int32_t *>(job.keys)[k] = earlier[i];
    }
#pragma unroll
    for (int b = 0; b < CELLS_BOUNDS; b++) {
        const uint32_t word = __reduce_max_sync(~0U, cells_bound_word(&job, b, bounds[b]));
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

cells_status cells_cuda_make_and_count_keys(cells_context *ctx, const cells_make_keys_job *job,
                                            int32_t *counts, int32_t *heads)
{
    const int64_t blocks = std::min<int64_t>(blocks_for(job->count, THREADS),
                                             device_of(ctx).multiprocessors *
                                                 (is_plain(*job) ? PLAIN_BLOCKS : BLOCKS));
    return launch(ctx, "make_keys",
                  form_for(*job, make_keys<void>, make_keys<float>, make_keys<double>),
                  {blocks, THREADS}, *job, counts, heads);
}

cells_status cells_cuda_make_keys(cells_context *ctx, const cells_make_keys_job *job)
{
    return cells_cuda_make_and_count_keys(ctx, job, nullptr, nullptr);
}
