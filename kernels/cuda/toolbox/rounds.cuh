/* The single-pass scan across blocks, for any work that needs the sum of all that came before.
 *
 * One block stays on each multiprocessor, and in each round the blocks take consecutive tiles. A
 * block has three tiles in its registers: it loads one, counts the one before and posts its total,
 * and finishes the one before that. By then the totals of that whole round have long been posted,
 * so one read of them replaces a chain of look-backs, and the memory stays busy throughout. The
 * first round ends at a barrier, which saves a launch to clear the posts.
 *
 * An array that fits in one round gets a plainer kernel, with the same steps in a row. */
#ifndef CELLS_CUDA_TOOLBOX_ROUNDS_CUH
#define CELLS_CUDA_TOOLBOX_ROUNDS_CUH

#include "kernels/cuda/device/cooperative.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/device/warp.cuh"

#include <cells/scan.cuh>

#include <algorithm>

/* A tile's total: each 32 bits of it in a word of their own, under a bit that says "posted". */
template <typename Sum>
struct posted_total {
    static constexpr int WORDS = sizeof(Sum) / 4;
    uint64_t words[WORDS];

    __device__ void post(Sum total)
    {
        for (int w = 0; w < WORDS; w++)
            store_relaxed(words + w, uint64_t{1} << 32 | static_cast<uint32_t>(total >> 32 * w));
    }

    __device__ posted_total glance() const
    {
        posted_total seen;
        for (int w = 0; w < WORDS; w++)
            seen.words[w] = load_relaxed(words + w);
        return seen;
    }

    /* Waits for whatever an earlier glance did not find. */
    __device__ Sum await(posted_total seen) const
    {
        while (!((seen.words[0] & seen.words[WORDS - 1]) >> 32))
            seen = glance();
        return static_cast<Sum>(seen.words[WORDS - 1] << 32 | static_cast<uint32_t>(seen.words[0]));
    }
};

/* `Work` has the type `sum`, the constant LANE_ITEMS, and a type `piece` for a lane's part of the
 * 32 * LANE_ITEMS items from `first`, which one warp handles:
 *
 *     piece load(first)            must not wait for what it loads
 *     sum count(piece *, first)    the lane's share of the total
 *     void finish(piece, first, the sum of all items before `first`)
 *
 * `first` may be past the end of the array, and is below 2^32. */
template <typename Work, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    rounds_kernel(const __grid_constant__ Work work, int rounds,
                  posted_total<typename Work::sum> *posts)
{
    using sum = typename Work::sum;
    constexpr unsigned WARPS = THREADS / 32;
    /* Of each warp: its piece's total; and of the posts it read, the earlier blocks' and all. */
    __shared__ struct {
        sum own[WARPS], earlier[WARPS], all[WARPS];
    } exchange[2];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const auto first_of = [=](int round) {
        return ((round * gridDim.x + blockIdx.x) * WARPS + warp) * 32 * Work::LANE_ITEMS;
    };
    await_previous_kernel();
#pragma unroll 1
    for (int round = 1 + threadIdx.x; round < rounds; round += THREADS)
        posts[round * gridDim.x + blockIdx.x] = {};

    typename Work::piece loading = {}, finishing = {};
    sum earlier_rounds = 0, earlier_warps = 0;
#pragma unroll 1
    for (int round = -2; round < rounds; round++) {
        typename Work::piece counting = loading;
        const bool reads_post = round >= 0 && threadIdx.x < gridDim.x;
        const posted_total<sum> *post = posts + max(round, 0) * gridDim.x + threadIdx.x;
        const posted_total<sum> seen = reads_post ? post->glance() : posted_total<sum>{};
        auto &sums = exchange[round & 1];
        const bool counts = round + 1 < rounds && round != -2;
        const sum own = counts ? warp_sum(work.count(&counting, first_of(round + 1))) : 0;
        const sum other = reads_post ? post->await(seen) : 0;
        const sum earlier = warp_sum(threadIdx.x < blockIdx.x ? other : 0), all = warp_sum(other);
        if (lane == 0)
            sums.own[warp] = own, sums.earlier[warp] = earlier, sums.all[warp] = all;
        __syncthreads();

        const auto of_warps = [=](const sum *of, unsigned end) {
            return warp_sum(lane < end ? of[lane] : 0);
        };
        if (counts && warp == 0) {
            const sum total = of_warps(sums.own, WARPS);
            if (lane == 0)
                posts[(round + 1) * gridDim.x + blockIdx.x].post(total);
        }
        /* Issued before the barrier, these loads cost 10% more time. */
        if (round + 2 < rounds)
            loading = work.load(first_of(round + 2));
        if (round == -2)
            continue;
        if (round == -1)
            sync_blocks();
        else
            work.finish(finishing, first_of(round),
                        earlier_rounds + of_warps(sums.earlier, WARPS) + earlier_warps);
        earlier_rounds += of_warps(sums.all, WARPS);
        earlier_warps = of_warps(sums.own, warp);
        finishing = counting;
    }
}

template <typename Work, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    one_round_kernel(const __grid_constant__ Work work, typename Work::sum *totals)
{
    using sum = typename Work::sum;
    constexpr unsigned WARPS = THREADS / 32;
    __shared__ sum warp_totals[WARPS], earlier_blocks[WARPS];
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const uint32_t first = (blockIdx.x * WARPS + warp) * 32 * Work::LANE_ITEMS;
    await_previous_kernel();
    typename Work::piece piece = work.load(first);
    const sum own = warp_sum(work.count(&piece, first));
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
    work.finish(piece, first, before);
}

/* Does `Work<bytes for each lane>{arguments}` on `count` items; on none, there is still a first
 * tile. Long tiles keep the memory busy; a short array is done sooner by more threads with less. */
template <template <int> typename Work, typename Arguments>
static cells_status launch_rounds(cells_context *ctx, const char *name, const Arguments &arguments,
                                  int64_t count, cells_buffer *scratch)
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
    const int rounds = static_cast<int>(blocks_for(long_tiles, most_blocks));

    TRY(cells_reserve(ctx, scratch, sizeof(posted_total<sum>) * rounds * most_blocks));
    if (short_tiles <= most_blocks)
        return launch(ctx, name, one_round_kernel<short_work, THREADS>,
                      cooperative(ctx, {short_tiles, THREADS}), short_work{arguments},
                      static_cast<sum *>(scratch->data));
    if (medium_tiles <= most_blocks)
        return launch(ctx, name, one_round_kernel<medium_work, THREADS>,
                      cooperative(ctx, {medium_tiles, THREADS}), medium_work{arguments},
                      static_cast<sum *>(scratch->data));
    return launch(ctx, name, rounds_kernel<long_work, LONG_THREADS>,
                  cooperative(ctx, {blocks_for(long_tiles, rounds), LONG_THREADS}),
                  long_work{arguments}, rounds, static_cast<posted_total<sum> *>(scratch->data));
}

#endif
