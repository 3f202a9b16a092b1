/* Here the iterator is compiled with -ffast-math, or nvcc --use_fast_math, and brute force is not.
 * Their pairs, vectors and distances must still have the same bits. */
#include "tests/list/seeded.h"

#include <math.h>

static cells_list *grid_for(cells_context *ctx, test_system *s)
{
    s->options.layout = CELLS_ROWS_NONE;
    s->options.shifts = s->options.distances = s->options.vectors = true;
    cells_list *list = list_for(ctx, s);
    const cells_particles particles = upload(ctx, s);
    assert_ok(ctx, cells_list_build(list, &particles));
    return list;
}

static void check_iterator(cells_context *ctx, test_system *s, uint64_t seed)
{
    (void)seed;
    cells_list *list = grid_for(ctx, s);
    const int32_t rows = s->owned + (s->options.ghost_rows ? s->ghosts : 0);
    assert_same_entries(s, &s->options, iterate(ctx, list, rows, NULL), brute_force(s));
    cells_list_destroy(list);
}

static void random_systems_match_brute_force(void **state)
{
    for_each_system(*state, 19, 100, 100, check_iterator);
}

/* Returns a periodic cubic crystal of 4^3 sites, whose cutoff is the radius of a shell. */
static test_system crystal(double spacing, double origin)
{
    double x[64][3];
    for (int i = 0; i < 64; i++)
        for (int a = 0; a < 3; a++)
            x[i][a] = origin + spacing * (i >> 2 * a & 3);
    cells_box box = cells_periodic_box(4 * spacing, 4 * spacing, 4 * spacing);
    box.origin[0] = box.origin[1] = box.origin[2] = origin;
    return system_at(box, sqrt(6) * spacing, 64, x[0]);
}

static void rounding_alone_decides_the_pairs_at_the_cutoff(void **state)
{
    for (int k = 1; k <= 12; k++) {
        test_system s = crystal(0.1 * k, k % 2 ? 0.3 : 1e7);
        check_iterator(*state, &s, 0);
        free_system(*state, &s);
    }
}

static void subnormal_floats_are_not_taken_for_zero(void **state)
{
    test_system s = crystal(0x1p-140, 0);
    s.use_floats = true;
    check_iterator(*state, &s, 0);
    free_system(*state, &s);
}

static void a_point_that_is_not_finite_has_no_neighbours(void **state)
{
    cells_context *ctx = *state;
    test_system s = crystal(1, 0);
    const double x[] = {NAN, 0, 0, 0, INFINITY, 0, 0, 0, -NAN, 1e308, 1e308, 1e308};
    test_system points = system_at(s.box, 1, 4, x);
    cells_list *list = grid_for(ctx, &s);
    const cells_particles given = upload(ctx, &points);
    assert_same_entries(&s, &s.options, iterate(ctx, list, 4, &given), (entries){0});
    cells_list_destroy(list);
    free_system(ctx, &s);
    free_system(ctx, &points);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {property(random_systems_match_brute_force),
                                       context_test(rounding_alone_decides_the_pairs_at_the_cutoff),
                                       context_test(subnormal_floats_are_not_taken_for_zero),
                                       context_test(a_point_that_is_not_finite_has_no_neighbours)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
