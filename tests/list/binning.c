/* A back end may bin by sorting or by counting, and chooses by its earlier inputs. The result
 * must not show which. */
#include "kernels/backend.h"
#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int32_t *order_from(cells_context *ctx, cells_list *list, test_system *s)
{
    const cells_particles particles = upload(ctx, s);
    const int32_t *order;
    assert_ok(ctx, cells_list_order(list, &particles, &order));
    return to_host(ctx, order, (size_t)s->owned * sizeof *order);
}

/* Fails unless the order is a permutation, and frees it. */
static void assert_permutation(int32_t *order, int32_t count)
{
    char *seen = zeroed((size_t)count, 1);
    for (int32_t t = 0; t < count; t++) {
        assert_in_range(order[t], 0, count - 1);
        assert_false(seen[order[t]]++);
    }
    free(order), free(seen);
}

/* Puts every `step`th particle at the position of the first. */
static void pile_up(test_system *s, int32_t step)
{
    for (int32_t i = step; i < s->owned; i += step)
        memcpy(s->x[i], s->x[0], sizeof s->x[i]);
}

static void particles_of_one_cell_keep_their_order(void **state)
{
    cells_context *ctx = *state;
    for (int32_t step = 500; step > 0; step /= 3) {
        test_system s = fluid(1, 6000, 1.5);
        pile_up(&s, step);
        cells_list *list = list_for(ctx, &s);
        int32_t *order = order_from(ctx, list, &s), next = 0;
        for (int32_t t = 0; t < s.owned; t++) {
            if (order[t] % step == 0) {
                assert_int_equal(order[t], next);
                next += step;
            }
        }
        assert_permutation(order, s.owned);
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

static void a_cell_overflow_is_exact_and_does_not_change_later_builds(void **state)
{
    cells_context *ctx = *state;
    test_system uniform = fluid(2, 2000, 1.5), piled = fluid(2, 2000, 1.5);
    uniform.options.sorted = piled.options.sorted = true;
    pile_up(&piled, 3);
    cells_list *list = list_for(ctx, &uniform);
    assert_builds_exactly(ctx, list, &uniform);
    int32_t *before = order_from(ctx, list, &uniform);
    assert_builds_exactly(ctx, list, &piled);
    assert_builds_exactly(ctx, list, &uniform);
    int32_t *after = order_from(ctx, list, &uniform);
    assert_memory_equal(before, after, (size_t)uniform.owned * sizeof *after);
    free(before), free(after);
    cells_list_destroy(list);
    free_system(ctx, &uniform), free_system(ctx, &piled);
}

static void an_enqueued_rebuild_survives_a_sudden_cell_overflow(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(3, 2000, 1.5);
    s.options.layout = CELLS_ROWS_COUNTS;
    cells_list *list = list_for(ctx, &s);
    assert_builds_exactly(ctx, list, &s);
    pile_up(&s, 3);
    const cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_enqueue(list, &particles));
    assert_ok(ctx, cells_list_check(list));
    assert_same_entries(&s, &s.options, read_rows(ctx, list, &s), brute_force(&s));
    cells_list_destroy(list);
    free_system(ctx, &s);
}

/* Kernels that run after a failed rebuild, such as the sorting of rows or the caller's own, still
 * read the order. */
static void a_failed_rebuild_still_orders_every_particle(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(5, 20000, 1.5);
    s.options.sorted = true;
    cells_list *list = list_for(ctx, &s);
    cells_particles particles = upload(ctx, &s);
    const cells_rows *rows;
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_view(list, &rows));
    const int32_t *on_device = rows->order;
    for (int32_t k = 0; k < 3 * s.owned; k++)
        s.x[k / 3][k % 3] = NAN;
    particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_enqueue(list, &particles));
    assert_fails(ctx, cells_list_check(list), CELLS_ERROR_STALE, "not valid");
    assert_permutation(to_host(ctx, on_device, (size_t)s.owned * sizeof *on_device), s.owned);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void the_same_dense_clump_needs_no_more_memory_again(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(6, 3600, 1.5);
    pile_up(&s, 1);
    s.options.layout = CELLS_ROWS_COUNTS;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_build(list, &particles));
    const int64_t before = ctx->allocations;
    assert_ok(ctx, cells_list_enqueue(list, &particles));
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_int_equal(ctx->allocations, before);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void a_large_system_has_one_order_after_sorted_or_unsorted_input(void **state)
{
    enum {
        COUNT = 420000
    };
    cells_context *ctx = *state;
    test_system unsorted = fluid(4, COUNT, 1.5), sorted = fluid(4, COUNT, 1.5);
    cells_list *list = list_for(ctx, &unsorted);
    int32_t *first = order_from(ctx, list, &unsorted);
    for (int32_t t = 0; t < COUNT; t++)
        memcpy(sorted.x[t], unsorted.x[first[t]], sizeof sorted.x[t]);
    cells_list_stats cold = {.size = sizeof cold}, warm = cold;
    assert_ok(ctx, cells_list_get_stats(list, &cold));
    for (int round = 0; round < 2; round++) {
        int32_t *kept = order_from(ctx, list, &sorted), moved = 0;
        for (int32_t t = 0; t < COUNT; t++)
            moved += kept[t] != t;
        assert_int_equal(moved, 0);
        free(kept);
    }
    assert_ok(ctx, cells_list_get_stats(list, &warm));
    assert_int_equal(warm.memory, cold.memory);
    int32_t *again = order_from(ctx, list, &unsorted);
    assert_memory_equal(first, again, COUNT * sizeof *again);
    free(first), free(again);
    cells_list_destroy(list);
    free_system(ctx, &unsorted), free_system(ctx, &sorted);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(particles_of_one_cell_keep_their_order),
        context_test(a_cell_overflow_is_exact_and_does_not_change_later_builds),
        context_test(an_enqueued_rebuild_survives_a_sudden_cell_overflow),
        context_test(a_failed_rebuild_still_orders_every_particle),
        context_test(the_same_dense_clump_needs_no_more_memory_again),
        context_test(a_large_system_has_one_order_after_sorted_or_unsorted_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
