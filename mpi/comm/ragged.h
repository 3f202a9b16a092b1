/* The rows of a ragged field go to the peers in two messages: their lengths, then their values. */
#ifndef CELLS_MPI_COMM_RAGGED_H
#define CELLS_MPI_COMM_RAGGED_H

#include "mpi/comm/messages.h"

typedef struct cells_ragged_transfer {
    const char *call;
    const cells_peers *peers;
    const cells_ragged *ragged;

    /* This lists the `kept` rows that stay on this rank, then those for each peer. It may be NULL
     * if no row is sent and all are kept in their order. */
    const int32_t *index;
    int64_t kept;
    cells_ragged_store *to;
} cells_ragged_transfer;

/* Appends to `to` the kept rows of the field's store, then the rows that the peers send. `status`
 * is the outcome of the caller's checks; after a failure there, only `call` is read. It is
 * collective and agreed, and overwrites the present record. */
cells_status cells_transfer_ragged(cells_messages *m, const cells_ragged_transfer *transfer,
                                   cells_status status);

#endif
