/* The formulas of docs/distributed.md must match the domain's counts on a cubic number of ranks. */
#include "tests/mpi/world.h"

#include <math.h>
#include <stdlib.h>

enum {
    SIDE = 16, /* Each rank fills such a cube at unit density. */
    OWNED = SIDE * SIDE * SIDE,
    RECORD = 24 /* A position in double has so many bytes. */
};

static void assert_mean(const world *w, const char *name, int64_t count, double formula,
                        double tolerance)
{
    const double mean = (double)sum_over(w, count) / w->ranks;
    if (w->rank == 0)
        print_message("%d ranks, %s: %.0f, and %.0f by formula\n", w->ranks, name, mean, formula);
    assert_true(fabs(mean - formula) <= tolerance * formula);
}

/* Fills this rank's region, which an empty plan has placed. */
static void fill_region(world *w)
{
    cells_box region;
    assert_ok(w->ctx, migrate(w, NULL));
    assert_ok(w->ctx, cells_domain_region(w->domain, w->rank, &region));
    world share = cube_world(w->ctx, OWNED, SIDE, (uint64_t)w->rank << 32);
    for (particle *p = share.all; p < share.all + OWNED; p++)
        for (int c = 0; c < 3; c++)
            p->x[c] += region.origin[c];
    put_particles(w, share.all, OWNED);
    free(share.all);
}

static void counts_follow_the_formulas(void **state)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const double across = round(cbrt(ranks)), width = 2.8;
    assert_true(across > 1 && pow(across, 3) == ranks);
    world w = cube_world(*state, 0, SIDE * across, 0);
    w.options.cutoff = width;
    w.options.keep_order = true;
    open_world(&w, 1);
    fill_region(&w);

    const cells_domain_stats start = stats_of(&w);
    cells_particles mine = particles_of(&w);
    assert_ok(w.ctx, cells_migrate_plan(w.domain, &mine, NULL, &w.owned));
    assert_ok(w.ctx, cells_migrate(w.domain, &mine.positions, 1));
    assert_ok(w.ctx, cells_halo_plan(w.domain, &mine, &w.ghosts));
    const cells_domain_stats built = stats_of(&w);
    reserve_particles(&w, w.owned + w.ghosts);
    mine = particles_of(&w);
    bool rebuild;
    assert_ok(w.ctx, cells_domain_needs_rebuild(w.domain, &mine, &rebuild));
    assert_ok(w.ctx, cells_halo_forward(w.domain, &mine.positions, 1));
    const cells_domain_stats end = stats_of(&w);

    const double peers = pow(fmin(across, 3), 3) - 1;
    const double ghosts = OWNED * (pow(1 + 2 * width / SIDE, 3) - 1), entry = RECORD + 16;
    assert_mean(&w, "ghosts", w.ghosts, ghosts, 0.02);
    assert_mean(&w, "messages a step", end.messages - built.messages, peers, 0);
    assert_mean(&w, "bytes a step", end.bytes - built.bytes, RECORD * ghosts, 0.02);
    assert_mean(&w, "reductions a step", end.reductions - built.reductions, 1, 0);
    assert_mean(&w, "messages a rebuild", built.messages - start.messages, 4 * peers, 0);
    assert_mean(&w, "bytes a rebuild", built.bytes - start.bytes, entry * ghosts + 120 * peers,
                0.02);
    assert_mean(&w, "reductions a rebuild", built.reductions - start.reductions, 11, 0);
    const double memory = OWNED * (entry + RECORD + 8) + ghosts * (3 * entry + 12) + 32.0 * ranks;
    assert_mean(&w, "memory", (int64_t)end.memory, 9.0 / 8 * memory, 0.03);
    close_world(&w);
}

int test_costs(void)
{
    const struct CMUnitTest tests[] = {context_test(counts_follow_the_formulas)};
    return cmocka_run_group_tests_name("costs", tests, NULL, NULL);
}
