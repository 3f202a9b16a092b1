/* This test gives the scans of <cells/scan.cuh> operators that do not commute. */
#include <cells/scan.cuh>

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/toolbox/conformance.h"

namespace
{

/* This is the map x -> scale * x + shift, modulo a power of two. Made of bytes, it is smaller than
 * the 32 bits of a shuffle. */
template <typename Word>
struct affine {
    Word scale, shift;
};

struct compose {
    template <typename Word>
    __host__ __device__ affine<Word> operator()(affine<Word> f, affine<Word> g) const
    {
        return {static_cast<Word>(g.scale * f.scale),
                static_cast<Word>(g.scale * f.shift + g.shift)};
    }
};

/* A thread records each form of scan twice: first without the total, then with it. */
template <typename T>
struct results {
    T inclusive[4], exclusive[4], total[3];
};

/* The logical warps take turns, to show that none needs another. */
template <int LANES, typename T>
__global__ void warp_kernel(const T *values, T initial, results<T> *out)
{
    const T value = values[threadIdx.x];
    results<T> &r = out[threadIdx.x];
#pragma unroll 1
    for (unsigned turn = 0; turn < 2; turn++) {
        if (threadIdx.x % 32 / LANES % 2 != turn)
            continue;
        const cells::scans<T> both = cells::warp_scan<LANES>(value, initial, compose{});
        const cells::scans<T> all = cells::warp_scan<LANES>(value, initial, compose{}, &r.total[0]);
        r.inclusive[0] = both.inclusive, r.exclusive[0] = both.exclusive;
        r.inclusive[1] = all.inclusive, r.exclusive[1] = all.exclusive;
        r.inclusive[2] = cells::warp_inclusive_scan<LANES>(value, compose{});
        r.inclusive[3] = cells::warp_inclusive_scan<LANES>(value, compose{}, &r.total[1]);
        r.exclusive[2] = cells::warp_exclusive_scan<LANES>(value, initial, compose{});
        r.exclusive[3] = cells::warp_exclusive_scan<LANES>(value, initial, compose{}, &r.total[2]);
    }
}

template <int THREADS, typename T>
__global__ void block_kernel(const T *values, T initial, results<T> *out)
{
    const T value = values[threadIdx.x];
    results<T> &r = out[threadIdx.x];
#pragma unroll 1
    for (int k = 0; k < 2; k++) {
        const cells::scans<T> both =
            cells::block_scan<THREADS>(value, initial, compose{}, k ? &r.total[0] : nullptr);
        r.inclusive[k] = both.inclusive, r.exclusive[k] = both.exclusive;
        r.inclusive[2 + k] =
            cells::block_inclusive_scan<THREADS>(value, compose{}, k ? &r.total[1] : nullptr);
        r.exclusive[2 + k] = cells::block_exclusive_scan<THREADS>(value, initial, compose{},
                                                                  k ? &r.total[2] : nullptr);
    }
}

template <typename T, size_t COUNT>
void assert_all(const T (&found)[COUNT], T expected)
{
    for (const T &one : found)
        assert_memory_equal(&one, &expected, sizeof expected);
}

/* Each `span` of the kernel's threads is cut into groups of `group` that scan together. */
template <typename Word>
void check(cells_context *ctx,
           void (*kernel)(const affine<Word> *, affine<Word>, results<affine<Word>> *), int threads,
           int span, int group)
{
    using T = affine<Word>;
    uint64_t seed = group;
    std::vector<T> values(threads);
    for (T &value : values)
        value = {static_cast<Word>(random_bits(&seed) | 1), static_cast<Word>(random_bits(&seed))};
    const T initial = {3, 7};
    std::vector<results<T>> found(threads);
    const size_t bytes = threads * sizeof found[0];
    void *in = to_backend(ctx, values.data(), threads * sizeof(T));
    void *out = to_backend(ctx, found.data(), bytes);
    kernel<<<1, threads>>>(static_cast<T *>(in), initial, static_cast<results<T> *>(out));
    assert_int_equal(cudaGetLastError(), cudaSuccess);
    assert_ok(ctx, cells_download(ctx, found.data(), out, bytes));
    cells_free(ctx, in);
    cells_free(ctx, out);

    for (int first = 0, end; first < threads; first = end) {
        end = std::min(first + group, (first / span + 1) * span);
        T running = {1, 0};
        for (int k = first; k < end; k++) {
            assert_all(found[k].exclusive, compose{}(initial, running));
            running = compose{}(running, values[k]);
            assert_all(found[k].inclusive, running);
        }
        for (int k = first; k < end; k++)
            assert_all(found[k].total, running);
    }
}

template <typename Word, int... LESS>
void check_warps(cells_context *ctx, std::integer_sequence<int, LESS...>)
{
    (check<Word>(ctx, warp_kernel<LESS + 1, affine<Word>>, 64, 32, LESS + 1), ...);
}

template <typename Word, int... THREADS>
void check_blocks(cells_context *ctx)
{
    (check<Word>(ctx, block_kernel<THREADS, affine<Word>>, THREADS, THREADS, THREADS), ...);
}

} // namespace

void warp_scans_keep_the_order_of_their_operands(void **state)
{
    cells_context *ctx = static_cast<cells_context *>(*state);
    if (cells_context_backend(ctx) != CELLS_BACKEND_CUDA)
        skip();
    check_warps<uint32_t>(ctx, std::make_integer_sequence<int, 32>{});
    check_warps<uint8_t>(ctx, std::integer_sequence<int, 6, 31>{});
    check_warps<uint64_t>(ctx, std::integer_sequence<int, 7, 19, 31>{});
}

void block_scans_keep_the_order_of_their_operands(void **state)
{
    cells_context *ctx = static_cast<cells_context *>(*state);
    if (cells_context_backend(ctx) != CELLS_BACKEND_CUDA)
        skip();
    check_blocks<uint8_t, 32, 96>(ctx);
    check_blocks<uint64_t, 256, 1024>(ctx);
}
