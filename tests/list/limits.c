/* Just inside each limit of docs/contracts.md a list is exact, and just outside it is refused. */
#include "tests/list/system.h"

#include <math.h>
#include <string.h>

static bool can_iterate;

/* Builds with a cutoff and with radii, which use a grid and a tree. `refusal` holds words of the
 * expected error, or is NULL inside the limit. */
static void try_system(cells_context *ctx, test_system s, const char *refusal)
{
    for (int k = 0; k < 4; k++) {
        s.options.rule = k % 2 ? CELLS_WITHIN_LARGER_RADIUS : CELLS_WITHIN_CUTOFF;
        s.options.queries = s.options.half = k / 2;
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s);
        if (refusal)
            assert_fails(ctx, cells_list_build(list, &particles), CELLS_ERROR_LIMIT, refusal);
        else
            assert_builds_exactly(ctx, list, &s);
        cells_list_destroy(list);
    }
    free_system(ctx, &s);
}

/* Returns 60 particles within about two cutoffs of (x, 0, 0). Every second particle lies one cutoff
 * from its predecessor. */
static test_system cloud(cells_box box, double cutoff, double x)
{
    double xyz[60][3];
    uint64_t seed = 1;
    for (int i = 0; i < 60; i++)
        for (int c = 0; c < 3; c++)
            xyz[i][c] = i % 2 ? xyz[i - 1][c] + cutoff * (c + 1) / sqrt(14)
                              : (c ? 0 : x) + cutoff * random_between(&seed, -1, 1);
    return system_at(box, cutoff, 60, &xyz[0][0]);
}

static void a_cutoff_spans_up_to_100_boxes(void **state)
{
    const double xyz[] = {0.25, 0, 0, 0.5, 0.125, 30};
    try_system(*state, system_at(cells_periodic_box(1, 0, 0), 99.99, 2, xyz), NULL);
    try_system(*state, system_at(cells_periodic_box(1, 500, 500), 99.99, 2, xyz), NULL);
    try_system(*state, system_at(cells_periodic_box(1, 1, 0), 99.99, 1, xyz), NULL);
    try_system(*state, system_at(cells_periodic_box(500, 1, 500), 100.01, 2, xyz),
               "periodic images");

    test_system skinned = system_at(cells_periodic_box(1, 0, 0), 99, 2, xyz);
    skinned.options.skin = 2;
    try_system(*state, skinned, "101 with the skin");
}

static void a_position_lies_up_to_2_to_the_28_boxes_away(void **state)
{
    const cells_box box = cells_periodic_box(3, 4, 5);
    test_system straddling = cloud(box, 1, 0.999 * 3 * 0x1p28);
    for (int i = 0; i < straddling.owned; i += 3)
        straddling.x[i][0] *= -1;
    try_system(*state, straddling, NULL);
    try_system(*state, cloud(box, 1, 1.001 * 3 * 0x1p28), "times the box's thickness of 3");
}

static void a_particle_may_fly_any_distance_along_a_free_axis(void **state)
{
    for (int k = 0; k < 4; k++) {
        const double far = (double[]){0x1p39, 3e15, 1e100, -9e119}[k];
        const cells_box open = {.origin = {0.1 * k, 1e3 * k}};
        test_system s = cloud(open, 1, far);
        for (int i = 0; i < 20; i++)
            s.x[i][0] = s.x[i][2];
        s.x[0][1] = -far / 100;
        try_system(*state, s, NULL);

        /* Along the other axes of a slab, the shifts must still fit. */
        for (int over = 0; over < 2; over++) {
            s = cloud(cells_periodic_box(0, 3, 4), 1, far);
            s.x[0][0] = s.x[1][0] = 0;
            s.x[0][1] = (over ? 1.001 : 0.999) * 3 * 0x1p28;
            try_system(*state, s, over ? "times the box's thickness of 3" : NULL);
        }
    }
}

