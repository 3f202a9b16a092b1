/* This file makes files that are whole or absent, whenever the writer is stopped. */
#ifndef _GNU_SOURCE /* The flags of HDF5 2 already define it. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): It declares fallocate. */
#endif
#include "io/writer/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PARTIAL ".partial-"

enum {
    LONGEST_SUFFIX = 160 /* This covers ".frames/" and the name of a segment. */
};

cells_status cells_disk_fail(const cells_disk *disk, const char *action, const char *path)
{
    return FAIL(disk->ctx, CELLS_ERROR_FILE, "cannot %s %s: %s", action, path, strerror(errno));
}

bool cells_disk_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int64_t cells_disk_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur > INT64_MAX ? INT64_MAX
                                                                         : (int64_t)limit.rlim_cur;
}

/* Symbolic links are followed, so that the file is replaced and not a link to it. */
static bool resolve(const char *path, char resolved[PATH_MAX])
{
    if (realpath(path, resolved))
        return true;
    char copy[PATH_MAX];
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    snprintf(copy, sizeof copy, "%s", path);
    if (errno != ENOENT || !*name || !realpath(dirname(copy), resolved))
        return false;
    const size_t length = strlen(resolved);
    snprintf(resolved + length, PATH_MAX - length, "/%s", name);
    return true;
}

/* Open MPI leaves a file NAME.locktest.RANK if it is killed while it opens NAME. */
static bool ends_the_name(const char *rest, const char *suffix)
{
    static const char lock_test[] = ".locktest.";
    const size_t length = strlen(suffix);
    return strncmp(rest, suffix, length) == 0 &&
           (!rest[length] || strncmp(rest + length, lock_test, sizeof lock_test - 1) == 0);
}

void cells_disk_remove_numbered(const char *folder, const char *prefix, const char *suffix)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    const int descriptor = dirfd(entries);
    const size_t length = strlen(prefix);
    for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(entries));) {
        if (strncmp(entry->d_name, prefix, length) != 0)
            continue;
        const size_t digits = strspn(entry->d_name + length, "0123456789abcdef-");
        if (digits >= 8 && ends_the_name(entry->d_name + length + digits, suffix))
            unlinkat(descriptor, entry->d_name, 0);
    }
    closedir(entries);
}

