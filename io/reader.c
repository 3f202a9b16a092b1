/* These calls open a file of any format, and choose its frame. */
#include "core/traps.h"
#include "io/format.h"
#include "src/args/check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cells_status cells_reader_share(cells_reader *reader)
{
    const cells_io_comm *comm = &reader->comm;
    int64_t total = 0;
    for (int k = 0; k < reader->chosen.count; k++)
        if (__builtin_add_overflow(total, reader->chosen.at[k].rows, &total))
            total = INT64_MAX;
    if (total > (int64_t)comm->ranks * CELLS_MAX_PARTICLES)
        return FAIL(reader->ctx, CELLS_ERROR_LIMIT,
                    "%s claims %" PRId64 " particles; one rank holds at most %d", reader->path,
                    total, CELLS_MAX_PARTICLES);
    reader->info.total = total;
    reader->info.first = cells_share_start(total, comm->ranks, comm->rank);
    reader->info.count = cells_share_start(total, comm->ranks, comm->rank + 1) - reader->info.first;
    return CELLS_OK;
}

cells_status cells_reader_find_frame(cells_reader *reader, int64_t frames, int64_t *frame)
{
    if (frames == 0)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s has no frames", reader->path);
    if (*frame >= frames)
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s has no frame %" PRId64 ": frames count from 0, and its last is %" PRId64,
                    reader->path, *frame, frames - 1);
    if (*frame == CELLS_LAST_FRAME)
        *frame = frames - 1;
    return CELLS_OK;
}

cells_status cells_reader_unknown_format(cells_reader *reader)
{
    return FAIL(reader->ctx, CELLS_ERROR_FILE,
                "%s is not H5MD, Gadget-style HDF5 or extended XYZ (uncompressed ASCII or UTF-8 "
                "text whose first "
                "line is the number of particles); convert a LAMMPS, GROMACS or PDB file with "
                "`ase convert FILE out.extxyz`, adding `-i lammps-data` for a LAMMPS data file",
                reader->path);
}

cells_status cells_reader_no_attributes(cells_reader *reader, const char *name)
{
    return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s has no attribute \"%s\": it is not H5MD",
                reader->path, name);
}

/* HDF5's signature stands at 0, or after a user block of 512 bytes times a power of two. */
static bool has_hdf5_signature(int descriptor)
{
    char found[8];
    for (off_t at = 0; pread(descriptor, found, sizeof found, at) == sizeof found;
         at = at ? 2 * at : 512)
        if (memcmp(found, "\x89HDF\r\n\x1a\n", sizeof found) == 0)
            return true;
    return false;
}

static cells_status choose_format(cells_reader *reader)
{
    const int descriptor = open(reader->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "cannot open %s: %s", reader->path,
                    strerror(errno));
    struct stat about;
    const bool regular = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode);
    const bool hdf5 = regular && has_hdf5_signature(descriptor);
    close(descriptor);
    if (!regular)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s is not a regular file", reader->path);
    reader->format = hdf5 ? &cells_hdf5_format : &cells_xyz_format;
    return CELLS_OK;
}

static cells_status open_locally(const cells_io_comm *comm, const char *path, cells_reader **reader)
{
    cells_context *ctx = comm->ctx;
    if (!path || !reader)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "cells_reader_open needs a path and a reader");
    TRY(cells_host_allocate(ctx, sizeof **reader + strlen(path) + 1, (void **)reader));
    cells_reader *made = *reader;
    made->comm = *comm;
    made->ctx = ctx;
    made->frame_state.space = CELLS_SPACE_HOST;
    made->listed.buffer.space = made->chosen.buffer.space = CELLS_SPACE_HOST;
    made->path = memcpy(made + 1, path, strlen(path) + 1);
    TRY(choose_format(made));
    TRY(cells_host_allocate(ctx, made->format->state_bytes, &made->state));
    MASK_TRAPS();
    return made->format->open(made);
}

