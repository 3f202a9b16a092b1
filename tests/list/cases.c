/* These small inputs are of kinds that have broken other libraries. Each has a count of pairs that
 * follows from its geometry, and goes through every layout, with a cutoff and with radii. */
#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool can_iterate;

static void assert_pairs(cells_context *ctx, test_system s, size_t pairs)
{
    const entries all = brute_force(&s);
    assert_int_equal(all.count, 2 * pairs);
    free(all.at);
    for (int k = 0; k < (can_iterate ? 16 : 12); k++) {
        s.options.half = k % 2;
        s.options.rule = k / 2 % 2 ? CELLS_WITHIN_LARGER_RADIUS : CELLS_WITHIN_CUTOFF;
        s.options.layout = (cells_layout)(k / 4);
        const bool iterating = s.options.layout == CELLS_ROWS_NONE;
        s.options.shifts = s.options.distances = s.options.vectors = iterating || k % 3 == 0;
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s);
        assert_ok(ctx, cells_list_build(list, &particles));
        assert_same_entries(&s, &s.options,
                            iterating ? iterate(ctx, list, s.owned, NULL)
                                      : read_rows(ctx, list, &s),
                            brute_force(&s));
        cells_list_destroy(list);
    }
    free_system(ctx, &s);
}

static cells_box cube(double side)
{
    return cells_periodic_box(side, side, side);
}

static void a_coordinate_just_below_zero(void **state)
{
    assert_pairs(*state, system_at(cube(10), 1, 2, (double[]){-1e-17, 5, 5, 9.5, 5, 5}), 1);
    assert_pairs(*state, system_at(cube(10), 1, 2, (double[]){10, -0.0, -5e-324, 0.5, 10, 0}), 1);
}

static void a_particle_many_boxes_away(void **state)
{
    assert_pairs(*state, system_at(cube(10), 1, 2, (double[]){0.25, 5, 5, 1000.75, 5, -9995}), 1);
}

static void a_strongly_skewed_basis_of_the_cubic_lattice(void **state)
{
    const cells_box box = {{0}, {{1, 0, 0}, {5, 1, 0}, {0, -7, 1}}, {true, true, true}};
    assert_pairs(*state, system_at(box, 1.1, 1, (double[]){0.1, 0.2, 0.3}), 3);
}

static void a_slab_with_a_zero_vector(void **state)
{
    assert_pairs(*state, system_at(cells_periodic_box(8, 9, 0), 6, 2, (double[]){0, 5, 0, 4, 0, 0}),
                 2);
}

static void a_box_smaller_than_the_cutoff(void **state)
{
    const double middle[] = {0.5, 0.5, 0.5};
    assert_pairs(*state, system_at(cube(1), 1.1, 1, middle), 6 / 2);
    assert_pairs(*state, system_at(cube(1), 1.5, 1, middle), (6 + 12) / 2);
    assert_pairs(*state, system_at(cube(1), 1.8, 1, middle), (6 + 12 + 8) / 2);
}

static void a_huge_empty_box(void **state)
{
    assert_pairs(*state, system_at(cube(1e7), 1, 3, (double[]){1, 1, 1, 1.5, 1, 1, 5e6, 5e6, 5e6}),
                 1);
    assert_pairs(*state, system_at(cube(1e7), 1, 0, (double[]){0}), 0);
}

static void a_dense_clump(void **state)
{
    test_system s = fluid(1, 100, 1);
    memset(s.x, 0, 100 * sizeof *s.x);
    assert_pairs(*state, system_at(cube(10), 1, 100, &s.x[0][0]), 100 * 99 / 2);
    perturb(&s, 1, 0.15);
    assert_pairs(*state, s, 100 * 99 / 2);
}

/* These rows have more candidates than either search gathers at once. */
static void thousands_of_particles_in_one_cell(void **state)
{
    enum {
        COUNT = 5000
    };
    cells_context *ctx = *state;
    test_system s = fluid(2, COUNT, 1);
    memset(s.x, 0, COUNT * sizeof *s.x);
    perturb(&s, 2, 0.25);
    s.options.half = true;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    const cells_rows *view;
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_view(list, &view));
    assert_int_equal(view->entries, COUNT * (COUNT - 1) / 2);
    int32_t *counts = to_host(ctx, view->counts, COUNT * sizeof *counts);
    int64_t *offsets = to_host(ctx, view->offsets, COUNT * sizeof *offsets);
    int32_t *neighbours = to_host(ctx, view->neighbours, (size_t)view->entries * 4);
    char(*seen)[COUNT] = zeroed(COUNT, COUNT);
    int64_t distinct = 0;
    for (int32_t i = 0; i < COUNT; i++)
        for (int32_t k = 0; k < counts[i]; k++) {
            const int32_t j = neighbours[offsets[i] + k];
            distinct += i != j && !seen[i < j ? i : j][i < j ? j : i]++;
        }
    assert_int_equal(distinct, view->entries);
    free(counts), free(offsets), free(neighbours), free(seen);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void a_pair_far_from_the_origin(void **state)
{
    const double xyz[] = {1e6, 0, 0, 1e6 + 0.1, 0, 0};
    assert_pairs(*state, system_at((cells_box){0}, 0.11, 2, xyz), 1);
    assert_pairs(*state, system_at((cells_box){0}, 0.0999, 2, xyz), 0);
}

static void a_chain_along_the_only_periodic_axis(void **state)
{
    double xyz[8][3] = {{0}};
    for (int i = 0; i < 8; i++)
        xyz[i][0] = i + 0.5;
    assert_pairs(*state, system_at(cells_periodic_box(8, 0, 0), 2.5, 8, &xyz[0][0]), 8 * 2);
}

static void a_crystal_with_neighbours_exactly_at_the_cutoff(void **state)
{
    double xyz[64][3];
    for (int k = 0; k < 3 * 64; k++)
        xyz[k / 3][k % 3] = k / 3 >> 2 * (k % 3) & 3;
    assert_pairs(*state, system_at(cube(4), 1, 64, &xyz[0][0]), 0);
    assert_pairs(*state, system_at(cube(4), nextafter(1, 2), 64, &xyz[0][0]), 64 * 6 / 2);
    assert_pairs(*state, system_at(cube(4), 2, 64, &xyz[0][0]), 64 * 26 / 2);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    can_iterate = strcmp(argv[argc - 1], "guarded") != 0;
    const struct CMUnitTest tests[] = {
        context_test(a_coordinate_just_below_zero),
        context_test(a_particle_many_boxes_away),
        context_test(a_strongly_skewed_basis_of_the_cubic_lattice),
        context_test(a_slab_with_a_zero_vector),
        context_test(a_box_smaller_than_the_cutoff),
        context_test(a_huge_empty_box),
        context_test(a_dense_clump),
        context_test(thousands_of_particles_in_one_cell),
        context_test(a_pair_far_from_the_origin),
        context_test(a_chain_along_the_only_periodic_axis),
        context_test(a_crystal_with_neighbours_exactly_at_the_cutoff)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
