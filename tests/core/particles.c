/* These tests cover wrapping, reordering and finding IDs. */
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

enum {
    COUNT = 1000
};

static void wrapping_keeps_the_unwrapped_position(void **state)
{
    cells_context *ctx = *state;
    const cells_box box = {{-1, 2, 0.5}, {{3, 0, 0}, {1, 4, 0}, {0, 0, 0}}, {true, true, false}};
    double before[COUNT][3];
    uint64_t seed = 1;
    for (int k = 0; k < 3 * COUNT; k++)
        before[k / 3][k % 3] = random_between(&seed, -500, 500);
    void *x = to_backend(ctx, before, sizeof before);
    const cells_field images = cells_packed(to_backend(ctx, before, COUNT * 12), CELLS_I32, 3);
    assert_ok(ctx, cells_fill(ctx, images.data, 0, COUNT * 12));
    assert_ok(ctx, cells_wrap(ctx, &box, cells_packed(x, CELLS_F64, 3), COUNT, &images));

    double(*after)[3] = to_host(ctx, x, sizeof before);
    int32_t(*crossed)[3] = to_host(ctx, images.data, COUNT * 12);
    for (int i = 0; i < COUNT; i++) {
        const double b = (after[i][1] - 2) / 4, a = (after[i][0] + 1 - b) / 3;
        assert_true(a >= 0 && a < 1 && b >= 0 && b < 1);
        assert_true(fabs(after[i][0] + 3 * crossed[i][0] + crossed[i][1] - before[i][0]) < 1e-12);
        assert_true(fabs(after[i][1] + 4 * crossed[i][1] - before[i][1]) < 1e-12);
        assert_true(after[i][2] == before[i][2] && crossed[i][2] == 0);
    }
    free(after), free(crossed);
    cells_free(ctx, x), cells_free(ctx, images.data);
}

static void a_wrapped_float_never_lies_on_the_upper_face(void **state)
{
    cells_context *ctx = *state;
    const cells_box box = cells_periodic_box(10, 10, 0);
    const float before[2][2] = {{-1e-9F, 10}, {9.5F, 20.25F}};
    const int32_t none[2][2] = {{0}}, expected[2][2] = {{0, 1}, {0, 2}};
    void *x = to_backend(ctx, before, sizeof before);
    const cells_field images = cells_packed(to_backend(ctx, none, sizeof none), CELLS_I32, 2);
    assert_ok(ctx, cells_wrap(ctx, &box, cells_packed(x, CELLS_F32, 2), 2, &images));
    float *after = to_host(ctx, x, sizeof before);
    int32_t *crossed = to_host(ctx, images.data, sizeof none);
    assert_true(after[0] == 0 && after[1] == 0 && after[2] == 9.5F && after[3] == 0.25F);
    assert_memory_equal(crossed, expected, sizeof expected);
    free(after), free(crossed);
    cells_free(ctx, x), cells_free(ctx, images.data);
}

static void a_failed_wrap_changes_nothing(void **state)
{
    cells_context *ctx = *state;
    const cells_box box = cells_periodic_box(1, 1, 1);
    const double before[3][3] = {{5, 5, 5}, {1e12, 0, 0}, {NAN, 3.5, 0}};
    double(*x)[3] = to_backend(ctx, before, sizeof before);
    assert_fails(ctx, cells_wrap(ctx, &box, cells_packed(x, CELLS_F64, 3), 3, NULL),
                 CELLS_ERROR_LIMIT, "particle 1, at (1e+12, 0, 0), is too many boxes away");
    assert_fails(ctx, cells_wrap(ctx, &box, cells_packed(x + 2, CELLS_F64, 3), 1, NULL),
                 CELLS_ERROR_ARGUMENT, "non-finite position (nan, 3.5, 0)");
    void *after = to_host(ctx, x, sizeof before);
    assert_memory_equal(after, before, sizeof before);
    free(after);
    cells_free(ctx, x);
}

