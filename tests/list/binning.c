/* A back end may bin by sorting or by counting, and chooses by what it has met before. The result
 * must not show which. */
#include "tests/list/system.h"

#include <stdlib.h>
#include <string.h>

static int32_t *order_from(cells_context *ctx, cells_list *list, test_system *s)
{
    const cells_particles particles = upload(ctx, s);
    const int32_t *order;
    assert_ok(ctx, cells_list_order(list, &particles, &order));
    return to_host(ctx, order, (size_t)s->owned * sizeof *order);
}

/* Puts every `step`th particle at the place of the first. */
static void crowd(test_system *s, int32_t step)
{
    for (int32_t i = step; i < s->owned; i += step)
        memcpy(s->x[i], s->x[0], sizeof s->x[i]);
}

static void cellmates_keep_their_order_however_many_they_are(void **state)
{
    cells_context *ctx = *state;
    for (int32_t step = 500; step > 0; step /= 3) {
        test_system s = fluid(1, 6000, 1.5);
        crowd(&s, step);
        cells_list *list = list_for(ctx, &s);
        int32_t *order = order_from(ctx, list, &s), next = 0;
        char *seen = zeroed((size_t)s.owned, 1);
        for (int32_t t = 0; t < s.owned; t++) {
            assert_in_range(order[t], 0, s.owned - 1);
            assert_false(seen[order[t]]++);
            if (order[t] % step == 0) {
                assert_int_equal(order[t], next);
                next += step;
            }
        }
        free(order), free(seen);
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

static void a_crowd_is_listed_and_leaves_no_trace(void **state)
{
    cells_context *ctx = *state;
    test_system even = fluid(2, 2000, 1.5), crowded = fluid(2, 2000, 1.5);
    crowd(&crowded, 3);
    cells_list *list = list_for(ctx, &even);
    assert_builds_exactly(ctx, list, &even);
    int32_t *before = order_from(ctx, list, &even);
    assert_builds_exactly(ctx, list, &crowded);
    assert_builds_exactly(ctx, list, &even);
    int32_t *after = order_from(ctx, list, &even);
    assert_memory_equal(before, after, (size_t)even.owned * sizeof *after);
    free(before), free(after);
    cells_list_destroy(list);
    free_system(ctx, &even), free_system(ctx, &crowded);
}

static void an_enqueued_rebuild_takes_a_sudden_crowd(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(3, 2000, 1.5);
    s.options.layout = CELLS_ROWS_COUNTS;
    cells_list *list = list_for(ctx, &s);
    assert_builds_exactly(ctx, list, &s);
    crowd(&s, 3);
    const cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_enqueue(list, &particles));
    assert_ok(ctx, cells_list_check(list));
    assert_same_entries(&s, &s.options, read_rows(ctx, list, &s), brute_force(&s));
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void a_large_system_has_one_order_after_sorted_or_scattered_input(void **state)
{
    enum {
        COUNT = 420000
    };
    cells_context *ctx = *state;
    test_system scattered = fluid(4, COUNT, 1.5), sorted = fluid(4, COUNT, 1.5);
    cells_list *list = list_for(ctx, &scattered);
    int32_t *first = order_from(ctx, list, &scattered);
    for (int32_t t = 0; t < COUNT; t++)
        memcpy(sorted.x[t], scattered.x[first[t]], sizeof sorted.x[t]);
    for (int round = 0; round < 2; round++) {
        int32_t *kept = order_from(ctx, list, &sorted), moved = 0;
        for (int32_t t = 0; t < COUNT; t++)
            moved += kept[t] != t;
        assert_int_equal(moved, 0);
        free(kept);
    }
    int32_t *again = order_from(ctx, list, &scattered);
    assert_memory_equal(first, again, COUNT * sizeof *again);
    free(first), free(again);
    cells_list_destroy(list);
    free_system(ctx, &scattered), free_system(ctx, &sorted);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(cellmates_keep_their_order_however_many_they_are),
        context_test(a_crowd_is_listed_and_leaves_no_trace),
        context_test(an_enqueued_rebuild_takes_a_sudden_crowd),
        context_test(a_large_system_has_one_order_after_sorted_or_scattered_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
