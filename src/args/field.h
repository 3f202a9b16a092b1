/* What host code can do with a field without reading it. */
#ifndef CELLS_SRC_ARGS_FIELD_H
#define CELLS_SRC_ARGS_FIELD_H

#include "kernels/backend.h"

static inline bool cells_is_real(cells_type type)
{
    return type == CELLS_F32 || type == CELLS_F64;
}

/* Returns the bytes of one entry, without the gap to the next. */
static inline size_t cells_entry_bytes(const cells_field *field)
{
    return (size_t)field->components * cells_type_size(field->type);
}

/* Returns the view of a field from entry `first` on. */
static inline cells_field cells_entries_from(cells_field field, int64_t first)
{
    const size_t skipped = (size_t)first * field.stride;
    field.data = field.data ? (char *)field.data + skipped : NULL;
    field.y = field.y ? (char *)field.y + skipped : NULL;
    field.z = field.z ? (char *)field.z + skipped : NULL;
    return field;
}

/* Copies entry `from_index[k]`, or k, to entry k. */
static inline cells_status cells_gather(cells_context *ctx, cells_field to, cells_field from,
                                        const int32_t *from_index, int64_t count)
{
    return ctx->backend->copy_field(ctx, &(cells_copy_field_job){to, from, from_index, count});
}

#endif
