#include "mpi/messages.h"
#include "mpi/domain.h"
#include "src/args/overlap.h"

#include <limits.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum {
    WIDEST_RECORD = 1 << 30,
    LEAST_TAG_BOUND = 32767 /* that MPI promises */
};

static bool mpi_takes_memory_of(const cells_context *ctx)
{
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
    return ctx->runtime->kind == CELLS_BACKEND_CUDA && MPIX_Query_cuda_support();
#else
    (void)ctx;
    return false;
#endif
}

cells_status cells_open_messages(cells_domain *domain)
{
    const cells_transport wish = domain->options.transport;
    domain->messages.staged = !domain->ctx->runtime->host_readable &&
                              wish != CELLS_TRANSPORT_DIRECT &&
                              (wish == CELLS_TRANSPORT_STAGED || !mpi_takes_memory_of(domain->ctx));
    int *bound, known;
    TRY_MPI(domain->ctx, MPI_Comm_get_attr(domain->comm, MPI_TAG_UB, (void *)&bound, &known));
    domain->messages.tags = (known ? *bound : LEAST_TAG_BOUND) - CELLS_TAG_RECORDS;
    return CELLS_OK;
}

cells_status cells_lay_out(cells_domain *domain, const cells_field *fields, int field_count)
{
    cells_messages *m = &domain->messages;
    m->column_count = 0;
    m->width = m->hash = 0;
    TRY(cells_reserve(domain->ctx, &m->columns, (size_t)field_count * sizeof(cells_record_column)));
    cells_record_column *columns = m->columns.data;
    size_t width = 0, alignment = 1;
    /* The widest types first, so that every column is aligned without gaps. */
    for (size_t size = 8; size > 0; size /= 2)
        for (int f = 0; f < field_count && width <= WIDEST_RECORD; f++)
            if (cells_type_size(fields[f].type) == size) {
                columns[f] = (cells_record_column){fields[f], width};
                width += cells_entry_bytes(&fields[f]);
                alignment = size > alignment ? size : alignment;
            }
    if (width > WIDEST_RECORD)
        return FAIL(domain->ctx, CELLS_ERROR_LIMIT, "the fields of one particle pass %d bytes",
                    WIDEST_RECORD);
    for (int f = 0; f < field_count; f++)
        cells_hash_field(&m->hash, &fields[f]);
    m->column_count = field_count;
    m->width = (width + alignment - 1) / alignment * alignment;
    return CELLS_OK;
}

cells_field cells_column_field(const cells_domain *domain, int c)
{
    return ((const cells_record_column *)domain->messages.columns.data)[c].field;
}

cells_field cells_column_view(const cells_domain *domain, int c, cells_side side)
{
    const cells_messages *m = &domain->messages;
    const cells_record_column *column = (const cells_record_column *)m->columns.data + c;
    char *records = m->sides[side].records.data;
    return cells_strided(records ? records + column->offset : NULL, column->field.type,
                         column->field.components, m->width);
}

cells_status cells_reserve_requests(cells_domain *domain, int peers)
{
    cells_messages *m = &domain->messages;
    TRY(cells_extend(domain->ctx, &m->requests, 2 * (size_t)peers * sizeof(MPI_Request)));
    return cells_extend(domain->ctx, &m->statuses, 2 * (size_t)peers * sizeof(MPI_Status));
}

cells_status cells_reserve_records(cells_domain *domain, const cells_peers *peers, size_t width)
{
    cells_messages *m = &domain->messages;
    for (int side = CELLS_SENT; side <= CELLS_RECEIVED; side++) {
        const size_t bytes = (size_t)(side == CELLS_SENT ? peers->sent : peers->received) * width;
        TRY(cells_extend(domain->ctx, &m->sides[side].records, bytes));
        if (m->staged)
            TRY(cells_extend(domain->ctx, &m->sides[side].staged, bytes));
    }
    return CELLS_OK;
}

/* Starts a send with this tag, or with MPI_ANY_TAG a receive, of `count` records of `width` bytes
 * from byte `offset` on. */
