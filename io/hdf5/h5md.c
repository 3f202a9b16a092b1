/* H5MD, ours and other writers'. */
#include "io/hdf5/element.h"
#include "io/hdf5/layout.h"
#include "src/args/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    BLOCK_ROWS = 1 << 16
};

typedef struct h5md {
    char group[300];
    bool ours;
    int64_t rows; /* of each frame, with those that hold no particle */

    /* Another writer may mark any row as empty, with the fill value of `id`. */
    bool has_gaps;
    int64_t gap_id, first_row;
} h5md;

static herr_t consider_group(hid_t particles, const char *name, const H5L_info_t *link, void *state)
{
    (void)link;
    h5md *m = state;
    char position[sizeof m->group + 16];
    snprintf(position, sizeof position, "%s/position", name);
    if (strlen(name) > 255 || !cells_h5_exists(particles, position))
        return 0;
    if (!*m->group || strcmp(name, "all") == 0)
        snprintf(m->group, sizeof m->group, "/particles/%s", name);
    return 0;
}

static cells_status open_h5md(cells_h5_call *call)
{
    h5md *m = call->state;
    int64_t version;
    TRY(cells_h5_layout_version(&call->scope, call->file, &version));
    m->ours = version > 0;
    if (m->ours)
        snprintf(m->group, sizeof m->group, CELLS_H5_PARTICLES);
    else if (cells_h5_exists(call->file, "/particles"))
        cells_h5_check(&call->scope, "/particles",
                       H5Literate_by_name(call->file, "/particles", H5_INDEX_NAME, H5_ITER_INC,
                                          NULL, consider_group, m, H5P_DEFAULT));
    TRY(call->scope.status);
    if (!*m->group)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: no group in /particles has the element `position`", call->scope.path);
    return CELLS_OK;
}

static cells_status open_positions(cells_h5_call *call, cells_element *e, int64_t *frames)
{
    const h5md *m = call->state;
    TRY(cells_element_open(call, m->group, "position", e));
    const int64_t dimensions = e->value.extent[e->framed + 1];
    if (!e->value.type || e->value.axes != e->framed + 2 || dimensions < 2 || dimensions > 3)
        return cells_h5_wrong_shape(&call->scope, &e->value,
                                    e->framed ? "(frames, particles, 2 or 3)"
                                              : "(particles, 2 or 3)");
    *frames = e->framed ? e->value.extent[0] : 1;
    return CELLS_OK;
}

static cells_status count_frames(cells_h5_call *call, int64_t *frames)
{
    cells_element positions;
    return open_positions(call, &positions, frames);
}

static cells_status read_boundary(cells_h5_call *call, const char *group, cells_frame_info *info)
{
    char words[3][16];
    int64_t count;
    TRY(cells_h5_read_strings(&call->scope, call->file, group, "boundary", *words, sizeof *words, 3,
                              &count));
    if (count != info->dimensions)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s, %s: expected the attribute `boundary` with %d words, found %" PRId64,
                    call->scope.path, group, info->dimensions, count);
    for (int a = 0; a < info->dimensions; a++) {
        info->box.periodic[a] = strcasecmp(words[a], "periodic") == 0;
        if (!info->box.periodic[a] && strcasecmp(words[a], "none") != 0)
            return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                        "%s, %s/boundary: expected `periodic` or `none`, found `%s`",
                        call->scope.path, group, words[a]);
    }
    return CELLS_OK;
}

static cells_status read_box(cells_h5_call *call, cells_frame_info *info)
{
    const h5md *m = call->state;
    char group[sizeof m->group + 8];
    snprintf(group, sizeof group, "%s/box", m->group);
    TRY(read_boundary(call, group, info));

    cells_element e;
    TRY(cells_element_find(call, group, "edges", &e));
    if (!e.present && (info->box.periodic[0] || info->box.periodic[1] || info->box.periodic[2]))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: the box is periodic, but %s is missing for frame %" PRId64,
                    call->scope.path, e.name, info->frame);
    if (!e.present)
        return CELLS_OK;

    const int d = info->dimensions, axes = e.value.axes - e.framed;
    if (!e.value.type || axes < 1 || axes > 2 || e.value.extent[e.framed] != d ||
        e.value.extent[e.value.axes - 1] != d)
        return cells_h5_wrong_shape(&call->scope, &e.value,
                                    "a length or a vector for each dimension");
    double edges[9];
    TRY(cells_h5_read(&call->scope, &e.value, cells_h5_whole_frame(e.sample), CELLS_F64, edges));
    for (int a = 0; a < d; a++)
        for (int c = 0; c < d; c++)
            info->box.vectors[a][c] = axes == 2 ? edges[a * d + c] : a == c ? edges[a] : 0;
    return CELLS_OK;
}

