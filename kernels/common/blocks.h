/* Finding a block's points; see cells_blocks. */
#ifndef CELLS_COMMON_BLOCKS_H
#define CELLS_COMMON_BLOCKS_H

#include "kernels/common/atomic.h"
#include "kernels/common/words.h"
#include "kernels/ops/index.h"

#include <cells/detail/walk.h>

/* Turns how many times a position was wrapped along an axis into the coordinate of its block. */
CELLS_INLINE double cells_block_coordinate(const cells_blocks *blocks, double wraps, int axis)
{
    const double count = blocks->count[axis];
    /* Adding 0 turns -0 into 0, which the hash would tell apart. */
    return (blocks->cyclic[axis] ? wraps - count * floor(wraps / count) : wraps) + 0.0;
}

/* Returns the number of the block at these coordinates, or -1 if there is none. */
CELLS_INLINE int64_t cells_block_number(const cells_blocks *blocks, const double at[3])
{
    uint64_t number = 0;
    for (int a = 2; a >= 0; a--) {
        const double digit = at[a] - blocks->first[a];
        if (blocks->hashed)
            number = cells_mix_bits(number ^ cells_ordered_bits(at[a]));
        else if (digit >= 0 && digit < blocks->count[a])
            number = number * (uint32_t)blocks->count[a] + (uint32_t)digit;
        else
            return -1;
    }
    return (int64_t)(blocks->hashed ? number & (uint64_t)(blocks->numbers - 1) : number);
}

CELLS_INLINE uint64_t cells_first_key(const cells_blocks *blocks, int32_t layer, int64_t number)
{
    return (uint64_t)(layer * (int64_t)blocks->numbers + number) * blocks->keys_per_block;
}

/* Returns the first point whose key is at least `key`. */
CELLS_INLINE int32_t cells_first_point(const cells_blocks *blocks, uint64_t key)
{
    return (int32_t)cells_lower_bound(blocks->keys, blocks->key_bytes, blocks->points, key);
}

/* Returns the first key of the number that point t has. */
CELLS_INLINE uint64_t cells_first_key_of(const cells_blocks *blocks, int64_t t)
{
    const uint64_t key = cells_key_at(blocks->keys, blocks->key_bytes, t);
    return key - key % blocks->keys_per_block;
}

CELLS_INLINE bool cells_is_in_block(const cells_blocks *blocks, int64_t t, const double at[3])
{
    const double *own = blocks->of_points[t].at;
    return own[0] == at[0] && own[1] == at[1] && own[2] == at[2];
}

/* Sets `at` to the block that lies so many `steps` from point t's, and returns its number. */
CELLS_INLINE int64_t cells_block_beside(const cells_blocks *blocks, int64_t t,
                                        const int32_t steps[3], double at[3])
{
    for (int a = 0; a < 3; a++)
        at[a] = cells_block_coordinate(blocks, blocks->of_points[t].at[a] + steps[a], a);
    return cells_block_number(blocks, at);
}

/* Tells whether a block that point t can reach shares its number with another. */
CELLS_INLINE bool cells_meets_collision(const cells_blocks *blocks, int32_t t)
{
    return blocks->hashed &&
           blocks->of_points[cells_first_point(blocks, cells_first_key_of(blocks, t))].collides;
}

/* Does as cells_range_at for a search box in the block of point t. An image of the unit cell stands
 * for the block that lies there. */
CELLS_INLINE cells_range cells_range_in_block(const cells_grid *grid, const cells_blocks *blocks,
                                              int32_t t, int32_t layer, const cells_span *x,
                                              const cells_span *y, const cells_span *z)
{
    const int32_t steps[3] = {x->image, y->image, z->image};
    bool home = true;
    for (int a = 0; a < 3; a++)
        home &= !steps[a] || !blocks->most_steps[a];
    const double *own = blocks->of_points[t].at;
    double at[3] = {own[0], own[1], own[2]};
    const int64_t number =
        home ? blocks->of_points[t].number : cells_block_beside(blocks, t, steps, at);
    cells_range range = cells_whole_image(grid, x, y, z);
    range.end = 0;
    if (number < 0)
        return range;
    const uint64_t first = cells_first_key(blocks, layer, number);
    if (cells_is_tree(grid)) {
        range.begin = cells_first_point(blocks, first);
        range.end = cells_first_point(blocks, first + blocks->keys_per_block);
    } else {
        cells_narrow_to_pencil(grid, first, 0, x, y, z, &range);
    }
    /* A block that is empty in this layer may have the number of one that is far away. */
    if (blocks->hashed && range.begin < range.end && !cells_is_in_block(blocks, range.begin, at) &&
        !cells_meets_collision(blocks, t))
        range.end = range.begin;
    return range;
}

/* Marks the numbers of the blocks that can reach the block of point t, its own included. */
CELLS_INLINE void cells_mark_blocks_around(const cells_blocks *blocks, int64_t t)
{
    const int32_t *most = blocks->most_steps;
    int32_t steps[3];
    for (steps[2] = -most[2]; steps[2] <= most[2]; steps[2]++)
        for (steps[1] = -most[1]; steps[1] <= most[1]; steps[1]++)
            for (steps[0] = -most[0]; steps[0] <= most[0]; steps[0]++)
                for (int32_t layer = 0; layer < 2; layer++) {
                    double at[3];
                    const uint64_t key =
                        cells_first_key(blocks, layer, cells_block_beside(blocks, t, steps, at));
                    const int32_t first = cells_first_point(blocks, key);
                    if (first < blocks->points && cells_first_key_of(blocks, first) == key)
                        cells_raise_flag(&blocks->of_points[first].collides);
                }
}

/* Two blocks collide where consecutive points have one number but lie in different blocks. */
CELLS_INLINE void cells_mark_collisions_item(const cells_mark_collisions_job *job, int64_t t)
{
    const cells_blocks *blocks = &job->blocks;
    if (!cells_is_in_block(blocks, t + 1, blocks->of_points[t].at) &&
        cells_first_key_of(blocks, t) == cells_first_key_of(blocks, t + 1)) {
        cells_mark_blocks_around(blocks, t);
        cells_mark_blocks_around(blocks, t + 1);
    }
}

#endif
