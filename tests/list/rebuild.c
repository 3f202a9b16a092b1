/* The rebuild check never lets a pair go missing, and seldom asks for a needless rebuild. */
#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool needs_rebuild(cells_context *ctx, cells_list *list, test_system *s)
{
    const cells_particles particles = upload(ctx, s);
    bool rebuild;
    assert_ok(ctx, cells_list_needs_rebuild(list, &particles, &rebuild));
    return rebuild;
}

static void deform(double v[3], double strain[3][3])
{
    const double old[3] = {v[0], v[1], v[2]};
    for (int k = 0; k < 9; k++)
        v[k % 3] += old[k / 3] * strain[k / 3][k % 3];
}

/* Deforms the box, and the particles with it. */
static void deform_system(test_system *s, double strain[3][3])
{
    deform(s->box.origin, strain);
    for (int a = 0; a < 3; a++)
        deform(s->box.vectors[a], strain), deform(s->basis[a], strain);
    for (int32_t i = 0; i < s->owned + s->ghosts; i++)
        deform(s->x[i], strain);
}

/* Returns the system of a seed, moved, strained or grown by `amount`; an amount of 1 uses up more
 * than the skin. Half of the particles move straight towards the others, which is the worst case.
 */
static test_system changed(uint64_t seed, double amount)
{
    test_system s = random_system(seed, 120);
    const int kinds = 1 + (int)(seed % 7);
    const bool moving = kinds & 1, straining = kinds & 2, growing = kinds & 4;
    s.options.skin = s.options.cutoff * random_between(&seed, 0.05, 0.5);
    s.options.layout = CELLS_ROWS_COMPRESSED;
    s.options.half = false;
    s.options.shifts = true;
    const double step = amount * s.options.skin;
    double strain[3][3] = {{0}};
    for (int a = 0; a < s.dimensions && straining; a++)
        for (int c = 0; c < s.dimensions; c++)
            strain[a][c] =
                step / (s.options.cutoff + s.options.skin) *
                (a == c ? random_between(&seed, -1, 0) : random_between(&seed, -0.2, 0.2));
    deform_system(&s, strain);
    for (int32_t i = 0; i < s.owned + s.ghosts; i++) {
        s.x[i][0] += moving ? (i % 2 ? -step : step) : 0;
        s.radii[i] += growing ? step : 0;
        s.radii[i] = s.use_floats ? as_float(s.radii[i]) : s.radii[i];
    }
    perturb(&s, 0, 0);
    return s;
}

static int compare_pairs(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(entry, shift) + sizeof(int32_t[3]));
}

static void assert_none_missing(entries listed, test_system *now)
{
    now->options.skin = 0;
    const entries needed = brute_force(now);
    assert_true(needed.count <= listed.count);
    for (size_t k = 0; k < needed.count; k++)
        assert_non_null(
            bsearch(&needed.at[k], listed.at, listed.count, sizeof(entry), compare_pairs));
    free(needed.at);
}

/* Bisects for the largest change that the check accepts, and returns it. */
static double largest_accepted_change(cells_context *ctx, uint64_t seed)
{
    test_system s = changed(seed, 0);
    cells_list *list = list_for(ctx, &s);
    assert_builds_exactly(ctx, list, &s);
    const entries listed = read_rows(ctx, list, &s);
    if (listed.at)
        qsort(listed.at, listed.count, sizeof(entry), compare_pairs);
    double accepted = 0;
    for (int halvings = 1; halvings <= 7; halvings++) {
        test_system now = changed(seed, accepted + ldexp(1, -halvings));
        accepted += needs_rebuild(ctx, list, &now) ? 0 : ldexp(1, -halvings);
        free_system(ctx, &now);
    }
    test_system last = changed(seed, accepted);
    assert_none_missing(listed, &last);
    free(listed.at);
    cells_list_destroy(list);
    free_system(ctx, &s), free_system(ctx, &last);
    return accepted;
}

static void no_pair_is_missing_just_before_a_rebuild_is_due(void **state)
{
    double sum = 0;
    for (uint64_t seed = 0; seed < 140; seed++)
        sum += largest_accepted_change(*state, seed);
    assert_true(sum / 140 > 0.3);
}

