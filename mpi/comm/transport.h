/* Messages leave a GPU straight from its memory only if MPI can take that. */
#ifndef CELLS_MPI_COMM_TRANSPORT_H
#define CELLS_MPI_COMM_TRANSPORT_H

#include <stdbool.h>

/* Tells whether the MPI library that is running says that it takes CUDA's device pointers, in an
 * answer that holds for this run. */
bool cells_mpi_takes_device_pointers(void);

#endif
