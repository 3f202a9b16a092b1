/* This file implements the public writing calls. A frame is checked and sorted, gets a slot, is
 * written, and is committed. The ranks agree after each of those steps. */
#include "io/writer/commit.h"
#include "io/writer/merge.h"
#include "io/writer/resume.h"
#include "io/writer/values.h"
#include "io/writer/xdmf.h"
#include "src/args/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct cells_writer {
    cells_io_comm comm;
    cells_disk disk;
    cells_writer_options options; /* Its pointers are cleared. */
    char author[CELLS_TEXT_BYTES];
    int64_t last_step; /* It is INT64_MIN until the file has a frame to go on from. */
    cells_id_sort sort;
};

static cells_status take_options(cells_writer *w, const cells_writer_options *given)
{
    cells_context *ctx = w->comm.ctx;
    cells_writer_options *o = &w->options;
    if (given)
        TRY(cells_read_sized(ctx, "cells_writer_options", given, o, sizeof *o));
    if ((unsigned)o->mode > CELLS_WRITE_APPEND)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the mode %d is not a cells_write_mode",
                    (int)o->mode);
    if (o->compression < 0 || o->compression > 9)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the compression is %d, and must be from 0 to 9",
                    o->compression);
    if (snprintf(w->author, sizeof w->author, "%s", o->author ? o->author : "unknown") >=
        CELLS_TEXT_BYTES)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "the author has more than %d bytes",
                    CELLS_TEXT_BYTES - 1);
    o->comm = o->author = NULL;
    return cells_values_supported(&w->comm, o->compression);
}

static cells_status create(const cells_io_comm *comm, const char *path,
                           const cells_writer_options *options, cells_writer **writer)
{
    if (!path || !*path || !writer)
        return FAIL(comm->ctx, CELLS_ERROR_ARGUMENT, "cells_writer_open needs a path and a writer");
    TRY(cells_host_allocate(comm->ctx, sizeof **writer, (void **)writer));
    cells_writer *w = *writer;
    w->comm = *comm;
    w->disk.ctx = comm->ctx;
    w->last_step = INT64_MIN;
    w->sort = cells_id_sort_empty();
    return take_options(w, options);
}

/* Reads the file's index and last step. `columns` may be NULL. */
static cells_status resume(cells_writer *w, cells_columns *columns, cells_segment_index *index,
                           int64_t *last_step)
{
    cells_context *ctx = w->comm.ctx;
    const cells_status status = cells_read_index(ctx, w->disk.path, index);
    if (status != CELLS_OK)
        return FAIL(ctx, status, "cannot append to %s", ctx->message);
    return cells_read_last_frame(ctx, index, columns, last_step);
}

static cells_status inspect_path(cells_writer *w, const char *path)
{
    if (w->options.mode == CELLS_WRITE_NEW && cells_disk_exists(path))
        return FAIL(w->comm.ctx, CELLS_ERROR_FILE,
                    "%s exists; choose another name, or ask to replace it or to append to it",
                    path);
    TRY(cells_disk_open(&w->disk, path));
    if (w->options.mode != CELLS_WRITE_APPEND || !cells_disk_exists(w->disk.path))
        return CELLS_OK;
    cells_segment_index index = {0};
    const cells_status status = resume(w, NULL, &index, &w->last_step);
    cells_release(w->comm.ctx, &index.table);
    return status;
}

static cells_status open_collectively(cells_writer *w, const char *path)
{
    const cells_io_comm *comm = &w->comm;
    const cells_writer_options *o = &w->options;
    const int choices[] = {(int)o->mode, o->compression, o->unordered, o->xdmf};
    uint64_t hash = 0;
    cells_hash(&hash, choices, sizeof choices);
    cells_hash_text(&hash, path);
    TRY(cells_io_agree_on_value(comm, (int64_t)hash, "the writer's path or options"));
    const cells_status status = comm->rank == 0 ? inspect_path(w, path) : CELLS_OK;
    if (status != CELLS_OK) /* The path must be free by the time that any rank returns. */
        cells_disk_close(&w->disk);
    TRY(cells_io_agree(comm, status));
    TRY(cells_io_broadcast(comm, w->disk.path, sizeof w->disk.path));
    return cells_io_broadcast(comm, &w->last_step, sizeof w->last_step);
}

static void destroy(cells_io_comm comm, cells_writer *w)
{
    cells_io_comm_close(&comm);
    if (w) {
        cells_disk_close(&w->disk);
        cells_id_sort_release(comm.ctx, &w->sort);
    }
    cells_host_free(comm.ctx, w);
}

cells_status cells_writer_open(cells_context *ctx, const char *path,
                               const cells_writer_options *options, cells_writer **writer)
{
    if (writer)
        *writer = NULL;
    cells_io_comm comm;
    cells_writer *made = NULL;
    /* Every release has `comm`, so it can be read before the size is checked. */
    TRY(cells_io_comm_open(ctx, options ? options->comm : NULL, &comm));
    cells_status status = cells_io_enter(&comm, __func__, false);
    if (status == CELLS_OK)
        status = cells_io_agree(&comm, create(&comm, path, options, writer ? &made : NULL));
    if (status == CELLS_OK)
        status = open_collectively(made, path);
    if (status == CELLS_OK)
        *writer = made;
    else
        destroy(comm, made);
    return status;
}

