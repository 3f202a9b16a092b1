#include "mpi/peers.h"
#include "mpi/domain.h"

#include <stdlib.h>

cells_status cells_add_peer(cells_context *ctx, cells_peers *peers, cells_peer peer)
{
    TRY(cells_extend(ctx, &peers->list, (size_t)(peers->count + 1) * sizeof peer));
    cells_peer_list(peers)[peers->count++] = peer;
    return CELLS_OK;
}

static int by_rank(const void *a, const void *b)
{
    return ((const cells_peer *)a)->rank - ((const cells_peer *)b)->rank;
}

/* Orders the list by rank, and joins the two entries of a rank that was named and has answered. */
static void merge(cells_peers *peers)
{
    cells_peer *list = cells_peer_list(peers);
    if (peers->count > 1)
        qsort(list, (size_t)peers->count, sizeof *list, by_rank);
    int kept = 0;
    for (int p = 0; p < peers->count; p++) {
        if (kept && list[kept - 1].rank == list[p].rank) {
            list[kept - 1].sent += list[p].sent;
            list[kept - 1].received += list[p].received;
        } else {
            list[kept++] = list[p];
        }
    }
    peers->count = kept;
}

/* Takes one greeting, if there is one. It is taken even when it cannot be kept. */
static cells_status listen(cells_domain *domain, cells_peers *peers, cells_status *status)
{
    int arrived;
    MPI_Status from;
    TRY_MPI(domain->ctx, MPI_Iprobe(MPI_ANY_SOURCE, CELLS_TAG_MEET, domain->comm, &arrived, &from));
    if (!arrived)
        return CELLS_OK;
    cells_peer peer = {.rank = from.MPI_SOURCE};
    TRY_MPI(domain->ctx, MPI_Recv(&peer.received, 1, MPI_INT64_T, peer.rank, CELLS_TAG_MEET,
                                  domain->comm, MPI_STATUS_IGNORE));
    if (*status == CELLS_OK)
        *status = cells_add_peer(domain->ctx, peers, peer);
    return CELLS_OK;
}

/* No rank knows who will write to it. But a synchronous send ends only once it has been received,
 * so when every rank has seen its own sends end and entered a barrier, nothing is left to come. */
cells_status cells_meet_peers(cells_domain *domain, cells_peers *peers, cells_status status)
{
    cells_context *ctx = domain->ctx;
    if (status == CELLS_OK)
        status = cells_reserve_requests(domain, peers->count);
    if (status == CELLS_OK)
        status = cells_reserve(ctx, &domain->notes, (size_t)peers->count * sizeof(int64_t));
    const int named = status == CELLS_OK ? peers->count : 0;
    MPI_Request *requests = domain->messages.requests.data, barrier;
    int64_t *counts = domain->notes.data; /* a copy, since the list moves as it grows */
    for (int p = 0; p < named; p++) {
        counts[p] = cells_peer_list(peers)[p].sent;
        TRY_MPI(ctx, MPI_Issend(&counts[p], 1, MPI_INT64_T, cells_peer_list(peers)[p].rank,
                                CELLS_TAG_MEET, domain->comm, &requests[p]));
    }
    domain->stats.messages += named;
    domain->stats.bytes += named * (int64_t)sizeof *counts;
    domain->stats.reductions++;

    for (int sent = named == 0; !sent;) {
        TRY(listen(domain, peers, &status));
        TRY_MPI(ctx, MPI_Testall(named, requests, &sent, MPI_STATUSES_IGNORE));
    }
    TRY_MPI(ctx, MPI_Ibarrier(domain->comm, &barrier));
    for (int over = 0; !over;) {
        TRY(listen(domain, peers, &status));
        TRY_MPI(ctx, MPI_Test(&barrier, &over, MPI_STATUS_IGNORE));
    }
    TRY(status);
    merge(peers);
    return cells_reserve_requests(domain, peers->count);
}

cells_status cells_swap_with_peers(cells_domain *domain, const cells_peers *peers, const void *mine,
                                   size_t stride, void *theirs, size_t bytes)
{
    MPI_Request *requests = domain->messages.requests.data;
    for (int p = 0; p < peers->count; p++) {
        const int rank = cells_peer_list(peers)[p].rank;
        TRY_MPI(domain->ctx, MPI_Irecv((char *)theirs + (size_t)p * bytes, (int)bytes, MPI_BYTE,
                                       rank, CELLS_TAG_SWAP, domain->comm, &requests[2 * p]));
        TRY_MPI(domain->ctx,
                MPI_Isend((const char *)mine + (size_t)p * stride, (int)bytes, MPI_BYTE, rank,
                          CELLS_TAG_SWAP, domain->comm, &requests[2 * p + 1]));
    }
    domain->stats.messages += peers->count;
    domain->stats.bytes += peers->count * (int64_t)bytes;
    return cells_mpi_status(domain->ctx,
                            MPI_Waitall(2 * peers->count, requests, MPI_STATUSES_IGNORE));
}

void cells_total_peers(cells_peers *peers)
{
    cells_peer *list = cells_peer_list(peers);
    const int count = peers->count;
    peers->count = 0;
    peers->sent = peers->received = 0;
    for (int p = 0; p < count; p++) {
        peers->sent += list[p].sent;
        peers->received += list[p].received;
        if (list[p].sent || list[p].received)
            list[peers->count++] = list[p];
    }
}
