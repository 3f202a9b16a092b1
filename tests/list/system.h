/* Particle systems for the tests of lists: drawn at random, searched by brute force, and compared
 * with what a list holds. */
#ifndef CELLS_TESTS_LIST_SYSTEM_H
#define CELLS_TESTS_LIST_SYSTEM_H

#include "tests/support/support.h"

#include <cells/iterator.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TYPES = 3,
    EXCLUSIONS = 2
};

/* All on the host. With `single`, every position and radius is a float's value. */
typedef struct test_system {
    cells_list_options options;
    double type_cutoffs[TYPES * TYPES];
    cells_box box;
    /* A mild basis of the same lattice, for brute force: `plain = to_plain * box.vectors`. Its open
     * vectors are not zero. */
    double plain[3][3];
    int32_t to_plain[3][3];

    int32_t owned, ghosts;
    int dimensions;
    bool single, excluding, imaged;
    int arrangement; /* of positions in memory: packed, padded or split */
    double (*x)[3], *radii;
    int32_t *types;
    int64_t *ids, (*exclusions)[EXCLUSIONS];
    cells_image *images;

    void *held[16]; /* in the back end's memory */
    int held_count;
} test_system;

typedef struct entry {
    int32_t i, j, shift[3];
    double vector[3], distance;
} entry;

typedef struct entries {
    entry *at;
    size_t count, room;
} entries;

/* ---- system.c */

/* `count` particles, evenly at random in a periodic cube at unit density, for a full list. */
test_system fluid(uint64_t seed, int32_t count, double cutoff);

/* Particles at these positions in this box, for a full list with shifts. */
test_system placed(cells_box box, double cutoff, int32_t count, const double *xyz);

/* Up to `most` particles, with every option and every kind of box and density drawn at random. */
test_system any_system(uint64_t seed, int32_t most);

/* Copies the system to the back end. The copies last until the next upload, or free_system. */
cells_particles upload(cells_context *ctx, test_system *system);

/* Uploads the system, and creates a list with its options. */
cells_list *list_for(cells_context *ctx, test_system *system);

/* Moves each coordinate by up to `step`. */
void jiggle(test_system *system, uint64_t seed, double step);

/* Frees those copies; and the whole system. */
void unload(cells_context *ctx, test_system *system);
void free_system(cells_context *ctx, test_system *system);

/* ---- brute.c */

void add_entry(entries *list, entry added);

/* Appends the row of a centre: particle i, or a stranger at `x` if i is negative. */
void brute_row(const test_system *system, int32_t row, int32_t i, const double x[3], double radius,
               int32_t type, entries *found);

/* Every row of the full list, less passive ghosts if the list is half. */
entries brute_force(const test_system *system);

/* ---- compare.c */

/* Reads the list's rows, and checks their layout and their order. */
entries read_rows(cells_context *ctx, const cells_list *list, const test_system *system);

/* Fails unless both hold the same entries, as far as `options` store them. Frees both. */
void assert_same_entries(const test_system *system, const cells_list_options *options,
                         entries found, entries expected);

/* Builds the list, and compares it with brute force. */
void assert_builds_exactly(cells_context *ctx, cells_list *list, test_system *system);

/* ---- iterate.c */

/* What the iterator finds around the first `rows` particles, or around `points` if not NULL. */
entries iterate(cells_context *ctx, const cells_list *list, int32_t rows,
                const cells_particles *points);

#ifdef __cplusplus
}
#endif
#endif
