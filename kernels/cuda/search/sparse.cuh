/* Sparse queries share no candidates, and a tile's warp would take them one after the other. So
 * each gets a warp of its own, whose lanes test 32 nodes or 32 points at once. The passes are those
 * of the reference search, beside which this is compiled. */
#ifndef CELLS_CUDA_SEARCH_SPARSE_CUH
#define CELLS_CUDA_SEARCH_SPARSE_CUH

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/search/steps.cuh"
#include "kernels/cuda/search/tree_walk.cuh"
#include "kernels/cuda/search/warp_memory.cuh"
#include "kernels/reference/search.h"

namespace cells_cuda::search
{

struct sparse_row {
    const cells_search_job &job;
    cells_centre centre;
    cells_search_box box;
    int32_t *neighbours; /* It is null in the pass that counts. */
    int32_t count;

    __device__ void take_points(int32_t begin, int32_t end, const int32_t offset[3])
    {
        for (; begin < end && count <= CELLS_LONGEST_ROW; begin += 32) {
            const cells_point point = job.grid.points[min(begin + lane_number(), end - 1)];
            cells_pair pair;
            const bool listed = begin + lane_number() < end &&
                                lists(&job.grid, &centre, &box, point, offset, &pair);
            const unsigned hits = __ballot_sync(ALL_LANES, listed);
            const int64_t place = count + __popc(hits & lanes_before());
            if (listed && neighbours)
                neighbours[place * job.rows.stride] = point.index;
            count += __popc(hits);
        }
    }

    __device__ void take_tree(const cells_range &image)
    {
        for_each_leaf(job.grid, box, image.offset, [&](int32_t first) {
            take_points(first, min(first + 32, image.end), image.offset);
        });
    }
};

static __global__ void search_sparse(const __grid_constant__ cells_search_job job, bool writes)
{
    const int64_t t = blockIdx.x;
    await_previous_kernel();
    if (writes ? cells_has_failed(job.counters, &job.rows) : job.counters->halted != 0)
        return;
    const int32_t query = job.points[t].index;
    sparse_row row = {job, cells_centre_of(&job.centres, query), box_around(&job, t),
                      writes ? job.rows.neighbours + job.rows.offsets[query] : nullptr, 0};
    cells_walk walk;
    for (cells_begin_walk(&walk, &row.box); cells_next_pencil(&job.grid, &walk);)
        if (cells_is_tree(&job.grid))
            row.take_tree(walk.range);
        else
            row.take_points(walk.range.begin, walk.range.end, walk.range.offset);
    if (!writes && lane_number() == 0)
        publish_count(&job, t, row.count);
}

cells_status find_sparse_neighbours(cells_context *ctx, const cells_search_job *job)
{
    TRY(launch(ctx, "sparse search", search_sparse, {job->count, 32}, *job, false));
    if (!job->rows.offsets)
        return CELLS_OK;
    TRY(place_counted_rows(ctx, job));
    return launch(ctx, "sparse search", search_sparse, {job->count, 32}, *job, true);
}

} // namespace cells_cuda::search

#endif
