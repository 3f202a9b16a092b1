/* Ragged fields keep their values when they are resized and reordered. */
#include "tests/support/support.h"
#include "tests/topology/suites.h"

#include <stdlib.h>

static cells_status resize(cells_context *ctx, cells_ragged *ragged, const int32_t *lengths,
                           int count)
{
    void *uploaded = to_backend(ctx, lengths, (size_t)count * sizeof *lengths);
    const cells_status status =
        cells_ragged_resize(ragged, cells_packed(uploaded, CELLS_I32, 1), count);
    cells_free(ctx, uploaded);
    return status;
}

static void assert_holds(cells_context *ctx, const cells_ragged *ragged, const int64_t *offsets,
                         int count, const char *values)
{
    cells_ragged_arrays arrays = {.size = sizeof arrays};
    assert_ok(ctx, cells_ragged_view(ragged, &arrays));
    assert_true(arrays.owned == count && arrays.ghosts == 0 && arrays.entries == offsets[count]);
    const size_t offset_bytes = (size_t)(count + 1) * sizeof *offsets,
                 bytes = 2 * (size_t)arrays.entries;
    void *found_offsets = to_host(ctx, arrays.offsets, offset_bytes);
    void *found = to_host(ctx, arrays.values.data, bytes);
    assert_memory_equal(found_offsets, offsets, offset_bytes);
    assert_memory_equal(found, values, bytes);
    free(found_offsets);
    free(found);
}

static void values_survive_resizing_reordering_and_failures(void **state)
{
    cells_context *ctx = *state;
    cells_ragged *ragged;
    cells_ragged_arrays arrays = {.size = sizeof arrays};
    assert_ok(ctx, cells_ragged_create(ctx, CELLS_BYTE, 2, &ragged));
    assert_holds(ctx, ragged, (int64_t[]){0}, 0, "");
    assert_ok(ctx, resize(ctx, ragged, (int32_t[]){2, 0, 3}, 3));
    assert_ok(ctx, cells_ragged_view(ragged, &arrays));
    assert_ok(ctx, cells_upload(ctx, arrays.values.data, "a1a2c1c2c3", 10));

    assert_ok(ctx, resize(ctx, ragged, (int32_t[]){3, 0, 2, 1}, 4));
    assert_holds(ctx, ragged, (int64_t[]){0, 3, 3, 5, 6}, 4, "a1a2\0\0c1c2\0\0");
    int32_t *order = to_backend(ctx, (int32_t[]){2, 3, 1, 0}, 4 * sizeof *order);
    assert_ok(ctx, cells_ragged_reorder(ragged, order, 4));

    const cells_status bad = CELLS_ERROR_ARGUMENT;
    assert_fails(ctx, cells_ragged_reorder(ragged, order, 3), bad, "has 4 owned particles");
    assert_fails(ctx, resize(ctx, ragged, (int32_t[]){1, -1}, 2), bad, "particle 1 is negative");
    assert_holds(ctx, ragged, (int64_t[]){0, 2, 3, 3, 6}, 4, "c1c2\0\0a1a2\0\0");
    cells_free(ctx, order);
    cells_ragged_destroy(ragged);
    assert_fails(ctx, cells_ragged_create(ctx, CELLS_I32, 0, &ragged), bad, "components");
    assert_null(ragged);
}

int test_ragged(void)
{
    const struct CMUnitTest tests[] = {
        context_test(values_survive_resizing_reordering_and_failures)};
    return cmocka_run_group_tests_name("ragged", tests, NULL, NULL);
}
