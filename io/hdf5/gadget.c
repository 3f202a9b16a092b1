/* This dialect reads Gadget-style snapshots, as Gadget, SWIFT, AREPO and GIZMO write them. Each
 * particle type is a group. A snapshot may be split into pieces, NAME.0.hdf5, NAME.1.hdf5 and so
 * on, whose rows follow one another. */
#include "io/hdf5/gadget_box.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TYPE_PREFIX "PartType"

enum {
    MAX_TYPES = 64 /* The codes have 6 or 7 by default. */
};

typedef struct gadget {
    int64_t pieces;
    int number_start, number_end; /* The piece's number lies here in the path. */
} gadget;

typedef struct piece {
    char path[PATH_MAX];
    cells_h5_scope scope;
    hid_t file;
    char group[CELLS_GROUP_NAME_BYTES + 1];
    int type;
} piece;

/* Returns where the seek has stored the rows that a piece holds of a chosen group. */
static int64_t *rows_in(const cells_h5_call *call, int64_t number, int group)
{
    return (int64_t *)call->reader->frame_state.data + number * call->reader->chosen.count + group;
}

/* Reads value number `index` of a header attribute, or keeps `*value` if there is none. */
static cells_status header_value(const cells_h5_scope *scope, hid_t file, const char *name,
                                 int index, cells_type type, void *value)
{
    int64_t values[MAX_TYPES], found;
    TRY(cells_h5_read_numbers(scope, file, "/Header", name, type, values, MAX_TYPES, &found));
    const size_t bytes = cells_type_size(type);
    if (index < found)
        memcpy(value, (const char *)values + (size_t)index * bytes, bytes);
    return CELLS_OK;
}

/* Reads the total that the header claims, or -1. Older codes keep its upper 32 bits apart. */
static cells_status claimed_total(const cells_h5_call *call, int type, int64_t *total)
{
    uint32_t high = 0;
    *total = -1;
    TRY(header_value(&call->scope, call->file, "NumPart_Total", type, CELLS_I64, total));
    TRY(header_value(&call->scope, call->file, "NumPart_Total_HighWord", type, CELLS_U32, &high));
    if (*total >= 0 && *total <= UINT32_MAX)
        *total += (int64_t)(high & INT32_MAX) << 32;
    return CELLS_OK;
}

/* A piece may lack a type that the snapshot has, so the header's totals count too. */
static cells_status list_types(const cells_h5_call *call)
{
    int64_t totals[MAX_TYPES] = {0}, high_words[MAX_TYPES] = {0}, types, found;
    TRY(cells_h5_read_numbers(&call->scope, call->file, "/Header", "NumPart_Total", CELLS_I64,
                              totals, MAX_TYPES, &types));
    TRY(cells_h5_read_numbers(&call->scope, call->file, "/Header", "NumPart_Total_HighWord",
                              CELLS_I64, high_words, MAX_TYPES, &found));
    for (int type = 0; type < MAX_TYPES; type++) {
        char name[32];
        snprintf(name, sizeof name, TYPE_PREFIX "%d", type);
        if (totals[type] || high_words[type] ||
            (type >= types && cells_h5_exists(call->file, name)))
            TRY(cells_group_list_add(call->scope.ctx, &call->reader->listed, name));
    }
    return cells_group_list_add(call->scope.ctx, &call->reader->chosen, TYPE_PREFIX "0");
}

static bool find_number(const char *path, gadget *g)
{
    for (int end = (int)strlen(path); end > 0 && path[end - 1] != '/'; end--) {
        int start = end;
        while (start > 0 && path[start - 1] >= '0' && path[start - 1] <= '9')
            start--;
        if (start > 0 && start < end && path[start - 1] == '.' && strchr(".", path[end])) {
            g->number_start = start;
            g->number_end = end;
            return true;
        }
    }
    return false;
}

static cells_status open_gadget(cells_h5_call *call)
{
    gadget *g = call->state;
    if (!cells_h5_exists(call->file, "/Header"))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE, "%s: the group /Header is missing",
                    call->scope.path);
    TRY(header_value(&call->scope, call->file, "NumFilesPerSnapshot", 0, CELLS_I64, &g->pieces));
    g->pieces = g->pieces < 1 ? 1 : g->pieces;
    if (g->pieces > 1 && !find_number(call->scope.path, g))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumFilesPerSnapshot is %" PRId64
                    ", so the files must be named NAME.0.hdf5, NAME.1.hdf5 and so on",
                    call->scope.path, g->pieces);
    return list_types(call);
}

static cells_status count_frames(cells_h5_call *call, int64_t *frames)
{
    (void)call;
    *frames = 1;
    return CELLS_OK;
}

