/* The guarded back end runs the CPU's operations, but keeps its memory unreadable between
 * them. Host code that touches "device" memory then crashes on a machine without a GPU too. */
#ifndef CELLS_TESTS_GUARDED_H
#define CELLS_TESTS_GUARDED_H

#include "kernels/backend.h"

/* Switches a new CPU context to the guarded back end. */
void guard_context(cells_context *ctx);

/* Switches a context back, if it is guarded, and returns how many allocations are still live. */
int64_t unguard_context(cells_context *ctx);

/* Returns the first phases that a guarded context has shown to a profiler, as "(outer(inner))". */
const char *marked_phases(const cells_context *ctx);

#endif
