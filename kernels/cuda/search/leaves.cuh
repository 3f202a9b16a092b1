/* The points around a group, from the tree. The lanes test a node's 32 children at once, and list
 * the leaves that are in reach; a load is one of those. The group's own points are left out. */
#ifndef CELLS_CUDA_SEARCH_LEAVES_CUH
#define CELLS_CUDA_SEARCH_LEAVES_CUH

#include "kernels/cuda/search/stencil.cuh"

namespace search
{

class leaf_stream
{
  public:
    /* Fewer of a leaf's points pass the filter than of a run's. */
    static constexpr int LOADS = 3;

    /* It needs nothing in the lanes. */
    struct cursor {
    };

    __device__ explicit leaf_stream(const cells_tile &group) : walk(group.search_box) {}

    __device__ bool is_dry() const
    {
        return taken >= listed;
    }

    /* Tells whether there is more to take. */
    __device__ bool refill(const cells_search_job &job, const tile_setting &setting,
                           const cells_tile &group, const int &stop, cursor &)
    {
        __syncwarp();
        for (taken = listed = 0; !stop;) {
            while (touched && listed <= MOST_LEAVES - 32)
                descend(job.grid, setting, group);
            const bool at_root = level + 1 >= job.grid.levels;
            if (listed > MOST_LEAVES - 32 || (at_root && (listed > 0 || walk.is_over)))
                break;
            if (at_root) {
                next_image(job, setting, group);
            } else {
                touched = __shfl_sync(ALL_LANES, set_aside, ++level);
                first = first / (32 * 32) * 32;
            }
        }
        __syncwarp();
        return listed > 0;
    }

    __device__ bool has_load(int l) const
    {
        return taken + l < listed;
    }

    /* The lane's point in load l. */
    __device__ uint32_t point(const tile_setting &setting, int l, cursor &) const
    {
        return min(own_point(setting, l), setting.points);
    }

    __device__ image_move move(const tile_setting &setting, int l, const cursor &) const
    {
        const uint32_t t = own_point(setting, l);
        return {{by[0], by[1], by[2]}, t < setting.points && t - left_out_from >= left_out};
    }

    __device__ void advance(int loads, cursor &)
    {
        taken += loads;
    }

  private:
    stencil_walk<true> walk;
    unsigned done = 0; /* the lanes whose image of this round has been begun */
    int32_t by[3] = {}, begin = 0;
    uint32_t left_out_from = 0, left_out = 0;
    int32_t level = CELLS_MAX_LEVELS, first = 0;
    unsigned touched = 0;   /* what remains of the 32 nodes from `first` on */
    unsigned set_aside = 0; /* lane l keeps that for level l */
    int32_t listed = 0, taken = 0;

    __device__ uint32_t own_point(const tile_setting &setting, int l) const
    {
        return 32 * shared_at<uint32_t>(setting.pool_end + 4 * (taken + l)) + lane_number();
    }

    __device__ void descend(const cells_grid &grid, const tile_setting &setting,
                            const cells_tile &group)
    {
        const unsigned rest = touched & (touched - 1);
        const int32_t below = 32 * (first + __ffs(touched) - 1);
        const bool near = is_in_reach(grid, group, level - 1, below + lane_number());
        const unsigned children = __ballot_sync(ALL_LANES, near);
        if (level > 1) {
            set_aside = lane_number() == level ? rest : set_aside;
            level--, first = below, touched = children;
        } else {
            store_if(near, setting.pool_end + 4 * (listed + __popc(children & lanes_before())),
                     below + lane_number());
            listed += __popc(children), touched = rest;
        }
    }

    /* Starts at the root, or above it if that is the only leaf. The runs are looked up again each
     * time, which spares their registers. */
    __device__ void next_image(const cells_search_job &job, const tile_setting &setting,
                               const cells_tile &group)
    {
        const cells_range own = walk.look_up(job, setting, group);
        const unsigned pending = __ballot_sync(ALL_LANES, own.begin < own.end) & ~done;
        const int lane = __ffs(pending) - 1;
        for (int a = 0; a < 3; a++)
            by[a] = __shfl_sync(ALL_LANES, own.offset[a], lane);
        begin = __shfl_sync(ALL_LANES, own.begin, lane);
        const bool at_home = __shfl_sync(ALL_LANES, own.image_sign, lane) == 0 && job.self_search;
        left_out_from = begin > 0 ? 0 : group.begin;
        left_out = begin > 0 ? begin : at_home ? group.end - group.begin : 0;
        level = max(job.grid.levels - 1, 1), first = 0, touched = pending != 0;
        done = pending & (pending - 1) ? pending ^ (pending - 1) : 0;
        if (!done)
            walk.advance(job.grid);
    }

    /* Whether there is such a node, and it is in reach and holds a point from `begin` on. */
    __device__ bool is_in_reach(const cells_grid &grid, const cells_tile &group, int32_t its_level,
                                int32_t number) const
    {
        const int32_t at = grid.level_starts[its_level] + number;
        const int32_t last = grid.level_starts[its_level + 1] - 1;
        const int4 *words = reinterpret_cast<const int4 *>(grid.nodes + min(at, last));
        const int4 low = words[0], high = words[1];
        const cells_node node = {
            {low.x, low.y, low.z}, __int_as_float(low.w), {high.x, high.y, high.z}, 0};
        const int32_t offset[3] = {by[0] + group.middle[0], by[1] + group.middle[1],
                                   by[2] + group.middle[2]};
        return cells_node_in_reach(&grid, &group.search_box, &node, offset) & (at <= last) &
               (number >= begin >> 5 * (its_level + 1));
    }
};

} // namespace search

#endif
