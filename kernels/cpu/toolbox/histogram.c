/* Each thread counts its share of a histogram in private bins, which are then added up. */
#include "kernels/common/histogram.h"
#include "kernels/cpu/toolbox/shares.h"

#include <string.h>

enum {
    DIGIT_BINS = CELLS_DIGIT_BINS,
    BATCH = 256, /* This many samples stay in the cache while each channel takes its turn. */
    COPIES = 4   /* Keys take the copies in turn, so that equal ones do not wait for a counter. */
};

CELLS_SPECIALISED void count_digits(cells_histogram_job job, int key_bytes, int64_t begin,
                                    int64_t end, uint32_t counts[COPIES][DIGIT_BINS])
{
    int64_t k = begin;
    for (; k + COPIES <= end; k += COPIES)
        for (int copy = 0; copy < COPIES; copy++)
            counts[copy]
                  [(cells_word_at(job.keys, key_bytes, k + copy) >> job.shift) % DIGIT_BINS]++;
    for (; k < end; k++)
        counts[0][(cells_word_at(job.keys, key_bytes, k) >> job.shift) % DIGIT_BINS]++;
}

cells_status cells_cpu_histogram(cells_context *ctx, const cells_histogram_job *job)
{
    const int shares = cells_threads_for(ctx, job->count / 4);
    uint64_t bins[DIGIT_BINS] = {0};
#pragma omp parallel for schedule(static) num_threads(shares) reduction(+ : bins)
    for (int share = 0; share < shares; share++) {
        const int64_t begin = cells_share_start(job->count, shares, share);
        const int64_t end = cells_share_start(job->count, shares, share + 1);
        uint32_t counts[COPIES][DIGIT_BINS] = {{0}};
        if (job->key_bytes == 1)
            count_digits(*job, 1, begin, end, counts);
        else if (job->key_bytes == 4)
            count_digits(*job, 4, begin, end, counts);
        else
            count_digits(*job, 8, begin, end, counts);
        for (int copy = 0; copy < COPIES; copy++)
            for (int bin = 0; bin < DIGIT_BINS; bin++)
                bins[bin] += counts[copy][bin];
    }
    memcpy(job->bins, bins, sizeof bins);
    return CELLS_OK;
}

/* `type` is the samples' type, which callers pass as a constant where speed matters. */
CELLS_SPECIALISED void count_channel(const cells_histogram_channels_job *job, cells_type type,
                                     cells_channel channel, int64_t begin, int64_t end,
                                     uint64_t *restrict bins)
{
    cells_field samples = job->samples;
    samples.type = type;
    for (int64_t i = begin; i < end; i++) {
        const int bin = cells_bin_of(&samples, i, &channel);
        if (bin >= 0)
            bins[bin] += cells_weight_of(job, i);
    }
}

static void count_samples(const cells_histogram_channels_job *job, int64_t begin, int64_t end,
                          uint64_t *bins)
{
    MASK_TRAPS();
    const cells_type type = job->samples.type;
    for (int64_t first = begin; first < end; first += BATCH) {
        const int64_t stop = first + BATCH < end ? first + BATCH : end;
        uint64_t *own = bins;
        for (int c = 0; c < job->channel_count; own += job->channels[c++].bin_count) {
            if (type == CELLS_F32)
                count_channel(job, CELLS_F32, job->channels[c], first, stop, own);
            else if (type == CELLS_F64)
                count_channel(job, CELLS_F64, job->channels[c], first, stop, own);
            else
                count_channel(job, type, job->channels[c], first, stop, own);
        }
    }
}

cells_status cells_cpu_histogram_channels(cells_context *ctx,
                                          const cells_histogram_channels_job *job)
{
    const size_t total = (size_t)cells_total_bins(job), bytes = total * sizeof(uint64_t);
    /* A thread's own bins pay only if it has more samples than bins. Share 0 uses the caller's. */
    const int64_t useful_threads = job->count / (int64_t)(total + 1) + 1;
    const int threads = cells_threads_for(ctx, job->count);
    const int shares = useful_threads < threads ? (int)useful_threads : threads;
    const size_t pitch = cells_aligned(bytes) / sizeof(uint64_t);
    TRY(cells_reserve(ctx, job->scratch, (size_t)(shares - 1) * cells_aligned(bytes)));
    uint64_t *others = job->scratch->data;
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            uint64_t *bins = share ? others + (size_t)(share - 1) * pitch : job->bins;
            if (share || !job->accumulate)
                memset(bins, 0, bytes);
            count_samples(job, cells_share_start(job->count, shares, share),
                          cells_share_start(job->count, shares, share + 1), bins);
        }
#pragma omp for schedule(static) nowait
        for (size_t bin = 0; bin < total; bin++)
            for (int share = 1; share < shares; share++)
                job->bins[bin] += others[(size_t)(share - 1) * pitch + bin];
    }
    return CELLS_OK;
}
