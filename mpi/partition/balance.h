/* Balancing moves the cuts, so that each rank gets the same load. */
#ifndef CELLS_MPI_PARTITION_BALANCE_H
#define CELLS_MPI_PARTITION_BALANCE_H

#include "mpi/partition/cuts.h"

/* Does the work of cells_balance. `result` starts zeroed. */
cells_status cells_balance_cuts(cells_partition *partition, const cells_particles *particles,
                                const cells_field *weights, double tolerance,
                                cells_imbalance *result);

#endif
