/* The Onesweep radix sort takes an array of any length. One histogram counts all the digits; then
 * each pass reads and writes every pair once.
 *
 * The kernel is persistent, with one block on each multiprocessor, and the blocks take tiles in
 * turn. A block's ranking warps order a tile and publish its counts in the tile's status. Its two
 * look-back warps then add up the statuses of earlier tiles until they meet an inclusive prefix,
 * and publish this tile's (decoupled look-back). Meanwhile the ranking warps rank the next tile and
 * prefetch the one after it, so no warp waits for memory.
 *
 * A block waits for tiles of other blocks, so all must be resident. The cooperative launch
 * guarantees that, whatever the order in which they start. */
#include "kernels/cuda/device/clear.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/toolbox/sort_tile.cuh"

#include <cuda_pipeline_primitives.h>

#include <algorithm>

namespace
{

constexpr int BITS = 8, BINS = 1 << BITS;
constexpr int RANKING_THREADS = 448, LOOK_BACK_THREADS = BINS / 4,
              THREADS = RANKING_THREADS + LOOK_BACK_THREADS;
/* The look-back reads this many statuses at once, since tiles finish many times faster than one
 * read returns. */
constexpr int WINDOW = 8;

/* A tile is as long as the registers allow, because each bin of each tile costs a partly written
 * memory sector. */
template <typename Key, typename Value>
constexpr int ROWS = sizeof(Key) + sizeof(Value) == 8 ? 32 : 16;
template <typename Key, typename Value>
using tile_of = sort_tile<Key, Value, RANKING_THREADS, ROWS<Key, Value>, BITS>;

/* A tile's status has a word for each bin. The word is first 0, then the tile's count plus 1, and
 * finally this flag with the inclusive prefix: the position at which the tile's part of the bin
 * ends. */
constexpr uint32_t HAS_PREFIX = 1u << 31;

struct onesweep_plan {
    uint32_t tiles;
    int rows;
    const uint64_t *histogram;
    /* Each array has a row for each tile, and a row -1 for the bins' starts. `status` begins as
     * zeros, and the pass clears `next_status` for the next pass. */
    uint32_t *status, *next_status;
};

/* This is the only barrier that the ranking and look-back warps share. They pass it once for each
 * tile, and once more at the end. */
__device__ void sync_all_warps()
{
    /* Unlike __syncthreads, this barrier may be reached from different branches. */
    __barrier_sync(0);
}

/* Returns the positions at which a tile's parts of four bins begin, each with HAS_PREFIX set. */
__device__ __forceinline__ four_words look_back(const four_words *own)
{
    four_words starts = {}; /* A sum gains the flag with its last term. */
    const four_words *nearest = own - LOOK_BACK_THREADS;
    while (!(starts.of[0] & starts.of[1] & starts.of[2] & starts.of[3] & HAS_PREFIX)) {
        four_words window[WINDOW];
#pragma unroll
        for (int k = 0; k < WINDOW; k++)
            window[k] = load_relaxed(nearest - k * LOOK_BACK_THREADS);
#pragma unroll
        for (int k = 0; k < WINDOW; k++) {
            const uint32_t *words = window[k].of;
            if (min(min(words[0], words[1]), min(words[2], words[3])) == 0)
                break;
            for (int b = 0; b < 4; b++)
                starts.of[b] +=
                    starts.of[b] & HAS_PREFIX ? 0 : words[b] - 1 + words[b] / HAS_PREFIX;
            nearest -= LOOK_BACK_THREADS;
        }
    }
    return starts;
}

/* Returns where a look-back thread's bins begin within the tile. The second warp counts back from
 * the tile's end, so the two need no barrier. */
__device__ __forceinline__ uint32_t start_in_tile(const onesweep_plan &plan,
                                                  const uint32_t counts[4])
{
    static_assert(LOOK_BACK_THREADS == 64, "two warps");
    const uint32_t own = counts[0] + counts[1] + counts[2] + counts[3];
    uint32_t warp_total;
    const uint32_t before = cells::warp_inclusive_scan(own, cells::plus{}, &warp_total) - own;
    return threadIdx.x < RANKING_THREADS + 32 ? before
                                              : RANKING_THREADS * plan.rows - warp_total + before;
}

/* Sets, for each bin, how far its pairs move from the tile in shared memory to the output. */
__device__ __forceinline__ void run_look_back_warps(const onesweep_plan &plan,
                                                    uint32_t (*offsets)[BINS])
{
    const unsigned column = threadIdx.x - RANKING_THREADS;
    for (uint32_t t = blockIdx.x, parity = 0; t < plan.tiles; t += gridDim.x, parity ^= 1) {
        sync_all_warps();
        four_words *own = reinterpret_cast<four_words *>(plan.status + t * BINS) + column;
        four_words counts = load_relaxed(own), ends;
        const four_words starts = look_back(own);
        for (int b = 0; b < 4; b++)
            ends.of[b] = (starts.of[b] + --counts.of[b]) | HAS_PREFIX;
        store_relaxed(own, ends);
        uint32_t staged = start_in_tile(plan, counts.of);
        for (int b = 0; b < 4; staged += counts.of[b++])
            offsets[parity][4 * column + b] = starts.of[b] - HAS_PREFIX - staged;
        reinterpret_cast<four_words *>(plan.next_status + t * BINS)[column] = {};
    }
    sync_all_warps();
}

/* The values are copied straight from global memory to their sorted positions in shared memory.
 * From compute capability 8.0 the copy is asynchronous, and overlaps the ranking of the next
 * tile. */
template <typename Key, typename Value>
__device__ __forceinline__ void stage_pairs(const tile_of<Key, Value> &tile, const sort_pass &pass,
                                            uint32_t t,
                                            const typename tile_of<Key, Value>::ranked_keys &own)
{
    const uint32_t index = tile.own_index(t);
    if (!pass.values) {
        tile.stage(pass, own, [&](int r, Value *position) {
            if (pass.sorted_values)
                *position = index + 32 * r;
        });
        return;
    }
    const Value *source = static_cast<const Value *>(pass.values) + index;
    const int remaining = static_cast<int>(pass.count - index);
    tile.stage(pass, own, [&](int r, Value *position) {
        if (32 * r < remaining)
            __pipeline_memcpy_async(position, source + 32 * r, sizeof(Value));
    });
    __pipeline_commit();
}

template <typename Key, typename Value>
__device__ __forceinline__ void run_ranking_warps(const sort_pass &pass, const onesweep_plan &plan,
                                                  int rows, uint32_t (*offsets)[BINS])
{
    const tile_of<Key, Value> tile(rows, BINS);
    Key prefetched[ROWS<Key, Value>];
    tile.load(pass, pass.keys, blockIdx.x, prefetched);
    if (blockIdx.x == 0) {
        const uint32_t total = threadIdx.x >> pass.bits ? 0 : plan.histogram[threadIdx.x];
        const uint32_t start = tile.exclusive_sum(total);
        if (tile.owns_bins()) {
            store_relaxed(plan.status - BINS + threadIdx.x, HAS_PREFIX | start);
            (plan.next_status - BINS)[threadIdx.x] = 0;
        }
    }

    uint32_t t = blockIdx.x, parity = 0;
    for (; t < plan.tiles; t += gridDim.x, parity ^= 1) {
        typename tile_of<Key, Value>::ranked_keys own;
        memcpy(own.keys, prefetched, sizeof prefetched);
        tile.rank(pass, &own);
        tile.load(pass, pass.keys, t + gridDim.x, prefetched);
        tile.scan_counters(nullptr, [&](uint32_t count) {
            store_relaxed(plan.status + t * BINS + threadIdx.x, count + 1);
        });
        __pipeline_wait_prior(0);
        sync_all_warps();
        if (t != blockIdx.x)
            tile.write(pass, t - gridDim.x, offsets[parity ^ 1]);
        tile.sync();
        stage_pairs<Key, Value>(tile, pass, t, own);
    }
    __pipeline_wait_prior(0);
    sync_all_warps();
    tile.write(pass, t - gridDim.x, offsets[parity ^ 1]);
}

/* FULL tiles have a constant number of rows, which saves 3% of the time. */
template <typename Key, typename Value, bool FULL>
__global__ void __launch_bounds__(THREADS, 1)
    onesweep_kernel(const __grid_constant__ sort_pass pass,
                    const __grid_constant__ onesweep_plan plan)
{
    /* The look-back warps write one row while the ranking warps read the other. */
    __shared__ uint32_t offsets[2][BINS];
    await_previous_kernel();
    /* The vote tells the compiler that no warp diverges here. */
    if (__all_sync(ALL_LANES, threadIdx.x < RANKING_THREADS))
        run_ranking_warps<Key, Value>(pass, plan, FULL ? ROWS<Key, Value> : plan.rows, offsets);
    else
        run_look_back_warps(plan, offsets);
}

struct tiling {
    int rows;
    int64_t most_tiles; /* This bound holds for any shorter array too. */
};

/* Chooses the fewest waves that shared memory allows, and tiles that share the last wave evenly. */
template <typename Key, typename Value>
tiling plan_tiles(const cells_context *ctx, int64_t count)
{
    constexpr size_t STATIC_BYTES = 4096; /* This bounds the kernel's static shared memory. */
    const size_t capacity = shared_memory_limit(ctx) - STATIC_BYTES;
    int most_rows = ROWS<Key, Value>;
    while (tile_of<Key, Value>::shared_bytes(most_rows, BINS, true) > capacity)
        most_rows--;
    const int64_t all_rows = blocks_for(count, RANKING_THREADS * device_of(ctx).multiprocessors);
    const int64_t waves = blocks_for(all_rows, most_rows);
    return {static_cast<int>(blocks_for(all_rows, waves)), waves * device_of(ctx).multiprocessors};
}

/* The passes write to these two arrays in turn, so that the last writes to `output`. */
struct double_buffer {
    const void *source;
    void *output, *spare;

