#include "mpi/comm/node.h"
#include "mpi/comm/comm.h"
#include "src/args/check.h"

#include <stdlib.h>
#include <unistd.h>

static cells_status find_rank_on_node(cells_context *ctx, MPI_Comm comm, int *rank, int *ranks)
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

/* A stream belongs to the device that was current when the caller made it, so that device stays.
 * Only NULL, cudaStreamLegacy and cudaStreamPerThread, which are 0 to 2, serve any device. */
int cells_device_in_turn(const cells_context_options *options, int rank, int devices)
{
    const bool has_own_stream = (uintptr_t)options->stream > 2;
    return options->set_device || has_own_stream || devices == 0 ? -1 : rank % devices;
}

cells_status cells_context_create_on(MPI_Comm comm, const cells_context_options *options,
                                     cells_context **ctx)
{
    /* Whatever fails here fails again below, where there is a context to hold the message. */
    cells_context none = {.message = ""};
    int rank = 0, ranks = 1;
    find_rank_on_node(&none, comm, &rank, &ranks);
    cells_context_options own = {0};
    if (options &&
        cells_read_sized(&none, "cells_context_options", options, &own, sizeof own) == CELLS_OK &&
        own.backend != CELLS_BACKEND_CPU) {
        const int device = cells_device_in_turn(&own, rank, cells_device_count());
        if (device >= 0) {
            own.set_device = true;
            own.device = device;
            options = &own;
        }
    }
    const cells_status status = cells_context_create(options, ctx);
    if (ctx && status == CELLS_OK && own.threads == 0)
        share_cores(*ctx, ranks);
    return cells_agree(ctx ? *ctx : NULL, comm, status);
}
