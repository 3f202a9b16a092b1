/* The tests of a batch's search. A warp meets a block of 32 candidates at a time, one in each lane,
 * and tests the block in float once for each image of the window. Up to 32 images are listed at a
 * time, and a lane's result has a bit for each. */
#ifndef CELLS_CUDA_EXPORT_BATCH_FILTER_CUH
#define CELLS_CUDA_EXPORT_BATCH_FILTER_CUH

#include "kernels/common/batch.h"
#include "kernels/cuda/export/queue.cuh"

namespace cells_cuda::exporting
{

/* Returns the pair of centre i and the image of particle j that has this code, with its shift. */
__device__ __forceinline__ cells_pair pair_at(const cells_search_batch_job &job,
                                              const cells_batch_system &system, int32_t i,
                                              int32_t j, uint32_t code)
{
    const cells_fine_point centre = job.centres.fine[i];
    int64_t starts[3];
    for (int a = 0; a < 3; a++)
        starts[a] = cells_window_start(&system, &centre, a);
    cells_pair pair = {j, {}, {}, 0};
    cells_shift_of_image(&job.index, &system, starts, code, &pair);
    return pair;
}

/* This lies in shared memory, and holds what a warp's rows of one system share. */
struct batch_filter {
    struct alignas(16) image {
        float offset[3]; /* This is that of cells_image_offset. */
        uint32_t code;
    };

    image images[32];
    alignas(16) float steps[6]; /* This is the lattice's triangle, for fractions in fixed point. */
    float middle, band;         /* A square within `band` of `middle` is uncertain. */
    unsigned own_images;        /* A row may list these images of its own particle. */

    /* Lists the window's images from number `first` on. */
    __device__ __forceinline__ void prepare(const cells_search_batch_job &job,
                                            const cells_batch_system &system, int32_t first)
    {
        const int lane = threadIdx.x % 32;
        image made = {{0, 0, 0}, cells_image_code(&system, first + lane)};
        cells_image_offset(&system, made.code, made.offset);
        const unsigned own = __ballot_sync(
            ALL_LANES, cells_may_list_image(&job, 0, 0, made.code, cells_own_image(&system)));
        __syncwarp();
        images[lane] = made;
        if (lane == 0) {
            own_images = own;
            for (int a = 0; a < 3; a++)
                for (int c = 0; c <= a; c++)
                    steps[a * (a + 1) / 2 + c] = system.lattice[a][c] * 0x1p-32F;
            cells_uncertain_band(&system, &middle, &band);
        }
        __syncwarp();
    }

    /* Returns by how much the squared distance of image n exceeds `middle`. */
    __device__ __forceinline__ float excess_of(const float d[3], int n) const
    {
        const image of = images[n];
        float excess = -middle;
        for (int c = 0; c < 3; c++)
            excess = fmaf(d[c] + of.offset[c], d[c] + of.offset[c], excess);
        return excess;
    }
};

/* Does as the loop of test_block, but gives the uncertain pairs the exact test. */
__device__ __noinline__ unsigned test_exactly(const cells_search_batch_job &job,
                                              const batch_filter &filter, int listed, int32_t i,
                                              int32_t j, float dx, float dy, float dz)
{
    const cells_batch_system &system = job.index.systems[job.centres.kept[i].system];
    const float d[3] = {dx, dy, dz};
    unsigned hits = 0;
    for (int n = 0; n < listed; n++) {
        const float excess = filter.excess_of(d, n);
        bool hit = excess < 0;
        if (fabsf(excess) < filter.band) {
            cells_pair pair = pair_at(job, system, i, j, filter.images[n].code);
            hit = cells_is_batch_pair(&job, &system, i, &pair);
        }
        hits |= unsigned{hit} << n;
    }
    return hits;
}

struct batch_centre {
    int32_t i;
    uint32_t biases[3]; /* These turn a candidate's fractions into signed distances. */
};

/* Tests the particle at place `at` of the cell order, unless that is `end` or more. */
__device__ __forceinline__ unsigned test_block(const cells_search_batch_job &job,
                                               const batch_filter &filter, int listed,
                                               const batch_centre &centre, int32_t at, int32_t end)
{
    const int32_t place = min(at, end - 1), j = job.index.order[place];
    float f[3];
    for (int a = 0; a < 3; a++)
        f[a] = static_cast<float>(
            static_cast<int32_t>(job.index.fractions[a][place] + centre.biases[a]));
    const float *steps = filter.steps;
    const float d[3] = {fmaf(f[0], steps[0], fmaf(f[1], steps[1], f[2] * steps[3])),
                        fmaf(f[1], steps[2], f[2] * steps[4]), f[2] * steps[5]};
    unsigned hits = 0;
    float closest = INFINITY;
#pragma unroll 1
    for (int n = listed - 1; n >= 0; n--) {
        const float excess = filter.excess_of(d, n);
        closest = fminf(closest, fabsf(excess));
        hits = __funnelshift_l(__float_as_uint(excess), hits, 1);
    }
    if (__any_sync(ALL_LANES, closest < filter.band))
        hits = test_exactly(job, filter, listed, centre.i, j, d[0], d[1], d[2]);
    hits &= j == centre.i ? filter.own_images : ALL_LANES;
    return at < end && j >= (job.half ? centre.i : 0) ? hits : 0;
}

} // namespace cells_cuda::exporting

#endif