    void *target(int passes_left) const
    {
        return passes_left % 2 ? output : spare;
    }
};

/* Copies the input to the spare array if the first pass would write over it. */
cells_status save_input(cells_context *ctx, double_buffer *array, int passes, size_t bytes)
{
    if (!array->source || array->source != array->target(passes))
        return CELLS_OK;
    TRY(cells_copy(ctx, array->spare, array->source, bytes));
    array->source = array->spare;
    return CELLS_OK;
}

/* Plans a histogram with a channel for each pass's digit. */
cells_histogram_channels_job plan_digits(const cells_sort_job *job)
{
    const int bits = job->end_bit - job->begin_bit;
    cells_histogram_channels_job digits = {};
    digits.samples = cells_packed(job->keys, job->key_bytes == 4 ? CELLS_U32 : CELLS_U64, 1);
    digits.count = job->count;
    digits.channel_count = std::max(1, static_cast<int>(blocks_for(bits, BITS)));
    digits.accumulate = true;
    for (int p = 0, done = 0; p < digits.channel_count; p++) {
        const int width = (bits - done) / (digits.channel_count - p);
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
    const auto [rows, most_tiles] = plan_tiles<Key, Value>(ctx, job->count);
    const int64_t tiles = blocks_for(job->count, RANKING_THREADS * rows);
    const size_t histogram_bytes = passes * BINS * sizeof(uint64_t);
    /* A look-back window may reach before row -1, although nothing there is used. */
    const size_t status_bytes = (WINDOW + most_tiles) * BINS * sizeof(uint32_t);
    const size_t key_bytes = job->count * sizeof(Key), value_bytes = job->count * job->value_bytes;
    TRY(cells_reserve(ctx, job->scratch,
                      histogram_bytes + 2 * status_bytes + cells_aligned(key_bytes) + value_bytes));
    char *scratch = static_cast<char *>(job->scratch->data);
    digits.bins = reinterpret_cast<uint64_t *>(scratch);
    uint32_t *status = reinterpret_cast<uint32_t *>(scratch + histogram_bytes) + WINDOW * BINS;
    onesweep_plan plan = {static_cast<uint32_t>(tiles), rows, digits.bins, status,
                          status + (WINDOW + most_tiles) * BINS};
    char *spare = scratch + histogram_bytes + 2 * status_bytes;
    double_buffer keys = {job->keys, job->sorted_keys, spare}, values = {};
    if (job->value_bytes)
        values = {job->values, job->sorted_values, spare + cells_aligned(key_bytes)};
    const auto kernel = rows == ROWS<Key, Value> ? onesweep_kernel<Key, Value, true>
                                                 : onesweep_kernel<Key, Value, false>;
    const launch_shape shape =
        cooperative(ctx, {std::min<int64_t>(tiles, device_of(ctx).multiprocessors), THREADS,
                          tile_of<Key, Value>::shared_bytes(rows, BINS, job->value_bytes != 0)});

    TRY(save_input(ctx, &keys, passes, key_bytes));
    TRY(save_input(ctx, &values, passes, value_bytes));
    TRY(cells_cuda_clear(ctx, digits.bins, (histogram_bytes + status_bytes) / sizeof(uint64_t)));
    TRY(cells_cuda_histogram_channels(ctx, &digits));
    for (int p = 0; p < passes; p++) {
        const cells_channel &digit = digits.channels[p];
        const sort_pass pass = {keys.source,
                                values.source,
                                keys.target(passes - p),
                                values.target(passes - p),
                                static_cast<uint32_t>(job->count),
                                digit.shift,
                                __builtin_ctz(digit.bin_count)};
        TRY(launch(ctx, "a sort", kernel, shape, pass, plan));
        keys.source = pass.sorted_keys;
        values.source = pass.sorted_values;
        plan.histogram += digit.bin_count;
        std::swap(plan.status, plan.next_status);
    }
    return CELLS_OK;
}

} // namespace

cells_status cells_cuda_sort(cells_context *ctx, const cells_sort_job *job)
{
    bool done = job->count == 0;
    if (!done)
        TRY(cells_cuda_sort_by_counting(ctx, job, &done));
    if (!done)
        TRY(cells_cuda_sort_resident(ctx, job, &done));
    if (done)
        return CELLS_OK;
    return with_widths(
        job, [=](auto key, auto value) { return sort<decltype(key), decltype(value)>(ctx, job); });
}
