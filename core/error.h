/* Errors are values: a status, and a message in the context. */
#ifndef CELLS_CORE_ERROR_H
#define CELLS_CORE_ERROR_H

#include "core/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns from the calling function if `call` fails. */
#define TRY(call)                          \
    do {                                   \
        const cells_status tried = (call); \
        if (tried != CELLS_OK)             \
            return tried;                  \
    } while (0)

/* Sets the context's message and has the value `status`. The arguments may quote the old message.
 * It is a macro so that analysers see which status comes back. */
#define FAIL(ctx, status, ...) (cells_set_message(ctx, __VA_ARGS__), (status))
void cells_set_message(cells_context *ctx, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns an error from a public function unless there is a context and `condition` holds. It suits
 * null pointers and the like, where the condition itself is the clearest message. */
#define REQUIRE(ctx, condition)                                                          \
    do {                                                                                 \
        if (!(ctx))                                                                      \
            return CELLS_ERROR_ARGUMENT;                                                 \
        if (!(condition))                                                                \
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s needs %s", __func__, #condition); \
    } while (0)

/* An error can be saved, to be reported by a later call. All zero is no error. */
typedef struct cells_saved_error {
    cells_status status;
    char message[CELLS_MESSAGE_BYTES];
} cells_saved_error;

/* Saves `status` and the context's message, unless that is CELLS_OK. */
void cells_save_error(const cells_context *ctx, cells_status status, cells_saved_error *saved);

/* Returns the saved status, and if that is an error puts its message into the context. */
cells_status cells_restore_error(cells_context *ctx, const cells_saved_error *saved);

#ifdef __cplusplus
}
#endif
#endif
