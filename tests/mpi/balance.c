/* Each test balances, then migrates, and measures the loads itself. */
#include "tests/mpi/world.h"

#include <math.h>
#include <stdlib.h>

/* The sphere has the scale radius 1, is not truncated, and lies in open space. */
static world plummer_sphere(cells_context *ctx, int dimensions)
{
    world w = cube_world(ctx, 20000, 1, 1);
    w.box = (cells_box){0};
    w.dimensions = dimensions;
    for (particle *p = w.all; p < w.all + w.total; p++) {
        const double r = 1 / sqrt(pow(p->x[0], -2.0 / 3) - 1), z = 2 * p->x[1] - 1;
        const double ring = r * sqrt(1 - z * z), angle = 2 * M_PI * p->x[2];
        set_position(&w, p, (double[]){ring * cos(angle), ring * sin(angle), r * z});
    }
    return w;
}

/* With `weighed`, the radii serve as weights. Returns the imbalance that results. */
static double balance(world *w, bool weighed, double tolerance)
{
    const cells_particles mine = particles_of(w);
    cells_imbalance reported;
    assert_ok(w->ctx,
              cells_balance(w->domain, &mine, weighed ? &mine.radii : NULL, tolerance, &reported));
    assert_ok(w->ctx, migrate(w, NULL));
    assert_none_lost(w, NULL);

    particle *host = get_particles(w);
    double load = 0, most, total;
    for (int64_t i = 0; i < w->owned; i++)
        load += weighed ? host[i].radius : 1;
    free(host);
    MPI_Allreduce(&load, &most, 1, MPI_DOUBLE, MPI_MAX, w->comm);
    MPI_Allreduce(&load, &total, 1, MPI_DOUBLE, MPI_SUM, w->comm);
    const double imbalance = most * w->ranks / total - 1;
    assert_true(fabs(reported.after - imbalance) < 1e-9 && reported.after <= reported.before);
    return imbalance;
}

static void a_plummer_sphere_balances_by_count_and_by_weight(void **state)
{
    for (int k = 0; k < 8; k++) {
        world w = plummer_sphere(*state, k & 1 ? 2 : 3);
        if (k & 2)
            w.box = cells_periodic_box(50, 60, k & 1 ? 0 : 70);
        for (particle *p = w.all; p < w.all + w.total; p++)
            p->radius *= p->x[0] > 0.5 ? 1e-19 : 1e-20;
        open_world(&w, k % 3 ? 1 : INT32_MAX);
        const double imbalance = balance(&w, k & 4, 0);
        if (k == 0 && w.rank == 0)
            print_message("imbalance on %d ranks: %.3f%%\n", w.ranks, 100 * imbalance);
        assert_true(imbalance < 0.02);
        close_world(&w);
    }
}

static void a_small_change_moves_few_particles(void **state)
{
    world w = plummer_sphere(*state, 3);
    open_world(&w, 1);
    balance(&w, false, 0);
    const int64_t settled = stats_of(&w).migrated;
    for (int64_t k = 0; k < w.total; k++)
        w.all[k].radius = k < w.total / 100 && w.all[k].x[2] > 0 ? 2 : 1;
    refresh_particles(&w);
    balance(&w, true, 0.05);
    assert_int_equal(stats_of(&w).migrated, settled);
    assert_true(balance(&w, true, 0) < 0.005);
    assert_in_range(sum_over(&w, stats_of(&w).migrated - settled), w.ranks > 1, w.total / 50);
    close_world(&w);
}

static void a_sheet_is_cut_across_whichever_way_it_lies(void **state)
{
    for (int axis = 0; axis < 3; axis++) {
        world w = cube_world(*state, 5000, 10, 2);
        for (particle *p = w.all; p < w.all + w.total; p++)
            p->x[axis] = 3;
        open_world(&w, 1);
        assert_true(balance(&w, false, 0.01) < 0.02);
        close_world(&w);
    }
}

static void particles_at_one_point_stay_together(void **state)
{
    world w = cube_world(*state, 50, 0, 3);
    open_world(&w, INT32_MAX);
    assert_true(balance(&w, false, 0) == w.ranks - 1);
    close_world(&w);
}

int test_balance(void)
{
    const struct CMUnitTest tests[] = {
        context_test(a_plummer_sphere_balances_by_count_and_by_weight),
        context_test(a_small_change_moves_few_particles),
        context_test(a_sheet_is_cut_across_whichever_way_it_lies),
        context_test(particles_at_one_point_stay_together)};
    return cmocka_run_group_tests_name("balance", tests, NULL, NULL);
}
