/* These functions access the datasets and attributes of an untrusted file. Objects are named by
 * their whole path, which then appears in any message. */
#ifndef CELLS_IO_HDF5_ARRAY_H
#define CELLS_IO_HDF5_ARRAY_H

#include "io/hdf5/scope.h"

enum {
    CELLS_H5_NAME_BYTES = 640,
    CELLS_H5_MAX_AXES = 8
};

/* An array is a dataset, which stays open until the end of the scope. */
typedef struct cells_h5_array {
    char name[CELLS_H5_NAME_BYTES];
    hid_t dataset;
    cells_type type; /* This is the nearest to the stored type, or 0 if that is no number. */
    int axes;
    int64_t extent[CELLS_H5_MAX_AXES];
} cells_h5_array;

/* Opens `group`/`name`; either may be "". It is an error if the dataset is missing. */
cells_status cells_h5_open_array(cells_h5_scope *scope, hid_t file, const char *group,
                                 const char *name, cells_h5_array *array);

/* Returns the product of the extents from `axis` on, or -1 if an int32_t cannot hold it. */
int32_t cells_h5_entry_size(const cells_h5_array *array, int axis);

/* Fails with the array's shape and the one that was `expected`. */
cells_status cells_h5_wrong_shape(cells_h5_scope *scope, const cells_h5_array *array,
                                  const char *expected);

/* Fails if the file cannot hold `values` values of this array, whatever its shape claims. */
cells_status cells_h5_check_stored(cells_h5_scope *scope, const cells_h5_array *array,
                                   int64_t values);

/* A part of an array is the hyperslab of `frame` along the first axis, `count` rows from `first`
 * along the next, and all of the other axes. CELLS_H5_NO_AXIS as `frame` or `first` says that the
 * array has no such axis. */
typedef struct cells_h5_part {
    int64_t frame, first, count;
} cells_h5_part;

#define CELLS_H5_NO_AXIS (-1)

static inline cells_h5_part cells_h5_whole_frame(int64_t frame)
{
    return (cells_h5_part){frame, CELLS_H5_NO_AXIS, 1};
}

/* Reads a part into packed host memory. An integer that does not fit is an error. */
cells_status cells_h5_read(const cells_h5_scope *scope, const cells_h5_array *array,
                           cells_h5_part part, cells_type type, void *to);

/* Writes a part from packed host memory of the array's type. */
cells_status cells_h5_write(const cells_h5_scope *scope, const cells_h5_array *array,
                            cells_h5_part part, hid_t transfer, const void *from);

/* Reads a frame of `group`/`name`, which must have as many numbers as `to` has components. */
cells_status cells_h5_read_values(const cells_h5_scope *scope, hid_t file, const char *group,
                                  const char *name, int64_t frame, cells_field to);

bool cells_h5_has_attribute(hid_t file, const char *object, const char *name);

/* Reads the first `capacity` numbers of an attribute, and sets `*count` to how many it has: 0 if it
 * is missing. */
cells_status cells_h5_read_numbers(const cells_h5_scope *scope, hid_t file, const char *object,
                                   const char *name, cells_type type, void *to, int capacity,
                                   int64_t *count);

/* Reads strings of fixed or variable length likewise. Each is cut to `bytes` with its final 0. */
cells_status cells_h5_read_strings(const cells_h5_scope *scope, hid_t file, const char *object,
                                   const char *name, char *to, size_t bytes, int capacity,
                                   int64_t *count);

#endif
