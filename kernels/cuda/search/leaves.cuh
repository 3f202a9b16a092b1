/* The points around a subtile, from the tree. The lanes test a node's 32 children at once, and list
 * the leaves that are in reach; a load is one of those. The subtile's own points are left out. */
#ifndef CELLS_CUDA_SEARCH_LEAVES_CUH
#define CELLS_CUDA_SEARCH_LEAVES_CUH

#include "kernels/cuda/search/stencil.cuh"

namespace cells_cuda::search
{

template <bool IN_BLOCKS>
class leaf_stream
{
  public:
    /* Fewer of a leaf's points pass the filter than of a range's. */
    static constexpr int LOADS = 3;

    /* It needs nothing in the lanes. */
    struct cursor {
    };

    __device__ explicit leaf_stream(const cells_tile &subtile) : walk(subtile.search_box) {}

    __device__ bool is_empty() const
    {
        return taken >= listed;
    }

    /* Lists the next leaves in reach. Returns false if there are none. */
    __device__ bool refill(const cells_search_job &job, const tile_settings &settings,
                           const cells_tile &subtile, const int &stop, cursor &)
    {
        __syncwarp();
        for (taken = listed = 0; !stop;) {
            while (in_reach && listed <= MOST_LEAVES - 32)
                descend(job.grid, settings, subtile);
            const bool at_root = level + 1 >= job.grid.levels;
            if (listed > MOST_LEAVES - 32 || (at_root && (listed > 0 || walk.is_over)))
                break;
            if (at_root) {
                next_image(job, settings, subtile);
            } else {
                in_reach = __shfl_sync(ALL_LANES, stack, ++level);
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

    /* Returns the lane's point in load l. */
    __device__ uint32_t point(const tile_settings &settings, int l, cursor &) const
    {
        return min(own_point(settings, l), settings.points);
    }

    __device__ image_move move(const tile_settings &settings, int l, const cursor &) const
    {
        const uint32_t t = own_point(settings, l);
        const bool in_range =
            IN_BLOCKS ? t >= static_cast<uint32_t>(begin) && t < end : t < settings.points;
        return {{by[0], by[1], by[2]}, in_range && t - left_out_from >= left_out};
    }

    __device__ void advance(int loads, cursor &)
    {
        taken += loads;
    }

  private:
    stencil_walk<true, IN_BLOCKS> walk;
    unsigned done = 0; /* These lanes' images of this round have been begun. */
    int32_t by[3] = {}, begin = 0;
    uint32_t end = 0; /* Without blocks, a range ends with the last point. */
    uint32_t left_out_from = 0, left_out = 0;
    int32_t level = CELLS_MAX_LEVELS, first = 0;
    unsigned in_reach = 0; /* These of the 32 nodes from `first` on remain to be visited. */
    unsigned stack = 0;    /* Lane l keeps that mask for level l while the walk is below it. */
    int32_t listed = 0, taken = 0;

    __device__ uint32_t own_point(const tile_settings &settings, int l) const
    {
        return 32 * shared_at<uint32_t>(settings.pool_end + 4 * (taken + l)) + lane_number();
    }

    /* Tests the children of the next node. Lists them if they are leaves, or else goes down to
     * them. */
    __device__ void descend(const cells_grid &grid, const tile_settings &settings,
                            const cells_tile &subtile)
    {
        const unsigned rest = in_reach & (in_reach - 1);
        const int32_t below = 32 * (first + __ffs(in_reach) - 1);
        const bool near = is_in_reach(grid, subtile, level - 1, below + lane_number());
        const unsigned children = __ballot_sync(ALL_LANES, near);
        if (level > 1) {
            stack = lane_number() == level ? rest : stack;
            level--, first = below, in_reach = children;
        } else {
            store_if(near, settings.pool_end + 4 * (listed + __popc(children & lanes_before())),
                     below + lane_number());
            listed += __popc(children), in_reach = rest;
        }
    }

    /* Starts at the root, or above it if that is the only leaf. The ranges are looked up again each
     * time, which spares their registers. */
    __device__ void next_image(const cells_search_job &job, const tile_settings &settings,
                               const cells_tile &subtile)
    {
        const cells_range own = walk.look_up(job, settings, subtile);
        const unsigned pending = __ballot_sync(ALL_LANES, own.begin < own.end) & ~done;
        const int lane = __ffs(pending) - 1;
        for (int a = 0; a < 3; a++)
            by[a] = __shfl_sync(ALL_LANES, own.offset[a], lane);
        begin = __shfl_sync(ALL_LANES, own.begin, lane);
        const bool at_home = __shfl_sync(ALL_LANES, own.image_sign, lane) == 0 && job.self_search;
        if (IN_BLOCKS)
            end = __shfl_sync(ALL_LANES, own.end, lane);
        const bool later_only = !IN_BLOCKS && begin > 0;
        left_out_from = later_only ? 0 : subtile.begin;
        left_out = later_only ? begin : at_home ? subtile.end - subtile.begin : 0;
        level = max(job.grid.levels - 1, 1), first = 0, in_reach = pending != 0;
        done = pending & (pending - 1) ? pending ^ (pending - 1) : 0;
        if (!done)
            walk.advance(job.grid);
    }

    /* Tells whether there is such a node, and it is in reach and holds a point of the range. */
    __device__ bool is_in_reach(const cells_grid &grid, const cells_tile &subtile,
                                int32_t its_level, int32_t number) const
    {
        const int32_t at = grid.level_starts[its_level] + number;
        const int32_t last = grid.level_starts[its_level + 1] - 1;
        const int4 *words = reinterpret_cast<const int4 *>(grid.nodes + min(at, last));
        const int4 low = words[0], high = words[1];
        const cells_node node = {
            {low.x, low.y, low.z}, __int_as_float(low.w), {high.x, high.y, high.z}, 0};
        const int32_t offset[3] = {by[0] + subtile.middle[0], by[1] + subtile.middle[1],
                                   by[2] + subtile.middle[2]};
        return cells_node_in_reach(&grid, &subtile.search_box, &node, offset) & (at <= last) &
               (number >= begin >> 5 * (its_level + 1)) &
               (!IN_BLOCKS || number <= static_cast<int32_t>(end >> 5 * (its_level + 1)));
    }
};

} // namespace cells_cuda::search

#endif
