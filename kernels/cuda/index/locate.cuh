/* Locating a point in the grid frame. That is done once for its key and again for the point itself,
 * which costs less than storing the point and loading it. */
#ifndef CELLS_CUDA_INDEX_LOCATE_CUH
#define CELLS_CUDA_INDEX_LOCATE_CUH

#include "kernels/common/binning.h"
#include "kernels/cuda/device/launch.cuh"

/* A thread has the loads of so many points in flight at once. */
constexpr int ITEMS_PER_THREAD = 4;

/* A plain job has positions, perhaps types, and a cell table with 32-bit keys. Its kernels are
 * compiled for one type `Real` of position, and without the other cases. With void for that type, a
 * kernel does any job. */
template <typename Real>
struct locator {
    static constexpr bool PLAIN = !std::is_void_v<Real>;

    cells_make_keys_job job;
    cells_centre centres[ITEMS_PER_THREAD];
    double block[3] = {};

    __device__ explicit locator(const cells_make_keys_job &given) : job(given)
    {
        if constexpr (PLAIN) {
            job.point_set = {job.point_set.positions};
            job.point_set.positions.type = sizeof(Real) == 4 ? CELLS_F32 : CELLS_F64;
            job.type_count = job.curve_bits = job.blocks.numbers = 0;
            job.hide_passive = false;
            job.key_bytes = 4;
        }
    }

    /* Starts to load point k, as the thread's item i. */
    __device__ void load(int i, int32_t k)
    {
        __builtin_assume(k >= 0);
        if (PLAIN)
            centres[i] = cells_centre_of(&job.point_set, k);
    }

    /* Locates that point, and sets `block`. With `bounds`, it also checks it and raises them. */
    __device__ cells_point locate(int i, int32_t k, double *bounds)
    {
        double x[3], along[3], unused[CELLS_BOUNDS] = {};
        if (!PLAIN)
            return cells_bin_point(&job, k, block, bounds ? bounds : unused);
        const double size = cells_from_origin(&job.frame, &centres[i], x);
        if (bounds && !(size < CELLS_LARGEST_SIZE))
            cells_note_fault(&job, CELLS_FAULT_POSITION, k);
        if (bounds)
            bounds[CELLS_BOUND_SIZE] = cells_larger(size, bounds[CELLS_BOUND_SIZE]);
        cells_rotate_and_bound(&job.frame, x, along, bounds);
        return cells_locate(&job.frame, along[0], along[1], along[2]);
    }

    __device__ int4 as_stored(const cells_point &p, int32_t k) const
    {
        return {cells_is_hidden(&job, k) ? CELLS_NOWHERE : p.at[0], p.at[1], p.at[2], k};
    }
};

static inline bool is_plain(const cells_make_keys_job &job)
{
    const cells_point_set &set = job.point_set;
    return !set.active && !set.images && !set.radii.data && !job.curve_bits && job.key_bytes == 4 &&
           !cells_is_stretched(&job);
}

/* Returns that one of a kernel's three instances which suits the job. */
template <typename Kernel>
static Kernel instance_for(const cells_make_keys_job &job, Kernel any, Kernel floats,
                           Kernel doubles)
{
    if (!is_plain(job))
        return any;
    return job.point_set.positions.type == CELLS_F32 ? floats : doubles;
}

#endif
