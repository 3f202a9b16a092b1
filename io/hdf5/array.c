#include "io/hdf5/array.h"
#include "io/hdf5/virtual.h"
#include "src/args/field.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static cells_type nearest_type(cells_h5_scope *scope, const char *name, hid_t type)
{
    if (H5Tget_class(type) == H5T_ENUM)
        type = cells_h5_keep(scope, name, H5Tget_super(type));
    const size_t bytes = H5Tget_size(type);
    if (bytes == 0 || bytes > 16 || H5Tget_precision(type) > 8 * bytes)
        return 0;
    if (H5Tget_class(type) == H5T_FLOAT)
        return bytes <= 4 ? CELLS_F32 : CELLS_F64;
    if (H5Tget_class(type) != H5T_INTEGER)
        return 0;
    if (H5Tget_sign(type) == H5T_SGN_2)
        return bytes <= 4 ? CELLS_I32 : CELLS_I64;
    return bytes == 1 ? CELLS_BYTE : bytes <= 4 ? CELLS_U32 : CELLS_U64;
}

cells_status cells_h5_open_array(cells_h5_scope *scope, hid_t file, const char *group,
                                 const char *name, cells_h5_array *array)
{
    *array = (cells_h5_array){0};
    const char *path = array->name;
    snprintf(array->name, sizeof array->name, "%s%s%s", group, *group && *name ? "/" : "", name);
    if (!cells_h5_exists(file, path))
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s: the dataset %s is missing", scope->path,
                    path);
    array->dataset = cells_h5_keep(scope, path, H5Dopen2(file, path, H5P_DEFAULT));

    cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
    inner.status = scope->status;
    array->type =
        nearest_type(&inner, path, cells_h5_keep(&inner, path, H5Dget_type(array->dataset)));
    const hid_t space = cells_h5_keep(&inner, path, H5Dget_space(array->dataset));
    hsize_t extent[H5S_MAX_RANK];
    const int axes = H5Sget_simple_extent_dims(space, extent, NULL);
    cells_h5_check(&inner, path, axes);
    const bool empty = H5Sget_simple_extent_type(space) == H5S_NULL;
    TRY(cells_h5_end(&inner, CELLS_OK));

    if (axes > CELLS_H5_MAX_AXES || empty)
        return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s, %s: no shape, or more than %d axes",
                    scope->path, path, CELLS_H5_MAX_AXES);
    array->axes = axes;
    for (int a = 0; a < axes; a++)
        array->extent[a] = extent[a] > INT64_MAX ? INT64_MAX : (int64_t)extent[a];
    return CELLS_OK;
}

int32_t cells_h5_entry_size(const cells_h5_array *array, int axis)
{
    double size = 1;
    for (int a = axis; a < array->axes; a++)
        size *= (double)array->extent[a];
    return size <= INT32_MAX ? (int32_t)size : -1;
}

cells_status cells_h5_wrong_shape(cells_h5_scope *scope, const cells_h5_array *array,
                                  const char *expected)
{
    char shape[CELLS_H5_MAX_AXES * 24] = "";
    for (int a = 0; a < array->axes; a++)
        snprintf(shape + strlen(shape), sizeof shape - strlen(shape), "%s%" PRId64, a ? ", " : "",
                 array->extent[a]);
    return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s, %s: expected %s, found %sthe shape (%s)",
                scope->path, array->name, expected, array->type ? "" : "no numbers, in ", shape);
}

cells_status cells_h5_check_stored(cells_h5_scope *scope, const cells_h5_array *array,
                                   int64_t values)
{
    const hid_t creation = cells_h5_keep(scope, array->name, H5Dget_create_plist(array->dataset));
    const hid_t type = cells_h5_keep(scope, array->name, H5Dget_type(array->dataset));
    TRY(scope->status);
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        return cells_h5_check_mapped(scope, array->name, creation, values);
    /* Deflate gains a factor of about 1000 at most, even on zeros. */
    const double gain = H5Pget_nfilters(creation) > 0 ? 1e5 : 1;
    const hsize_t stored = H5Dget_storage_size(array->dataset);
    if ((double)stored * gain < (double)values * (double)H5Tget_size(type))
        return FAIL(scope->ctx, CELLS_ERROR_FILE,
                    "%s, %s: the shape claims %" PRId64
                    " values, but only %llu bytes were ever written",
                    scope->path, array->name, values, (unsigned long long)stored);
    return CELLS_OK;
}

