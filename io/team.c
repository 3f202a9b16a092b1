#include "io/team.h"

#include <string.h>

#ifdef CELLS_WITH_MPI
#include "mpi/comm/agree.h"

/* With several ranks, returns the status of an MPI call. What follows it serves a team of one. */
#define IF_SEVERAL_RETURN(team, call) \
    if ((team)->ranks > 1)            \
    return cells_mpi_status((team)->ctx, call)

static cells_status join(cells_team *team, const void *address)
{
    MPI_Comm comm = *(const MPI_Comm *)address;
    TRY(cells_agree(team->ctx, comm, CELLS_OK));
    TRY_MPI(team->ctx, MPI_Comm_rank(comm, &team->rank));
    TRY_MPI(team->ctx, MPI_Comm_size(comm, &team->ranks));
    if (team->ranks == 1)
        return CELLS_OK;
    TRY_MPI(team->ctx, MPI_Comm_dup(comm, &team->comm));
    return cells_mpi_status(team->ctx, MPI_Comm_set_errhandler(team->comm, MPI_ERRORS_RETURN));
}

void cells_team_close(cells_team *team)
{
    if (team->ranks > 1)
        MPI_Comm_free(&team->comm);
}

cells_status cells_team_verdict(const cells_team *team, cells_status status)
{
    return team->ranks > 1 ? cells_agree(team->ctx, team->comm, status) : status;
}

/* Counting in items keeps the counts within an int. */
static int swap_items(const cells_team *team, size_t item_bytes, const void *from,
                      cells_portions sent, void *to, cells_portions received)
{
    MPI_Datatype item;
    MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    const int error = MPI_Alltoallv(from, sent.counts, sent.starts, item, to, received.counts,
                                    received.starts, item, team->comm);
    MPI_Type_free(&item);
    return error;
}
#else
#define IF_SEVERAL_RETURN(team, call) (void)(team)

static cells_status join(cells_team *team, const void *address)
{
    (void)address;
    return FAIL(team->ctx, CELLS_ERROR_UNAVAILABLE, "cells was built without MPI; give no comm");
}

void cells_team_close(cells_team *team)
{
    (void)team;
}

cells_status cells_team_verdict(const cells_team *team, cells_status status)
{
    (void)team;
    return status;
}
#endif

cells_status cells_team_open(cells_context *ctx, const void *comm, cells_team *team)
{
    *team = (cells_team){.ctx = ctx, .ranks = 1};
    if (comm)
        return join(team, comm);
    return ctx ? CELLS_OK : CELLS_ERROR_ARGUMENT;
}

cells_status cells_team_broadcast(const cells_team *team, void *data, size_t bytes)
{
    IF_SEVERAL_RETURN(team, MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, team->comm));
    (void)data, (void)bytes;
    return CELLS_OK;
}

cells_status cells_team_sum(const cells_team *team, int64_t *values, int count)
{
    IF_SEVERAL_RETURN(team,
                      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, team->comm));
    (void)values, (void)count;
    return CELLS_OK;
}

cells_status cells_team_max(const cells_team *team, int64_t *values, int count)
{
    IF_SEVERAL_RETURN(team,
                      MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, team->comm));
    (void)values, (void)count;
    return CELLS_OK;
}

cells_status cells_team_same(const cells_team *team, int64_t value, const char *what)
{
    int64_t extremes[] = {value, ~value};
    TRY(cells_team_max(team, extremes, 2));
    if (extremes[0] != ~extremes[1])
        return FAIL(team->ctx, CELLS_ERROR_ARGUMENT, "the ranks disagree on %s", what);
    return CELLS_OK;
}

static cells_status sum_up_to_here(const cells_team *team, int64_t *value)
{
    IF_SEVERAL_RETURN(team, MPI_Scan(MPI_IN_PLACE, value, 1, MPI_INT64_T, MPI_SUM, team->comm));
    (void)value;
    return CELLS_OK;
}

cells_status cells_team_sum_below(const cells_team *team, int64_t value, int64_t *sum)
{
    *sum = value;
    TRY(sum_up_to_here(team, sum));
    *sum -= value;
    return CELLS_OK;
}

cells_status cells_team_swap_counts(const cells_team *team, const int *sent, int *received)
{
    IF_SEVERAL_RETURN(team, MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, team->comm));
    *received = *sent;
    return CELLS_OK;
}

cells_status cells_team_swap(const cells_team *team, size_t item_bytes, const void *from,
                             cells_portions sent, void *to, cells_portions received)
{
    IF_SEVERAL_RETURN(team, swap_items(team, item_bytes, from, sent, to, received));
    (void)sent;
    if (*received.counts)
        memcpy(to, from, (size_t)*received.counts * item_bytes);
    return CELLS_OK;
}
