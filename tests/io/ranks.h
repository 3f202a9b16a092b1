/* These helpers manage the ranks of a test, with or without MPI, and the folder that they write to.
 */
#ifndef CELLS_TESTS_IO_RANKS_H
#define CELLS_TESTS_IO_RANKS_H

#include "tests/support/support.h"

#include <cells/io.h>

typedef struct communicator {
    const void *address; /* cells/io.h takes this address. */
    int rank, ranks;
} communicator;

/* `world` has all ranks, and `alone` has only the calling one. */
extern communicator world;
extern const communicator alone;

/* Starts MPI if `with_mpi` and the build has it. */
void start_mpi(bool with_mpi);
void finish_mpi(void);

void wait_for_all(void);
bool on_any_rank(bool condition);

/* Splits the ranks into two communicators, of which the second has one rank. */
communicator split_world(void);

/* A folder test runs in an empty folder of its own, with a context in `*state`. */
int folder_setup(void **state);
int folder_teardown(void **state);
#define folder_test(test) cmocka_unit_test_setup_teardown(test, folder_setup, folder_teardown)

/* Both calls are collective, and rank 0 does the work. */
void put_file(const char *path, const char *text);
void move_file(const char *from, const char *to);

/* Counts the entries of a folder, or returns 0 if it is missing. Collective. */
int count_files(const char *folder);

#endif
