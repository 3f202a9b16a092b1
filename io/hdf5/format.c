/* This format holds an HDF5 file open, and hands each call to the file's dialect. */
#include "io/hdf5/dialect.h"
#include "io/hdf5/layout.h"

typedef struct opened {
    hid_t file;
    const cells_h5_dialect *dialect;
    void *state;
} opened;

static cells_h5_call begin(cells_reader *reader)
{
    const opened *o = reader->state;
    return (cells_h5_call){cells_h5_begin(reader->ctx, reader->path), reader, o->file, o->state, 0};
}

static const cells_h5_dialect *dialect(const cells_reader *reader)
{
    return ((const opened *)reader->state)->dialect;
}

static cells_status recognise(cells_h5_call *call, opened *o)
{
    call->file = o->file = cells_h5_open(&call->scope);
    TRY(call->scope.status);
    int64_t version;
    TRY(cells_h5_layout_version(&call->scope, o->file, &version));
    if (version > 0)
        o->dialect = &cells_trajectory_dialect;
    else if (cells_h5_exists(o->file, "/h5md") || cells_h5_exists(o->file, "/particles"))
        o->dialect = &cells_h5md_dialect;
    else if (cells_h5_exists(o->file, "/Header") || cells_h5_exists(o->file, "/PartType0"))
        o->dialect = &cells_gadget_dialect;
    else
        return cells_reader_unknown_format(call->reader);
    TRY(cells_host_allocate(call->scope.ctx, o->dialect->state_bytes, &o->state));
    call->state = o->state;
    return o->dialect->open(call);
}

static cells_status open_file(cells_reader *reader)
{
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, recognise(&call, reader->state));
}

static void close_file(cells_reader *reader)
{
    opened *o = reader->state;
    if (o->state && o->dialect->close)
        o->dialect->close(reader->ctx, o->state);
    cells_h5_close(reader->ctx, o->file);
    cells_host_free(reader->ctx, o->state);
}

static cells_status count_frames(cells_reader *reader, int64_t *frames)
{
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, dialect(reader)->count_frames(&call, frames));
}

static cells_status seek(cells_reader *reader, int64_t frame)
{
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, dialect(reader)->seek(&call, frame));
}

static cells_status describe(cells_reader *reader, int group, const char *name, cells_field *stored)
{
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, dialect(reader)->describe(&call, group, name, stored));
}

static cells_status read_field(cells_reader *reader, cells_row_range rows, const char *name,
                               cells_field to)
{
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, dialect(reader)->read(&call, rows, name, to));
}

static cells_status attribute(cells_reader *reader, const char *name, cells_field to)
{
    if (!dialect(reader)->attribute)
        return cells_reader_no_attributes(reader, name);
    cells_h5_call call = begin(reader);
    return cells_h5_end(&call.scope, dialect(reader)->attribute(&call, name, to));
}

const cells_format cells_hdf5_format = {.state_bytes = sizeof(opened),
                                        .open = open_file,
                                        .close = close_file,
                                        .count_frames = count_frames,
                                        .seek = seek,
                                        .describe = describe,
                                        .read = read_field,
                                        .attribute = attribute};
