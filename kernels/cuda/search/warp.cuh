/* What a searching warp holds, and the constants of the search. */
#ifndef CELLS_CUDA_SEARCH_WARP_CUH
#define CELLS_CUDA_SEARCH_WARP_CUH

#include "kernels/common/search.h"
#include "kernels/cuda/launch.cuh"

namespace search
{

constexpr unsigned ALL_LANES = ~0U;
constexpr int WARPS = 2; /* in a block; they never wait for each other */
constexpr int LEAST_BLOCKS =
    10;                   /* on a multiprocessor: caps the registers where shared memory does */
constexpr int LOADS = 3;  /* of 32 points, in flight at once: a typical run in one go */
constexpr int CHUNK = 64; /* candidates in a test, which gives each row two words of hits */
constexpr int STAGE = CHUNK + 32 * LOADS;
/* Candidates whose hits a warp can hold. With more it must search twice, first for its counts. */
constexpr int LEAST_CAPACITY = 256, MOST_CAPACITY = 2560;
/* Past this many times the mean, one tile's candidates would hold up all the tiles after it. */
constexpr int IRREGULAR = 4;

/* The hits of one row among 32 candidates, the first of which is `found[first]`. */
struct alignas(8) hit_word {
    uint32_t bits;
    int32_t first;
};

struct warp_memory {
    float4 staged[STAGE]; /* x, y, z, and the squared length or the radius */
    uint4 exchange[32];
    /* Then `capacity` indices of candidates, and for each lane `capacity / 32` hit words. */
};

__host__ __device__ constexpr size_t bytes_per_warp(int capacity)
{
    return sizeof(warp_memory) + static_cast<size_t>(capacity) * (4 + sizeof(hit_word));
}

__device__ inline int lane_number()
{
    return static_cast<int>(threadIdx.x % 32);
}

/* A lane's own row, and the hits that it has yet to write. */
struct row {
    cells_point point;
    float radius;
    int32_t count, written;
    int64_t offset;
    hit_word *words, *next_word; /* a lane's are 32 apart */
};

} // namespace search

#endif
