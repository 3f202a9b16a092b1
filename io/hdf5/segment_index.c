#include "io/hdf5/segment_index.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VERSION_1_WORDS = offsetof(cells_segment, max_count) / sizeof(int64_t),
    NAME_BYTES = 64 /* A segment's name fits in this. */
};

void cells_own_folder(const cells_segment_index *index, char folder[PATH_MAX])
{
    snprintf(folder, PATH_MAX, "%.*s.frames", PATH_MAX - NAME_BYTES, index->path);
}

void cells_segment_path(const cells_segment_index *index, const cells_segment *segment,
                        char path[PATH_MAX])
{
    char token[20] = "";
    if (segment->first_token)
        snprintf(token, sizeof token, "-%016" PRIx64, (uint64_t)segment->first_token);
    if (*index->folder)
        snprintf(path, PATH_MAX, "%.*s/%" PRId64 "-%08" PRId64 "%s.h5", PATH_MAX - 2 * NAME_BYTES,
                 index->folder, index->series, segment->first, token);
    else
        memcpy(path, index->path, PATH_MAX);
}

const char *cells_relative_path(const cells_segment_index *index, const char *path)
{
    return path + (strrchr(index->path, '/') + 1 - index->path);
}

static cells_status damaged(const cells_h5_scope *scope, const char *what)
{
    return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: %s is missing or damaged", scope->path, what);
}

/* Reads the shape of a file as if it were one full segment. */
static cells_status read_shape(cells_h5_scope *scope, hid_t file, cells_segment *shape,
                               bool *is_index)
{
    cells_h5_array ids, regions;
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARTICLES, "id/value", &ids));
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARAMETERS, "regions", &regions));
    if (ids.axes != 2 || ids.extent[0] < 1 || regions.axes != 4)
        return damaged(scope, "the shape of its IDs or regions");
    *shape = (cells_segment){.frames = ids.extent[0],
                             .slots = ids.extent[0],
                             .particles = ids.extent[1],
                             .ranks = regions.extent[1],
                             .max_count = ids.extent[1]};
    /* A tool such as h5repack may have copied the frames into what was an index. */
    const hid_t creation = cells_h5_keep(scope, ids.name, H5Dget_create_plist(ids.dataset));
    *is_index = H5Pget_layout(creation) == H5D_VIRTUAL;
    unsigned level = 0;
    if (H5Pget_nfilters(creation) > 0)
        H5Pget_filter_by_id2(creation, H5Z_FILTER_DEFLATE, NULL, &(size_t){1}, &level, 0, NULL,
                             NULL);
    shape->compression = level;
    return scope->status;
}

static cells_status reserve_segments(cells_context *ctx, cells_segment_index *index, int64_t count)
{
    index->table.space = CELLS_SPACE_HOST;
    TRY(cells_reserve(ctx, &index->table, (size_t)(count + 1) * sizeof(cells_segment)));
    index->segments = index->table.data;
    index->segment_count = count;
    return CELLS_OK;
}

/* Spreads the shorter rows of version 1 out in place, last first. */
static void widen_version_1(cells_segment_index *index)
{
    for (int64_t k = index->segment_count - 1; k >= 0; k--) {
        cells_segment segment = {0};
        memcpy(&segment, (int64_t *)index->segments + k * VERSION_1_WORDS,
               sizeof(int64_t[VERSION_1_WORDS]));
        segment.max_count = segment.particles;
        index->segments[k] = segment;
    }
}

static bool table_is_consistent(const cells_segment_index *index)
{
    int64_t frames = 0;
    for (int64_t k = 0; k < index->segment_count; k++) {
        const cells_segment *s = &index->segments[k];
        if (s->first != frames || s->frames < 1 || s->frames > s->slots || s->slots > INT32_MAX ||
            s->max_count < 0 || s->max_count > s->particles || s->particles > INT64_MAX / 8 ||
            s->ranks < 0)
            return false;
        frames += s->frames;
    }
    return frames == index->whole.frames && index->series >= 0;
}

static cells_status read_table(cells_h5_scope *scope, hid_t file, cells_segment_index *index)
{
    int64_t found;
    index->series = -1;
    TRY(cells_h5_read_numbers(scope, file, CELLS_H5_PARAMETERS, "series", CELLS_I64, &index->series,
                              1, &found));
    cells_h5_array table;
    TRY(cells_h5_open_array(scope, file, CELLS_H5_PARAMETERS, "segments", &table));
    const int64_t rows = table.extent[0], words = table.extent[1];
    if (table.axes != 2 || rows > INT32_MAX ||
        (words != CELLS_SEGMENT_WORDS && words != VERSION_1_WORDS))
        return damaged(scope, table.name);
    TRY(cells_h5_check_stored(scope, &table, rows * words));
    TRY(reserve_segments(scope->ctx, index, rows));
    TRY(cells_h5_read(scope, &table, cells_h5_whole_frame(CELLS_H5_NO_AXIS), CELLS_I64,
                      index->segments));
    if (words == VERSION_1_WORDS)
        widen_version_1(index);
    return table_is_consistent(index) ? CELLS_OK : damaged(scope, table.name);
}

