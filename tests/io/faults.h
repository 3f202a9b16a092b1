/* Fault injection makes one of this process's calls that change the disk go wrong, in cells, HDF5
 * or MPI alike.
 *
 * The environment can also make the file system a poorer one, with NO_FALLOCATE or NO_HARD_LINKS.
 * With PRINT_RENAMES, the old name of each renamed file goes to standard error. */
#ifndef CELLS_TESTS_IO_FAULTS_H
#define CELLS_TESTS_IO_FAULTS_H

#include <stdbool.h>

typedef enum fault {
    FAULT_KILL,     /* The process gets SIGKILL, and a write gets halfway. */
    FAULT_FULL_DISK /* A call that asks for new space, or syncs, fails with ENOSPC. */
} fault;

/* Calls count from 0. */
void schedule_fault(fault kind, int call);

/* Returns whether the fault has happened. */
bool cancel_fault(void);

#endif
