/* The partition is a binary tree of cuts, which gives each rank a region of the box. Every rank
 * holds the whole tree, at 16 bytes for each rank. */
#ifndef CELLS_MPI_PARTITION_CUTS_H
#define CELLS_MPI_PARTITION_CUTS_H

#include "mpi/comm/agree.h"

typedef enum cells_cuts_state {
    CELLS_CUTS_MISSING,
    CELLS_CUTS_PROVISIONAL, /* There was no volume to cut yet. */
    CELLS_CUTS_PLACED,
    CELLS_CUTS_GIVEN
} cells_cuts_state;

typedef struct cells_partition {
    cells_comm *comm;
    const cells_domain_options *options;

    cells_box box;         /* This is the latest box, as the caller gave it. */
    cells_lattice lattice; /* This is the same box, checked. */

    /* The last global bounds span these fractions: 0 to 1 along a periodic axis. */
    bool has_bounds;
    double low[3], high[3];
    double face_tolerance[3]; /* cells_cut_tree explains it. */

    cells_cuts_state cuts_state;
    bool cut_periodic[3];     /* These axes were periodic when the cuts were placed. */
    cells_buffer cuts;        /* The host holds them. */
    cells_buffer device_cuts; /* The back end has the same ones if `uploaded` is set. */
    bool uploaded;
} cells_partition;

cells_status cells_partition_init(cells_comm *comm, const cells_domain_options *options,
                                  cells_partition *partition);
void cells_partition_free(cells_partition *partition);
size_t cells_partition_bytes(const cells_partition *partition);

/* A region is a subtree: consecutive ranks, and the fractions that they span. Its open sides are
 * infinite. */
typedef struct cells_region {
    int first, ranks;
    int cut; /* This is the index of its top cut, if it has several ranks. */
    double low[3], high[3];
} cells_region;

cells_region cells_whole_region(const cells_partition *partition);

/* Returns the lower or the upper side of a region's top cut. */
cells_region cells_side_of(const cells_region *region, const cells_cut *cuts, bool upper);

cells_region cells_region_of(const cells_partition *partition, int rank);

/* Ends a region's open sides at the last global bounds. */
cells_region cells_bounded(const cells_partition *partition, cells_region region);

/* Describes a rank's bounded region by an origin and three edges. */
cells_box cells_region_box(const cells_partition *partition, int rank);

/* Cuts the global bounds into equal volumes, unless there are cuts that suit the box. */
void cells_place_cuts(cells_partition *partition, bool any_particles);

/* Checks the caller's cuts, agrees on them and takes them. It is collective. */
cells_status cells_set_cuts(cells_partition *partition, const cells_cut *cuts, int cut_count);

/* Describes `cuts`, which are the partition's or a trial, to a kernel. */
cells_status cells_upload_tree(cells_partition *partition, const cells_cut *cuts,
                               cells_cut_tree *tree);

#endif
