/* The radix sort of an array of any length. One histogram counts all the digits; then each pass
 * reads and writes every pair once. A block orders one tile, and a thread for each bin looks back
 * through the earlier tiles' counts, as look_back.cuh does for a single sum. */
#include "kernels/cuda/look_back.cuh"
#include "kernels/cuda/sort_tile.cuh"

#include <algorithm>

namespace
{

#ifndef SWEEP_THREADS
#define SWEEP_THREADS 512
#define SWEEP_ROWS 16
#define SWEEP_BLOCKS 2
#endif
#ifndef SWEEP_WINDOW
#define SWEEP_WINDOW 8
#endif
constexpr int THREADS = SWEEP_THREADS, BITS = 8, BINS = 1 << BITS;
/* Posts read at once. Tiles finish many times faster than one read returns. */
constexpr int WINDOW = SWEEP_WINDOW;

template <typename Key, typename Value>
constexpr int ROWS = sizeof(Key) + sizeof(Value) == 8 ? SWEEP_ROWS : 8;
template <typename Key, typename Value>
using tile_of = sort_tile<Key, Value, THREADS, ROWS<Key, Value>, BITS>;

/* A post is 0 until it is written, then the tile's own count plus 1, then this flag and the place
 * in the array at which the tile's part of the bin ends. */
constexpr uint32_t PLACED = 1u << 31;

/* Where this tile's part of the thread's bin begins. Tile 0 is always placed at once. */
__device__ uint32_t look_back_in_bin(const volatile uint32_t *posts)
{
    uint32_t start = 0;
    for (int nearest = static_cast<int>(blockIdx.x) - 1;;) {
        uint32_t window[WINDOW];
#pragma unroll
        for (int k = 0; k < WINDOW; k++)
            window[k] = posts[max(nearest - k, 0) * BINS];
#pragma unroll
        for (int k = 0; k < WINDOW; k++) {
            if (window[k] & PLACED)
                return start + (window[k] - PLACED);
            if (window[k] == 0)
                break;
            start += window[k] - 1;
            nearest--;
        }
    }
}

/* `posts` starts as zeros, and the kernel leaves `next_posts` so for the next pass. */
template <typename Key, typename Value>
__global__ void __launch_bounds__(THREADS, SWEEP_BLOCKS)
    sweep_kernel(const __grid_constant__ sort_pass pass, const uint64_t *histogram, uint32_t *posts,
                 uint32_t *next_posts)
{
    const tile_of<Key, Value> tile(pass.count, ROWS<Key, Value>, BINS);
    const uint32_t own = blockIdx.x * BINS + threadIdx.x;
    volatile uint32_t *own_post = posts + own;
    await_previous_kernel();

    uint32_t count = 0, start = 0;
    tile.stage(pass, [&](auto counts) {
        count = counts.of[0];
        if (blockIdx.x > 0)
            *own_post = count + 1;
    });
    if (blockIdx.x == 0) {
        const uint32_t total = threadIdx.x >> pass.bits ? 0 : histogram[threadIdx.x];
        start = cells::block_exclusive_scan<THREADS>(total, 0, cells::plus{});
    }
    if (tile.owns_bins()) {
        if (blockIdx.x > 0)
            start = look_back_in_bin(posts + threadIdx.x);
        *own_post = PLACED | (start + count);
        tile.offsets[threadIdx.x] += start;
        next_posts[own] = 0;
    }
    tile.write(pass);
}

/* The two places between which an array goes back and forth, so as to end in `output`. */
struct route {
    const void *source;
    void *output, *spare;

