#include "io/writer/columns.h"
#include "io/format.h"
#include "io/hdf5/layout.h"
#include "src/args/check.h"
#include "src/geometry/box.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef CELLS_WITH_MPI
#include <cells/domain.h>
#endif

enum {
    FIXED_COLUMNS = 9,
    LARGEST_ENTRY = 1 << 30
};

static cells_column *add(cells_columns *c, const char *path, cells_row_kind per, cells_field field,
                         const char *unit)
{
    cells_column *column = &c->at[c->count++];
    *column = (cells_column){.per = per, .field = field};
    snprintf(column->path, sizeof column->path, "%s", path);
    snprintf(column->unit, sizeof column->unit, "%s", unit ? unit : "");
    return column;
}

static cells_status check_unit(cells_context *ctx, const char *of, const char *unit)
{
    if (unit && strlen(unit) >= CELLS_TEXT_BYTES)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "the unit of %s has more than %d bytes", of,
                    CELLS_TEXT_BYTES - 1);
    return CELLS_OK;
}

static cells_status add_named(cells_context *ctx, cells_columns *c, cells_row_kind per,
                              cells_named_field named)
{
    const bool is_field = per == CELLS_PER_PARTICLE;
    const char *name = named.name ? named.name : "";
    if (!*name || strlen(name) > CELLS_LONGEST_NAME || strchr(name, '/') ||
        strcmp(name, ".") == 0 || (is_field && strcmp(name, "box") == 0))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "\"%.80s\" cannot name %s: a name has 1 to %d bytes and no '/', and is not %s",
                    name, is_field ? "a field" : "an attribute", CELLS_LONGEST_NAME,
                    is_field ? "\".\" or \"box\"" : "\".\"");
    TRY(check_unit(ctx, name, named.unit));
    TRY(cells_check_field(ctx, name, &named.field, is_field ? c->frame.count : 1));
    if (cells_entry_bytes(&named.field) > LARGEST_ENTRY)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "an entry of %s has more than 2^30 bytes", name);

    char path[sizeof c->at->path];
    snprintf(path, sizeof path, "%s/%s/value", is_field ? CELLS_H5_PARTICLES : CELLS_H5_OBSERVABLES,
             name);
    for (int k = 0; k < c->count; k++)
        if (strcmp(c->at[k].path, path) == 0)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the frame already has %s named \"%s\"",
                        is_field ? "a field" : "an attribute", name);
    add(c, path, per, named.field, named.unit);
    return CELLS_OK;
}

/* Each rank's region is stored as an origin and three edges. */
static cells_status collect_regions(cells_context *ctx, cells_columns *c)
{
#ifdef CELLS_WITH_MPI
    cells_domain_stats stats = {.size = sizeof stats};
    TRY(cells_domain_get_stats(c->frame.domain, &stats));
    TRY(cells_reserve(ctx, &c->regions, (size_t)stats.ranks * sizeof(double[4][3])));
    double(*regions)[4][3] = c->regions.data;
    for (int rank = 0; rank < stats.ranks; rank++) {
        cells_box region;
        TRY(cells_domain_region(c->frame.domain, rank, &region));
        memcpy(regions[rank][0], region.origin, sizeof region.origin);
        memcpy(regions[rank][1], region.vectors, sizeof region.vectors);
    }
    c->rows[CELLS_PER_RANK] = stats.ranks;
    return CELLS_OK;
#else
    (void)c;
    return FAIL(ctx, CELLS_ERROR_UNAVAILABLE, "cells was built without MPI; give no domain");
#endif
}

static void add_fixed(cells_columns *c)
{
    const cells_frame *f = &c->frame;
    const int d = c->dimensions;
    for (int k = 0; k < d * d; k++)
        c->edges[k] = f->box.vectors[k / d][k % d];

    add(c, CELLS_H5_PARTICLES "/position/step", CELLS_PER_FRAME,
        cells_packed(&f->step, CELLS_I64, 1), NULL);
    add(c, CELLS_H5_PARTICLES "/position/time", CELLS_PER_FRAME,
        cells_packed(&f->time, CELLS_F64, 1), f->time_unit);
    add(c, CELLS_H5_PARTICLES "/box/edges/value", CELLS_PER_FRAME,
        cells_packed(c->edges, CELLS_F64, d * d), f->length_unit)
        ->matrix_rows = d;
    add(c, CELLS_H5_PARAMETERS "/count", CELLS_PER_FRAME,
        cells_packed(&c->rows[CELLS_PER_PARTICLE], CELLS_I64, 1), NULL);
    add(c, CELLS_H5_PARAMETERS "/origin", CELLS_PER_FRAME,
        cells_packed(f->box.origin, CELLS_F64, 3), f->length_unit);
    add(c, CELLS_H5_PARAMETERS "/regions", CELLS_PER_RANK,
        cells_packed(c->regions.data, CELLS_F64, 12), f->length_unit)
        ->matrix_rows = 4;
    add(c, CELLS_H5_TOKEN, CELLS_PER_FRAME, cells_packed(&c->token, CELLS_I64, 1), NULL)->is_token =
        true;
    add(c, CELLS_H5_PARTICLES "/id/value", CELLS_PER_PARTICLE, cells_packed(NULL, CELLS_I64, 1),
        NULL)
        ->is_id = true;
    add(c, CELLS_H5_PARTICLES "/position/value", CELLS_PER_PARTICLE, f->positions, f->length_unit);
}

