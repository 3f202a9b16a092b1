/* A neighbourhood lists the leaves that are in reach of some consecutive centres of a tile, so that
 * they share one walk through the tree. Each lane tests one node, or one listed leaf. */
#ifndef CELLS_CUDA_NEAREST_NEIGHBOURHOOD_CUH
#define CELLS_CUDA_NEAREST_NEIGHBOURHOOD_CUH

#include "kernels/cuda/nearest/memory.cuh"

namespace cells_cuda::nearest
{

class neighbourhood
{
  public:
    /* The tile has so many `rows`, from this centre on. */
    __device__ neighbourhood(const cells_nearest_job &the_job, const warp_layout &the_layout,
                             int32_t first_centre, int the_rows)
        : job(the_job), layout(the_layout), first(first_centre), rows(the_rows)
    {
    }

    /* Lists the leaves within this distance of a row as chosen. Returns their count, or
     * CELLS_OVERFLOW. Each of their tags is added to the `tags` of some lane. */
    __device__ int32_t choose_leaves(int row, double distance, int32_t &tags)
    {
        const bool serves = row < end && distance <= reach && distance >= CELLS_LEAST_REACH * reach;
        if (__any_sync(ALL_LANES, !serves)) {
            int attempt = 0;
            while (
                !make(row, distance * cells_spare_reach(attempt), cells_centre_span(&job, attempt)))
                if (++attempt == CELLS_NEIGHBOURHOOD_SIZES)
                    return CELLS_OVERFLOW;
        }
        return choose_listed(row, static_cast<float>(distance * per_step), tags);
    }

  private:
    /* Floats find a position to within this share of a step. */
    static constexpr float FLOAT_ERROR = 0x1p-6F;

    const cells_nearest_job &job;
    const warp_layout &layout;
    const int32_t first;
    const int rows;

    int end = 0; /* It serves the rows before this one. */
    int32_t count = 0;
    double reach = 0, per_step = 0;

    /* The cube's corner lies so many steps from the first centre. */
    struct cube {
        cells_bounding_box leader;
        float corner[3];
    };

    /* Along each axis, the distances to a leaf's two faces less its width are twice the gap. */
    __device__ static uint32_t squared_gap(const listed_leaf &leaf, uint32_t at)
    {
        const uint32_t gaps =
            (__vabsdiffu4(at, leaf.low) + __vabsdiffu4(at, leaf.high) - (leaf.high - leaf.low)) / 2;
        return __dp4a(gaps, gaps, 0U);
    }

    __device__ int32_t choose_listed(int row, float steps, int32_t &tags) const
    {
        const float outer = steps + 0.9F; /* A centre is rounded by half a step along each axis. */
        const uint32_t limit = __float2uint_rz(outer * outer);
        __syncwarp();
        const uint32_t at = layout.centres[row];
        int32_t chosen = 0;
#pragma unroll 2
        for (int32_t done = 0; done < count; done += 32) {
            const int32_t n = done + lane_number();
            const listed_leaf leaf = layout.listed[min(n, count - 1)];
            const bool in_reach = (squared_gap(leaf, at) <= limit) & (n < count);
            const unsigned lanes = __ballot_sync(ALL_LANES, in_reach);
            const int32_t place = chosen + __popc(lanes & lanes_before());
            if (in_reach && place < layout.most_chosen)
                layout.chosen[place] = leaf.which;
            tags |= in_reach ? leaf.which.tag : 0;
            chosen += __popc(lanes);
        }
        __syncwarp();
        return chosen > layout.most_chosen ? CELLS_OVERFLOW : chosen;
    }

    /* Returns a coordinate in steps, clamped to the cube. */
    __device__ float in_cube(const cube &around, double coordinate, int axis) const
    {
        const float apart = static_cast<float>((coordinate - around.leader.low[axis]) * per_step);
        return fminf(fmaxf(apart - around.corner[axis], 0.25F), 254.75F);
    }

