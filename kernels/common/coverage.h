/* Each function here checks one query, or one radius, against what a halo was planned for. */
#ifndef CELLS_COMMON_COVERAGE_H
#define CELLS_COMMON_COVERAGE_H

#include "kernels/backend.h"
#include "kernels/common/atomic.h"

#include <cells/detail/pair.h>

/* Tells whether every particle within `reach` of the fractions `f` lies inside a zone. */
CELLS_INLINE bool cells_zone_holds(const cells_coverage *coverage, const cells_zone *zone,
                                   const double f[3], double reach)
{
    bool inside = true;
    for (int a = 0; a < 3; a++) {
        const double width = reach / coverage->lattice.thickness[a];
        const double rounding = 0x1p-48 * (fabs(f[a]) + width);
        double low = f[a] - width - rounding, high = f[a] + width + rounding;
        if (zone->serves_any_radius) {
            /* Only the part of the span in which there are particles counts. */
            const double least = coverage->occupied_low[a], most = coverage->occupied_high[a];
            const bool periodic = coverage->lattice.box.periodic[a];
            low = fmax(low, least + (periodic ? ceil(low - most) : 0));
            high = fmin(high, most + (periodic ? floor(high - least) : 0));
            if (low > high)
                return true;
        }
        inside &= low >= zone->low[a] && high <= zone->high[a] && f[a] >= zone->centre_low[a] &&
                  f[a] <= zone->centre_high[a];
    }
    return inside;
}

CELLS_INLINE void cells_check_coverage_item(const cells_check_coverage_job *job, int64_t k)
{
    const cells_coverage *coverage = &job->coverage;
    const cells_centre centre = cells_centre_of(&job->centres, (int32_t)k);
    if (centre.particle >= 0 && centre.particle < job->served_particles)
        return;
    double f[3];
    for (int a = 0; a < 3; a++)
        f[a] = cells_fraction(&coverage->lattice, centre.x, a) + centre.shift[a];
    for (int z = 0; z < coverage->zone_count; z++) {
        const double reach = fmax(centre.radius + job->added[z], job->least_reach[z]);
        if (cells_zone_holds(coverage, &coverage->zones[z], f, reach + job->skin))
            return;
    }
    cells_note_index(job->fault, k);
}

CELLS_INLINE void cells_check_radii_item(const cells_check_radii_job *job, int64_t i)
{
    const double allowed =
        cells_product(cells_real_at(&job->planned, i, 0), job->scale) + job->spare;
    if (cells_real_at(&job->radii, i, 0) > fmax(allowed, job->always_allowed))
        cells_note_index(job->fault, i);
}

#endif