static int type_of(const cells_h5_call *call, int group)
{
    return (int)strtol(call->reader->chosen.at[group].name + strlen(TYPE_PREFIX), NULL, 10);
}

/* Opens a piece, for one chosen group. The piece's scope begins even if this fails. */
static cells_status open_piece(const cells_h5_call *call, int64_t number, int group, piece *p)
{
    const gadget *g = call->state;
    const char *path = call->scope.path;
    p->scope = cells_h5_begin(call->scope.ctx, p->path);
    p->file = call->file;
    p->type = type_of(call, group);
    snprintf(p->group, sizeof p->group, "/%s", call->reader->chosen.at[group].name);
    if (g->pieces == 1) {
        snprintf(p->path, sizeof p->path, "%s", path);
        return CELLS_OK;
    }
    snprintf(p->path, sizeof p->path, "%.*s%" PRId64 "%s", g->number_start, path, number,
             path + g->number_end);
    p->file = cells_h5_keep(&p->scope, "", cells_h5_open(&p->scope));
    if (p->scope.status != CELLS_OK)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE, "%s; the snapshot has %" PRId64 " files",
                    call->scope.ctx->message, g->pieces);
    return CELLS_OK;
}

static bool has_dataset(const piece *p, const char *name)
{
    char path[CELLS_H5_NAME_BYTES];
    return snprintf(path, sizeof path, "%s/%s", p->group, name) < (int)sizeof path &&
           cells_h5_exists(p->file, path);
}

static cells_status count_rows(piece *p, double snapshot_time, int64_t *rows)
{
    int64_t claimed = -1;
    double time = snapshot_time;
    TRY(header_value(&p->scope, p->file, "Time", 0, CELLS_F64, &time));
    if (islessgreater(time, snapshot_time))
        return FAIL(p->scope.ctx, CELLS_ERROR_FILE,
                    "%s belongs to another snapshot: its time is %g, not %g", p->path, time,
                    snapshot_time);
    TRY(header_value(&p->scope, p->file, "NumPart_ThisFile", p->type, CELLS_I64, &claimed));
    *rows = 0;
    if (claimed == 0 && !has_dataset(p, "Coordinates"))
        return CELLS_OK;
    cells_h5_array array;
    TRY(cells_h5_open_array(&p->scope, p->file, p->group, "Coordinates", &array));
    if (!array.type || array.axes != 2 || array.extent[1] != 3 || array.extent[0] > INT64_MAX / 8)
        return cells_h5_wrong_shape(&p->scope, &array, "(particles, 3)");
    *rows = array.extent[0];
    if (claimed != -1 && claimed != *rows)
        return FAIL(p->scope.ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumPart_ThisFile claims %" PRId64
                    " particles, but %s has %" PRId64,
                    p->path, claimed, array.name, *rows);
    return cells_h5_check_stored(&p->scope, &array, 3 * *rows);
}

static cells_status count_group(cells_h5_call *call, int group)
{
    cells_reader *reader = call->reader;
    const gadget *g = call->state;
    int64_t total = 0, claimed;
    for (int64_t number = 0; number < g->pieces && total < INT64_MAX / 2; number++) {
        TRY(cells_extend(reader->ctx, &reader->frame_state,
                         (size_t)((number + 1) * reader->chosen.count) * sizeof(int64_t)));
        int64_t *rows = rows_in(call, number, group);
        piece p;
        const cells_status status = open_piece(call, number, group, &p);
        TRY(cells_h5_end(&p.scope,
                         status == CELLS_OK ? count_rows(&p, reader->info.time, rows) : status));
        total += *rows;
    }
    const char *name = reader->chosen.at[group].name;
    reader->chosen.at[group].rows = total;
    TRY(claimed_total(call, type_of(call, group), &claimed));
    if (claimed != -1 && claimed != total)
        return FAIL(reader->ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumPart_Total claims %" PRId64
                    " particles of %s, but the snapshot has %" PRId64,
                    reader->path, claimed, name, total);
    return total == 0 ? cells_reader_no_group(reader, name) : CELLS_OK;
}

static cells_status open_field(piece *p, const char *name, int64_t rows, cells_h5_array *array)
{
    TRY(cells_h5_open_array(&p->scope, p->file, p->group, name, array));
    if (array->axes < 1 || array->extent[0] != rows || cells_h5_entry_size(array, 1) < 1)
        return cells_h5_wrong_shape(&p->scope, array, "as many rows as Coordinates has");
    return CELLS_OK;
}

/* Equal masses are stored once, in the header. `*mass` is 0 if they are not, or if `name` is
 * another field. */
static cells_status common_mass(const piece *p, const char *name, double *mass)
{
    *mass = 0;
    if (strcmp(name, "Masses") != 0 || has_dataset(p, name))
        return CELLS_OK;
    return header_value(&p->scope, p->file, "MassTable", p->type, CELLS_F64, mass);
}

