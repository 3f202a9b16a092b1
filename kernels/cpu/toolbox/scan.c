/* Each thread adds up its share of an array, and then scans it, starting from the sum of the
 * earlier shares. */
#include "kernels/common/words.h"
#include "kernels/cpu/toolbox/shares.h"

CELLS_SPECIALISED uint64_t add_up(const void *in, int bytes, int64_t begin, int64_t end)
{
    uint64_t sum = 0;
    for (int64_t k = begin; k < end; k++)
        sum += cells_word_at(in, bytes, k);
    return sum;
}

CELLS_SPECIALISED void scan_words(cells_scan_job job, int in_bytes, int out_bytes, int64_t begin,
                                  int64_t end, uint64_t sum)
{
    for (int64_t k = begin; k < end; k++) {
        const uint64_t before = sum;
        sum += cells_word_at(job.in, in_bytes, k);
        cells_set_word(job.out, out_bytes, k, job.inclusive ? sum : before);
    }
}

static void scan_range(const cells_scan_job *job, int64_t begin, int64_t end, uint64_t sum)
{
    if (job->out_bytes == 4)
        scan_words(*job, 4, 4, begin, end, sum);
    else if (job->in_bytes == 4)
        scan_words(*job, 4, 8, begin, end, sum);
    else
        scan_words(*job, 8, 8, begin, end, sum);
}

cells_status cells_cpu_scan(cells_context *ctx, const cells_scan_job *job)
{
    /* cells_threads_for counts items that cost about four additions each. */
    const int shares = cells_threads_for(ctx, job->count / 4);
    if (shares == 1) {
        scan_range(job, 0, job->count, 0);
        return CELLS_OK;
    }
    TRY(cells_reserve(ctx, job->scratch, (size_t)shares * sizeof(uint64_t)));
    uint64_t *sums = job->scratch->data;
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const int64_t begin = cells_share_start(job->count, shares, share);
            const int64_t end = cells_share_start(job->count, shares, share + 1);
            sums[share] = job->in_bytes == 4 ? add_up(job->in, 4, begin, end)
                                             : add_up(job->in, 8, begin, end);
        }
#pragma omp single
        cells_sum_shares(sums, shares);
#pragma omp for schedule(static) nowait
        for (int share = 0; share < shares; share++)
            scan_range(job, cells_share_start(job->count, shares, share),
                       cells_share_start(job->count, shares, share + 1), sums[share]);
    }
    return CELLS_OK;
}
