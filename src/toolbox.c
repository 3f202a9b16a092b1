/* Each public function of the toolbox checks its arguments and hands one job to the back end. */
#include "core/traps.h"
#include "kernels/common/histogram.h"
#include "src/args/check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* This describes one of a call's arrays. `count` is the least number of entries that the call
 * touches. */
typedef struct array {
    const char *name;
    const void *data;
    int64_t count;
    size_t entry_bytes;
    bool written;
    bool optional;         /* The array may be NULL. */
    const char *may_alias; /* This output may be the same array as the input of this name. */
} array;

#define CHECK_ARRAYS(ctx, ...)                      \
    check_arrays(ctx, (const array[]){__VA_ARGS__}, \
                 sizeof((const array[]){__VA_ARGS__}) / sizeof(array))

static bool overlap(const array *a, const array *b)
{
    const uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a->data && b->data && a->count && b->count &&
           a_start < b_start + (size_t)b->count * b->entry_bytes &&
           b_start < a_start + (size_t)a->count * a->entry_bytes;
}

/* The inputs must precede the outputs in `arrays`. */
static cells_status check_arrays(cells_context *ctx, const array *arrays, size_t array_count)
{
    for (const array *a = arrays; a < arrays + array_count; a++) {
        if (a->count == 0)
            continue;
        if (!a->data && !a->optional)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s is NULL", a->name);
        if ((uintptr_t)a->data % a->entry_bytes)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the address of %s is not a multiple of %zu",
                        a->name, a->entry_bytes);
        for (const array *b = arrays; a->written && b < a; b++) {
            const bool in_place = a->may_alias && strcmp(a->may_alias, b->name) == 0 &&
                                  a->data == b->data && a->entry_bytes == b->entry_bytes;
            if (overlap(a, b) && !in_place)
                return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s overlaps %s; give it memory of its own",
                            a->name, b->name);
        }
    }
    return CELLS_OK;
}

static cells_status check_length(cells_context *ctx, int64_t count)
{
    if (!ctx)
        return CELLS_ERROR_ARGUMENT;
    if (count < 0)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "count is negative: %" PRId64, count);
    if (count > CELLS_MAX_ITEMS)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "count is %" PRId64 "; one call takes at most %d",
                    count, CELLS_MAX_ITEMS);
    return CELLS_OK;
}

static bool is_unsigned_word(cells_type type)
{
    return type == CELLS_U32 || type == CELLS_U64;
}

static cells_status check_integer_type(cells_context *ctx, const char *name, cells_type type)
{
    if (!is_unsigned_word(type) && type != CELLS_I32 && type != CELLS_I64)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "%s must be CELLS_I32, CELLS_U32, CELLS_I64 or CELLS_U64", name);
    return CELLS_OK;
}

static cells_status check_shift(cells_context *ctx, int shift, cells_type type)
{
    const int bits = 8 * (int)cells_type_size(type);
    if (shift < 0 || shift >= bits)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "shift is %d, and must be 0 to %d", shift, bits - 1);
    return CELLS_OK;
}

cells_status cells_histogram(cells_context *ctx, const void *keys, cells_type type, int64_t count,
                             int shift, cells_histogram_strategy strategy, uint64_t *bins)
{
    TRY(check_length(ctx, count));
    if (type != CELLS_BYTE && !is_unsigned_word(type))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "type must be CELLS_BYTE, CELLS_U32 or CELLS_U64");
    TRY(check_shift(ctx, shift, type));
    if ((unsigned)strategy > CELLS_HISTOGRAM_WARP_PRIVATE)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_histogram_strategy",
                    (int)strategy);
    const size_t key_bytes = cells_type_size(type);
    TRY(CHECK_ARRAYS(ctx, {"keys", keys, count, key_bytes, .written = false},
                     {"bins", bins, CELLS_DIGIT_BINS, sizeof *bins, .written = true}));
    return ctx->backend->histogram(ctx, &(cells_histogram_job){.keys = keys,
                                                               .key_bytes = (int)key_bytes,
                                                               .shift = shift,
                                                               .count = count,
                                                               .strategy = strategy,
                                                               .bins = bins,
                                                               .scratch = &ctx->scratch});
}