static void reordering_moves_the_named_members_only(void **state)
{
    cells_context *ctx = *state;
    struct item {
        double pair[2];
        char name[3], other;
    } before[COUNT] = {0};
    int32_t order[COUNT];
    for (int i = 0; i < COUNT; i++) {
        before[i] = (struct item){{i, -i}, {(char)(i % 100), 'a', (char)(i / 100)}, (char)(i % 7)};
        order[i] = (i * 37 + 5) % COUNT;
    }
    struct item *items = to_backend(ctx, before, sizeof before);
    int32_t *permutation = to_backend(ctx, order, sizeof order);
    const cells_field fields[] = {cells_strided(items->pair, CELLS_F64, 2, sizeof *items),
                                  cells_strided(items->name, CELLS_BYTE, 3, sizeof *items)};
    assert_ok(ctx, cells_reorder(ctx, permutation, COUNT, fields, 2));
    struct item *after = to_host(ctx, items, sizeof before);
    for (int i = 0; i < COUNT; i++) {
        assert_true(after[i].pair[0] == order[i] && after[i].pair[1] == -order[i]);
        assert_memory_equal(after[i].name, before[order[i]].name, 3);
        assert_int_equal(after[i].other, before[i].other);
    }
    free(after);
    cells_free(ctx, items), cells_free(ctx, permutation);
}

static void a_member_is_reordered_once_and_other_overlaps_are_refused(void **state)
{
    cells_context *ctx = *state;
    const float before[3][4] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};
    const float expected[3][4] = {{4, 5, 6, 7}, {8, 9, 10, 11}, {0, 1, 2, 3}};
    float *items = to_backend(ctx, before, sizeof before);
    int32_t *order = to_backend(ctx, (int32_t[]){1, 2, 0}, sizeof(int32_t[3]));
    const cells_field whole = cells_packed(items, CELLS_F32, 4);
    const cells_field front = cells_strided(items, CELLS_F32, 3, sizeof *before);
    const cells_field back = cells_strided(items + 1, CELLS_F32, 3, sizeof *before);
    const cells_field refused[][2] = {{whole, whole},
                                      {front, back},
                                      {whole, cells_packed(items, CELLS_F32, 3)},
                                      {cells_split(items, items + 3, NULL, CELLS_F32),
                                       cells_split(items + 6, items + 3, NULL, CELLS_F32)}};
    for (size_t k = 0; k < sizeof refused / sizeof *refused; k++)
        assert_fails(ctx, cells_reorder(ctx, order, 3, refused[k], 2), CELLS_ERROR_ARGUMENT,
                     "fields 0 and 1 overlap");
    const cells_field nested[] = {front, cells_packed(items, CELLS_BYTE, sizeof *before), whole};
    assert_ok(ctx, cells_reorder(ctx, order, 3, nested, 3));
    void *after = to_host(ctx, items, sizeof before);
    assert_memory_equal(after, expected, sizeof expected);
    free(after);
    cells_free(ctx, items), cells_free(ctx, order);
}

static void an_id_is_found_at_its_lowest_index(void **state)
{
    cells_context *ctx = *state;
    int64_t ids[COUNT], wanted[COUNT];
    uint64_t seed = 2;
    for (int i = 0; i < COUNT; i++) {
        ids[i] = random_below(&seed, COUNT) << 30;
        wanted[i] = i % 50 ? random_below(&seed, COUNT + 9) << 30 : -1;
    }
    void *given = to_backend(ctx, ids, sizeof ids), *asked = to_backend(ctx, wanted, sizeof wanted);
    int32_t *indices = to_backend(ctx, ids, COUNT * 4);
    assert_ok(ctx, cells_find_ids(ctx, cells_packed(given, CELLS_I64, 1), COUNT,
                                  cells_packed(asked, CELLS_I64, 2), COUNT / 2, indices));
    int32_t *found = to_host(ctx, indices, COUNT * 4);
    for (int k = 0; k < COUNT; k++) {
        int lowest = -1;
        for (int i = COUNT - 1; i >= 0; i--)
            lowest = ids[i] == wanted[k] ? i : lowest;
        assert_int_equal(found[k], lowest);
    }
    free(found);
    cells_free(ctx, given), cells_free(ctx, asked), cells_free(ctx, indices);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(wrapping_keeps_the_unwrapped_position),
        context_test(a_wrapped_float_never_lies_on_the_upper_face),
        context_test(a_failed_wrap_changes_nothing),
        context_test(reordering_moves_the_named_members_only),
        context_test(a_member_is_reordered_once_and_other_overlaps_are_refused),
        context_test(an_id_is_found_at_its_lowest_index)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
