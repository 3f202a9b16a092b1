/* A histogram's grid strides over the input in 16-byte vectors. Each block counts in shared memory
 * or registers, and at the end adds its counts to global memory. */
#include "kernels/common/histogram.h"
#include "kernels/cuda/device/clear.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/device/warp.cuh"

#include <algorithm>
#include <cmath>

namespace
{

constexpr int DIGIT_BINS = CELLS_DIGIT_BINS;
constexpr int THREADS = 1024;
constexpr int LOADS = 4; /* Each thread has this many loads in flight. */
/* Every supported device grants a block the first of these sizes of shared memory. A block takes up
 * to the second where it can. */
constexpr size_t LEAST_SHARED_BYTES = 64 * 1024, MOST_SHARED_BYTES = 96 * 1024;

__device__ void add_to_bin(uint64_t *bin, uint64_t amount)
{
    if (amount)
        atomic_add_relaxed(bin, amount);
}

template <typename Word>
__device__ void zero_shared(Word *words, int count)
{
    for (int k = threadIdx.x; k < count; k += THREADS)
        words[k] = 0;
    __syncthreads();
}

/* Calls `visit(key, valid)` for each key. A warp's lanes always call together, so those that have
 * run out of keys call with `valid` false. */
template <typename Key, typename Visit>
__device__ __forceinline__ void for_each_key(const Key *keys, uint32_t count, Visit visit)
{
    constexpr uint32_t VECTOR_KEYS = 16 / sizeof(Key), TILE = THREADS * LOADS * VECTOR_KEYS;
    const uint32_t misaligned = (0 - reinterpret_cast<uintptr_t>(keys)) % 16 / sizeof(Key);
    const uint32_t head = min(count, misaligned), tiles = (count - head) / TILE;

    for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const uint4 *source = reinterpret_cast<const uint4 *>(keys + head + tile * TILE);
        uint4 vectors[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            vectors[k] = source[k * THREADS + threadIdx.x];
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            const uint32_t words[] = {vectors[k].x, vectors[k].y, vectors[k].z, vectors[k].w};
#pragma unroll
            for (uint32_t i = 0; i < VECTOR_KEYS; i++) {
                if constexpr (sizeof(Key) == 1)
                    visit(__byte_perm(words[i / 4], 0, 0x4440 + i % 4), true);
                else if constexpr (sizeof(Key) == 4)
                    visit(words[i], true);
                else
                    visit(uint64_t{words[2 * i + 1]} << 32 | words[2 * i], true);
            }
        }
    }

    /* The keys before and after the whole tiles are read one at a time. */
    const uint32_t leftover = count - tiles * TILE;
    for (uint32_t first = blockIdx.x * THREADS; first < leftover; first += gridDim.x * THREADS) {
        const uint32_t k = first + threadIdx.x;
        visit(k < leftover ? keys[k < head ? k : k + tiles * TILE] : Key{0}, k < leftover);
    }
}

/* Returns enough blocks to fill the device, provided that each has enough work to pay for clearing
 * its counters. */
int64_t blocks_to_count(const cells_context *ctx, int64_t count, int per_multiprocessor)
{
    const cuda_device &device = device_of(ctx);
    const int64_t resident = std::min(per_multiprocessor, device.resident_threads / THREADS);
    return std::min(blocks_for(count, 4 * THREADS), device.multiprocessors * resident);
}

/* Counts up to CHANNELS digits of each key, by atomics on the block's histogram. Each bin has
 * COLUMNS counters in different banks, so that the time does not depend on the keys. */
