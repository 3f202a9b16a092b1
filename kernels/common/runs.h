/* Both back ends write tables of run boundaries with these functions. */
#ifndef CELLS_COMMON_RUNS_H
#define CELLS_COMMON_RUNS_H

#include "kernels/backend.h"
#include "kernels/common/words.h"

/* One job serves the three kinds of table: ends, starts, and starts followed by the count. */
typedef struct cells_run_table {
    const void *keys;
    int key_bytes;
    int64_t count;
    void *run_keys; /* This pointer may be NULL. */
    int32_t *offsets;
    int32_t *run_count;
    int lag;     /* Run r starts at offsets[r - lag], so a lag of 1 gives a table of ends. */
    bool closed; /* The table ends with `count`, as if another run started there. */
} cells_run_table;

CELLS_INLINE cells_run_table cells_table_of_offsets(const cells_buffer_offsets_job *job)
{
    const cells_run_table table = {job->keys,    job->key_bytes, job->count,          job->run_keys,
                                   job->offsets, job->run_count, job->starts ? 0 : 1, !job->starts};
    return table;
}

CELLS_INLINE cells_run_table cells_table_of_unique(const cells_index_unique_job *job)
{
    const cells_run_table table = {job->keys,   job->key_bytes,    job->count, job->unique_keys,
                                   job->starts, job->unique_count, 0,          true};
    return table;
}

CELLS_INLINE void cells_write_run(const cells_run_table *table, int key_bytes, int32_t run,
                                  uint64_t key, int32_t start)
{
    if (table->run_keys)
        cells_set_word(table->run_keys, key_bytes, run, key);
    if (run >= table->lag)
        table->offsets[run - table->lag] = start;
}

CELLS_INLINE void cells_close_table(const cells_run_table *table, int32_t runs)
{
    if (table->closed && runs >= table->lag)
        table->offsets[runs - table->lag] = (int32_t)table->count;
    *table->run_count = runs;
}

CELLS_INLINE bool cells_is_head(const void *keys, int key_bytes, int64_t k)
{
    return k == 0 || cells_word_at(keys, key_bytes, k) != cells_word_at(keys, key_bytes, k - 1);
}

CELLS_INLINE void cells_head_flags_item(const cells_head_flags_job *job, int64_t k)
{
    job->flags[k] = cells_is_head(job->keys, job->key_bytes, k);
}

/* Writes key k's part of a table, given the inclusive sums of the head flags. */
CELLS_INLINE void cells_write_scanned_run(const cells_run_table *table,
                                          const int32_t *scanned_flags, int64_t k)
{
    const int32_t earlier = k ? scanned_flags[k - 1] : 0;
    if (scanned_flags[k] != earlier)
        cells_write_run(table, table->key_bytes, earlier,
                        cells_word_at(table->keys, table->key_bytes, k), (int32_t)k);
    if (k == table->count - 1)
        cells_close_table(table, scanned_flags[k]);
}

#endif