/* Selects a part in `space`, and returns a dataspace of its shape for the memory side. */
static hid_t select_part(cells_h5_scope *scope, const char *place, hid_t space, cells_h5_part part)
{
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK];
    const int axes = H5Sget_simple_extent_dims(space, count, NULL);
    if (!cells_h5_check(scope, place, axes))
        return H5I_INVALID_HID;
    int axis = 0;
    if (part.frame != CELLS_H5_NO_AXIS)
        start[axis] = (hsize_t)part.frame, count[axis++] = 1;
    if (part.first != CELLS_H5_NO_AXIS)
        start[axis] = (hsize_t)part.first, count[axis] = (hsize_t)part.count;

    /* HDF5 is much faster if the two sides have the same shape. */
    const hid_t memory = cells_h5_keep(scope, place, H5Screate_simple(axes, count, NULL));
    if (part.count == 0) {
        cells_h5_check(scope, place, H5Sselect_none(space));
        cells_h5_check(scope, place, H5Sselect_none(memory));
    } else if (axes > 0) {
        cells_h5_check(scope, place,
                       H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL));
    }
    return memory;
}

/* Without this callback, HDF5 would clamp a value that does not fit. */
static H5T_conv_ret_t refuse_overflow(H5T_conv_except_t what, hid_t from_type, hid_t to_type,
                                      void *from, void *to, void *overflowed)
{
    (void)from_type, (void)to_type, (void)from, (void)to;
    if (what != H5T_CONV_EXCEPT_RANGE_HI && what != H5T_CONV_EXCEPT_RANGE_LOW)
        return H5T_CONV_UNHANDLED;
    *(bool *)overflowed = true;
    return H5T_CONV_ABORT;
}

cells_status cells_h5_read(const cells_h5_scope *scope, const cells_h5_array *array,
                           cells_h5_part part, cells_type type, void *to)
{
    if (part.count == 0)
        return CELLS_OK;
    const char *name = array->name;
    cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
    const hid_t space = cells_h5_keep(&inner, name, H5Dget_space(array->dataset));
    const hid_t memory = select_part(&inner, name, space, part);
    const hid_t transfer = cells_h5_keep(&inner, name, H5Pcreate(H5P_DATASET_XFER));
    bool overflowed = false;
    if (!cells_is_real(type))
        cells_h5_check(&inner, name, H5Pset_type_conv_cb(transfer, refuse_overflow, &overflowed));
    if (inner.status == CELLS_OK)
        cells_h5_check(&inner, name,
                       H5Dread(array->dataset, cells_h5_native(type), memory, space, transfer, to));
    if (overflowed)
        inner.status =
            FAIL(scope->ctx, CELLS_ERROR_FILE,
                 "%s, %s: a value does not fit the type that it is read into", scope->path, name);
    if (inner.status == CELLS_OK)
        return cells_h5_end(&inner, cells_h5_check_sources(&inner, name, array->dataset, space));
    return cells_h5_end(&inner, CELLS_OK);
}

cells_status cells_h5_write(const cells_h5_scope *scope, const cells_h5_array *array,
                            cells_h5_part part, hid_t transfer, const void *from)
{
    const char *name = array->name;
    cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
    const hid_t space = cells_h5_keep(&inner, name, H5Dget_space(array->dataset));
    const hid_t memory = select_part(&inner, name, space, part);
    cells_h5_check(&inner, name,
                   H5Dwrite(array->dataset, cells_h5_native(array->type), memory, space, transfer,
                            part.count ? from : ""));
    return cells_h5_end(&inner, CELLS_OK);
}

static cells_status read_values(cells_h5_scope *scope, hid_t file, const char *group,
                                const char *name, int64_t frame, cells_field to)
{
    cells_h5_array array;
    TRY(cells_h5_open_array(scope, file, group, name, &array));
    const int framed = frame != CELLS_H5_NO_AXIS;
    if (!array.type || array.axes < framed || (framed && frame >= array.extent[0]) ||
        cells_h5_entry_size(&array, framed) != to.components) {
        char expected[80];
        snprintf(expected, sizeof expected, "%d number%s for frame %" PRId64, to.components,
                 to.components == 1 ? "" : "s", framed ? frame : 0);
        return cells_h5_wrong_shape(scope, &array, expected);
    }
    return cells_h5_read(scope, &array, cells_h5_whole_frame(frame), to.type, to.data);
}