static cells_status describe_piece(piece *p, const char *name, int64_t rows, cells_field *stored)
{
    double mass;
    TRY(common_mass(p, name, &mass));
    if (mass > 0)
        *stored = cells_packed(NULL, CELLS_F64, 1);
    if (!has_dataset(p, name))
        return CELLS_OK;
    cells_h5_array array;
    TRY(open_field(p, name, rows, &array));
    *stored = cells_packed(NULL, array.type, cells_h5_entry_size(&array, 1));
    return CELLS_OK;
}

static cells_status describe(cells_h5_call *call, int group, const char *name, cells_field *stored)
{
    int64_t number = 0;
    while (*rows_in(call, number, group) == 0)
        number++;
    piece p;
    cells_status status = open_piece(call, number, group, &p);
    if (status == CELLS_OK)
        status = describe_piece(&p, name, *rows_in(call, number, group), stored);
    return cells_h5_end(&p.scope, status);
}

static cells_status read_piece(piece *p, const char *name, int64_t rows, cells_row_range range,
                               cells_field to)
{
    double mass;
    TRY(common_mass(p, name, &mass));
    if (mass > 0 && cells_is_real(to.type)) {
        for (int64_t k = 0; k < range.count; k++)
            cells_store_real(&to, k, mass);
        return CELLS_OK;
    }
    cells_h5_array array;
    TRY(open_field(p, name, rows, &array));
    if (cells_h5_entry_size(&array, 1) != to.components)
        return cells_h5_wrong_shape(&p->scope, &array, "the same components as in the other files");
    TRY(cells_h5_check_stored(&p->scope, &array, rows * to.components));
    const cells_h5_part part = {CELLS_H5_NO_AXIS, range.first, range.count};
    return cells_h5_read(&p->scope, &array, part, to.type, to.data);
}

static cells_status read_field(cells_h5_call *call, cells_row_range left, const char *name,
                               cells_field to)
{
    for (int64_t number = 0; left.count > 0; number++) {
        const int64_t rows = *rows_in(call, number, left.group);
        const cells_row_range range = cells_take_rows(&left, rows);
        if (range.count == 0)
            continue;
        piece p;
        const cells_status status = open_piece(call, number, range.group, &p);
        TRY(cells_h5_end(&p.scope,
                         status == CELLS_OK ? read_piece(&p, name, rows, range, to) : status));
        to = cells_entries_from(to, range.count);
    }
    return CELLS_OK;
}

/* Opens the axes along which all coordinates are equal. The search ends once no more than
 * `expected` such axes are left, which the first rows usually show. */
static cells_status open_flat_axes(cells_h5_call *call, int expected)
{
    enum {
        BLOCK_ROWS = 1024
    };
    double origin[3] = {0}, block[BLOCK_ROWS][3] = {0};
    bool flat[3] = {true, true, true};
    TRY(read_field(call, (cells_row_range){0, 0, 1}, "Coordinates",
                   cells_packed(origin, CELLS_F64, 3)));
    const int64_t rows = call->reader->chosen.at[0].rows;
    for (int64_t first = 0; first < rows && flat[0] + flat[1] + flat[2] > expected;
         first += BLOCK_ROWS) {
        const int64_t count = rows - first < BLOCK_ROWS ? rows - first : BLOCK_ROWS;
        TRY(read_field(call, (cells_row_range){0, first, count}, "Coordinates",
                       cells_packed(block, CELLS_F64, 3)));
        for (int64_t k = 0; k < 3 * count; k++)
            flat[k % 3] &= block[k / 3][k % 3] == origin[k % 3];
    }
    for (int a = 0; a < 3; a++)
        call->reader->info.box.periodic[a] &= !flat[a];
    return CELLS_OK;
}

static cells_status seek(cells_h5_call *call, int64_t frame)
{
    cells_reader *reader = call->reader;
    TRY(cells_reader_find_frame(reader, 1, &frame));
    TRY(header_value(&call->scope, call->file, "Time", 0, CELLS_F64, &reader->info.time));
    for (int group = 0; group < reader->chosen.count; group++)
        TRY(count_group(call, group));
    TRY(cells_reader_share(reader));
    int flat_axes = 0;
    if (!reader->box_is_given)
        TRY(cells_gadget_read_box(call, &flat_axes));
    return flat_axes ? open_flat_axes(call, flat_axes) : CELLS_OK;
}

const cells_h5_dialect cells_gadget_dialect = {.state_bytes = sizeof(gadget),
                                               .open = open_gadget,
                                               .count_frames = count_frames,
                                               .seek = seek,
                                               .describe = describe,
                                               .read = read_field};
