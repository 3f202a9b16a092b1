/* The binned particles, and where a position falls among them. docs/dev/README.md has the idea.
 *
 * The search works in coordinates of its own, a frame: rotated so that the shortest periodic
 * vectors form a lower triangle, wrapped into the upright brick that those vectors tile, and scaled
 * to integers. It only filters. Whatever it cannot tell is decided from the caller's coordinates,
 * in pair.h. */
#ifndef CELLS_DETAIL_GRID_H
#define CELLS_DETAIL_GRID_H

#include <cells/detail/access.h>
#include <cells/detail/exact.h>
#include <cells/list.h>

#include <math.h>

enum {
    /* Of the structs here, which are compiled into callers of the iterator. A release that changes
     * them raises it, and must go on serving the earlier layouts. */
    CELLS_GRID_LAYOUT = 1,
    CELLS_FAN_OUT = 32, /* points in a leaf of the tree, and children of any other node */
    CELLS_MAX_LEVELS = 7,
    /* In units of the frame, no side of the brick is longer than this, and no reach longer than a
     * quarter of it. So sums of a few coordinates fit 32 bits. */
    CELLS_LONGEST_SIDE = 1 << 28,
    CELLS_NOWHERE = -(1 << 30) /* the x of a point that no row may list */
};

typedef struct cells_point {
    int32_t at[3];
    int32_t index;
} cells_point;

/* The bounds of some consecutive points, and their largest radius. */
typedef struct cells_node {
    int32_t low[3];
    float radius;
    int32_t high[3];
    int32_t unused;
} cells_node;

typedef struct cells_grid_frame {
    cells_box box;
    double axes[3][3];    /* the frame's x, y and z in the caller's coordinates */
    double lattice[3][3]; /* the reduced periodic vectors, in the frame */
    double basis[3][3];   /* and as whole multiples of the box's vectors */
    double per_period[3]; /* 1 / lattice[a][a], or 0 along an open axis */

    /* The vectors by which positions are wrapped. They are the lattice's, but zero where the
     * particles lie too close together to meet their images, and shorter where an axis is `folded`
     * to fit the integers. Folding brings external together, which the exact test parts. */
    double wraps[3][3], per_wrap[3];
    double corner[3], scale;         /* a coordinate is (wrapped position - corner) * scale */
    int32_t least_at[3], most_at[3]; /* and is clamped to these */
    int32_t steps[3][3];             /* `wraps` in units */
    int32_t sides[3];                /* of the brick, in units */
    int32_t folded;

    /* A distance d in the frame is within `slack + tolerance * d` of the exact one. */
    float slack, tolerance;
    double farthest, largest_radius; /* that this frame serves */

    int32_t cells[3];
    uint32_t cells_per_unit[3]; /* times 2^32 */
} cells_grid_frame;

/* The particles at the centres of rows, or in them. With `active`, entry k is particle `active[k]`,
 * but for its radius if `radii_by_entry`. */
typedef struct cells_point_set {
    cells_field positions, radii, types, ids, exclusions;
    const cells_image *images;
    const int32_t *active;
    int32_t excluding; /* how many particles `exclusions` covers */
    bool radii_by_entry;
    bool external; /* points that are none of the particles */
} cells_point_set;

/* Callers of cells/iterator.h read the first three members. */
typedef struct cells_grid {
    int64_t owned, ghosts;
    const int32_t *order; /* the owned particles in cell order, then the ghosts */

    cells_grid_frame frame;
    cells_point_set particles;
    const cells_point *points; /* in `order` */

    cells_rule rule;
    bool half;
    int32_t type_count;
    const double *type_cutoffs;
    double cutoff, skin;
    /* In units, a pair reaches max(r_i + add_other * r_j, other_alone * r_j) + base. */
    float add_other, other_alone, base;

    /* With a cutoff: where each cell starts, owned cells before ghost cells. `keys` is NULL for a
     * dense table, or names the cells that a compact one holds. */
    const int32_t *starts;
    const void *keys;
    const int32_t *key_count;
    int32_t key_bytes, layers;

    /* With radii: a tree over the points, level 0 being the leaves, and one cell in all. */
    const float *radii; /* in units, in `order` */
    const cells_node *nodes;
    int32_t levels, level_starts[CELLS_MAX_LEVELS + 1];
} cells_grid;

