#include "io/writer/segment_index.h"
#include "io/hdf5/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void cells_folder_path(const cells_disk *disk, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s.frames", PATH_MAX - 64, disk->path);
}

void cells_segment_path(const cells_disk *disk, int64_t series, int64_t first, char path[PATH_MAX])
{
    cells_folder_path(disk, path);
    const size_t length = strlen(path);
    snprintf(path + length, PATH_MAX - length, "/%" PRId64 "-%08" PRId64 ".h5", series, first);
}

const char *cells_relative_path(const cells_disk *disk, const char *path)
{
    return path + (strrchr(disk->path, '/') + 1 - disk->path);
}

cells_segment_index cells_segment_index_empty(const char *author)
{
    cells_segment_index index = {
        .last_step = INT64_MIN, .series = CELLS_NO_SERIES, .table.space = CELLS_SPACE_HOST};
    snprintf(index.author, sizeof index.author, "%s", author);
    return index;
}

static cells_status damaged(const cells_h5_scope *scope, const char *what)
{
    return FAIL(scope->ctx, CELLS_ERROR_FILE, "cannot append to %s: %s is missing or damaged",
                scope->path, what);
}

static cells_status read_shape(cells_h5_scope *scope, hid_t file, cells_segment *whole,
                               bool *is_index)
{
    cells_h5_array ids, regions;
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARTICLES, "id/value", &ids));
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARAMETERS, "regions", &regions));
    if (ids.axes != 2 || ids.extent[0] < 1 || regions.axes != 4)
        return damaged(scope, "the shape of its IDs or regions");
    *whole = (cells_segment){0, ids.extent[0], ids.extent[0], ids.extent[1], regions.extent[1], 0};
    /* A tool such as h5repack may have copied the frames into what was an index. */
    const hid_t creation = cells_h5_keep(scope, ids.name, H5Dget_create_plist(ids.dataset));
    *is_index = H5Pget_layout(creation) == H5D_VIRTUAL;
    return scope->status;
}

static cells_status reserve_segments(cells_context *ctx, cells_segment_index *index, int64_t count)
{
    TRY(cells_reserve(ctx, &index->table, (size_t)(count + 1) * sizeof(cells_segment)));
    index->segments = index->table.data;
    index->segment_count = count;
    return CELLS_OK;
}

static bool table_is_consistent(const cells_segment_index *index)
{
    int64_t frames = 0;
    for (int64_t k = 0; k < index->segment_count; k++) {
        const cells_segment *s = &index->segments[k];
        if (s->first != frames || s->frames < 1 || s->frames > s->slots || s->slots > INT32_MAX ||
            s->particles < 0 || s->particles > INT64_MAX / 8 || s->ranks < 0)
            return false;
        frames += s->frames;
    }
    return frames == index->whole.frames && index->series >= 0;
}

static cells_status read_table(cells_h5_scope *scope, hid_t file, const cells_disk *disk,
                               cells_segment_index *index)
{
    char folder[NAME_MAX + 1] = "", expected[PATH_MAX];
    int64_t found;
    TRY(cells_h5_read_strings(scope, file, CELLS_H5_PARAMETERS, "folder", folder, sizeof folder, 1,
                              &found));
    cells_folder_path(disk, expected);
    if (strcmp(folder, cells_relative_path(disk, expected)) != 0)
        return FAIL(scope->ctx, CELLS_ERROR_FILE,
                    "cannot append to %s: it was renamed or copied, and its frames are in %s; give "
                    "it its old name",
                    scope->path, folder);
    TRY(cells_h5_read_numbers(scope, file, CELLS_H5_PARAMETERS, "series", CELLS_I64, &index->series,
                              1, &found));
    cells_h5_array table;
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARAMETERS, "segments", &table));
    if (table.axes != 2 || table.extent[0] > INT32_MAX || table.extent[1] != CELLS_SEGMENT_WORDS)
        return damaged(scope, table.name);
    TRY(cells_h5_check_stored(scope, &table, table.extent[0] * CELLS_SEGMENT_WORDS));
    TRY(reserve_segments(scope->ctx, index, table.extent[0]));
    TRY(cells_h5_read(scope, &table, cells_h5_whole_frame(CELLS_H5_NO_AXIS), CELLS_I64,
                      index->segments));
    return table_is_consistent(index) ? CELLS_OK : damaged(scope, table.name);
}

