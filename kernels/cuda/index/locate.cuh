/* Placing one subject in the frame. It is done once for the key and again for the point, which
 * costs less than a trip through memory for the point. */
#ifndef CELLS_CUDA_INDEX_LOCATE_CUH
#define CELLS_CUDA_INDEX_LOCATE_CUH

#include "kernels/common/binning.h"
#include "kernels/cuda/device/launch.cuh"

/* Subjects that a thread has in hand at once. */
constexpr int ITEMS = 4;

/* The plain job is of positions alone, in cells. Its kernels are compiled for one type `Real` and
 * without the rest, and send for all their items at once. With void for the type, a kernel does any
 * job. */
template <typename Real>
struct placer {
    static constexpr bool PLAIN = !std::is_void_v<Real>;

    cells_make_keys_job job;
    cells_centre centres[ITEMS];

    __device__ explicit placer(const cells_make_keys_job &given) : job(given)
    {
        if constexpr (PLAIN) {
            job.point_set = {job.point_set.positions};
            job.point_set.positions.type = sizeof(Real) == 4 ? CELLS_F32 : CELLS_F64;
            job.type_count = job.curve_bits = 0;
            job.hide_passive = false;
            job.key_bytes = 4;
        }
    }

    /* Sends for subject k, as the thread's item i. */
    __device__ void fetch(int i, int32_t k)
    {
        __builtin_assume(k >= 0);
        if (PLAIN)
            centres[i] = cells_centre_of(&job.point_set, k);
    }

    /* Finds where that lies in the frame. With `bounds`, checks it and raises them. */
    __device__ cells_point place(int i, int32_t k, double *bounds) const
    {
        double x[3], along[3], unused[CELLS_BOUNDS] = {};
        if (PLAIN) {
            const double size = cells_from_origin(&job.frame, &centres[i], x);
            if (bounds && !(size < CELLS_HUGE))
                cells_note_fault(&job, CELLS_FAULT_POSITION, k);
            if (bounds)
                bounds[CELLS_BOUND_SIZE] = cells_larger(size, bounds[CELLS_BOUND_SIZE]);
        } else {
            cells_read_point(&job, k, x, bounds ? bounds : unused);
        }
        for (int a = 0; a < 3; a++)
            along[a] = cells_on_axis(&job.frame, x[0], x[1], x[2], a);
        for (int a = 0; a < 3 && bounds; a++) {
            bounds[CELLS_BOUND_HIGH + a] = cells_larger(along[a], bounds[CELLS_BOUND_HIGH + a]);
            bounds[CELLS_BOUND_LOW + a] = cells_larger(-along[a], bounds[CELLS_BOUND_LOW + a]);
        }
        return cells_locate(&job.frame, along[0], along[1], along[2]);
    }

    __device__ int4 as_stored(const cells_point &p, int32_t k) const
    {
        return {cells_is_hidden(&job, k) ? CELLS_NOWHERE : p.at[0], p.at[1], p.at[2], k};
    }
};

static inline bool is_plain(const cells_make_keys_job &job)
{
    return cells_has_positions_alone(&job.point_set) && !job.curve_bits && job.key_bytes == 4;
}

/* Of a kernel's three forms, the one that suits the job. */
template <typename Kernel>
static Kernel form_for(const cells_make_keys_job &job, Kernel any, Kernel floats, Kernel doubles)
{
    if (!is_plain(job))
        return any;
    return job.point_set.positions.type == CELLS_F32 ? floats : doubles;
}

/* With `counts`, keeps no keys, but counts the point_set of each and chains them: `heads` gets the
 * last, and `job->keys` for each subject the one before. A chain ends only by its count. */
cells_status cells_cuda_make_and_count_keys(cells_context *ctx, const cells_make_keys_job *job,
                                            int32_t *counts, int32_t *heads);

#endif
