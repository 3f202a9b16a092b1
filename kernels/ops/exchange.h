/* Operations of decomposition, migration and the halo. Coordinates here are fractions, as
 * kernels/common/lattice.h defines them. */
#ifndef CELLS_OPS_EXCHANGE_H
#define CELLS_OPS_EXCHANGE_H

#include "kernels/common/lattice.h"

#include <cells/list.h>
#include <cells/owners.h>

/* ---- Owners ---- */

/* All that it takes to find a position's owner. */
typedef struct cells_tree {
    cells_lattice lattice;
    const cells_cut *cuts;
    int32_t ranks;
    double slack[3]; /* how far outside the box rounding can leave a wrapped position */
} cells_tree;

/* The maxima that a survey finds. A minimum or a lowest index is kept negated. */
enum {
    CELLS_SURVEY_LOW = 0,  /* for each axis */
    CELLS_SURVEY_HIGH = 3, /* for each axis */
    CELLS_SURVEY_SIZE = 6, /* of each Cartesian coordinate, from the origin */
    CELLS_SURVEY_LARGEST = 9,
    CELLS_SURVEY_SMALLEST, /* of the positive amounts */
    CELLS_SURVEY_BAD,      /* the first particle that is not valid */
    CELLS_SURVEY_MAXIMA
};

/* Checks and bounds the particles that are not to be removed. */
typedef struct cells_survey_job {
    cells_lattice lattice;
    cells_field positions;
    cells_field amounts;         /* radii or weights; may be absent */
    const int32_t *destinations; /* may be NULL */
    int32_t ranks;
    int64_t count;
    uint64_t *maxima; /* zeroed; receives cells_ordered_bits */
} cells_survey_job;

/* Keys each particle by where it goes: 0 stays, r + 1 goes to rank r, `ranks` + 1 is removed. */
typedef struct cells_route_job {
    cells_tree tree;
    cells_field positions;
    const int32_t *destinations; /* may be NULL */
    int32_t rank;
    int64_t count;
    uint32_t *keys;
} cells_route_job;

/* The range of coordinates that one channel of a histogram looks at. */
typedef struct cells_window {
    double low, high;
    int32_t axis;
} cells_window;

/* Where `bin` begins, from 1 to `bins` - 1. */
CELLS_INLINE double cells_bin_edge(const cells_window *window, int32_t bins, int32_t bin)
{
    if (bin == bins - 1)
        return window->high;
    return window->low + cells_product((window->high - window->low) / (bins - 2), bin - 1);
}

/* Takes each particle `depth` cuts down the tree, and bins it in the window of the subtree that it
 * reaches: bin 0 is below the window, and the last bin above it. Its key is `channel * bins + bin`.
 * Without windows, `bins` is 1. */
typedef struct cells_bin_loads_job {
    cells_tree tree;
    cells_field positions;
    int32_t depth, bins;
    const int32_t *channels; /* of each subtree, by its first rank; NULL: that rank itself */
    const cells_window *windows;
    int64_t count;
    uint32_t *keys;

    /* If there are weights, each is divided by the largest and counted in `units`. Whole numbers
     * add up the same in any order. */
    cells_field weights;
    double largest_weight, units;
    int64_t *loads;
} cells_bin_loads_job;

/* ---- The halo plan ---- */

/* Bounds of one rank's particles, and of the spheres that their radii span. */
typedef struct cells_extent {
    double low[3], high[3];
    double sphere_low[3], sphere_high[3];
    double radius; /* the largest */
} cells_extent;

/* The maxima of cells_place_job: the members of a cells_extent, each low one negated. */
enum {
    CELLS_PLACE_LOW = 0,
    CELLS_PLACE_HIGH = 3,
    CELLS_PLACE_SPHERE_LOW = 6,
    CELLS_PLACE_SPHERE_HIGH = 9,
    CELLS_PLACE_RADIUS = 12,
    CELLS_PLACE_MAXIMA
};

/* The domain's own copy of the particles. */
typedef struct cells_placed {
    cells_lattice lattice;
    cells_field positions;
    double *planned_radii; /* with their margin; NULL without radii */
    cells_image *images;
    double per_length[3]; /* the most that each fraction changes along a unit length */
} cells_placed;

/* Copies the owned particles, gives each the shift that brings it near the box from `low` to
 * `high`, and bounds them. */
typedef struct cells_place_job {
    cells_placed to;
    cells_field positions, radii;
    double radius_scale;
    double low[3], high[3];
    double slack[3]; /* as in cells_tree */
    int64_t count;
    uint64_t *maxima; /* zeroed; receives cells_ordered_bits */
} cells_place_job;

