/* Entries are grouped by a small key: by destination, by receiver, or into interior and boundary.
 */
#ifndef CELLS_MPI_PARTITION_GROUPS_H
#define CELLS_MPI_PARTITION_GROUPS_H

#include "mpi/comm/scratch.h"

/* These runs of equal keys are in host memory. */
typedef struct cells_runs {
    int32_t count;
    const uint32_t *keys;
    const int32_t *ends;
} cells_runs;

/* Sorts `count` keys below `bound` in place, writes where each came from to `order`, and finds
 * their runs, which last until the pinned scratch is next used. Waits for the stream. */
cells_status cells_group_by_key(cells_scratch *scratch, uint32_t *keys, int64_t count,
                                int64_t bound, int32_t *order, cells_runs *runs);

static inline int64_t cells_run_length(const cells_runs *runs, int32_t run)
{
    return runs->ends[run] - (run ? runs->ends[run - 1] : 0);
}

#endif
