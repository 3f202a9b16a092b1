/* Finding the points that can be within reach of a search box. They come as ranges of consecutive
 * points, each in some periodic image: part of a pencil of cells, or a leaf of the tree. */
#ifndef CELLS_DETAIL_WALK_H
#define CELLS_DETAIL_WALK_H

#include <cells/detail/grid.h>

/* A search box holds the bounds of some centres, and how far around them to look. */
typedef struct cells_search_box {
    int32_t low[3], high[3];
    float radius; /* This is the largest of the centres' own radii. */
    int32_t reach;
} cells_search_box;

/* A span is the cells that remain to be visited along one axis, through the periodic images. */
typedef struct cells_span {
    int32_t image, cell, last_image, last_cell;
} cells_span;

typedef struct cells_range {
    int32_t begin, end;
    int32_t offset[3];  /* Adding it to a point gives the image. */
    int32_t image_sign; /* It is 0 in the home image, and opposite in opposite images. */
} cells_range;

CELLS_INLINE void cells_set_reach(const cells_grid *grid, cells_search_box *search_box)
{
    const float other =
        cells_is_tree(grid) ? grid->nodes[grid->level_starts[grid->levels - 1]].radius : 0;
    search_box->reach = (int32_t)cells_reach_with_error(
                            &grid->frame, cells_reach(grid, search_box->radius, other)) +
                        1;
}

CELLS_INLINE bool cells_has_cells(const cells_span *span)
{
    return span->image < span->last_image ||
           (span->image == span->last_image && span->cell <= span->last_cell);
}

/* Returns the cells along `axis` that are in reach of the search box, in an image moved by
 * `offset`. */
CELLS_INLINE cells_span cells_span_in_reach(const cells_grid_frame *frame,
                                            const cells_search_box *search_box, int axis,
                                            int32_t offset)
{
    int32_t low = search_box->low[axis] - search_box->reach - offset;
    int32_t high = search_box->high[axis] + search_box->reach - offset;
    const int32_t side = frame->sides[axis];
    cells_span span = {0, 0, 0, 0};
    if (frame->steps[axis][axis]) {
        for (; low < 0; low += side)
            span.image--;
        for (; low >= side; low -= side)
            span.image++;
        for (; high < 0; high += side)
            span.last_image--;
        for (; high >= side; high -= side)
            span.last_image++;
    } else if (high < 0 || low >= side) {
        span.last_image = -1;
    }
    span.cell = cells_cell(frame, cells_clamp(frame, low, axis), axis);
    span.last_cell = cells_cell(frame, cells_clamp(frame, high, axis), axis);
    return span;
}

CELLS_INLINE void cells_skip_cells(const cells_grid_frame *frame, int axis, cells_span *span,
                                   int count)
{
    for (span->cell += count; span->cell >= frame->cells[axis]; span->cell -= frame->cells[axis])
        span->image++;
}

CELLS_INLINE void cells_skip_images(cells_span *span, int count)
{
    span->image += count;
    span->cell = count ? 0 : span->cell;
}

CELLS_INLINE cells_span cells_y_span_in_reach(const cells_grid_frame *frame,
                                              const cells_search_box *search_box,
                                              const cells_span *z)
{
    return cells_span_in_reach(frame, search_box, 1, z->image * frame->steps[2][1]);
}

CELLS_INLINE cells_span cells_x_span_in_reach(const cells_grid_frame *frame,
                                              const cells_search_box *search_box,
                                              const cells_span *y, const cells_span *z)
{
    return cells_span_in_reach(frame, search_box, 0,
                               z->image * frame->steps[2][0] + y->image * frame->steps[1][0]);
}

CELLS_INLINE int32_t cells_cell_start(const cells_grid *grid, uint64_t key)
{
    if (!grid->keys)
        return grid->starts[key];
    return grid->starts[cells_lower_bound(grid->keys, grid->key_bytes, *grid->key_count, key)];
}

/* Returns all points, in the image in which the spans begin. */
CELLS_INLINE cells_range cells_whole_image(const cells_grid *grid, const cells_span *x,
                                           const cells_span *y, const cells_span *z)
{
    const int32_t(*steps)[3] = grid->frame.steps;
    const int32_t image_sign = z->image ? z->image : y->image ? y->image : x->image;
    const cells_range range = {
        0,
        (int32_t)(grid->owned + grid->ghosts),
        {z->image * steps[2][0] + y->image * steps[1][0] + x->image * steps[0][0],
         z->image * steps[2][1] + y->image * steps[1][1], z->image * steps[2][2]},
        image_sign};
    return range;
}

/* Narrows a range to the pencil at y and z, from x's cell to the end of its span or its image. The
 * keys count from `first_key`. */
CELLS_INLINE void cells_narrow_to_pencil(const cells_grid *grid, uint64_t first_key, int32_t layer,
                                         const cells_span *x, const cells_span *y,
                                         const cells_span *z, cells_range *range)
{
    const cells_grid_frame *frame = &grid->frame;
    const int32_t last = x->image == x->last_image ? x->last_cell : frame->cells[0] - 1;
    const uint64_t one = first_key + cells_key(frame, layer, x->cell, y->cell, z->cell);
    const uint64_t other = first_key + cells_key(frame, layer, last, y->cell, z->cell);
    if (grid->keys) {
        range->begin = cells_cell_start(grid, one < other ? one : other);
        range->end = cells_cell_start(grid, (one < other ? other : one) + 1);
    } else {
        range->begin = grid->starts[cells_min((int32_t)one, (int32_t)other)];
        range->end = grid->starts[cells_max((int32_t)one, (int32_t)other) + 1];
    }
}

