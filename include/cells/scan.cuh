/* Warp and block scans for CUDA kernels. This header needs no linking.
 *
 * `T` is any trivially copyable type. `op(earlier, later)` is associative, and need not be
 * commutative or have an identity. Where `total` is given, every thread gets in it the combination
 * of all the values, without the initial one. */
#ifndef CELLS_SCAN_CUH
#define CELLS_SCAN_CUH

#include <cuda_runtime.h>

#include <cstring>
#include <type_traits>

namespace cells
{

/** The operator of a prefix sum. */
struct plus {
    template <typename T>
    __host__ __device__ T operator()(const T &earlier, const T &later) const
    {
        return earlier + later;
    }
};

/** Both scans of one thread. */
template <typename T>
struct scans {
    T inclusive; /**< the values up to and including the thread's own */
    T exclusive; /**< the initial value, then the values before the thread's own */
};

namespace detail
{

/* Keeps a parameter out of deduction, so that the initial value may be a plain 0. */
template <typename T>
using same = typename std::enable_if<true, T>::type;

/* Passes a value of any size through a shuffle, a word at a time. */
template <typename T, typename Shuffle>
__device__ __forceinline__ T shuffled(T value, Shuffle shuffle)
{
    static_assert(std::is_trivially_copyable<T>::value, "a scan's type must be trivially copyable");
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (unsigned &word : words)
        word = shuffle(word);
    memcpy(static_cast<void *>(&value), words, sizeof value);
    return value;
}

/* This describes the calling thread's logical warp, and its rank in it. */
template <int LANES>
struct logical_warp {
    static_assert(LANES >= 1 && LANES <= 32, "a logical warp has 1 to 32 lanes");
    unsigned rank, first, size, members;

    __device__ __forceinline__ logical_warp()
    {
        unsigned lane;
        asm("mov.u32 %0, %%laneid;" : "=r"(lane));
        rank = LANES == 32 ? lane : lane % LANES;
        first = lane - rank;
        size = 32 % LANES == 0 || first + LANES <= 32 ? LANES : 32 % LANES;
        members = ~0u >> (32 - size) << first;
    }

    template <typename T>
    __device__ __forceinline__ T from_rank(const T &value, unsigned source) const
    {
        return shuffled(value, [&](unsigned word) {
            return __shfl_sync(members, word, static_cast<int>(first + source));
        });
    }

    /* A lane with no such neighbour gets its own value. */
    template <typename T>
    __device__ __forceinline__ T from_below(const T &value, unsigned distance) const
    {
        if (32 % LANES != 0)
            return from_rank(value, rank >= distance ? rank - distance : rank);
        return shuffled(
            value, [&](unsigned word) { return __shfl_up_sync(members, word, distance, LANES); });
    }
};

} // namespace detail

/** The inclusive scan of a logical warp.
 *
 *  A warp is cut into logical warps of `LANES` consecutive lanes; lanes left over form a shorter
 *  one. All lanes of a logical warp make the call, and other logical warps need not. */
template <int LANES = 32, typename T, typename Op>
__device__ __forceinline__ T warp_inclusive_scan(T value, Op op, detail::same<T> *total = nullptr)
{
    const detail::logical_warp<LANES> warp;
#pragma unroll
    for (unsigned distance = 1; distance < LANES; distance *= 2) {
        const T earlier = warp.from_below(value, distance);
        if (warp.rank >= distance)
            value = op(earlier, value);
    }
    if (total)
        *total = warp.from_rank(value, warp.size - 1);
    return value;
}

/** Both scans of a logical warp, for the price of one. Its lanes give the same `initial`. */
template <int LANES = 32, typename T, typename Op>
__device__ __forceinline__ scans<T> warp_scan(T value, detail::same<T> initial, Op op,
                                              detail::same<T> *total = nullptr)
{
    const detail::logical_warp<LANES> warp;
    const T inclusive = warp_inclusive_scan<LANES>(value, op, total);
    const T earlier = warp.from_below(inclusive, 1);
    return {inclusive, warp.rank == 0 ? initial : static_cast<T>(op(initial, earlier))};
}

/** The exclusive scan of a logical warp: its first lane gets `initial`. */
template <int LANES = 32, typename T, typename Op>
__device__ __forceinline__ T warp_exclusive_scan(T value, detail::same<T> initial, Op op,
                                                 detail::same<T> *total = nullptr)
{
    return warp_scan<LANES>(value, initial, op, total).exclusive;
}

/** Both scans of a one-dimensional block of `THREADS` threads, a multiple of 32.
 *
 *  All its threads make the call, with the same `initial`. The call holds two barriers and brings
 *  its own shared memory, one `T` a warp, so it can follow another with nothing between. */
template <int THREADS, typename T, typename Op>
__device__ __forceinline__ scans<T> block_scan(T value, detail::same<T> initial, Op op,
                                               detail::same<T> *total = nullptr)
{
    static_assert(THREADS % 32 == 0 && THREADS >= 32 && THREADS <= 1024, "whole warps, 1 to 32");
    constexpr unsigned WARPS = THREADS / 32;
    alignas(T) __shared__ unsigned char storage[WARPS * sizeof(T)];
    T *warp_totals = reinterpret_cast<T *>(storage);
    const detail::logical_warp<32> warp;
    const unsigned warp_index = threadIdx.x / 32;

    T inclusive = warp_inclusive_scan(value, op);
    __syncthreads();
    if (warp.rank == 31)
        warp_totals[warp_index] = inclusive;
    __syncthreads();

    /* Every warp scans the warps' totals, which saves a third barrier. */
    const T warps = warp_inclusive_scan(warp_totals[warp.rank % WARPS], op);
    if (total)
        *total = warp.from_rank(warps, WARPS - 1);
    const T earlier_warps = warp.from_rank(warps, warp_index ? warp_index - 1 : 0);
    if (warp_index)
        inclusive = op(earlier_warps, inclusive);
    const T below = warp.from_below(inclusive, 1);
    if (threadIdx.x == 0)
        return {inclusive, initial};
    return {inclusive, static_cast<T>(op(initial, warp.rank ? below : earlier_warps))};
}

/** The inclusive scan of a block; see block_scan. */
template <int THREADS, typename T, typename Op>
__device__ __forceinline__ T block_inclusive_scan(T value, Op op, detail::same<T> *total = nullptr)
{
    return block_scan<THREADS>(value, value, op, total).inclusive;
}

/** The exclusive scan of a block: its first thread gets `initial`; see block_scan. */
template <int THREADS, typename T, typename Op>
__device__ __forceinline__ T block_exclusive_scan(T value, detail::same<T> initial, Op op,
                                                  detail::same<T> *total = nullptr)
{
    return block_scan<THREADS>(value, initial, op, total).exclusive;
}

} // namespace cells

#endif
