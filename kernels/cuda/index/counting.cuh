/* Binning by counting the points of each cell, which takes about 5% off a rebuild. */
#ifndef CELLS_CUDA_INDEX_COUNTING_CUH
#define CELLS_CUDA_INDEX_COUNTING_CUH

#include "kernels/backend.h"

/* These are the words of cells_index_hints. */
enum {
    HINT_UNSORTED,     /* Neighbours in the caller's arrays are mostly not neighbours in space. */
    HINT_CELL_OVERFLOW /* A cell held too many points to be put in order by counting. */
};

/* So few points stay in the cache in any order. More can be counted only while they are nearly
 * sorted, since the counts are otherwise reached at random. */
constexpr int64_t CACHED_POINTS = 400000;

/* The points of each cell form a linked list, which ends only by its count. */
struct cell_lists {
    int32_t *counts; /* It has 4 more entries than there are cells, and is zero between builds. */
    int32_t *heads;  /* The link after point k is in the job's keys, at k. */
};

/* Does as make_keys. With `lists`, it keeps no keys, but adds each point to its cell's list. */
cells_status cells_cuda_make_keys_or_lists(cells_context *ctx, const cells_make_keys_job *job,
                                           cell_lists lists);

/* Builds the index of a job with a dense table. A cell with more than `most_in_cell` points halts
 * the build, and its points are then in any order. After a failure the counts may not be zero. */
cells_status cells_cuda_build_index_by_counting(cells_context *ctx,
                                                const cells_build_index_job *job, cell_lists lists,
                                                int32_t most_in_cell);

#endif
