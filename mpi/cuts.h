/* The tree of cuts. Every rank holds all of it: 16 bytes for each rank. */
#ifndef CELLS_MPI_CUTS_H
#define CELLS_MPI_CUTS_H

#include "mpi/survey.h"

/* A subtree: some consecutive ranks, and the fractions that they span. Open sides are infinite. */
typedef struct cells_region {
    int first, ranks;
    int cut; /* the index of its top cut, if it has several ranks */
    double low[3], high[3];
} cells_region;

cells_region cells_whole_region(const cells_domain *domain);

/* The lower or the upper side of a region's top cut. */
cells_region cells_side_of(const cells_region *region, const cells_cut *cuts, bool upper);

cells_region cells_region_of(const cells_domain *domain, int rank);

/* Ends a region's open sides where the particles did at the last survey. */
cells_region cells_bounded(const cells_domain *domain, cells_region region);

/* After a survey, cuts the box into equal volumes, unless there are cuts that suit it. */
void cells_place_cuts(cells_domain *domain, bool any_particles);

/* Describes `cuts`, which are the domain's or a trial, to a kernel. */
cells_status cells_upload_tree(cells_domain *domain, const cells_survey *survey,
                               const cells_cut *cuts, cells_cut_tree *tree);

#endif
