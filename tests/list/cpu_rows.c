/* These tests reach the parts of the CPU search that the random systems are too small for. */
#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One tile has more candidates than the sorting network takes, or a thread's buffer holds. */
static void rows_of_a_hundred_thousand_images_are_exact_and_sorted(void **state)
{
    const double x[] = {0.1, 0.2, 0.3, 3.6, -1.5, 0.9};
    test_system s = system_at(cells_periodic_box(1, 1, 1), 24, 2, x);
    s.options.sorted = s.options.distances = s.options.vectors = true;
    cells_list *list = list_for(*state, &s);
    assert_builds_exactly(*state, list, &s);
    cells_list_destroy(list);
    free_system(*state, &s);
}

static const cells_rows *build(cells_context *ctx, test_system *s, cells_list **list)
{
    const cells_rows *rows;
    *list = list_for(ctx, s);
    const cells_particles particles = upload(ctx, s);
    assert_ok(ctx, cells_list_build(*list, &particles));
    assert_ok(ctx, cells_list_view(*list, &rows));
    return rows;
}

/* Checks an entry against the pair test of docs/contracts.md, with the signs of its zeros. */
static void check_geometry(const test_system *s, const cells_rows *rows, int32_t i, int64_t slot)
{
    const int32_t j = rows->neighbours[slot], *shift = rows->shifts[slot];
    double d[3];
    for (int c = 0; c < 3; c++) {
        volatile double terms[3]; /* No compiler may fuse these products with their sum. */
        for (int a = 0; a < 3; a++)
            terms[a] = shift[a] * s->box.vectors[a][c];
        d[c] = (s->x[j][c] - s->x[i][c]) + ((terms[0] + terms[1]) + terms[2]);
    }
    const volatile double squares[3] = {d[0] * d[0], d[1] * d[1], d[2] * d[2]};
    const double distance = sqrt((squares[0] + squares[1]) + squares[2]);
    assert_memory_equal(rows->vectors[slot], d, sizeof d);
    assert_true(rows->distances[slot] == distance && distance < s->options.cutoff);
}

/* The list is large enough to be written past the cache. Some coordinates are 0 and some -0, and
 * the threaded build has a few particles outside the box. */
static void a_large_list_has_the_bits_of_the_pair_test(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 3; threads += 2) {
        cells_context *ctx = open_context(
            &(cells_context_options){.size = sizeof(cells_context_options), .threads = threads});
        test_system s = fluid(5, 20000, 2.2);
        for (int32_t i = 0; i < s.owned; i++) {
            if (s.x[i][0] < 0.5)
                s.x[i][0] = i % 2 ? 0.0 : -0.0;
            if (threads > 1 && i % 100 == 0)
                s.x[i][1] -= 2 * s.box.vectors[1][1];
        }
        cells_list *plain_list, *list;
        const cells_rows *plain = build(ctx, &s, &plain_list);
        s.options.shifts = s.options.distances = s.options.vectors = true;
        const cells_rows *rows = build(ctx, &s, &list);
        assert_true(rows->entries * 48 > 32 << 20);
        assert_int_equal(rows->entries, plain->entries);
        assert_memory_equal(rows->neighbours, plain->neighbours, (size_t)rows->entries * 4);
        for (int32_t i = 0; i < s.owned; i++)
            for (int32_t k = 0; k < rows->counts[i]; k++)
                check_geometry(&s, rows, i, cells_entry(rows, i, k));
        cells_list_destroy(plain_list), cells_list_destroy(list);
        free_system(ctx, &s);
        close_context(ctx);
    }
}

static void exclusions_may_have_an_array_for_each_component(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(6, 300, 2);
    int64_t(*columns)[300] = zeroed(2, sizeof *columns);
    for (int32_t i = 0; i < s.owned; i++)
        for (int e = 0; e < 2; e++)
            columns[e][i] = s.exclusions[i][e] = s.ids[i ^ (1 + e)];
    s.has_exclusions = true;
    cells_list *list = list_for(ctx, &s);
    cells_particles particles = upload(ctx, &s);
    particles.exclusions = cells_split(columns[0], columns[1], NULL, CELLS_I64);
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_same_entries(&s, &s.options, read_rows(ctx, list, &s), brute_force(&s));
    cells_list_destroy(list);
    free(columns), free_system(ctx, &s);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(rows_of_a_hundred_thousand_images_are_exact_and_sorted),
        cmocka_unit_test(a_large_list_has_the_bits_of_the_pair_test),
        context_test(exclusions_may_have_an_array_for_each_component)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
