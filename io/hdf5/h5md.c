/* This dialect reads other programs' H5MD. It lists the particle groups, and finds a frame in each
 * of those that are chosen. */
#include "io/hdf5/h5md.h"
#include "io/hdf5/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static herr_t list_group(hid_t particles, const char *name, const H5L_info_t *link, void *state)
{
    (void)link;
    cells_h5_call *call = state;
    char position[CELLS_GROUP_NAME_BYTES + 16];
    snprintf(position, sizeof position, "%s/position", name);
    if (strlen(name) < CELLS_GROUP_NAME_BYTES && cells_h5_exists(particles, position))
        call->scope.status = cells_group_list_add(call->scope.ctx, &call->reader->listed, name);
    return call->scope.status != CELLS_OK;
}

static cells_status open_h5md(cells_h5_call *call)
{
    cells_reader *reader = call->reader;
    if (cells_h5_exists(call->file, "/particles"))
        cells_h5_check(&call->scope, "/particles",
                       H5Literate_by_name(call->file, "/particles", H5_INDEX_NAME, H5_ITER_INC,
                                          NULL, list_group, call, H5P_DEFAULT));
    TRY(call->scope.status);
    if (reader->listed.count == 0)
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s: no group in /particles has the element `position`", reader->path);
    const bool has_all = cells_group_list_find(&reader->listed, "all") >= 0;
    return cells_group_list_add(reader->ctx, &reader->chosen,
                                has_all ? "all" : reader->listed.at[0].name);
}

static cells_status check_positions(cells_h5_call *call, const cells_element *e)
{
    const int64_t dimensions = e->value.extent[e->framed + 1];
    if (!e->value.type || e->value.axes != e->framed + 2 || dimensions < 2 || dimensions > 3)
        return cells_h5_wrong_shape(&call->scope, &e->value,
                                    e->framed ? "(frames, particles, 2 or 3)"
                                              : "(particles, 2 or 3)");
    return CELLS_OK;
}

cells_status cells_h5md_open_positions(cells_h5_call *call, const char *group,
                                       cells_element *positions)
{
    TRY(cells_element_open(call, group, "position", positions));
    return check_positions(call, positions);
}

static cells_h5md_group chosen_group(const cells_h5_call *call, int number)
{
    cells_h5md_group group = {0};
    snprintf(group.path, sizeof group.path, "/particles/%s", call->reader->chosen.at[number].name);
    return group;
}

/* The frames are the samples of the first chosen group whose positions change with time. */
static cells_status open_frames(cells_h5_call *call, cells_element *positions, int64_t *frames)
{
    int number = 0;
    for (; number < call->reader->chosen.count - 1; number++) {
        char value[CELLS_H5_NAME_BYTES];
        snprintf(value, sizeof value, "%s/position/value", chosen_group(call, number).path);
        if (cells_h5_exists(call->file, value))
            break;
    }
    const cells_h5md_group group = chosen_group(call, number);
    TRY(cells_h5md_open_positions(call, group.path, positions));
    *frames = positions->framed ? positions->value.extent[0] : 1;
    return CELLS_OK;
}

static cells_status count_frames(cells_h5_call *call, int64_t *frames)
{
    cells_element positions;
    return open_frames(call, &positions, frames);
}

static bool same_lattice(const cells_box *one, const cells_box *other)
{
    bool same = true;
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            same &= one->periodic[a] == other->periodic[a] &&
                    (!one->periodic[a] || one->vectors[a][c] == other->vectors[a][c]);
    return same;
}

static cells_status take_box(cells_h5_call *call, int number, const char *path,
                             const cells_element *positions)
{
    cells_reader *reader = call->reader;
    cells_box box;
    TRY(cells_h5md_read_box(call, path, positions, &box));
    if (number == 0)
        reader->info.box = box;
    else if (!same_lattice(&box, &reader->info.box))
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s: the groups %s and %s have different boxes" CELLS_GIVE_THE_BOX,
                    reader->path, reader->chosen.at[0].name, reader->chosen.at[number].name);
    return CELLS_OK;
}

static cells_status seek_in_group(cells_h5_call *call, int number)
{
    cells_reader *reader = call->reader;
    cells_h5md_group *group = (cells_h5md_group *)reader->frame_state.data + number;
    *group = chosen_group(call, number);
    cells_element positions;
    TRY(cells_element_find(call, group->path, "position", &positions));
    if (!positions.present)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s, %s: there is no sample of step %" PRId64,
                    reader->path, positions.name, reader->info.step);
    TRY(check_positions(call, &positions));
    if (positions.value.extent[positions.framed + 1] != reader->info.dimensions)
        return cells_h5_wrong_shape(&call->scope, &positions.value,
                                    "the dimensions of the other groups");

    int64_t *count = &reader->chosen.at[number].rows;
    *count = group->rows = positions.value.extent[positions.framed];
    if (cells_reader_share(reader) != CELLS_OK)
        return FAIL(reader->ctx, CELLS_ERROR_LIMIT, "%s (see %s)", reader->ctx->message,
                    positions.value.name);
    TRY(cells_h5_check_stored(&call->scope, &positions.value, *count * reader->info.dimensions));
    TRY(cells_h5md_count_particles(call, &positions, group, count));
    return reader->box_is_given ? CELLS_OK : take_box(call, number, group->path, &positions);
}

static cells_status seek(cells_h5_call *call, int64_t frame)
{
    cells_reader *reader = call->reader;
    cells_frame_info *info = &reader->info;
    cells_element positions;
    int64_t frames = 0;
    TRY(open_frames(call, &positions, &frames));
    TRY(cells_reader_find_frame(reader, frames, &frame));
    info->frame = positions.sample = frame;
    info->dimensions = (int32_t)positions.value.extent[positions.framed + 1];
    TRY(cells_element_step_and_time(call, &positions, &info->step, &info->time));

    TRY(cells_reserve(reader->ctx, &reader->frame_state,
                      (size_t)reader->chosen.count * sizeof(cells_h5md_group)));
    for (int number = 0; number < reader->chosen.count; number++)
        reader->chosen.at[number].rows = 0;
    for (int number = 0; number < reader->chosen.count; number++) {
        cells_h5_call inner = cells_h5_nested(call);
        TRY(cells_h5_end(&inner.scope, seek_in_group(&inner, number)));
    }
    return cells_reader_share(reader);
}

static cells_status attribute(cells_h5_call *call, const char *name, cells_field to)
{
    bool present;
    TRY(cells_element_read(call, CELLS_H5_OBSERVABLES, name, to, &present));
    if (!present)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: frame %" PRId64 " has no attribute \"%s\"", call->reader->path,
                    call->reader->info.frame, name);
    return CELLS_OK;
}

const cells_h5_dialect cells_h5md_dialect = {.open = open_h5md,
                                             .count_frames = count_frames,
                                             .seek = seek,
                                             .describe = cells_h5md_describe,
                                             .read = cells_h5md_read,
                                             .attribute = attribute};
