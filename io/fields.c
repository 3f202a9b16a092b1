/* These calls read the fields and attributes of the reader's frame, in any format. */
#include "core/traps.h"
#include "io/format.h"
#include "src/args/check.h"

#include <inttypes.h>
#include <string.h>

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

/* Describes a field of one group, and replaces its name by the one that the file uses. */
static cells_status find_in_group(cells_reader *reader, int group, const char **name,
                                  cells_field *stored)
{
    *stored = (cells_field){0};
    TRY(reader->format->describe(reader, group, *name, stored));
    for (size_t k = 0; k < sizeof aliases / sizeof *aliases && !stored->type; k++) {
        if (strcmp(aliases[k].common, *name) == 0)
            TRY(reader->format->describe(reader, group, aliases[k].own, stored));
        if (stored->type)
            *name = aliases[k].own;
    }
    return CELLS_OK;
}

/* Groups may store a field in different types, which are then read in a wide one. */
static cells_type common_type(cells_type one, cells_type other)
{
    if (!one || one == other)
        return other;
    if (cells_is_real(one) || cells_is_real(other))
        return CELLS_F64;
    return one == CELLS_U64 || other == CELLS_U64 ? CELLS_U64 : CELLS_I64;
}

/* Describes a field of the chosen groups together. It is an error if only some of them have it. */
static cells_status find_field(cells_reader *reader, const char *name, cells_field *joined)
{
    *joined = (cells_field){0};
    TRY(check_request(reader, name));
    const char *lacking = NULL;
    for (int k = 0; k < reader->chosen.count; k++) {
        const cells_particle_group *group = &reader->chosen.at[k];
        cells_field stored;
        TRY(find_in_group(reader, k, &(const char *){name}, &stored));
        if (!stored.type) {
            lacking = group->rows > 0 ? group->name : lacking;
            continue;
        }
        if (joined->type && joined->components != stored.components)
            return FAIL(reader->ctx, CELLS_ERROR_FILE,
                        "%s: \"%s\" has %d components in the group %s, and %d in those before it",
                        reader->path, name, stored.components, group->name, joined->components);
        *joined = cells_packed(NULL, common_type(joined->type, stored.type), stored.components);
    }
    if (joined->type && lacking)
        return FAIL(reader->ctx, CELLS_ERROR_FILE, "%s: the group %s has no field \"%s\"",
                    reader->path, lacking, name);
    return CELLS_OK;
}

bool cells_reader_has(cells_reader *reader, const char *name, cells_type *type, int32_t *components)
{
    cells_field stored;
    if (!reader || find_field(reader, name, &stored) != CELLS_OK || !stored.type)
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
    if (to.components != 1 ||
        !(wide || to.type == CELLS_F64 || (narrow && reader->info.total <= INT32_MAX)))
        return FAIL(reader->ctx, CELLS_ERROR_ARGUMENT,
                    "%s: read \"id\" into CELLS_I64, with 1 component", reader->path);
    for (int64_t k = 0; k < reader->info.count; k++)
        if (to.type == CELLS_F64)
            ((double *)to.data)[k] = (double)(reader->info.first + k);
        else if (wide)
            ((int64_t *)to.data)[k] = reader->info.first + k;
        else
            ((int32_t *)to.data)[k] = (int32_t)(reader->info.first + k);
    return CELLS_OK;
}

/* Reads the part of this rank's share that lies in each group. */
static cells_status read_groups(cells_reader *reader, const char *name, cells_field to)
{
    cells_row_range share = {0, reader->info.first, reader->info.count};
    for (int k = 0; share.count > 0; share.group = ++k) {
        const cells_row_range rows = cells_take_rows(&share, reader->chosen.at[k].rows);
        if (rows.count == 0)
            continue;
        const char *own_name = name;
        cells_field stored;
        TRY(find_in_group(reader, k, &own_name, &stored));
        MASK_TRAPS();
        TRY(reader->format->read(reader, rows, own_name, to));
        to = cells_entries_from(to, rows.count);
    }
    return CELLS_OK;
}

/* Begins a collective call, in which all ranks must ask for the same. */
static cells_status enter(cells_reader *reader, const char *call, const char *name,
                          const cells_field *to)
{
    if (!reader)
        return CELLS_ERROR_ARGUMENT;
    TRY(cells_io_enter(&reader->comm, call, false));
    uint64_t hash = 0;
    cells_hash_text(&hash, name);
    cells_hash(&hash, (const int32_t[]){(int32_t)to->type, to->components}, sizeof(int32_t[2]));
    return cells_io_agree_on_value(&reader->comm, (int64_t)hash,
                                   "the name, type or components of what to read");
}

/* Reads into `host`, and reserves `staged` for the copy to the caller's field. */
static cells_status read_locally(cells_reader *reader, const char *name, const cells_field *to,
                                 cells_buffer *host, cells_buffer *staged)
{
    cells_context *ctx = reader->ctx;
    cells_field stored;
    TRY(find_field(reader, name, &stored));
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
    return stored.type ? read_groups(reader, name, packed) : number_rows(reader, packed);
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
    TRY(enter(reader, __func__, name, &to));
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
    MASK_TRAPS();
    return reader->format->attribute(reader, name,
                                     cells_packed(values->data, to->type, to->components));
}

cells_status cells_reader_attribute(cells_reader *reader, const char *name, cells_type type,
                                    int32_t count, void *host)
{
    const cells_field to = cells_packed(host, type, count);
    TRY(enter(reader, __func__, name, &to));
    cells_buffer values = {.space = CELLS_SPACE_HOST};
    const cells_status status =
        cells_io_agree(&reader->comm, read_attribute_locally(reader, name, &to, &values));
    if (status == CELLS_OK && values.data)
        memcpy(host, values.data, cells_entry_bytes(&to));
    cells_release(reader->ctx, &values);
    return status;
}
