/* This file implements the public reading calls, with the steps that all formats share. */
#include "io/format.h"
#include "src/args/check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cells_status cells_reader_share(cells_reader *reader, int64_t total)
{
    const cells_io_comm *comm = &reader->comm;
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
    return FAIL(
        reader->ctx, CELLS_ERROR_FILE,
        "%s is not H5MD, Gadget-style HDF5 or extended XYZ (ASCII or UTF-8 text whose first "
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
    made->path = memcpy(made + 1, path, strlen(path) + 1);
    TRY(choose_format(made));
    TRY(cells_host_allocate(ctx, made->format->state_bytes, &made->state));
    return made->format->open(made);
}

static void destroy_locally(cells_reader *reader)
{
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader);
    cells_host_free(reader->ctx, reader->state);
    cells_host_free(reader->ctx, reader);
}

cells_status cells_reader_open(cells_context *ctx, const char *path, const void *comm,
                               cells_reader **reader)
{
    if (reader)
        *reader = NULL;
    cells_io_comm own;
    TRY(cells_io_comm_open(ctx, comm, &own));
    const cells_status status = cells_io_agree(&own, open_locally(&own, path, reader));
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
    if (reader)
        cells_io_comm_close(&reader->comm);
    destroy_locally(reader);
}

static cells_status count_locally(cells_reader *reader, int64_t *frames)
{
    if (!frames)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT, "cells_reader_count_frames needs frames");
    return reader->format->count_frames(reader, frames);
}

cells_status cells_reader_count_frames(cells_reader *reader, int64_t *frames)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    return cells_io_agree(&reader->comm, count_locally(reader, frames));
}

static cells_status seek_locally(cells_reader *reader, int64_t frame, const cells_frame_info *info)
{
    TRY(cells_read_sized(reader->ctx, "cells_frame_info", info, &reader->info, sizeof *info));
    reader->info = (cells_frame_info){.size = info->size, .dimensions = 3};
    if (frame < CELLS_LAST_FRAME)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT,
                    "%s has no frame %" PRId64 ": frames count from 0", reader->path, frame);
    return reader->format->seek(reader, frame);
}

/* Each rank opens the file itself, and a running program may replace it meanwhile. */
static cells_status check_same_frame(cells_reader *reader)
{
    const cells_frame_info *info = &reader->info;
    int64_t seen[] = {info->frame, ~info->frame, info->step,
                      ~info->step, info->total,  ~info->total};
    TRY(cells_io_max(&reader->comm, seen, 6));
    if (seen[0] != ~seen[1] || seen[2] != ~seen[3] || seen[4] != ~seen[5])
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s: the ranks found different frames; is the file being written?",
                    reader->path);
    return CELLS_OK;
}

cells_status cells_reader_seek(cells_reader *reader, int64_t frame, cells_frame_info *info)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    reader->has_frame = false;
    TRY(cells_io_agree(&reader->comm, seek_locally(reader, frame, info)));
    TRY(check_same_frame(reader));
    reader->has_frame = true;
    return cells_write_sized(reader->ctx, "cells_frame_info", info, &reader->info, sizeof *info);
}

static cells_status check_request(cells_reader *reader, const char *name)
{
    if (!reader->has_frame)
        return FAIL(reader->ctx, CELLS_ERROR_STALE, "%s: choose a frame with cells_reader_seek",
                    reader->path);
    if (!name || !*name)
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT, "%s: the name to read is NULL or empty",
                    reader->path);
    return CELLS_OK;
}

/* Other programs store the fields that have a common name under these names. */
static const struct {
    const char *common, *own;
} aliases[] = {
    {"position", "Coordinates"},
    {"id", "ParticleIDs"},
    {"velocity", "velo"},
    {"velocity", "vel"},
    {"velocity", "Velocities"},
    {"velocity", "Velocity"},
    {"force", "forces"},
    {"mass", "Masses"},
    {"mass", "Mass"},
    {"smoothing_length", "SmoothingLength"},
    {"smoothing_length", "SmoothingLengths"},
};

/* Describes a field, and replaces its name by the one that the file uses. */
static cells_status find_field(cells_reader *reader, const char **name, cells_field *stored)
{
    *stored = (cells_field){0};
    TRY(check_request(reader, *name));
    TRY(reader->format->describe(reader, *name, stored));
    for (size_t k = 0; k < sizeof aliases / sizeof *aliases && !stored->type; k++) {
        if (strcmp(aliases[k].common, *name) == 0)
            TRY(reader->format->describe(reader, aliases[k].own, stored));
        if (stored->type)
            *name = aliases[k].own;
    }
    return CELLS_OK;
}

