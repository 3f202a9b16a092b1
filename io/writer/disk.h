/* These functions let a writer survive a crash: a file is made under a temporary name, synced, and
 * only then given the name that readers know. They all work on one rank. */
#ifndef CELLS_IO_WRITER_DISK_H
#define CELLS_IO_WRITER_DISK_H

#include "kernels/backend.h"

#include <limits.h>

typedef struct cells_disk {
    cells_context *ctx;
    int64_t limit;          /* Every rank may write a file of this size. */
    char path[PATH_MAX];    /* The path is absolute, and no symbolic link. */
    char partial[PATH_MAX]; /* The file that is being made lies beside it. */
} cells_disk;

/* Sets the two names, and checks that a file could be stored under them. */
cells_status cells_disk_open(cells_disk *disk, const char *path);

/* Returns this process's limit on the size of a file. A write past it would raise SIGXFSZ. */
int64_t cells_disk_size_limit(void);

/* Fails with the cause in errno. */
cells_status cells_disk_fail(const cells_disk *disk, const char *action, const char *path);

bool cells_disk_exists(const char *path);

/* Makes the partial file out of `bytes` bytes, or a copy of a file, and reserves `more` after it.
 */
cells_status cells_disk_begin(const cells_disk *disk, const void *data, size_t bytes, double more);
cells_status cells_disk_begin_copy(const cells_disk *disk, const char *from, double more);

/* Waits until what this node wrote to a file or a folder is on the disk. */
cells_status cells_disk_sync(const cells_disk *disk, const char *path);
cells_status cells_disk_sync_name(const cells_disk *disk, const char *path);

/* Renames the partial file, atomically. Unless `replace`, it is an error if `to` exists. */
cells_status cells_disk_publish(const cells_disk *disk, const char *to, bool replace);

/* Gives the file a second name; where there are no hard links, by way of the partial file. */
cells_status cells_disk_duplicate(const cells_disk *disk, const char *to);

void cells_disk_discard(const cells_disk *disk);

#endif
