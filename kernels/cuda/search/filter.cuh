/* The filter that makes candidates of the points around a subtile. */
#ifndef CELLS_CUDA_SEARCH_FILTER_CUH
#define CELLS_CUDA_SEARCH_FILTER_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

__device__ inline float reciprocal(float value)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* Passes the points within reach of a subtile's box. Its unit of length is the longest reach, since
 * clamping to 0..1 comes free with a product, where a maximum would not. */
template <radii_use RADII>
struct box_filter {
    float scale, half[3];
    float least, per_radius, base; /* These give the reach to a point with a radius. */

    box_filter() = default;

    __device__ box_filter(const cells_grid &grid, const cells_tile &subtile)
    {
        const auto with_error = [&](float reach) {
            return reach + cells_distance_error(&grid, subtile.absolute_error, reach);
        };
        scale = reciprocal(with_error(RADII ? subtile.search_box.reach : grid.base));
        for (int a = 0; a < 3; a++)
            half[a] = subtile.half[a] * scale;
        least = scale * with_error(subtile.search_box.radius + grid.base);
        per_radius = scale * (1 + grid.frame.relative_error) * (grid.add_other + grid.other_alone);
        base = RADII == SUM_OF_RADII ? least : scale * with_error(grid.base);
    }

    __device__ bool passes(float4 c, float radius) const
    {
        const float x = __saturatef(fabsf(c.x) * scale - half[0]);
        const float y = __saturatef(fabsf(c.y) * scale - half[1]);
        const float z = __saturatef(fabsf(c.z) * scale - half[2]);
        const float reach = RADII ? fmaxf(least, per_radius * radius + base) : 1;
        return x * x + y * y + z * z < reach * reach;
    }
};

} // namespace cells_cuda::search

#endif
