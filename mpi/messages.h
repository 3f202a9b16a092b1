/* Messages of records. A record holds all the fields of one particle, so that one message serves a
 * peer, and each field is a strided view of the buffer that kernels read or write.
 *
 * Peers always exchange one message each way, if need be an empty one. Its tag stands for the
 * fields, or for a failure: so a rank that fails or disagrees is noticed, and nobody waits. */
#ifndef CELLS_MPI_MESSAGES_H
#define CELLS_MPI_MESSAGES_H

#include "mpi/peers.h"

/* A field, and where it lies in a record. */
typedef struct cells_record_column {
    cells_field field;
    size_t offset;
} cells_record_column;

/* The buffers for the entries that peers count as `sent` and as `received`. A reverse exchange
 * goes from the second to the first. */
typedef enum cells_side {
    CELLS_SENT,
    CELLS_RECEIVED
} cells_side;

typedef struct cells_messages {
    bool staged; /* MPI is given pinned copies of the records */
    int tags;    /* how many there are for records */
    struct {
        cells_buffer records, staged;
    } sides[2];

    /* The present record. */
    cells_buffer columns; /* host */
    int column_count;
    size_t width;
    uint64_t hash;

    /* The messages in flight. */
    cells_buffer requests, statuses; /* host */
    int request_count, tag;
    cells_side to;
    size_t arriving; /* bytes */
} cells_messages;

/* Chooses between staged and direct messages. */
cells_status cells_open_messages(cells_domain *domain);

/* As cells_check_moved; a field that is marked as a position must be fit to be one. */
cells_status cells_check_exchanged(cells_context *ctx, const cells_field *fields, int field_count,
                                   int64_t count);

/* Lays out the record of these checked fields, and keeps a copy of them. */
cells_status cells_lay_out(cells_domain *domain, const cells_field *fields, int field_count);

/* The field of column c, and its view in one side's records. */
cells_field cells_column_field(const cells_domain *domain, int c);
cells_field cells_column_view(const cells_domain *domain, int c, cells_side side);

/* Make room for the messages with this many peers, and for their records of `width` bytes. A
 * failure leaves the room that there was. */
cells_status cells_reserve_requests(cells_domain *domain, int peers);
cells_status cells_reserve_records(cells_domain *domain, const cells_peers *peers, size_t width);

/* Waits for the stream, then starts to send the records of side `from`, `width` bytes of each, and
 * to receive up to `room` bytes for each entry on the other side. If `status` is a failure, it
 * sends word of that instead. Peers with a fault are left out. Returns the first failure. */
cells_status cells_start_messages(cells_domain *domain, const cells_peers *peers, cells_side from,
                                  size_t width, size_t room, cells_status status);

/* Ends the messages in flight, if any, and marks the peers that did not send the like records. */
cells_status cells_finish_messages(cells_domain *domain, const cells_peers *peers);

/* Both halves, for ranks that have agreed on the record and on having room for it. Agree again
 * before using what has arrived. */
cells_status cells_send_records(cells_domain *domain, const cells_peers *peers,
                                cells_status status);

#endif