static cells_status agree_on_limit(cells_writer *w)
{
    int64_t negated = -cells_disk_size_limit();
    TRY(cells_io_max(&w->comm, &negated, 1));
    w->disk.limit = -negated;
    return CELLS_OK;
}

static cells_status find_slot(cells_writer *w, cells_columns *columns, cells_segment_index *index,
                              cells_slot *slot)
{
    cells_context *ctx = w->comm.ctx;
    int64_t last_step = INT64_MIN;
    memcpy(columns->author, w->author, sizeof w->author);
    if (w->last_step != INT64_MIN)
        TRY(resume(w, columns, index, &last_step));
    if (last_step != w->last_step)
        return FAIL(ctx, CELLS_ERROR_FILE,
                    "cannot append to %s: it has been replaced since the writer's last frame",
                    w->disk.path);
    if (columns->frame.step <= last_step)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "cannot append step %" PRId64 " to %s, whose last frame is of step %" PRId64,
                    columns->frame.step, w->disk.path, last_step);
    TRY(cells_random_token(ctx, &columns->token));
    return cells_slot_reserve(&w->disk, columns, index, w->options.compression, slot);
}

static cells_status commit(cells_writer *w, const cells_columns *columns,
                           cells_segment_index *index, const cells_slot *slot)
{
    bool published = false;
    cells_status status = CELLS_OK;
    if (w->comm.rank == 0)
        status = index->whole.frames > 0
                     ? cells_commit_frame(&w->disk, columns, index, slot, &published)
                     : cells_commit_standalone(&w->disk, w->options.mode == CELLS_WRITE_REPLACE,
                                               &published);
    TRY(cells_io_broadcast(&w->comm, &published, sizeof published));
    if (published)
        w->last_step = columns->frame.step;
    return cells_io_agree(&w->comm, status);
}

static cells_status append(cells_writer *w, const cells_frame *frame, cells_columns *columns,
                           cells_segment_index *index)
{
    const cells_io_comm *comm = &w->comm;
    cells_slot slot = {0};
    TRY(cells_columns_of(comm, frame, columns));
    TRY(cells_id_sort_plan(comm, columns, !w->options.unordered, &w->sort));
    TRY(agree_on_limit(w));
    TRY(cells_io_agree(comm, comm->rank == 0 ? find_slot(w, columns, index, &slot) : CELLS_OK));
    TRY(cells_io_broadcast(comm, &slot, sizeof slot));
    TRY(cells_values_write(comm, &w->disk, columns, &w->sort, &slot));
    return commit(w, columns, index, &slot);
}

cells_status cells_writer_append(cells_writer *writer, const cells_frame *frame)
{
    if (!writer)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&writer->comm, __func__, false));
    cells_columns columns;
    cells_segment_index index = {0};
    const cells_status status = append(writer, frame, &columns, &index);
    cells_disk_discard(&writer->disk);
    cells_columns_release(writer->comm.ctx, &columns);
    cells_release(writer->comm.ctx, &index.table);
    return status;
}

int64_t cells_writer_last_step(const cells_writer *writer)
{
    return writer ? writer->last_step : INT64_MIN;
}

/* Writes the XDMF file unless `status` is a failure, unlocks the path, agrees, and destroys the
 * writer. */
static cells_status finish(cells_writer *w, cells_status status, bool has_frames)
{
    const cells_status entered = cells_io_enter(&w->comm, "cells_writer_close", true);
    status = entered == CELLS_OK ? status : entered;
    w->disk.limit = cells_disk_size_limit();
    if (status == CELLS_OK && w->options.xdmf && has_frames && w->comm.rank == 0)
        status = cells_xdmf_write(&w->disk);
    cells_disk_close(&w->disk);
    if (entered == CELLS_OK)
        status = cells_io_agree(&w->comm, status);
    destroy(w->comm, w);
    return status;
}

cells_status cells_writer_close(cells_writer *writer)
{
    return writer ? finish(writer, CELLS_OK, writer->last_step != INT64_MIN) : CELLS_OK;
}

cells_status cells_write_snapshot(cells_context *ctx, const char *path,
                                  const cells_writer_options *options, const cells_frame *frame)
{
    cells_writer *writer;
    TRY(cells_writer_open(ctx, path, options, &writer));
    return finish(writer, cells_writer_append(writer, frame), true);
}

static cells_status merge(cells_writer *w, const char *from)
{
    TRY(cells_io_enter(&w->comm, "cells_merge_trajectory", false));
    uint64_t hash = 0;
    cells_hash_text(&hash, from);
    TRY(cells_io_agree_on_value(&w->comm, (int64_t)hash, "the trajectory to merge"));
    if (!from || w->options.mode == CELLS_WRITE_APPEND)
        return FAIL(w->comm.ctx, CELLS_ERROR_ARGUMENT,
                    "cells_merge_trajectory needs a trajectory, and cannot append");
    if (w->comm.rank > 0)
        return CELLS_OK;
    w->disk.limit = cells_disk_size_limit();
    TRY(cells_merge_segments(&w->disk, from, w->options.compression));
    return cells_commit_standalone(&w->disk, w->options.mode == CELLS_WRITE_REPLACE, &(bool){0});
}

cells_status cells_merge_trajectory(cells_context *ctx, const char *from, const char *to,
                                    const cells_writer_options *options)
{
    cells_writer *writer;
    TRY(cells_writer_open(ctx, to, options, &writer));
    return finish(writer, merge(writer, from), true);
}
