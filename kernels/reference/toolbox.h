/* The reference toolbox. A histogram has one thread for each sample. The scan, the sort and the run
 * boundaries are the textbook loops, on a single thread. */
#ifndef CELLS_REFERENCE_TOOLBOX_H
#define CELLS_REFERENCE_TOOLBOX_H

#include "kernels/common/atomic.h"
#include "kernels/common/histogram.h"
#include "kernels/common/runs.h"

CELLS_INLINE void count_digit(const cells_histogram_job *job, int64_t k)
{
    cells_atomic_add(&job->bins[cells_word_at(job->keys, job->key_bytes, k) >> job->shift & 255],
                     1);
}

CELLS_PARALLEL_FOR(count_digits, cells_histogram_job, count_digit, job->count)

static cells_status reference_histogram(cells_context *ctx, const cells_histogram_job *job)
{
    TRY(cells_fill(ctx, job->bins, 0, 256 * sizeof *job->bins));
    return count_digits(ctx, job);
}

CELLS_INLINE void count_sample(const cells_histogram_channels_job *job, int64_t k)
{
    uint64_t *bins = job->bins;
    for (int c = 0; c < job->channel_count; bins += job->channels[c++].bin_count) {
        const int bin = cells_bin_of(&job->samples, k, &job->channels[c]);
        if (bin >= 0)
            cells_atomic_add(&bins[bin], cells_weight_of(job, k));
    }
}

CELLS_PARALLEL_FOR(count_samples, cells_histogram_channels_job, count_sample, job->count)

static cells_status reference_histogram_channels(cells_context *ctx,
                                                 const cells_histogram_channels_job *job)
{
    if (!job->accumulate)
        TRY(cells_fill(ctx, job->bins, 0, (size_t)cells_total_bins(job) * sizeof *job->bins));
    return count_samples(ctx, job);
}

CELLS_INLINE void scan_serially(const cells_scan_job *job, int64_t thread)
{
    (void)thread;
    uint64_t sum = 0;
    for (int64_t k = 0; k < job->count; k++) {
        const uint64_t value = cells_word_at(job->in, job->in_bytes, k);
        cells_set_word(job->out, job->out_bytes, k, job->inclusive ? sum + value : sum);
        sum += value;
    }
}

CELLS_PARALLEL_FOR(reference_scan, cells_scan_job, scan_serially, 1)

typedef struct key_and_value {
    uint64_t key, value;
} key_and_value;

typedef struct serial_sort {
    cells_sort_job sort;
    key_and_value *pairs, *spare;
} serial_sort;

/* Does one stable counting sort, by the bits of `mask` from bit `shift` on. */
CELLS_INLINE void sort_by_digit(const key_and_value *from, key_and_value *to, int64_t count,
                                int shift, uint64_t mask)
{
    int64_t starts[257] = {0};
    for (int64_t k = 0; k < count; k++)
        starts[(from[k].key >> shift & mask) + 1]++;
    for (int digit = 0; digit < 256; digit++)
        starts[digit + 1] += starts[digit];
    for (int64_t k = 0; k < count; k++)
        to[starts[from[k].key >> shift & mask]++] = from[k];
}

CELLS_INLINE void sort_serially(const serial_sort *job, int64_t thread)
{
    (void)thread;
    const cells_sort_job *sort = &job->sort;
    key_and_value *pairs = job->pairs, *spare = job->spare;
    for (int64_t k = 0; k < sort->count; k++) {
        pairs[k].key = cells_word_at(sort->keys, sort->key_bytes, k);
        pairs[k].value =
            sort->values ? cells_word_at(sort->values, sort->value_bytes, k) : (uint64_t)k;
    }
    for (int bit = sort->begin_bit; bit < sort->end_bit; bit += 8) {
        key_and_value *sorted = spare;
        sort_by_digit(pairs, sorted, sort->count, bit,
                      (1U << cells_min(sort->end_bit - bit, 8)) - 1);
        spare = pairs, pairs = sorted;
    }
    for (int64_t k = 0; k < sort->count; k++) {
        cells_set_word(sort->sorted_keys, sort->key_bytes, k, pairs[k].key);
        if (sort->value_bytes)
            cells_set_word(sort->sorted_values, sort->value_bytes, k, pairs[k].value);
    }
}

CELLS_PARALLEL_FOR(run_serial_sort, serial_sort, sort_serially, 1)

static cells_status reference_sort(cells_context *ctx, const cells_sort_job *job)
{
    TRY(cells_reserve(ctx, job->scratch, (2 * (size_t)job->count + 1) * sizeof(key_and_value)));
    key_and_value *pairs = (key_and_value *)job->scratch->data;
    const serial_sort serial = {*job, pairs, pairs + job->count};
    return run_serial_sort(ctx, &serial);
}

CELLS_INLINE void find_runs_serially(const cells_run_table *table, int64_t thread)
{
    (void)thread;
    int32_t runs = 0;
    for (int64_t k = 0; k < table->count; k++)
        if (cells_is_head(table->keys, table->key_bytes, k))
            cells_write_run(table, table->key_bytes, runs++,
                            cells_word_at(table->keys, table->key_bytes, k), (int32_t)k);
    cells_close_table(table, runs);
}

CELLS_PARALLEL_FOR(find_runs, cells_run_table, find_runs_serially, 1)
CELLS_PARALLEL_FOR(reference_head_flags, cells_head_flags_job, cells_head_flags_item, job->count)

static cells_status reference_find_buffer_offsets(cells_context *ctx,
                                                  const cells_buffer_offsets_job *job)
{
    const cells_run_table table = cells_table_of_offsets(job);
    return find_runs(ctx, &table);
}

/* Scanned flags would only save work, so it does without them. */
static cells_status reference_construct_index_unique(cells_context *ctx,
                                                     const cells_index_unique_job *job)
{
    const cells_run_table table = cells_table_of_unique(job);
    return find_runs(ctx, &table);
}

#endif
