/* The inputs that the conformance test gives every operation, and its checks of the outputs. */
#ifndef CELLS_TESTS_TOOLBOX_CASES_H
#define CELLS_TESTS_TOOLBOX_CASES_H

#include "tests/support/support.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum key_pattern {
    KEYS_RANDOM,
    KEYS_EQUAL,
    KEYS_ALL_ONES, /* what a partial tile is padded with */
    KEYS_SORTED,
    KEYS_NEARLY_SORTED,
    KEYS_REVERSED,
    KEYS_SKEWED,
    KEY_PATTERNS
} key_pattern;

/* One case. The checks draw the rest of its parameters from `seed`. */
typedef struct trial {
    cells_context *ctx;
    int64_t count;
    key_pattern pattern;
    uint64_t seed;
} trial;

/* Calls `check` for the lengths around every tile size, and for a few that need more tiles than a
 * GPU runs at once. Short ones come with each pattern and on several threads.
 *
 * TOOLBOX_THIN=N in the environment keeps one case in N and a few of the longest, for runs under a
 * sanitizer. */
void for_each_trial(void (*check)(trial *));

/* One of `choices` numbers from 0. */
int choose(trial *t, int choices);

/* The trial's keys, for free. Their pattern shows in bits `begin_bit` to `end_bit - 1`. */
uint64_t *make_keys(trial *t, int begin_bit, int end_bit);

/* An array of unsigned words in the back end's memory, at a random offset from an aligned address
 * and between two margins that nothing may write to. */
typedef struct fenced {
    void *data;
    char *block;
    int64_t count;
    size_t width, offset;
} fenced;

/* Holds the low `width` bytes of each of `words`, or with NULL only the margins' filler. */
fenced make_fenced(trial *t, const uint64_t *words, int64_t count, size_t width);

/* Fails unless the array begins with these words and all else is filler. Frees the array. */
#define assert_holds(t, array, words, count) check_fenced(t, array, words, count, #array)
void check_fenced(const trial *t, fenced array, const uint64_t *words, int64_t count,
                  const char *name);

#endif
