/* Checks of the arguments that many public functions share. `name` goes into the message. */
#ifndef CELLS_SRC_ARGS_CHECK_H
#define CELLS_SRC_ARGS_CHECK_H

#include "src/args/field.h"

/* Copies a struct that begins with its size into ours, of `size` bytes. Members that the caller's
 * release lacks become zero; members that ours lacks must be. */
cells_status cells_read_sized(cells_context *ctx, const char *name, const void *given, void *own,
                              size_t size);

/* Copies our struct of `size` bytes into the caller's, as far as that reaches. */
cells_status cells_write_sized(cells_context *ctx, const char *name, void *given, const void *own,
                               size_t size);

/* Checks a number of particles, which is 0 to CELLS_MAX_PARTICLES. */
cells_status cells_check_count(cells_context *ctx, const char *name, int64_t count);

/* Checks a field of any type that has `count` entries. Its data may be NULL if there are none. */
cells_status cells_check_field(cells_context *ctx, const char *name, const cells_field *field,
                               int64_t count);

/* Checks a host array of such fields. */
cells_status cells_check_fields(cells_context *ctx, const cells_field *fields, int field_count,
                                int64_t count);

/* Positions are floating-point, with 2 or 3 components. */
cells_status cells_check_positions(cells_context *ctx, const cells_field *positions, int64_t count);

/* Checks for a floating-point field with one component. */
cells_status cells_check_reals(cells_context *ctx, const char *name, const cells_field *field,
                               int64_t count);

/* Checks for CELLS_I32 or CELLS_I64, with the given number of components; 0 allows any. */
cells_status cells_check_integers(cells_context *ctx, const char *name, const cells_field *field,
                                  int components, int64_t count);

/* Types are CELLS_I32, with one component. */
cells_status cells_check_types(cells_context *ctx, const cells_field *types, int64_t count);

/* Copies the first components of entry i, 3 at most, of a floating-point field to the host. */
cells_status cells_fetch_reals(cells_context *ctx, const cells_field *field, int64_t i,
                               double values[3]);

/* Returns the error for position i, which a kernel has refused: because it is not finite, or else
 * because it `is_too_far`. */
cells_status cells_refuse_position(cells_context *ctx, const char *name,
                                   const cells_field *positions, int64_t i, const char *is_too_far);

/* A kernel that checks values notes the first bad one in a word; see cells_note_index. These zero
 * such a word in the workspace, and wait to read from it an index, or -1. */
cells_status cells_begin_fault(cells_context *ctx, uint64_t **word);
cells_status cells_fetch_fault(cells_context *ctx, const uint64_t *word, int64_t *index);

#endif
