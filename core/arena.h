/* An arena places several arrays in one buffer. The same code runs twice: first on an arena without
 * memory, which only adds up the sizes, and then on the buffer that was reserved for that sum. */
#ifndef CELLS_CORE_ARENA_H
#define CELLS_CORE_ARENA_H

#include "core/memory.h"

typedef struct cells_arena {
    char *memory;
    size_t used;
} cells_arena;

/* Returns an aligned array of `count` items, or NULL if `size` is 0 or the arena has no memory. */
static inline void *cells_arena_take(cells_arena *arena, int64_t count, size_t size)
{
    void *array = arena->memory && size ? arena->memory + arena->used : NULL;
    arena->used += cells_aligned((size_t)count * size);
    return array;
}

#endif
