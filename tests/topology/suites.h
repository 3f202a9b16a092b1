/* These suites need no MPI. Each returns how many of its tests have failed. */
#ifndef CELLS_TESTS_TOPOLOGY_SUITES_H
#define CELLS_TESTS_TOPOLOGY_SUITES_H

int test_molecules(void);
int test_queries(void);
int test_ragged(void);
int test_shear(void);

#endif
