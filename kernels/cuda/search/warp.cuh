/* What a searching warp holds, and the constants of the search. */
#ifndef CELLS_CUDA_SEARCH_WARP_CUH
#define CELLS_CUDA_SEARCH_WARP_CUH

#include "kernels/common/search.h"
#include "kernels/cuda/launch.cuh"

#include <cuda/ptx>

namespace search
{

constexpr unsigned ALL_LANES = ~0U;
/* Warps on a multiprocessor: caps the registers where shared memory does. */
constexpr int WARPS = 20, WARPS_WITH_RADII = 16;
/* Loads of 32 points in flight at once: a typical run in one go. */
constexpr int LOADS = 3;
/* Candidates in a test, which gives each row two words of hits. */
constexpr int CHUNK = 64;
constexpr int STAGE = CHUNK + 32 * LOADS;
/* Candidates whose hits a warp can hold. With more it writes some early, or if it does not yet know
 * where, searches twice. */
constexpr int LEAST_CAPACITY = 256, MOST_CAPACITY = 2560;
/* With no more tiles than this on a multiprocessor, so much capacity costs no occupancy. */
constexpr int FEW_TILES = 14, FREE_CAPACITY = 1024;
/* Past this many times the mean, one tile's candidates would hold up the tiles that wait for its
 * size: all after it, or with a common width only the few that outgrow it. */
constexpr int IRREGULAR = 4, IRREGULAR_WITH_WIDTH = 64;
/* The tiles sampled for a common width. Of the others, about one in so many outgrows it. */
constexpr int PILOTS = 64;
/* The widest common width, which bounds what an unlucky sample can waste. */
constexpr int MOST_WIDTH = 1024;
/* Between two looks at the ledger, which would otherwise take the working warps' turns. */
constexpr unsigned PAUSE_NS = 400;
/* One tile in so many gives hints to the next search. */
constexpr int HINT_STEP = 7;
/* A tile with this many candidates looks now and then whether the list is hopeless. */
constexpr int HEAVY_TILE = 4096;

/* Shared memory is addressed in bytes, which keeps addresses in one register. */
template <typename T>
__device__ inline T &shared_at(uint32_t address)
{
    extern __shared__ __align__(16) char shared[];
    return *reinterpret_cast<T *>(shared + address);
}

/* The hits of one row among 32 candidates. A row keeps only the words that have any. */
struct alignas(8) hit_word {
    uint32_t bits;
    uint32_t indices; /* the address of those candidates' */
};

/* Between a lane's consecutive hit words. */
constexpr uint32_t WORD_STEP = 32 * sizeof(hit_word);

/* The addresses of a warp's arrays. */
template <bool RADII>
struct warp_memory {
    /* The staged candidates' x, y, z and squared length, and their radii. */
    static constexpr uint32_t STAGED = 0, RADII_AT = STAGED + STAGE * sizeof(float4);
    /* Of the candidates tested so far, and then of the staged ones. */
    static constexpr uint32_t INDICES = RADII_AT + (RADII ? STAGE * sizeof(float) : 0);

    __host__ __device__ static uint32_t words(int capacity)
    {
        return INDICES + (capacity + STAGE) * sizeof(int32_t);
    }

    __host__ __device__ static uint32_t bytes(int capacity)
    {
        return words(capacity) + capacity / 32 * WORD_STEP;
    }
};

__device__ inline int lane_number()
{
    __builtin_assume(threadIdx.x < 32);
    return static_cast<int>(threadIdx.x);
}

__device__ inline unsigned lanes_before()
{
    return cuda::ptx::get_sreg_lanemask_lt();
}

__device__ inline uint32_t window_address(uint32_t address)
{
    return static_cast<uint32_t>(__cvta_generic_to_shared(&shared_at<char>(address)));
}

/* Predicated, where the compiler would branch. */
__device__ inline void store_if(bool condition, uint32_t address, int32_t value)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.b32 [%1], %2; }" ::"r"(
                     uint32_t{condition}),
                 "r"(window_address(address)), "r"(value)
                 : "memory");
}

__device__ inline void store_if(bool condition, uint32_t address, float4 value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.v4.f32 [%1], {%2, %3, %4, %5}; }" ::"r"(
            uint32_t{condition}),
        "r"(window_address(address)), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w)
        : "memory");
}

__device__ inline float reciprocal(float value)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

/* Where a row goes, and for how many entries. A room of 0 says that this is not yet known. */
struct destination {
    int64_t offset;
    int32_t room;
};

/* A lane's own row, and the hits that it has yet to write. */
struct row {
    cells_point point;
    float radius;
    destination to;
    int32_t count, written;
    uint32_t words, next_word;
};

} // namespace search

#endif
