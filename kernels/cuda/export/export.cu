/* These functions choose and launch the kernels that count or write an export's rows. */
#include "kernels/cuda/export/batch_rows.cuh"
#include "kernels/cuda/export/list_rows.cuh"

#include <algorithm>

using namespace cells_cuda::exporting;

/* A warp takes about so many entries of a list. With 600, an H100 needs a fifth longer. */
constexpr int64_t WARP_ENTRIES = 192;

static pass pass_of(const cells_export_target &target)
{
    return target.counts                           ? pass::count
           : cells_wants_geometry(&target.arrays)  ? pass::geometry
           : target.arrays.index_type == CELLS_I64 ? pass::wide
                                                   : pass::narrow;
}

/* A warp takes up to `most` rows, if there are enough to fill the GPU with that. */
template <typename Job>
static cells_status launch_rows(cells_context *ctx, const char *name, void (*kernel)(Job, int),
                                const Job &job, int64_t most)
{
    const int64_t rows = job.target.rows, warps = int64_t{device_of(ctx).multiprocessors} * 64;
    const auto each =
        static_cast<int>(std::clamp<int64_t>(std::min(rows / warps, most), 1, MOST_WARP_ROWS));
    return launch(ctx, name, kernel, {blocks_for(rows, WARPS * each), 32 * WARPS}, job, each);
}

cells_status cells_cuda_export_rows(cells_context *ctx, const cells_export_rows_job *job)
{
    const pass kind = pass_of(job->target);
    const auto kernel = kind == pass::count    ? export_rows<pass::count, true>
                        : job->filter          ? export_rows<pass::geometry, true>
                        : kind == pass::narrow ? export_rows<pass::narrow, false>
                        : kind == pass::wide   ? export_rows<pass::wide, false>
                                               : export_rows<pass::geometry, false>;
    const int64_t most = WARP_ENTRIES * job->rows.count / (job->rows.entries + 1);
    return launch_rows(ctx, "the export of a list", kernel, *job, most);
}

cells_status cells_cuda_search_batch(cells_context *ctx, const cells_search_batch_job *job)
{
    const pass kind = pass_of(job->target);
    const auto kernel = kind == pass::count    ? search_batch<pass::count>
                        : kind == pass::narrow ? search_batch<pass::narrow>
                        : kind == pass::wide   ? search_batch<pass::wide>
                                               : search_batch<pass::geometry>;
    return launch_rows(ctx, "the search of a batch", kernel, *job, MOST_WARP_ROWS);
}
