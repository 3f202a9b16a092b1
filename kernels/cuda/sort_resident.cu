/* The radix sort of an array that fits in the device's shared memory: one launch, with one tile for
 * each block and barriers between the steps. Every pair is on chip before any is written, so all
 * passes work in the output arrays, and scratch memory holds only the tiles' counts. */
#include "kernels/cuda/sort_tile.cuh"
#include "kernels/cuda/together.cuh"

#include <algorithm>

namespace
{

#ifndef RESIDENT_THREADS
#define RESIDENT_THREADS 512
#endif
#ifndef RESIDENT_MIN_ROWS
#define RESIDENT_MIN_ROWS 4
#endif
#ifndef RESIDENT_FEW
#define RESIDENT_FEW 32
#endif
constexpr int THREADS = RESIDENT_THREADS, MAX_BITS = 11;
constexpr int MIN_ROWS = RESIDENT_MIN_ROWS;
constexpr int MAX_TILES = 160;
/* Up to here each block adds up all tiles' counts itself, which saves a barrier. */
constexpr int FEW_TILES = RESIDENT_FEW;

template <typename Key, typename Value>
constexpr int MAX_ROWS = (sizeof(Key) + sizeof(Value) == 8 ? 16384 : 8192) / THREADS;
template <typename Key, typename Value>
using tile_of = sort_tile<Key, Value, THREADS, MAX_ROWS<Key, Value>, MAX_BITS>;

constexpr int OWNED = tile_of<uint32_t, uint32_t>::OWNED;

struct alignas(4 * OWNED) owned_sums {
    uint32_t of[OWNED];

