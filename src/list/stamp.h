/* How a list, which knows nothing of MPI, learns that the domain behind its particles has moved
 * on, and how that domain learns that a build failed. The domain holds a stamp, and puts its value
 * into the cells_particles that it hands out. */
#ifndef CELLS_SRC_LIST_STAMP_H
#define CELLS_SRC_LIST_STAMP_H

#include "kernels/backend.h"

typedef struct cells_stamp {
    struct cells_stamp *next;
    uint64_t value;

    /* These members of cells_domain_options say which lists the halo serves. */
    double cutoff, skin;
    cells_rule rule;
    bool half;
    const void *radii; /* This is the address of the plan's radii. */

    /* The domain's rebuild check must allow for the largest cutoff and the least skin of the
     * halo and of the lists built on it, and whether one of those has other radii than the plan. */
    double largest_cutoff, least_skin;
    bool other_radii;

    /* The domain's next collective check reports and clears the failure of a list on its particles.
     */
    cells_saved_error failure;
} cells_stamp;

/* Gives a zeroed or used stamp a new value, which makes the old one stale. */
void cells_stamp_renew(cells_context *ctx, cells_stamp *stamp);

/* Makes a stamp's value stale. Call it before the stamp's memory goes. */
void cells_stamp_retire(cells_context *ctx, cells_stamp *stamp);

/* Returns the stamp that has this value now, or NULL. */
cells_stamp *cells_stamp_find(const cells_context *ctx, uint64_t value);

#endif