static cells_status start(cells_domain *domain, int rank, int tag, cells_side side, size_t offset,
                          int64_t count, size_t width)
{
    cells_messages *m = &domain->messages;
    const size_t bytes = (size_t)count * width;
    char *data = m->staged ? m->sides[side].staged.data : m->sides[side].records.data;
    data = bytes ? data + offset : NULL;
    MPI_Datatype type = MPI_BYTE;
    if (bytes > INT_MAX) {
        TRY_MPI(domain->ctx, MPI_Type_contiguous((int)width, MPI_BYTE, &type));
        TRY_MPI(domain->ctx, MPI_Type_commit(&type));
    }
    const int items = bytes > INT_MAX ? (int)count : (int)bytes;
    MPI_Request *request = (MPI_Request *)m->requests.data + m->request_count++;
    const int error = tag == MPI_ANY_TAG
                          ? MPI_Irecv(data, items, type, rank, tag, domain->comm, request)
                          : MPI_Isend(data, items, type, rank, tag, domain->comm, request);
    if (bytes > INT_MAX)
        MPI_Type_free(&type);
    return cells_mpi_status(domain->ctx, error);
}

static int64_t entries(int64_t sent, int64_t received, cells_side side)
{
    return side == CELLS_SENT ? sent : received;
}

cells_status cells_start_messages(cells_domain *domain, const cells_peers *peers, cells_side from,
                                  size_t width, size_t room, cells_status status)
{
    cells_messages *m = &domain->messages;
    if (peers->count == 0)
        return status;
    m->to = from == CELLS_SENT ? CELLS_RECEIVED : CELLS_SENT;
    if (m->staged && status == CELLS_OK)
        status = cells_copy(domain->ctx, m->sides[from].staged.data, m->sides[from].records.data,
                            (size_t)entries(peers->sent, peers->received, from) * width);
    /* MPI knows nothing of the stream, on which the last exchange may still be unpacking. */
    const cells_status waited = cells_synchronize(domain->ctx);
    status = status == CELLS_OK ? waited : status;
    m->tag = status != CELLS_OK ? CELLS_TAG_FAILED
                                : CELLS_TAG_RECORDS + (int)((m->hash + from) % (uint64_t)m->tags);
    width = status == CELLS_OK ? width : 0;
    m->arriving = (size_t)entries(peers->sent, peers->received, m->to) * width;

    /* Like records arrive side by side. Wider ones, from a rank that disagrees, may run into the
     * next peer's, but never past the buffer's end. */
    size_t offset_in = 0, offset_out = 0;
    for (int p = 0; p < peers->count; p++) {
        const cells_peer *peer = &cells_peer_list(peers)[p];
        const int64_t in = entries(peer->sent, peer->received, m->to);
        const int64_t out = entries(peer->sent, peer->received, from);
        if (peer->fault == CELLS_PEER_FINE) {
            TRY(start(domain, peer->rank, MPI_ANY_TAG, m->to, offset_in, in, room));
            TRY(start(domain, peer->rank, m->tag, from, offset_out, out, width));
            domain->stats.messages++;
            domain->stats.bytes += out * (int64_t)width;
        }
        offset_in += (size_t)in * width;
        offset_out += (size_t)out * width;
    }
    return status;
}

cells_status cells_finish_messages(cells_domain *domain, const cells_peers *peers)
{
    cells_messages *m = &domain->messages;
    const int count = m->request_count;
    if (count == 0)
        return CELLS_OK;
    m->request_count = 0;
    MPI_Status *statuses = m->statuses.data;
    TRY_MPI(domain->ctx, MPI_Waitall(count, m->requests.data, statuses));
    for (int p = 0; p < peers->count; p++) {
        cells_peer *peer = &cells_peer_list(peers)[p];
        if (peer->fault != CELLS_PEER_FINE)
            continue;
        if (statuses->MPI_TAG == CELLS_TAG_FAILED)
            peer->fault = CELLS_PEER_FAILED;
        else if (statuses->MPI_TAG != m->tag)
            peer->fault = CELLS_PEER_DISAGREES;
        statuses += 2;
    }
    return m->staged ? cells_copy(domain->ctx, m->sides[m->to].records.data,
                                  m->sides[m->to].staged.data, m->arriving)
                     : CELLS_OK;
}

cells_status cells_send_records(cells_domain *domain, const cells_peers *peers, cells_status status)
{
    const size_t width = domain->messages.width;
    cells_clear_faults(peers);
    status = cells_start_messages(domain, peers, CELLS_SENT, width, width, status);
    return cells_first_failure(status, cells_finish_messages(domain, peers));
}

cells_status cells_check_exchanged(cells_context *ctx, const cells_field *fields, int field_count,
                                   int64_t count)
{
    TRY(cells_check_moved(ctx, fields, field_count, count));
    for (int f = 0; f < field_count; f++)
        if (fields[f].is_position && cells_check_positions(ctx, &fields[f], count) != CELLS_OK)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "field %d: %s", f, ctx->message);
    return CELLS_OK;
}
