/* Every test on the CPU runs with floating-point traps on. This one adds several threads, and
 * checks that they all keep their traps. */
#include "tests/list/system.h"

#include <fenv.h>

enum {
    TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW,
    THREADS = 3
};

static void a_cloud_that_grows_tenfold_sets_off_no_trap(void **state)
{
    (void)state;
    cells_context *ctx = open_context(
        &(cells_context_options){.size = sizeof(cells_context_options), .threads = THREADS});
    if (feenableexcept(TRAPS) < 0) /* Most Arm processors have none. */
        skip();
    test_system s = fluid(1, 10000, 1.2);
    s.box = (cells_box){0};
    cells_list *list = list_for(ctx, &s);
    for (int growth = 0; growth < 3; growth++) {
        const cells_particles particles = upload(ctx, &s);
        assert_ok(ctx, cells_list_build(list, &particles));
        for (int32_t k = 0; k < 3 * s.owned; k++)
            s.x[k / 3][k % 3] *= 10;
    }
    int changed = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : changed)
    changed += fegetexcept() != TRAPS;
    assert_int_equal(changed, 0);
    cells_list_destroy(list);
    free_system(ctx, &s);
    close_context(ctx);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cloud_that_grows_tenfold_sets_off_no_trap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
