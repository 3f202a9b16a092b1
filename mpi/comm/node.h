/* The ranks of a node share its GPUs and its cores. */
#ifndef CELLS_MPI_COMM_NODE_H
#define CELLS_MPI_COMM_NODE_H

#include <cells/context.h>

/* Returns the device that this rank of a node with so many `devices` makes current, or -1 if the
 * options decide that. */
int cells_device_in_turn(const cells_context_options *options, int rank, int devices);

#endif
