/* The pairs that the mask step leaves uncertain, one by one. Plain floats classify most of them,
 * and the rest take the exact test. That is rare, so it stays out of line. */
#ifndef CELLS_CUDA_SEARCH_EXACT_CUH
#define CELLS_CUDA_SEARCH_EXACT_CUH

#include "kernels/cuda/search/emit.cuh"
#include "kernels/cuda/search/types.cuh"

namespace cells_cuda::search
{

/* This is a chunk of candidates as row k sees it. */
struct row_and_chunk {
    int32_t k;
    uint32_t candidates, radii, indices, index_mask;
    float3 centre;
    float radius, absolute_error;
    uint32_t hits[2], certain[2];

    /* Returns the particle of candidate s, and sets its displacement. */
    __device__ int32_t read(uint32_t s, float approx[3]) const
    {
        const float4 c = shared_at<float4>(candidates + 16 * s);
        approx[0] = c.x - centre.x, approx[1] = c.y - centre.y, approx[2] = c.z - centre.z;
        return shared_at<uint32_t>(indices + 4 * s) & index_mask;
    }

    __device__ float reach(const cells_grid &grid, bool with_radii, uint32_t s) const
    {
        return with_radii ? cells_reach(&grid, radius, shared_at<float>(radii + 4 * s)) : grid.base;
    }
};

/* Classifies the uncertain hits in plain floats, and tells whether any are still uncertain. */
template <radii_use RADII>
__device__ inline bool classify_in_floats(const cells_search_job &job,
                                          const tile_settings &settings, bool by_types,
                                          row_and_chunk &chunk)
{
    uint64_t hits = uint64_t{chunk.hits[1]} << 32 | chunk.hits[0];
    uint64_t uncertain = hits & ~(uint64_t{chunk.certain[1]} << 32 | chunk.certain[0]);
    for (uint64_t rest = uncertain; rest; rest &= rest - 1) {
        float approx[3];
        const uint32_t s = __ffsll(static_cast<long long>(rest)) - 1;
        const int32_t j = chunk.read(s, approx);
        float reach = chunk.reach(job.grid, RADII, s);
        if (by_types) {
            const uint32_t pair = matrix_row_of(job, chunk.k) + type_at(job.grid.particles, j);
            const float square = job.type_squares[pair];
            reach = square > 0 ? settings.type_reach * (square * rsqrtf(square)) : 0;
        }
        const cells_class found = cells_classify(&job.grid, chunk.absolute_error, approx, reach);
        hits ^= uint64_t{found == CELLS_FAR} << s;
        uncertain ^= uint64_t{found != CELLS_UNCERTAIN} << s;
    }
    for (int w = 0; w < 2; w++) {
        chunk.hits[w] = static_cast<uint32_t>(hits >> 32 * w);
        chunk.certain[w] = ~static_cast<uint32_t>(uncertain >> 32 * w);
    }
    return uncertain;
}

/* Returns the hits that remain after the exact test of the uncertain ones.
 *
 * This takes most of the registers, so the caller saves its own in local memory. Unless the address
 * of that copy comes here, the compiler undoes it, and spills them for the whole search. */
static __device__ __noinline__ uint2 test_exactly(const cells_search_job &job, row_and_chunk chunk,
                                                  void *saved)
{
    asm volatile("" : : "l"(saved) : "memory");
    uint64_t hits = uint64_t{chunk.hits[1]} << 32 | chunk.hits[0];
    const uint64_t certain = uint64_t{chunk.certain[1]} << 32 | chunk.certain[0];
    for (uint64_t rest = hits & ~certain; rest; rest &= rest - 1) {
        float approx[3];
        const uint32_t s = __ffsll(static_cast<long long>(rest)) - 1;
        const int32_t j = chunk.read(s, approx);
        const float reach = chunk.reach(job.grid, cells_is_tree(&job.grid), s);
        hits ^= uint64_t{!cells_is_listed(&job, chunk.absolute_error, chunk.k, j, approx, reach)}
                << s;
    }
    return {static_cast<uint32_t>(hits), static_cast<uint32_t>(hits >> 32)};
}

} // namespace cells_cuda::search

#endif
