/* Giving the types radii, where their cutoffs differ too much for one cell table. */
#ifndef CELLS_SRC_INDEX_TYPE_RADII_H
#define CELLS_SRC_INDEX_TYPE_RADII_H

#include "src/index/limits.h"

/* Sets `radii` from the options' matrix, which has been checked, and puts them into `memory`.
 * Leaves both as they are if a table serves the types well enough. */
cells_status cells_choose_type_radii(cells_context *ctx, const cells_list_options *options,
                                     double largest_cutoff, cells_buffer *memory,
                                     cells_type_radii *radii);

#endif