/* Returns the points of the pencil at which the spans begin, or with a tree all points. */
CELLS_INLINE cells_range cells_range_at(const cells_grid *grid, int32_t layer, const cells_span *x,
                                        const cells_span *y, const cells_span *z)
{
    cells_range range = cells_whole_image(grid, x, y, z);
    if (!cells_is_tree(grid))
        cells_narrow_to_pencil(grid, 0, layer, x, y, z, &range);
    return range;
}

CELLS_INLINE bool cells_node_in_reach(const cells_grid *grid, const cells_search_box *search_box,
                                      const cells_node *node, const int32_t offset[3])
{
    float squared = 0;
    for (int a = 0; a < 3; a++) {
        const float gap =
            (float)cells_max(0, cells_max(node->low[a] + offset[a] - search_box->high[a],
                                          search_box->low[a] - offset[a] - node->high[a]));
        squared += gap * gap;
    }
    const float reach = cells_reach(grid, search_box->radius, node->radius);
    const float beyond = reach > 0 ? cells_reach_with_error(&grid->frame, reach) : 0;
    return squared < beyond * beyond;
}

/* A walk is one thread's way through the ranges. */
typedef struct cells_walk {
    cells_search_box search_box;
    cells_span x, y, z;
    int32_t layer;
    int32_t level, node; /* This node comes next. `level` is past the root when an image is done. */
    cells_range range;
} cells_walk;

CELLS_INLINE void cells_begin_walk(cells_walk *walk, const cells_search_box *search_box)
{
    const cells_span none = {0, 0, -1, 0};
    const cells_range empty = {0, 0, {0, 0, 0}, 0};
    walk->search_box = *search_box;
    walk->x = walk->y = walk->z = none;
    /* This is always -1. Given the constant, the assembler of CUDA 13.0 may keep the layer in a
     * register that the whole warp shares, although its threads reach a layer at different times.
     */
    walk->layer = -1 - (search_box->low[0] == INT32_MIN);
    walk->level = CELLS_MAX_LEVELS;
    walk->node = 0;
    walk->range = empty;
}

/* Goes on to the next pencil in reach, or with a tree to the next image. */
CELLS_INLINE bool cells_next_pencil(const cells_grid *grid, cells_walk *walk)
{
    const cells_grid_frame *frame = &grid->frame;
    cells_skip_images(&walk->x, 1);
    while (!cells_has_cells(&walk->x)) {
        cells_skip_cells(frame, 1, &walk->y, 1);
        while (!cells_has_cells(&walk->y)) {
            cells_skip_cells(frame, 2, &walk->z, 1);
            while (!cells_has_cells(&walk->z)) {
                if (++walk->layer >= grid->layers)
                    return false;
                walk->z = cells_span_in_reach(frame, &walk->search_box, 2, 0);
            }
            walk->y = cells_y_span_in_reach(frame, &walk->search_box, &walk->z);
        }
        walk->x = cells_x_span_in_reach(frame, &walk->search_box, &walk->y, &walk->z);
    }
    walk->range = cells_range_at(grid, walk->layer, &walk->x, &walk->y, &walk->z);
    return true;
}

/* Goes on through the tree, depth first, to the next leaf that is in reach in the present image. */
CELLS_INLINE bool cells_next_leaf(const cells_grid *grid, cells_walk *walk)
{
    const int32_t *starts = grid->level_starts;
    int32_t level = walk->level, node = walk->node;
    while (level < grid->levels) {
        /* NOLINTBEGIN(clang-analyzer-security.ArrayBound): A level is below CELLS_MAX_LEVELS. */
        const cells_node *bounds = &grid->nodes[starts[level] + node];
        const bool in_reach =
            cells_node_in_reach(grid, &walk->search_box, bounds, walk->range.offset);
        if (in_reach && level > 0) {
            level--, node *= CELLS_FAN_OUT;
            continue;
        }
        const int32_t visited = node;
        while (level < grid->levels &&
               ((node + 1) % CELLS_FAN_OUT == 0 || starts[level] + node + 1 == starts[level + 1]))
            level++, node /= CELLS_FAN_OUT;
        /* NOLINTEND(clang-analyzer-security.ArrayBound) */

        node++;
        if (in_reach) {
            walk->level = level, walk->node = node;
            walk->range.begin = visited * CELLS_FAN_OUT;
            walk->range.end =
                cells_min(walk->range.begin + CELLS_FAN_OUT, (int32_t)(grid->owned + grid->ghosts));
            return true;
        }
    }
    return false;
}

/* Moves `walk->range` on, or returns false at the end. */
CELLS_INLINE bool cells_next_range(const cells_grid *grid, cells_walk *walk)
{
    while (!cells_next_leaf(grid, walk)) {
        if (!cells_next_pencil(grid, walk))
            return false;
        if (!cells_is_tree(grid))
            break;
        walk->level = grid->levels - 1, walk->node = 0;
    }
    return true;
}

#endif
