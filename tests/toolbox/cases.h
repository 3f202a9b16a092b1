/* These functions make the inputs of the conformance test, and check its outputs. */
#ifndef CELLS_TESTS_TOOLBOX_CASES_H
#define CELLS_TESTS_TOOLBOX_CASES_H

#include "tests/support/support.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum key_pattern {
    KEYS_RANDOM,
    KEYS_EQUAL,
    KEYS_ALL_ONES, /* A partial tile is padded with such keys. */
    KEYS_SORTED,
    KEYS_NEARLY_SORTED,
    KEYS_REVERSED,
    KEYS_SKEWED,
    KEY_PATTERNS
} key_pattern;

/* The checks draw the other parameters of a case from `seed`. */
typedef struct test_case {
    cells_context *ctx;
    int64_t count;
    key_pattern pattern;
    uint64_t seed;
} test_case;

/* Calls `check` for the lengths around every tile size, and for a few that need more tiles than a
 * GPU runs at once. Short ones come with each pattern and on several threads.
 *
 * TOOLBOX_THIN=N in the environment keeps one case in N and a few of the longest, for runs under a
 * sanitizer. */
void for_each_case(void (*check)(test_case *));

/* Returns a random number from 0 to `choices - 1`. */
int choose(test_case *t, int choices);

/* Returns the case's keys, which the caller frees. Their pattern shows in bits `begin_bit` to
 * `end_bit - 1`. */
uint64_t *make_keys(test_case *t, int begin_bit, int end_bit);

/* This array of unsigned words lies in the back end's memory, at a random offset from an aligned
 * address. Its two margins hold canary bytes that nothing may overwrite. */
typedef struct padded_array {
    void *data;
    char *block;
    int64_t count;
    size_t width, offset;
} padded_array;

/* The array gets the low `width` bytes of each of `words`, or canary bytes if that is NULL. */
padded_array make_padded(test_case *t, const uint64_t *words, int64_t count, size_t width);

/* Fails unless the array begins with these words and all else is canary bytes. Frees the array. */
#define assert_holds(t, array, words, count) check_padded(t, array, words, count, #array)
void check_padded(const test_case *t, padded_array array, const uint64_t *words, int64_t count,
                  const char *name);

#endif
