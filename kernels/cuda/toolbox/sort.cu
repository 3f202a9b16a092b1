/* The radix sort of an array of any length. One histogram counts all the digits; then each pass
 * reads and writes every pair once.
 *
 * One block stays on each multiprocessor, and they take tiles in turn. A block's workers order a
 * tile and post its counts. Its scouts then read back through the earlier tiles' posts until they
 * meet one that is already placed, and post this tile's places (decoupled look-back). Meanwhile the
 * workers rank the next tile, and the one after that is on its way, so nobody waits for memory. */
#include "kernels/cuda/device/clear.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/toolbox/sort_tile.cuh"

#include <cuda_pipeline_primitives.h>

#include <algorithm>

namespace
{

constexpr int BITS = 8, BINS = 1 << BITS;
constexpr int WORKERS = 448, SCOUTS = BINS / 4, THREADS = WORKERS + SCOUTS;
/* Posts read at once. Tiles finish many times faster than one read returns. */
constexpr int WINDOW = 8;

/* All that the registers hold: each bin of each tile leaves a sector partly written. */
template <typename Key, typename Value>
constexpr int ROWS = sizeof(Key) + sizeof(Value) == 8 ? 32 : 16;
template <typename Key, typename Value>
using tile_of = sort_tile<Key, Value, WORKERS, ROWS<Key, Value>, BITS>;

/* A post is 0, then the tile's count in a bin plus 1, then this flag and the place in the array at
 * which the tile's part of the bin ends. */
constexpr uint32_t PLACED = 1u << 31;

struct sweep_plan {
    uint32_t tiles;
    int rows;
    const uint64_t *histogram;
    /* A row for each tile, and a row -1 for the bins' starts. The first array begins as zeros, and
     * the pass leaves the second so for the next. */
    uint32_t *posts, *next_posts;
};

/* The one barrier that workers and scouts share, once for each tile and once more at the end. */
__device__ void hand_over()
{
    __barrier_sync(0); /* unlike __syncthreads, it may be reached from different places */
}

/* Where a tile's part of four bins begins. */
__device__ __forceinline__ four_words look_back(const four_words *own)
{
    four_words starts = {}; /* each gains the flag with its last term */
    const four_words *nearest = own - SCOUTS;
    while (!(starts.of[0] & starts.of[1] & starts.of[2] & starts.of[3] & PLACED)) {
        four_words window[WINDOW];
#pragma unroll
        for (int k = 0; k < WINDOW; k++)
            window[k] = load_relaxed(nearest - k * SCOUTS);
#pragma unroll
        for (int k = 0; k < WINDOW; k++) {
            const uint32_t *post = window[k].of;
            if (min(min(post[0], post[1]), min(post[2], post[3])) == 0)
                break;
            for (int b = 0; b < 4; b++)
                starts.of[b] += starts.of[b] & PLACED ? 0 : post[b] - 1 + post[b] / PLACED;
            nearest -= SCOUTS;
        }
    }
    return starts;
}

/* Where a scout's bins begin within the tile. The second warp counts back from the tile's end. */
__device__ __forceinline__ uint32_t start_in_tile(const sweep_plan &plan, const uint32_t counts[4])
{
    static_assert(SCOUTS == 64, "two warps");
    const uint32_t own = counts[0] + counts[1] + counts[2] + counts[3];
    uint32_t of_warp;
    const uint32_t before = cells::warp_inclusive_scan(own, cells::plus{}, &of_warp) - own;
    return threadIdx.x < WORKERS + 32 ? before : WORKERS * plan.rows - of_warp + before;
}

/* Sets, for each bin, how far its pairs move from the staged tile to the array. */
__device__ __forceinline__ void scout(const sweep_plan &plan, uint32_t (*offsets)[BINS])
{
    const unsigned column = threadIdx.x - WORKERS;
    for (uint32_t t = blockIdx.x, side = 0; t < plan.tiles; t += gridDim.x, side ^= 1) {
        hand_over();
        four_words *own = reinterpret_cast<four_words *>(plan.posts + t * BINS) + column;
        four_words counts = load_relaxed(own), ends;
        const four_words starts = look_back(own);
        for (int b = 0; b < 4; b++)
            ends.of[b] = (starts.of[b] + --counts.of[b]) | PLACED;
        store_relaxed(own, ends);
        uint32_t staged = start_in_tile(plan, counts.of);
        for (int b = 0; b < 4; staged += counts.of[b++])
            offsets[side][4 * column + b] = starts.of[b] - PLACED - staged;
        reinterpret_cast<four_words *>(plan.next_posts + t * BINS)[column] = {};
    }
    hand_over();
}

/* The values go straight from memory to their places, and arrive while the next tile is ranked. */
template <typename Key, typename Value>
__device__ __forceinline__ void stage_pairs(const tile_of<Key, Value> &tile, const sort_pass &pass,
                                            uint32_t t,
                                            const typename tile_of<Key, Value>::ranked_keys &own)
{
    const uint32_t index = tile.own_index(t);
    if (!pass.values) {
        tile.stage(pass, own, [&](int r, Value *place) {
            if (pass.sorted_values)
                *place = index + 32 * r;
        });
        return;
    }
    const Value *source = static_cast<const Value *>(pass.values) + index;
    const int left = static_cast<int>(pass.count - index);
    tile.stage(pass, own, [&](int r, Value *place) {
        if (32 * r < left)
            __pipeline_memcpy_async(place, source + 32 * r, sizeof(Value));
    });
    __pipeline_commit();
}

template <typename Key, typename Value>
__device__ __forceinline__ void work(const sort_pass &pass, const sweep_plan &plan, int rows,
                                     uint32_t (*offsets)[BINS])
{
    const tile_of<Key, Value> tile(rows, BINS);
    Key coming[ROWS<Key, Value>];
    tile.load(pass, pass.keys, blockIdx.x, coming);
    if (blockIdx.x == 0) {
        const uint32_t total = threadIdx.x >> pass.bits ? 0 : plan.histogram[threadIdx.x];
        const uint32_t start = tile.sum_of_earlier_threads(total);
        if (tile.owns_bins()) {
            store_relaxed(plan.posts - BINS + threadIdx.x, PLACED | start);
            (plan.next_posts - BINS)[threadIdx.x] = 0;
        }
    }

    uint32_t t = blockIdx.x, side = 0;
    for (; t < plan.tiles; t += gridDim.x, side ^= 1) {
        typename tile_of<Key, Value>::ranked_keys own;
        memcpy(own.keys, coming, sizeof coming);
        tile.rank(pass, &own);
        tile.load(pass, pass.keys, t + gridDim.x, coming);
        tile.scan_counters(nullptr, [&](uint32_t count) {
            store_relaxed(plan.posts + t * BINS + threadIdx.x, count + 1);
        });
        __pipeline_wait_prior(0);
        hand_over();
        if (t != blockIdx.x)
            tile.write(pass, t - gridDim.x, offsets[side ^ 1]);
        tile.sync();
        stage_pairs<Key, Value>(tile, pass, t, own);
    }
    __pipeline_wait_prior(0);
    hand_over();
    tile.write(pass, t - gridDim.x, offsets[side ^ 1]);
}

/* FULL tiles have a constant number of rows, which saves 3% of the time. */
template <typename Key, typename Value, bool FULL>
__global__ void __launch_bounds__(THREADS, 1)
    sweep_kernel(const __grid_constant__ sort_pass pass, const __grid_constant__ sweep_plan plan)
{
    __shared__ uint32_t offsets[2][BINS]; /* of the tile that the scouts have, and of the other */
    await_previous_kernel();
    if (__all_sync(ALL_LANES, threadIdx.x < WORKERS)) /* tells the compiler that warps stay whole */
        work<Key, Value>(pass, plan, FULL ? ROWS<Key, Value> : plan.rows, offsets);
    else
        scout(plan, offsets);
}

struct tiling {
    int rows;
    int64_t most_tiles; /* of this array or any shorter one */
};

/* The fewest rounds that shared memory allows, and tiles that share the last round evenly. */
template <typename Key, typename Value>
tiling plan_tiles(const cells_context *ctx, int64_t count)
{
    constexpr size_t STATIC_BYTES = 4096; /* at most */
    const size_t room = shared_memory_limit(ctx) - STATIC_BYTES;
    int most_rows = ROWS<Key, Value>;
    while (tile_of<Key, Value>::shared_bytes(most_rows, BINS, true) > room)
        most_rows--;
    const int64_t all_rows = blocks_for(count, WORKERS * device_of(ctx).multiprocessors);
    const int64_t rounds = blocks_for(all_rows, most_rows);
    return {static_cast<int>(blocks_for(all_rows, rounds)),
            rounds * device_of(ctx).multiprocessors};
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
    TRY(cells_copy(ctx, array->spare, array->source, bytes));
    array->source = array->spare;
    return CELLS_OK;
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
    const int64_t tiles = blocks_for(job->count, WORKERS * rows);
    const size_t histogram_bytes = passes * BINS * sizeof(uint64_t);
    /* A window may reach past row -1, although nothing there is used. */
    const size_t post_bytes = (WINDOW + most_tiles) * BINS * sizeof(uint32_t);
    const size_t key_bytes = job->count * sizeof(Key), value_bytes = job->count * job->value_bytes;
    TRY(cells_reserve(ctx, job->scratch,
                      histogram_bytes + 2 * post_bytes + cells_aligned(key_bytes) + value_bytes));
    char *scratch = static_cast<char *>(job->scratch->data);
    digits.bins = reinterpret_cast<uint64_t *>(scratch);
    uint32_t *posts = reinterpret_cast<uint32_t *>(scratch + histogram_bytes) + WINDOW * BINS;
    sweep_plan plan = {static_cast<uint32_t>(tiles), rows, digits.bins, posts,
                       posts + (WINDOW + most_tiles) * BINS};
    char *spare = scratch + histogram_bytes + 2 * post_bytes;
    route keys = {job->keys, job->sorted_keys, spare}, values = {};
    if (job->value_bytes)
        values = {job->values, job->sorted_values, spare + cells_aligned(key_bytes)};
    const auto kernel =
        rows == ROWS<Key, Value> ? sweep_kernel<Key, Value, true> : sweep_kernel<Key, Value, false>;
    const launch_shape shape =
        cooperative(ctx, {std::min<int64_t>(tiles, device_of(ctx).multiprocessors), THREADS,
                          tile_of<Key, Value>::shared_bytes(rows, BINS, job->value_bytes != 0)});

    TRY(make_way(ctx, &keys, passes, key_bytes));
    TRY(make_way(ctx, &values, passes, value_bytes));
    TRY(cells_cuda_clear(ctx, digits.bins, (histogram_bytes + post_bytes) / sizeof(uint64_t)));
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
        std::swap(plan.posts, plan.next_posts);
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
