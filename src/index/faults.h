/* Turning what a kernel found wrong with a point into an error message. */
#ifndef CELLS_SRC_INDEX_FAULTS_H
#define CELLS_SRC_INDEX_FAULTS_H

#include "src/index/plan.h"

/* Returns the error for the first fault in the counters, or CELLS_OK if there is none. `name` is
 * what the message calls one of the points. */
cells_status cells_explain_faults(cells_context *ctx, const cells_build_counters *counters,
                                  const char *name, const cells_point_set *points,
                                  const cells_problem *problem);

#endif
