/* The GPU has three sorts, which share this header: a counting sort for the shortest jobs, a radix
 * sort in one launch for those that fit in shared memory, and the Onesweep radix sort for any
 * other. */
#ifndef CELLS_CUDA_TOOLBOX_SORT_PASS_CUH
#define CELLS_CUDA_TOOLBOX_SORT_PASS_CUH

#include "kernels/cuda/device/cooperative.cuh"
#include "kernels/cuda/device/warp.cuh"

struct sort_pass {
    const void *keys, *values;         /* Null values stand for each pair's index. */
    void *sorted_keys, *sorted_values; /* Null values mean that only keys are sorted. */
    uint32_t count;
    int shift, bits;
};

/* Describes a job as one pass over all its bits. */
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

/* Returns `sort(Key{}, Value{})` for the job's widths. A job without values gets a 4-byte Value. */
template <typename Sort>
static cells_status with_widths(const cells_sort_job *job, Sort sort)
{
    if (job->key_bytes == 4)
        return job->value_bytes == 8 ? sort(uint32_t{}, uint64_t{}) : sort(uint32_t{}, uint32_t{});
    return job->value_bytes == 8 ? sort(uint64_t{}, uint64_t{}) : sort(uint64_t{}, uint32_t{});
}

/* These functions set `*done` to whether they took the job, which has at least one pair. */
cells_status cells_cuda_sort_by_counting(cells_context *ctx, const cells_sort_job *job, bool *done);
cells_status cells_cuda_sort_resident(cells_context *ctx, const cells_sort_job *job, bool *done);

#endif
