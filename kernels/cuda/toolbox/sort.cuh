/* What the three sorts share: counting for the shortest jobs, a radix sort in one launch for those
 * that fit in shared memory, and one that sweeps through memory for any other. */
#ifndef CELLS_CUDA_TOOLBOX_SORT_CUH
#define CELLS_CUDA_TOOLBOX_SORT_CUH

#include "kernels/cuda/device/cooperative.cuh"
#include "kernels/cuda/device/warp.cuh"

struct sort_pass {
    const void *keys, *values;         /* no values: each pair's index */
    void *sorted_keys, *sorted_values; /* no values: the keys are alone */
    uint32_t count;
    int shift, bits;
};

/* A job as one pass over all its bits. */
static inline sort_pass whole_job(const cells_sort_job *job)
{
    const int bits = job->end_bit - job->begin_bit;
    return {job->keys,
            job->value_bytes ? job->values : nullptr,
            job->sorted_keys,
            job->value_bytes ? job->sorted_values : nullptr,
            static_cast<uint32_t>(job->count),
            bits ? job->begin_bit : 0,
            bits};
}

template <typename Key>
__device__ __forceinline__ unsigned digit_of(const sort_pass &pass, Key key)
{
    return static_cast<unsigned>(key >> pass.shift) & ((1u << pass.bits) - 1);
}

/* Returns `sort(Key{}, Value{})` for the job's widths. Keys alone go with 4-byte values. */
template <typename Sort>
static cells_status with_widths(const cells_sort_job *job, Sort sort)
{
    if (job->key_bytes == 4)
        return job->value_bytes == 8 ? sort(uint32_t{}, uint64_t{}) : sort(uint32_t{}, uint32_t{});
    return job->value_bytes == 8 ? sort(uint64_t{}, uint64_t{}) : sort(uint64_t{}, uint32_t{});
}

/* These set `*done` to whether they took the job, which has at least one pair. */
cells_status cells_cuda_sort_by_counting(cells_context *ctx, const cells_sort_job *job, bool *done);
cells_status cells_cuda_sort_resident(cells_context *ctx, const cells_sort_job *job, bool *done);

#endif