static void a_system_extends_up_to_2_to_the_39_cutoffs(void **state)
{
    /* A slab divides the limit by 3. This one is tilted, so that its open axis is not free. */
    for (int over = 0; over < 2; over++) {
        cells_box slab = cells_periodic_box(0, 1e4, 1e4);
        slab.vectors[1][0] = 1e-9;
        try_system(*state, cloud(slab, 1, (over ? 1.001 : 0.999) * 0x1p39 / 3),
                   over ? "doubles are precise enough only up to" : NULL);
    }

    /* A periodic box divides the limit by 4, and its own sides count once particles straddle it. */
    for (int over = 0; over < 2; over++) {
        const double side = (over ? 1.001 : 0.999) * 0x1p39 / 4 / 6;
        test_system s = cloud(cells_periodic_box(side, side, side), 1, 0);
        for (int k = 0; k < 3 * 20; k++)
            s.x[k / 3][k % 3] += side;
        try_system(*state, s, over ? "doubles are precise enough only up to" : NULL);
    }

    const cells_box moved = {.origin = {0x1p45}};
    try_system(*state, cloud(moved, 1, 0x1p45), NULL);
}

static void lengths_range_from_1e_minus_100_to_1e100(void **state)
{
    try_system(*state, cloud((cells_box){0}, 1e-100, 0), NULL);
    try_system(*state, cloud((cells_box){0}, 1e100, 0), NULL);
    try_system(*state, cloud(cells_periodic_box(3e-100, 3e-100, 3e-100), 1e-100, 0), NULL);
    try_system(*state, cloud(cells_periodic_box(9e99, 9e99, 9e99), 4e99, 0), NULL);
    try_system(*state, cloud((cells_box){0}, 1, 1e200), "is too far away");
}

static void the_largest_radius_is_0_or_from_1e_minus_100(void **state)
{
    cells_context *ctx = *state;
    for (int k = 0; k < 8; k++) {
        const double largest = (double[]){0, 1, 1e-101, 1e-150}[k % 4];
        test_system s = fluid(1, 40, fmin(largest, 1e-150));
        s.options.rule = CELLS_WITHIN_SUM_OF_RADII;
        s.box = k < 4 ? s.box : (cells_box){0};
        s.radii[0] = largest;
        memcpy(s.x[1], s.x[30], sizeof *s.x);
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s);
        if (k % 4 < 2)
            assert_builds_exactly(ctx, list, &s);
        else
            assert_fails(ctx, cells_list_build(list, &particles), CELLS_ERROR_LIMIT, "from 1e-100");
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

/* The header promises the iterator 4 times the largest radius, and 16 times the system's reach. */
static void the_iterator_takes_larger_radii_and_farther_points(void **state)
{
    if (!can_iterate)
        skip();
    cells_context *ctx = *state;
    for (int k = 0; k < 8; k++) {
        const double radius = 0.55 + 0.06 * k;
        test_system s = fluid(2, 64, radius), points = fluid(3, 20, 4 * radius);
        s.box = k % 2 ? s.box : cells_periodic_box(4, 0, 0);
        s.x[0][2] = k % 4 ? s.x[0][2] : 1e100;
        s.options.rule = CELLS_WITHIN_LARGER_RADIUS;
        s.options.layout = CELLS_ROWS_NONE;
        s.options.shifts = s.options.distances = s.options.vectors = true;
        entries expected = {0};
        for (int32_t i = 0; i < points.owned; i++) {
            points.x[i][i % 3] += i % 2 ? 15 * 4 : -16 * 4;
            brute_row(&s, i, -1, points.x[i], points.radii[i], 0, &expected);
        }
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s), given = upload(ctx, &points);
        assert_ok(ctx, cells_list_build(list, &particles));
        assert_same_entries(&s, &s.options, iterate(ctx, list, points.owned, &given), expected);

        for (int32_t i = 0; i < points.owned; i++)
            *(i % 2 ? &points.radii[i] : &points.x[i][0]) = i % 4 < 2 ? NAN : 1e9;
        const cells_particles absurd = upload(ctx, &points);
        assert_same_entries(&s, &s.options, iterate(ctx, list, points.owned, &absurd),
                            (entries){0});
        cells_list_destroy(list);
        free_system(ctx, &s), free_system(ctx, &points);
    }
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    can_iterate = strcmp(argv[argc - 1], "guarded") != 0;
    const struct CMUnitTest tests[] = {
        context_test(a_cutoff_spans_up_to_100_boxes),
        context_test(a_position_lies_up_to_2_to_the_28_boxes_away),
        context_test(a_particle_may_fly_any_distance_along_a_free_axis),
        context_test(a_system_extends_up_to_2_to_the_39_cutoffs),
        context_test(lengths_range_from_1e_minus_100_to_1e100),
        context_test(the_largest_radius_is_0_or_from_1e_minus_100),
        context_test(the_iterator_takes_larger_radii_and_farther_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
