/* Fields of one call that share memory, such as a struct and its position. Overlaps are judged by
 * the first entries, which shows them for all fields that describe the same particles. */
#ifndef CELLS_SRC_ARGS_OVERLAP_H
#define CELLS_SRC_ARGS_OVERLAP_H

#include "src/args/check.h"

/* Tells whether field f is a part of a wider one of the others, and so moves with that. */
bool cells_is_member(const cells_field *fields, int field_count, int f);

/* Does as cells_check_fields, for fields that are written: two may overlap only if one is a member
 * of the other. */
cells_status cells_check_moved(cells_context *ctx, const cells_field *fields, int field_count,
                               int64_t count);

#endif
