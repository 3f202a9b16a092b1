/* These tests cover exact sums. */
#include "tests/mpi/world.h"

#include <float.h>
#include <math.h>

/* Sums the radii, which are dealt out to all ranks. */
static double sum_of(cells_context *ctx, const double *values, int count)
{
    world w = cube_world(ctx, count, 1, 1);
    for (int k = 0; k < count; k++)
        w.all[k].radius = values[k];
    open_world(&w, INT32_MAX);
    double sum;
    assert_ok(ctx, cells_domain_sum(w.domain, field_of(&w, FIELD_RADIUS), w.owned, &sum));
    close_world(&w);
    return sum;
}

static void a_sum_is_rounded_once(void **state)
{
    assert_true(sum_of(*state, NULL, 0) == 0);
    assert_true(sum_of(*state, (double[]){1, 0x1p-53}, 2) == 1);
    assert_true(sum_of(*state, (double[]){-1, -0x1p-53, -0x1p-900}, 3) == -1 - 0x1p-52);
    assert_true(sum_of(*state, (double[]){DBL_MAX, DBL_MAX, -DBL_MAX}, 3) == DBL_MAX);
    assert_true(sum_of(*state, (double[]){1e300, 0x3p-1074, -1e300}, 3) == 0x3p-1074);
    assert_true(sum_of(*state, (double[]){DBL_MAX, DBL_MAX}, 2) == HUGE_VAL);
    assert_true(sum_of(*state, (double[]){1, -HUGE_VAL}, 2) == -HUGE_VAL);
    assert_true(isnan(sum_of(*state, (double[]){HUGE_VAL, 1, -HUGE_VAL}, 3)));
}

static void terms_of_any_size_cancel_exactly(void **state)
{
    double values[3000];
    int64_t expected = 0;
    uint64_t seed = 2;
    for (int k = 0; k < 1000; k++) {
        const int64_t whole = random_below(&seed, INT64_C(1) << 52) - (INT64_C(1) << 51);
        expected += whole;
        values[k] = ldexp(random_between(&seed, -1, 1), (int)random_below(&seed, 2000) - 1000);
        values[1000 + k] = (double)whole;
        values[2999 - k] = -values[k];
    }
    assert_true(sum_of(*state, values, 3000) == (double)expected);
}

static void each_component_of_floats_has_its_sum(void **state)
{
    world w = cube_world(*state, 1000, 1, 3);
    double expected[3] = {0}, sums[3];
    for (particle *p = w.all; p < w.all + w.total; p++)
        for (int c = 0; c < 3; c++)
            expected[c] += p->x32[c] += 1; /* It is exact in double. */
    open_world(&w, 2);
    assert_ok(w.ctx, cells_domain_sum(w.domain, field_of(&w, FIELD_OTHER_POSITION), w.owned, sums));
    assert_memory_equal(sums, expected, sizeof sums);
    close_world(&w);
}

int test_sum(void)
{
    const struct CMUnitTest tests[] = {context_test(a_sum_is_rounded_once),
                                       context_test(terms_of_any_size_cancel_exactly),
                                       context_test(each_component_of_floats_has_its_sum)};
    return cmocka_run_group_tests_name("sum", tests, NULL, NULL);
}
