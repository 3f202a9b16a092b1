/* These are the kernels beside the search, in the order in which they run. Each does nothing after
 * a search that has failed. */
#ifndef CELLS_CUDA_SEARCH_STEPS_CUH
#define CELLS_CUDA_SEARCH_STEPS_CUH

#include "kernels/cuda/search/images.cuh"

namespace cells_cuda::search
{

/* Takes the search's place for sparse queries, where there are no blocks and no tags. */
cells_status find_sparse_neighbours(cells_context *ctx, const cells_search_job *job);

/* Orders each row by ID, but for ties. Leaves a byte for each row in the job's scratch memory. */
cells_status sort_rows_by_id(cells_context *ctx, const cells_search_job *job,
                             const image_tags &tags);

/* Writes the shifts, distances and vectors that are wanted, and removes any tags. */
cells_status write_geometry(cells_context *ctx, const cells_search_job *job,
                            const image_plan &images);

/* Orders the ties, which needs their shifts. */
cells_status sort_ties(cells_context *ctx, const cells_search_job *job);

} // namespace cells_cuda::search

#endif
