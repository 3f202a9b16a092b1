/* Lining the particles up as the rows of a frame. In ID order, each rank sorts its own, sends them
 * to the ranks whose even share of the rows they fall in, and sorts what arrives. That is planned
 * once for a frame and applied to one field at a time. */
#ifndef CELLS_IO_WRITER_LINEUP_H
#define CELLS_IO_WRITER_LINEUP_H

#include "io/writer/columns.h"

/* The IDs on one side of the exchange. */
typedef struct cells_lineup_side {
    int64_t count;
    bool shuffled;
    cells_buffer ids;   /* host, sorted */
    cells_buffer order; /* that sorts them, if they were `shuffled` */
    cells_portions portions;
} cells_lineup_side;

typedef struct cells_lineup {
    int64_t first, count; /* the rows that this rank writes */

    bool exchange;
    cells_lineup_side leaving, arriving;
    cells_buffer per_rank, packed, uploaded, downloaded, received;
} cells_lineup;

cells_lineup cells_lineup_empty(void);
void cells_lineup_release(cells_context *ctx, cells_lineup *lineup);

/* Checks the IDs and plans the rows. Collective and agreed. */
cells_status cells_lineup_plan(const cells_team *team, const cells_columns *columns, bool ordered,
                               cells_lineup *lineup);

/* Points `*rows` at this rank's rows of a column, packed, on the host, until the next call.
 * Collective and agreed. */
cells_status cells_lineup_fetch(const cells_team *team, cells_lineup *lineup,
                                const cells_column *column, const void **rows);

#endif
