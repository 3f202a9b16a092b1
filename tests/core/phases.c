/* This test checks the ranges that a profiler is shown. Every test on the guarded back end also
 * checks that its ranges end. */
#include "tests/support/guarded.h"
#include "tests/support/support.h"

static void a_build_shows_its_binning_and_its_search(void **state)
{
    cells_context *ctx = *state;
    const double x[2][3] = {{0, 0, 0}, {0.5, 0, 0}};
    void *positions = to_backend(ctx, x, sizeof x);
    const cells_particles particles = {
        .size = sizeof particles, .owned = 2, .positions = cells_packed(positions, CELLS_F64, 3)};
    const cells_list_options options = {.size = sizeof options, .cutoff = 1};
    cells_list *list;
    assert_ok(ctx, cells_list_create(ctx, &options, &list));
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_string_equal(marked_phases(ctx), "(cells build(cells bin)(cells search))");
    cells_list_destroy(list);
    cells_free(ctx, positions);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {context_test(a_build_shows_its_binning_and_its_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
