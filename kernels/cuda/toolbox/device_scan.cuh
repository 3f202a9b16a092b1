/* A single-pass scan across the device, for any work that needs the sum of all earlier items.
 *
 * The kernel is persistent, with one block on each multiprocessor, and in each wave the blocks take
 * consecutive tiles. A block pipelines three tiles in its registers: it loads the newest, reduces
 * the one before and publishes its total, and finishes the oldest. By then every total of the
 * oldest tile's wave has long been published, so one read of them replaces a chain of look-backs,
 * and the memory stays busy throughout. The first wave ends at a grid barrier, which saves a launch
 * to clear the tiles' statuses.
 *
 * An array that fits in one wave gets a plainer kernel, with the same steps in sequence. */
#ifndef CELLS_CUDA_TOOLBOX_DEVICE_SCAN_CUH
#define CELLS_CUDA_TOOLBOX_DEVICE_SCAN_CUH

#include "kernels/cuda/device/cooperative.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/device/warp.cuh"

#include <cells/scan.cuh>

#include <algorithm>

/* A tile's status holds its total. Each 32 bits of the total have a 64-bit word of their own, in
 * which bit 32 says that they are valid. */
template <typename Sum>
struct tile_status {
    static constexpr int WORDS = sizeof(Sum) / 4;
    uint64_t words[WORDS];

    __device__ void publish(Sum total)
    {
        for (int w = 0; w < WORDS; w++)
            store_relaxed(words + w, uint64_t{1} << 32 | static_cast<uint32_t>(total >> 32 * w));
    }

    __device__ tile_status poll() const
    {
        tile_status seen;
        for (int w = 0; w < WORDS; w++)
            seen.words[w] = load_relaxed(words + w);
        return seen;
    }

    /* Returns the total. `seen` is the result of an earlier poll, which is repeated until valid. */
    __device__ Sum wait(tile_status seen) const
    {
        while (!((seen.words[0] & seen.words[WORDS - 1]) >> 32))
            seen = poll();
        return static_cast<Sum>(seen.words[WORDS - 1] << 32 | static_cast<uint32_t>(seen.words[0]));
    }
};

/* One warp handles the 32 * LANE_ITEMS items from `first` on. `Work` provides the constant
 * LANE_ITEMS, the type `sum`, the type `fragment` for one lane's items, and three functions:
 *
 *     fragment load(first)                   issues the loads, and must not wait for them
 *     sum reduce(fragment *, first)          returns the lane's part of the total
 *     void finish(fragment, first, prefix)   gets the sum of all items before `first`
 *
 * `first` may be past the end of the array, and is below 2^32. */
template <typename Work, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    multi_wave_kernel(const __grid_constant__ Work work, int waves,
                      tile_status<typename Work::sum> *statuses)
{
    using sum = typename Work::sum;
    constexpr unsigned WARPS = THREADS / 32;
    /* Each warp stores the total of its own items, and two sums of the statuses that it read: those
     * of earlier blocks, and all. Successive waves use the two copies in turn. */
    __shared__ struct {
        sum own[WARPS], earlier[WARPS], all[WARPS];
    } warp_sums[2];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const auto first_of = [=](int wave) {
        return ((wave * gridDim.x + blockIdx.x) * WARPS + warp) * 32 * Work::LANE_ITEMS;
    };
    await_previous_kernel();
#pragma unroll 1
    for (int wave = 1 + threadIdx.x; wave < waves; wave += THREADS)
        statuses[wave * gridDim.x + blockIdx.x] = {};

    typename Work::fragment loading = {}, finishing = {};
    sum earlier_waves = 0, earlier_warps = 0;
    /* Waves -2 and -1 fill the pipeline. */
#pragma unroll 1
    for (int wave = -2; wave < waves; wave++) {
        typename Work::fragment reducing = loading;
        const bool reads_status = wave >= 0 && threadIdx.x < gridDim.x;
        const tile_status<sum> *status = statuses + max(wave, 0) * gridDim.x + threadIdx.x;
        const tile_status<sum> seen = reads_status ? status->poll() : tile_status<sum>{};
        auto &sums = warp_sums[wave & 1];
        const bool reduces = wave + 1 < waves && wave != -2;
        const sum own = reduces ? warp_sum(work.reduce(&reducing, first_of(wave + 1))) : 0;
        const sum other = reads_status ? status->wait(seen) : 0;
        const sum earlier = warp_sum(threadIdx.x < blockIdx.x ? other : 0), all = warp_sum(other);
        if (lane == 0)
            sums.own[warp] = own, sums.earlier[warp] = earlier, sums.all[warp] = all;
        __syncthreads();

        const auto sum_of_warps = [=](const sum *of, unsigned end) {
            return warp_sum(lane < end ? of[lane] : 0);
        };
        if (reduces && warp == 0) {
            const sum total = sum_of_warps(sums.own, WARPS);
            if (lane == 0)
                statuses[(wave + 1) * gridDim.x + blockIdx.x].publish(total);
        }
        /* These loads would cost 10% more time if they were issued before the barrier. */
        if (wave + 2 < waves)
            loading = work.load(first_of(wave + 2));
        if (wave == -2)
            continue;
        if (wave == -1)
            sync_blocks();
        else
            work.finish(finishing, first_of(wave),
                        earlier_waves + sum_of_warps(sums.earlier, WARPS) + earlier_warps);
        earlier_waves += sum_of_warps(sums.all, WARPS);
        earlier_warps = sum_of_warps(sums.own, warp);
        finishing = reducing;
    }
}

