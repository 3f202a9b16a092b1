#include "io/comm.h"

#include <string.h>

#ifdef CELLS_WITH_MPI
#include "mpi/comm/agree.h"

/* With several ranks, this macro returns the status of an MPI call. The code after it serves a
 * single rank. */
#define IF_SEVERAL_RETURN(comm, call) \
    if ((comm)->ranks > 1)            \
    return cells_mpi_status((comm)->ctx, call)

static cells_status duplicate(cells_io_comm *comm, const void *address)
{
    MPI_Comm given = *(const MPI_Comm *)address;
    TRY(cells_agree(comm->ctx, given, CELLS_OK));
    TRY_MPI(comm->ctx, MPI_Comm_rank(given, &comm->rank));
    TRY_MPI(comm->ctx, MPI_Comm_size(given, &comm->ranks));
    if (comm->ranks == 1)
        return CELLS_OK;
    TRY_MPI(comm->ctx, MPI_Comm_dup(given, &comm->mpi));
    return cells_mpi_status(comm->ctx, MPI_Comm_set_errhandler(comm->mpi, MPI_ERRORS_RETURN));
}

void cells_io_comm_close(cells_io_comm *comm)
{
    if (comm->ranks > 1)
        MPI_Comm_free(&comm->mpi);
}

cells_status cells_io_reduce_status(const cells_io_comm *comm, cells_status status)
{
    return comm->ranks > 1 ? cells_agree(comm->ctx, comm->mpi, status) : status;
}

cells_status cells_io_agree_on_value(const cells_io_comm *comm, int64_t value, const char *what)
{
    return comm->ranks > 1 ? cells_agree_on_value(comm->ctx, comm->mpi, value, what) : CELLS_OK;
}

/* Counting in items keeps the counts within an int. */
static int alltoallv(const cells_io_comm *comm, size_t item_bytes, const void *from,
                     cells_rank_blocks sent, void *to, cells_rank_blocks received)
{
    MPI_Datatype item;
    MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    const int error = MPI_Alltoallv(from, sent.counts, sent.starts, item, to, received.counts,
                                    received.starts, item, comm->mpi);
    MPI_Type_free(&item);
    return error;
}
#else
#define IF_SEVERAL_RETURN(comm, call) (void)(comm)

static cells_status duplicate(cells_io_comm *comm, const void *address)
{
    (void)address;
    return FAIL(comm->ctx, CELLS_ERROR_UNAVAILABLE, "cells was built without MPI; give no comm");
}

void cells_io_comm_close(cells_io_comm *comm)
{
    (void)comm;
}

cells_status cells_io_reduce_status(const cells_io_comm *comm, cells_status status)
{
    (void)comm;
    return status;
}

cells_status cells_io_agree_on_value(const cells_io_comm *comm, int64_t value, const char *what)
{
    (void)comm, (void)value, (void)what;
    return CELLS_OK;
}
#endif

cells_status cells_io_comm_open(cells_context *ctx, const void *mpi_comm, cells_io_comm *comm)
{
    *comm = (cells_io_comm){.ctx = ctx, .ranks = 1};
    if (mpi_comm)
        return duplicate(comm, mpi_comm);
    return ctx ? CELLS_OK : CELLS_ERROR_ARGUMENT;
}

cells_status cells_io_enter(cells_io_comm *comm, const char *call, bool closing)
{
    TRY(cells_restore_error(comm->ctx, &comm->deserted));
    uint64_t hash = 0;
    cells_hash_text(&hash, call);
    const cells_status status =
        cells_io_agree_on_value(comm, (int64_t)hash, "which function to call");
    if (status != CELLS_ERROR_ARGUMENT)
        return status;
    int64_t any_closing = closing;
    TRY(cells_io_max(comm, &any_closing, 1));
    if (any_closing) {
        cells_set_message(comm->ctx, "%s: some have closed the file", comm->ctx->message);
        cells_save_error(comm->ctx, status, &comm->deserted);
    }
    return status;
}

void cells_hash_text(uint64_t *hash, const char *text)
{
    text = text ? text : "";
    cells_hash(hash, text, strlen(text) + 1);
}

void cells_hash_box(uint64_t *hash, const cells_box *box)
{
    for (int a = 0; a < 3; a++) {
        const double *vector = box->vectors[a];
        const double values[] = {vector[0] + 0.0, vector[1] + 0.0, vector[2] + 0.0,
                                 box->origin[a] + 0.0, box->periodic[a]};
        cells_hash(hash, values, sizeof values);
    }
}

cells_status cells_io_broadcast(const cells_io_comm *comm, void *data, size_t bytes)
{
    IF_SEVERAL_RETURN(comm, MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, comm->mpi));
    (void)data, (void)bytes;
    return CELLS_OK;
}

cells_status cells_io_sum(const cells_io_comm *comm, int64_t *values, int count)
{
    IF_SEVERAL_RETURN(comm,
                      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, comm->mpi));
    (void)values, (void)count;
    return CELLS_OK;
}

cells_status cells_io_max(const cells_io_comm *comm, int64_t *values, int count)
{
    IF_SEVERAL_RETURN(comm,
                      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, comm->mpi));
    (void)values, (void)count;
    return CELLS_OK;
}

static cells_status inclusive_sum(const cells_io_comm *comm, int64_t *value)
{
    IF_SEVERAL_RETURN(comm, MPI_Scan(MPI_IN_PLACE, value, 1, MPI_INT64_T, MPI_SUM, comm->mpi));
    (void)value;
    return CELLS_OK;
}

cells_status cells_io_exclusive_sum(const cells_io_comm *comm, int64_t value, int64_t *sum)
{
    *sum = value;
    TRY(inclusive_sum(comm, sum));
    *sum -= value;
    return CELLS_OK;
}

cells_status cells_io_alltoall(const cells_io_comm *comm, const int *sent, int *received)
{
    IF_SEVERAL_RETURN(comm, MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, comm->mpi));
    *received = *sent;
    return CELLS_OK;
}

cells_status cells_io_alltoallv(const cells_io_comm *comm, size_t item_bytes, const void *from,
                                cells_rank_blocks sent, void *to, cells_rank_blocks received)
{
    IF_SEVERAL_RETURN(comm, alltoallv(comm, item_bytes, from, sent, to, received));
    (void)sent;
    if (*received.counts)
        memcpy(to, from, (size_t)*received.counts * item_bytes);
    return CELLS_OK;
}