static cells_status check_frame(cells_context *ctx, const cells_frame *f)
{
    TRY(cells_check_count(ctx, "the frame's count", f->count));
    TRY(cells_check_positions(ctx, &f->positions, f->count));
    if (f->ids.type || f->ids.data)
        TRY(cells_check_integers(ctx, "ids", &f->ids, 1, f->count));
    cells_lattice lattice;
    TRY(cells_make_lattice(ctx, &f->box, f->positions.components, &lattice));
    TRY(check_unit(ctx, "length", f->length_unit));
    TRY(check_unit(ctx, "time", f->time_unit));
    if (f->step == INT64_MIN || !isfinite(f->time))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the frame's time must be finite, and its step above INT64_MIN");
    if (f->field_count < 0 || (f->field_count && !f->fields) || f->attribute_count < 0 ||
        (f->attribute_count && !f->attributes))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the frame's fields or attributes are NULL, or their count is negative");
    if (f->field_count > CELLS_MAX_NAMES || f->attribute_count > CELLS_MAX_NAMES)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "a frame has at most %d fields and %d attributes",
                    CELLS_MAX_NAMES, CELLS_MAX_NAMES);
    return CELLS_OK;
}

static cells_status list_locally(cells_context *ctx, const cells_frame *given, cells_columns *c)
{
    const cells_frame *f = &c->frame;
    TRY(cells_read_sized(ctx, "cells_frame", given, &c->frame, sizeof c->frame));
    TRY(check_frame(ctx, f));
    if (f->domain)
        TRY(collect_regions(ctx, c));
    TRY(cells_reserve(ctx, &c->list,
                      (size_t)(FIXED_COLUMNS + f->field_count + f->attribute_count) *
                          sizeof *c->at));
    c->at = c->list.data;
    c->dimensions = f->positions.components;
    add_fixed(c);
    for (int k = 0; k < f->field_count; k++)
        TRY(add_named(ctx, c, CELLS_PER_PARTICLE, f->fields[k]));
    for (int k = 0; k < f->attribute_count; k++) {
        const cells_attribute *a = &f->attributes[k];
        TRY(add_named(
            ctx, c, CELLS_PER_FRAME,
            (cells_named_field){a->name, cells_packed(a->data, a->type, a->count), a->unit}));
    }
    return CELLS_OK;
}

/* The fingerprint covers all that describes the columns. */
static int64_t fingerprint(const cells_columns *c)
{
    const int64_t optional[] = {c->frame.ids.type != 0, c->rows[CELLS_PER_RANK]};
    uint64_t hash = 0;
    cells_hash(&hash, optional, sizeof optional);
    for (int k = 0; k < c->count; k++) {
        const cells_column *column = &c->at[k];
        const int32_t shape[] = {(int32_t)column->field.type, column->field.components};
        cells_hash(&hash, shape, sizeof shape);
        cells_hash_text(&hash, column->path);
        cells_hash_text(&hash, column->unit);
    }
    return (int64_t)hash;
}

cells_status cells_columns_of(const cells_io_comm *comm, const cells_frame *frame, cells_columns *c)
{
    *c = (cells_columns){
        .rows = {1}, .list.space = CELLS_SPACE_HOST, .regions.space = CELLS_SPACE_HOST};
    TRY(cells_io_agree(comm, list_locally(comm->ctx, frame, c)));
    TRY(cells_io_agree_on_value(comm, c->frame.step, "the frame's step"));
    uint64_t hash = 0;
    cells_hash_box(&hash, &c->frame.box);
    cells_hash(&hash, &(double){c->frame.time + 0.0}, sizeof(double));
    TRY(cells_io_agree_on_value(comm, (int64_t)hash, "the frame's box or time"));
    TRY(cells_io_agree_on_value(
        comm, fingerprint(c),
        "the frame's IDs, domain, fields or attributes: which there are, and "
        "their names, types, components and units"));
    c->rows[CELLS_PER_PARTICLE] = c->frame.count;
    return cells_io_sum(comm, &c->rows[CELLS_PER_PARTICLE], 1);
}

void cells_columns_release(cells_context *ctx, cells_columns *columns)
{
    cells_release(ctx, &columns->list);
    cells_release(ctx, &columns->regions);
}

double cells_columns_bytes(const cells_columns *columns, const int64_t rows[CELLS_ROW_KINDS])
{
    double bytes = 0;
    for (int k = 0; k < columns->count; k++)
        bytes +=
            (double)rows[columns->at[k].per] * (double)cells_entry_bytes(&columns->at[k].field);
    return bytes;
}

void cells_column_fill(const cells_column *column, void *to, int64_t values)
{
    const cells_field fill = cells_packed(to, column->field.type, 1);
    const bool is_signed = fill.type == CELLS_I32 || fill.type == CELLS_I64;
    memset(to, is_signed ? 0xFF : 0, (size_t)values * fill.stride);
    for (int64_t k = 0; k < values && cells_is_real(fill.type); k++)
        cells_store_real(&fill, k, NAN);
}