static bool has_any_segment(const cells_segment_index *index)
{
    char path[PATH_MAX];
    for (int64_t k = 0; k < index->segment_count; k++) {
        cells_segment_path(index, &index->segments[k], path);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* The segments of version 1 have no tokens, so those of an earlier run under the new name would
 * pass. The recorded folder is the right one if it holds segments and no other index claims it. */
static bool prefers_recorded(const cells_segment_index *index, size_t start, const char *recorded)
{
    if (index->segment_count == 0 || index->segments[0].last_token)
        return false;
    cells_segment_index other = *index;
    snprintf(other.folder + start, PATH_MAX - start, "%s", recorded);
    char *suffix = strrchr(other.folder + start, '.');
    if (!suffix || !has_any_segment(&other))
        return false;
    *suffix = '\0';
    return access(other.folder, F_OK) != 0;
}

/* An index that was renamed together with its folder has its segments in its own folder. One that
 * was renamed alone has them in the folder that it records. The two are never mixed, because the
 * names of version 1 are the same in every run. */
static cells_status find_folder(cells_h5_scope *scope, hid_t file, cells_segment_index *index)
{
    char recorded[NAME_MAX + 1] = "";
    int64_t found;
    TRY(cells_h5_read_strings(scope, file, CELLS_H5_PARAMETERS, "folder", recorded, sizeof recorded,
                              1, &found));
    if (!*recorded || strchr(recorded, '/'))
        return damaged(scope, "the name of its folder");
    cells_own_folder(index, index->folder);
    const char *name = cells_relative_path(index, index->folder);
    index->renamed = strcmp(recorded, name) != 0;
    const size_t start = (size_t)(name - index->folder);
    if (index->renamed && (!has_any_segment(index) || prefers_recorded(index, start, recorded)))
        snprintf(index->folder + start, PATH_MAX - start, "%s", recorded);
    return CELLS_OK;
}

cells_status cells_segment_index_read(cells_h5_scope *scope, hid_t file, cells_segment_index *index)
{
    if (!realpath(scope->path, index->path))
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: %s", scope->path, strerror(errno));
    int64_t version;
    TRY(cells_h5_layout_version(scope, file, &version));
    if (version < 1)
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: cells did not write it", scope->path);
    bool is_index = false;
    TRY(read_shape(scope, file, &index->whole, &is_index));
    if (is_index) {
        TRY(read_table(scope, file, index));
        return find_folder(scope, file, index);
    }
    /* A segment's unused slots would pass for frames. */
    if (cells_h5_exists(file, CELLS_H5_TOKEN))
        return FAIL(scope->ctx, CELLS_ERROR_FILE,
                    "%s is one segment of a trajectory; open the file beside its folder",
                    scope->path);
    TRY(reserve_segments(scope->ctx, index, 1));
    *index->segments = index->whole;
    return CELLS_OK;
}

static cells_status check_segment(cells_h5_scope *scope, hid_t file, const cells_segment *listed)
{
    TRY(scope->status);
    cells_segment found = {0};
    bool is_index = false;
    TRY(read_shape(scope, file, &found, &is_index));
    const bool same_shape =
        !is_index && found.slots == listed->slots && found.particles == listed->particles;
    if (same_shape && listed->last_token)
        TRY(cells_h5_read_values(scope, file, CELLS_H5_TOKEN, "", listed->frames - 1,
                                 cells_packed(&found.last_token, CELLS_I64, 1)));
    if (!same_shape || found.last_token != listed->last_token)
        return FAIL(scope->ctx, CELLS_ERROR_FILE,
                    "%s belongs to another run, or to another copy of this one", scope->path);
    return CELLS_OK;
}

cells_status cells_segment_open(cells_context *ctx, const cells_segment_index *index,
                                const cells_segment *segment, int64_t frame, hid_t *file)
{
    char path[PATH_MAX];
    cells_segment_path(index, segment, path);
    cells_h5_scope scope = cells_h5_begin(ctx, path);
    *file = cells_h5_open(&scope);
    const cells_status status = cells_h5_end(&scope, check_segment(&scope, *file, segment));
    if (status == CELLS_OK)
        return CELLS_OK;
    cells_h5_close(ctx, *file);
    *file = H5I_INVALID_HID;
    if (!*index->folder)
        return status;
    return FAIL(ctx, status,
                "%s: frame %" PRId64
                " is missing or damaged; it should lie beside this file, in the folder %s (%s)",
                index->path, frame, cells_relative_path(index, index->folder), ctx->message);
}