/* HDF5 gives the fill value for a segment that it cannot open, and no error. */
static cells_status read_own_count(cells_h5_call *call, int64_t *total)
{
    const h5md *m = call->state;
    const int64_t frame = call->reader->info.frame;
    TRY(cells_h5_read_values(&call->scope, call->file, CELLS_H5_PARAMETERS, "count", frame,
                             cells_packed(total, CELLS_I64, 1)));
    if (*total >= 0 && *total <= m->rows)
        return CELLS_OK;
    char folder[300] = "";
    int64_t found;
    TRY(cells_h5_read_strings(&call->scope, call->file, CELLS_H5_PARAMETERS, "folder", folder,
                              sizeof folder, 1, &found));
    return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                "%s: frame %" PRId64 " is missing or damaged%s%s", call->scope.path, frame,
                found ? "; it should lie beside this file, in the folder " : "", folder);
}

/* Opens a field at the reader's frame, and checks that it has a row for each particle. */
static cells_status find_field(cells_h5_call *call, const char *name, cells_element *e)
{
    const h5md *m = call->state;
    *e = (cells_element){0};
    if (strcmp(name, "box") == 0 || strcmp(name, ".") == 0 || strchr(name, '/'))
        return CELLS_OK;
    TRY(cells_element_find(call, m->group, name, e));
    e->present = e->present && e->value.type;
    if (e->present && (e->value.axes <= e->framed || e->value.extent[e->framed] != m->rows ||
                       cells_h5_entry_size(&e->value, e->framed + 1) < 1))
        return cells_h5_wrong_shape(&call->scope, &e->value, "as many rows as the positions have");
    return CELLS_OK;
}

static int64_t block_at(const h5md *m, int64_t row)
{
    return m->rows - row < BLOCK_ROWS ? m->rows - row : BLOCK_ROWS;
}

/* Counts the rows that hold a particle, until it comes to the one that has `most` before it. */
static cells_status count_particles(cells_h5_call *call, const cells_element *id, int64_t *ids,
                                    int64_t most, int64_t *count, int64_t *row)
{
    const h5md *m = call->state;
    for (*count = *row = 0; *row < m->rows;) {
        const cells_h5_part part = {id->sample, *row, block_at(m, *row)};
        TRY(cells_h5_read(&call->scope, &id->value, part, CELLS_I64, ids));
        for (int64_t k = 0; k < part.count; k++, ++*row)
            if (ids[k] != m->gap_id && (*count)++ == most)
                return CELLS_OK;
    }
    return CELLS_OK;
}

static cells_status share_around_gaps(cells_h5_call *call, const cells_element *id, int64_t *ids)
{
    h5md *m = call->state;
    int64_t count;
    TRY(count_particles(call, id, ids, INT64_MAX, &count, &m->first_row));
    m->has_gaps = count < m->rows;
    TRY(cells_reader_share(call->reader, count));
    return count_particles(call, id, ids, call->reader->info.first, &count, &m->first_row);
}

static cells_status look_for_gaps(cells_h5_call *call)
{
    h5md *m = call->state;
    cells_element id;
    TRY(find_field(call, "id", &id));
    if (!id.present || id.value.axes != id.framed + 1 || cells_is_real(id.value.type))
        return CELLS_OK;
    const hid_t creation =
        cells_h5_keep(&call->scope, id.name, H5Dget_create_plist(id.value.dataset));
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    H5Pfill_value_defined(creation, &fill);
    if (fill != H5D_FILL_VALUE_USER_DEFINED ||
        H5Pget_fill_value(creation, H5T_NATIVE_INT64, &m->gap_id) < 0)
        return call->scope.status;
    void *ids;
    TRY(cells_host_allocate(call->scope.ctx, BLOCK_ROWS * sizeof(int64_t), &ids));
    const cells_status status = share_around_gaps(call, &id, ids);
    cells_host_free(call->scope.ctx, ids);
    return status;
}