    /* Takes in the rows from this one on, until one is more than `span` reaches away. Returns their
     * bounds, and places the cube around all that they reach. */
    __device__ cells_bounding_box take_centres(int row, double span, cube &around)
    {
        constexpr float PARTS = 0x1p16F; /* The bounds are found in so many parts of a reach. */
        const cells_leaf_point own =
            cells_leaf_point_at(job.centres, first + min(lane_number(), rows - 1));
        const double unit = 1 / reach;
        double at[3];
        float apart[3];
        cells_wrapped_position(&job.cell.box, &own, at);
        bool fits = lane_number() < rows;
        for (int c = 0; c < 3; c++) {
            around.leader.low[c] = around.leader.high[c] = __shfl_sync(ALL_LANES, at[c], row);
            apart[c] = static_cast<float>((at[c] - around.leader.low[c]) * unit);
            fits &= fabsf(apart[c]) <= static_cast<float>(span);
        }
        end = warp_min(lane_number() > row && !fits ? lane_number() : 32);
        const bool is_member = lane_number() > row && lane_number() < end;
        cells_bounding_box box;
        int32_t widest = 0;
        for (int c = 0; c < 3; c++) {
            const int32_t parts = is_member ? __float2int_rn(apart[c] * PARTS) : 0;
            const int32_t low = warp_min(parts) - 1, high = warp_max(parts) + 1;
            box.low[c] = around.leader.low[c] + low * (reach / PARTS);
            box.high[c] = around.leader.low[c] + high * (reach / PARTS);
            around.corner[c] = low / PARTS - 1;
            widest = max(widest, high - low);
        }
        const float steps_in_reach = 255 / (widest / PARTS + 2);
        per_step = unit * steps_in_reach;
        uint32_t position = 0;
        for (int c = 0; c < 3; c++) {
            around.corner[c] *= steps_in_reach;
            position |= __float2uint_rn(in_cube(around, at[c], c)) << 8 * c;
        }
        layout.centres[lane_number()] = position;
        return box;
    }

    /* Appends those of some siblings of level 0 that are `in_reach`. */
    __device__ void list_leaves(const cells_siblings &siblings, int32_t number, unsigned in_reach,
                                const cube &around, int32_t image_tag)
    {
        const int child = lane_number();
        listed_leaf leaf = {0,
                            0,
                            {number * CELLS_FAN_OUT + child,
                             siblings.is_wrapped[child] << CELLS_WRAPPED_BIT | image_tag}};
        for (int c = 0; c < 3; c++) {
            const float low = in_cube(around, siblings.low[c][child], c);
            const float high = in_cube(around, siblings.high[c][child], c);
            leaf.low |= __float2uint_rd(low - FLOAT_ERROR) << 8 * c;
            leaf.high |= __float2uint_ru(high + FLOAT_ERROR) << 8 * c;
        }
        const int32_t place = count + __popc(in_reach & lanes_before());
        if (in_reach >> child & 1 && place < layout.most_listed)
            layout.listed[place] = leaf;
        count += __popc(in_reach);
    }

    /* Walks the tree depth first in one image. Returns false if the leaves are too many. */
    __device__ bool list_image(const cells_bounding_box &centres, const cube &around,
                               int32_t image_tag)
    {
        unsigned stack = 0; /* Lane l has the siblings of level l that remain to be visited. */
        for (int32_t level = job.tree.levels - 1, number = 0;;) {
            const cells_siblings &siblings = *cells_siblings_at(&job.tree, level, number);
            const unsigned in_reach = __ballot_sync(
                ALL_LANES, cells_gap_squared(&siblings, lane_number(), &centres) < reach * reach);
            if (level > 0)
                stack = lane_number() == level ? in_reach : stack;
            else if (in_reach)
                list_leaves(siblings, number, in_reach, around, image_tag);
            const unsigned open_levels = __ballot_sync(ALL_LANES, stack != 0);
            if (count > layout.most_listed || !open_levels)
                return count <= layout.most_listed;
            const int parent_level = __ffs(open_levels) - 1;
            const int child = __ffs(__shfl_sync(ALL_LANES, stack, parent_level)) - 1;
            stack &= lane_number() == parent_level ? stack - 1 : stack;
            number = (number >> 5 * (parent_level - level)) * CELLS_FAN_OUT + child;
            level = parent_level - 1;
        }
    }

    /* Makes the neighbourhood of a row and some after it. Returns false if it would be too large.
     */
    __device__ bool make(int row, double new_reach, double span)
    {
        __syncwarp();
        reach = new_reach, count = 0;
        cube around;
        const cells_bounding_box centres = take_centres(row, span, around);
        cells_image_range range = {};
        bool fits = __all_sync(ALL_LANES, cells_find_image_range(&job, &centres, reach, &range));
        int32_t image[3] = {range.first[0], range.first[1], range.first[2]};
        for (bool more = fits; more;) {
            cube moved = around;
            moved.leader = cells_box_from_image(&job.cell, &around.leader, image);
            fits = list_image(cells_box_from_image(&job.cell, &centres, image), moved,
                              cells_image_tag(image));
            more = fits && __all_sync(ALL_LANES, cells_next_image(&range, image));
        }
        end = fits ? end : 0;
        return fits;
    }
};

} // namespace cells_cuda::nearest

#endif