    void *target(int passes_left) const
    {
        return passes_left % 2 ? output : spare;
    }
};

/* Moves the input aside if the first pass would write over it. */
cells_status make_way(cells_context *ctx, route *array, int passes, size_t bytes)
{
    if (!array->source || array->source != array->target(passes))
        return CELLS_OK;
    const cells_copy_job copy = {array->spare, array->source, bytes};
    array->source = array->spare;
    return cells_cuda_copy(ctx, &copy);
}

/* A channel for each pass's digit. */
cells_histogram_channels_job plan_digits(const cells_sort_job *job)
{
    const int bits = job->end_bit - job->begin_bit;
    cells_histogram_channels_job digits = {};
    digits.samples = cells_packed(job->keys, job->key_bytes == 4 ? CELLS_U32 : CELLS_U64, 1);
    digits.count = job->count;
    digits.channel_count = std::max(1, static_cast<int>(blocks_for(bits, BITS)));
    digits.accumulate = true;
    for (int p = 0, done = 0; p < digits.channel_count; p++) {
        const int width = digit_bits(bits - done, digits.channel_count - p);
        digits.channels[p].shift = bits ? job->begin_bit + done : 0;
        digits.channels[p].bin_count = 1 << width;
        done += width;
    }
    return digits;
}

template <typename Key, typename Value>
cells_status sort(cells_context *ctx, const cells_sort_job *job)
{
    cells_histogram_channels_job digits = plan_digits(job);
    const int passes = digits.channel_count;
    const int64_t tiles = blocks_for(job->count, THREADS * ROWS<Key, Value>);
    const size_t histogram_bytes = passes * BINS * sizeof(uint64_t);
    const size_t post_bytes = tiles * BINS * sizeof(uint32_t);
    const size_t key_bytes = job->count * sizeof(Key), value_bytes = job->count * job->value_bytes;
    TRY(cells_reserve(ctx, job->scratch,
                      histogram_bytes + 2 * post_bytes + cells_aligned(key_bytes) + value_bytes));
    char *scratch = static_cast<char *>(job->scratch->data);
    digits.bins = reinterpret_cast<uint64_t *>(scratch);
    uint32_t *posts = reinterpret_cast<uint32_t *>(scratch + histogram_bytes);
    uint32_t *next_posts = posts + tiles * BINS;
    char *spare = scratch + histogram_bytes + 2 * post_bytes;
    route keys = {job->keys, job->sorted_keys, spare}, values = {};
    if (job->value_bytes)
        values = {job->values, job->sorted_values, spare + cells_aligned(key_bytes)};

    TRY(make_way(ctx, &keys, passes, key_bytes));
    TRY(make_way(ctx, &values, passes, value_bytes));
    TRY(cells_cuda_clear(ctx, digits.bins, (histogram_bytes + post_bytes) / sizeof(uint64_t)));
    TRY(cells_cuda_histogram_channels(ctx, &digits));

    const size_t shared_bytes =
        tile_of<Key, Value>::shared_bytes(ROWS<Key, Value>, BINS, job->value_bytes != 0);
    const uint64_t *histogram = digits.bins;
    for (int p = 0; p < passes; p++) {
        const cells_channel &digit = digits.channels[p];
        const sort_pass pass = {keys.source,
                                values.source,
                                keys.target(passes - p),
                                values.target(passes - p),
                                static_cast<uint32_t>(job->count),
                                digit.shift,
                                __builtin_ctz(digit.bin_count)};
        TRY(launch(ctx, "a sort", sweep_kernel<Key, Value>, {tiles, THREADS, shared_bytes}, pass,
                   histogram, posts, next_posts));
        keys.source = pass.sorted_keys;
        values.source = pass.sorted_values;
        histogram += digit.bin_count;
        std::swap(posts, next_posts);
    }
    return CELLS_OK;
}

} // namespace

cells_status cells_cuda_sort(cells_context *ctx, const cells_sort_job *job)
{
    bool done = job->count == 0;
    if (!done)
        TRY(cells_cuda_sort_resident(ctx, job, &done));
    if (done)
        return CELLS_OK;
    if (job->key_bytes == 4)
        return job->value_bytes == 8 ? sort<uint32_t, uint64_t>(ctx, job)
                                     : sort<uint32_t, uint32_t>(ctx, job);
    return job->value_bytes == 8 ? sort<uint64_t, uint64_t>(ctx, job)
                                 : sort<uint64_t, uint32_t>(ctx, job);
}
