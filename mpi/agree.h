/* Agreement: one reduction that tells every rank whether all have succeeded, and whether all were
 * given the same arguments. A collective call does its fallible work, then agrees, then commits. */
#ifndef CELLS_MPI_AGREE_H
#define CELLS_MPI_AGREE_H

#include "core/hash.h"
#include "kernels/backend.h"

#include <cells/domain.h>

/* Returns from the calling function if an MPI call fails. */
#define TRY_MPI(ctx, call) TRY(cells_mpi_status(ctx, call))
cells_status cells_mpi_status(cells_context *ctx, int error);

/* For steps that must run whatever has failed before them. */
static inline cells_status cells_first_failure(cells_status first, cells_status second)
{
    return first != CELLS_OK ? first : second;
}

/* Makes `call` unless `status` is a failure already, and keeps its outcome there. */
#define THEN(status, call) ((status) = (status) == CELLS_OK ? (call) : (status))

/* What all ranks must have the same of. */
typedef enum cells_topic {
    CELLS_SAME_CALL,
    CELLS_SAME_OPTIONS,
    CELLS_SAME_BOX,
    CELLS_SAME_FIELDS,
    CELLS_SAME_CUTS,
    CELLS_TOPICS
} cells_topic;

enum {
    CELLS_BALLOT_MAXIMA = 13
};

/* Starts zeroed. Every ballot has one size, so that ranks in different calls get an error too. */
typedef struct cells_ballot {
    uint64_t hashes[CELLS_TOPICS];
    double maxima[CELLS_BALLOT_MAXIMA]; /* each becomes the greatest over the ranks */
} cells_ballot;

/* Folds numbers into a hash; 0 and -0 are the same. */
void cells_hash_reals(uint64_t *hash, const double *values, int count);

/* Folds in what ranks must share of a field, which is not where it lies. */
void cells_hash_field(uint64_t *hash, const cells_field *field);

/* Agrees on `status`, on a failure that the domain has kept since it last agreed, and on `ballot`,
 * which may be NULL. `call` is the public function's name. Collective. */
cells_status cells_concur(cells_domain *domain, const char *call, cells_status status,
                          cells_ballot *ballot);

/* Keeps a failure that only some ranks know of for the next cells_concur. Returns `status`. */
cells_status cells_defer(cells_domain *domain, cells_status status);

/* Sums 64-bit integers in host memory over all ranks. Collective. */
cells_status cells_sum_over_ranks(cells_domain *domain, void *words, int64_t count);

#endif
