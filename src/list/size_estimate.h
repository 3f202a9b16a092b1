/* Refusing a list that cannot fit in memory, without searching for it. */
#ifndef CELLS_SRC_LIST_SIZE_ESTIMATE_H
#define CELLS_SRC_LIST_SIZE_ESTIMATE_H

#include "src/index/index.h"
#include "src/list/config.h"

/* Fails if, by the cutoffs, the index's particles cannot have a list that fits in memory while they
 * lie within these bounds. It reads no particle. */
cells_status cells_check_size_by_cutoff(cells_context *ctx, const cells_list_config *config,
                                        const cells_index *index,
                                        const double bounds[CELLS_BOUNDS]);

/* Does the same by the radii, which must be valid. If the largest radius would be too large for all
 * particles, it reads the radii and waits, so a warm build does without it. */
cells_status cells_check_size_by_radii(cells_context *ctx, const cells_list_config *config,
                                       const cells_index *index, const double bounds[CELLS_BOUNDS]);

#endif
