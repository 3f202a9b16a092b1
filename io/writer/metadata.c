#include "io/writer/metadata.h"
#include "io/writer/xdmf.h"
#include "src/args/check.h"

#include <stdio.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 19 /* A chunk must fit a reader's chunk cache of 1 MiB. */
};

typedef struct metadata {
    cells_disk *disk;
    const cells_columns *columns;
    const cells_segment_index *index; /* It is NULL if the file is a segment. */
    const cells_segment *shape;
    hid_t file, with_parents;
} metadata;

/* The attribute is a scalar if `count` is 0. */
static void put_attribute(cells_h5_scope *scope, hid_t object, const char *name, hid_t type,
                          hsize_t count, const void *values)
{
    cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
    inner.status = scope->status;
    const hid_t space = cells_h5_keep(&inner, name, H5Screate_simple(count > 0, &count, NULL));
    const hid_t attribute = cells_h5_keep(
        &inner, name, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    cells_h5_check(&inner, name, H5Awrite(attribute, type, values));
    scope->status = cells_h5_end(&inner, CELLS_OK);
}

static hid_t text_type(cells_h5_scope *scope, size_t bytes)
{
    const hid_t type = cells_h5_keep(scope, "", H5Tcopy(H5T_C_S1));
    cells_h5_check(scope, "", H5Tset_size(type, bytes));
    return type;
}

/* H5MD asks for strings of fixed length. */
static void put_text(cells_h5_scope *scope, hid_t object, const char *name, const char *text)
{
    put_attribute(scope, object, name, text_type(scope, strlen(text) + 1), 0, text);
}

static hid_t put_group(cells_h5_scope *scope, const metadata *s, const char *path)
{
    return cells_h5_keep(scope, path,
                         H5Gcreate2(s->file, path, s->with_parents, H5P_DEFAULT, H5P_DEFAULT));
}

static bool has_units(const cells_columns *columns)
{
    for (int k = 0; k < columns->count; k++)
        if (*columns->at[k].unit)
            return true;
    return false;
}

static void put_header(cells_h5_scope *scope, const metadata *s)
{
    char release[32];
    snprintf(release, sizeof release, "%d.%d.%d", CELLS_VERSION_MAJOR, CELLS_VERSION_MINOR,
             CELLS_VERSION_PATCH);
    put_attribute(scope, put_group(scope, s, "/h5md"), "version", H5T_NATIVE_INT, 2, (int[]){1, 1});
    put_text(scope, put_group(scope, s, "/h5md/author"), "name", s->columns->author);
    const hid_t creator = put_group(scope, s, "/h5md/creator");
    put_text(scope, creator, "name", "cells");
    put_text(scope, creator, "version", release);
    if (has_units(s->columns)) {
        const hid_t units = put_group(scope, s, "/h5md/modules/units");
        put_attribute(scope, units, "version", H5T_NATIVE_INT, 2, (int[]){1, 0});
        put_text(scope, units, "system", "SI");
    }

    char boundary[3][sizeof "periodic"] = {""};
    for (int a = 0; a < 3; a++)
        snprintf(boundary[a], sizeof *boundary, "%s",
                 s->columns->frame.box.periodic[a] ? "periodic" : "none");
    const hid_t box = put_group(scope, s, CELLS_H5_PARTICLES "/box");
    put_attribute(scope, box, "dimension", H5T_NATIVE_INT, 0, &s->columns->dimensions);
    put_attribute(scope, box, "boundary", text_type(scope, sizeof *boundary),
                  (hsize_t)s->columns->dimensions, boundary);
}

static void put_parameters(cells_h5_scope *scope, const metadata *s)
{
    /* Version 2 added only the tokens, so earlier releases can read a file that has none. */
    const int version = s->shape->first_token || s->index ? CELLS_FILE_VERSION : 1;
    const hid_t own = put_group(scope, s, CELLS_H5_PARAMETERS);
    put_attribute(scope, own, "version", H5T_NATIVE_INT, 0, &version);
    if (!s->index)
        return;
    put_text(scope, own, "folder", cells_relative_path(s->index, s->index->folder));
    put_attribute(scope, own, "series", H5T_NATIVE_INT64, 0, &s->index->series);

    const hsize_t extent[] = {(hsize_t)s->index->segment_count, CELLS_SEGMENT_WORDS};
    const hid_t creation = cells_h5_keep(scope, "", H5Pcreate(H5P_DATASET_CREATE));
    cells_h5_check(scope, "", H5Pset_obj_track_times(creation, false));
    const hid_t space = cells_h5_keep(scope, "", H5Screate_simple(2, extent, NULL));
    const hid_t table = cells_h5_keep(
        scope, "",
        H5Dcreate2(own, "segments", H5T_NATIVE_INT64, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    cells_h5_check(
        scope, "",
        H5Dwrite(table, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, s->index->segments));
}

/* A column's dataset has an axis for the frames, one for any rows, and those of an entry. Returns
 * their number. */
static int extent_of(const cells_column *column, int64_t frames, int64_t rows, hsize_t extent[4])
{
    int axes = 0;
    extent[axes++] = (hsize_t)frames;
    if (column->per != CELLS_PER_FRAME)
        extent[axes++] = (hsize_t)rows;
    if (column->matrix_rows)
        extent[axes++] = (hsize_t)column->matrix_rows;
    if (column->field.components > 1)
        extent[axes++] =
            (hsize_t)(column->field.components / (column->matrix_rows ? column->matrix_rows : 1));
    return axes;
}

/* HDF5 reads the name of a virtual dataset's source as a printf format, so '%' is doubled. */
static void escape(const char *name, char *escaped)
{
    for (; *name; name++) {
        *escaped++ = *name;
        if (*name == '%')
            *escaped++ = '%';
    }
    *escaped = '\0';
}

static cells_status map_segment(const metadata *s, const cells_column *column,
                                const cells_segment *segment, hid_t creation, hid_t space)
{
    const int64_t held = cells_segment_rows(segment, column->per);
    const int64_t shown = cells_segment_rows(s->shape, column->per);
    if (held == 0 || shown == 0)
        return CELLS_OK;
    char path[PATH_MAX], file[2 * PATH_MAX], dataset[2 * sizeof column->path];
    cells_segment_path(s->index, segment, path);
    escape(cells_relative_path(s->index, path), file);
    escape(column->path, dataset);

    hsize_t extent[4], used[4], start[4] = {0};
    const int axes = extent_of(column, segment->slots, held, extent);
    extent_of(column, segment->frames, held < shown ? held : shown, used);
    cells_h5_scope scope = cells_h5_begin(s->disk->ctx, s->disk->path);
    const hid_t source = cells_h5_keep(&scope, "", H5Screate_simple(axes, extent, NULL));
    cells_h5_check(&scope, "",
                   H5Sselect_hyperslab(source, H5S_SELECT_SET, start, NULL, used, NULL));
    start[0] = (hsize_t)segment->first;
    cells_h5_check(&scope, "", H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, used, NULL));
    cells_h5_check(&scope, column->path, H5Pset_virtual(creation, space, file, dataset, source));
    return cells_h5_end(&scope, CELLS_OK);
}

static void choose_storage(cells_h5_scope *scope, const metadata *s, const cells_column *column,
                           hid_t creation)
{
    if (column->is_token) { /* The fill value marks a slot as unused. */
        cells_h5_check(scope, "", H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        return;
    }
    /* Every row that a reader can reach gets written, so nothing need be filled. */
    cells_h5_check(scope, "", H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    if (!s->shape->compression || column->per != CELLS_PER_PARTICLE || s->shape->particles == 0)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): A checked field has a size. */
    const int64_t most = 1 + CHUNK_BYTES / (int64_t)cells_entry_bytes(&column->field);
    const int64_t chunks = 1 + (s->shape->particles - 1) / most;
    hsize_t chunk[4];
    const int axes = extent_of(column, 1, (s->shape->particles + chunks - 1) / chunks, chunk);
    cells_h5_check(scope, "", H5Pset_chunk(creation, axes, chunk));
    cells_h5_check(scope, "", H5Pset_shuffle(creation));
    cells_h5_check(scope, "", H5Pset_deflate(creation, (unsigned)s->shape->compression));
    /* Parallel HDF5 can only write chunks that exist. */
    cells_h5_check(scope, "", H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    cells_h5_check(scope, "", H5Pset_fill_time(creation, H5D_FILL_TIME_IFSET));
}

/* Every element shares the step and the time of the positions. */
static void link_step_and_time(cells_h5_scope *scope, const metadata *s, const cells_column *column)
{
    const char *name = strrchr(column->path, '/');
    if (strcmp(name, "/value") != 0)
        return;
    for (int k = 0; k < 2; k++) {
        const char *axis = s->columns->at[k].path;
        char path[sizeof column->path];
        snprintf(path, sizeof path, "%.*s%s", (int)(name - column->path), column->path,
                 strrchr(axis, '/'));
        if (strcmp(path, axis) != 0)
            cells_h5_check(scope, path,
                           H5Lcreate_hard(s->file, axis, s->file, path, H5P_DEFAULT, H5P_DEFAULT));
    }
}

static cells_status put_column(cells_h5_scope *scope, const metadata *s, const cells_column *column)
{
    hsize_t extent[4];
    const int axes =
        extent_of(column, s->shape->slots, cells_segment_rows(s->shape, column->per), extent);
    const hid_t type = cells_h5_native(column->field.type);
    const hid_t space = cells_h5_keep(scope, "", H5Screate_simple(axes, extent, NULL));
    const hid_t creation = cells_h5_keep(scope, "", H5Pcreate(H5P_DATASET_CREATE));
    double fill;
    cells_column_fill(column, &fill, 1);
    cells_h5_check(scope, "", H5Pset_fill_value(creation, type, &fill));
    cells_h5_check(scope, "", H5Pset_obj_track_times(creation, false));
    if (s->index)
        cells_h5_check(scope, "", H5Pset_layout(creation, H5D_VIRTUAL));
    else
        choose_storage(scope, s, column, creation);
    for (int64_t k = 0; s->index && k < s->index->segment_count; k++)
        TRY(map_segment(s, column, &s->index->segments[k], creation, space));

    const hid_t dataset = cells_h5_keep(
        scope, column->path,
        H5Dcreate2(s->file, column->path, type, space, s->with_parents, creation, H5P_DEFAULT));
    if (*column->unit) /* MDAnalysis reads only units of variable length. */
        put_attribute(scope, dataset, "unit", text_type(scope, H5T_VARIABLE), 0,
                      &(const char *){column->unit});
    link_step_and_time(scope, s, column);
    char alias[CELLS_XDMF_ALIAS_BYTES];
    if (!s->index && column->per == CELLS_PER_PARTICLE && cells_xdmf_alias(column->path, alias))
        cells_h5_check(
            scope, alias,
            H5Lcreate_hard(s->file, column->path, s->file, alias, s->with_parents, H5P_DEFAULT));
    return scope->status;
}

static cells_status store_image(cells_h5_scope *scope, const metadata *s, double more)
{
    cells_h5_check(scope, "", H5Fflush(s->file, H5F_SCOPE_LOCAL));
    const ssize_t bytes = H5Fget_file_image(s->file, NULL, 0);
    if (!cells_h5_check(scope, "", bytes))
        return scope->status;
    void *image;
    TRY(cells_host_allocate(scope->ctx, (size_t)bytes, &image));
    if (cells_h5_check(scope, "", H5Fget_file_image(s->file, image, (size_t)bytes)))
        scope->status = cells_disk_begin(s->disk, image, (size_t)bytes, more);
    cells_host_free(scope->ctx, image);
    return scope->status;
}

static cells_status build(cells_h5_scope *scope, metadata *s, double more)
{
    /* HDF5 looks for a file of this name even so. There can be none below a regular file. */
    char name[PATH_MAX + 8];
    snprintf(name, sizeof name, "%s/image", s->disk->path);
    const hid_t access = cells_h5_access(scope);
    cells_h5_check(scope, "", H5Pset_fapl_core(access, 1 << 16, false));
    s->file = cells_h5_keep(scope, "", H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, access));
    s->with_parents = cells_h5_keep(scope, "", H5Pcreate(H5P_LINK_CREATE));
    cells_h5_check(scope, "", H5Pset_create_intermediate_group(s->with_parents, 1));
    put_header(scope, s);
    put_parameters(scope, s);
    TRY(scope->status);
    for (int k = 0; k < s->columns->count; k++) {
        if (!cells_segment_has(s->shape, &s->columns->at[k]))
            continue;
        cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
        TRY(cells_h5_end(&inner, put_column(&inner, s, &s->columns->at[k])));
    }
    return store_image(scope, s, more);
}

/* Deflate can make noise a little longer, and HDF5 takes the space for small datasets in blocks. */
double cells_bytes_to_reserve(const cells_columns *columns, const cells_segment *segment,
                              int64_t slots)
{
    const int64_t rows[] = {1, segment->particles, segment->ranks};
    const double bytes = cells_columns_bytes(columns, rows) * (double)slots;
    if (!segment->compression)
        return bytes + 4096;
    return 1.01 * bytes + (2048.0 + 64.0 * (double)slots) * (columns->count + 2);
}

cells_status cells_begin_segment(cells_disk *disk, const cells_columns *columns,
                                 const cells_segment *segment)
{
    metadata s = {.disk = disk, .columns = columns, .shape = segment};
    cells_h5_scope scope = cells_h5_begin(disk->ctx, disk->path);
    return cells_h5_end(
        &scope, build(&scope, &s, cells_bytes_to_reserve(columns, segment, segment->slots)));
}

cells_status cells_begin_index(cells_disk *disk, const cells_columns *columns,
                               const cells_segment_index *index)
{
    const cells_segment whole = index->whole;
    metadata s = {.disk = disk, .columns = columns, .index = index, .shape = &whole};
    cells_h5_scope scope = cells_h5_begin(disk->ctx, disk->path);
    return cells_h5_end(&scope, build(&scope, &s, 0));
}
