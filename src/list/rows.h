/* The memory of a list's rows, and the caller's view of them. */
#ifndef CELLS_SRC_LIST_ROWS_H
#define CELLS_SRC_LIST_ROWS_H

#include "kernels/backend.h"

/* All zero is an empty store. */
typedef struct cells_row_store {
    cells_layout layout;
    int64_t count;
    cells_buffer row_memory, entry_memory;
    cells_row_arrays arrays;
    uint64_t *scan_state;
    cells_search_hints hints;

    bool published; /* The view and `bytes_used` are of finished rows. */
    cells_rows view;
    size_t bytes_used;
} cells_row_store;

/* Sorting needs the shifts to order the images of one particle, if anything tells those apart. */
bool cells_stores_shifts(const cells_list_options *options);

/* Returns the bytes that one slot takes in all the arrays of entries. */
size_t cells_slot_bytes(const cells_list_options *options);

/* Withdraws the view, and prepares for `count` rows. The capacity for entries stays as it is. */
cells_status cells_rows_prepare(cells_context *ctx, const cells_list_options *options,
                                cells_layout layout, int64_t count, cells_row_store *rows);

/* Raises the capacity to at least so many `slots`, and loses the entries. */
cells_status cells_rows_reserve(cells_context *ctx, const cells_list_options *options,
                                uint64_t slots, cells_row_store *rows);

/* Sets the view after a search that has succeeded. */
void cells_rows_publish(const cells_list_options *options, const cells_build_counters *counters,
                        const int32_t *order, const int32_t *failed, cells_row_store *rows);

void cells_rows_free(cells_context *ctx, cells_row_store *rows);

static inline size_t cells_rows_bytes(const cells_row_store *rows)
{
    return rows->row_memory.bytes + rows->entry_memory.bytes;
}

#endif