/* A position as seen from the box's origin, along the frame's axes. */
CELLS_INLINE double cells_on_axis(const cells_grid_frame *frame, double x, double y, double z,
                                  int axis)
{
    const double *along = frame->axes[axis];
    return cells_add_product(cells_add_product(x * along[0], y, along[1]), z, along[2]);
}

CELLS_INLINE int32_t cells_to_fixed_point(const cells_grid_frame *frame, double wrapped, int axis)
{
    const double at = wrapped * frame->scale;
#ifdef __CUDA_ARCH__ /* where the conversion saturates */
    return min(max((int32_t)at, frame->least_at[axis]), frame->most_at[axis]);
#else
    const double raised = at > frame->least_at[axis] ? at : frame->least_at[axis];
    return (int32_t)(raised < frame->most_at[axis] ? raised : frame->most_at[axis]);
#endif
}

/* Wraps such a position into the brick. */
CELLS_INLINE cells_point cells_locate(const cells_grid_frame *frame, double x, double y, double z)
{
    x -= frame->corner[0], y -= frame->corner[1], z -= frame->corner[2];
    const double nz = floor(z * frame->per_wrap[2]);
    x = cells_add_product(x, -nz, frame->wraps[2][0]);
    y = cells_add_product(y, -nz, frame->wraps[2][1]);
    z = cells_add_product(z, -nz, frame->wraps[2][2]);
    const double ny = floor(y * frame->per_wrap[1]);
    x = cells_add_product(x, -ny, frame->wraps[1][0]);
    y = cells_add_product(y, -ny, frame->wraps[1][1]);
    x = cells_add_product(x, -floor(x * frame->per_wrap[0]), frame->wraps[0][0]);
    const cells_point point = {{cells_to_fixed_point(frame, x, 0),
                                cells_to_fixed_point(frame, y, 1),
                                cells_to_fixed_point(frame, z, 2)},
                               0};
    return point;
}

CELLS_INLINE int32_t cells_min(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

CELLS_INLINE int32_t cells_max(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

CELLS_INLINE int32_t cells_inside(const cells_grid_frame *frame, int32_t at, int axis)
{
    return cells_max(0, cells_min(at, frame->sides[axis] - 1));
}

/* The cell of a coordinate inside the brick. */
CELLS_INLINE int32_t cells_cell(const cells_grid_frame *frame, int32_t at, int axis)
{
    return (int32_t)((uint64_t)(uint32_t)at * frame->cells_per_unit[axis] >> 32);
}

/* Keys follow a serpentine, so that consecutive points are close also where a pencil ends. */
CELLS_INLINE uint64_t cells_key(const cells_grid_frame *frame, int32_t layer, int32_t x, int32_t y,
                                int32_t z)
{
    const int32_t *cells = frame->cells;
    const uint64_t pencil = (uint64_t)(uint32_t)(layer * cells[2] + z) * (uint32_t)cells[1] +
                            (uint32_t)(z & 1 ? cells[1] - 1 - y : y);
    return pencil * (uint32_t)cells[0] + (uint32_t)(pencil & 1 ? cells[0] - 1 - x : x);
}

/* How far a pair with these radii reaches; all in units. */
CELLS_INLINE float cells_reach(const cells_grid *grid, float own, float other)
{
    const float together = own + grid->add_other * other, alone = grid->other_alone * other;
    return (together > alone ? together : alone) + grid->base;
}

/* Beyond this distance in the frame, a pair is surely not within `reach`. */
CELLS_INLINE float cells_beyond(const cells_grid_frame *frame, float reach)
{
    return reach + frame->tolerance * reach + frame->slack;
}

#endif
