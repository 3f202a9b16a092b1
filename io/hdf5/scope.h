/* A scope surrounds a sequence of HDF5 calls. It silences HDF5's error stack, closes the handles
 * that it was given, and remembers the first failure. A call on a handle that failed to open fails
 * harmlessly, so a sequence of calls needs one check, at its end. */
#ifndef CELLS_IO_HDF5_SCOPE_H
#define CELLS_IO_HDF5_SCOPE_H

#include "kernels/backend.h"

#include <hdf5.h>

typedef struct cells_h5_scope {
    cells_context *ctx;
    const char *path; /* Messages begin with this path. */
    cells_status status;

    hid_t handles[32];
    int handle_count;

    bool restore_printer;
    H5E_auto2_t printer;
    void *printer_data;
} cells_h5_scope;

cells_h5_scope cells_h5_begin(cells_context *ctx, const char *path);

/* Closes the handles, last first. Returns `status` if that is a failure, or else the scope's. */
cells_status cells_h5_finish(cells_h5_scope *scope, cells_status status);

/* This wrapper lets static analysers see that a failed `status` stays a failure. */
static inline cells_status cells_h5_end(cells_h5_scope *scope, cells_status status)
{
    const cells_status finished = cells_h5_finish(scope, status);
    return status == CELLS_OK ? finished : status;
}

/* Records a negative `result` as a failure at `place`, which is an object's name or "". Returns
 * false if the scope has failed, now or before. */
bool cells_h5_check(cells_h5_scope *scope, const char *place, int64_t result);

/* Checks a new handle and returns it. The scope closes it. */
hid_t cells_h5_keep(cells_h5_scope *scope, const char *place, hid_t handle);

/* Tells whether there is a link at `path`, which may have several parts. */
bool cells_h5_exists(hid_t parent, const char *path);

/* Returns access properties without file locking, since a reader must never stop a running writer.
 * HDF5 refuses to open a file twice in one process with the same driver and different locking. So
 * these name the log driver, which with no logging is the default driver under another name, and
 * the caller can have the same file open in any way. */
hid_t cells_h5_access(cells_h5_scope *scope);

/* Opens the scope's file for reading. The caller keeps or closes the handle. */
hid_t cells_h5_open(cells_h5_scope *scope);

hid_t cells_h5_native(cells_type type);

/* Closes the file that a reader holds; accepts 0 and a failed handle. */
void cells_h5_close(cells_context *ctx, hid_t file);

#endif