    template <typename Counts>
    __device__ owned_sums operator+(const Counts &counts) const
    {
        owned_sums sums;
        for (int b = 0; b < OWNED; b++)
            sums.of[b] = of[b] + counts.of[b];
        return sums;
    }
};

struct resident_plan {
    int rows, bins, passes, end_bit;
    void *counts;     /* of each tile and bin */
    owned_sums *sums; /* likewise, over the tiles before; then a row of the bins' totals */
};

/* Fills in the sums: a warp for each owner's bins, and a few consecutive tiles for each lane. */
template <typename Counts>
__device__ void sum_over_tiles(const Counts *counts, owned_sums *sums, unsigned owners)
{
    constexpr unsigned LANE_TILES = MAX_TILES / 32;
    const unsigned tiles = gridDim.x, first = threadIdx.x % 32 * LANE_TILES;
    for (unsigned owner = threadIdx.x / 32 * tiles + blockIdx.x; owner < owners;
         owner += THREADS / 32 * tiles) {
        Counts own[LANE_TILES];
        owned_sums sum = {}, total;
#pragma unroll
        for (unsigned k = 0; k < LANE_TILES; k++) {
            own[k] = first + k < tiles ? counts[(first + k) * owners + owner] : Counts{};
            sum = sum + own[k];
        }
        sum = cells::warp_exclusive_scan(sum, {}, cells::plus{}, &total);
#pragma unroll
        for (unsigned k = 0; k < LANE_TILES; k++) {
            if (first + k < tiles)
                sums[(first + k) * owners + owner] = sum;
            sum = sum + own[k];
        }
        if (first == 0)
            sums[tiles * owners + owner] = total;
    }
}

/* Adds to the tile's offsets where each of its bins begins in the array. */
template <typename Tile>
__device__ __forceinline__ void place_bins(const Tile &tile, const resident_plan &plan)
{
    const auto *counts = static_cast<const typename Tile::owned_counts *>(plan.counts);
    const unsigned owners = plan.bins / OWNED;
    owned_sums earlier = {}, totals = {};
    if (gridDim.x > FEW_TILES) {
        sum_over_tiles(counts, plan.sums, owners);
        sync_blocks();
        if (tile.owns_bins()) {
            earlier = plan.sums[blockIdx.x * owners + threadIdx.x];
            totals = plan.sums[gridDim.x * owners + threadIdx.x];
        }
    } else if (tile.owns_bins()) {
        constexpr unsigned BATCH = 16; /* loads in flight */
        for (unsigned first = 0; first < gridDim.x; first += BATCH) {
            typename Tile::owned_counts batch[BATCH] = {};
#pragma unroll
            for (unsigned k = 0; k < BATCH; k++)
                if (first + k < gridDim.x)
                    batch[k] = counts[(first + k) * owners + threadIdx.x];
#pragma unroll
            for (unsigned k = 0; k < BATCH; k++) {
                if (first + k == blockIdx.x)
                    earlier = totals;
                totals = totals + batch[k];
            }
        }
    }

    uint32_t total = 0;
    for (int b = 0; b < OWNED; b++)
        total += totals.of[b];
    uint32_t start = cells::block_exclusive_scan<THREADS>(total, 0, cells::plus{});
    if (tile.owns_bins())
        for (int b = 0; b < OWNED; b++) {
            tile.offsets[threadIdx.x * OWNED + b] += start + earlier.of[b];
            start += totals.of[b];
        }
}

template <typename Key, typename Value>
__global__ void __launch_bounds__(THREADS, 1)
    resident_sort_kernel(sort_pass pass, const __grid_constant__ resident_plan plan)
{
    using owned_counts = typename tile_of<Key, Value>::owned_counts;
    const tile_of<Key, Value> tile(pass.count, plan.rows, plan.bins);
    owned_counts *own_counts =
        static_cast<owned_counts *>(plan.counts) + blockIdx.x * (plan.bins / OWNED) + threadIdx.x;
    await_previous_kernel();
    for (int passes = plan.passes;; passes--) {
        pass.bits = digit_bits(plan.end_bit - pass.shift, passes);
        tile.stage(pass, [&](owned_counts counts) { *own_counts = counts; });
        sync_blocks();
        place_bins(tile, plan);
        tile.write(pass);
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
    const int bits = job->end_bit - job->begin_bit;
    const int most_tiles = std::min(ctx->multiprocessors, MAX_TILES);
    const int64_t all_rows = blocks_for(job->count, THREADS);
    resident_plan plan = {};
    plan.rows = static_cast<int>(
        std::max(blocks_for(all_rows, most_tiles), std::min<int64_t>(all_rows, MIN_ROWS)));
    plan.passes = std::max(1, static_cast<int>(blocks_for(bits, MAX_BITS)));
    plan.bins = std::max(8, 1 << blocks_for(bits, plan.passes));
    plan.end_bit = job->end_bit;

    int shared_limit;
    TRY(checked(
        ctx,
        cudaDeviceGetAttribute(&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, ctx->device),
        "cudaDeviceGetAttribute"));
    const size_t shared_bytes =
        tile_of<Key, Value>::shared_bytes(plan.rows, plan.bins, job->value_bytes != 0);
    const size_t static_bytes = 1024; /* at most, for the block scans */
    *done = plan.rows <= MAX_ROWS<Key, Value> &&
            shared_bytes + static_bytes <= static_cast<size_t>(shared_limit);
    if (!*done)
        return CELLS_OK;

    /* Room for the most tiles that a shorter array could have, so that it never has to grow. */
    const size_t entries =
        (std::min<int64_t>(blocks_for(all_rows, MIN_ROWS), most_tiles) + 1) * plan.bins;
    const size_t count_bytes = cells_aligned(entries * sizeof(uint16_t));
    TRY(cells_reserve(ctx, job->scratch, count_bytes + entries * sizeof(uint32_t)));
    plan.counts = job->scratch->data;
    plan.sums = reinterpret_cast<owned_sums *>(static_cast<char *>(plan.counts) + count_bytes);

    const sort_pass first = {job->keys,
                             job->value_bytes ? job->values : nullptr,
                             job->sorted_keys,
                             job->value_bytes ? job->sorted_values : nullptr,
                             static_cast<uint32_t>(job->count),
                             bits ? job->begin_bit : 0,
                             0};
    plan.end_bit = first.shift + bits;
    return launch(ctx, "a sort", resident_sort_kernel<Key, Value>,
                  together(ctx, {blocks_for(all_rows, plan.rows), THREADS, shared_bytes}), first,
                  plan);
}

} // namespace

cells_status cells_cuda_sort_resident(cells_context *ctx, const cells_sort_job *job, bool *done)
{
    if (job->key_bytes == 4)
        return job->value_bytes == 8 ? sort<uint32_t, uint64_t>(ctx, job, done)
                                     : sort<uint32_t, uint32_t>(ctx, job, done);
    return job->value_bytes == 8 ? sort<uint64_t, uint64_t>(ctx, job, done)
                                 : sort<uint64_t, uint32_t>(ctx, job, done);
}
