/* All that program.c needs of MPI, with answers for one rank in a build without it. */
#ifndef CELLS_EXAMPLES_RANKS_H
#define CELLS_EXAMPLES_RANKS_H

#include "examples/common/program.h"

/* Starts MPI and sets `rank`, `ranks` and `comm`. */
void ranks_start(program *p);

cells_status ranks_create_context(const cells_context_options *options, cells_context **ctx);

void ranks_finish(void);

/* Ends MPI on every rank, after one of those that call this has printed its message. */
void ranks_fail(const char *message);

#endif
