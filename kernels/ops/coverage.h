/* These operations check queries and radii against what a halo was planned for. Coordinates are
 * fractions, as kernels/ops/lattice.h defines them. */
#ifndef CELLS_OPS_COVERAGE_H
#define CELLS_OPS_COVERAGE_H

#include "kernels/ops/lattice.h"

#include <cells/detail/grid.h>

/* A zone is a box in which a rank holds every image of every particle. A query is whole if its
 * centre is within the centre's bounds, and all that it reaches is within the zone. */
typedef struct cells_zone {
    double low[3], high[3];
    double centre_low[3], centre_high[3];

    /* If this is set, the query's reach must allow for the largest radius of any particle. If not,
     * the halo also holds the particles that reach the zone by their own radii. */
    bool serves_any_radius;
} cells_zone;

enum {
    CELLS_MOST_ZONES = 3
};

typedef struct cells_coverage {
    cells_lattice lattice;
    double occupied_low[3],
        occupied_high[3]; /* An image of each particle of any rank is in here. */
    int32_t zone_count;
    cells_zone zones[CELLS_MOST_ZONES];
} cells_coverage;

/* This job notes in the zeroed `*fault` the first of `count` valid queries that no zone serves. In
 * zone z, a query reaches max(its radius + added[z], least_reach[z]) + skin. A query that is one of
 * the first `served_particles` needs no zone. */
typedef struct cells_check_coverage_job {
    cells_coverage coverage;
    cells_point_set centres;
    int64_t served_particles;
    double added[CELLS_MOST_ZONES], least_reach[CELLS_MOST_ZONES], skin;
    int64_t count;
    uint64_t *fault;
} cells_check_coverage_job;

/* This job notes in the zeroed `*fault` the first radius that is above both `always_allowed` and
 * `scale * planned + spare`. */
typedef struct cells_check_radii_job {
    cells_field radii, planned;
    double scale, spare, always_allowed;
    int64_t count;
    uint64_t *fault;
} cells_check_radii_job;

#define CELLS_COVERAGE_OPS(X)                   \
    X(check_coverage, cells_check_coverage_job) \
    X(check_radii, cells_check_radii_job)

#endif
