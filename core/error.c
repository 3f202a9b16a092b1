#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cells_set_message(cells_context *ctx, const char *format, ...)
{
    char message[CELLS_MESSAGE_BYTES] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(ctx->message, message, sizeof message);
}

const char *cells_error_message(const cells_context *ctx)
{
    return ctx ? ctx->message : "there is no context: it is NULL, or there was no memory for it";
}

void cells_save_error(const cells_context *ctx, cells_status status, cells_saved_error *saved)
{
    if (status == CELLS_OK)
        return;
    saved->status = status;
    memcpy(saved->message, ctx->message, sizeof saved->message);
}

cells_status cells_restore_error(cells_context *ctx, const cells_saved_error *saved)
{
    if (saved->status != CELLS_OK)
        memcpy(ctx->message, saved->message, sizeof ctx->message);
    return saved->status;
}