static void destroy_locally(cells_reader *reader)
{
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader);
    cells_release(reader->ctx, &reader->frame_state);
    cells_release(reader->ctx, &reader->listed.buffer);
    cells_release(reader->ctx, &reader->chosen.buffer);
    cells_host_free(reader->ctx, reader->state);
    cells_host_free(reader->ctx, reader);
}

static cells_status open_collectively(cells_io_comm *comm, const char *path, cells_reader **reader)
{
    TRY(cells_io_enter(comm, "cells_reader_open", false));
    uint64_t hash = 0;
    cells_hash_text(&hash, path);
    TRY(cells_io_agree_on_value(comm, (int64_t)hash, "the reader's path"));
    return cells_io_agree(comm, open_locally(comm, path, reader));
}

cells_status cells_reader_open(cells_context *ctx, const char *path, const void *comm,
                               cells_reader **reader)
{
    if (reader)
        *reader = NULL;
    cells_io_comm own;
    TRY(cells_io_comm_open(ctx, comm, &own));
    const cells_status status = open_collectively(&own, path, reader);
    if (status != CELLS_OK) {
        cells_io_comm_close(&own);
        if (reader) {
            destroy_locally(*reader);
            *reader = NULL;
        }
    }
    return status;
}

void cells_reader_close(cells_reader *reader)
{
    if (!reader)
        return;
    cells_io_enter(&reader->comm, __func__, true);
    cells_io_comm_close(&reader->comm);
    destroy_locally(reader);
}

cells_status cells_reader_set_box(cells_reader *reader, const cells_box *replacement)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&reader->comm, __func__, false));
    uint64_t hash = 0;
    if (replacement)
        cells_hash_box(&hash, replacement);
    TRY(cells_io_agree_on_value(&reader->comm, (int64_t)hash, "the box"));
    reader->has_frame = false;
    reader->box_is_given = replacement != NULL;
    reader->given_box = replacement ? *replacement : (cells_box){0};
    return CELLS_OK;
}

static cells_status count_locally(cells_reader *reader, int64_t *frames)
{
    if (!frames)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT, "cells_reader_count_frames needs frames");
    MASK_TRAPS();
    return reader->format->count_frames(reader, frames);
}

cells_status cells_reader_count_frames(cells_reader *reader, int64_t *frames)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&reader->comm, __func__, false));
    return cells_io_agree(&reader->comm, count_locally(reader, frames));
}

static cells_status seek_locally(cells_reader *reader, int64_t frame, const cells_frame_info *info)
{
    TRY(cells_read_sized(reader->ctx, "cells_frame_info", info, &reader->info, sizeof *info));
    reader->info =
        (cells_frame_info){.size = info->size, .box = reader->given_box, .dimensions = 3};
    if (frame < CELLS_LAST_FRAME)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT,
                    "%s has no frame %" PRId64 ": frames count from 0", reader->path, frame);
    MASK_TRAPS();
    return reader->format->seek(reader, frame);
}

/* Each rank opens the file itself, and a running program may replace it meanwhile. */
static cells_status check_same_frame(cells_reader *reader)
{
    const cells_frame_info *info = &reader->info;
    uint64_t hash = 0;
    cells_hash(&hash, (const int64_t[]){info->frame, info->step, info->total}, sizeof(int64_t[3]));
    cells_hash_box(&hash, &info->box);
    const cells_status status = cells_io_agree_on_value(&reader->comm, (int64_t)hash, "the frame");
    if (status == CELLS_ERROR_ARGUMENT)
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s: the ranks found different frames; is the file being written?",
                    reader->path);
    return status;
}

cells_status cells_reader_seek(cells_reader *reader, int64_t frame, cells_frame_info *info)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&reader->comm, __func__, false));
    reader->has_frame = false;
    TRY(cells_io_agree_on_value(&reader->comm, frame, "the frame to read"));
    TRY(cells_io_agree(&reader->comm, seek_locally(reader, frame, info)));
    TRY(check_same_frame(reader));
    reader->has_frame = true;
    return cells_write_sized(reader->ctx, "cells_frame_info", info, &reader->info, sizeof *info);
}
