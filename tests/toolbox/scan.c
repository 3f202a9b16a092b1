#include "tests/toolbox/cases.h"
#include "tests/toolbox/conformance.h"

#include <stdlib.h>

static void check_sum(test_case *t, cells_type in_type, cells_type out_type)
{
    const size_t in_bytes = cells_type_size(in_type), out_bytes = cells_type_size(out_type);
    const bool inclusive = choose(t, 2), in_place = in_bytes == out_bytes && choose(t, 2);
    uint64_t *terms = make_keys(t, 0, 8 * (int)in_bytes);
    uint64_t *totals = zeroed((size_t)t->count + 1, sizeof *totals);
    for (int64_t k = 0; k < t->count; k++)
        totals[k + 1] = totals[k] + terms[k];

    const padded_array in = make_padded(t, terms, t->count, in_bytes);
    const padded_array out = in_place ? in : make_padded(t, NULL, t->count, out_bytes);
    assert_ok(t->ctx, (inclusive ? cells_inclusive_sum : cells_exclusive_sum)(
                          t->ctx, in.data, in_type, out.data, out_type, t->count));
    assert_holds(t, out, totals + inclusive, t->count);
    if (!in_place)
        assert_holds(t, in, terms, t->count);
    free(terms);
    free(totals);
}

static void check_sums(test_case *t)
{
    const cells_type types[][2] = {
        {CELLS_I32, CELLS_I32}, {CELLS_U32, CELLS_I64}, {CELLS_U64, CELLS_U64}};
    const int choice = choose(t, 3);
    check_sum(t, types[choice][0], types[choice][1]);
}

void sums_match_a_running_total(void **state)
{
    (void)state;
    for_each_case(check_sums);
}

void bad_sums_are_refused(void **state)
{
    cells_context *ctx = *state;
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    const cells_type narrow = CELLS_I32, wide = CELLS_I64;
    char *a = to_backend(ctx, (int64_t[8]){0}, 64);
    assert_int_equal(cells_inclusive_sum(NULL, a, narrow, a, narrow, 4), bad);
    assert_fails(ctx, cells_inclusive_sum(ctx, a, narrow, a, narrow, -1), bad, "negative");
    assert_fails(ctx, cells_inclusive_sum(ctx, a, narrow, a, narrow, INT64_C(1) << 31),
                 CELLS_ERROR_LIMIT, "at most 2147483647");
    assert_fails(ctx, cells_inclusive_sum(ctx, a, CELLS_F32, a, narrow, 4), bad, "in_type");
    assert_fails(ctx, cells_inclusive_sum(ctx, a, wide, a + 32, narrow, 4), bad, "64-bit out_type");
    assert_fails(ctx, cells_exclusive_sum(ctx, NULL, narrow, a, narrow, 4), bad, "in is NULL");
    assert_fails(ctx, cells_exclusive_sum(ctx, a, narrow, a + 36, wide, 2), bad, "multiple of 8");
    assert_fails(ctx, cells_exclusive_sum(ctx, a, narrow, a + 12, narrow, 4), bad, "overlaps in");
    assert_fails(ctx, cells_exclusive_sum(ctx, a, narrow, a, wide, 4), bad, "overlaps in");
    assert_ok(ctx, cells_exclusive_sum(ctx, a, narrow, a + 16, wide, 4));
    cells_free(ctx, a);
}
