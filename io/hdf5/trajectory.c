/* This dialect reads the files that cells writes. It holds the segment of the reader's frame open,
 * and no other, and reads that as H5MD. */
#include "io/hdf5/h5md.h"
#include "io/hdf5/segment_index.h"

#include <inttypes.h>
#include <string.h>

typedef struct trajectory {
    cells_segment_index index;
    const cells_segment *segment; /* It is NULL unless a segment of the folder is open. */
    hid_t segment_file;
} trajectory;

static cells_status open_trajectory(cells_h5_call *call)
{
    trajectory *t = call->state;
    const char *name = strrchr(CELLS_H5_PARTICLES, '/') + 1;
    TRY(cells_group_list_add(call->scope.ctx, &call->reader->listed, name));
    TRY(cells_group_list_add(call->scope.ctx, &call->reader->chosen, name));
    return cells_segment_index_read(&call->scope, call->file, &t->index);
}

static void close_trajectory(cells_context *ctx, void *state)
{
    trajectory *t = state;
    cells_h5_close(ctx, t->segment_file);
    cells_release(ctx, &t->index.table);
}

static cells_status count_frames(cells_h5_call *call, int64_t *frames)
{
    *frames = ((const trajectory *)call->state)->index.whole.frames;
    return CELLS_OK;
}

static cells_status open_segment_of(cells_context *ctx, trajectory *t, int64_t frame)
{
    const cells_segment *segment =
        t->segment && t->segment->first <= frame ? t->segment : t->index.segments;
    while (frame >= segment->first + segment->frames)
        segment++;
    if (segment == t->segment)
        return CELLS_OK;
    cells_h5_close(ctx, t->segment_file);
    t->segment = NULL;
    TRY(cells_segment_open(ctx, &t->index, segment, frame, &t->segment_file));
    t->segment = segment;
    return CELLS_OK;
}

/* Points the call at the open segment, and returns it. */
static cells_h5_call *in_segment(cells_h5_call *call)
{
    const trajectory *t = call->state;
    if (t->segment) {
        call->file = t->segment_file;
        call->first_frame = t->segment->first;
    }
    return call;
}

static cells_status seek_in_segment(cells_h5_call *call)
{
    cells_reader *reader = call->reader;
    cells_frame_info *info = &reader->info;
    cells_element positions;
    TRY(cells_h5md_open_positions(call, CELLS_H5_PARTICLES, &positions));
    const int64_t slot = positions.sample = info->frame - call->first_frame;
    const int64_t rows = positions.value.extent[1];
    info->dimensions = (int32_t)positions.value.extent[2];

    int64_t *count = &reader->chosen.at[0].rows;
    TRY(cells_h5_read_values(&call->scope, call->file, CELLS_H5_PARAMETERS, "count", slot,
                             cells_packed(count, CELLS_I64, 1)));
    /* A copy made through the virtual datasets has the count -1 where a segment was missing. */
    if (*count < 0 || *count > rows)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s: frame %" PRId64 " is missing or damaged",
                    reader->path, info->frame);
    TRY(cells_reader_share(reader));
    TRY(cells_h5_check_stored(&call->scope, &positions.value, *count * info->dimensions));
    TRY(cells_reserve(reader->ctx, &reader->frame_state, sizeof(cells_h5md_group)));
    *(cells_h5md_group *)reader->frame_state.data =
        (cells_h5md_group){.path = CELLS_H5_PARTICLES, .rows = rows, .unpadded_rows = rows};

    TRY(cells_element_step_and_time(call, &positions, &info->step, &info->time));
    if (reader->box_is_given)
        return CELLS_OK;
    TRY(cells_h5md_read_box(call, CELLS_H5_PARTICLES, &positions, &info->box));
    return cells_h5_read_values(&call->scope, call->file, CELLS_H5_PARAMETERS, "origin", slot,
                                cells_packed(info->box.origin, CELLS_F64, 3));
}

static cells_status seek(cells_h5_call *call, int64_t frame)
{
    trajectory *t = call->state;
    TRY(cells_reader_find_frame(call->reader, t->index.whole.frames, &frame));
    call->reader->info.frame = frame;
    if (*t->index.folder)
        TRY(open_segment_of(call->scope.ctx, t, frame));
    return seek_in_segment(in_segment(call));
}

static cells_status describe(cells_h5_call *call, int group, const char *name, cells_field *stored)
{
    return cells_h5md_describe(in_segment(call), group, name, stored);
}

static cells_status read_field(cells_h5_call *call, cells_row_range rows, const char *name,
                               cells_field to)
{
    return cells_h5md_read(in_segment(call), rows, name, to);
}

static cells_status attribute(cells_h5_call *call, const char *name, cells_field to)
{
    return cells_h5md_dialect.attribute(in_segment(call), name, to);
}

const cells_h5_dialect cells_trajectory_dialect = {.state_bytes = sizeof(trajectory),
                                                   .open = open_trajectory,
                                                   .close = close_trajectory,
                                                   .count_frames = count_frames,
                                                   .seek = seek,
                                                   .describe = describe,
                                                   .read = read_field,
                                                   .attribute = attribute};
