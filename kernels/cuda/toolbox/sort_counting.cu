/* This counting sort serves short keys in a short array, such as the cells of a small system, where
 * the barriers of a radix sort would cost more than its work. Every block counts all the keys for
 * itself, with a counter for each possible key, and so learns the output positions of its own
 * tile. */
#include "kernels/cuda/toolbox/sort_pass.cuh"

#include <cells/scan.cuh>

#include <algorithm>

namespace
{

constexpr int THREADS = 1024;
constexpr int MAX_BITS = 15;
/* A tile has one pair for each of its threads. On an H100 the radix sort is as fast from about
 * 70,000 pairs, which is the largest tile on every multiprocessor. */
constexpr int MIN_TILE = 256, MAX_TILE = 512;
constexpr int LOADS = 16; /* Each thread has this many loads in flight. */

template <typename Key>
__device__ __forceinline__ void count_keys(const sort_pass &pass, uint32_t begin, uint32_t end,
                                           uint32_t *counters)
{
#pragma unroll 1
    for (uint32_t first = begin + threadIdx.x; first < end; first += LOADS * THREADS) {
        const Key *source = static_cast<const Key *>(pass.keys) + first;
        const uint32_t remaining = end - first;
        Key keys[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            keys[k] = k * THREADS < remaining ? source[k * THREADS] : 0;
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            if (k * THREADS < remaining)
                atomicAdd(counters + digit_of(pass, keys[k]), 1);
    }
}

/* Counts the tile's own keys, one warp after another. Returns how many equal keys came before. */
__device__ uint32_t count_in_order(bool valid, unsigned digit, uint32_t *counters, unsigned tile)
{
    const unsigned lane = threadIdx.x % 32;
    const unsigned peers =
        threadIdx.x < tile ? __match_any_sync(ALL_LANES, valid ? digit : ~0u) : 0;
    uint32_t rank = __popc(peers & ((1u << lane) - 1));
#pragma unroll 1
    for (unsigned turn = 0; turn < tile / 32; turn++) {
        if (turn == threadIdx.x / 32) {
            rank += counters[digit];
            __syncwarp();
            if (valid && peers >> lane == 1)
                counters[digit] = rank + 1;
        }
        __syncthreads();
    }
    return rank;
}

/* Returns how many keys have a smaller digit. The block scans the sums of one segment of counters
 * for each thread. A thread then adds the counters that precede its digit in the same segment. */
__device__ uint32_t count_smaller(unsigned digit, const uint32_t *counters, unsigned segment)
{
    __shared__ uint32_t starts[THREADS];
    const uint4 *vectors = reinterpret_cast<const uint4 *>(counters);
    const unsigned length = segment / 4;
    uint32_t sum = 0;
#pragma unroll 4
    for (unsigned k = 0; k < length; k++) {
        /* Each thread starts elsewhere in its segment, to avoid bank conflicts. */
        const unsigned rotated = (k + threadIdx.x * length / 8) & (length - 1);
        const uint4 vector = vectors[threadIdx.x * length + rotated];
        sum += vector.x + vector.y + vector.z + vector.w;
    }
    starts[threadIdx.x] = cells::block_exclusive_scan<THREADS>(sum, 0, cells::plus{});
    __syncthreads();
    sum = starts[digit / segment];
    for (unsigned bin = digit & ~(segment - 1); bin < digit; bin += 4) {
        const uint4 vector = vectors[bin / 4];
        const unsigned remaining = digit - bin;
        sum += vector.x + (remaining > 1) * vector.y + (remaining > 2) * vector.z +
               (remaining > 3) * vector.w;
    }
    return sum;
}

template <typename Key, typename Value>
__global__ void __launch_bounds__(THREADS, 1)
    counting_sort_kernel(const __grid_constant__ sort_pass pass, unsigned tile, unsigned bins,
                         bool in_place)
{
    extern __shared__ uint4 shared[];
    uint32_t *counters = reinterpret_cast<uint32_t *>(shared);
    for (unsigned k = threadIdx.x; k < bins / 4; k += THREADS)
        shared[k] = {};
    __syncthreads();
    await_previous_kernel();

    const uint32_t first = blockIdx.x * tile, own = first + threadIdx.x;
    const bool valid = threadIdx.x < tile && own < pass.count;
    const Key key = valid ? static_cast<const Key *>(pass.keys)[own] : 0;
    const Value value = valid && pass.values ? static_cast<const Value *>(pass.values)[own] : own;
    count_keys<Key>(pass, 0, first, counters);
    __syncthreads();
    const unsigned digit = digit_of(pass, key);
    const uint32_t rank = count_in_order(valid, digit, counters, tile);
    count_keys<Key>(pass, first + tile, pass.count, counters);
    __syncthreads();

    const uint32_t position = count_smaller(digit, counters, bins / THREADS) + rank;
    if (in_place)
        sync_blocks();
    if (valid)
        static_cast<Key *>(pass.sorted_keys)[position] = key;
    if (valid && pass.sorted_values)
        static_cast<Value *>(pass.sorted_values)[position] = value;
}

} // namespace

cells_status cells_cuda_sort_by_counting(cells_context *ctx, const cells_sort_job *job, bool *done)
{
    const sort_pass pass = whole_job(job);
    const unsigned tile = std::max<int64_t>(
        MIN_TILE, 32 * blocks_for(job->count, 32 * device_of(ctx).multiprocessors));
    *done = pass.bits <= MAX_BITS && tile <= MAX_TILE;
    if (!*done)
        return CELLS_OK;
    const unsigned bins = std::max(4 * THREADS, 1 << pass.bits);
    const launch_shape shape = {blocks_for(job->count, tile), THREADS, bins * sizeof(uint32_t)};
    *done = shape.shared_bytes + 2 * THREADS * sizeof(uint32_t) <= shared_memory_limit(ctx);
    if (!*done)
        return CELLS_OK;
    const bool in_place =
        pass.keys == pass.sorted_keys || (pass.values && pass.values == pass.sorted_values);
    return with_widths(job, [&](auto key, auto value) {
        return launch(ctx, "a sort", counting_sort_kernel<decltype(key), decltype(value)>,
                      in_place ? cooperative(ctx, shape) : shape, pass, tile, bins, in_place);
    });
}
