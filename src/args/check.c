#include "src/args/check.h"
#include "kernels/common/atomic.h"

#include <cells/detail/access.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

static cells_status read_size(cells_context *ctx, const char *name, const void *given, size_t *size)
{
    if (!given)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the %s is NULL", name);
    memcpy(size, given, sizeof *size);
    if (*size <= sizeof *size || *size > 4096)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s.size is %zu; set it to sizeof(%s)", name, *size,
                    name);
    return CELLS_OK;
}

cells_status cells_write_sized(cells_context *ctx, const char *name, void *given, const void *own,
                               size_t size)
{
    size_t given_size;
    TRY(read_size(ctx, name, given, &given_size));
    memset(given, 0, given_size);
    memcpy(given, own, given_size < size ? given_size : size);
    memcpy(given, &given_size, sizeof given_size);
    return CELLS_OK;
}

cells_status cells_read_sized(cells_context *ctx, const char *name, const void *given, void *own,
                              size_t size)
{
    size_t given_size;
    TRY(read_size(ctx, name, given, &given_size));
    for (size_t k = size; k < given_size; k++)
        if (((const char *)given)[k])
            return FAIL(ctx, CELLS_ERROR_UNAVAILABLE,
                        "%s sets a member that only a later release of cells knows", name);
    memset(own, 0, size);
    memcpy(own, given, given_size < size ? given_size : size);
    memcpy(own, &size, sizeof size);
    return CELLS_OK;
}

cells_status cells_check_count(cells_context *ctx, const char *name, int64_t count)
{
    if (count < 0)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s is negative: %" PRId64, name, count);
    if (count > CELLS_MAX_PARTICLES)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "%s is %" PRId64 "; one rank holds at most %d", name,
                    count, CELLS_MAX_PARTICLES);
    return CELLS_OK;
}

cells_status cells_check_field(cells_context *ctx, const char *name, const cells_field *field,
                               int64_t count)
{
    const size_t size = cells_type_size(field->type);
    if (size == 0 || field->components < 1)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "%s: no type or no components; make the field with cells_packed, "
                    "cells_strided or cells_split",
                    name);
    if (count == 0)
        return CELLS_OK;
    if (!field->data)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s: the data is NULL", name);
    if ((field->y || field->z) && (!field->y || field->components != (field->z ? 3 : 2)))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s: the separate arrays do not match %d components",
                    name, field->components);
    const size_t entry = field->y ? size : cells_entry_bytes(field);
    if (field->stride < entry || field->stride > (size_t)1 << 31)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s: the stride is %zu bytes, for entries of %zu",
                    name, field->stride, entry);
    if (((uintptr_t)field->data | (uintptr_t)field->y | (uintptr_t)field->z | field->stride) % size)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "%s: an address or the stride is not a multiple of %zu", name, size);
    return CELLS_OK;
}

cells_status cells_check_fields(cells_context *ctx, const cells_field *fields, int field_count,
                                int64_t count)
{
    if (field_count < 0 || (field_count > 0 && !fields))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the fields are NULL, or their count is negative");
    for (int f = 0; f < field_count; f++)
        if (cells_check_field(ctx, "", &fields[f], count) != CELLS_OK)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "field %d%s", f, ctx->message);
    return CELLS_OK;
}

cells_status cells_check_positions(cells_context *ctx, const cells_field *positions, int64_t count)
{
    TRY(cells_check_field(ctx, "positions", positions, count));
    if (!cells_is_real(positions->type) || positions->components < 2 || positions->components > 3)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "positions must be CELLS_F32 or CELLS_F64, with 2 or 3 components; view a "
                    "float4 as 3 components with a stride of 16");
    return CELLS_OK;
}

cells_status cells_check_reals(cells_context *ctx, const char *name, const cells_field *field,
                               int64_t count)
{
    TRY(cells_check_field(ctx, name, field, count));
    if (!cells_is_real(field->type) || field->components != 1)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "%s must be CELLS_F32 or CELLS_F64, with 1 component", name);
    return CELLS_OK;
}

cells_status cells_check_integers(cells_context *ctx, const char *name, const cells_field *field,
                                  int components, int64_t count)
{
    TRY(cells_check_field(ctx, name, field, count));
    if (field->type != CELLS_I32 && field->type != CELLS_I64)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s must be CELLS_I32 or CELLS_I64", name);
    if (components && field->components != components)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s has %d components, and must have %d", name,
                    field->components, components);
    return CELLS_OK;
}

cells_status cells_check_types(cells_context *ctx, const cells_field *types, int64_t count)
{
    TRY(cells_check_integers(ctx, "types", types, 1, count));
    if (types->type != CELLS_I32)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "types must be CELLS_I32");
    return CELLS_OK;
}

cells_status cells_fetch_reals(cells_context *ctx, const cells_field *field, int64_t i,
                               double values[3])
{
    const size_t size = cells_type_size(field->type);
    values[0] = values[1] = values[2] = 0;
    for (int c = 0; c < field->components && c < 3; c++) {
        float single = 0;
        TRY(cells_download(ctx, size == 4 ? (void *)&single : &values[c],
                           cells_address(field, i, c, size), size));
        values[c] = size == 4 ? single : values[c];
    }
    return CELLS_OK;
}

cells_status cells_refuse_position(cells_context *ctx, const char *name,
                                   const cells_field *positions, int64_t i, const char *is_too_far)
{
    double x[3];
    TRY(cells_fetch_reals(ctx, positions, i, x));
    if (isfinite(x[0]) && isfinite(x[1]) && isfinite(x[2]))
        return FAIL(ctx, CELLS_ERROR_LIMIT, "%s %" PRId64 ", at (%g, %g, %g), %s", name, i, x[0],
                    x[1], x[2], is_too_far);
    return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s %" PRId64 " has a non-finite position (%g, %g, %g)",
                name, i, x[0], x[1], x[2]);
}

cells_status cells_begin_fault(cells_context *ctx, uint64_t **word)
{
    TRY(cells_reserve(ctx, &ctx->workspace, sizeof **word));
    *word = ctx->workspace.data;
    return cells_fill(ctx, *word, 0, sizeof **word);
}

cells_status cells_fetch_fault(cells_context *ctx, const uint64_t *word, int64_t *index)
{
    uint64_t noted;
    TRY(cells_download(ctx, &noted, word, sizeof noted));
    *index = noted ? cells_noted_index(noted) : -1;
    return CELLS_OK;
}
