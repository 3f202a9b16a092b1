/* These functions let a writer survive a crash: a file is made under a temporary name, synced, and
 * only then given the name that readers know. They all work on one rank. */
#ifndef CELLS_IO_WRITER_DISK_H
#define CELLS_IO_WRITER_DISK_H

#include "io/writer/lock.h"

typedef struct cells_disk {
    cells_context *ctx;
    int64_t limit;       /* Every rank may write a file of this size. */
    char path[PATH_MAX]; /* The path is absolute, and no symbolic link. */
    cells_lock lock;

    /* The file that is being made lies beside `path`, or else this is "". Each such file gets a new
     * name, since an NFS client may still resolve an old name to the file that had it. */
    char partial[PATH_MAX];
} cells_disk;

/* Resolves and locks the path, and removes the partial files of a killed writer. Close the disk
 * even if this fails. */
cells_status cells_disk_open(cells_disk *disk, const char *path);
void cells_disk_close(cells_disk *disk);

/* Draws a positive number from the operating system's source of randomness. */
cells_status cells_random_token(cells_context *ctx, int64_t *token);

/* Returns this process's limit on the size of a file. A write past it would raise SIGXFSZ. */
int64_t cells_disk_size_limit(void);

/* Fails with the cause in errno. */
cells_status cells_disk_fail(const cells_disk *disk, const char *action, const char *path);

bool cells_disk_exists(const char *path);

/* Tells whether `bytes` bytes can be written inside a file, as far as the limit and space go. */
bool cells_disk_can_overwrite(const cells_disk *disk, const char *path, double bytes);

/* These make the partial file from memory or as a copy, and reserve `extra_bytes` after that. */
cells_status cells_disk_begin(cells_disk *disk, const void *data, size_t bytes, double extra_bytes);
cells_status cells_disk_begin_copy(cells_disk *disk, const char *from, double extra_bytes);

/* These wait until what this node wrote to a file, or the file's name, is on the disk. */
cells_status cells_disk_sync(const cells_disk *disk, const char *path);
cells_status cells_disk_sync_parent_directory(const cells_disk *disk, const char *path);

/* Renames the partial file, atomically. Unless `replace`, it is an error if `to` exists. */
cells_status cells_disk_publish(cells_disk *disk, const char *to, bool replace);

/* Gives a file a second name. Where there are no hard links, it is copied through a partial file.
 */
cells_status cells_disk_duplicate(cells_disk *disk, const char *from, const char *to);

/* Removes the partial file, if there is one. */
void cells_disk_discard(cells_disk *disk);

/* Removes the files of a folder whose names have 8 or more hexadecimal digits and hyphens between
 * `prefix` and `suffix`, and what MPI has left beside them. */
void cells_disk_remove_numbered(const char *folder, const char *prefix, const char *suffix);

#endif