static void remove_partial_files(const cells_disk *disk)
{
    char folder[PATH_MAX], prefix[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", disk->path);
    snprintf(prefix, sizeof prefix, "%s" PARTIAL, strrchr(disk->path, '/') + 1);
    cells_disk_remove_numbered(dirname(folder), prefix, "");
}

cells_status cells_disk_open(cells_disk *disk, const char *path)
{
    if (!resolve(path, disk->path))
        return cells_disk_fail(disk, "write", path);
    errno = ENAMETOOLONG;
    if (strlen(disk->path) > PATH_MAX - LONGEST_SUFFIX)
        return cells_disk_fail(disk, "write", path);
    struct stat info;
    if (stat(disk->path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(disk->ctx, CELLS_ERROR_FILE, "cannot write %s: it is not a regular file", path);
    if (cells_disk_exists(disk->path) && access(disk->path, W_OK))
        return cells_disk_fail(disk, "write", path);
    TRY(cells_lock_acquire(disk->ctx, disk->path, &disk->lock));
    if (disk->lock.was_abandoned)
        remove_partial_files(disk);
    /* An empty trial file shows at once whether the folder can be written. */
    TRY(cells_disk_begin(disk, NULL, 0, 0));
    cells_disk_discard(disk);
    return CELLS_OK;
}

void cells_disk_discard(cells_disk *disk)
{
    if (*disk->partial)
        unlink(disk->partial);
    *disk->partial = '\0';
}

void cells_disk_close(cells_disk *disk)
{
    cells_disk_discard(disk);
    cells_lock_release(&disk->lock);
}

cells_status cells_random_token(cells_context *ctx, int64_t *token)
{
    uint64_t bits;
    if (getentropy(&bits, sizeof bits))
        return FAIL(ctx, CELLS_ERROR_FILE, "cannot draw a random name: %s", strerror(errno));
    *token = (int64_t)(bits % INT64_MAX) + 1;
    return CELLS_OK;
}

/* A file system that reports no size is taken to have room. */
static bool has_free_space(const char *path, double bytes)
{
    struct statvfs info;
    return statvfs(path, &info) || info.f_blocks == 0 ||
           (double)info.f_bavail * (double)info.f_frsize >= bytes;
}

bool cells_disk_can_overwrite(const cells_disk *disk, const char *path, double bytes)
{
    struct stat info;
    if (stat(path, &info) || info.st_size > disk->limit)
        return false;
    const bool has_holes = info.st_blocks * 512 < info.st_size;
    return !has_holes || has_free_space(path, bytes);
}

/* Returns 0 or an error number. Where the file system cannot reserve, posix_fallocate would write
 * to every block, which doubles the traffic. The free space is checked instead. */
static int reserve(const cells_disk *disk, int descriptor, double bytes)
{
    while (bytes > 0 && fallocate(descriptor, 0, 0, (off_t)bytes)) {
        if (errno == EOPNOTSUPP || errno == ENOSYS || errno == EINVAL)
            return has_free_space(disk->partial, bytes) ? 0 : ENOSPC;
        if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* Creates the partial file with its space reserved, and the permissions of the file it replaces. */
static cells_status create(cells_disk *disk, double bytes, int *descriptor)
{
    if (bytes >= (double)disk->limit && bytes > 0)
        return FAIL(disk->ctx, CELLS_ERROR_FILE,
                    "cannot write %s: it needs a file of %.0f bytes, and the limit on file size "
                    "(ulimit -f) is %" PRId64,
                    disk->path, bytes, disk->limit);
    cells_disk_discard(disk);
    int64_t token;
    TRY(cells_random_token(disk->ctx, &token));
    snprintf(disk->partial, PATH_MAX, "%.*s" PARTIAL "%08" PRIx32, PATH_MAX - LONGEST_SUFFIX,
             disk->path, (uint32_t)token);
    *descriptor = open(disk->partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (*descriptor < 0)
        return cells_disk_fail(disk, "write", disk->path);
    struct stat info;
    if (stat(disk->path, &info) == 0)
        fchmod(*descriptor, info.st_mode & 0777);

    const int error = reserve(disk, *descriptor, bytes);
    if (error == 0)
        return CELLS_OK;
    close(*descriptor);
    cells_disk_discard(disk);
    return FAIL(disk->ctx, CELLS_ERROR_FILE, "cannot reserve %.0f bytes for %s: %s", bytes,
                disk->path, strerror(error));
}

static bool write_all(int descriptor, const char *data, size_t bytes)
{
    while (bytes > 0) {
        const ssize_t written = write(descriptor, data, bytes);
        if (written < 0 && errno != EINTR)
            return false;
        data += written > 0 ? written : 0;
        bytes -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

static cells_status finish(cells_disk *disk, int descriptor, bool written)
{
    cells_status status = written ? CELLS_OK : cells_disk_fail(disk, "write", disk->path);
    if (close(descriptor) && written)
        status = cells_disk_fail(disk, "write", disk->path);
    if (status != CELLS_OK)
        cells_disk_discard(disk);
    return status;
}

cells_status cells_disk_begin(cells_disk *disk, const void *data, size_t bytes, double extra_bytes)
{
    int descriptor;
    TRY(create(disk, (double)bytes + extra_bytes, &descriptor));
    return finish(disk, descriptor, write_all(descriptor, data, bytes));
}

static cells_status copy_from(cells_disk *disk, int source, double extra_bytes)
{
    int descriptor;
    TRY(create(disk, (double)lseek(source, 0, SEEK_END) + extra_bytes, &descriptor));
    char block[1 << 16];
    ssize_t got;
    for (off_t at = 0; (got = pread(source, block, sizeof block, at)) > 0; at += got)
        if (!write_all(descriptor, block, (size_t)got))
            break;
    return finish(disk, descriptor, got == 0);
}

cells_status cells_disk_begin_copy(cells_disk *disk, const char *from, double extra_bytes)
{
    const int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return cells_disk_fail(disk, "read", from);
    const cells_status status = copy_from(disk, source, extra_bytes);
    close(source);
    return status;
}

cells_status cells_disk_sync(const cells_disk *disk, const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems cannot sync a folder. */
    const bool synced = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
    const cells_status status = synced ? CELLS_OK : cells_disk_fail(disk, "sync", path);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

cells_status cells_disk_sync_parent_directory(const cells_disk *disk, const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return cells_disk_sync(disk, dirname(copy));
}

cells_status cells_disk_publish(cells_disk *disk, const char *to, bool replace)
{
    if (!replace && link(disk->partial, to) == 0) {
        cells_disk_discard(disk);
        return CELLS_OK;
    }
    if (!replace && cells_disk_exists(to))
        return FAIL(disk->ctx, CELLS_ERROR_FILE, "%s has appeared since the writer was opened", to);
    if (rename(disk->partial, to))
        return cells_disk_fail(disk, "write", to);
    *disk->partial = '\0';
    return CELLS_OK;
}

cells_status cells_disk_duplicate(cells_disk *disk, const char *from, const char *to)
{
    if (link(from, to) == 0)
        return CELLS_OK;
    TRY(cells_disk_begin_copy(disk, from, 0));
    TRY(cells_disk_sync(disk, disk->partial));
    return cells_disk_publish(disk, to, false);
}
