/* Looking up the type matrix for a lane's four rows of a product and one candidate.
 *
 * With few types, the tile copies its rows' entries to shared memory, so that one load serves all
 * four. With more, it keeps only where its rows start in the matrix. */
#ifndef CELLS_CUDA_SEARCH_TYPES_CUH
#define CELLS_CUDA_SEARCH_TYPES_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

/* Each type has a float for each row. The gap puts the types of one load into different banks. */
constexpr uint32_t TYPE_PITCH = 32 * sizeof(float) + 32;

__host__ __device__ inline bool has_few_types(const cells_grid &grid)
{
    return grid.type_count <= MOST_SHARED_TYPES;
}

inline uint32_t type_table_bytes(const cells_grid &grid)
{
    return has_few_types(grid) ? grid.type_count * TYPE_PITCH : TYPE_PITCH;
}

__device__ inline const int32_t *type_address(const cells_point_set &set, uint32_t i)
{
    const uint64_t offset = uint64_t{i} * static_cast<uint32_t>(set.types.stride);
    return reinterpret_cast<const int32_t *>(static_cast<const char *>(set.types.data) + offset);
}

__device__ inline int32_t type_at(const cells_point_set &set, uint32_t i)
{
    return __ldg(type_address(set, i));
}

/* Returns where the type of row k starts in the matrix. */
__device__ inline uint32_t matrix_row_of(const cells_search_job &job, int32_t k)
{
    const int32_t i = job.centres.active ? job.centres.active[k] : k;
    return type_at(job.centres, i) * job.grid.type_count;
}

/* Fills the tile's table. The lane has row k. */
__device__ inline void fill_type_table(const cells_search_job &job, const tile_settings &settings,
                                       int32_t k)
{
    const uint32_t own = settings.type_table + 16 * (lane_number() % 8) + 4 * (lane_number() / 8);
    const uint32_t start = matrix_row_of(job, k);
    if (!has_few_types(job.grid))
        shared_at<uint32_t>(own) = start;
#pragma unroll 4
    for (int type = 0; has_few_types(job.grid) && type < job.grid.type_count; type++)
        shared_at<float>(own + TYPE_PITCH * type) = __ldg(job.type_squares + start + type);
}

/* Each lookup takes what its `key` made of a candidate's type. */
struct shared_type_lookup {
    uint32_t rows;

    __device__ shared_type_lookup(const cells_search_job &, const tile_settings &settings)
        : rows(settings.type_table + 16 * (lane_number() / 4))
    {
    }

    __device__ static uint32_t key(int32_t type)
    {
        return TYPE_PITCH * type;
    }

    __device__ float4 operator()(uint32_t key) const
    {
        return shared_at<float4>(rows + key);
    }
};

struct global_type_lookup {
    const float *matrix;
    uint4 starts;

    __device__ global_type_lookup(const cells_search_job &job, const tile_settings &settings)
        : matrix(job.type_squares),
          starts(shared_at<uint4>(settings.type_table + 16 * (lane_number() / 4)))
    {
    }

    __device__ static uint32_t key(int32_t type)
    {
        return type;
    }

    __device__ float4 operator()(uint32_t type) const
    {
        return {__ldg(matrix + (starts.x + type)), __ldg(matrix + (starts.y + type)),
                __ldg(matrix + (starts.z + type)), __ldg(matrix + (starts.w + type))};
    }
};

} // namespace cells_cuda::search

#endif
