/* The writing interface. A frame is checked and lined up, gets a slot, is written, and is
 * committed; the ranks agree after each of those steps. */
#include "core/hash.h"
#include "io/writer/values.h"
#include "io/writer/xdmf.h"
#include "src/args/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct cells_writer {
    cells_team team;
    cells_disk disk;
    cells_writer_options options; /* without its pointers */
    char author[CELLS_TEXT_BYTES];
    int64_t last_step; /* INT64_MIN until the file has a frame to go on from */
    cells_lineup lineup;
};

static cells_status take_options(cells_writer *w, const cells_writer_options *given)
{
    cells_context *ctx = w->team.ctx;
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
    return cells_values_supported(&w->team, o->compression);
}

static cells_status create(const cells_team *team, const char *path,
                           const cells_writer_options *options, cells_writer **writer)
{
    if (!path || !*path || !writer)
        return FAIL(team->ctx, CELLS_ERROR_ARGUMENT, "cells_writer_open needs a path and a writer");
    TRY(cells_host_allocate(team->ctx, sizeof **writer, (void **)writer));
    cells_writer *w = *writer;
    w->team = *team;
    w->disk.ctx = team->ctx;
    w->last_step = INT64_MIN;
    w->lineup = cells_lineup_empty();
    return take_options(w, options);
}

static cells_status inspect_path(cells_writer *w, const char *path)
{
    if (w->options.mode == CELLS_WRITE_NEW && cells_disk_exists(path))
        return FAIL(w->team.ctx, CELLS_ERROR_FILE,
                    "%s exists; choose another name, or ask to replace it or to append to it",
                    path);
    TRY(cells_disk_open(&w->disk, path));
    if (w->options.mode != CELLS_WRITE_APPEND || !cells_disk_exists(w->disk.path))
        return CELLS_OK;
    cells_history history = cells_history_empty("");
    const cells_status status = cells_history_read(&w->disk, NULL, &history);
    w->last_step = history.last_step;
    cells_release(w->team.ctx, &history.table);
    return status;
}

static cells_status open_together(cells_writer *w, const char *path)
{
    const cells_team *team = &w->team;
    const cells_writer_options *o = &w->options;
    const int choices[] = {(int)o->mode, o->compression, o->unordered, o->xdmf};
    uint64_t hash = 0;
    cells_hash(&hash, choices, sizeof choices);
    cells_hash(&hash, path, strlen(path));
    TRY(cells_team_same(team, (int64_t)hash, "the writer's path or options"));
    TRY(cells_team_agree(team, team->rank == 0 ? inspect_path(w, path) : CELLS_OK));
    TRY(cells_team_broadcast(team, w->disk.path, sizeof w->disk.path));
    return cells_team_broadcast(team, &w->last_step, sizeof w->last_step);
}

static void destroy(cells_team team, cells_writer *w)
{
    cells_team_close(&team);
    if (w)
        cells_lineup_release(team.ctx, &w->lineup);
    cells_host_free(team.ctx, w);
}

cells_status cells_writer_open(cells_context *ctx, const char *path,
                               const cells_writer_options *options, cells_writer **writer)
{
    if (writer)
        *writer = NULL;
    cells_team team;
    cells_writer *made = NULL;
    /* Every release has `comm`, so it can be read before the size is checked. */
    TRY(cells_team_open(ctx, options ? options->comm : NULL, &team));
    cells_status status =
        cells_team_agree(&team, create(&team, path, options, writer ? &made : NULL));
    if (status == CELLS_OK)
        status = open_together(made, path);
    if (status == CELLS_OK)
        *writer = made;
    else
        destroy(team, made);
    return status;
}

static cells_status agree_on_limit(cells_writer *w)
{
    int64_t negated = -cells_disk_own_limit();
    TRY(cells_team_max(&w->team, &negated, 1));
    w->disk.limit = -negated;
    return CELLS_OK;
}

static cells_status find_slot(cells_writer *w, cells_columns *columns, cells_history *history,
                              cells_slot *slot)
{
    if (w->last_step != INT64_MIN)
        TRY(cells_history_read(&w->disk, columns, history));
    if (columns->frame.step <= history->last_step)
        return FAIL(w->team.ctx, CELLS_ERROR_ARGUMENT,
                    "cannot append step %" PRId64 " to %s, whose last frame is of step %" PRId64,
                    columns->frame.step, w->disk.path, history->last_step);
    return cells_slot_reserve(&w->disk, columns, history, w->options.compression, slot);
}

static cells_status commit(cells_writer *w, const cells_columns *columns, cells_history *history,
                           const cells_slot *slot)
{
    bool published = false;
    cells_status status = CELLS_OK;
    if (w->team.rank == 0)
        status = cells_slot_commit(&w->disk, columns, history, slot,
                                   w->options.mode == CELLS_WRITE_REPLACE, &published);
    TRY(cells_team_broadcast(&w->team, &published, sizeof published));
    if (published)
        w->last_step = columns->frame.step;
    return cells_team_agree(&w->team, status);
}

static cells_status append(cells_writer *w, const cells_frame *frame, cells_columns *columns,
                           cells_history *history)
{
    const cells_team *team = &w->team;
    cells_slot slot = {0};
    TRY(cells_columns_of(team, frame, columns));
    TRY(cells_lineup_plan(team, columns, !w->options.unordered, &w->lineup));
    TRY(agree_on_limit(w));
    TRY(cells_team_agree(team, team->rank == 0 ? find_slot(w, columns, history, &slot) : CELLS_OK));
    TRY(cells_team_broadcast(team, &slot, sizeof slot));
    TRY(cells_values_write(team, &w->disk, columns, &w->lineup, &slot));
    return commit(w, columns, history, &slot);
}

cells_status cells_writer_append(cells_writer *writer, const cells_frame *frame)
{
    if (!writer)
        return CELLS_ERROR_ARGUMENT;
    cells_columns columns;
    cells_history history = cells_history_empty(writer->author);
    const cells_status status = append(writer, frame, &columns, &history);
    if (status != CELLS_OK && writer->team.rank == 0)
        cells_disk_discard(&writer->disk);
    cells_columns_release(writer->team.ctx, &columns);
    cells_release(writer->team.ctx, &history.table);
    return status;
}

int64_t cells_writer_last_step(const cells_writer *writer)
{
    return writer ? writer->last_step : INT64_MIN;
}

cells_status cells_writer_close(cells_writer *writer)
{
    if (!writer)
        return CELLS_OK;
    cells_status status = CELLS_OK;
    writer->disk.limit = cells_disk_own_limit();
    if (writer->options.xdmf && writer->last_step != INT64_MIN && writer->team.rank == 0)
        status = cells_xdmf_write(&writer->disk);
    status = cells_team_agree(&writer->team, status);
    destroy(writer->team, writer);
    return status;
}

cells_status cells_write_snapshot(cells_context *ctx, const char *path,
                                  const cells_writer_options *options, const cells_frame *frame)
{
    cells_writer *writer;
    TRY(cells_writer_open(ctx, path, options, &writer));
    const cells_status status = cells_writer_append(writer, frame);
    if (status == CELLS_OK)
        return cells_writer_close(writer);
    destroy(writer->team, writer);
    return status;
}
