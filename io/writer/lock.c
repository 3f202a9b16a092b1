#include "io/writer/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_ATTEMPTS = 100
};

/* Another user's file can be locked through a descriptor for reading. */
static int open_lock_file(const char *name, bool *existed)
{
    *existed = access(name, F_OK) == 0;
    const int descriptor = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    return descriptor < 0 && errno == EACCES && *existed ? open(name, O_RDONLY | O_CLOEXEC)
                                                         : descriptor;
}

static bool is_named(int descriptor, const char *name, struct stat *about)
{
    struct stat named;
    return fstat(descriptor, about) == 0 && stat(name, &named) == 0 &&
           about->st_dev == named.st_dev && about->st_ino == named.st_ino;
}

cells_status cells_lock_acquire(cells_context *ctx, const char *path, cells_lock *lock)
{
    cells_lock made;
    snprintf(made.path, sizeof made.path, "%s.cells-lock", path);
    for (int attempt = 1;; attempt++) {
        made.descriptor = open_lock_file(made.path, &made.was_abandoned);
        if (made.descriptor < 0)
            return FAIL(ctx, CELLS_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
        /* Unlike a lock of fcntl, this one also excludes another writer in the same process. */
        const int error = flock(made.descriptor, LOCK_EX | LOCK_NB) ? errno : 0;
        /* A writer that closed meanwhile has removed the file, and its lock means nothing now. If
         * that seems to happen every time, the file system's inode numbers are not stable. */
        if (error != EWOULDBLOCK &&
            (is_named(made.descriptor, made.path, &(struct stat){0}) || attempt == MAX_ATTEMPTS)) {
            made.was_abandoned &= error == 0;
            *lock = made;
            return CELLS_OK;
        }
        close(made.descriptor);
        if (error == EWOULDBLOCK)
            return FAIL(ctx, CELLS_ERROR_FILE,
                        "cannot write %s: another writer has it open; is the job running twice?",
                        path);
    }
}

void cells_lock_release(cells_lock *lock)
{
    if (!*lock->path)
        return;
    /* A file of that name with any contents is the user's. */
    struct stat about;
    if (is_named(lock->descriptor, lock->path, &about) && about.st_size == 0)
        unlink(lock->path);
    close(lock->descriptor);
    *lock->path = '\0';
}