static cells_status check_channel(cells_context *ctx, const cells_channel *channel,
                                  const cells_field *samples)
{
    MASK_TRAPS();
    const int32_t bins = channel->bin_count;
    if (channel->component < 0 || channel->component >= samples->components)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "component is %d, and the samples have 0 to %d",
                    channel->component, samples->components - 1);
    if (bins < 1 || bins > CELLS_MAX_BINS)
        return FAIL(ctx, bins < 1 ? CELLS_ERROR_ARGUMENT : CELLS_ERROR_LIMIT,
                    "bin_count is %d, and must be 1 to %d", bins, CELLS_MAX_BINS);
    if (!cells_is_digit(channel)) {
        if (!(channel->low < channel->high) || !isfinite((channel->high - channel->low) * bins))
            return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                        "the range is %g to %g; it must ascend, and its width times bin_count "
                        "must be finite",
                        channel->low, channel->high);
        if (channel->shift)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "give a range or a shift, not both");
        return CELLS_OK;
    }
    if (cells_is_real(samples->type))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "floating-point samples need low and high");
    if (bins & (bins - 1))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "a digit's bin_count must be a power of two, not %d; for even bins, set low "
                    "and high",
                    bins);
    return check_shift(ctx, channel->shift, samples->type);
}

cells_status cells_histogram_channels(cells_context *ctx, cells_field samples, int64_t count,
                                      const cells_field *weights, const cells_channel *channels,
                                      int channel_count, uint64_t *bins)
{
    TRY(check_length(ctx, count));
    TRY(cells_check_field(ctx, "samples", &samples, count));
    if (weights)
        TRY(cells_check_integers(ctx, "weights", weights, 1, count));
    if (channel_count < 1 || channel_count > CELLS_MAX_CHANNELS)
        return FAIL(ctx, channel_count < 1 ? CELLS_ERROR_ARGUMENT : CELLS_ERROR_LIMIT,
                    "channel_count is %d, and must be 1 to %d", channel_count, CELLS_MAX_CHANNELS);
    REQUIRE(ctx, channels);
    for (int c = 0; c < channel_count; c++) {
        const cells_status status = check_channel(ctx, &channels[c], &samples);
        if (status != CELLS_OK)
            return FAIL(ctx, status, "channel %d: %s", c, ctx->message);
    }
    cells_histogram_channels_job job = {.samples = samples,
                                        .weights = weights ? *weights : (cells_field){0},
                                        .count = count,
                                        .channel_count = channel_count,
                                        .bins = bins,
                                        .scratch = &ctx->scratch};
    memcpy(job.channels, channels, (size_t)channel_count * sizeof *channels);
    TRY(CHECK_ARRAYS(ctx, {"bins", bins, cells_total_bins(&job), sizeof *bins, .written = true}));
    return ctx->backend->histogram_channels(ctx, &job);
}

static cells_status sum(cells_context *ctx, const void *in, cells_type in_type, void *out,
                        cells_type out_type, int64_t count, bool inclusive)
{
    TRY(check_length(ctx, count));
    TRY(check_integer_type(ctx, "in_type", in_type));
    TRY(check_integer_type(ctx, "out_type", out_type));
    const size_t in_bytes = cells_type_size(in_type), out_bytes = cells_type_size(out_type);
    if (out_bytes < in_bytes)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "64-bit integers need a 64-bit out_type");
    TRY(CHECK_ARRAYS(ctx, {"in", in, count, in_bytes, .written = false},
                     {"out", out, count, out_bytes, .written = true, .may_alias = "in"}));
    return ctx->backend->scan(ctx, &(cells_scan_job){.in = in,
                                                     .out = out,
                                                     .in_bytes = (int)in_bytes,
                                                     .out_bytes = (int)out_bytes,
                                                     .count = count,
                                                     .inclusive = inclusive,
                                                     .scratch = &ctx->scratch});
}

cells_status cells_inclusive_sum(cells_context *ctx, const void *in, cells_type in_type, void *out,
                                 cells_type out_type, int64_t count)
{
    return sum(ctx, in, in_type, out, out_type, count, true);
}

cells_status cells_exclusive_sum(cells_context *ctx, const void *in, cells_type in_type, void *out,
                                 cells_type out_type, int64_t count)
{
    return sum(ctx, in, in_type, out, out_type, count, false);
}

static cells_status check_sort_arrays(cells_context *ctx, const cells_sort_arrays *a)
{
    TRY(check_length(ctx, a->count));
    if (!is_unsigned_word(a->key_type))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "key_type must be CELLS_U32 or CELLS_U64");
    const size_t key_bytes = cells_type_size(a->key_type);
    const size_t value_bytes = cells_type_size(a->value_type);
    if (value_bytes < 4 && (a->value_type || a->values || a->sorted_values))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "values need a value_type of 4 or 8 bytes");
    const int64_t value_count = value_bytes ? a->count : 0;
    const bool may_index = a->value_type == CELLS_I32 || a->value_type == CELLS_U32;
    return CHECK_ARRAYS(
        ctx, {"keys", a->keys, a->count, key_bytes, .written = false},
        {"values", a->values, value_count, value_bytes, .optional = may_index},
        {"sorted_keys", a->sorted_keys, a->count, key_bytes, .written = true, .may_alias = "keys"},
        {"sorted_values", a->sorted_values, value_count, value_bytes, .written = true,
         .may_alias = "values"});
}

