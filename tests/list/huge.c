/* This test builds a list of more than 2^32 entries, which takes 17 GB. It is skipped on a machine
 * with less than 20 GB. */
#include "kernels/backend.h"
#include "tests/list/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 32 * 2050,
    LENGTH = COUNT - 1 /* Each row lists all the other particles. */
};

_Static_assert((int64_t)COUNT *LENGTH > INT64_C(1) << 32, "the list is too short");

/* The 32 rows from the t-th in memory on must each hold every other particle once. */
static void check_tile(cells_context *ctx, const cells_rows *rows, const int32_t *order,
                       const int64_t *offsets, int32_t t)
{
    const int64_t first = (int64_t)t * LENGTH;
    int32_t *tile = to_host(ctx, rows->neighbours + first, sizeof *tile * 32 * LENGTH);
    for (int32_t lane = 0; lane < 32; lane++) {
        const int32_t i = order[t + lane], start = rows->stride > 1 ? lane : lane * LENGTH;
        assert_int_equal(offsets[i], first + start);
        static char seen[COUNT];
        memset(seen, 0, sizeof seen);
        seen[i] = 1;
        for (int32_t k = 0; k < LENGTH; k++) {
            const int32_t j = tile[start + k * rows->stride];
            if (j < 0 || j >= COUNT || seen[j]++)
                fail_msg("entry %d of row %d is %d", k, i, j);
        }
    }
    free(tile);
}

static void check_layout(cells_context *ctx, cells_layout layout)
{
    test_system s = fluid(1, COUNT, 100);
    s.box = (cells_box){0};
    s.options.layout = layout;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    const cells_rows *rows;
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_view(list, &rows));
    assert_int_equal(rows->entries, (int64_t)COUNT * LENGTH);
    assert_int_equal(rows->longest, LENGTH);
    int32_t *order = to_host(ctx, rows->order, COUNT * sizeof *order);
    int64_t *offsets = to_host(ctx, rows->offsets, COUNT * sizeof *offsets);
    /* The last five tiles lie across and past 2^32. */
    for (int32_t t = 0; t < COUNT; t += 32)
        if (t % (32 * 64) == 0 || t >= COUNT - 32 * 5)
            check_tile(ctx, rows, order, offsets, t);
    free(order), free(offsets);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void offsets_pass_2_to_the_32(void **state)
{
    check_layout(*state, CELLS_ROWS_COMPRESSED);
    if (cells_context_backend(*state) == CELLS_BACKEND_CUDA)
        check_layout(*state, CELLS_ROWS_INTERLEAVED);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    cells_context *ctx = open_context(NULL);
    const bool has_memory = (double)ctx->memory_limit >= 20e9;
    close_context(ctx);
    if (!has_memory) {
        printf("skipped: this test needs 20 GB\n");
        return 77;
    }
    const struct CMUnitTest tests[] = {context_test(offsets_pass_2_to_the_32)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
