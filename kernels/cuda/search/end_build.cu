/* The end of a build. One block reports the counters, and empties the rows if they have failed. */
#include "kernels/common/search.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/search/hints.cuh"

constexpr int THREADS = 256;

static __global__ void end_build(const __grid_constant__ cells_end_build_job job)
{
    await_previous_kernel();
    cells_build_counters &counters = *job.counters;
    const bool failed = cells_has_failed(&counters, &job.rows);
    __syncthreads();
    if (threadIdx.x == 0) {
        counters.search_hints.words[cells_cuda::search::HINT_LONGEST_ROW] = counters.longest;
        counters.search_hints.words[cells_cuda::search::HINT_ENTRIES] = counters.entries;
        cells_report_counters(&job, failed);
    }
    for (int64_t k = threadIdx.x; failed && k < job.count; k += THREADS)
        cells_empty_row(&job.rows, k);
}

cells_status cells_cuda_end_build(cells_context *ctx, const cells_end_build_job *job)
{
    return launch(ctx, "the end of a build", end_build, {1, THREADS}, *job);
}
