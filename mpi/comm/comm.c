#include "mpi/comm/comm.h"

#define BUFFERS(c) &(c)->requests, &(c)->scratch.host, &(c)->scratch.device, &(c)->scratch.pinned

cells_status cells_mpi_status(cells_context *ctx, int error)
{
    if (error == MPI_SUCCESS)
        return CELLS_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return FAIL(ctx, CELLS_ERROR_MPI, "MPI failed: %s", text);
}

cells_status cells_check_communicator(cells_context *ctx, MPI_Comm mpi)
{
    int started, ended, inter;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return FAIL(ctx, CELLS_ERROR_MPI, "MPI is not running: call MPI_Init first");
    if (mpi == MPI_COMM_NULL)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    TRY_MPI(ctx, MPI_Comm_test_inter(mpi, &inter));
    return inter ? FAIL(ctx, CELLS_ERROR_ARGUMENT, "an intercommunicator has no single group")
                 : CELLS_OK;
}

cells_status cells_comm_borrow(cells_context *ctx, MPI_Comm mpi, cells_comm *comm)
{
    *comm = (cells_comm){
        .ctx = ctx,
        .mpi = mpi,
        .scratch = {ctx, .host.space = CELLS_SPACE_HOST, .pinned.space = CELLS_SPACE_PINNED},
        .requests.space = CELLS_SPACE_HOST};
    TRY(cells_check_communicator(ctx, mpi));
    TRY_MPI(ctx, MPI_Comm_rank(mpi, &comm->rank));
    return cells_mpi_status(ctx, MPI_Comm_size(mpi, &comm->ranks));
}

cells_status cells_comm_init(cells_context *ctx, MPI_Comm mpi, cells_comm *comm)
{
    TRY(cells_comm_borrow(ctx, mpi, comm));
    TRY_MPI(ctx, MPI_Comm_dup(mpi, &comm->mpi));
    MPI_Comm_set_errhandler(comm->mpi, MPI_ERRORS_RETURN);
    return CELLS_OK;
}

void cells_comm_free(cells_comm *comm)
{
    RELEASE_BUFFERS(comm->ctx, BUFFERS(comm));
    MPI_Comm_free(&comm->mpi);
}

size_t cells_comm_bytes(const cells_comm *comm)
{
    return BYTES_OF_BUFFERS(BUFFERS(comm));
}

cells_status cells_check_idle(const cells_comm *comm)
{
    if (!comm->exchange_under_way)
        return CELLS_OK;
    return FAIL(comm->ctx, CELLS_ERROR_STALE,
                "a halo exchange is under way: call cells_halo_%s_end first",
                comm->exchange_under_way);
}

cells_status cells_reserve_requests(cells_comm *comm, int peers)
{
    return cells_extend(comm->ctx, &comm->requests, 2 * (size_t)peers * sizeof(MPI_Request));
}

cells_status cells_sum_over_ranks(cells_comm *comm, void *words, int64_t count)
{
    comm->reductions++;
    return cells_mpi_status(
        comm->ctx, MPI_Allreduce(MPI_IN_PLACE, words, (int)count, MPI_INT64_T, MPI_SUM, comm->mpi));
}
