#include "io/writer/merge.h"
#include "io/writer/metadata.h"
#include "io/writer/resume.h"
#include "src/args/field.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    BLOCK_BYTES = 1 << 23
};

/* This is a frame without particles that has the fields and attributes of a file. */
typedef struct empty_frame {
    cells_frame frame;
    cells_named_field fields[CELLS_MAX_NAMES];
    cells_attribute attributes[CELLS_MAX_NAMES];
    char names[2 * CELLS_MAX_NAMES][CELLS_LONGEST_NAME + 1];

    cells_h5_scope *scope;
    hid_t file;
    bool listing_fields;
} empty_frame;

typedef struct merge {
    cells_disk *disk;
    cells_segment_index index;
    cells_segment shape; /* The new file has this shape. */
    cells_columns columns;
    cells_buffer block;
} merge;

static cells_status add_member(cells_h5_scope *scope, empty_frame *e, const char *name)
{
    cells_frame *frame = &e->frame;
    char group[CELLS_H5_NAME_BYTES];
    snprintf(group, sizeof group, "%s/%s",
             e->listing_fields ? CELLS_H5_PARTICLES : CELLS_H5_OBSERVABLES, name);
    cells_h5_array array;
    TRY(cells_h5_open_array(scope, e->file, group, "value", &array));
    const cells_field field =
        cells_packed(NULL, array.type, cells_h5_entry_size(&array, 1 + e->listing_fields));
    if (e->listing_fields && strcmp(name, "position") == 0) {
        frame->positions = field;
        return CELLS_OK;
    }
    if ((e->listing_fields ? frame->field_count : frame->attribute_count) == CELLS_MAX_NAMES)
        return FAIL(scope->ctx, CELLS_ERROR_LIMIT, "%s has too many fields", scope->path);
    char *copy = e->names[frame->field_count + frame->attribute_count];
    snprintf(copy, sizeof *e->names, "%s", name);
    if (e->listing_fields)
        e->fields[frame->field_count++] = (cells_named_field){copy, field, NULL};
    else /* An attribute needs an address, which the merge never reads. */
        e->attributes[frame->attribute_count++] =
            (cells_attribute){copy, e, field.type, field.components, NULL};
    return CELLS_OK;
}

static herr_t visit_member(hid_t group, const char *name, const H5L_info_t *link, void *state)
{
    (void)group, (void)link;
    empty_frame *e = state;
    if (e->listing_fields && (strcmp(name, "box") == 0 || strcmp(name, "id") == 0))
        return 0;
    cells_h5_scope inner = cells_h5_begin(e->scope->ctx, e->scope->path);
    e->scope->status = cells_h5_end(&inner, add_member(&inner, e, name));
    return e->scope->status != CELLS_OK;
}

static cells_status describe_frames(empty_frame *e)
{
    e->frame = (cells_frame){.size = sizeof e->frame,
                             .box = cells_periodic_box(1, 1, 1),
                             .fields = e->fields,
                             .attributes = e->attributes};
    for (int k = 0; k < 2 && e->scope->status == CELLS_OK; k++) {
        e->listing_fields = k == 0;
        const char *group = e->listing_fields ? CELLS_H5_PARTICLES : CELLS_H5_OBSERVABLES;
        if (cells_h5_exists(e->file, group))
            cells_h5_check(e->scope, group,
                           H5Literate_by_name(e->file, group, H5_INDEX_NAME, H5_ITER_INC, NULL,
                                              visit_member, e, H5P_DEFAULT));
    }
    TRY(e->scope->status);
    return cells_read_periodic_axes(e->scope, e->file, e->frame.box.periodic);
}

static cells_status list_columns(merge *m, empty_frame *e)
{
    cells_context *ctx = m->disk->ctx;
    cells_h5_scope scope = cells_h5_begin(ctx, m->index.path);
    e->scope = &scope;
    e->file = cells_h5_keep(&scope, "", cells_h5_open(&scope));
    TRY(cells_h5_end(&scope, describe_frames(e)));
    const cells_io_comm alone = {.ctx = ctx, .ranks = 1};
    TRY(cells_columns_of(&alone, &e->frame, &m->columns));
    return cells_read_last_frame(ctx, &m->index, &m->columns, &(int64_t){0});
}

