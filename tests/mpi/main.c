/* test_domain all|balance|costs|halo BACKEND, under mpirun. */
#include "tests/mpi/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    /* A rank that went on to the next test would leave the others waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0 && !freopen("/dev/null", "w", stdout)) /* failures go to standard error */
        return 1;
    int failures = strcmp(argv[1], "costs") == 0  ? test_costs()
                   : strcmp(argv[1], "halo") == 0 ? test_halo()
                                                  : test_balance();
    if (strcmp(argv[1], "all") == 0)
        failures += test_migration() + test_halo() + test_lists() + test_exchange() + test_sum() +
                    test_failures();
    if (strcmp(argv[argc - 1], "guarded") == 0) /* no other back end fails on request */
        failures += test_allocations();
    MPI_Finalize();
    return failures;
}
