/* The gas of a Gadget-style snapshot, as Gadget, SWIFT, Arepo and GIZMO write it. A snapshot may be
 * split into pieces, NAME.0.hdf5, NAME.1.hdf5 and so on, whose rows follow one another. */
#include "io/hdf5/dialect.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define GAS "/PartType0"

typedef struct gadget {
    int64_t pieces;
    int number_start, number_end; /* of the piece's number in the path */
    int64_t sample;               /* a piece that has gas, if any does */
    int64_t first_piece;          /* that holds rows of this rank's share... */
    int64_t first_row;            /* ...and the row that it begins with */
} gadget;

typedef struct piece {
    char path[PATH_MAX];
    cells_h5_scope scope;
    hid_t file;
    int64_t rows;
} piece;

/* Reads the first value of an attribute, which is the gas's, or keeps `*value` if it is missing. */
static cells_status header_value(const cells_h5_scope *scope, hid_t file, const char *name,
                                 cells_type type, void *value)
{
    int64_t found;
    return cells_h5_read_numbers(scope, file, "/Header", name, type, value, 1, &found);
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
    TRY(header_value(&call->scope, call->file, "NumFilesPerSnapshot", CELLS_I64, &g->pieces));
    g->pieces = g->pieces < 1 ? 1 : g->pieces;
    if (g->pieces > 1 && !find_number(call->scope.path, g))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumFilesPerSnapshot is %" PRId64
                    ", so the files must be named NAME.0.hdf5, NAME.1.hdf5 and so on",
                    call->scope.path, g->pieces);
    return CELLS_OK;
}

static cells_status count_frames(cells_h5_call *call, int64_t *frames)
{
    (void)call;
    *frames = 1;
    return CELLS_OK;
}

static cells_status count_rows(piece *p)
{
    int64_t claimed = -1;
    TRY(header_value(&p->scope, p->file, "NumPart_ThisFile", CELLS_I64, &claimed));
    if (claimed == 0 && !cells_h5_exists(p->file, GAS "/Coordinates"))
        return CELLS_OK;
    cells_h5_array array;
    TRY(cells_h5_open_array(&p->scope, p->file, GAS, "Coordinates", &array));
    if (!array.type || array.axes != 2 || array.extent[1] != 3 || array.extent[0] > INT64_MAX / 8)
        return cells_h5_wrong_shape(&p->scope, &array, "(particles, 3)");
    p->rows = array.extent[0];
    if (claimed != -1 && claimed != p->rows)
        return FAIL(p->scope.ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumPart_ThisFile claims %" PRId64
                    " gas particles, but %s has %" PRId64,
                    p->path, claimed, array.name, p->rows);
    return cells_h5_check_stored(&p->scope, &array, 3 * p->rows);
}

/* Begins the piece's scope, also if it fails. */
static cells_status open_piece(cells_h5_call *call, int64_t number, piece *p)
{
    const gadget *g = call->state;
    const char *path = call->scope.path;
    p->scope = cells_h5_begin(call->scope.ctx, p->path);
    p->file = call->file;
    p->rows = 0;
    if (g->pieces == 1) {
        snprintf(p->path, sizeof p->path, "%s", path);
        return count_rows(p);
    }
    snprintf(p->path, sizeof p->path, "%.*s%" PRId64 "%s", g->number_start, path, number,
             path + g->number_end);
    p->file =
        cells_h5_keep(&p->scope, "", H5Fopen(p->path, H5F_ACC_RDONLY, cells_h5_access(&p->scope)));
    if (p->scope.status != CELLS_OK)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE, "%s; the snapshot has %" PRId64 " files",
                    call->scope.ctx->message, g->pieces);
    return count_rows(p);
}

static cells_status read_box(cells_h5_call *call, cells_box *box)
{
    double size[3];
    int64_t count, on = 1;
    TRY(cells_h5_read_numbers(&call->scope, call->file, "/Header", "BoxSize", CELLS_F64, size, 3,
                              &count));
    if (count != 1 && count != 3)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s, /Header/BoxSize: expected one number or three, found %" PRId64,
                    call->scope.path, count);
    *box = cells_periodic_box(size[0], size[count / 3], size[count - 1]);
    TRY(cells_h5_read_numbers(&call->scope, call->file, "/RuntimePars", "PeriodicBoundariesOn",
                              CELLS_I64, &on, 1, &count));
    if (!on || (cells_h5_exists(call->file, "/Config") &&
                H5Aexists_by_name(call->file, "/Config", "PERIODIC", H5P_DEFAULT) <= 0))
        memset(box->periodic, 0, sizeof box->periodic);
    return CELLS_OK;
}

/* The total that the header claims, or -1. Older codes keep its upper 32 bits apart. */
static cells_status claimed_total(cells_h5_call *call, int64_t *total)
{
    uint32_t high = 0;
    *total = -1;
    TRY(header_value(&call->scope, call->file, "NumPart_Total", CELLS_I64, total));
    TRY(header_value(&call->scope, call->file, "NumPart_Total_HighWord", CELLS_U32, &high));
    if (*total >= 0 && *total <= UINT32_MAX)
        *total += (int64_t)(high & INT32_MAX) << 32;
    return CELLS_OK;
}

