/* test_domain SUITE|all BACKEND, under mpirun. */
#include "tests/mpi/world.h"

#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } suites[] = {{"migration", test_migration}, {"halo", test_halo}, {"exchange", test_exchange},
                  {"balance", test_balance},     {"sum", test_sum},   {"failures", test_failures}};
    choose_backend(argc, argv);
    /* A rank that went on to the next test would leave the others waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided, failures = 0, ran = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    for (size_t k = 0; k < sizeof suites / sizeof *suites; k++)
        if (strcmp(argv[1], "all") == 0 || strcmp(argv[1], suites[k].name) == 0) {
            failures += suites[k].run();
            ran++;
        }
    if (strcmp(argv[argc - 1], "guarded") == 0) /* no other back end fails on request */
        failures += test_allocations();
    MPI_Finalize();
    return failures || !ran;
}