bool cells_reader_has(cells_reader *reader, const char *name, cells_type *type, int32_t *components)
{
    cells_field stored;
    if (!reader || find_field(reader, &name, &stored) != CELLS_OK || !stored.type)
        return false;
    if (type)
        *type = stored.type;
    if (components)
        *components = stored.components;
    return true;
}

static cells_status number_rows(cells_reader *reader, cells_field to)
{
    const bool wide = to.type == CELLS_I64 || to.type == CELLS_U64;
    const bool narrow = to.type == CELLS_I32 || to.type == CELLS_U32;
    if (to.components != 1 || !(wide || (narrow && reader->info.total <= INT32_MAX)))
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT,
                    "%s: read \"id\" into CELLS_I64, with 1 component", reader->path);
    for (int64_t k = 0; k < reader->info.count; k++)
        if (wide)
            ((int64_t *)to.data)[k] = reader->info.first + k;
        else
            ((int32_t *)to.data)[k] = (int32_t)(reader->info.first + k);
    return CELLS_OK;
}

/* Reads into `host`, and reserves `staged` for the copy to the caller's field. */
static cells_status read_locally(cells_reader *reader, const char *name, const cells_field *to,
                                 cells_buffer *host, cells_buffer *staged)
{
    cells_context *ctx = reader->ctx;
    cells_field stored;
    TRY(find_field(reader, &name, &stored));
    TRY(cells_check_field(ctx, name, to, reader->info.count));
    if (!stored.type && strcmp(name, "id") != 0)
        return FAIL(ctx, CELLS_ERROR_FILE, "%s: frame %" PRId64 " has no field \"%s\"",
                    reader->path, reader->info.frame, name);
    if (stored.type && stored.components != to->components)
        return FAIL(ctx, CELLS_ERROR_FILE, "%s: \"%s\" has %d components, not %d", reader->path,
                    name, stored.components, to->components);
    if (cells_is_real(stored.type) && !cells_is_real(to->type))
        return FAIL(ctx, CELLS_ERROR_FILE, "%s: \"%s\" holds real numbers, not integers",
                    reader->path, name);

    const size_t bytes = (size_t)reader->info.count * cells_entry_bytes(to);
    TRY(cells_reserve(ctx, host, bytes));
    if (!ctx->runtime->host_readable)
        TRY(cells_reserve(ctx, staged, bytes));
    const cells_field packed = cells_packed(host->data, to->type, to->components);
    return stored.type ? reader->format->read(reader, name, packed) : number_rows(reader, packed);
}

static cells_status copy_to_field(cells_context *ctx, const cells_field *to, int64_t count,
                                  const void *host, void *staged)
{
    if (staged)
        TRY(cells_upload(ctx, staged, host, (size_t)count * cells_entry_bytes(to)));
    const cells_field from = cells_packed(staged ? staged : host, to->type, to->components);
    TRY(cells_gather(ctx, *to, from, NULL, count));
    return cells_synchronize(ctx);
}

cells_status cells_reader_read(cells_reader *reader, const char *name, cells_field to)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    cells_context *ctx = reader->ctx;
    cells_buffer host = {.space = CELLS_SPACE_HOST}, staged = {0};
    cells_status status =
        cells_io_agree(&reader->comm, read_locally(reader, name, &to, &host, &staged));
    if (status == CELLS_OK)
        status = cells_io_agree(
            &reader->comm, copy_to_field(ctx, &to, reader->info.count, host.data, staged.data));
    cells_release(ctx, &host);
    cells_release(ctx, &staged);
    return status;
}

static cells_status read_attribute_locally(cells_reader *reader, const char *name,
                                           const cells_field *to, cells_buffer *values)
{
    TRY(check_request(reader, name));
    TRY(cells_check_field(reader->ctx, name, to, 1));
    if (!reader->format->attribute)
        return cells_reader_no_attributes(reader, name);
    TRY(cells_reserve(reader->ctx, values, cells_entry_bytes(to)));
    return reader->format->attribute(reader, name,
                                     cells_packed(values->data, to->type, to->components));
}

cells_status cells_reader_attribute(cells_reader *reader, const char *name, cells_type type,
                                    int32_t count, void *host)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    const cells_field to = cells_packed(host, type, count);
    cells_buffer values = {.space = CELLS_SPACE_HOST};
    const cells_status status =
        cells_io_agree(&reader->comm, read_attribute_locally(reader, name, &to, &values));
    if (status == CELLS_OK && values.data)
        memcpy(host, values.data, cells_entry_bytes(&to));
    cells_release(reader->ctx, &values);
    return status;
}
