/* These operations serve bonded systems: partners, special pairs and ragged fields. */
#ifndef CELLS_OPS_TOPOLOGY_H
#define CELLS_OPS_TOPOLOGY_H

#include "kernels/ops/search.h"

/* This finds the nearest periodic image. The frame is set as far as `per_period`. */
typedef struct cells_image_finder {
    cells_grid_frame frame;
    int32_t periods;
    double safe_distance; /* An image within this distance is the nearest. It may be infinite. */
} cells_image_finder;

/* ---- Partners ---- */

/* A node of the hash table stands for the particle of the same index. Its chain and its tag
 * together give its ID. */
typedef struct __attribute__((aligned(16))) cells_id_node {
    float x[3]; /* Its image is here, in safe distances. x[0] is NaN if the node decides nothing. */
    uint32_t tag;
} cells_id_node;

/* Each fault keeps the first (particle << 32 | place among its IDs); see cells_note_index. */
enum {
    CELLS_PARTNER_INVALID, /* One of the two positions is not finite, or is too far away. */
    CELLS_PARTNER_MISSING,
    CELLS_PARTNER_SHIFTED, /* It needs a shift, and there is no array for those. */
    CELLS_PARTNER_FAULTS
};

/* hash_ids chains `count` particles to the 2^`bits` heads, which start as -1. For `count` owned
 * particles, try_partners then looks each ID up at the head of its chain, and search_partners
 * completes the particles that have not been `found` so. */
typedef struct cells_partners_job {
    cells_image_finder finder;
    cells_field positions, ids;
    const cells_image *images;
    int64_t owned;
    bool has_own_ghosts; /* The caller's copies of one particle are at different positions. */
    double scale;        /* This is the reciprocal of the safe distance. */

    int32_t *heads;
    int32_t bits;
    cells_id_node *nodes; /* Node -1 exists too, and decides nothing. */
    int32_t *next;
    bool *found;

    int64_t count;
    cells_id_table table;
    size_t id_step; /* A particle's IDs are so many bytes apart. Where they are uneven, it is 0. */
    int32_t *indices;
    int32_t (*shifts)[3]; /* It is NULL, or zeroed by try_partners where none is needed. */
    uint64_t *faults;
} cells_partners_job;

/* ---- Special pairs ---- */

enum {
    CELLS_ORDINARY,
    CELLS_SPECIAL
};

/* mark_special moves the special entries of each of the `rows` to the row's end. For each kind of
 * entry, it writes the length of row `order[t]` to `lengths[kind][t]`, and raises `longest[kind]`.
 *
 * split_special then moves each kind of entry to `to[kind]`, where that row begins at
 * `starts[kind][t]`. If the ordinary entries have no starts, they stay where they are. It writes
 * the classes if the table has any. */
typedef struct cells_special_pairs_job {
    cells_row_arrays rows;
    bool sorted; /* Each kind of entry keeps its order. */
    const int32_t *order;
    int64_t count;

    cells_id_table table;
    cells_field positions, ids;
    const cells_image *images;
    cells_image_finder finder; /* It is used if the table is `nearest_only`. */

    uint32_t *lengths[2];
    uint64_t *longest;
    const uint64_t *starts[2];
    cells_row_arrays to[2];
    int32_t *classes;
} cells_special_pairs_job;

/* ---- Ragged fields ---- */

/* This job writes the length of row `index[k]`, or of row k, of `offsets` to `lengths[k]`. Without
 * offsets it takes entry k of `given`, and notes in `*fault` the first that is out of range. */
typedef struct cells_ragged_lengths_job {
    const int64_t *offsets;
    const int32_t *index;
    cells_field given;
    uint64_t *fault;
    int64_t count;
    int64_t *lengths;
} cells_ragged_lengths_job;

/* This job fills row k of `to` from row `index[k]`, or row k, of the `from_count` rows of `from`,
 * and with zeros where that ends or does not exist. A value has `width` bytes. */
typedef struct cells_copy_ragged_job {
    const int64_t *to_offsets, *from_offsets;
    void *to;
    const void *from;
    const int32_t *index;
    int64_t from_count;
    size_t width;
    int64_t count;
} cells_copy_ragged_job;

#define CELLS_TOPOLOGY_OPS(X)                   \
    X(hash_ids, cells_partners_job)             \
    X(try_partners, cells_partners_job)         \
    X(search_partners, cells_partners_job)      \
    X(mark_special, cells_special_pairs_job)    \
    X(split_special, cells_special_pairs_job)   \
    X(ragged_lengths, cells_ragged_lengths_job) \
    X(copy_ragged, cells_copy_ragged_job)

#endif
