#include "src/list/parts.h"

size_t cells_split_bytes(const cells_list_parts *split)
{
    size_t bytes = split->memory.bytes + split->copies.bytes + split->cross_memory.bytes;
    for (int p = 0; p < CELLS_PARTS; p++) {
        cells_list_stats stats = {.size = sizeof stats};
        if (cells_list_get_stats(split->lists[p], &stats) == CELLS_OK)
            bytes += stats.memory;
    }
    return bytes;
}

void cells_split_free(cells_context *ctx, cells_list_parts *split)
{
    for (int p = 0; p < CELLS_PARTS; p++)
        cells_list_destroy(split->lists[p]);
    cells_release(ctx, &split->memory);
    cells_release(ctx, &split->copies);
    cells_release(ctx, &split->cross_memory);
    *split = (cells_list_parts){0};
}
