/* A program's own definition of a libc function takes the place of libc's in all its libraries. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include "tests/io/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static _Thread_local fault scheduled;
static _Thread_local int calls_left = -1;
static _Thread_local bool happened;

void schedule_fault(fault kind, int call)
{
    scheduled = kind;
    calls_left = call;
}

bool cancel_fault(void)
{
    calls_left = -1;
    return happened;
}

static bool is_due(bool needs_space)
{
    if (calls_left < 0 || (scheduled == FAULT_FULL_DISK && !needs_space))
        return false;
    const bool due = calls_left-- == 0;
    happened |= due;
    return due;
}

static int inject(void)
{
    if (scheduled == FAULT_KILL)
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

/* Pipes, sockets and the terminal are left alone. */
static bool is_file(int descriptor)
{
    struct stat about;
    return descriptor > 2 && fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode);
}

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int descriptor, const void *data, size_t bytes)
{
    const bool due = is_file(descriptor) && is_due(true);
    const ssize_t written = REAL(write)(descriptor, data, due ? bytes / 2 : bytes);
    return due ? inject() : written;
}

/* HDF5 and MPI write with these, into space that has been reserved. */
ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t at)
{
    const bool due = is_due(false);
    const ssize_t written = REAL(pwrite)(descriptor, data, due ? bytes / 2 : bytes, at);
    return due ? inject() : written;
}

ssize_t pwrite64(int descriptor, const void *data, size_t bytes, off64_t at)
{
    return pwrite(descriptor, data, bytes, at);
}

ssize_t pwritev(int descriptor, const struct iovec *parts, int count, off_t at)
{
    return is_due(false) ? inject() : REAL(pwritev)(descriptor, parts, count, at);
}

int ftruncate(int descriptor, off_t bytes)
{
    return is_due(false) ? inject() : REAL(ftruncate)(descriptor, bytes);
}

int ftruncate64(int descriptor, off64_t bytes)
{
    return ftruncate(descriptor, bytes);
}

int fallocate(int descriptor, int mode, off_t at, off_t bytes)
{
    if (getenv("NO_FALLOCATE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return is_due(true) ? inject() : REAL(fallocate)(descriptor, mode, at, bytes);
}

int fsync(int descriptor)
{
    return is_due(true) ? inject() : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to)
{
    if (getenv("PRINT_RENAMES"))
        fprintf(stderr, "renamed %s\n", from);
    return is_due(true) ? inject() : REAL(rename)(from, to);
}

int link(const char *from, const char *to)
{
    if (getenv("NO_HARD_LINKS")) {
        errno = EPERM;
        return -1;
    }
    return is_due(true) ? inject() : REAL(link)(from, to);
}

int mkdir(const char *path, mode_t mode)
{
    return is_due(true) ? inject() : REAL(mkdir)(path, mode);
}

int unlink(const char *path)
{
    return is_due(false) ? inject() : REAL(unlink)(path);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