static cells_status seek(cells_h5_call *call, int64_t frame)
{
    h5md *m = call->state;
    cells_frame_info *info = &call->reader->info;
    cells_element positions;
    int64_t frames = 0;
    TRY(open_positions(call, &positions, &frames));
    TRY(cells_reader_find_frame(call->reader, frames, &frame));
    info->frame = positions.sample = frame;
    info->dimensions = (int32_t)positions.value.extent[positions.framed + 1];
    m->has_gaps = false;

    int64_t total = m->rows = positions.value.extent[positions.framed];
    if (m->ours)
        TRY(read_own_count(call, &total));
    if (cells_reader_share(call->reader, total) != CELLS_OK)
        return FAIL(call->scope.ctx, CELLS_ERROR_LIMIT, "%s (see %s)", call->scope.ctx->message,
                    positions.value.name);
    TRY(cells_h5_check_stored(&call->scope, &positions.value, total * info->dimensions));
    TRY(cells_element_step_and_time(call, &positions, &info->step, &info->time));
    TRY(read_box(call, info));
    if (!m->ours)
        return look_for_gaps(call);
    return cells_h5_read_values(&call->scope, call->file, CELLS_H5_PARAMETERS, "origin", frame,
                                cells_packed(info->box.origin, CELLS_F64, 3));
}

static cells_status describe(cells_h5_call *call, const char *name, cells_field *stored)
{
    cells_element e;
    TRY(find_field(call, name, &e));
    if (e.present)
        *stored = cells_packed(NULL, e.value.type, cells_h5_entry_size(&e.value, e.framed + 1));
    return CELLS_OK;
}

/* `ids` has capacity for a block of IDs, and after it for a block of the field. */
static cells_status read_around_gaps(cells_h5_call *call, const cells_element *e, cells_field to,
                                     int64_t *ids)
{
    const h5md *m = call->state;
    const int64_t count = call->reader->info.count;
    char *values = (char *)(ids + block_at(m, 0));
    cells_element id;
    TRY(find_field(call, "id", &id));
    for (int64_t row = m->first_row, done = 0; done < count && row < m->rows; row += BLOCK_ROWS) {
        const int64_t rows = block_at(m, row);
        TRY(cells_h5_read(&call->scope, &id.value, (cells_h5_part){id.sample, row, rows}, CELLS_I64,
                          ids));
        TRY(cells_h5_read(&call->scope, &e->value, (cells_h5_part){e->sample, row, rows}, to.type,
                          values));
        for (int64_t k = 0; k < rows && done < count; k++)
            if (ids[k] != m->gap_id)
                memcpy((char *)to.data + (size_t)done++ * to.stride, values + (size_t)k * to.stride,
                       to.stride);
    }
    return CELLS_OK;
}

static cells_status read_field(cells_h5_call *call, const char *name, cells_field to)
{
    const h5md *m = call->state;
    const cells_frame_info *info = &call->reader->info;
    cells_element e;
    TRY(find_field(call, name, &e));
    if (!m->has_gaps)
        return cells_h5_read(&call->scope, &e.value,
                             (cells_h5_part){e.sample, info->first, info->count}, to.type, to.data);
    void *capacity;
    TRY(cells_host_allocate(call->scope.ctx, (size_t)block_at(m, 0) * (sizeof(int64_t) + to.stride),
                            &capacity));
    const cells_status status = read_around_gaps(call, &e, to, capacity);
    cells_host_free(call->scope.ctx, capacity);
    return status;
}

static cells_status attribute(cells_h5_call *call, const char *name, cells_field to)
{
    cells_element e;
    TRY(cells_element_find(call, CELLS_H5_OBSERVABLES, name, &e));
    if (!e.present)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: frame %" PRId64 " has no attribute \"%s\"", call->scope.path,
                    call->reader->info.frame, name);
    if (cells_is_real(e.value.type) && !cells_is_real(to.type))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: \"%s\" holds real numbers, not integers", call->scope.path, name);
    return cells_h5_read_values(&call->scope, call->file, e.value.name, "", e.sample, to);
}

const cells_h5_dialect cells_h5md_dialect = {.state_bytes = sizeof(h5md),
                                             .open = open_h5md,
                                             .count_frames = count_frames,
                                             .seek = seek,
                                             .describe = describe,
                                             .read = read_field,
                                             .attribute = attribute};