static cells_status read_last_step(cells_h5_scope *scope, hid_t file, cells_segment_index *index)
{
    const int64_t last = index->whole.frames - 1;
    int64_t count = 0;
    TRY(cells_h5_read_values(scope, file, CELLS_H5_PARAMETERS, "count", last,
                             cells_packed(&count, CELLS_I64, 1)));
    if (count < 0)
        return damaged(scope, "its last frame, in the folder of frames,");
    return cells_h5_read_values(scope, file, CELLS_H5_PARTICLES, "position/step", last,
                                cells_packed(&index->last_step, CELLS_I64, 1));
}

static cells_status mismatch(const cells_h5_scope *scope, const char *what, const char *name)
{
    return FAIL(scope->ctx, CELLS_ERROR_ARGUMENT, "cannot append to %s: its frames have %s%s",
                scope->path, what, name);
}

static cells_status match_column(cells_h5_scope *scope, hid_t file, cells_column *column)
{
    if (!cells_h5_exists(file, column->path))
        return mismatch(scope, "no ", column->path);
    cells_h5_array array;
    TRY(cells_h5_open_array(scope, file, column->path, "", &array));
    if (array.type != column->field.type ||
        cells_h5_entry_size(&array, column->per == CELLS_PER_FRAME ? 1 : 2) !=
            column->field.components)
        return mismatch(scope, "another type, or other components, in ", column->path);
    int64_t found;
    *column->unit = '\0';
    return cells_h5_read_strings(scope, file, column->path, "unit", column->unit,
                                 sizeof column->unit, 1, &found);
}

static int64_t count_members(hid_t file, const char *group)
{
    H5G_info_t about;
    return H5Gget_info_by_name(file, group, &about, H5P_DEFAULT) < 0 ? 0 : (int64_t)about.nlinks;
}

static cells_status match_columns(cells_h5_scope *scope, hid_t file, cells_columns *columns)
{
    const cells_frame *frame = &columns->frame;
    for (int k = 0; k < columns->count; k++) {
        cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
        TRY(cells_h5_end(&inner, match_column(&inner, file, &columns->at[k])));
    }
    if (count_members(file, CELLS_H5_PARTICLES) != frame->field_count + 3) /* box, id, position */
        return mismatch(scope, "more fields than this one", "");
    if (count_members(file, CELLS_H5_OBSERVABLES) != frame->attribute_count)
        return mismatch(scope, "more attributes than this one", "");

    char boundary[3][16] = {""};
    int64_t found;
    TRY(cells_h5_read_strings(scope, file, CELLS_H5_PARTICLES "/box", "boundary", *boundary,
                              sizeof *boundary, 3, &found));
    for (int a = 0; a < 3; a++)
        if ((strcmp(boundary[a], "periodic") == 0) != frame->box.periodic[a])
            return mismatch(scope, "other periodic axes", "");
    return CELLS_OK;
}

static cells_status read_file(cells_h5_scope *scope, const cells_disk *disk, cells_columns *columns,
                              cells_segment_index *index)
{
    const hid_t file = cells_h5_keep(scope, "", cells_h5_open(scope));
    if (scope->status != CELLS_OK)
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "cannot append to %s", scope->ctx->message);
    int64_t version, found;
    TRY(cells_h5_layout_version(scope, file, &version));
    if (version < 1)
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "cannot append to %s: cells did not write it",
                    scope->path);
    bool is_index;
    TRY(read_shape(scope, file, &index->whole, &is_index));
    if (is_index) {
        TRY(read_table(scope, file, disk, index));
    } else {
        TRY(reserve_segments(scope->ctx, index, 1));
        *index->segments = index->whole;
    }
    TRY(read_last_step(scope, file, index));
    TRY(cells_h5_read_strings(scope, file, "/h5md/author", "name", index->author,
                              sizeof index->author, 1, &found));
    return columns ? match_columns(scope, file, columns) : CELLS_OK;
}

cells_status cells_segment_index_read(const cells_disk *disk, cells_columns *columns,
                                      cells_segment_index *index)
{
    cells_h5_scope scope = cells_h5_begin(disk->ctx, disk->path);
    return cells_h5_end(&scope, read_file(&scope, disk, columns, index));
}
