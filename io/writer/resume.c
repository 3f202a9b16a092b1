#include "io/writer/resume.h"

#include <string.h>

cells_status cells_read_index(cells_context *ctx, const char *path, cells_segment_index *index)
{
    cells_h5_scope scope = cells_h5_begin(ctx, path);
    const hid_t file = cells_h5_keep(&scope, "", cells_h5_open(&scope));
    return cells_h5_end(&scope, scope.status == CELLS_OK
                                    ? cells_segment_index_read(&scope, file, index)
                                    : scope.status);
}

cells_status cells_read_periodic_axes(const cells_h5_scope *scope, hid_t file, bool periodic[3])
{
    char boundary[3][16] = {""};
    int64_t found;
    TRY(cells_h5_read_strings(scope, file, CELLS_H5_PARTICLES "/box", "boundary", *boundary,
                              sizeof *boundary, 3, &found));
    for (int a = 0; a < 3; a++)
        periodic[a] = strcmp(boundary[a], "periodic") == 0;
    return CELLS_OK;
}

static cells_status mismatch(const cells_h5_scope *scope, const char *what, const char *name)
{
    return FAIL(scope->ctx, CELLS_ERROR_ARGUMENT, "cannot append to %s: its frames have %s%s",
                scope->path, what, name);
}

static cells_status match_column(cells_h5_scope *scope, hid_t file, cells_column *column)
{
    if (column->is_token)
        return CELLS_OK;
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
    /* The particle group also has the box, the IDs and the positions. */
    if (count_members(file, CELLS_H5_PARTICLES) != frame->field_count + 3)
        return mismatch(scope, "more fields than this one", "");
    if (count_members(file, CELLS_H5_OBSERVABLES) != frame->attribute_count)
        return mismatch(scope, "more attributes than this one", "");

    bool periodic[3];
    TRY(cells_read_periodic_axes(scope, file, periodic));
    if (memcmp(periodic, frame->box.periodic, sizeof periodic) != 0)
        return mismatch(scope, "other periodic axes", "");
    int64_t found;
    return cells_h5_read_strings(scope, file, "/h5md/author", "name", columns->author,
                                 sizeof columns->author, 1, &found);
}

static cells_status read_last_slot(cells_h5_scope *scope, hid_t file, int64_t slot,
                                   cells_columns *columns, int64_t *step)
{
    int64_t count = 0;
    TRY(cells_h5_read_values(scope, file, CELLS_H5_PARAMETERS, "count", slot,
                             cells_packed(&count, CELLS_I64, 1)));
    if (count < 0)
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: it is missing or damaged", scope->path);
    TRY(cells_h5_read_values(scope, file, CELLS_H5_PARTICLES, "position/step", slot,
                             cells_packed(step, CELLS_I64, 1)));
    return columns ? match_columns(scope, file, columns) : CELLS_OK;
}

cells_status cells_read_last_frame(cells_context *ctx, const cells_segment_index *index,
                                   cells_columns *columns, int64_t *step)
{
    const cells_segment *last = &index->segments[index->segment_count - 1];
    hid_t file;
    cells_status status = cells_segment_open(ctx, index, last, index->whole.frames - 1, &file);
    if (status == CELLS_OK) {
        cells_h5_scope scope = cells_h5_begin(ctx, index->path);
        cells_h5_keep(&scope, "", file);
        status =
            cells_h5_end(&scope, read_last_slot(&scope, file, last->frames - 1, columns, step));
    }
    if (status == CELLS_ERROR_FILE)
        return FAIL(ctx, status, "the last frame cannot be read: %s", ctx->message);
    return status;
}
