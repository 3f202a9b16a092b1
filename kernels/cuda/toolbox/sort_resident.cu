/* This radix sort takes an array that fits in the device's shared memory. It is one cooperative
 * launch, with one tile for each block and grid barriers between the steps. Every pair is on chip
 * before any is written, so all passes work in the output arrays, and scratch memory holds only the
 * tiles' counts. */
#include "kernels/cuda/toolbox/sort_tile.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 512, MAX_BITS = 11, MAX_TILES = 160;
/* Short arrays get a kernel with just these rows, whose code is a fraction as long to fetch. */
constexpr int SHORT_ROWS = 4;
/* With at most this many tiles, each block adds up all their counts itself, which saves a
 * barrier. */
constexpr int FEW_TILES = 32;

/* Every sort_tile with these threads and bits assigns the same bins to a thread. */
using any_tile = sort_tile<uint32_t, uint32_t, THREADS, SHORT_ROWS, MAX_BITS>;
using packed_counts = any_tile::packed_counts;
constexpr int THREAD_BINS = any_tile::THREAD_BINS;

struct alignas(4 * THREAD_BINS) bin_sums {
    uint32_t of[THREAD_BINS];

    __device__ bin_sums operator+(bin_sums sums) const
    {
        for (int b = 0; b < THREAD_BINS; b++)
            sums.of[b] += of[b];
        return sums;
    }

    __device__ void add(packed_counts counts)
    {
        for (int b = 0; b < THREAD_BINS; b++)
            of[b] += any_tile::count_of(counts, b);
    }
};

struct resident_plan {
    int rows, bins, passes;
    packed_counts *counts; /* Each tile has a count for each bin. */
    bin_sums *sums; /* Each tile has a row of sums over earlier tiles; a row of totals follows. */
};

/* Reads the counts of thread `owner`'s bins in COUNT tiles at once. Those past the last tile are
 * 0. */
template <unsigned COUNT>
__device__ __forceinline__ void load_counts(const resident_plan &plan, unsigned owner,
                                            unsigned first, packed_counts (&counts)[COUNT])
{
#pragma unroll
    for (unsigned k = 0; k < COUNT; k++)
        counts[k] = plan.counts[min(first + k, gridDim.x - 1) * (plan.bins / THREAD_BINS) + owner];
#pragma unroll
    for (unsigned k = 0; k < COUNT; k++)
        counts[k] = first + k < gridDim.x ? counts[k] : 0;
}

/* Fills in `plan.sums`. A warp takes the bins of one thread, and each lane a few consecutive
 * tiles. */
__device__ __forceinline__ void sum_over_tiles(const resident_plan &plan)
{
    constexpr unsigned LANE_TILES = MAX_TILES / 32;
    const unsigned tiles = gridDim.x, first = threadIdx.x % 32 * LANE_TILES;
    const unsigned pitch = plan.bins / THREAD_BINS;
    for (unsigned owner = threadIdx.x / 32 * tiles + blockIdx.x; owner < pitch;
         owner += THREADS / 32 * tiles) {
        packed_counts counts[LANE_TILES];
        load_counts(plan, owner, first, counts);
        bin_sums sum = {};
#pragma unroll
        for (unsigned k = 0; k < LANE_TILES; k++)
            sum.add(counts[k]);
        sum = cells::warp_exclusive_scan(sum, {}, cells::plus{});
#pragma unroll
        for (unsigned k = 0; k < LANE_TILES; k++) {
            if (first + k < tiles)
                plan.sums[(first + k) * pitch + owner] = sum;
            sum.add(counts[k]);
        }
        if (first + LANE_TILES == MAX_TILES)
            plan.sums[tiles * pitch + owner] = sum;
    }
}

/* Adds to the tile's offsets where its part of each bin begins in the array. */
template <typename Tile>
__device__ __forceinline__ void add_bin_starts(const Tile &tile, const resident_plan &plan,
                                               uint32_t *offsets)
{
    bin_sums earlier = {}, totals = {};
    if (gridDim.x > FEW_TILES) {
        sum_over_tiles(plan);
        sync_blocks();
        if (tile.owns_bins()) {
            earlier = plan.sums[blockIdx.x * (plan.bins / THREAD_BINS) + threadIdx.x];
            totals = plan.sums[gridDim.x * (plan.bins / THREAD_BINS) + threadIdx.x];
        }
    } else if (tile.owns_bins()) {
        constexpr unsigned BATCH = 16;
#pragma unroll 1
        for (unsigned first = 0; first < gridDim.x; first += BATCH) {
            packed_counts counts[BATCH];
            load_counts(plan, threadIdx.x, first, counts);
#pragma unroll
            for (unsigned k = 0; k < BATCH; k++) {
                if (first + k == blockIdx.x)
                    earlier = totals;
                totals.add(counts[k]);
            }
        }
    }

    uint32_t total = 0;
    for (int b = 0; b < THREAD_BINS; b++)
        total += totals.of[b];
    uint32_t start = tile.exclusive_sum(total);
    if (tile.owns_bins())
        for (int b = 0; b < THREAD_BINS; b++) {
            offsets[threadIdx.x * THREAD_BINS + b] += start + earlier.of[b];
            start += totals.of[b];
        }
}

