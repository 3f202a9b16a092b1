/* How the kernels after the search tell which periodic image an entry is.
 *
 * While the reach is below half of every thickness of the box, it is the nearest image. In a
 * thinner box the search tags each entry: the bits above the particle's index hold its image along
 * each axis of the grid frame, in two's complement. The kernel of the pair geometry removes the
 * tags. */
#ifndef CELLS_CUDA_SEARCH_IMAGES_CUH
#define CELLS_CUDA_SEARCH_IMAGES_CUH

#include "kernels/backend.h"

namespace cells_cuda::search
{

struct image_tags {
    uint32_t index_mask; /* It has all 32 bits if the entries are not tagged. */
    uint32_t first_bit[3], bits[3];

    __host__ __device__ bool are_used() const
    {
        return index_mask != ~0U;
    }

    __device__ int32_t particle_of(uint32_t entry) const
    {
        return entry & index_mask;
    }

    __device__ uint32_t tag_for(int32_t image, int axis) const
    {
        return (image & ((1U << bits[axis]) - 1)) << first_bit[axis];
    }

    __device__ int32_t image_of(uint32_t entry, int axis) const
    {
        const int32_t at_top = entry << (32 - first_bit[axis] - bits[axis]);
        return bits[axis] ? at_top >> (32 - bits[axis]) : 0;
    }
};

struct image_plan {
    image_tags tags;
    bool tags_fit; /* The tags and the indices fit 32 bits, or no tags are needed. */

    double reach; /* No listed pair is farther apart. */

    /* A displacement d spans d . normals[a] of the frame's reduced vector a. */
    double normals[3][3];
    /* Without tags, a displacement whose square is below this is its own nearest image. */
    double nearest_squared;
};

image_plan plan_images(const cells_search_job *job);

} // namespace cells_cuda::search

#endif
