/* What a searching warp holds: its settings, and its arrays in shared memory. */
#ifndef CELLS_CUDA_SEARCH_WARP_MEMORY_CUH
#define CELLS_CUDA_SEARCH_WARP_MEMORY_CUH

#include "kernels/common/search.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/prefetch.cuh"
#include "kernels/cuda/device/relaxed.cuh"
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/search/ids.cuh"
#include "kernels/cuda/search/images.cuh"
#include "kernels/cuda/search/tuning.cuh"

namespace cells_cuda::search
{

/* A kernel is compiled for one of these. A row's own radius counts as the larger of it and 0. */
enum radii_use {
    NO_RADII,
    LARGER_RADIUS,
    SUM_OF_RADII
};

/* A kernel is also compiled for a set of these options, so that it spends no registers on others.
 */
enum option {
    FEW_TYPES = 1, /* With both kinds of types, the kernel chooses at run time. */
    MANY_TYPES = 2,
    EXCLUSIONS = 4,
    LABELS = EXCLUSIONS | 8, /* Candidates may also be omitted for other reasons, or carry tags. */
    BLOCKS = 16 /* The points lie in blocks. Such a kernel tells at run time if there are types. */
};

/* The settings are a kernel parameter, and so cost no registers. */
struct tile_settings {
    uint32_t pool_end;
    uint32_t points;                 /* The grid has so many, and one more may be read. */
    int32_t reach, subtile_width;    /* These two are for a cell table. */
    float per_step[3], per_cells[3]; /* These invert the frame's, and are 0 where it has no step. */
    uint32_t check_each;             /* Every hit needs the exact test. */
    /* This is always 0, but is passed at run time so that the compiler cannot drop the dependence
     * on the loads that it masks. */
    uint32_t zero;

    /* Only the kernels with options read the rest. */
    image_tags tags;
    id_reader ids;
    uint32_t exclusion_stride;
    float type_reach;    /* The largest r of the type matrix is this, in fixed point. */
    uint32_t type_table; /* This is the address of the tile's share of that matrix. */
    uint32_t buckets;    /* The table of exclusions has so many, or is not needed. */
    uint32_t fingerprints, slot_values; /* These are the addresses of its two arrays. */
};

/* Shared memory is addressed in bytes, which keeps an address in one register. */
template <typename T>
__device__ inline T &shared_at(uint32_t address)
{
    extern __shared__ __align__(16) char shared[];
    return *reinterpret_cast<T *>(shared + address);
}

/* A hit word has the hits of one row among 32 candidates. A row keeps only those that have any. */
struct alignas(8) hit_word {
    uint32_t bits;
    uint32_t indices; /* This is the address of those candidates' indices. */
};

/* A lane's consecutive hit words lie so many bytes apart. */
constexpr uint32_t WORD_STEP = 32 * sizeof(hit_word);

/* These are the addresses of a warp's arrays. */
namespace memory
{
/* The ring holds the x, y, z and squared length of each gathered candidate. */
constexpr uint32_t CANDIDATES = 0;
/* With a tree their radii follow. With a table the ranges do: one for each lane, and one more. */
constexpr uint32_t RADII = CANDIDATES + RING * sizeof(float4), RANGES = RADII;
/* The progress of the walk through the stencil comes next. */
constexpr uint32_t WALK = RANGES + 33 * 16;
/* The candidates' indices grow from the start of the pool, and the hit words from its end. */
constexpr uint32_t POOL = WALK + 48;
/* With a tree, the list of leaves follows the pool. The tables of the options come last. */
constexpr uint32_t LEAF_BYTES = 4 * (MOST_LEAVES + 4);
} // namespace memory

/* The read is volatile, or the compiler would work out all that follows from the lane's number at
 * the start, and spill that. */
__device__ inline int lane_number()
{
    int lane;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(lane));
    __builtin_assume(lane >= 0 && lane < 32);
    return lane;
}

__device__ inline uint32_t ptx_address(uint32_t address)
{
    return static_cast<uint32_t>(__cvta_generic_to_shared(&shared_at<char>(address)));
}

/* The store is predicated, where the compiler would branch. */
template <typename T>
__device__ inline void store_if(bool condition, uint32_t address, T value)
{
    static_assert(sizeof value == 4 || sizeof value == 16);
    uint32_t w[4] = {};
    memcpy(w, &value, sizeof value);
    if (sizeof value == 4)
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.b32 [%1], %2; }" ::"r"(
                         uint32_t{condition}),
                     "r"(ptx_address(address)), "r"(w[0])
                     : "memory");
    else
        asm volatile(
            "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.v4.b32 [%1], {%2, %3, %4, %5}; }" ::
                "r"(uint32_t{condition}),
            "r"(ptx_address(address)), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
            : "memory");
}

/* A destination is a row's first slot, and how many entries may go there. A capacity of 0 says that
 * none may, or not yet. */
struct destination {
    int64_t offset, capacity;
};

/* A search seldom needs its destination, so this copy is volatile to keep it out of the registers.
 */
struct stored_destination {
    volatile int64_t offset, capacity;

    __device__ void store(destination to)
    {
        offset = to.offset, capacity = to.capacity;
    }

    __device__ operator destination() const
    {
        return {offset, capacity};
    }
};

} // namespace cells_cuda::search

#endif
