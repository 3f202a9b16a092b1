/* What a searching warp holds, and the constants of the search. */
#ifndef CELLS_CUDA_SEARCH_WARP_STATE_CUH
#define CELLS_CUDA_SEARCH_WARP_STATE_CUH

#include "kernels/common/search.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/device/warp.cuh"

#include <cuda/ptx>

namespace search
{

/* Warps on a multiprocessor: caps the registers where shared memory does. */
constexpr int WARPS = 24, WARPS_WITH_RADII = 20;
/* Candidates in a test, which gives each row two words of hits. The ring of staged ones holds
 * the next test's too. */
constexpr int CHUNK = 64, RING = 2 * CHUNK;
/* Leaves that are listed before their points are loaded. */
constexpr int MOST_LEAVES = 48;
/* A longer run is taken in slices, between which a hopeless search can stop. */
constexpr int SLICE = 4096;
/* See cells_tile_width. A group costs a warp more than it does a CPU, so they are wider here. */
constexpr float GROUP_REACHES = 24;
/* Bytes of shared memory: for a warp's hits, and for all that it holds. */
constexpr int LEAST_POOL = 2048, MOST_SHARED = 32768;
/* What CUDA takes of it for each block, and the unit in which it hands it out. */
constexpr int RESERVED_SHARED = 1024, SHARED_UNIT = 128;
/* The pool takes the mean tile's hits and so many standard deviations more. A tile that has still
 * more must search twice, or if it knows where its rows go only write some early. */
constexpr double SPREADS = 3.5, SPREADS_IF_PLACED = 1;
/* A tile that takes so many times the mean holds up those that wait for its size for longer than a
 * second pass takes. All after it wait, or with a common width only the few that outgrow it. */
constexpr int IRREGULAR = 3, IRREGULAR_WITH_WIDTH = 32;
/* For that, what a tile takes besides its candidates, in candidates. */
constexpr int TILE_OVERHEAD = 512;
/* The tiles sampled for a common width. Of the others, about one in so many outgrows it. */
constexpr int PILOTS = 64;
/* The widest common width, which bounds what an unlucky sample can waste. */
constexpr int MOST_WIDTH = 1024;
/* Between two looks at what other tiles post, which would take the working warps' turns. */
constexpr unsigned PAUSE_NS = 400;
/* A Hilbert curve ends in an object's outskirts, whose tiles are the slowest. Where the order is
 * free, the last tiles go first: one in so many. */
constexpr int LAST_GO_FIRST = 16;
/* One tile in so many gives hints to the next search. */
constexpr int HINT_STEP = 7;
/* A tile with this many candidates looks now and then whether the list is hopeless. */
constexpr int HEAVY_TILE = 4096;

/* What a kernel is compiled for. A row's own radius counts as the larger of it and 0. */
enum radii_use {
    NO_RADII,
    LARGER_RADIUS,
    SUM_OF_RADII
};

/* A kernel parameter, and so costs no registers. */
struct tile_setting {
    uint32_t pool_end;
    uint32_t points;                 /* of the grid; one more may be read */
    int32_t reach, group_width;      /* with one cutoff */
    float per_step[3], per_cells[3]; /* inverses of the frame's; 0 for no step */
    uint32_t details;                /* entries are written with them, as they are found */
    uint32_t each_matters;           /* every hit needs a closer look */
    uint32_t zero;                   /* which the compiler does not know */
};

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
namespace memory
{
/* The staged candidates' x, y, z and squared length. */
constexpr uint32_t STAGED = 0;
/* Their radii, or with a cutoff the runs that they come from: one for each lane, and one more. */
constexpr uint32_t RADII = STAGED + RING * sizeof(float4), RUNS = RADII;
/* How far the look-ups have come. */
constexpr uint32_t WALK = RUNS + 33 * 16;
/* The candidates' indices grow from its start, and the hit words from its end. */
constexpr uint32_t POOL = WALK + 48;
/* With radii, the list of leaves follows the pool. */
constexpr uint32_t LEAF_BYTES = 4 * (MOST_LEAVES + 4);
} // namespace memory

/* Volatile, or the compiler works out all that follows from it at the start, and spills that. */
__device__ inline int lane_number()
{
    int lane;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(lane));
    __builtin_assume(lane >= 0 && lane < 32);
    return lane;
}

__device__ inline uint32_t window_address(uint32_t address)
{
    return static_cast<uint32_t>(__cvta_generic_to_shared(&shared_at<char>(address)));
}

/* Predicated, where the compiler would branch. */
template <typename T>
__device__ inline void store_if(bool condition, uint32_t address, T value)
{
    static_assert(sizeof value == 4 || sizeof value == 16);
    uint32_t w[4] = {};
    memcpy(w, &value, sizeof value);
    if (sizeof value == 4)
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.b32 [%1], %2; }" ::"r"(
                         uint32_t{condition}),
                     "r"(window_address(address)), "r"(w[0])
                     : "memory");
    else
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.v4.b32 [%1], {%2, %3, %4, %5}; }" ::
                "r"(uint32_t{condition}),
            "r"(window_address(address)), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
            : "memory");
}

/* Where a row goes, and for how many entries. A room of 0 says that this is not yet known. */
struct destination {
    int64_t offset, room;
};

/* The same while a search runs. It is seldom needed then, and so should not take registers. */
struct kept_destination {
    volatile int64_t offset, room;

    __device__ void keep(destination to)
    {
        offset = to.offset, room = to.room;
    }

    __device__ operator destination() const
    {
        return {offset, room};
    }
};

} // namespace search

#endif
