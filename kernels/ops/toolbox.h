/* Histogram, scan, sort and run boundaries. A job's `scratch` is grown as needed; once it is large
 * enough the operation neither allocates nor waits, and a CUDA graph can capture and replay it. */
#ifndef CELLS_OPS_TOOLBOX_H
#define CELLS_OPS_TOOLBOX_H

#include "core/runtime.h"

#include <cells/toolbox.h>

/* The 256 counts of the digit at bit `shift` of each key. */
typedef struct cells_histogram_job {
    const void *keys;
    int key_bytes; /* 1, 4 or 8 */
    int shift;
    int64_t count;
    cells_histogram_strategy strategy;
    uint64_t *bins;
    cells_buffer *scratch;
} cells_histogram_job;

/* Several histograms in one pass; cells_channel has the rules of binning. */
typedef struct cells_histogram_channels_job {
    cells_field samples;
    cells_field weights; /* CELLS_I32 or CELLS_I64; all zero: each sample weighs 1 */
    int64_t count;
    cells_channel channels[CELLS_MAX_CHANNELS];
    int channel_count;
    bool accumulate; /* add to what `bins` holds */
    uint64_t *bins;  /* of each channel, one channel after another */
    cells_buffer *scratch;
} cells_histogram_channels_job;

/* Prefix sums. `in` may be `out` if they have the same width. */
typedef struct cells_scan_job {
    const void *in;
    void *out;
    int in_bytes, out_bytes; /* of unsigned integers: 4 and 4, 8 and 8, or 4 and 8 */
    int64_t count;
    bool inclusive;
    cells_buffer *scratch;
} cells_scan_job;

/* A stable sort by bits `begin_bit` to `end_bit - 1` of unsigned keys. Each output is its input or
 * does not overlap it. */
typedef struct cells_sort_job {
    const void *keys;
    void *sorted_keys;
    const void *values; /* NULL with `value_bytes` 4: each key's index is its value */
    void *sorted_values;
    int key_bytes;   /* 4 or 8 */
    int value_bytes; /* 0, 4 or 8 */
    int begin_bit, end_bit;
    int64_t count;
    cells_buffer *scratch;
} cells_sort_job;

/* The key and the end of each run of equal keys, in order. */
typedef struct cells_buffer_offsets_job {
    const void *keys;
    int key_bytes;
    int64_t count;
    bool starts;    /* give starts instead of ends */
    void *run_keys; /* may be NULL */
    int32_t *offsets;
    int32_t *run_count; /* one word in the back end's memory, or pinned */
    cells_buffer *scratch;
} cells_buffer_offsets_job;

/* 1 where a run of equal keys begins, and 0 elsewhere. */
typedef struct cells_head_flags_job {
    const void *keys;
    int key_bytes;
    int64_t count;
    int32_t *flags;
} cells_head_flags_job;

/* The compact table of sorted keys: each distinct key and its start, then `count` as a last one. */
typedef struct cells_index_unique_job {
    const void *keys;
    int key_bytes;
    int64_t count;
    const int32_t *scanned_flags; /* inclusive sums of the head flags; NULL: found on the way */
    void *unique_keys;            /* may be NULL */
    int32_t *starts;
    int32_t *unique_count; /* one word in the back end's memory, or pinned */
    cells_buffer *scratch;
} cells_index_unique_job;

#define CELLS_TOOLBOX_OPS(X)                            \
    X(histogram, cells_histogram_job)                   \
    X(histogram_channels, cells_histogram_channels_job) \
    X(scan, cells_scan_job)                             \
    X(sort, cells_sort_job)                             \
    X(find_buffer_offsets, cells_buffer_offsets_job)    \
    X(head_flags, cells_head_flags_job)                 \
    X(construct_index_unique, cells_index_unique_job)

#endif
