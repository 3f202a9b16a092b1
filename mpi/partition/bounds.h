/* Every collective call that looks at the particles begins by checking them, bounding them over all
 * ranks, and agreeing. */
#ifndef CELLS_MPI_PARTITION_BOUNDS_H
#define CELLS_MPI_PARTITION_BOUNDS_H

#include "mpi/partition/cuts.h"

typedef struct cells_global_bounds {
    /* The caller sets these, where it has them. */
    const int32_t *destinations;
    bool weighs; /* The amounts to bound are `weights`, which may be NULL, and not the radii. */
    const cells_field *weights;
    double tolerance;

    /* These are the checked input, without radii unless the domain's rule uses them. */
    cells_particles particles;
    cells_lattice lattice;

    /* These hold over all ranks. */
    double magnitudes[3];     /* They bound the terms of each fraction, and so its rounding. */
    double span;              /* It bounds the periodic shift between any two particles. */
    double smallest, largest; /* They bound the positive radii or weights, or are 0 without any. */
    double most_owned;
} cells_global_bounds;

/* Checks the caller's description of its particles, and enters it in a consensus. Sets `particles`
 * and `lattice`. */
cells_status cells_read_owned(const cells_partition *partition, const cells_particles *given,
                              cells_global_bounds *bounds, cells_consensus *consensus);

/* Reads, checks and bounds the particles, and agrees under the name `call`. Makes the box the
 * partition's, and places the cuts if there are none yet. It is collective. */
cells_status cells_find_global_bounds(cells_partition *partition, const char *call,
                                      cells_status status, const cells_particles *given,
                                      cells_global_bounds *bounds);

#endif
