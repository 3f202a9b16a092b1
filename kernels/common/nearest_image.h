/* These functions find the nearest image of a particle, for partners and for special pairs. */
#ifndef CELLS_COMMON_NEAREST_IMAGE_H
#define CELLS_COMMON_NEAREST_IMAGE_H

#include "kernels/backend.h"

#include <cells/detail/access.h>

#include <math.h>

/* Returns the first entry of particle i in a table, which is also where those of i - 1 end. */
CELLS_INLINE int64_t cells_id_table_start(const cells_id_table *table, int64_t i)
{
    return table->offsets ? table->offsets[i] : i;
}

/* Rounds the displacement `d` to the nearest lattice plane along each reduced vector in turn, from
 * the last to the first (Babai's method), but steps `plane_offset[a]` planes further along vector
 * a. Returns false if the shift reaches 2^30, where the difference of two could overflow. */
CELLS_INLINE bool cells_round_to_lattice(const cells_grid_frame *frame, const double d[3],
                                         const int plane_offset[3], int32_t shift[3])
{
    double n[3] = {0, 0, 0};
    for (int a = 2; a >= 0; a--) {
        double rest = cells_on_axis(frame, d[0], d[1], d[2], a);
        for (int later = a + 1; later < 3; later++)
            rest += n[later] * frame->lattice[later][a];
        n[a] = plane_offset[a] - rint(rest * frame->per_period[a]);
    }
    bool fits = true;
    for (int a = 0; a < 3; a++) {
        const double boxes =
            n[0] * frame->basis[0][a] + n[1] * frame->basis[1][a] + n[2] * frame->basis[2][a];
        fits &= fabs(boxes) < 0x1p30;
        shift[a] = fits ? (int32_t)boxes : 0;
    }
    return fits;
}

CELLS_INLINE bool cells_shift_precedes(const int32_t a[3], const int32_t b[3])
{
    return a[0] != b[0] ? a[0] < b[0] : a[1] != b[1] ? a[1] < b[1] : a[2] < b[2];
}

/* Finds the shift of the image of `to` that is nearest to `from`, and returns its squared distance,
 * or NaN if the shift is too large. Of images that are equally near it takes the lowest shift if
 * `ascending` and otherwise the highest, so that the two ends of a pair can choose the same image.
 *
 * In a reduced basis, the nearest image is at most one plane from the rounded one along each axis.
 */
CELLS_INLINE double cells_nearest_image(const cells_image_finder *finder, const double from[3],
                                        const double to[3], bool ascending, int32_t shift[3])
{
    const double direct[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
    const int none[3] = {0, 0, 0};
    double d[3];
    if (!cells_round_to_lattice(&finder->frame, direct, none, shift))
        return NAN;
    double least = cells_displacement(&finder->frame.box, from, to, shift, d);
    if (least < finder->safe_distance * finder->safe_distance)
        return least;
    for (int k = 0; k < 27; k++) {
        const int plane_offset[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
        int32_t other[3];
        if ((plane_offset[2] && finder->periods < 3) || (plane_offset[1] && finder->periods < 2) ||
            !cells_round_to_lattice(&finder->frame, direct, plane_offset, other))
            continue;
        const double squared = cells_displacement(&finder->frame.box, from, to, other, d);
        if (squared < least ||
            (squared == least && cells_shift_precedes(other, shift) == ascending)) {
            least = squared;
            for (int a = 0; a < 3; a++)
                shift[a] = other[a];
        }
    }
    return least;
}

/* Tells whether a domain's entry j is the image at `shift`, as its entry i sees it. */
CELLS_INLINE bool cells_is_image(const cells_image *images, int64_t i, int64_t j,
                                 const int32_t shift[3])
{
    bool same = true;
    for (int a = 0; a < 3; a++)
        same &= images[j].shift[a] - images[i].shift[a] == shift[a];
    return same;
}

#endif
