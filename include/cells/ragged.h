/* Ragged fields give each particle a varying number of values, such as its bonds or its contacts.
 * Their size is not known until messages arrive, so the library holds their memory, as it holds a
 * list's. The caller reads and writes the values in place. cells/domain.h migrates them, and copies
 * them to ghosts. */
#ifndef CELLS_RAGGED_H
#define CELLS_RAGGED_H

#include <cells/particles.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cells_ragged cells_ragged;

/** Creates a ragged field of no particles. Each value has `components` of `type`; with CELLS_BYTE
 *  it can be a struct. On failure `*ragged` is NULL. */
cells_status cells_ragged_create(cells_context *ctx, cells_type type, int components,
                                 cells_ragged **ragged);

/** Destroys a ragged field. Accepts NULL. */
void cells_ragged_destroy(cells_ragged *ragged);

/** Makes it a field of `count` owned particles and no ghosts, in which particle i has `lengths[i]`
 *  values. `lengths` is CELLS_I32 or CELLS_I64. Each owned particle keeps its first values, and new
 *  values are zero. Waits for the stream. */
cells_status cells_ragged_resize(cells_ragged *ragged, cells_field lengths, int64_t count);

/** Permutes the `count` owned particles as cells_reorder does, and drops the ghosts. */
cells_status cells_ragged_reorder(cells_ragged *ragged, const int32_t *order, int64_t count);

/** Particle i has the entries of `values` from `offsets[i]` up to `offsets[i + 1]`. The values are
 *  packed, and `offsets[0]` is 0. A CUDA kernel takes this struct by value. */
typedef struct cells_ragged_arrays {
    size_t size;
    int64_t owned, ghosts;
    int64_t entries; /**< of the owned particles and the ghosts together */
    const int64_t *offsets;
    cells_field values;
} cells_ragged_arrays;

/** Fills in `arrays`, whose `size` the caller sets. They last until the field is next resized,
 *  reordered, migrated or forwarded, even by a call that fails. */
cells_status cells_ragged_view(const cells_ragged *ragged, cells_ragged_arrays *arrays);

#ifdef __cplusplus
}
#endif
#endif
