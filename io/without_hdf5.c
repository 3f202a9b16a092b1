/* A build without HDF5 refuses to write, and to read HDF5 files. */
#include "io/format.h"

static cells_status refuse(cells_context *ctx, const char *path)
{
    if (!ctx)
        return CELLS_ERROR_ARGUMENT;
    return FAIL(ctx, CELLS_ERROR_UNAVAILABLE, "%s needs HDF5, and cells was built without it",
                path ? path : "a snapshot");
}

static cells_status refuse_to_read(cells_reader *reader)
{
    return refuse(reader->ctx, reader->path);
}

static void close_nothing(cells_reader *reader)
{
    (void)reader;
}

const cells_format cells_hdf5_format = {.open = refuse_to_read, .close = close_nothing};

cells_status cells_writer_open(cells_context *ctx, const char *path,
                               const cells_writer_options *options, cells_writer **writer)
{
    (void)options;
    if (writer)
        *writer = NULL;
    return refuse(ctx, path);
}

cells_status cells_writer_append(cells_writer *writer, const cells_frame *frame)
{
    (void)writer, (void)frame;
    return CELLS_ERROR_ARGUMENT;
}

int64_t cells_writer_last_step(const cells_writer *writer)
{
    (void)writer;
    return INT64_MIN;
}

cells_status cells_writer_close(cells_writer *writer)
{
    (void)writer;
    return CELLS_OK;
}

cells_status cells_write_snapshot(cells_context *ctx, const char *path,
                                  const cells_writer_options *options, const cells_frame *frame)
{
    (void)options, (void)frame;
    return refuse(ctx, path);
}

cells_status cells_merge_trajectory(cells_context *ctx, const char *from, const char *to,
                                    const cells_writer_options *options)
{
    (void)to, (void)options;
    return refuse(ctx, from);
}