cells_status cells_h5_read_values(const cells_h5_scope *scope, hid_t file, const char *group,
                                  const char *name, int64_t frame, cells_field to)
{
    cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
    return cells_h5_end(&inner, read_values(&inner, file, group, name, frame, to));
}

/* An attribute is read whole into `values`, because HDF5 cannot read a part of one. */
typedef struct attribute {
    cells_h5_scope scope;
    char place[CELLS_H5_NAME_BYTES];
    hid_t handle, type, space;
    int64_t count;
    void *values;
} attribute;

static attribute open_attribute(const cells_h5_scope *outer, hid_t file, const char *object,
                                const char *name)
{
    attribute a = {.scope = cells_h5_begin(outer->ctx, outer->path)};
    snprintf(a.place, sizeof a.place, "%s/%s", object, name);
    if (!cells_h5_exists(file, object) || H5Aexists_by_name(file, object, name, H5P_DEFAULT) == 0)
        return a;
    a.handle = cells_h5_keep(&a.scope, a.place,
                             H5Aopen_by_name(file, object, name, H5P_DEFAULT, H5P_DEFAULT));
    a.type = cells_h5_keep(&a.scope, a.place, H5Aget_type(a.handle));
    a.space = cells_h5_keep(&a.scope, a.place, H5Aget_space(a.handle));
    a.count = a.scope.status == CELLS_OK ? H5Sget_simple_extent_npoints(a.space) : 0;
    return a;
}

static cells_status read_attribute(attribute *a, bool suits, const char *expected, hid_t as)
{
    if (!suits || (double)a->count * (double)H5Tget_size(as) > 1e8 || a->count < 0)
        return FAIL(a->scope.ctx, CELLS_ERROR_FILE, "%s, %s: expected %s", a->scope.path, a->place,
                    expected);
    TRY(cells_host_allocate(a->scope.ctx, (size_t)a->count * H5Tget_size(as), &a->values));
    return cells_h5_check(&a->scope, a->place, H5Aread(a->handle, as, a->values))
               ? CELLS_OK
               : CELLS_ERROR_FILE;
}

static cells_status close_attribute(attribute *a, cells_status status, int64_t *count)
{
    *count = a->count;
    cells_host_free(a->scope.ctx, a->values);
    return cells_h5_end(&a->scope, status);
}

cells_status cells_h5_read_numbers(const cells_h5_scope *scope, hid_t file, const char *object,
                                   const char *name, cells_type type, void *to, int capacity,
                                   int64_t *count)
{
    attribute a = open_attribute(scope, file, object, name);
    if (a.count == 0)
        return close_attribute(&a, CELLS_OK, count);
    const cells_status status = read_attribute(&a, nearest_type(&a.scope, a.place, a.type) != 0,
                                               "numbers", cells_h5_native(type));
    if (status == CELLS_OK)
        memcpy(to, a.values,
               (size_t)(a.count < capacity ? a.count : capacity) * cells_type_size(type));
    return close_attribute(&a, status, count);
}

cells_status cells_h5_read_strings(const cells_h5_scope *scope, hid_t file, const char *object,
                                   const char *name, char *to, size_t bytes, int capacity,
                                   int64_t *count)
{
    attribute a = open_attribute(scope, file, object, name);
    if (a.count == 0)
        return close_attribute(&a, CELLS_OK, count);
    const bool variable = H5Tis_variable_str(a.type) > 0;
    const hid_t as = cells_h5_keep(&a.scope, a.place, H5Tcopy(a.type));
    const cells_status status = read_attribute(&a, H5Tget_class(a.type) == H5T_STRING, "text", as);
    const size_t width = H5Tget_size(as);
    for (int64_t k = 0; k < a.count && a.values && status == CELLS_OK; k++) {
        char *text = variable ? ((char **)a.values)[k] : (char *)a.values + (size_t)k * width;
        size_t length = text ? strnlen(text, variable ? bytes : width) : 0;
        while (length > 0 && text[length - 1] == ' ') /* Fortran pads strings with blanks. */
            length--;
        if (k < capacity)
            snprintf(to + (size_t)k * bytes, bytes, "%.*s", (int)length, text ? text : "");
        if (variable)
            H5free_memory(text);
    }
    return close_attribute(&a, status, count);
}

bool cells_h5_has_attribute(hid_t file, const char *object, const char *name)
{
    return cells_h5_exists(file, object) && H5Aexists_by_name(file, object, name, H5P_DEFAULT) > 0;
}