/* Adds up the pieces, and finds the one in which row `first` lies. */
static cells_status count_pieces(cells_h5_call *call, int64_t first, int64_t *total)
{
    gadget *g = call->state;
    *total = 0;
    for (int64_t number = 0; number < g->pieces && *total < INT64_MAX / 2; number++) {
        piece p;
        TRY(cells_h5_end(&p.scope, open_piece(call, number, &p)));
        if (*total <= first)
            g->first_piece = number, g->first_row = *total;
        if (*total == 0)
            g->sample = number;
        *total += p.rows;
    }
    return CELLS_OK;
}

static cells_status seek(cells_h5_call *call, int64_t frame)
{
    cells_reader *reader = call->reader;
    TRY(cells_reader_find_frame(reader, 1, &frame));
    TRY(read_box(call, &reader->info.box));
    TRY(header_value(&call->scope, call->file, "Time", CELLS_F64, &reader->info.time));

    int64_t claimed, total;
    TRY(claimed_total(call, &claimed));
    TRY(count_pieces(
        call, cells_share_start(claimed < 0 ? 0 : claimed, reader->comm.ranks, reader->comm.rank),
        &total));
    if (claimed != -1 && claimed != total)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: /Header/NumPart_Total claims %" PRId64
                    " gas particles, but the snapshot has %" PRId64,
                    call->scope.path, claimed, total);
    if (total == 0)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE, "%s has no gas particles (" GAS ")",
                    call->scope.path);
    return cells_reader_share(reader, total);
}

static cells_status open_field(piece *p, const char *name, cells_h5_array *array)
{
    TRY(cells_h5_open_array(&p->scope, p->file, GAS, name, array));
    if (array->axes < 1 || array->extent[0] != p->rows || cells_h5_entry_size(array, 1) < 1)
        return cells_h5_wrong_shape(&p->scope, array, "as many rows as Coordinates has");
    return CELLS_OK;
}

static bool has_dataset(const piece *p, const char *name)
{
    char path[CELLS_H5_NAME_BYTES];
    return snprintf(path, sizeof path, GAS "/%s", name) < (int)sizeof path &&
           cells_h5_exists(p->file, path);
}

/* Equal masses are stored once, in the header. 0 if they are not, or `name` is another field. */
static cells_status common_mass(const piece *p, const char *name, double *mass)
{
    *mass = 0;
    if (strcmp(name, "Masses") != 0 || has_dataset(p, name))
        return CELLS_OK;
    return header_value(&p->scope, p->file, "MassTable", CELLS_F64, mass);
}

static cells_status describe_piece(piece *p, const char *name, cells_field *stored)
{
    double mass;
    TRY(common_mass(p, name, &mass));
    if (mass > 0)
        *stored = cells_packed(NULL, CELLS_F64, 1);
    if (!has_dataset(p, name))
        return CELLS_OK;
    cells_h5_array array;
    TRY(open_field(p, name, &array));
    *stored = cells_packed(NULL, array.type, cells_h5_entry_size(&array, 1));
    return CELLS_OK;
}

static cells_status describe(cells_h5_call *call, const char *name, cells_field *stored)
{
    piece p;
    const cells_status status = open_piece(call, ((const gadget *)call->state)->sample, &p);
    return cells_h5_end(&p.scope, status == CELLS_OK ? describe_piece(&p, name, stored) : status);
}

static cells_status read_piece(piece *p, const char *name, cells_h5_part part, cells_field to)
{
    double mass;
    TRY(common_mass(p, name, &mass));
    if (mass > 0 && cells_is_real(to.type)) {
        for (int64_t k = 0; k < part.count; k++)
            cells_store_real(&to, k, mass);
        return CELLS_OK;
    }
    cells_h5_array array;
    TRY(open_field(p, name, &array));
    if (cells_h5_entry_size(&array, 1) != to.components)
        return cells_h5_wrong_shape(&p->scope, &array, "the same components as in the other files");
    return cells_h5_read(&p->scope, &array, part, to.type, to.data);
}

static cells_status read_field(cells_h5_call *call, const char *name, cells_field to)
{
    const gadget *g = call->state;
    int64_t skip = call->reader->info.first - g->first_row, left = call->reader->info.count;
    for (int64_t number = g->first_piece; left > 0; number++) {
        piece p;
        cells_status status = open_piece(call, number, &p);
        const int64_t offered = p.rows > skip ? p.rows - skip : 0;
        const cells_h5_part part = {CELLS_H5_NO_AXIS, skip, offered < left ? offered : left};
        if (status == CELLS_OK && part.count > 0)
            status = read_piece(&p, name, part, to);
        TRY(cells_h5_end(&p.scope, status));
        skip -= p.rows - offered;
        left -= part.count;
        to.data = (char *)to.data + (size_t)part.count * to.stride;
    }
    return CELLS_OK;
}

const cells_h5_dialect cells_gadget_dialect = {.state_bytes = sizeof(gadget),
                                               .open = open_gadget,
                                               .count_frames = count_frames,
                                               .seek = seek,
                                               .describe = describe,
                                               .read = read_field};
