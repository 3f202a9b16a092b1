/* Splitting a list by radius. Fixed point is scaled to the largest radius, so beside a huge sphere
 * it cannot tell the small particles apart. If many of them are crowded that closely, the small and
 * the large particles each get a list of their own, with its own scale, and the rows are merged
 * with the pairs between the two. The list of the small ones may split again. */
#ifndef CELLS_SRC_LIST_SPLIT_H
#define CELLS_SRC_LIST_SPLIT_H

#include "src/list/parts.h"
#include "src/list/search.h"

/* Enqueues, after the binning, the test that halts a build whose small particles are crowded. It
 * does nothing unless the radii differ enough for that. */
cells_status cells_enqueue_crowding_test(cells_context *ctx, const cells_search *search);

/* Tells whether that test has halted the build, once the stream has been awaited. */
bool cells_is_crowded(const cells_search *search);

/* Builds and publishes the rows of the index's particles, by parts. */
cells_status cells_build_split(cells_context *ctx, const cells_search *search,
                               cells_list_parts *split);

/* Repeats that without waiting or allocating. Each particle stays in its part. */
cells_status cells_enqueue_split(cells_context *ctx, const cells_search *search,
                                 cells_list_parts *split);

#endif
