/* Memory: the caller's allocations and copies, and the library's growing buffers. */
#include "src/check.h"

#include <string.h>

static cells_status obtain(cells_context *ctx, cells_space space, size_t bytes, void **memory)
{
    const bool pooled = space == CELLS_SPACE_BACKEND && ctx->allocator.allocate;
    ctx->allocations++;
    *memory = pooled ? ctx->allocator.allocate(ctx->allocator.user, bytes)
                     : ctx->backend->allocate(ctx, space, bytes);
    if (!*memory)
        return FAIL(ctx, CELLS_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", bytes);
    return CELLS_OK;
}

static void give_back(cells_context *ctx, cells_space space, void *memory)
{
    if (!memory)
        return;
    if (space != CELLS_SPACE_HOST)
        ctx->backend->synchronize(ctx);
    if (space == CELLS_SPACE_BACKEND && ctx->allocator.release)
        ctx->allocator.release(ctx->allocator.user, memory);
    else
        ctx->backend->release(ctx, space, memory);
}

/* Fills an empty buffer. An eighth of headroom absorbs the drift of a running simulation. */
static cells_status fill_buffer(cells_context *ctx, cells_buffer *buffer, size_t bytes)
{
    const bool counted = buffer->space == CELLS_SPACE_BACKEND;
    const size_t left = counted ? ctx->memory_limit - ctx->memory_held : SIZE_MAX / 2;
    if (bytes > left)
        return FAIL(ctx, CELLS_ERROR_MEMORY,
                    "out of memory: %zu more bytes are needed, and %zu of the %zu allowed are held",
                    bytes, ctx->memory_held, ctx->memory_limit);
    const size_t roomy = cells_aligned(bytes + bytes / 8);
    const size_t taken = roomy <= left ? roomy : bytes;
    TRY(obtain(ctx, buffer->space, taken, &buffer->data));
    buffer->bytes = taken;
    ctx->memory_held += counted ? taken : 0;
    if (ctx->memory_held > ctx->memory_peak)
        ctx->memory_peak = ctx->memory_held;
    return CELLS_OK;
}

cells_status cells_reserve(cells_context *ctx, cells_buffer *buffer, size_t bytes)
{
    if (bytes <= buffer->bytes)
        return CELLS_OK;
    cells_release(ctx, buffer);
    return fill_buffer(ctx, buffer, bytes);
}

cells_status cells_extend(cells_context *ctx, cells_buffer *buffer, size_t bytes)
{
    if (bytes <= buffer->bytes)
        return CELLS_OK;
    cells_buffer larger = {.space = buffer->space};
    TRY(fill_buffer(ctx, &larger, bytes));
    cells_status status = cells_copy(ctx, larger.data, buffer->data, buffer->bytes);
    if (status == CELLS_OK)
        status = ctx->backend->synchronize(ctx);
    cells_release(ctx, status == CELLS_OK ? buffer : &larger);
    if (status == CELLS_OK)
        *buffer = larger;
    return status;
}

void cells_release(cells_context *ctx, cells_buffer *buffer)
{
    give_back(ctx, buffer->space, buffer->data);
    if (buffer->space == CELLS_SPACE_BACKEND)
        ctx->memory_held -= buffer->bytes;
    *buffer = (cells_buffer){.space = buffer->space};
}

cells_status cells_host_allocate(cells_context *ctx, size_t bytes, void **memory)
{
    TRY(obtain(ctx, CELLS_SPACE_HOST, bytes ? bytes : 1, memory));
    memset(*memory, 0, bytes);
    return CELLS_OK;
}

void cells_host_free(cells_context *ctx, void *memory)
{
    give_back(ctx, CELLS_SPACE_HOST, memory);
}

cells_status cells_allocate(cells_context *ctx, size_t bytes, void **memory)
{
    REQUIRE(ctx, memory);
    return obtain(ctx, CELLS_SPACE_BACKEND, bytes ? bytes : 1, memory);
}

void cells_free(cells_context *ctx, void *memory)
{
    if (ctx)
        give_back(ctx, CELLS_SPACE_BACKEND, memory);
}

cells_status cells_copy(cells_context *ctx, void *to, const void *from, size_t bytes)
{
    REQUIRE(ctx, bytes == 0 || (to && from));
    return ctx->backend->copy(ctx, &(cells_copy_job){to, from, bytes});
}

cells_status cells_upload(cells_context *ctx, void *to, const void *host, size_t bytes)
{
    TRY(cells_copy(ctx, to, host, bytes));
    return cells_synchronize(ctx);
}

cells_status cells_download(cells_context *ctx, void *host, const void *from, size_t bytes)
{
    TRY(cells_copy(ctx, host, from, bytes));
    return cells_synchronize(ctx);
}

cells_status cells_fill(cells_context *ctx, void *to, int value, size_t bytes)
{
    REQUIRE(ctx, bytes == 0 || to);
    return ctx->backend->fill(ctx, &(cells_fill_job){to, value, bytes});
}

cells_status cells_synchronize(cells_context *ctx)
{
    return ctx ? ctx->backend->synchronize(ctx) : CELLS_ERROR_ARGUMENT;
}