template <typename Key, int CHANNELS, int COLUMNS>
__global__ void __launch_bounds__(THREADS)
    digits_kernel(const __grid_constant__ cells_histogram_channels_job job)
{
    extern __shared__ uint32_t counters[];
    zero_shared(counters, job.channel_count * DIGIT_BINS * COLUMNS);
    await_previous_kernel();

    uint32_t *column = counters + threadIdx.x % COLUMNS;
    for_each_key(static_cast<const Key *>(job.samples.data), job.count, [&](auto key, bool valid) {
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            /* Whole bytes are counted as they are, and folded into their bins below. */
            const uint32_t digit =
                sizeof(Key) == 1 ? key : (key >> job.channels[c].shift) % DIGIT_BINS;
            if (valid && (c == 0 || c < job.channel_count))
                atomicAdd(column + (c * DIGIT_BINS + digit) * COLUMNS, 1);
        }
    });
    __syncthreads();

    for (int k = threadIdx.x; k < job.channel_count * DIGIT_BINS; k += THREADS) {
        uint32_t sum = 0;
        for (int i = 0; i < COLUMNS; i++)
            sum += counters[k * COLUMNS + (k + i) % COLUMNS];
        uint64_t *bins = job.bins;
        for (int c = 0; c < k / DIGIT_BINS; c++)
            bins += job.channels[c].bin_count;
        const cells_channel &channel = job.channels[k / DIGIT_BINS];
        const int digit = sizeof(Key) == 1 ? k >> channel.shift : k;
        add_to_bin(bins + (digit & (channel.bin_count - 1)), sum);
    }
}

template <typename Key, int CHANNELS, int COLUMNS>
cells_status count_digits(cells_context *ctx, const cells_histogram_channels_job *job)
{
    static_assert(CHANNELS * DIGIT_BINS * COLUMNS * sizeof(uint32_t) <= LEAST_SHARED_BYTES);
    const size_t shared_bytes = job->channel_count * DIGIT_BINS * COLUMNS * sizeof(uint32_t);
    const launch_shape shape = {blocks_to_count(ctx, job->count, 2), THREADS, shared_bytes};
    return launch(ctx, "a histogram", digits_kernel<Key, CHANNELS, COLUMNS>, shape, *job);
}

/* A bin is cut into 2^SLICE_BITS slices. A scale is the number of slices in one unit of a sample,
 * and each channel has its own. */
constexpr int SLICE_BITS = 20;
struct slice_scales {
    double of[CELLS_MAX_CHANNELS];
};

/* A product finds the slice of x, with an error far below one slice. Only the first and the last
 * slice of a bin need the division that defines it. */
__device__ __forceinline__ int even_bin(double x, const cells_channel &channel, double scale)
{
    const uint64_t slice = __double2ull_rd((x - channel.low) * scale);
    const bool is_interior = (slice + 1) % (1 << SLICE_BITS) > 1 &&
                             slice >> SLICE_BITS < static_cast<uint32_t>(channel.bin_count);
    return is_interior ? static_cast<int>(slice >> SLICE_BITS) : cells_even_bin(x, &channel);
}

/* Finds the bins of a thread's LOADS samples in a channel. `Real` is their type, or void for
 * integers. */
