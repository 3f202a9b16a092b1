/* A list's own rows are either left alone by a query, or known to be gone. */
#include "tests/support/host_rows.h"
#include "tests/topology/suites.h"

#include <math.h>
#include <stdlib.h>

enum {
    COUNT = 200
};

static bool needs_rebuild(cells_context *ctx, cells_list *list, const cells_particles *particles)
{
    bool rebuild;
    assert_ok(ctx, cells_list_needs_rebuild(list, particles, &rebuild));
    return rebuild;
}

static void a_separate_query_keeps_the_rows_and_another_asks_for_a_rebuild(void **state)
{
    cells_context *ctx = *state;
    double x[COUNT + 2][4]; /* Each has a position and a radius. The last two are queries. */
    uint64_t seed = 1;
    for (int k = 0; k < 4 * COUNT; k++)
        x[k / 4][k % 4] = k % 4 < 3 ? random_between(&seed, 0, 5) : 1;
    for (int c = 0; c < 4; c++) {
        x[COUNT][c] = c < 3 ? 1000 : 5000; /* This one holds all, and needs a new binning. */
        x[COUNT + 1][c] = NAN;
    }
    double(*points)[4] = to_backend(ctx, x, sizeof x);
    const cells_particles particles = {.size = sizeof particles,
                                       .owned = COUNT,
                                       .positions = cells_strided(points, CELLS_F64, 3, sizeof *x),
                                       .radii =
                                           cells_strided(*points + 3, CELLS_F64, 1, sizeof *x)};
    const cells_list_options options = {
        .size = sizeof options, .skin = 0.2, .rule = CELLS_WITHIN_OWN_RADIUS, .queries = true};
    cells_list *list;
    const cells_rows *own, *found;
    assert_ok(ctx, cells_list_create(ctx, &options, &list));
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_view(list, &own));
    const cells_rows by_value = *own;
    cells_rows before = fetch_rows(ctx, own);

    cells_queries queries = {.size = sizeof queries,
                             .count = 1,
                             .positions = cells_strided(points + COUNT, CELLS_F64, 3, sizeof *x),
                             .radii = cells_strided(points[COUNT] + 3, CELLS_F64, 1, sizeof *x)};
    assert_ok(ctx, cells_list_query_separately(list, &queries, CELLS_ROWS_COMPRESSED, &found));
    assert_int_equal(found->entries, COUNT);
    queries.count = 2;
    assert_fails(ctx, cells_list_query_separately(list, &queries, CELLS_ROWS_COMPRESSED, &found),
                 CELLS_ERROR_ARGUMENT, "query 1");
    assert_ok(ctx, cells_list_check(list));
    assert_ok(ctx, cells_list_view(list, &own));
    assert_true(own->order == by_value.order && own->neighbours == by_value.neighbours);
    cells_rows after = fetch_rows(ctx, own);
    assert_memory_equal(after.order, before.order, COUNT * sizeof *after.order);
    assert_memory_equal(after.neighbours, before.neighbours,
                        (size_t)before.entries * sizeof *after.neighbours);
    int32_t *failed = to_host(ctx, own->failed, sizeof *failed);
    assert_int_equal(*failed, 0);
    assert_false(needs_rebuild(ctx, list, &particles));

    queries.count = 1;
    assert_ok(ctx, cells_list_query(list, &queries, CELLS_ROWS_COMPRESSED));
    assert_true(needs_rebuild(ctx, list, &particles));
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_false(needs_rebuild(ctx, list, &particles));
    free(failed);
    free_rows(&before);
    free_rows(&after);
    cells_list_destroy(list);
    cells_free(ctx, points);
}

int test_queries(void)
{
    const struct CMUnitTest tests[] = {
        context_test(a_separate_query_keeps_the_rows_and_another_asks_for_a_rebuild)};
    return cmocka_run_group_tests_name("queries", tests, NULL, NULL);
}
