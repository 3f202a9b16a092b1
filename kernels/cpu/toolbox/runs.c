/* Each thread counts the runs that begin in its share of the keys, and then writes their
 * boundaries. A head is the first key of a run. */
#include "kernels/common/runs.h"
#include "kernels/cpu/toolbox/shares.h"

enum {
    BATCH = 512
};

CELLS_SPECIALISED uint64_t count_heads(const void *keys, int key_bytes, int64_t begin, int64_t end)
{
    uint32_t heads = cells_is_head(keys, key_bytes, begin);
    for (int64_t k = begin + 1; k < end; k++)
        heads += cells_word_at(keys, key_bytes, k) != cells_word_at(keys, key_bytes, k - 1);
    return heads;
}

/* Short runs defeat the branch predictor, so a batch's heads are first listed without a branch. */
CELLS_SPECIALISED int32_t write_runs(cells_run_table table, int key_bytes, int64_t begin,
                                     int64_t end, int32_t run)
{
    int32_t heads[BATCH];
    for (int64_t first = begin; first < end; first += BATCH) {
        const int64_t stop = first + BATCH < end ? first + BATCH : end;
        int found = 0;
        for (int64_t k = first; k < stop; k++) {
            heads[found] = (int32_t)k;
            found += cells_is_head(table.keys, key_bytes, k);
        }
        for (int h = 0; h < found; h++)
            cells_write_run(&table, key_bytes, run++,
                            cells_word_at(table.keys, key_bytes, heads[h]), heads[h]);
    }
    return run;
}

static void write_share(const cells_run_table *table, int shares, int share, int32_t first_run)
{
    const int64_t begin = cells_share_start(table->count, shares, share);
    const int64_t end = cells_share_start(table->count, shares, share + 1);
    const int32_t runs = table->key_bytes == 4 ? write_runs(*table, 4, begin, end, first_run)
                                               : write_runs(*table, 8, begin, end, first_run);
    if (share == shares - 1)
        cells_close_table(table, runs);
}

static cells_status fill_table(cells_context *ctx, cells_run_table table, cells_buffer *scratch)
{
    const int shares = cells_threads_for(ctx, table.count / 2);
    if (shares == 1) {
        write_share(&table, 1, 0, 0);
        return CELLS_OK;
    }
    TRY(cells_reserve(ctx, scratch, (size_t)shares * sizeof(uint64_t)));
    uint64_t *runs = scratch->data;
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const int64_t begin = cells_share_start(table.count, shares, share);
            const int64_t end = cells_share_start(table.count, shares, share + 1);
            runs[share] = table.key_bytes == 4 ? count_heads(table.keys, 4, begin, end)
                                               : count_heads(table.keys, 8, begin, end);
        }
#pragma omp single
        cells_sum_shares(runs, shares);
#pragma omp for schedule(static) nowait
        for (int share = 0; share < shares; share++)
            write_share(&table, shares, share, (int32_t)runs[share]);
    }
    return CELLS_OK;
}

cells_status cells_cpu_find_buffer_offsets(cells_context *ctx, const cells_buffer_offsets_job *job)
{
    return fill_table(ctx, cells_table_of_offsets(job), job->scratch);
}

cells_status cells_cpu_construct_index_unique(cells_context *ctx, const cells_index_unique_job *job)
{
    const cells_run_table table = cells_table_of_unique(job);
    if (!job->scanned_flags || job->count == 0)
        return fill_table(ctx, table, job->scratch);
#pragma omp parallel for schedule(static) num_threads(cells_threads_for(ctx, job->count))
    for (int64_t k = 0; k < job->count; k++)
        cells_write_scanned_run(&table, job->scanned_flags, k);
    return CELLS_OK;
}
