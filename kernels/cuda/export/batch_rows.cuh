/* The rows of a batch. A warp takes a few consecutive rows, one after another. A *step*
 * is the test of one image of one block. Counting a row saves each lane's results of the first 32
 * steps, which for most rows are all, and writing it turns those bits into entries. */
#ifndef CELLS_CUDA_EXPORT_BATCH_ROWS_CUH
#define CELLS_CUDA_EXPORT_BATCH_ROWS_CUH

#include "kernels/cuda/device/prefetch.cuh"
#include "kernels/cuda/export/batch_filter.cuh"

namespace cells_cuda::exporting
{

static_assert(CELLS_SAVED_HIT_WORDS == 32, "each lane saves one word");

/* An entry's `at` is its neighbour's place in the cell order, and its `code` that of the image. */
template <bool GEOMETRY>
struct batch_source {
    const cells_search_batch_job &job;
    const cells_batch_system *system;

    __device__ __forceinline__ cells_pair pair_of(queued_entry entry) const
    {
        cells_pair pair = pair_at(job, *system, entry.i, job.index.order[entry.at], entry.code);
        if (GEOMETRY)
            cells_measure_pair(&system->box, &job.centres.kept[entry.i], job.index.particles.kept,
                               &pair);
        return pair;
    }
};

/* Returns this lane's run of those around a centre. */
__device__ __forceinline__ cells_batch_run run_of_lane(const cells_batch_index &index,
                                                       const cells_batch_system &system,
                                                       const cells_fine_point &centre)
{
    const int lane = threadIdx.x % 32;
    if ((system.cells[0] | system.cells[1] | system.cells[2]) == 1)
        return {system.first, lane ? 0 : system.first + system.count};
    int32_t cell[3];
    for (int a = 0; a < 3; a++)
        cell[a] = cells_batch_cell(&system, centre.at[a], a);
    return lane < cells_batch_run_count(&system, cell)
               ? cells_batch_run_at(&index, &system, cell, lane)
               : cells_batch_run{0, 0};
}

template <pass PASS, typename Queue>
struct batch_row {
    const cells_search_batch_job &job;
    const batch_filter &filter;
    Queue &queue;
    batch_centre centre;
    unsigned saved; /* These are the lane's hits in the saved steps. */
    int steps;      /* So many steps have been saved, or recalled. */
    int32_t count;  /* This counts the lane's hits. */

    /* A step has its block's first place in the cell order, and its image's code. */
    struct step {
        int32_t first;
        uint32_t code;
    } recalled; /* This is the saved step that has this lane's number. */

    /* Each lane brings its hits, and the step that its number has among their bits. */
    __device__ __forceinline__ void push(unsigned hits, step own)
    {
        for (unsigned lanes; (lanes = __ballot_sync(ALL_LANES, hits)); hits &= hits - 1) {
            const int n = __ffs(hits) - 1;
            const int32_t at = __shfl_sync(ALL_LANES, own.first, n) + threadIdx.x % 32;
            queue.push(lanes, {centre.i, __shfl_sync(ALL_LANES, own.code, n), at});
        }
    }

    /* Takes the block of candidates from place `first` of the cell order on. */
    __device__ __forceinline__ void take_block(int32_t first, int32_t end, int listed)
    {
        const int lane = threadIdx.x % 32;
        const bool is_saved = steps + listed <= 32;
        if (PASS == pass::count || !is_saved) {
            const unsigned hits = test_block(job, filter, listed, centre, first + lane, end);
            if (PASS == pass::count) {
                saved |= is_saved ? hits << steps : 0;
                count += __popc(hits);
            } else {
                push(hits, {first, filter.images[lane].code});
            }
        } else if (lane >= steps) {
            recalled = {first, filter.images[lane - steps].code};
        }
        steps += is_saved ? listed : 0;
    }

    /* Each lane brings a run of the cell order. */
    __device__ __forceinline__ void take_runs(cells_batch_run own, int listed)
    {
        for (unsigned runs = __ballot_sync(ALL_LANES, own.begin < own.end); runs;
             runs &= runs - 1) {
            const int32_t begin = __shfl_sync(ALL_LANES, own.begin, __ffs(runs) - 1);
            const int32_t end = __shfl_sync(ALL_LANES, own.end, __ffs(runs) - 1);
#pragma unroll 1
            for (int32_t first = begin; first < end; first += 32)
                take_block(first, end, listed);
        }
    }
};

template <pass PASS>
__device__ __forceinline__ void prefetch_rows(const cells_search_batch_job &job, warp_rows rows)
{
    const int lane = threadIdx.x % 32, own = lane / 4;
    const int64_t i = int64_t{rows.first} + own;
    prefetch_to_l1_if(own < rows.count, &job.centres.fine[i]);
    prefetch_to_l1_if(own < rows.count, &job.centres.kept[i]);
    prefetch_to_l1_if(own < rows.count && PASS != pass::count, &job.target.offsets[i + 1]);
    prefetch_to_l1_if(own < rows.count && PASS != pass::count,
                      job.saved_hits + i * CELLS_SAVED_HIT_WORDS + lane % 4 * 8);
}

template <pass PASS>
__global__ void __launch_bounds__(32 * WARPS, PASS == pass::geometry ? 6 : 8)
    search_batch(const __grid_constant__ cells_search_batch_job job, int rows_each)
{
    __shared__ batch_filter filters[WARPS];
    await_previous_kernel();
    const int lane = threadIdx.x % 32;
    const warp_rows rows = rows_of_warp<PASS>(job.target, rows_each);
    prefetch_rows<PASS>(job, rows);
    batch_filter &filter = filters[warp_number()];
    batch_source<PASS == pass::geometry> source = {job, nullptr};
    entry_queue<PASS, decltype(source)> queue(job.target.arrays, source);
#pragma unroll 1
    for (int32_t i = rows.first; i < rows.first + rows.count; i++) {
        const cells_batch_system &system = job.index.systems[job.centres.kept[i].system];
        const bool is_new = &system != source.system;
        uint32_t *saved = job.saved_hits + int64_t{i} * CELLS_SAVED_HIT_WORDS + lane;
        if (PASS != pass::count)
            queue.begin_row(cells_slots_of(&job.target, i), is_new);
        source.system = &system;

        const cells_fine_point point = job.centres.fine[i];
        batch_row<PASS, decltype(queue)> row = {
            job, filter, queue, {i, {}}, PASS == pass::count ? 0 : *saved, 0, 0, {}};
        for (int a = 0; a < 3; a++)
            row.centre.biases[a] =
                0x80000000U - static_cast<uint32_t>(cells_window_start(&system, &point, a));
        const cells_batch_run run = run_of_lane(job.index, system, point);
        const int32_t images = system.images[0] * system.images[1] * system.images[2];
#pragma unroll 1
        for (int32_t n = 0; n < images; n += 32) {
            if (is_new || images > 32)
                filter.prepare(job, system, n);
            row.take_runs(run, min(images - n, 32));
        }

        if (PASS != pass::count) {
            row.push(row.saved, row.recalled);
            queue.end_row(cells_slots_of(&job.target, i));
            continue;
        }
        const int32_t count = warp_sum(row.count);
        *saved = row.saved;
        if (lane == 0)
            job.target.counts[i] = count;
    }
    if (PASS != pass::count)
        queue.drain();
}

} // namespace cells_cuda::exporting

#endif