template <typename Tile, typename Value, int MAX_ROWS>
__device__ __forceinline__ void stage_pairs(const Tile &tile, const sort_pass &pass,
                                            const resident_plan &plan, uint32_t *offsets)
{
    typename Tile::ranked_keys own = {};
    Value values[MAX_ROWS];
    tile.load(pass, pass.keys, blockIdx.x, own.keys);
    if (pass.values) {
        tile.load(pass, pass.values, blockIdx.x, values);
    } else {
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++)
            values[r] = tile.own_index(blockIdx.x) + 32 * r;
    }
    tile.rank(pass, &own);
    tile.scan_counters(offsets, [&](packed_counts counts) {
        plan.counts[blockIdx.x * (plan.bins / THREAD_BINS) + threadIdx.x] = counts;
    });
    tile.sync();
    tile.stage(pass, own, [&](int r, Value *position) {
        if (pass.sorted_values)
            *position = values[r];
    });
}

/* `pass` begins as the whole job. */
template <typename Key, typename Value, int MAX_ROWS>
__global__ void __launch_bounds__(THREADS, 1)
    resident_sort_kernel(sort_pass pass, const __grid_constant__ resident_plan plan)
{
    using tile_type = sort_tile<Key, Value, THREADS, MAX_ROWS, MAX_BITS>;
    __shared__ uint32_t offsets[1 << MAX_BITS];
    const tile_type tile(MAX_ROWS == SHORT_ROWS ? SHORT_ROWS : plan.rows, plan.bins);
    const int end_bit = pass.shift + pass.bits;
    await_previous_kernel();
    for (int passes = plan.passes;; passes--) {
        pass.bits = (end_bit - pass.shift) / passes;
        stage_pairs<tile_type, Value, MAX_ROWS>(tile, pass, plan, offsets);
        sync_blocks();
        add_bin_starts(tile, plan, offsets);
        tile.sync();
        tile.write(pass, blockIdx.x, offsets);
        if (passes == 1)
            return;
        sync_blocks();
        pass.keys = pass.sorted_keys;
        pass.values = pass.sorted_values;
        pass.shift += pass.bits;
    }
}

template <typename Key, typename Value>
cells_status sort(cells_context *ctx, const cells_sort_job *job, bool *done)
{
    constexpr int MAX_ROWS = sizeof(Key) + sizeof(Value) == 8 ? 32 : 16;
    const sort_pass whole = whole_job(job);
    const int most_tiles = std::min(device_of(ctx).multiprocessors, MAX_TILES);
    const int64_t all_rows = blocks_for(job->count, THREADS);
    resident_plan plan = {};
    plan.rows = std::max(static_cast<int>(blocks_for(all_rows, most_tiles)), SHORT_ROWS);
    plan.passes = std::max(1, static_cast<int>(blocks_for(whole.bits, MAX_BITS)));
    plan.bins = std::max(8, 1 << blocks_for(whole.bits, plan.passes));

    const size_t shared_bytes = sort_tile<Key, Value, THREADS, MAX_ROWS, MAX_BITS>::shared_bytes(
        plan.rows, plan.bins, job->value_bytes != 0);
    /* This bounds the kernel's static shared memory. */
    const size_t static_bytes = (sizeof(uint32_t) << MAX_BITS) + 1024;
    *done = plan.rows <= MAX_ROWS && shared_bytes + static_bytes <= shared_memory_limit(ctx);
    if (!*done)
        return CELLS_OK;

    /* The scratch memory holds the most tiles that a shorter array could have, so that a later,
     * shorter sort never makes it grow. */
    const size_t entries =
        (std::min<int64_t>(blocks_for(all_rows, SHORT_ROWS), most_tiles) + 1) * plan.bins;
    const size_t count_bytes = cells_aligned(entries * sizeof(uint16_t));
    TRY(cells_reserve(ctx, job->scratch, count_bytes + entries * sizeof(uint32_t)));
    char *scratch = static_cast<char *>(job->scratch->data);
    plan.counts = reinterpret_cast<packed_counts *>(scratch);
    plan.sums = reinterpret_cast<bin_sums *>(scratch + count_bytes);
    return launch(ctx, "a sort",
                  plan.rows == SHORT_ROWS ? resident_sort_kernel<Key, Value, SHORT_ROWS>
                                          : resident_sort_kernel<Key, Value, MAX_ROWS>,
                  cooperative(ctx, {blocks_for(all_rows, plan.rows), THREADS, shared_bytes}), whole,
                  plan);
}

} // namespace

cells_status cells_cuda_sort_resident(cells_context *ctx, const cells_sort_job *job, bool *done)
{
    return with_widths(job, [=](auto key, auto value) {
        return sort<decltype(key), decltype(value)>(ctx, job, done);
    });
}
