/* This test makes arrays of the greatest length on the back end, and compares windows of each
 * result with a closed form. */
#include "kernels/backend.h"
#include "tests/support/support.h"

#include <stdlib.h>

#define COUNT INT64_C(2147483647)
#define ONES UINT32_C(0x01010101)
enum {
    WINDOW = 20000,
    WINDOWS = 33,
    SORTED_BITS = 12
};

static void assert_windows(cells_context *ctx, const uint32_t *array, uint32_t (*entry)(uint32_t))
{
    for (int s = 0; s < WINDOWS; s++) {
        const int64_t first = (COUNT - WINDOW) * s / (WINDOWS - 1);
        uint32_t *found = to_host(ctx, array + first, WINDOW * sizeof *array);
        for (int k = 0; k < WINDOW; k++)
            assert_int_equal(found[k], entry((uint32_t)(first + k)));
        free(found);
    }
}

static uint32_t successor(uint32_t k)
{
    return k + 1;
}

static uint32_t multiple(uint32_t k)
{
    return k * ONES;
}

/* The low bits of k * ONES depend only on those of k, and 0xF01 * ONES ends in 0x001. So each digit
 * has 2^19 keys, except that the one of the absent index 2^31 - 1 lacks its last. */
static uint32_t index_at(uint32_t position)
{
    const uint32_t mask = (1u << SORTED_BITS) - 1, run = 1u << (31 - SORTED_BITS);
    const uint32_t short_digit = multiple(mask) & mask;
    position += position >= (short_digit + 1) * run - 1;
    return (position / run * 0xF01 & mask) + (position % run << SORTED_BITS);
}

static uint32_t key_at(uint32_t position)
{
    return multiple(index_at(position));
}

static void the_longest_arrays_are_counted_summed_cut_and_sorted(void **state)
{
    cells_context *ctx = *state;
    assert_int_equal(COUNT, CELLS_MAX_ITEMS);
    void *keys, *out, *bins;
    assert_ok(ctx, cells_allocate(ctx, 4 * COUNT, &keys));
    assert_ok(ctx, cells_allocate(ctx, 4 * COUNT, &out));
    assert_ok(ctx, cells_allocate(ctx, 256 * sizeof(uint64_t), &bins));
    assert_ok(ctx, cells_fill(ctx, keys, 1, 4 * COUNT));

    uint64_t found;
    for (int strategy = 0; strategy <= CELLS_HISTOGRAM_WARP_PRIVATE; strategy++) {
        assert_ok(ctx, cells_histogram(ctx, keys, strategy % 2 ? CELLS_U32 : CELLS_BYTE, COUNT, 0,
                                       (cells_histogram_strategy)strategy, bins));
        assert_ok(ctx, cells_download(ctx, &found, (uint64_t *)bins + 1, sizeof found));
        assert_int_equal(found, COUNT);
    }
    const cells_channel range = {.bin_count = 1, .high = ONES + 1.0};
    assert_ok(ctx, cells_histogram_channels(ctx, cells_packed(keys, CELLS_U32, 1), COUNT, NULL,
                                            &range, 1, bins));
    assert_ok(ctx, cells_download(ctx, &found, bins, sizeof found));
    assert_int_equal(found, COUNT);

    assert_ok(ctx, cells_exclusive_sum(ctx, keys, CELLS_U32, keys, CELLS_U32, COUNT));
    assert_windows(ctx, keys, multiple);

    int32_t runs;
    assert_ok(ctx, cells_find_buffer_offsets(ctx, keys, CELLS_U32, COUNT, CELLS_RUN_ENDS, NULL, out,
                                             bins));
    assert_ok(ctx, cells_download(ctx, &runs, bins, sizeof runs));
    assert_int_equal(runs, COUNT);
    assert_windows(ctx, out, successor);

    const cells_sort_arrays arrays = {sizeof arrays, COUNT,     CELLS_U32, keys,
                                      keys,          CELLS_I32, NULL,      out};
    assert_ok(ctx, cells_sort(ctx, &arrays, 0, SORTED_BITS));
    assert_windows(ctx, out, index_at);
    assert_windows(ctx, keys, key_at);
    cells_free(ctx, keys);
    cells_free(ctx, out);
    cells_free(ctx, bins);
}

static int setup_if_memory_suffices(void **state)
{
    context_setup(state);
    if (((cells_context *)*state)->memory_limit < 20 * (size_t)COUNT) {
        print_message("skipped: the back end has less than 40 GiB\n");
        context_teardown(state);
        exit(77);
    }
    return 0;
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_longest_arrays_are_counted_summed_cut_and_sorted,
                                        setup_if_memory_suffices, context_teardown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