/* Returns two particles, across a face of the box, that a list with r = 2 + 0.5 just leaves out. */
static test_system pair_out_of_reach(cells_rule rule)
{
    test_system s = system_at(cells_periodic_box(10, 10, 10), 2, 2, (double[]){9, 5, 5, 1.5, 5, 5});
    s.options.rule = rule;
    s.options.skin = 0.5;
    s.radii[0] = s.radii[1] = 1;
    return s;
}

typedef enum change {
    APPROACH,
    SQUEEZE,
    SHEAR,
    GROW,
    CHANGES
} change;

static void a_rebuild_is_due_just_as_a_pair_would_be_missed(void **state)
{
    for (int k = 0; k < 2 * 2 * CHANGES; k++) {
        const change how = (change)(k / 4);
        const bool too_far = k % 2, by_radii = k / 2 % 2 || how == GROW;
        const double fraction = too_far ? 1.001 : 0.999;
        test_system s =
            pair_out_of_reach(by_radii ? CELLS_WITHIN_SUM_OF_RADII : CELLS_WITHIN_CUTOFF);
        if (how == SHEAR) /* The pair lies along the diagonal that the shear shortens. */
            s.x[1][0] = 0.7678, s.x[1][1] = 5 - 1.7678;
        cells_list *list = list_for(*state, &s);
        assert_builds_exactly(*state, list, &s);
        if (how == APPROACH)
            s.x[0][0] += 0.25 * fraction, s.x[1][0] -= 0.25 * fraction;
        else if (how == SQUEEZE)
            deform_system(&s, (double[3][3]){{-0.2 * fraction}});
        else if (how == SHEAR)
            deform_system(&s, (double[3][3]){{0, 0.2 * fraction}, {0.2 * fraction}});
        else
            s.radii[0] = s.radii[1] = 1 + 0.25 * fraction;
        assert_int_equal(needs_rebuild(*state, list, &s), too_far);
        s.options.skin = 0;
        const entries needed = brute_force(&s);
        assert_int_equal(needed.count, too_far ? 2 : 0);
        free(needed.at);
        cells_list_destroy(list);
        free_system(*state, &s);
    }
}

static void expansion_rotation_and_shrinking_radii_need_no_rebuild(void **state)
{
    test_system s = pair_out_of_reach(CELLS_WITHIN_SUM_OF_RADII);
    cells_list *list = list_for(*state, &s);
    assert_builds_exactly(*state, list, &s);
    assert_false(needs_rebuild(*state, list, &s));
    deform_system(&s, (double[3][3]){{1, 0, 0}, {0, 0.5, 0}, {0, 0, 2}});
    assert_false(needs_rebuild(*state, list, &s));
    deform_system(&s, (double[3][3]){{-0.4, 0.8, 0}, {-0.8, -0.4, 0}});
    assert_false(needs_rebuild(*state, list, &s));
    s.radii[0] = 0.01;
    assert_false(needs_rebuild(*state, list, &s));
    cells_list_destroy(list);
    free_system(*state, &s);
}

static void any_other_change_to_the_rows_needs_a_rebuild(void **state)
{
    for (int k = 0; k < 7; k++) {
        test_system s = pair_out_of_reach(CELLS_WITHIN_SUM_OF_RADII);
        s.options.skin = k == 0 ? 0 : s.options.skin;
        cells_list *list = list_for(*state, &s);
        assert_builds_exactly(*state, list, &s);
        s.x[0][1] += k == 0   ? 1e-9
                     : k == 1 ? NAN
                     : k == 2 ? 10
                              : 0; /* A move by 10 changes the shifts. */
        s.radii[1] = k == 3 ? NAN : 1;
        s.box.periodic[2] = k != 4;
        s.owned = k < 5 ? 2 : 1;
        s.ghosts = k == 6;
        assert_true(needs_rebuild(*state, list, &s));
        cells_list_destroy(list);
        free_system(*state, &s);
    }
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(no_pair_is_missing_just_before_a_rebuild_is_due),
        context_test(a_rebuild_is_due_just_as_a_pair_would_be_missed),
        context_test(expansion_rotation_and_shrinking_radii_need_no_rebuild),
        context_test(any_other_change_to_the_rows_needs_a_rebuild)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
