/* The export of a list. A warp takes a few consecutive rows. Its lanes first fetch one row's bounds
 * each, and then work through the rows together, with an entry for each lane. */
#ifndef CELLS_CUDA_EXPORT_LIST_ROWS_CUH
#define CELLS_CUDA_EXPORT_LIST_ROWS_CUH

#include "kernels/cuda/device/prefetch.cuh"
#include "kernels/cuda/export/queue.cuh"

namespace cells_cuda::exporting
{

/* An entry's `at` is its index in the list. */
template <bool GEOMETRY>
struct list_source {
    const cells_export_rows_job &job;

    __device__ __forceinline__ cells_pair pair_of(queued_entry entry) const
    {
        const cells_coarse_point centre = cells_coarse_centre(&job, entry.i);
        cells_pair pair = {};
        cells_read_entry(&job, &centre, entry.at, &pair);
        if (GEOMETRY)
            cells_measure_pair(&job.grid.frame.box, &job.centres[entry.i], job.points, &pair);
        return pair;
    }
};

struct list_row {
    int32_t i, length;
    int64_t at; /* The row begins at this index of the list. */
    cells_slots slots;

    __device__ list_row of_lane(int lane) const
    {
        const auto from = [lane](auto value) { return __shfl_sync(ALL_LANES, value, lane); };
        return {from(i), from(length), from(at), {from(slots.first), from(slots.count)}};
    }
};

/* Four lanes fetch each row, and ask for its first lines. */
template <pass PASS>
__device__ __forceinline__ list_row fetch_row(const cells_export_rows_job &job, warp_rows rows)
{
    const int lane = threadIdx.x % 32, own = lane % MOST_WARP_ROWS;
    list_row row = {};
    if (own >= rows.count)
        return row;
    row.i = rows.first + own;
    row.length = job.rows.counts[row.i];
    row.at = job.rows.offsets[row.i];
    if (PASS != pass::count)
        row.slots = cells_slots_of(&job.target, row.i);
    const int ahead = lane / MOST_WARP_ROWS * 32;
    prefetch_to_l1_if(job.rows.stride == 1 && ahead < row.length,
                      job.rows.neighbours + row.at + ahead);
    return row;
}

template <pass PASS, bool FILTER>
__global__ void __launch_bounds__(32 * WARPS)
    export_rows(const __grid_constant__ cells_export_rows_job job, int rows_each)
{
    await_previous_kernel();
    const int lane = threadIdx.x % 32;
    const warp_rows rows = rows_of_warp<PASS>(job.target, rows_each);
    const list_row fetched = fetch_row<PASS>(job, rows);
    const list_source<PASS == pass::geometry> source = {job};
    entry_queue<PASS, decltype(source)> queue(job.target.arrays, source);
#pragma unroll 1
    for (int r = 0; r < rows.count; r++) {
        const list_row row = fetched.of_lane(r);
        if (PASS != pass::count)
            queue.begin_row(row.slots, false);
        int32_t count = 0;
#pragma unroll 1
        for (int32_t begin = 0; begin < row.length; begin += 32) {
            const queued_entry entry = {row.i, 0, row.at + int64_t{begin + lane} * job.rows.stride};
            if (!FILTER) {
                queue.push(min(row.length - begin, 32), lane, entry);
                continue;
            }
            bool kept = begin + lane < row.length;
            if (kept) {
                const cells_pair pair = list_source<true>{job}.pair_of(entry);
                kept = cells_passes_filter(&job, row.i, pair.j, pair.distance_squared);
            }
            const unsigned lanes = __ballot_sync(ALL_LANES, kept);
            count += __popc(lanes);
            if (PASS != pass::count)
                queue.push(lanes, entry);
        }
        if (PASS != pass::count)
            queue.end_row(row.slots);
        else if (lane == 0)
            job.target.counts[row.i] = count;
    }
    if (PASS != pass::count)
        queue.drain();
}

} // namespace cells_cuda::exporting

#endif
