#include "tests/toolbox/cases.h"
#include "tests/toolbox/conformance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 256,
    CANARY = 0xEE
};

/* Each size is also tried with one key less and one more. */
static const int64_t tile_sizes[] = {1,    4,    16,   32,   100,   256,   512,   1024,
                                     2048, 4096, 6144, 8192, 12288, 16384, 32768, 65536};
/* With 132 multiprocessors, these lengths lie on each side of a change of kernel, and the last one
 * has full tiles. */
static const int64_t long_lengths[] = {100003,  300000,  132 * 512, 132 * 4096 + 1,
                                       1200001, 2048000, 3700001};

static void run(void (*check)(test_case *), cells_context *ctx, int64_t count, int pattern,
                uint64_t *seed)
{
    test_case t = {ctx, count, (key_pattern)pattern, random_bits(seed)};
    const char *thin = getenv("TOOLBOX_THIN");
    const bool is_kept = count > 1000000 && pattern < (count > 2048000 ? 4 : 1);
    if (!thin || is_kept || random_below(seed, labs(strtol(thin, NULL, 10)) | 1) == 0)
        check(&t);
}

void for_each_case(void (*check)(test_case *))
{
    cells_context *contexts[3];
    const int threads[] = {1, 3, 16};
    for (int c = 0; c < 3; c++)
        contexts[c] = open_context(
            &(cells_context_options){.size = sizeof(cells_context_options), .threads = threads[c]});
#ifdef CELLS_WITH_CUDA
    limit_to_a_small_gpu(contexts[2]);
#endif
    uint64_t seed = 1;
    for (size_t k = 0; k < COUNT_OF(tile_sizes); k++)
        for (int64_t count = tile_sizes[k] - 1; count <= tile_sizes[k] + 1; count++)
            for (int pattern = 0; pattern < KEY_PATTERNS; pattern++)
                run(check, contexts[random_below(&seed, 3)], count, pattern, &seed);

    /* Long arrays take a path of their own only on a GPU, so the CPU gets the shortest. */
    const bool gpu = cells_context_backend(contexts[0]) == CELLS_BACKEND_CUDA;
    for (size_t k = 0; k < (gpu ? COUNT_OF(long_lengths) : 2); k++)
        for (int pattern = 0; pattern < KEY_PATTERNS; pattern++)
            run(check, contexts[(k + (size_t)pattern) % 3], long_lengths[k], pattern, &seed);
    for (int c = 0; c < 3; c++)
        close_context(contexts[c]);
}

int choose(test_case *t, int choices)
{
    return (int)random_below(&t->seed, choices);
}

/* Returns key k as a fraction of 2^64. */
static uint64_t fraction(test_case *t, int64_t k)
{
    const uint64_t step = UINT64_MAX / (uint64_t)t->count, noise = random_bits(&t->seed);
    switch (t->pattern) {
    case KEYS_EQUAL:
        return UINT64_C(0x5A17C3E90B64D28F);
    case KEYS_ALL_ONES:
        return UINT64_MAX;
    case KEYS_SORTED:
        return (uint64_t)k * step;
    case KEYS_NEARLY_SORTED:
        return (uint64_t)k * step + (noise % 8 ? 0 : noise / 32);
    case KEYS_REVERSED:
        return ~((uint64_t)k * step);
    case KEYS_SKEWED:
        return noise >> random_below(&t->seed, 64);
    default:
        return noise;
    }
}

uint64_t *make_keys(test_case *t, int begin_bit, int end_bit)
{
    const int bits = end_bit - begin_bit;
    uint64_t *keys = zeroed((size_t)t->count, sizeof *keys);
    for (int64_t k = 0; bits && k < t->count; k++)
        keys[k] = fraction(t, k) >> (64 - bits) << begin_bit;
    return keys;
}

static size_t block_bytes(const padded_array *array)
{
    return array->offset + (size_t)array->count * array->width + MARGIN;
}

/* Returns the bytes of an array's whole block, margins included, if the array began with these
 * words. */
static char *image_of(const padded_array *array, const uint64_t *words, int64_t count)
{
    char *image = memset(zeroed(block_bytes(array), 1), CANARY, block_bytes(array));
    void *data = image + array->offset;
    for (int64_t k = 0; k < count; k++) {
        if (array->width == 1)
            ((uint8_t *)data)[k] = (uint8_t)words[k];
        else if (array->width == 4)
            ((uint32_t *)data)[k] = (uint32_t)words[k];
        else
            ((uint64_t *)data)[k] = words[k];
    }
    return image;
}

padded_array make_padded(test_case *t, const uint64_t *words, int64_t count, size_t width)
{
    const size_t misalignment = choose(t, 2) ? width * (size_t)choose(t, 16) : 0;
    padded_array array = {.count = count, .width = width, .offset = MARGIN + misalignment};
    char *image = image_of(&array, words, words ? count : 0);
    array.block = to_backend(t->ctx, image, block_bytes(&array));
    array.data = count ? array.block + array.offset : NULL;
    free(image);
    return array;
}

void check_padded(const test_case *t, padded_array array, const uint64_t *words, int64_t count,
                  const char *name)
{
    const size_t bytes = block_bytes(&array);
    char *expected = image_of(&array, words, count), *found = to_host(t->ctx, array.block, bytes);
    size_t agreeing = memcmp(expected, found, bytes) ? 0 : bytes;
    while (agreeing < bytes && expected[agreeing] == found[agreeing])
        agreeing++;
    free(expected);
    free(found);
    cells_free(t->ctx, array.block);
    if (agreeing < bytes)
        fail_msg("%s[%" PRId64 "] is wrong: %zu-byte words, length %" PRId64 ", pattern %d", name,
                 ((int64_t)agreeing - (int64_t)array.offset) / (int64_t)array.width, array.width,
                 t->count, (int)t->pattern);
}
