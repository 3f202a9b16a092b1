/* Refusing a list that cannot fit in memory, without searching for it. */
#ifndef CELLS_SRC_LIST_SIZE_ESTIMATE_H
#define CELLS_SRC_LIST_SIZE_ESTIMATE_H

#include "src/list/search.h"

/* Fails if, by the cutoffs, the index's particles cannot have a list that fits in memory while they
 * lie within these bounds. It reads no particle. */
cells_status cells_check_size_by_cutoff(cells_context *ctx, const cells_list_config *config,
                                        const cells_index *index,
                                        const double bounds[CELLS_BOUNDS]);

/* Does the same, also by the radii and by a sample of the pairs. The particles must be valid, and
 * the plan made. It may read them and wait, so a warm build does without it. */
cells_status cells_check_size(cells_context *ctx, const cells_list_config *config,
                              cells_index *index, const double bounds[CELLS_BOUNDS]);

/* Returns how many entries a warm build counts before it stops to check the list's size, or 0 if
 * the rows hold none. */
uint64_t cells_expected_entries(const cells_row_store *rows);

#endif
