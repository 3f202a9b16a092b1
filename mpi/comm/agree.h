/* An agreement is one reduction that tells every rank whether all have succeeded, and whether all
 * were given the same arguments. A collective call does the work that can fail, then agrees, and
 * only then changes anything. */
#ifndef CELLS_MPI_COMM_AGREE_H
#define CELLS_MPI_COMM_AGREE_H

#include "core/hash.h"
#include "mpi/comm/comm.h"

/* All ranks must have the same of each of these. */
typedef enum cells_topic {
    CELLS_SAME_CALL,
    CELLS_SAME_OPTIONS,
    CELLS_SAME_BOX,
    CELLS_SAME_FIELDS,
    CELLS_SAME_CUTS,
    CELLS_TOPICS
} cells_topic;

enum {
    CELLS_CONSENSUS_MAXIMA = 13
};

/* A rank brings this to an agreement; it starts zeroed. Its size is the same in every call, so that
 * ranks in different calls get an error and do not hang. */
typedef struct cells_consensus {
    uint64_t hashes[CELLS_TOPICS];
    double maxima[CELLS_CONSENSUS_MAXIMA]; /* Each becomes the greatest over the ranks. */
} cells_consensus;

/* Folds numbers into a hash; 0 and -0 are the same. */
void cells_hash_reals(uint64_t *hash, const double *values, int count);

/* Folds in the type, the components and the kind of a field, but not its address. */
void cells_hash_field(uint64_t *hash, const cells_field *field);

/* Agrees on `status`, on a deferred failure, and on `consensus`, which may be NULL. `call` is the
 * public function's name. It is collective. */
cells_status cells_comm_agree(cells_comm *comm, const char *call, cells_status status,
                              cells_consensus *consensus);

/* Keeps a failure that only some ranks know of for the next agreement. Returns `status`. */
cells_status cells_defer(cells_comm *comm, cells_status status);

/* Fails on all ranks, naming `what`, unless all give the same value. It is collective. */
cells_status cells_agree_on_value(cells_context *ctx, MPI_Comm mpi, int64_t value,
                                  const char *what);

#endif
