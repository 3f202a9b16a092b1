#include "kernels/common/search.h"
#include "kernels/cuda/search/images.cuh"

#include <algorithm>

namespace cells_cuda::search
{

/* Returns a bound on the distance of any listed pair, with a margin for rounding. */
static double longest_reach(const cells_grid &grid)
{
    const double by_radii = grid.frame.largest_radius * (1 + grid.add_other);
    return ((grid.rule == CELLS_WITHIN_CUTOFF ? grid.cutoff : by_radii) + grid.skin) *
           (1 + 0x1p-10);
}

/* Inverts the lower triangle of the reduced vectors, and returns their least thickness. */
static double find_normals(const cells_grid_frame &frame, double normals[3][3])
{
    double thinnest = INFINITY;
    for (int a = 2; a >= 0; a--) {
        double *normal = normals[a];
        for (int c = 0; c < 3; c++) {
            normal[c] = frame.axes[a][c];
            for (int later = a + 1; later < 3; later++)
                normal[c] -= frame.lattice[later][a] * normals[later][c];
            normal[c] *= frame.per_period[a];
        }
        if (frame.per_period[a] != 0)
            thinnest = std::min(thinnest, 1 / std::hypot(normal[0], normal[1], normal[2]));
    }
    return thinnest;
}

/* Returns the bits that hold the numbers from 0 to `most`. */
static uint32_t bits_for(double most)
{
    int exponent;
    frexp(most, &exponent);
    return std::max(exponent, 0);
}

/* Returns false if the tags do not fit. A step along one axis also moves the earlier ones. */
static bool place_tags(const cells_grid &grid, image_tags &tags)
{
    const cells_grid_frame &frame = grid.frame;
    const double reach = longest_reach(grid) * frame.scale + frame.absolute_error;
    uint32_t used = bits_for(static_cast<double>(grid.owned + grid.ghosts));
    tags.index_mask = (1U << used) - 1;
    double farthest[3];
    for (int a = 2; a >= 0; a--) {
        double distance = reach;
        for (int later = a + 1; later < 3; later++)
            distance += farthest[later] * std::abs(frame.steps[later][a]);
        farthest[a] = frame.steps[a][a] ? floor(distance / frame.steps[a][a]) + 1 : 0;
        tags.bits[a] = bits_for(2 * farthest[a]);
        tags.first_bit[a] = tags.bits[a] ? used : 1;
        used += tags.bits[a];
    }
    return used <= 32;
}

image_plan plan_images(const cells_search_job *job)
{
    image_plan plan = {{~0U, {}, {}}, true, longest_reach(job->grid), {}, 0};
    const double thinnest = find_normals(job->grid.frame, plan.normals);
    /* An active particle needs the tags to tell itself from its own images. */
    const bool images_matter = cells_has_geometry(&job->rows) || job->centres.active;
    if (images_matter && 2 * plan.reach >= thinnest)
        plan.tags_fit = place_tags(job->grid, plan.tags);
    else
        plan.nearest_squared = thinnest * thinnest / 4;
    return plan;
}

} // namespace cells_cuda::search