template <typename Real>
__device__ __forceinline__ void find_bins(const cells_field &samples, const cells_channel &channel,
                                          double scale, const uint32_t (&indices)[LOADS],
                                          int (&bins)[LOADS])
{
    if constexpr (std::is_void_v<Real>) {
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            bins[k] = cells_bin_of(&samples, indices[k], &channel);
    } else {
        Real x[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            x[k] = *static_cast<const Real *>(
                cells_address(&samples, indices[k], channel.component, sizeof(Real)));
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            bins[k] = even_bin(x[k], channel, scale);
    }
}

/* Counts any samples into any bins. A block has `copies` histograms in shared memory, which its
 * lanes take in turn. With no copies it counts straight in global memory. */
template <typename Real, typename Counter>
__global__ void __launch_bounds__(THREADS, 1)
    samples_kernel(const __grid_constant__ cells_histogram_channels_job job,
                   const __grid_constant__ slice_scales scales, int total, int copies)
{
    extern __shared__ uint64_t shared_words[];
    Counter *counters = reinterpret_cast<Counter *>(shared_words);
    zero_shared(counters, total * copies);
    await_previous_kernel();

    Counter *column = counters + (copies ? threadIdx.x % copies : 0);
    const uint32_t count = job.count, step = gridDim.x * THREADS * LOADS;
    for (uint32_t i = blockIdx.x * THREADS * LOADS + threadIdx.x; i < count; i += step) {
        uint32_t indices[LOADS];
        Counter weights[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            indices[k] = min(i + k * THREADS, count - 1);
            weights[k] = sizeof(Counter) == 8 ? cells_weight_of(&job, indices[k]) : 1;
        }
        for (int c = 0, first = 0; c < job.channel_count; first += job.channels[c++].bin_count) {
            int bins[LOADS];
            find_bins<Real>(job.samples, job.channels[c], scales.of[c], indices, bins);
#pragma unroll
            for (int k = 0; k < LOADS; k++) {
                if (bins[k] < 0 || i + k * THREADS >= count)
                    continue;
                if (copies)
                    atomicAdd(column + (first + bins[k]) * copies, weights[k]);
                else
                    add_to_bin(job.bins + first + bins[k], weights[k]);
            }
        }
    }
    __syncthreads();

    for (int bin = threadIdx.x; copies && bin < total; bin += THREADS) {
        Counter sum = 0;
        for (int i = 0; i < copies; i++)
            sum += counters[bin * copies + ((bin + i) & (copies - 1))];
        add_to_bin(job.bins + bin, sum);
    }
}

template <typename Counter>
cells_status count_samples(cells_context *ctx, const cells_histogram_channels_job *job, int total)
{
    /* Only the 64-bit atomics of weighted samples contend for a counter, and so need copies. */
    int copies = sizeof(Counter) == 8 ? 32 : 1;
    while (total * sizeof(Counter) * copies > std::min(MOST_SHARED_BYTES, shared_memory_limit(ctx)))
        copies /= 2;
    slice_scales scales = {};
    for (int c = 0; c < job->channel_count; c++) {
        const cells_channel &channel = job->channels[c];
        if (!cells_is_digit(&channel))
            scales.of[c] = std::ldexp(channel.bin_count, SLICE_BITS) / (channel.high - channel.low);
    }
    const auto kernel = job->samples.type == CELLS_F32   ? samples_kernel<float, Counter>
                        : job->samples.type == CELLS_F64 ? samples_kernel<double, Counter>
                                                         : samples_kernel<void, Counter>;
    return launch(ctx, "a histogram", kernel,
                  {blocks_to_count(ctx, job->count, 1), THREADS, total * sizeof(Counter) * copies},
                  *job, scales, total, copies);
}

/* Returns whether the channels are short digits of one contiguous array of keys. */
bool has_plain_digits(const cells_histogram_channels_job *job)
{
    const auto is_short_digit = [](const cells_channel &channel) {
        return cells_is_digit(&channel) && channel.component == 0 &&
               channel.bin_count <= DIGIT_BINS;
    };
    const size_t key_bytes = cells_type_size(job->samples.type);
    return !job->weights.data && job->samples.stride == key_bytes &&
           job->channel_count <= static_cast<int>(key_bytes) &&
           std::all_of(job->channels, job->channels + job->channel_count, is_short_digit);
}

/* Lane l counts bins l, l + 32 and so on. The ballots of the five low bits pick out the lanes whose
 * key is one of its own, and those of the three high bits tell which. */
template <typename Key>
__global__ void __launch_bounds__(THREADS)
    votes_kernel(const __grid_constant__ cells_histogram_job job)
{
    __shared__ uint32_t block_counts[DIGIT_BINS];
    zero_shared(block_counts, DIGIT_BINS);
    await_previous_kernel();

    const unsigned lane = threadIdx.x % 32;
    uint32_t counts[DIGIT_BINS / 32] = {};
    for_each_key(static_cast<const Key *>(job.keys), job.count, [&](auto key, bool valid) {
        const unsigned digit = static_cast<unsigned>(key >> job.shift);
        unsigned own = __ballot_sync(ALL_LANES, valid), high[3];
#pragma unroll
        for (int bit = 0; bit < 5; bit++)
            own &= __ballot_sync(ALL_LANES, digit >> bit & 1) ^ ((lane >> bit & 1) - 1);
#pragma unroll
        for (int bit = 0; bit < 3; bit++)
            high[bit] = __ballot_sync(ALL_LANES, digit >> (5 + bit) & 1);
#pragma unroll
        for (int k = 0; k < DIGIT_BINS / 32; k++)
            counts[k] += __popc(own & (k & 1 ? high[0] : ~high[0]) & (k & 2 ? high[1] : ~high[1]) &
                                (k & 4 ? high[2] : ~high[2]));
    });

#pragma unroll
    for (int k = 0; k < DIGIT_BINS / 32; k++)
        atomicAdd(&block_counts[32 * k + lane], counts[k]);
    __syncthreads();
    if (threadIdx.x < DIGIT_BINS)
        add_to_bin(job.bins + threadIdx.x, block_counts[threadIdx.x]);
}

/* Each warp has a histogram of its own. Its lanes need not run in step, so they still use
 * atomics. */
template <typename Key>
__global__ void __launch_bounds__(THREADS)
    private_kernel(const __grid_constant__ cells_histogram_job job, uint32_t *partials)
{
    __shared__ uint32_t counts[THREADS / 32 * DIGIT_BINS];
    zero_shared(counts, THREADS / 32 * DIGIT_BINS);
    await_previous_kernel();

    uint32_t *own = counts + threadIdx.x / 32 * DIGIT_BINS;
    for_each_key(static_cast<const Key *>(job.keys), job.count, [&](auto key, bool valid) {
        if (valid)
            atomicAdd(own + (key >> job.shift) % DIGIT_BINS, 1);
    });
    __syncthreads();

    if (threadIdx.x < DIGIT_BINS) {
        uint32_t sum = 0;
        for (int warp = 0; warp < THREADS / 32; warp++)
            sum += counts[warp * DIGIT_BINS + threadIdx.x];
        partials[threadIdx.x * gridDim.x + blockIdx.x] = sum;
    }
}

/* A warp adds up the blocks' counts of one bin. */
__global__ void merge_kernel(const uint32_t *partials, unsigned blocks, uint64_t *bins)
{
    await_previous_kernel();
    uint32_t sum = 0;
    for (unsigned block = threadIdx.x; block < blocks; block += 32)
        sum += partials[blockIdx.x * blocks + block];
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        bins[blockIdx.x] = sum;
}

template <typename Key>
cells_status count_by_warps(cells_context *ctx, const cells_histogram_job *job)
{
    const int64_t blocks = blocks_to_count(ctx, job->count, 2);
    if (job->strategy == CELLS_HISTOGRAM_WARP_VOTES) {
        TRY(cells_cuda_clear(ctx, job->bins, DIGIT_BINS));
        return launch(ctx, "a histogram", votes_kernel<Key>, {blocks, THREADS}, *job);
    }
    TRY(cells_reserve(ctx, job->scratch, blocks * DIGIT_BINS * sizeof(uint32_t)));
    uint32_t *partials = static_cast<uint32_t *>(job->scratch->data);
    TRY(launch(ctx, "a histogram", private_kernel<Key>, {blocks, THREADS}, *job, partials));
    return launch(ctx, "merging histograms", merge_kernel, {DIGIT_BINS, 32}, partials,
                  static_cast<unsigned>(blocks), job->bins);
}

} // namespace

