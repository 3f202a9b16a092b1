/* A writer holds a lock on the empty file PATH.cells-lock, so that a path has one writer at a time.
 * The operating system releases the lock when the process ends, so a killed run locks nobody out.
 */
#ifndef CELLS_IO_WRITER_LOCK_H
#define CELLS_IO_WRITER_LOCK_H

#include "kernels/backend.h"

#include <limits.h>

/* All zero is no lock. */
typedef struct cells_lock {
    char path[PATH_MAX + 8];
    int descriptor;
    bool was_abandoned; /* The writer before did not close, and may have left temporary files. */
} cells_lock;

/* Fails at once if `path` has a writer. Succeeds if its file system has no locks. */
cells_status cells_lock_acquire(cells_context *ctx, const char *path, cells_lock *lock);

/* Releases the lock, if there is one, and removes its file. */
void cells_lock_release(cells_lock *lock);

#endif
