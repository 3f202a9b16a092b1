/* Peers: the few ranks that this one exchanges messages with, and how many entries go each way. */
#ifndef CELLS_MPI_PEERS_H
#define CELLS_MPI_PEERS_H

#include "kernels/backend.h"

#include <cells/domain.h>

typedef struct cells_peer {
    int64_t sent, received; /* in migration and in a forward exchange */
    int rank;
    enum {
        CELLS_PEER_FINE,
        CELLS_PEER_FAILED,
        CELLS_PEER_DISAGREES
    } fault; /* in the present exchange */
} cells_peer;

/* In the order of their ranks. Each rank is a peer of its peers. */
typedef struct cells_peers {
    cells_buffer list; /* host: of cells_peer */
    int count;
    int64_t sent, received; /* in all; set by cells_total_peers */
} cells_peers;

/* Tags below CELLS_TAG_RECORDS; those from it on describe the records in a message. */
enum {
    CELLS_TAG_MEET,
    CELLS_TAG_SWAP,
    CELLS_TAG_FAILED,
    CELLS_TAG_RECORDS
};

static inline cells_peer *cells_peer_list(const cells_peers *peers)
{
    return peers->list.data;
}

static inline void cells_clear_faults(const cells_peers *peers)
{
    for (int p = 0; p < peers->count; p++)
        cells_peer_list(peers)[p].fault = CELLS_PEER_FINE;
}

cells_status cells_add_peer(cells_context *ctx, cells_peers *peers, cells_peer peer);

/* Tells each peer its `sent`, and adds the ranks that have named this one, with their `received`.
 * A rank whose `status` is a failure sends nothing, but takes part. Collective; agree afterwards,
 * before any rank meets again. Returns the first failure. */
cells_status cells_meet_peers(cells_domain *domain, cells_peers *peers, cells_status status);

/* Sends each peer `bytes` from host memory, and receives as many from each, one after the other.
 * Peer p is sent what is at `mine + p * stride`. Collective among the peers. */
cells_status cells_swap_with_peers(cells_domain *domain, const cells_peers *peers, const void *mine,
                                   size_t stride, void *theirs, size_t bytes);

/* Drops the peers with nothing to send or receive, and adds up the others. */
void cells_total_peers(cells_peers *peers);

#endif
