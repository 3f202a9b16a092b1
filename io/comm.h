/* A communicator holds the ranks that share a file. One rank needs no MPI, so the rest of io/ is
 * written once. Every function that takes a communicator is collective and works on host memory. */
#ifndef CELLS_IO_COMM_H
#define CELLS_IO_COMM_H

#include "core/hash.h"
#include "kernels/backend.h"
#include "kernels/common/shares.h"

#include <cells/io.h>

#ifdef CELLS_WITH_MPI
#include <mpi.h>
#endif

typedef struct cells_io_comm {
    cells_context *ctx;
    int rank, ranks;
    cells_saved_error deserted; /* It is set once some ranks have closed without the others. */
#ifdef CELLS_WITH_MPI
    MPI_Comm mpi; /* It is set only if there are several ranks. */
#endif
} cells_io_comm;

/* `mpi_comm` is the address of an MPI_Comm, or NULL. After a failure there is nothing to close. */
cells_status cells_io_comm_open(cells_context *ctx, const void *mpi_comm, cells_io_comm *comm);
void cells_io_comm_close(cells_io_comm *comm);

/* The result is CELLS_OK if every rank passes that. Otherwise it is the status, with the message,
 * of the lowest rank that failed. */
cells_status cells_io_reduce_status(const cells_io_comm *comm, cells_status status);

/* This wrapper lets static analysers see that a local failure stays a failure. */
static inline cells_status cells_io_agree(const cells_io_comm *comm, cells_status status)
{
    const cells_status agreed = cells_io_reduce_status(comm, status);
    return agreed == CELLS_OK ? status : agreed;
}

/* Begins a public call on a reader or writer, and fails unless all ranks are in the same one. If
 * some of them were `closing`, every later call fails at once, since those ranks are gone. */
cells_status cells_io_enter(cells_io_comm *comm, const char *call, bool closing);

/* These fold an argument into a hash for cells_io_agree_on_value. NULL counts as "", and -0 as 0.
 */
void cells_hash_text(uint64_t *hash, const char *text);
void cells_hash_box(uint64_t *hash, const cells_box *box);

/* Copies rank 0's bytes to the others. */
cells_status cells_io_broadcast(const cells_io_comm *comm, void *data, size_t bytes);

/* Replaces each of `count` values by its sum, or its maximum, over the ranks. */
cells_status cells_io_sum(const cells_io_comm *comm, int64_t *values, int count);
cells_status cells_io_max(const cells_io_comm *comm, int64_t *values, int count);

/* Fails on all ranks, naming `what`, unless all give the same value. */
cells_status cells_io_agree_on_value(const cells_io_comm *comm, int64_t value, const char *what);

/* Sums `value` over the lower ranks. */
cells_status cells_io_exclusive_sum(const cells_io_comm *comm, int64_t value, int64_t *sum);

/* The blocks say where the items for, or from, each rank lie in an array. */
typedef struct cells_rank_blocks {
    int *counts, *starts;
} cells_rank_blocks;

/* Tells each rank how many items the others have for it. */
cells_status cells_io_alltoall(const cells_io_comm *comm, const int *sent, int *received);

/* Sends each rank its block of `from`. */
cells_status cells_io_alltoallv(const cells_io_comm *comm, size_t item_bytes, const void *from,
                                cells_rank_blocks sent, void *to, cells_rank_blocks received);

#endif