cells_status cells_cuda_histogram_channels(cells_context *ctx,
                                           const cells_histogram_channels_job *job)
{
    const int total = cells_total_bins(job);
    if (!job->accumulate)
        TRY(cells_cuda_clear(ctx, job->bins, total));
    if (job->weights.data)
        return count_samples<unsigned long long>(ctx, job, total);
    if (!has_plain_digits(job))
        return count_samples<uint32_t>(ctx, job, total);
    if (job->samples.stride == 1)
        return count_digits<uint8_t, 1, 32>(ctx, job);
    return job->samples.stride == 4 ? count_digits<uint32_t, 4, 16>(ctx, job)
                                    : count_digits<uint64_t, 8, 8>(ctx, job);
}

cells_status cells_cuda_histogram(cells_context *ctx, const cells_histogram_job *job)
{
    if (job->strategy == CELLS_HISTOGRAM_WARP_VOTES ||
        job->strategy == CELLS_HISTOGRAM_WARP_PRIVATE)
        return job->key_bytes == 1   ? count_by_warps<uint8_t>(ctx, job)
               : job->key_bytes == 4 ? count_by_warps<uint32_t>(ctx, job)
                                     : count_by_warps<uint64_t>(ctx, job);
    const cells_type type = job->key_bytes == 1   ? CELLS_BYTE
                            : job->key_bytes == 4 ? CELLS_U32
                                                  : CELLS_U64;
    cells_histogram_channels_job digit = {};
    digit.samples = cells_packed(job->keys, type, 1);
    digit.count = job->count;
    digit.channels[0].bin_count = DIGIT_BINS;
    digit.channels[0].shift = job->shift;
    digit.channel_count = 1;
    digit.bins = job->bins;
    return cells_cuda_histogram_channels(ctx, &digit);
}
