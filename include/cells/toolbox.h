/* The histogram, scan, sort and run-boundary kernels that the library itself stands on.
 *
 * Every back end gives the same bytes. Arrays need only the alignment of their type, and may be
 * NULL when they have no entries. Results, counts included, stay in the back end's memory, so no
 * call waits for the stream unless the context's scratch memory has to grow. Once it is large
 * enough, a CUDA graph can capture a call and replay it until that memory next grows.
 *
 * Warp and block scans for the caller's own kernels are in <cells/scan.cuh>. */
#ifndef CELLS_TOOLBOX_H
#define CELLS_TOOLBOX_H

#include <cells/particles.h>

/** The longest array that any of these calls takes: 2^31 - 1. */
#define CELLS_MAX_ITEMS 2147483647

/** The bins of cells_histogram. */
#define CELLS_DIGIT_BINS 256

/** The most channels of one histogram, and the most bins of one channel. */
#define CELLS_MAX_CHANNELS 16
#define CELLS_MAX_BINS 16777216

#ifdef __cplusplus
extern "C" {
#endif

/** How a GPU counts 256 bins. The counts do not depend on it, and the CPU ignores it. */
typedef enum cells_histogram_strategy {
    CELLS_HISTOGRAM_FASTEST = 0,
    CELLS_HISTOGRAM_BLOCK_ATOMICS, /**< atomics on one histogram in shared memory per block */
    CELLS_HISTOGRAM_WARP_VOTES,    /**< a ballot per key bit; each lane counts its own bins */
    CELLS_HISTOGRAM_WARP_PRIVATE   /**< a histogram per warp, and a kernel that merges them */
} cells_histogram_strategy;

/** Sets `bins[b]`, for each b below 256, to the number of keys with `(key >> shift) % 256 == b`.
 *  `type` is CELLS_BYTE, CELLS_U32 or CELLS_U64, and `shift` is less than its bits. */
cells_status cells_histogram(cells_context *ctx, const void *keys, cells_type type, int64_t count,
                             int shift, cells_histogram_strategy strategy, uint64_t *bins);

/** One channel of a histogram: a component of the samples, and the rule that bins it.
 *
 *  Even bins: a sample x with `low <= x < high` is in bin `(x - low) * bin_count / (high - low)`,
 *  evaluated in double, rounded down, and at most the last. A NaN is in no bin.
 *
 *  Digits, where `low` and `high` are both 0: an integer x is in bin `(x >> shift) % bin_count`,
 *  with its bits read as unsigned. `bin_count` is then a power of two. */
typedef struct cells_channel {
    int32_t component;
    int32_t bin_count;
    double low, high;
    int32_t shift;
    bool clamp; /**< count samples outside the range in the end bins; default: in none */
} cells_channel;

/** Counts several channels in one pass over `count` samples of any type. Components that no
 *  channel names are skipped, and several channels may name the same one.
 *
 *  `channels` is a host array. `bins` receives the bins of each channel, one channel after another.
 *  `weights`, if not NULL, is CELLS_I32 or CELLS_I64 with one component: a sample then adds its
 *  weight instead of 1, modulo 2^64. */
cells_status cells_histogram_channels(cells_context *ctx, cells_field samples, int64_t count,
                                      const cells_field *weights, const cells_channel *channels,
                                      int channel_count, uint64_t *bins);

/** Sets `out[k]` to the sum of `in[0]` to `in[k]`. Sums wrap round.
 *
 *  The types are integers of the same width, 32 or 64 bits; or `in` holds 32-bit counts, read as
 *  unsigned, and `out` 64-bit offsets. `out` is `in`, at the same width, or does not overlap it. */
cells_status cells_inclusive_sum(cells_context *ctx, const void *in, cells_type in_type, void *out,
                                 cells_type out_type, int64_t count);

/** As cells_inclusive_sum, but `out[k]` leaves out `in[k]`, so that `out[0]` is 0. */
cells_status cells_exclusive_sum(cells_context *ctx, const void *in, cells_type in_type, void *out,
                                 cells_type out_type, int64_t count);

/** What to sort. Each output is its own input or overlaps no other array. */
typedef struct cells_sort_arrays {
    size_t size;
    int64_t count;
    cells_type key_type; /**< CELLS_U32 or CELLS_U64 */
    const void *keys;
    void *sorted_keys;
    cells_type value_type; /**< any type of 4 or 8 bytes; default: there are no values */
    const void *values;    /**< NULL with CELLS_I32 or CELLS_U32: each key's index */
    void *sorted_values;
} cells_sort_arrays;

/** Sorts by bits `begin_bit` to `end_bit - 1` of the keys, ascending. Keys that agree in those bits
 *  keep their order. Fewer bits take less time. Scratch memory is about one copy of the arrays. */
cells_status cells_sort(cells_context *ctx, const cells_sort_arrays *arrays, int begin_bit,
                        int end_bit);

/** Which boundary of each run cells_find_buffer_offsets gives. */
typedef enum cells_run_boundary {
    CELLS_RUN_ENDS = 0, /**< one past the run's last key */
    CELLS_RUN_STARTS
} cells_run_boundary;

/** Finds the runs of equal keys among the first `count` of `keys`, which may be any prefix of a
 *  sorted array. Here and below, `type` is a 32- or 64-bit integer type.
 *
 *  For each run in order, the last one included, writes its key to `run_keys` (unless that is NULL)
 *  and its boundary to `offsets`. They need room for every run, and overlap no other array.
 *  `run_count` is one word of the back end's memory. */
cells_status cells_find_buffer_offsets(cells_context *ctx, const void *keys, cells_type type,
                                       int64_t count, cells_run_boundary boundary, void *run_keys,
                                       int32_t *offsets, int32_t *run_count);

/** Sets `flags[k]` to 1 where a run of equal keys begins, and to 0 elsewhere. */
cells_status cells_head_flags(cells_context *ctx, const void *keys, cells_type type, int64_t count,
                              int32_t *flags);

/** Builds the compact table of sorted keys: run r has the key `unique_keys[r]` and covers
 *  `starts[r]` up to `starts[r + 1]`. So `starts` needs room for one more than the runs.
 *
 *  `scanned_flags` holds the inclusive sums of the head flags. If it is NULL they are found on the
 *  way, which is faster than making them. `unique_keys` may be NULL. `unique_count` is one word of
 *  the back end's memory. No output overlaps another array. */
cells_status cells_construct_index_unique(cells_context *ctx, const void *keys, cells_type type,
                                          int64_t count, const int32_t *scanned_flags,
                                          void *unique_keys, int32_t *starts,
                                          int32_t *unique_count);

#ifdef __cplusplus
}
#endif
#endif