template <typename Work, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    single_wave_kernel(const __grid_constant__ Work work, typename Work::sum *totals)
{
    using sum = typename Work::sum;
    constexpr unsigned WARPS = THREADS / 32;
    __shared__ sum warp_totals[WARPS], earlier_blocks[WARPS];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const uint32_t first = (blockIdx.x * WARPS + warp) * 32 * Work::LANE_ITEMS;
    await_previous_kernel();
    typename Work::fragment items = work.load(first);
    const sum own = warp_sum(work.reduce(&items, first));
    if (lane == 0)
        warp_totals[warp] = own;
    __syncthreads();

    sum before = warp_sum(lane < warp ? warp_totals[lane] : 0);
    if (gridDim.x > 1) {
        if (threadIdx.x == THREADS - 1)
            totals[blockIdx.x] = before + own;
        sync_blocks();
        const sum earlier = warp_sum(threadIdx.x < blockIdx.x ? totals[threadIdx.x] : 0);
        if (lane == 0)
            earlier_blocks[warp] = earlier;
        __syncthreads();
        before += warp_sum(lane < WARPS ? earlier_blocks[lane] : 0);
    }
    work.finish(items, first, before);
}

/* Runs `Work<bytes for each lane>{arguments}` on `count` items. An empty array still has one tile.
 * Long tiles keep the memory busy, but a short array is done sooner by more threads with fewer
 * items each. */
template <template <int> typename Work, typename Arguments>
static cells_status launch_device_scan(cells_context *ctx, const char *name,
                                       const Arguments &arguments, int64_t count,
                                       cells_buffer *scratch)
{
    using short_work = Work<16>;
    using medium_work = Work<64>;
    using long_work = Work<128>;
    using sum = typename long_work::sum;
    constexpr int THREADS = 1024, LONG_THREADS = 512;
    const int most_blocks = std::min(device_of(ctx).multiprocessors, LONG_THREADS);
    const auto tiles_of = [=](int items) { return std::max<int64_t>(1, blocks_for(count, items)); };
    const int64_t short_tiles = tiles_of(THREADS * short_work::LANE_ITEMS);
    const int64_t medium_tiles = tiles_of(THREADS * medium_work::LANE_ITEMS);
    const int64_t long_tiles = tiles_of(LONG_THREADS * long_work::LANE_ITEMS);
    const int waves = static_cast<int>(blocks_for(long_tiles, most_blocks));

    TRY(cells_reserve(ctx, scratch, sizeof(tile_status<sum>) * waves * most_blocks));
    if (short_tiles <= most_blocks)
        return launch(ctx, name, single_wave_kernel<short_work, THREADS>,
                      cooperative(ctx, {short_tiles, THREADS}), short_work{arguments},
                      static_cast<sum *>(scratch->data));
    if (medium_tiles <= most_blocks)
        return launch(ctx, name, single_wave_kernel<medium_work, THREADS>,
                      cooperative(ctx, {medium_tiles, THREADS}), medium_work{arguments},
                      static_cast<sum *>(scratch->data));
    return launch(ctx, name, multi_wave_kernel<long_work, LONG_THREADS>,
                  cooperative(ctx, {blocks_for(long_tiles, waves), LONG_THREADS}),
                  long_work{arguments}, waves, static_cast<tile_status<sum> *>(scratch->data));
}

#endif
