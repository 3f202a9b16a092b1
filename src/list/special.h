/* Special pairs leave the rows of a finished search for rows of their own. */
#ifndef CELLS_SRC_LIST_SPECIAL_H
#define CELLS_SRC_LIST_SPECIAL_H

#include "src/list/input.h"
#include "src/list/rows.h"

/* All zero is empty. */
typedef struct cells_special_store {
    cells_row_store pairs;
    cells_buffer classes;
    cells_row_store ordinary; /* Compressed rows have no gaps, so their other entries move here. */
} cells_special_store;

/* Splits the published `rows` by the input's table, and points their view at what is left. `reach`
 * bounds the distance of any entry. Waits for the stream. */
cells_status cells_split_special(cells_context *ctx, const cells_list_options *options,
                                 const cells_list_input *input, double reach, cells_row_store *rows,
                                 cells_special_store *special);

void cells_special_free(cells_context *ctx, cells_special_store *special);
size_t cells_special_bytes(const cells_special_store *special);

#endif
