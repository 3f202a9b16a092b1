/* The ranks of a test, with or without MPI, and the folder that they write to. */
#ifndef CELLS_TESTS_IO_TEAM_H
#define CELLS_TESTS_IO_TEAM_H

#include "tests/support/support.h"

#include <cells/io.h>

typedef struct team {
    const void *comm; /* for cells/io.h */
    int rank, ranks;
} team;

/* All ranks; and each by itself. */
extern team world;
extern const team alone;

/* Starts MPI if `with_mpi` and the build has it. */
void start_team(bool with_mpi);
void finish_team(void);

void wait_for_all(void);
bool on_any_rank(bool condition);

/* The ranks in two teams, of which the second has one rank. */
team split_team(void);

/* A test that runs in an empty folder of its own, with a context in `*state`. */
int folder_setup(void **state);
int folder_teardown(void **state);
#define folder_test(test) cmocka_unit_test_setup_teardown(test, folder_setup, folder_teardown)

/* Each is collective, and done by rank 0. */
void put_file(const char *path, const char *text);
void move_file(const char *from, const char *to);

/* The entries of a folder; 0 if it is missing. Collective. */
int count_files(const char *folder);

#endif
