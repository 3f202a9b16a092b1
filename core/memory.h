/* The library's own memory, which the context accounts for. */
#ifndef CELLS_CORE_MEMORY_H
#define CELLS_CORE_MEMORY_H

#include "core/context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives a buffer a capacity of at least `bytes`. Growing adds headroom and loses the contents.
 * After a failure the buffer is empty. */
cells_status cells_reserve(cells_context *ctx, cells_buffer *buffer, size_t bytes);

/* Does as cells_reserve, but keeps the contents, also after a failure. */
cells_status cells_extend(cells_context *ctx, cells_buffer *buffer, size_t bytes);

/* Frees a buffer's memory. The buffer can be used again. */
void cells_release(cells_context *ctx, cells_buffer *buffer);

/* These allocate zeroed host memory for a handle, and free it. The second accepts NULL. */
cells_status cells_host_allocate(cells_context *ctx, size_t bytes, void **memory);
void cells_host_free(cells_context *ctx, void *memory);

/* Rounds a size up so that an array placed after it in one buffer is aligned. */
static inline size_t cells_aligned(size_t bytes)
{
    return (bytes + 255) & ~(size_t)255;
}

#ifdef __cplusplus
}
#endif
#endif
