/* A closer look at hits, one by one. It is rare, so it stays out of line. */
#ifndef CELLS_CUDA_SEARCH_EXACT_CUH
#define CELLS_CUDA_SEARCH_EXACT_CUH

#include "kernels/cuda/search/emit.cuh"

namespace search
{

/* A chunk of staged candidates, as row k sees it. */
struct sighting {
    int32_t k;
    uint32_t staged, radii, indices;
    float3 from;
    float radius, absolute_error;
    uint32_t hits[2], sure[2];
    destination details; /* what remains of the row */

    /* Gives the index of candidate s, and sets where it is. */
    __device__ int32_t look_at(uint32_t s, float vector[3]) const
    {
        const float4 c = shared_at<float4>(staged + 16 * s);
        vector[0] = c.x - from.x, vector[1] = c.y - from.y, vector[2] = c.z - from.z;
        return shared_at<int32_t>(indices + 4 * s);
    }

    __device__ float reach(const cells_grid &grid, bool with_radii, uint32_t s) const
    {
        return with_radii ? cells_reach(&grid, radius, shared_at<float>(radii + 4 * s)) : grid.base;
    }
};

/* Plain floats settle most of what the tensor cores left open. Tells whether any of it remains. */
template <radii_use RADII>
__device__ inline bool judge_again(const cells_grid &grid, sighting &seen)
{
    uint64_t hits = uint64_t{seen.hits[1]} << 32 | seen.hits[0];
    uint64_t doubts = hits & ~(uint64_t{seen.sure[1]} << 32 | seen.sure[0]);
    for (uint64_t rest = doubts; rest; rest &= rest - 1) {
        float vector[3];
        const uint32_t s = __ffsll(static_cast<long long>(rest)) - 1;
        seen.look_at(s, vector);
        const cells_class verdict =
            cells_classify(&grid, seen.absolute_error, vector, seen.reach(grid, RADII, s));
        hits ^= uint64_t{verdict == CELLS_FAR} << s;
        doubts ^= uint64_t{verdict != CELLS_UNCERTAIN} << s;
    }
    for (int w = 0; w < 2; w++) {
        seen.hits[w] = static_cast<uint32_t>(hits >> 32 * w);
        seen.sure[w] = ~static_cast<uint32_t>(doubts >> 32 * w);
    }
    return doubts;
}

/* Takes out of a word of hits those among `doubts` that the row does not list. */
__device__ inline uint32_t refine(const cells_search_job &job, const sighting &seen, int word,
                                  uint32_t hits, uint32_t doubts)
{
    while (doubts) {
        float vector[3];
        const uint32_t bit = pop_bit(doubts), s = 32 * word + bit;
        const int32_t j = seen.look_at(s, vector);
        const float reach = seen.reach(job.grid, job.grid.levels, s);
        hits ^=
            cells_is_listed(&job, seen.absolute_error, seen.k, j, vector, reach) ? 0 : 1U << bit;
    }
    return hits;
}

__device__ inline void write_details(const cells_search_job &job, sighting &seen, int word,
                                     uint32_t hits)
{
    const cells_centre centre = cells_centre_of(&job.centres, seen.k);
    for (destination &to = seen.details; hits && to.room > 0;
         to.offset += job.rows.stride, to.room--) {
        float vector[3];
        const int32_t j = seen.look_at(32 * word + pop_bit(hits), vector);
        cells_write_pair(&job, &centre, j, vector, to.offset);
    }
}

/* Gives the hits that stand, and writes any details of them.
 *
 * This takes most of the registers, so the caller sets its own `aside` in local memory. Unless
 * their address comes here, the compiler undoes that, and spills them for the whole search. */
static __device__ __noinline__ uint2 look_closer(const cells_search_job &job, sighting seen,
                                                 void *aside)
{
    asm volatile("" : : "l"(aside) : "memory");
    uint2 standing = {};
#pragma unroll 1
    for (int w = 0; w < 2; w++) {
        const uint32_t found = w ? seen.hits[1] : seen.hits[0],
                       sure = w ? seen.sure[1] : seen.sure[0];
        const uint32_t hits =
            refine(job, seen, w, found, cells_checks_each_hit(&job) ? found : found & ~sure);
        if (hits && cells_has_geometry(&job.rows))
            write_details(job, seen, w, hits);
        standing = {standing.y, hits};
    }
    return standing;
}

} // namespace search

#endif
