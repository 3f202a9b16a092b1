/* A warp's version of the walk in cells/detail/walk.h. Each lane looks up one range, and the 32 of
 * a round are the whole of a usual stencil: 4 x 4 pencils, in 2 images along x or else in both
 * layers. It has no loops, since the search must fit the instruction cache. */
#ifndef CELLS_CUDA_SEARCH_STENCIL_CUH
#define CELLS_CUDA_SEARCH_STENCIL_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

/* A move takes a point to its image, relative to the subtile's middle. */
struct image_move {
    int32_t by[3];
    int is_wanted; /* It is an int because a bool would be masked and packed. */
};

/* Divides `*value` by `period`, leaves the remainder in it, and returns the quotient, which is
 * small. A period of 0 has the inverse 0, and changes nothing. */
__device__ inline int32_t wrap(int32_t *value, int32_t period, float inverse)
{
    constexpr float ROUNDER =
        0x1.8p23F; /* Its last bit is worth 1, so adding it rounds to a whole number. */
    const int32_t nearest = __float_as_int(fmaf(static_cast<float>(*value), inverse, ROUNDER)) -
                            __float_as_int(ROUNDER);
    const int32_t quotient = nearest + (((*value - nearest * period) & -period) >> 31);
    *value -= quotient * period;
    return quotient;
}

/* With a TREE the frame has one cell, so the walk only goes through the images. */
template <bool TREE, bool IN_BLOCKS>
class stencil_walk
{
  public:
    int is_over = false; /* It is an int because a bool would not get a uniform register. */

    __device__ explicit stencil_walk(const cells_search_box &search_box)
    {
        for (int a = 0; a < 3; a++) {
            at.low[a] = search_box.low[a] - search_box.reach;
            at.high[a] = search_box.high[a] + search_box.reach;
        }
        store_progress();
    }

    /* Returns the lane's range of this round, which may be empty. Its offset is from the subtile's
     * middle. */
    __device__ cells_range look_up(const cells_search_job &job, const tile_settings &settings,
                                   const cells_tile &subtile)
    {
        const auto &steps = job.grid.frame.steps;
        const int lane = lane_number(), dx = lane & 1, dy = lane >> 1 & 3, dz = lane >> 3;
        at = shared_at<progress>(memory::WALK);
        const int32_t *skipped = at.skipped, layer = at.layer;
        cells_span x, y, z;
        const int32_t after_z = span_in_reach(&job.grid.frame, settings, 2, 0, skipped[2] + dz, z);
        const int32_t after_y =
            span_in_reach(&job.grid.frame, settings, 1, z.image * steps[2][1], skipped[1] + dy, y);
        span_in_reach(&job.grid.frame, settings, 0, z.image * steps[2][0] + y.image * steps[1][0],
                      0, x);
        const int32_t after_x = x.last_image - x.image - skipped[0];
        const bool has_pencil = (after_y | after_z) >= 0;
        more = warp_or((has_pencil && after_x > 1 ? X : 0) |
                       (after_z >= 0 && after_y > 3 - dy ? Y : 0) | (after_z > 3 - dz ? Z : 0) |
                       (has_pencil && after_x > 0 ? TWO_IMAGES : 0));
        both_layers = !(more | skipped[0] | skipped[1] | skipped[2] | layer);
        const int32_t own_layer = both_layers ? dx : layer, image = both_layers ? 0 : dx;
        cells_skip_images(&x, skipped[0] + image);
        cells_range own = {};
        if (has_pencil & (after_x >= image) & (own_layer < job.grid.layers))
            own = IN_BLOCKS ? cells_tile_range(&job, subtile.begin, own_layer, &x, &y, &z)
                            : cells_range_at(&job.grid, own_layer, &x, &y, &z);
        own.begin = max(own.begin, cells_first_candidate(&job, &subtile, own.image_sign));
        for (int a = 0; a < 3; a++)
            own.offset[a] -= subtile.middle[a];
        return own;
    }

    /* Goes on to the round after the one just looked up. */
    __device__ void advance(const cells_grid &grid)
    {
        is_over = __all_sync(ALL_LANES, both_layers);
        if (__builtin_expect(is_over, true))
            return;
        int32_t *skipped = at.skipped;
        skipped[0] = more & X ? skipped[0] + 2 : 0;
        skipped[1] = more & X ? skipped[1] : more & Y ? skipped[1] + 4 : 0;
        skipped[2] = more & (X | Y) ? skipped[2] : more & Z ? skipped[2] + 4 : 0;
        at.layer += !(more & (X | Y | Z));
        is_over = __all_sync(ALL_LANES, at.layer == grid.layers);
        store_progress();
    }

  private:
    /* The bits of `more` tell along which axes the stencil goes on after a round, and whether a
     * pencil is in reach in two images along x. If none is set, the spare lanes take the ghosts'
     * layer. */
    static constexpr unsigned X = 1, Y = 2, Z = 4, TWO_IMAGES = 8;

    /* Between rounds this is in shared memory, and spares the registers. */
    struct alignas(16) progress {
        int32_t low[3], high[3], unused[2];
        int32_t skipped[3], layer;
    } at = {};
    static_assert(sizeof(progress) == memory::POOL - memory::WALK);

    unsigned more = 0;
    bool both_layers = false;

    __device__ void store_progress() const
    {
        __syncwarp();
        if (lane_number() == 0)
            shared_at<progress>(memory::WALK) = at;
        __syncwarp();
    }

    /* Does cells_span_in_reach and then cells_skip_cells. Returns how many cells come after the
     * span's first, which is negative if it has none. */
    __device__ int32_t span_in_reach(const cells_grid_frame *frame, const tile_settings &settings,
                                     int axis, int32_t offset, int32_t skip, cells_span &span) const
    {
        int32_t low = at.low[axis] - offset, high = at.high[axis] - offset;
        span.image = wrap(&low, frame->steps[axis][axis], settings.per_step[axis]);
        span.last_image = wrap(&high, frame->steps[axis][axis], settings.per_step[axis]);
        if (TREE) {
            span.cell = span.last_cell = 0;
            span.image += skip;
            return span.last_image - span.image;
        }
        span.cell = cells_cell(frame, cells_clamp(frame, low, axis), axis) + skip;
        span.last_cell = cells_cell(frame, cells_clamp(frame, high, axis), axis);
        const int32_t after =
            (span.last_image - span.image) * frame->cells[axis] + span.last_cell - span.cell;
        if (axis > 0)
            span.image += wrap(&span.cell, frame->cells[axis], settings.per_cells[axis]);
        return after;
    }
};

} // namespace cells_cuda::search

#endif
