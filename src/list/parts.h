/* A list that is split by radius holds a list for each part. split.h builds them. */
#ifndef CELLS_SRC_LIST_PARTS_H
#define CELLS_SRC_LIST_PARTS_H

#include "kernels/backend.h"

#include <cells/list.h>

/* All zero is a list that has never been split. */
typedef struct cells_list_parts {
    bool in_use; /* The last build was split. */
    cells_list *lists[CELLS_PARTS];
    int64_t owned[CELLS_PARTS], counts[CELLS_PARTS];
    cells_buffer memory, copies, cross_memory;
    int32_t *members; /* It has the small particles' indices, and then the large ones'. */
    uint64_t *first_cross;
    int64_t cross_capacity;
} cells_list_parts;

/* Returns the bytes that the split holds in the back end's memory. */
size_t cells_split_bytes(const cells_list_parts *split);

void cells_split_free(cells_context *ctx, cells_list_parts *split);

#endif
