/* A dialect is a format that is stored in HDF5. It works inside a scope that format.c begins for
 * it. */
#ifndef CELLS_IO_HDF5_DIALECT_H
#define CELLS_IO_HDF5_DIALECT_H

#include "io/format.h"
#include "io/hdf5/array.h"

/* A dialect gets these arguments in each call. */
typedef struct cells_h5_call {
    cells_h5_scope scope;
    cells_reader *reader;
    hid_t file;
    void *state;         /* The dialect's state starts as zeros. */
    int64_t first_frame; /* The first frame of `file` has this number in the trajectory. */
} cells_h5_call;

/* Returns the same call with a new scope, which the caller ends. A scope holds few handles, and
 * stays failed after a failure. */
static inline cells_h5_call cells_h5_nested(const cells_h5_call *call)
{
    cells_h5_call inner = *call;
    inner.scope = cells_h5_begin(call->scope.ctx, call->scope.path);
    return inner;
}

/* The members are those of cells_format. */
typedef struct cells_h5_dialect {
    size_t state_bytes;
    cells_status (*open)(cells_h5_call *call);
    void (*close)(cells_context *ctx, void *state); /* It may be NULL. */
    cells_status (*count_frames)(cells_h5_call *call, int64_t *frames);
    cells_status (*seek)(cells_h5_call *call, int64_t frame);
    cells_status (*describe)(cells_h5_call *call, int group, const char *name, cells_field *stored);
    cells_status (*read)(cells_h5_call *call, cells_row_range rows, const char *name,
                         cells_field to);
    cells_status (*attribute)(cells_h5_call *call, const char *name, cells_field to);
} cells_h5_dialect;

extern const cells_h5_dialect cells_trajectory_dialect, cells_h5md_dialect, cells_gadget_dialect;

#endif
