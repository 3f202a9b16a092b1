/* The single-pass scan across blocks: each block brings the total of its tile, and learns the sum
 * of the tiles before it. Tile t belongs to block t.
 *
 * A block posts its total, then reads back through its predecessors' posts, 32 at a time, until it
 * meets one that already includes all before it; then it posts such a sum itself (decoupled
 * look-back). This relies on blocks starting in the order of their index, as on every CUDA device.
 * Few enough blocks meet at a barrier instead, which saves the launch that clears the posts. */
#ifndef CELLS_CUDA_LOOK_BACK_CUH
#define CELLS_CUDA_LOOK_BACK_CUH

#include "kernels/cuda/together.cuh"

#include <cells/scan.cuh>

/* Zeroes 64-bit words. Unlike a memset, it lets the next kernel start early. */
cells_status cells_cuda_clear(cells_context *ctx, uint64_t *words, int64_t count);

struct tile_chain {
    uint64_t *posts;
    bool at_barrier;
};

/* The memory that a chain of this many tiles needs. */
static inline size_t chain_bytes(int64_t tiles)
{
    return static_cast<size_t>(tiles) * 2 * sizeof(uint64_t);
}

/* Launches `kernel(chain, arguments...)`, with chain_bytes(shape.blocks) of any content at
 * `memory`.
 */
template <typename Kernel, typename... Arguments>
static cells_status launch_chained(cells_context *ctx, const char *name, Kernel kernel,
                                   launch_shape shape, void *memory, const Arguments &...arguments)
{
    const tile_chain chain = {static_cast<uint64_t *>(memory),
                              shape.blocks <= ctx->multiprocessors};
    if (chain.at_barrier)
        return launch(ctx, name, kernel, together(ctx, shape), chain, arguments...);
    TRY(cells_cuda_clear(ctx, chain.posts, 2 * shape.blocks));
    return launch(ctx, name, kernel, shape, chain, arguments...);
}

enum post_kind : uint32_t {
    POST_NOTHING = 0,
    POST_OWN_TOTAL,
    POST_INCLUSIVE
};

/* Each 32 bits of a sum travel in one word with the post's kind, so that no fence is needed. */
template <typename T>
__device__ inline void post(tile_chain chain, post_kind kind, T sum)
{
    volatile uint64_t *words = chain.posts + sizeof(T) / 4 * blockIdx.x;
    words[0] = uint64_t{kind} << 32 | static_cast<uint32_t>(sum);
    if constexpr (sizeof(T) == 8)
        words[1] = uint64_t{kind} << 32 | static_cast<uint64_t>(sum) >> 32;
}

template <typename T>
__device__ inline post_kind read_post(tile_chain chain, int tile, T *sum)
{
    const volatile uint64_t *words = chain.posts + sizeof(T) / 4 * tile;
    const uint64_t low = words[0], high = sizeof(T) == 8 ? words[1] : low;
    *sum = static_cast<T>(high << 32 | static_cast<uint32_t>(low));
    return low >> 32 == high >> 32 ? static_cast<post_kind>(low >> 32) : POST_NOTHING;
}

template <typename T>
__device__ inline T warp_sum(T value)
{
    if constexpr (sizeof(T) == 4)
        return __reduce_add_sync(~0u, value);
    cells::warp_inclusive_scan(value, cells::plus{}, &value);
    return value;
}

/* Run by the block's first warp. */
template <typename T>
__device__ inline T look_back(tile_chain chain, T total)
{
    const int lane = static_cast<int>(threadIdx.x);
    if (lane == 0)
        post(chain, POST_OWN_TOTAL, total);
    T earlier = 0;
    for (int tile = static_cast<int>(blockIdx.x) - 1 - lane;;) {
        T sum = 0;
        const post_kind kind = tile < 0 ? POST_INCLUSIVE : read_post(chain, tile, &sum);
        const unsigned inclusive = __ballot_sync(~0u, kind == POST_INCLUSIVE);
        const unsigned needed = inclusive ^ (inclusive - 1); /* up to the nearest such, or all */
        if (__ballot_sync(~0u, kind == POST_NOTHING) & needed)
            continue;
        earlier += needed >> lane & 1 ? sum : 0;
        if (inclusive)
            break;
        tile -= 32;
    }
    earlier = warp_sum(earlier);
    if (lane == 0)
        post(chain, POST_INCLUSIVE, earlier + total);
    return earlier;
}

/* The sum of `total` over the blocks before this one, for a 32- or 64-bit integer. Every thread of
 * every block calls it, once; the block's first warp gives the total. */
template <typename T>
__device__ inline T sum_of_earlier_tiles(tile_chain chain, T total)
{
    __shared__ T result;
    T earlier = 0;
    if (chain.at_barrier) {
        T *totals = reinterpret_cast<T *>(chain.posts);
        if (threadIdx.x == 0)
            totals[blockIdx.x] = total;
        sync_blocks();
        if (threadIdx.x < 32) {
#pragma unroll 4
            for (unsigned tile = threadIdx.x; tile < blockIdx.x; tile += 32)
                earlier += totals[tile];
            earlier = warp_sum(earlier);
        }
    } else if (threadIdx.x < 32) {
        earlier = look_back(chain, total);
    }
    if (threadIdx.x == 0)
        result = earlier;
    __syncthreads();
    return result;
}

/* The sum of `warp_total` over all warps of the kernel before this one; see sum_of_earlier_tiles.
 */
template <int THREADS, typename T>
__device__ inline T sum_of_earlier_warps(tile_chain chain, T warp_total)
{
    const bool last_lane = threadIdx.x % 32 == 31;
    T total;
    const T in_block = cells::block_exclusive_scan<THREADS>(last_lane ? warp_total : T{0}, 0,
                                                            cells::plus{}, &total);
    return in_block + sum_of_earlier_tiles(chain, total);
}

#endif