cells_status cells_sort(cells_context *ctx, const cells_sort_arrays *arrays, int begin_bit,
                        int end_bit)
{
    REQUIRE(ctx, arrays);
    cells_sort_arrays own;
    TRY(cells_read_sized(ctx, "cells_sort_arrays", arrays, &own, sizeof own));
    TRY(check_sort_arrays(ctx, &own));
    const int key_bytes = (int)cells_type_size(own.key_type);
    if (begin_bit < 0 || end_bit < begin_bit || end_bit > 8 * key_bytes)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the bits are %d to %d; they need 0 <= begin_bit <= end_bit <= %d", begin_bit,
                    end_bit, 8 * key_bytes);
    return ctx->backend->sort(ctx,
                              &(cells_sort_job){.keys = own.keys,
                                                .sorted_keys = own.sorted_keys,
                                                .values = own.values,
                                                .sorted_values = own.sorted_values,
                                                .key_bytes = key_bytes,
                                                .value_bytes = (int)cells_type_size(own.value_type),
                                                .begin_bit = begin_bit,
                                                .end_bit = end_bit,
                                                .count = own.count,
                                                .scratch = &ctx->scratch});
}

cells_status cells_find_buffer_offsets(cells_context *ctx, const void *keys, cells_type type,
                                       int64_t count, cells_run_boundary boundary, void *run_keys,
                                       int32_t *offsets, int32_t *run_count)
{
    TRY(check_length(ctx, count));
    TRY(check_integer_type(ctx, "type", type));
    REQUIRE(ctx, boundary == CELLS_RUN_ENDS || boundary == CELLS_RUN_STARTS);
    const size_t key_bytes = cells_type_size(type);
    const int64_t fewest_runs = count > 0;
    TRY(CHECK_ARRAYS(
        ctx, {"keys", keys, count, key_bytes, .written = false},
        {"run_keys", run_keys, fewest_runs, key_bytes, .written = true, .optional = true},
        {"offsets", offsets, fewest_runs, sizeof *offsets, .written = true},
        {"run_count", run_count, 1, sizeof *run_count, .written = true}));
    return ctx->backend->find_buffer_offsets(
        ctx, &(cells_buffer_offsets_job){.keys = keys,
                                         .key_bytes = (int)key_bytes,
                                         .count = count,
                                         .starts = boundary == CELLS_RUN_STARTS,
                                         .run_keys = run_keys,
                                         .offsets = offsets,
                                         .run_count = run_count,
                                         .scratch = &ctx->scratch});
}

cells_status cells_head_flags(cells_context *ctx, const void *keys, cells_type type, int64_t count,
                              int32_t *flags)
{
    TRY(check_length(ctx, count));
    TRY(check_integer_type(ctx, "type", type));
    const size_t key_bytes = cells_type_size(type);
    TRY(CHECK_ARRAYS(ctx, {"keys", keys, count, key_bytes, .written = false},
                     {"flags", flags, count, sizeof *flags, .written = true}));
    return ctx->backend->head_flags(ctx,
                                    &(cells_head_flags_job){keys, (int)key_bytes, count, flags});
}

cells_status cells_construct_index_unique(cells_context *ctx, const void *keys, cells_type type,
                                          int64_t count, const int32_t *scanned_flags,
                                          void *unique_keys, int32_t *starts, int32_t *unique_count)
{
    TRY(check_length(ctx, count));
    TRY(check_integer_type(ctx, "type", type));
    const size_t key_bytes = cells_type_size(type);
    const int64_t fewest_runs = count > 0;
    TRY(CHECK_ARRAYS(
        ctx, {"keys", keys, count, key_bytes, .written = false},
        {"scanned_flags", scanned_flags, count, sizeof *scanned_flags, .optional = true},
        {"unique_keys", unique_keys, fewest_runs, key_bytes, .written = true, .optional = true},
        {"starts", starts, fewest_runs + 1, sizeof *starts, .written = true},
        {"unique_count", unique_count, 1, sizeof *unique_count, .written = true}));
    return ctx->backend->construct_index_unique(
        ctx, &(cells_index_unique_job){.keys = keys,
                                       .key_bytes = (int)key_bytes,
                                       .count = count,
                                       .scanned_flags = scanned_flags,
                                       .unique_keys = unique_keys,
                                       .starts = starts,
                                       .unique_count = unique_count,
                                       .scratch = &ctx->scratch});
}
