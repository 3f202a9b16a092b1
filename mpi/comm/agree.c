#include "mpi/comm/agree.h"

#include <math.h>
#include <string.h>

void cells_hash_reals(uint64_t *hash, const double *values, int count)
{
    for (int k = 0; k < count; k++)
        cells_hash(hash, &(double){values[k] + 0.0}, sizeof(double));
}

void cells_hash_field(uint64_t *hash, const cells_field *field)
{
    const int32_t shape[] = {(int32_t)field->type, field->components, field->is_position};
    cells_hash(hash, shape, sizeof shape);
}

/* Gives all ranks the status, which is a failure, and the message of rank `root`. */
static cells_status broadcast_failure(const cells_comm *comm, int root, cells_status status)
{
    cells_saved_error error = {0};
    cells_save_error(comm->ctx, status, &error);
    TRY_MPI(comm->ctx, MPI_Bcast(&error, sizeof error, MPI_BYTE, root, comm->mpi));
    return cells_restore_error(comm->ctx, &error);
}

/* Every member is reduced by maximum. A value and its negation together give its range. */
typedef struct reduction {
    double first_failed; /* The rank is negated. */
    double hashes[CELLS_TOPICS][2];
    double record_capacity[2];
    double maxima[CELLS_CONSENSUS_MAXIMA];
} reduction;

/* Returns the failure of the lowest rank that has one. Sets `*disputed` to the first topic whose
 * hashes differ, or to CELLS_TOPICS. */
static cells_status reduce(cells_comm *comm, cells_status status, cells_consensus *consensus,
                           int *disputed)
{
    const double capacity = (double)comm->record_capacity.own;
    reduction r = {status == CELLS_OK ? -HUGE_VAL : -comm->rank,
                   .record_capacity = {capacity, -capacity}};
    for (int k = 0; k < CELLS_TOPICS; k++) {
        r.hashes[k][0] = (double)(consensus->hashes[k] >> 11); /* A double holds 53 bits. */
        r.hashes[k][1] = -r.hashes[k][0];
    }
    memcpy(r.maxima, consensus->maxima, sizeof r.maxima);
    comm->reductions++;
    TRY_MPI(comm->ctx, MPI_Allreduce(MPI_IN_PLACE, &r, (int)(sizeof r / sizeof r.first_failed),
                                     MPI_DOUBLE, MPI_MAX, comm->mpi));
    memcpy(consensus->maxima, r.maxima, sizeof r.maxima);
    comm->record_capacity.greatest = (size_t)r.record_capacity[0];
    comm->record_capacity.least = (size_t)-r.record_capacity[1];
    *disputed = 0;
    while (*disputed < CELLS_TOPICS && r.hashes[*disputed][0] == -r.hashes[*disputed][1])
        ++*disputed;
    return r.first_failed > -HUGE_VAL ? broadcast_failure(comm, (int)-r.first_failed, status)
                                      : status;
}

cells_status cells_agree(cells_context *ctx, MPI_Comm comm, cells_status status)
{
    /* A rank that could not even make its context must still take part. */
    cells_context stand_in = {.message = ""};
    if (!ctx) {
        status = FAIL(&stand_in, status == CELLS_OK ? CELLS_ERROR_ARGUMENT : status, "%s",
                      cells_error_message(NULL));
        ctx = &stand_in;
    }
    cells_comm borrowed;
    int disputed;
    TRY(cells_comm_borrow(ctx, comm, &borrowed));
    return reduce(&borrowed, status, &(cells_consensus){0}, &disputed);
}

cells_status cells_agree_on_value(cells_context *ctx, MPI_Comm mpi, int64_t value, const char *what)
{
    cells_comm borrowed;
    cells_consensus consensus = {0};
    int disputed;
    cells_hash(&consensus.hashes[CELLS_SAME_OPTIONS], &value, sizeof value);
    TRY(cells_comm_borrow(ctx, mpi, &borrowed));
    TRY(reduce(&borrowed, CELLS_OK, &consensus, &disputed));
    return disputed == CELLS_TOPICS
               ? CELLS_OK
               : FAIL(ctx, CELLS_ERROR_ARGUMENT, "the ranks disagree on %s", what);
}

cells_status cells_defer(cells_comm *comm, cells_status status)
{
    if (comm->deferred.status == CELLS_OK)
        cells_save_error(comm->ctx, status, &comm->deferred);
    return status;
}

/* Returns the oldest failure that the other ranks have yet to hear of, since later ones may follow
 * from it. */
static cells_status take_failure(cells_comm *comm, cells_status status)
{
    status = cells_first_failure(cells_restore_error(comm->ctx, &comm->deferred), status);
    comm->deferred.status = CELLS_OK;
    if (status != CELLS_OK && comm->ranks > 1)
        cells_set_message(comm->ctx, "rank %d: %s", comm->rank, comm->ctx->message);
    return status;
}

cells_status cells_comm_agree(cells_comm *comm, const char *call, cells_status status,
                              cells_consensus *consensus)
{
    static const char *const topics[CELLS_TOPICS] = {
        "which function to call", "the options, such as the cutoff and the skin", "the box",
        "the number, types or components of the fields", "the cuts"};
    cells_consensus blank = {0};
    consensus = consensus ? consensus : &blank;
    cells_hash(&consensus->hashes[CELLS_SAME_CALL], call, strlen(call));
    int disputed;
    TRY(reduce(comm, take_failure(comm, status), consensus, &disputed));
    if (disputed < CELLS_TOPICS)
        return FAIL(comm->ctx, CELLS_ERROR_ARGUMENT, "%s: the ranks disagree on %s",
                    disputed == CELLS_SAME_CALL ? "a collective call" : call, topics[disputed]);
    return status;
}
