#include "mpi/agree.h"
#include "mpi/domain.h"

#include <limits.h>
#include <math.h>
#include <string.h>

cells_status cells_mpi_status(cells_context *ctx, int error)
{
    if (error == MPI_SUCCESS)
        return CELLS_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return FAIL(ctx, CELLS_ERROR_MPI, "MPI failed: %s", text);
}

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
static cells_status share_failure(cells_context *ctx, MPI_Comm comm, int root, cells_status status)
{
    char shared[CELLS_MESSAGE_BYTES + 1] = {(char)status};
    memcpy(shared + 1, ctx->message, sizeof ctx->message);
    TRY_MPI(ctx, MPI_Bcast(shared, sizeof shared, MPI_BYTE, root, comm));
    return FAIL(ctx, (cells_status)shared[0], "%s", shared + 1);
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
    TRY(cells_check_communicator(ctx, comm));
    int rank, first;
    TRY_MPI(ctx, MPI_Comm_rank(comm, &rank));
    TRY_MPI(ctx, MPI_Allreduce(&(int){status == CELLS_OK ? INT_MAX : rank}, &first, 1, MPI_INT,
                               MPI_MIN, comm));
    return first == INT_MAX ? CELLS_OK : share_failure(ctx, comm, first, status);
}

cells_status cells_defer(cells_domain *domain, cells_status status)
{
    if (status != CELLS_OK && domain->deferred == CELLS_OK) {
        domain->deferred = status;
        memcpy(domain->deferred_message, domain->ctx->message, CELLS_MESSAGE_BYTES);
    }
    return status;
}

/* The oldest failure that the other ranks have yet to hear of: later ones may follow from it. */
static cells_status take_failure(cells_domain *domain, cells_status status)
{
    cells_stamp *stamp = &domain->halo.stamp;
    if (stamp->failure != CELLS_OK)
        status = FAIL(domain->ctx, stamp->failure, "a list build failed: %s", stamp->message);
    if (domain->deferred != CELLS_OK)
        status = FAIL(domain->ctx, domain->deferred, "%s", domain->deferred_message);
    stamp->failure = domain->deferred = CELLS_OK;
    if (status != CELLS_OK && domain->ranks > 1)
        cells_set_message(domain->ctx, "rank %d: %s", domain->rank, domain->ctx->message);
    return status;
}

/* Reduced by maximum. Where a value and its negation are both here, that gives its range. */
typedef struct tally {
    double first_failed; /* negated */
    double hashes[CELLS_TOPICS][2];
    double room[2];
    double maxima[CELLS_BALLOT_MAXIMA];
} tally;

cells_status cells_concur(cells_domain *domain, const char *call, cells_status status,
                          cells_ballot *ballot)
{
    static const char *const topics[CELLS_TOPICS] = {
        "which function to call", "the options, such as the cutoff and the skin", "the box",
        "the number, types or components of the fields", "the cuts"};
    cells_context *ctx = domain->ctx;
    cells_ballot blank = {{0}, {0}};
    ballot = ballot ? ballot : &blank;
    cells_hash(&ballot->hashes[CELLS_SAME_CALL], call, strlen(call));
    status = take_failure(domain, status);

    const double room = (double)domain->halo.room;
    tally t = {status == CELLS_OK ? -HUGE_VAL : -domain->rank, .room = {room, -room}};
    for (int k = 0; k < CELLS_TOPICS; k++) {
        t.hashes[k][0] = (double)(ballot->hashes[k] >> 11);
        t.hashes[k][1] = -t.hashes[k][0];
    }
    memcpy(t.maxima, ballot->maxima, sizeof t.maxima);
    domain->stats.reductions++;
    TRY_MPI(ctx, MPI_Allreduce(MPI_IN_PLACE, &t, (int)(sizeof t / sizeof t.first_failed),
                               MPI_DOUBLE, MPI_MAX, domain->comm));
    memcpy(ballot->maxima, t.maxima, sizeof t.maxima);
    domain->halo.greatest_room = (size_t)t.room[0];
    domain->halo.least_room = (size_t)-t.room[1];

    if (t.first_failed > -HUGE_VAL)
        return share_failure(ctx, domain->comm, (int)-t.first_failed, status);
    for (int k = 0; k < CELLS_TOPICS; k++)
        if (t.hashes[k][0] != -t.hashes[k][1])
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s: the ranks disagree on %s",
                        k == CELLS_SAME_CALL ? "a collective call" : call, topics[k]);
    return status;
}

cells_status cells_sum_over_ranks(cells_domain *domain, void *words, int64_t count)
{
    domain->stats.reductions++;
    return cells_mpi_status(domain->ctx, MPI_Allreduce(MPI_IN_PLACE, words, (int)count, MPI_INT64_T,
                                                       MPI_SUM, domain->comm));
}
