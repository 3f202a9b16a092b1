/* test_domain all|balance|costs BACKEND, under mpirun. */
#include "tests/mpi/world.h"

#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    /* A rank that went on to the next test would leave the others waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    int failures = strcmp(argv[1], "costs") == 0 ? test_costs() : test_balance();
    if (strcmp(argv[1], "all") == 0)
        failures += test_migration() + test_halo() + test_lists() + test_exchange() + test_sum() +
                    test_failures();
    if (strcmp(argv[argc - 1], "guarded") == 0) /* no other back end fails on request */
        failures += test_allocations();
    MPI_Finalize();
    return failures;
}