/* A rank that may need ghosts. */
typedef struct cells_receiver {
    cells_extent extent;
    int32_t pairs_unshifted; /* its half list holds the pairs that cross no face of the box */
    int32_t is_self;
    uint32_t aside; /* bit a: along axis a, no image of the extent overlaps the job's clear box */
} cells_receiver;

/* A set of receivers is one word. Those from the 32nd on share its last bit. */
CELLS_INLINE uint32_t cells_receiver_bit(int32_t receiver)
{
    return UINT32_C(1) << (receiver < 31 ? receiver : 31);
}

/* Finds the images of owned particles that are within reach of a receiver's extent. Counting
 * writes `counts`, saturated at INT32_MAX, and `near`. Listing writes the other arrays from
 * `starts[i]` on. The first receiver is this rank. */
typedef struct cells_find_ghosts_job {
    cells_placed from;
    const cells_receiver *receivers;
    int32_t receiver_count;
    cells_rule rule;
    bool half; /* leave out passive ghosts */
    double cutoff;
    double pad[3]; /* the skin and the bound on rounding */

    /* No image of any particle but itself lies strictly inside this box, nor has a radius above
     * `radius`: a particle deep inside it needs no search. */
    double clear_low[3], clear_high[3], radius;

    int64_t count;
    uint32_t *counts;
    uint32_t *near; /* the set of receivers with which each particle may have a pair */
    const uint64_t *starts;
    int32_t *sources;
    uint32_t *keys;      /* the receiver's index */
    cells_image *images; /* as the receiver will hold them */
} cells_find_ghosts_job;

/* Given that slot s of the send buffer holds listed ghost `order[s]`, writes each slot's particle
 * and each listed ghost's slot. */
typedef struct cells_link_ghosts_job {
    const int32_t *order, *sources;
    int32_t *slot_sources, *slots;
    int64_t count;
} cells_link_ghosts_job;

/* ---- Exchanges ---- */

/* to[k] = from[from_index[k]] + images[k].shift * H; a NULL index is k itself. */
typedef struct cells_shift_ghosts_job {
    cells_field to, from;
    const int32_t *from_index;
    const cells_image *images;
    cells_box box;
    int64_t count;
} cells_shift_ghosts_job;

/* Adds to entry `sources[e]` of `to` the value in slot `slots[e]`, in the order of e. Equal sources
 * are adjacent. The first `local_count` slots are in `local`, and the others in `remote`. */
typedef struct cells_add_ghosts_job {
    cells_field to, local, remote;
    const int32_t *sources, *slots;
    int32_t local_count;
    int64_t count;
} cells_add_ghosts_job;

/* Sets to 1 the zeroed key of each place t of `order` whose particle, or another of its group of
 * `stride`, is a ghost or is near another rank. A last group that is short counts as such. */
typedef struct cells_mark_boundary_job {
    const int32_t *order;
    const uint32_t *near; /* of cells_find_ghosts_job */
    int32_t stride, owned;
    int64_t count;
    uint32_t *keys;
} cells_mark_boundary_job;

/* ---- Exact sums ---- */

/* A sum in fixed point that spans all doubles: limb k counts units of 2^(32 k - 1074). Three more
 * words count the values that are +inf, -inf and NaN. */
enum {
    CELLS_SUM_LIMBS = 68,
    CELLS_SUM_WORDS = CELLS_SUM_LIMBS + 3,
    CELLS_SUM_BLOCK = 256
};

/* Adds a component of `entries` values to `words`, in `count` blocks of CELLS_SUM_BLOCK. */
typedef struct cells_sum_exactly_job {
    cells_field values;
    int32_t component;
    int64_t entries, count;
    int64_t *words;
} cells_sum_exactly_job;

#define CELLS_EXCHANGE_OPS(X)                 \
    X(survey, cells_survey_job)               \
    X(route, cells_route_job)                 \
    X(bin_loads, cells_bin_loads_job)         \
    X(place, cells_place_job)                 \
    X(count_ghosts, cells_find_ghosts_job)    \
    X(list_ghosts, cells_find_ghosts_job)     \
    X(link_ghosts, cells_link_ghosts_job)     \
    X(shift_ghosts, cells_shift_ghosts_job)   \
    X(add_ghosts, cells_add_ghosts_job)       \
    X(mark_boundary, cells_mark_boundary_job) \
    X(sum_exactly, cells_sum_exactly_job)

#endif
