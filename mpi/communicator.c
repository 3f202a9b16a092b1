/* What needs only the caller's communicator: checking it, and sharing a node among its ranks. */
#include "mpi/domain.h"

#include <stdlib.h>
#include <unistd.h>

cells_status cells_check_communicator(cells_context *ctx, MPI_Comm comm)
{
    int started, ended, inter;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return FAIL(ctx, CELLS_ERROR_MPI, "MPI is not running: call MPI_Init first");
    if (comm == MPI_COMM_NULL)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    TRY_MPI(ctx, MPI_Comm_test_inter(comm, &inter));
    return inter ? FAIL(ctx, CELLS_ERROR_ARGUMENT, "an intercommunicator has no single group")
                 : CELLS_OK;
}

static cells_status place_on_node(cells_context *ctx, MPI_Comm comm, int *rank, int *ranks)
{
    TRY(cells_check_communicator(ctx, comm));
    MPI_Comm node;
    TRY_MPI(ctx, MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    MPI_Comm_rank(node, rank);
    MPI_Comm_size(node, ranks);
    return cells_mpi_status(ctx, MPI_Comm_free(&node));
}

/* Left to itself, OpenMP would give each rank of a node all the cores that it may run on. */
static void share_cores(cells_context *ctx, int ranks)
{
    const int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / ranks;
    if (ranks > 1 && !getenv("OMP_NUM_THREADS"))
        ctx->threads = cells_max(1, cells_min(share, ctx->threads));
}

cells_status cells_context_create_on(MPI_Comm comm, const cells_context_options *options,
                                     cells_context **ctx)
{
    /* Whatever fails here fails again below, where there is a context to hold the message. */
    cells_context none = {.message = ""};
    int rank = 0, ranks = 1;
    place_on_node(&none, comm, &rank, &ranks);
    cells_context_options own = {0};
    if (options &&
        cells_read_sized(&none, "cells_context_options", options, &own, sizeof own) == CELLS_OK &&
        own.backend != CELLS_BACKEND_CPU && !own.set_device && cells_device_count() > 0) {
        own.set_device = true;
        own.device = rank % cells_device_count();
        options = &own;
    }
    const cells_status status = cells_context_create(options, ctx);
    if (ctx && status == CELLS_OK && own.threads == 0)
        share_cores(*ctx, ranks);
    return cells_agree(ctx ? *ctx : NULL, comm, status);
}
