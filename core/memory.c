/* Memory: the caller's allocations and copies, and the library's growing buffers. */
#include "core/memory.h"
#include "core/error.h"

#include <string.h>

static cells_status allocate_in(cells_context *ctx, cells_space space, size_t bytes, void **memory)
{
    const bool pooled = space == CELLS_SPACE_BACKEND && ctx->allocator.allocate;
    ctx->allocations++;
    *memory = pooled ? ctx->allocator.allocate(ctx->allocator.user, bytes)
                     : ctx->runtime->allocate(ctx, space, bytes);
    if (!*memory)
        return FAIL(ctx, CELLS_ERROR_MEMORY, "out of memory: cannot allocate %zu bytes", bytes);
    return CELLS_OK;
}

static void free_in(cells_context *ctx, cells_space space, void *memory)
{
    if (!memory)
        return;
    if (space != CELLS_SPACE_HOST)
        ctx->runtime->synchronize(ctx);
    if (space == CELLS_SPACE_BACKEND && ctx->allocator.release)
        ctx->allocator.release(ctx->allocator.user, memory);
    else
        ctx->runtime->release(ctx, space, memory);
}

/* Gives an empty buffer its memory. An eighth of headroom absorbs the drift of a running
 * simulation. */
static cells_status allocate_buffer(cells_context *ctx, cells_buffer *buffer, size_t bytes)
{
    const bool counted = buffer->space == CELLS_SPACE_BACKEND;
    const size_t left = counted ? ctx->memory_limit - ctx->memory_held : SIZE_MAX / 2;
    if (bytes > left)
        return FAIL(ctx, CELLS_ERROR_MEMORY,
                    "out of memory: %zu more bytes are needed, and %zu of the %zu allowed are held",
                    bytes, ctx->memory_held, ctx->memory_limit);
    const size_t with_headroom = cells_aligned(bytes + bytes / 8);
    const size_t taken = with_headroom <= left ? with_headroom : bytes;
    TRY(allocate_in(ctx, buffer->space, taken, &buffer->data));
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
    return allocate_buffer(ctx, buffer, bytes);
}

cells_status cells_extend(cells_context *ctx, cells_buffer *buffer, size_t bytes)
{
    if (bytes <= buffer->bytes)
        return CELLS_OK;
    cells_buffer larger = {.space = buffer->space};
    TRY(allocate_buffer(ctx, &larger, bytes));
    cells_status status = cells_copy(ctx, larger.data, buffer->data, buffer->bytes);
    if (status == CELLS_OK)
        status = ctx->runtime->synchronize(ctx);
    cells_release(ctx, status == CELLS_OK ? buffer : &larger);
    if (status == CELLS_OK)
        *buffer = larger;
    return status;
}

void cells_release(cells_context *ctx, cells_buffer *buffer)
{
    free_in(ctx, buffer->space, buffer->data);
    if (buffer->space == CELLS_SPACE_BACKEND)
        ctx->memory_held -= buffer->bytes;
    *buffer = (cells_buffer){.space = buffer->space};
}

cells_status cells_host_allocate(cells_context *ctx, size_t bytes, void **memory)
{
    TRY(allocate_in(ctx, CELLS_SPACE_HOST, bytes ? bytes : 1, memory));
    memset(*memory, 0, bytes);
    return CELLS_OK;
}

void cells_host_free(cells_context *ctx, void *memory)
{
    free_in(ctx, CELLS_SPACE_HOST, memory);
}

cells_status cells_allocate(cells_context *ctx, size_t bytes, void **memory)
{
    REQUIRE(ctx, memory);
    return allocate_in(ctx, CELLS_SPACE_BACKEND, bytes ? bytes : 1, memory);
}

void cells_free(cells_context *ctx, void *memory)
{
    if (ctx)
        free_in(ctx, CELLS_SPACE_BACKEND, memory);
}

cells_status cells_copy(cells_context *ctx, void *to, const void *from, size_t bytes)
{
    REQUIRE(ctx, bytes == 0 || (to && from));
    return bytes ? ctx->runtime->copy(ctx, to, from, bytes) : CELLS_OK;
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
    return bytes ? ctx->runtime->fill(ctx, to, value, bytes) : CELLS_OK;
}

cells_status cells_synchronize(cells_context *ctx)
{
    return ctx ? ctx->runtime->synchronize(ctx) : CELLS_ERROR_ARGUMENT;
}
