/* The ranks that share a file. A team of one needs no MPI, so the rest of io/ is written once.
 * Every function that takes a team is collective, and all memory is the host's. */
#ifndef CELLS_IO_TEAM_H
#define CELLS_IO_TEAM_H

#include "kernels/backend.h"
#include "kernels/common/shares.h"

#include <cells/io.h>

#ifdef CELLS_WITH_MPI
#include <mpi.h>
#endif

typedef struct cells_team {
    cells_context *ctx;
    int rank, ranks;
#ifdef CELLS_WITH_MPI
    MPI_Comm comm; /* only with several ranks */
#endif
} cells_team;

/* `comm` is the address of an MPI_Comm, or NULL. After a failure there is nothing to close. */
cells_status cells_team_open(cells_context *ctx, const void *comm, cells_team *team);
void cells_team_close(cells_team *team);

/* CELLS_OK if every rank passes it; otherwise the status and message of the lowest that failed. */
cells_status cells_team_verdict(const cells_team *team, cells_status status);

/* The same, written so that analysers see that a failure stays one. */
static inline cells_status cells_team_agree(const cells_team *team, cells_status status)
{
    const cells_status agreed = cells_team_verdict(team, status);
    return agreed == CELLS_OK ? status : agreed;
}

/* Copies rank 0's bytes to the others. */
cells_status cells_team_broadcast(const cells_team *team, void *data, size_t bytes);

/* Replaces each of `count` values by its sum, or its maximum, over the ranks. */
cells_status cells_team_sum(const cells_team *team, int64_t *values, int count);
cells_status cells_team_max(const cells_team *team, int64_t *values, int count);

/* Fails on all ranks, naming `what`, unless all give the same value. */
cells_status cells_team_same(const cells_team *team, int64_t value, const char *what);

/* The sum of `value` over the lower ranks. */
cells_status cells_team_sum_below(const cells_team *team, int64_t value, int64_t *sum);

/* Where the items for, or from, each rank lie in an array. */
typedef struct cells_portions {
    int *counts, *starts;
} cells_portions;

/* Tells each rank how many items the others have for it. */
cells_status cells_team_swap_counts(const cells_team *team, const int *sent, int *received);

/* Sends each rank its portion of `from`. */
cells_status cells_team_swap(const cells_team *team, size_t item_bytes, const void *from,
                             cells_portions sent, void *to, cells_portions received);

#endif
