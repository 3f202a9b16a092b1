/* Partners and special pairs both start from a table of IDs and the box. */
#ifndef CELLS_SRC_TOPOLOGY_ID_TABLE_H
#define CELLS_SRC_TOPOLOGY_ID_TABLE_H

#include "kernels/backend.h"

/* Reads and checks a table that covers `count` particles. */
cells_status cells_read_id_table(cells_context *ctx, const cells_id_table *given, int64_t count,
                                 cells_id_table *table);

cells_image_finder cells_image_finder_of(const cells_lattice *lattice, const cells_box *box);

#endif
