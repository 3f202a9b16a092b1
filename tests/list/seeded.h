/* Running one check on many seeded random systems. CELLS_SEEDS=n tries n times as many systems; a
 * fraction suits a sanitizer. */
#ifndef CELLS_TESTS_LIST_SEEDED_H
#define CELLS_TESTS_LIST_SEEDED_H

#include "tests/list/system.h"

/* Calls `check` with `count` systems of up to `most` particles, and a further seed for each. Calls
 * with different `series` get different systems. */
void for_each_system(cells_context *ctx, uint64_t series, uint64_t count, int32_t most,
                     void (*check)(cells_context *, test_system *, uint64_t));

/* A test that is registered as a property names the seed of the system on which it failed. */
int name_the_seed(void **state);
#define property(test) cmocka_unit_test_setup_teardown(test, context_setup, name_the_seed)

#endif
