/* The probe is a pair loop whose sums tell which pairs it has visited. It is compiled with several
 * sets of flags, as callers would. */
#ifndef CELLS_TESTS_LOOP_PROBE_H
#define CELLS_TESTS_LOOP_PROBE_H

#include <cells/loop.h>

/* Each particle has a tag, which is a small whole number, so that the sums of tags are exact. */
enum {
    PAIRS,
    TAGS, /* This adds the other particles' tags and indices. */
    D_X,  /* These three add the displacements. */
    LARGEST_TAG = D_X + 3,
    PROBE_SUMS
};

/* A look-up returns one of so many places, the last of which reaches the table's very end. */
enum {
    PROBE_STARTS = 16,
    PROBE_TABLE = 32
};

typedef struct probe_constants {
    const void *table;
    const int32_t *neighbours; /* If this is given, a pair whose `entry` is wrong counts twice. */
    void *finished;            /* The sums go here from a run without views. */
} probe_constants;

/* The totals are the number of pairs, and the sum of their two tags. */
typedef cells_status probe(const cells_loop *loop, const probe_constants *constants);

#ifdef __cplusplus
extern "C" {
#endif
probe probe_plain, probe_fast_math, probe_cuda;
#ifdef __cplusplus
}
#endif
#endif
