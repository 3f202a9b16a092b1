/* A parallel sort by ID puts the particles into the rows of a frame. Each rank sorts its own IDs,
 * sends them to the ranks whose even share of the rows they fall in, and sorts what it receives.
 * The sort is planned once for a frame, and applied to one field at a time. */
#ifndef CELLS_IO_WRITER_SORT_BY_ID_H
#define CELLS_IO_WRITER_SORT_BY_ID_H

#include "io/writer/columns.h"

/* These are the IDs that a rank sends, or those that it receives. */
typedef struct cells_sorted_ids {
    int64_t count;
    bool needs_permutation;
    cells_buffer ids;   /* The IDs are sorted, and on the host. */
    cells_buffer order; /* This permutation sorts them, if they need one. */
    cells_rank_blocks blocks;
} cells_sorted_ids;

typedef struct cells_id_sort {
    int64_t first, count; /* This rank writes these rows. */

    cells_field source;         /* The rows of the current column come from here, */
    const int32_t *permutation; /* in this order unless that is NULL. */
    bool source_is_packed_on_host;

    bool exchange;
    cells_sorted_ids send, receive;
    cells_buffer per_rank, packed, uploaded, downloaded, received;
} cells_id_sort;

cells_id_sort cells_id_sort_empty(void);
void cells_id_sort_release(cells_context *ctx, cells_id_sort *sort);

/* Checks the IDs and plans the rows. Collective and agreed. */
cells_status cells_id_sort_plan(const cells_io_comm *comm, const cells_columns *columns,
                                bool ordered, cells_id_sort *sort);

/* Makes a column the current one, and sends its values to the ranks that write them. Collective
 * and agreed. */
cells_status cells_id_sort_apply(const cells_io_comm *comm, cells_id_sort *sort,
                                 const cells_column *column);

/* Points `*rows` at `count` of this rank's rows of the current column, from its `first`. They are
 * packed, and stay on the host until the next call. */
cells_status cells_id_sort_rows(cells_context *ctx, cells_id_sort *sort, int64_t first,
                                int64_t count, const void **rows);

#endif
