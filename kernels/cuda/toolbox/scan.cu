/* Prefix sums in one pass; see rounds.cuh. Each warp takes consecutive rows of a tile, and in a row
 * each lane has the items of one 16-byte store. */
#include "kernels/cuda/toolbox/rounds.cuh"

namespace
{

template <typename T, int COUNT>
struct alignas(sizeof(T) * COUNT) packet {
    T items[COUNT];
};

template <typename In, typename Out, int LANE_BYTES>
struct prefix_sums {
    using sum = Out;
    static constexpr int ITEMS = 16 / sizeof(Out), ROW = 32 * ITEMS;
    static constexpr int ROWS = LANE_BYTES / 16, LANE_ITEMS = ROWS * ITEMS;

    struct piece {
        packet<In, ITEMS> rows[ROWS];
    };

    cells_scan_job job;

    /* Whether the warp can reach all its part of an array in packets. */
    template <typename T>
    __device__ bool is_packed(const T *array, uint32_t first) const
    {
        return first + ROWS * ROW <= static_cast<uint32_t>(job.count) &&
               reinterpret_cast<uintptr_t>(array) % sizeof(packet<T, ITEMS>) == 0;
    }

    __device__ __forceinline__ piece load(uint32_t first) const
    {
        const uint32_t own = first + threadIdx.x % 32 * ITEMS;
        const int left = static_cast<int>(job.count - own);
        const In *in = static_cast<const In *>(job.in), *source = in + own;
        piece p;
        if (is_packed(in, first)) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                p.rows[r] = *reinterpret_cast<const packet<In, ITEMS> *>(source + r * ROW);
            return p;
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                p.rows[r].items[i] = r * ROW + i < left ? source[r * ROW + i] : 0;
        return p;
    }

    static __device__ __forceinline__ Out total_of(const packet<In, ITEMS> &row)
    {
        Out total = 0;
#pragma unroll
        for (In item : row.items)
            total += item;
        return total;
    }

    __device__ __forceinline__ Out count(const piece *p, uint32_t) const
    {
        Out total = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            total += total_of(p->rows[r]);
        return total;
    }

    __device__ __forceinline__ void finish(const piece &p, uint32_t first, Out row_start) const
    {
        const uint32_t own = first + threadIdx.x % 32 * ITEMS;
        const int left = static_cast<int>(job.count - own);
        Out *out = static_cast<Out *>(job.out), *target = out + own;
        Out starts[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const Out total = total_of(p.rows[r]);
            const Out so_far = cells::warp_inclusive_scan(total, cells::plus{});
            starts[r] = row_start + so_far - total;
            row_start += __shfl_sync(ALL_LANES, so_far, 31);
        }
        const auto sums_of = [&](int r) {
            packet<Out, ITEMS> sums;
#pragma unroll
            for (int i = 0; i < ITEMS; i++) {
                sums.items[i] = starts[r] + (job.inclusive ? p.rows[r].items[i] : 0);
                starts[r] += p.rows[r].items[i];
            }
            return sums;
        };
        if (is_packed(out, first)) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                *reinterpret_cast<packet<Out, ITEMS> *>(target + r * ROW) = sums_of(r);
            return;
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const packet<Out, ITEMS> sums = sums_of(r);
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                if (r * ROW + i < left)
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
        return launch_rounds<narrow_sums>(ctx, "a scan", *job, job->count, job->scratch);
    if (job->in_bytes == 4)
        return launch_rounds<widening_sums>(ctx, "a scan", *job, job->count, job->scratch);
    return launch_rounds<wide_sums>(ctx, "a scan", *job, job->count, job->scratch);
}
