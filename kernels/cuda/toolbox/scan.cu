/* Prefix sums take one pass, on the scan of device_scan.cuh. Each warp takes consecutive rows of a
 * tile, and in a row each lane has the items of one 16-byte store. */
#include "kernels/cuda/toolbox/device_scan.cuh"

namespace
{

template <typename T, int COUNT>
struct alignas(sizeof(T) * COUNT) aligned_vector {
    T items[COUNT];
};

template <typename In, typename Out, int LANE_BYTES>
struct prefix_sums {
    using sum = Out;
    static constexpr int ITEMS = 16 / sizeof(Out), ROW = 32 * ITEMS;
    static constexpr int ROWS = LANE_BYTES / 16, LANE_ITEMS = ROWS * ITEMS;

    struct fragment {
        aligned_vector<In, ITEMS> rows[ROWS];
    };

    cells_scan_job job;

    /* Vector accesses need an aligned array that holds all of the warp's items. */
    template <typename T>
    __device__ bool can_vectorise(const T *array, uint32_t first) const
    {
        return first + ROWS * ROW <= static_cast<uint32_t>(job.count) &&
               reinterpret_cast<uintptr_t>(array) % sizeof(aligned_vector<T, ITEMS>) == 0;
    }

    __device__ __forceinline__ fragment load(uint32_t first) const
    {
        const uint32_t own = first + threadIdx.x % 32 * ITEMS;
        const int remaining = static_cast<int>(job.count - own);
        const In *in = static_cast<const In *>(job.in), *source = in + own;
        fragment p;
        if (can_vectorise(in, first)) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                p.rows[r] = *reinterpret_cast<const aligned_vector<In, ITEMS> *>(source + r * ROW);
            return p;
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                p.rows[r].items[i] = r * ROW + i < remaining ? source[r * ROW + i] : 0;
        return p;
    }

    static __device__ __forceinline__ Out total_of(const aligned_vector<In, ITEMS> &row)
    {
        Out total = 0;
#pragma unroll
        for (In item : row.items)
            total += item;
        return total;
    }

    __device__ __forceinline__ Out reduce(const fragment *p, uint32_t) const
    {
        Out total = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            total += total_of(p->rows[r]);
        return total;
    }

    __device__ __forceinline__ void finish(const fragment &p, uint32_t first, Out row_start) const
    {
        const uint32_t own = first + threadIdx.x % 32 * ITEMS;
        const int remaining = static_cast<int>(job.count - own);
        Out *out = static_cast<Out *>(job.out), *target = out + own;
        Out starts[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const Out total = total_of(p.rows[r]);
            const Out inclusive = cells::warp_inclusive_scan(total, cells::plus{});
            starts[r] = row_start + inclusive - total;
            row_start += __shfl_sync(ALL_LANES, inclusive, 31);
        }
        const auto sums_of = [&](int r) {
            aligned_vector<Out, ITEMS> sums;
#pragma unroll
            for (int i = 0; i < ITEMS; i++) {
                sums.items[i] = starts[r] + (job.inclusive ? p.rows[r].items[i] : 0);
                starts[r] += p.rows[r].items[i];
            }
            return sums;
        };
        if (can_vectorise(out, first)) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                *reinterpret_cast<aligned_vector<Out, ITEMS> *>(target + r * ROW) = sums_of(r);
            return;
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const aligned_vector<Out, ITEMS> sums = sums_of(r);
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                if (r * ROW + i < remaining)
                    target[r * ROW + i] = sums.items[i];
        }
    }
};

template <int LANE_BYTES>
using narrow_sums = prefix_sums<uint32_t, uint32_t, LANE_BYTES>;
template <int LANE_BYTES>
using widening_sums = prefix_sums<uint32_t, uint64_t, LANE_BYTES>;
template <int LANE_BYTES>
using wide_sums = prefix_sums<uint64_t, uint64_t, LANE_BYTES>;

} // namespace

cells_status cells_cuda_scan(cells_context *ctx, const cells_scan_job *job)
{
    if (job->count == 0)
        return CELLS_OK;
    if (job->out_bytes == 4)
        return launch_device_scan<narrow_sums>(ctx, "a scan", *job, job->count, job->scratch);
    if (job->in_bytes == 4)
        return launch_device_scan<widening_sums>(ctx, "a scan", *job, job->count, job->scratch);
    return launch_device_scan<wide_sums>(ctx, "a scan", *job, job->count, job->scratch);
}
