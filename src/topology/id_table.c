#include "src/topology/id_table.h"
#include "src/args/check.h"
#include "src/geometry/frame.h"

#include <math.h>

cells_status cells_read_id_table(cells_context *ctx, const cells_id_table *given, int64_t count,
                                 cells_id_table *table)
{
    TRY(cells_read_sized(ctx, "cells_id_table", given, table, sizeof *table));
    /* The arrays may be NULL if the offsets give no particle an entry. */
    int64_t entries = count;
    if (table->offsets && count > 0 && !table->ids.data)
        TRY(cells_download(ctx, &entries, table->offsets + count, sizeof entries));
    TRY(cells_check_integers(ctx, "the table's ids", &table->ids, 0, entries));
    if (table->classes.type)
        TRY(cells_check_integers(ctx, "the table's classes", &table->classes, table->ids.components,
                                 entries));
    return CELLS_OK;
}

/* No two images are closer than the least spacing of the reduced lattice's planes. */
cells_image_finder cells_image_finder_of(const cells_lattice *lattice, const cells_box *box)
{
    cells_orientation orientation;
    cells_orient(lattice, box, false, &orientation);
    cells_image_finder finder = {orientation.frame, orientation.periods, HUGE_VAL};
    for (int a = 0; a < finder.periods; a++)
        finder.safe_distance = fmin(finder.safe_distance, 0.499 * finder.frame.lattice[a][a]);
    return finder;
}
