#include "tests/toolbox/cases.h"
#include "tests/toolbox/conformance.h"

#include <math.h>
#include <stdlib.h>

static const cells_type key_types[] = {CELLS_BYTE, CELLS_U32, CELLS_U64};

static void check_strategies(test_case *t)
{
    const cells_type type = key_types[choose(t, 3)];
    const int bits = 8 * (int)cells_type_size(type), shift = choose(t, 2) ? choose(t, bits) : 0;
    uint64_t *words = make_keys(t, 0, bits), expected[256] = {0};
    for (int64_t k = 0; k < t->count; k++)
        expected[(words[k] >> shift) % 256]++;
    const padded_array keys = make_padded(t, words, t->count, cells_type_size(type));
    for (int strategy = 0; strategy <= CELLS_HISTOGRAM_WARP_PRIVATE; strategy++) {
        const padded_array bins = make_padded(t, NULL, 256, 8);
        assert_ok(t->ctx, cells_histogram(t->ctx, keys.data, type, t->count, shift,
                                          (cells_histogram_strategy)strategy, bins.data));
        assert_holds(t, bins, expected, 256);
    }
    assert_holds(t, keys, words, t->count);
    free(words);
}

void every_strategy_counts_digits_as_a_loop_does(void **state)
{
    (void)state;
    for_each_case(check_strategies);
}

static void check_digits(test_case *t)
{
    const cells_type type = key_types[choose(t, 3)];
    const int width = (int)cells_type_size(type);
    const int channel_count = 1 + choose(t, choose(t, 4) ? width : CELLS_MAX_CHANNELS);
    const int widest = choose(t, 4) ? 8 : 12;
    uint64_t *words = make_keys(t, 0, 8 * width);
    uint64_t *expected = zeroed((size_t)channel_count << widest, sizeof *expected);
    cells_channel channels[CELLS_MAX_CHANNELS];
    int total = 0;
    for (int c = 0; c < channel_count; total += channels[c++].bin_count) {
        const int bin_count = 1 << choose(t, widest + 1), shift = choose(t, 8 * width);
        channels[c] = (cells_channel){.bin_count = bin_count, .shift = shift};
        for (int64_t k = 0; k < t->count; k++)
            expected[total + (int)(words[k] >> shift & (uint64_t)(bin_count - 1))]++;
    }
    const padded_array keys = make_padded(t, words, t->count, (size_t)width);
    const padded_array bins = make_padded(t, NULL, total, 8);
    assert_ok(t->ctx, cells_histogram_channels(t->ctx, cells_packed(keys.data, type, 1), t->count,
                                               NULL, channels, channel_count, bins.data));
    assert_holds(t, bins, expected, total);
    assert_holds(t, keys, words, t->count);
    free(words);
    free(expected);
}

void channels_count_digits_of_plain_keys(void **state)
{
    (void)state;
    for_each_case(check_digits);
}

/* Returns the bits of a small whole number in one of the types. */
static uint64_t encoded(int64_t whole, cells_type type)
{
    const union {
        float real;
        uint32_t bits;
    } narrow = {(float)whole};
    const union {
        double real;
        uint64_t bits;
    } wide = {(double)whole};
    return type == CELLS_F32 ? narrow.bits : type == CELLS_F64 ? wide.bits : (uint64_t)whole;
}

/* Component c of a sample is a whole number from -2048 to 2047, and so is each end of a range, so
 * that integer arithmetic gives the bin. */
static int64_t component_of(uint64_t key, int c)
{
    return (int64_t)(key >> (24 - 12 * c) & 4095) - 2048;
}

static void add_sample(uint64_t *bins, const cells_channel *channel, uint64_t key, uint64_t weight)
{
    const int64_t x = component_of(key, channel->component);
    const int64_t low = (int64_t)channel->low, high = (int64_t)channel->high;
    if (x >= low && x < high)
        bins[(x - low) * channel->bin_count / (high - low)] += weight;
    else if (channel->clamp)
        bins[x < low ? 0 : channel->bin_count - 1] += weight;
}

/* Uploads three components, in records of four or in three arrays. */
static cells_field upload_samples(test_case *t, const uint64_t *keys, padded_array *memory)
{
    const cells_type types[] = {CELLS_F32, CELLS_F64, CELLS_I32, CELLS_I64};
    const cells_type type = types[choose(t, 4)];
    const size_t width = cells_type_size(type), column = (size_t)t->count * width;
    const bool split = t->count > 0 && choose(t, 3) == 0;
    uint64_t *words = zeroed(4 * (size_t)t->count, sizeof *words);
    for (int64_t i = 0; i < t->count; i++)
        for (int c = 0; c < 3; c++)
            words[split ? c * t->count + i : 4 * i + c] = encoded(component_of(keys[i], c), type);
    *memory = make_padded(t, words, 4 * t->count, width);
    free(words);
    const char *x = memory->data;
    return split ? cells_split(x, x + column, x + 2 * column, type)
                 : cells_strided(x, type, 3, 4 * width);
}

