/* A cells_comm is the library's own duplicate of the caller's communicator, with the state that all
 * traffic on it shares. */
#ifndef CELLS_MPI_COMM_COMM_H
#define CELLS_MPI_COMM_COMM_H

#include "mpi/comm/scratch.h"

#include <cells/domain.h>

/* Returns from the calling function if an MPI call fails. */
#define TRY_MPI(ctx, call) TRY(cells_mpi_status(ctx, call))
cells_status cells_mpi_status(cells_context *ctx, int error);

/* Makes `call` unless `status` is a failure already, and keeps its outcome there. A collective call
 * uses this where TRY would return before the other ranks have heard of the failure. */
#define THEN(status, call) ((status) = (status) == CELLS_OK ? (call) : (status))

/* Combines the outcomes of two steps, of which the second must run even if the first has failed. */
static inline cells_status cells_first_failure(cells_status first, cells_status second)
{
    return first != CELLS_OK ? first : second;
}

typedef struct cells_comm {
    cells_context *ctx;
    MPI_Comm mpi;
    int rank, ranks;

    cells_scratch scratch;
    cells_buffer requests; /* The host holds a receive and a send for each peer. */

    /* This is "forward" or "reverse" between the two halves of a halo exchange, or else NULL. */
    const char *exchange_under_way;

    /* Only some ranks know of this failure, until the next agreement. */
    cells_saved_error deferred;

    /* This rank's message buffers hold `own` bytes for each ghost. Every agreement also finds the
     * range of that over the ranks, so that an exchange knows what its peers can receive. */
    struct {
        size_t own, least, greatest;
    } record_capacity;

    int64_t messages, bytes, reductions; /* These count this rank's traffic. */
} cells_comm;

/* Fails unless MPI is running and `mpi` is an intracommunicator. */
cells_status cells_check_communicator(cells_context *ctx, MPI_Comm mpi);

/* Describes a communicator without duplicating it. Such a cells_comm can only agree and sum. */
cells_status cells_comm_borrow(cells_context *ctx, MPI_Comm mpi, cells_comm *comm);

/* These duplicate a communicator, and free the duplicate. Both are collective. */
cells_status cells_comm_init(cells_context *ctx, MPI_Comm mpi, cells_comm *comm);
void cells_comm_free(cells_comm *comm);

size_t cells_comm_bytes(const cells_comm *comm);

/* Fails while a halo exchange is under way. */
cells_status cells_check_idle(const cells_comm *comm);

/* Reserves the requests for this many peers. A failure leaves those that there were. */
cells_status cells_reserve_requests(cells_comm *comm, int peers);

/* Sums 64-bit integers in host memory over all ranks. It is collective. */
cells_status cells_sum_over_ranks(cells_comm *comm, void *words, int64_t count);

#endif