/* Copies one frame of a column, and pads it to the rows of the new file. */
static cells_status copy_rows(cells_h5_scope *scope, merge *m, const cells_column *column,
                              const cells_h5_array *from, int64_t slot, const cells_h5_array *to,
                              int64_t frame)
{
    const cells_field block = cells_packed(m->block.data, from->type, column->field.components);
    const int64_t block_rows = (int64_t)(m->block.bytes / block.stride);
    const int64_t rows = cells_segment_rows(&m->shape, column->per);
    const int64_t stored = from->extent[1];
    for (int64_t first = 0; first < rows; first += block_rows) {
        const int64_t count = rows - first < block_rows ? rows - first : block_rows;
        const int64_t offered = stored > first ? stored - first : 0;
        const int64_t copied = offered < count ? offered : count;
        TRY(cells_h5_read(scope, from, (cells_h5_part){slot, first, copied}, block.type,
                          block.data));
        cells_column_fill(column, cells_entries_from(block, copied).data,
                          (count - copied) * block.components);
        TRY(cells_h5_write(scope, to, (cells_h5_part){frame, first, count}, H5P_DEFAULT,
                           block.data));
    }
    return CELLS_OK;
}

static cells_status copy_column(cells_h5_scope *scope, merge *m, const cells_column *column,
                                const cells_segment *segment, hid_t source, hid_t target)
{
    cells_h5_array from, to;
    TRY(cells_h5_open_array(scope, source, column->path, "", &from));
    TRY(cells_h5_open_array(scope, target, column->path, "", &to));
    const int entry_axis = column->per == CELLS_PER_FRAME ? 1 : 2;
    if (from.type != to.type || from.axes != to.axes ||
        cells_h5_entry_size(&from, entry_axis) != column->field.components)
        return cells_h5_wrong_shape(scope, &from, "the type and components of the last frame");
    const size_t entry = cells_entry_bytes(&column->field);
    TRY(cells_reserve(scope->ctx, &m->block, entry > BLOCK_BYTES ? entry : BLOCK_BYTES));
    for (int64_t slot = 0; slot < segment->frames; slot++) {
        const int64_t frame = segment->first + slot;
        if (column->per != CELLS_PER_FRAME) {
            TRY(copy_rows(scope, m, column, &from, slot, &to, frame));
            continue;
        }
        TRY(cells_h5_read(scope, &from, cells_h5_whole_frame(slot), from.type, m->block.data));
        if (column->field.data == &m->columns.rows[CELLS_PER_PARTICLE] &&
            *(int64_t *)m->block.data < 0)
            return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: frame %" PRId64 " is missing or damaged",
                        scope->path, frame);
        TRY(cells_h5_write(scope, &to, cells_h5_whole_frame(frame), H5P_DEFAULT, m->block.data));
    }
    return CELLS_OK;
}

static cells_status copy_segment(merge *m, const cells_segment *segment, hid_t target)
{
    cells_context *ctx = m->disk->ctx;
    hid_t source;
    TRY(cells_segment_open(ctx, &m->index, segment, segment->first, &source));
    cells_status status = CELLS_OK;
    for (int k = 0; k < m->columns.count && status == CELLS_OK; k++) {
        const cells_column *column = &m->columns.at[k];
        cells_h5_scope scope = cells_h5_begin(ctx, m->index.path);
        status = cells_h5_end(
            &scope,
            column->is_token ? CELLS_OK : copy_column(&scope, m, column, segment, source, target));
    }
    cells_h5_close(ctx, source);
    return status;
}

static cells_status merge_into_partial(merge *m, const char *from, int compression, empty_frame *e)
{
    cells_disk *disk = m->disk;
    TRY(cells_read_index(disk->ctx, from, &m->index));
    TRY(list_columns(m, e));
    m->shape = m->index.whole;
    m->shape.compression =
        compression ? compression : m->index.segments[m->index.segment_count - 1].compression;
    TRY(cells_begin_segment(disk, &m->columns, &m->shape));

    cells_h5_scope scope = cells_h5_begin(disk->ctx, disk->path);
    const hid_t target =
        cells_h5_keep(&scope, "", H5Fopen(disk->partial, H5F_ACC_RDWR, cells_h5_access(&scope)));
    for (int64_t k = 0; k < m->index.segment_count && scope.status == CELLS_OK; k++)
        scope.status = copy_segment(m, &m->index.segments[k], target);
    TRY(cells_h5_end(&scope, CELLS_OK));
    return cells_disk_sync(disk, disk->partial);
}

cells_status cells_merge_segments(cells_disk *disk, const char *from, int compression)
{
    merge m = {.disk = disk, .block.space = CELLS_SPACE_HOST};
    void *frame;
    TRY(cells_host_allocate(disk->ctx, sizeof(empty_frame), &frame));
    const cells_status status = merge_into_partial(&m, from, compression, frame);
    cells_host_free(disk->ctx, frame);
    cells_columns_release(disk->ctx, &m.columns);
    cells_release(disk->ctx, &m.index.table);
    cells_release(disk->ctx, &m.block);
    return status;
}