static void check_samples(test_case *t)
{
    uint64_t *keys = make_keys(t, 0, 36), *weights = zeroed((size_t)t->count, sizeof *weights);
    const bool weighted = choose(t, 2), wide = choose(t, 2);
    for (int64_t i = 0; i < t->count; i++)
        weights[i] = !weighted ? 1
                     : wide    ? random_bits(&t->seed)
                               : (uint64_t)(int32_t)random_bits(&t->seed);

    const int channel_count = 1 + choose(t, 4), most_bins = 2 << choose(t, 16);
    uint64_t *expected = zeroed((size_t)channel_count * (size_t)most_bins, sizeof *expected);
    cells_channel channels[4] = {{0}};
    int total = 0;
    for (int c = 0; c < channel_count; total += channels[c++].bin_count) {
        channels[c].component = choose(t, 3);
        channels[c].bin_count = 1 + choose(t, most_bins);
        channels[c].low = -choose(t, 2500);
        channels[c].high = 1 + choose(t, 2500);
        channels[c].clamp = choose(t, 2);
        for (int64_t i = 0; i < t->count; i++)
            add_sample(expected + total, &channels[c], keys[i], weights[i]);
    }

    padded_array sample_memory;
    const cells_field samples = upload_samples(t, keys, &sample_memory);
    const padded_array weight_memory = make_padded(t, weights, t->count, wide ? 8 : 4);
    const cells_field field = cells_packed(weight_memory.data, wide ? CELLS_I64 : CELLS_I32, 1);
    const padded_array bins = make_padded(t, NULL, total, 8);
    assert_ok(t->ctx, cells_histogram_channels(t->ctx, samples, t->count, weighted ? &field : NULL,
                                               channels, channel_count, bins.data));
    assert_holds(t, bins, expected, total);
    assert_holds(t, weight_memory, weights, t->count);
    cells_free(t->ctx, sample_memory.block);
    free(keys);
    free(weights);
    free(expected);
}

void channels_count_interleaved_and_weighted_samples(void **state)
{
    (void)state;
    for_each_case(check_samples);
}

void the_edges_of_a_range_fall_in_the_stated_bins(void **state)
{
    test_case t = {.ctx = *state};
    /* For the third sample, x - low rounds up to the whole width. */
    const double x[] = {-3, -1, nextafter(1, 0), 1, -3.5, -INFINITY, INFINITY, 1e300, NAN, 0};
    const cells_channel channels[] = {{.bin_count = 4, .low = -3, .high = 1},
                                      {.bin_count = 4, .low = -3, .high = 1, .clamp = true},
                                      {.bin_count = 2, .low = -1e-320, .high = 1e-320}};
    const uint64_t expected[] = {1, 0, 1, 2, 3, 0, 1, 5, 0, 1};
    void *samples = to_backend(t.ctx, x, sizeof x);
    const padded_array bins = make_padded(&t, NULL, COUNT_OF(expected), 8);
    assert_ok(t.ctx, cells_histogram_channels(t.ctx, cells_packed(samples, CELLS_F64, 1),
                                              COUNT_OF(x), NULL, channels, 3, bins.data));
    assert_holds(&t, bins, expected, COUNT_OF(expected));
    cells_free(t.ctx, samples);
}

void bad_histograms_are_refused(void **state)
{
    cells_context *ctx = *state;
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    uint64_t *bins = to_backend(ctx, (uint64_t[260]){0}, 260 * sizeof *bins), *keys = bins + 256;
    assert_fails(ctx, cells_histogram(ctx, keys, CELLS_F32, 4, 0, 0, bins), bad, "type must be");
    assert_fails(ctx, cells_histogram(ctx, keys, CELLS_U32, 4, 32, 0, bins), bad, "0 to 31");
    assert_fails(ctx, cells_histogram(ctx, keys, CELLS_U32, 4, 0, 4, bins), bad, "strategy");
    assert_fails(ctx, cells_histogram(ctx, keys, CELLS_U32, 0, 0, 0, NULL), bad, "bins is NULL");
    assert_fails(ctx, cells_histogram(ctx, keys, CELLS_U32, 4, 0, 0, bins + 1), bad, "overlaps");

    const struct {
        cells_type type;
        cells_channel channel;
        cells_status status;
        const char *words;
    } cases[] = {
        {CELLS_U32, {.component = 1, .bin_count = 4}, bad, "channel 0: component is 1"},
        {CELLS_U32, {.bin_count = 0}, bad, "bin_count is 0"},
        {CELLS_U32, {.bin_count = 2 * CELLS_MAX_BINS}, CELLS_ERROR_LIMIT, "1 to 16777216"},
        {CELLS_U32, {.bin_count = 6}, bad, "power of two"},
        {CELLS_BYTE, {.bin_count = 4, .shift = 8}, bad, "0 to 7"},
        {CELLS_U32, {.bin_count = 4, .high = 1, .shift = 8}, bad, "not both"},
        {CELLS_F32, {.bin_count = 4}, bad, "need low and high"},
        {CELLS_F32, {.bin_count = 4, .low = 1, .high = 1}, bad, "ascend"},
        {CELLS_F32, {.bin_count = 4, .high = NAN}, bad, "ascend"},
        {CELLS_F32, {.bin_count = 4, .high = 1e308}, bad, "finite"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_fails(ctx,
                     cells_histogram_channels(ctx, cells_packed(keys, cases[k].type, 1), 4, NULL,
                                              &cases[k].channel, 1, bins),
                     cases[k].status, cases[k].words);

    const cells_field samples = cells_packed(keys, CELLS_U32, 1);
    const cells_channel digit = {.bin_count = 4};
    assert_fails(ctx, cells_histogram_channels(ctx, samples, 4, &samples, &digit, 1, bins), bad,
                 "weights must be");
    assert_fails(ctx, cells_histogram_channels(ctx, samples, 4, NULL, &digit, 17, bins),
                 CELLS_ERROR_LIMIT, "channel_count is 17");
    cells_free(ctx, bins);
}
