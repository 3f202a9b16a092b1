/* Particles migrate by the domain's cuts, the caller's cuts and the caller's destinations. */
#include "tests/mpi/world.h"

#include <math.h>
#include <stdlib.h>

/* The box must be upright and periodic. */
static void assert_all_in_region(const world *w)
{
    cells_box region;
    assert_ok(w->ctx, cells_domain_region(w->domain, w->rank, &region));
    particle *host = get_particles(w);
    for (int64_t i = 0; i < w->owned; i++)
        for (int c = 0; c < 3; c++) {
            const double side = w->box.vectors[c][c];
            const double along =
                host[i].x[c] - side * floor(host[i].x[c] / side) - region.origin[c];
            assert_true(along > -1e-9 && along < region.vectors[c][c] + 1e-9);
        }
    free(host);
}

static void particles_from_one_rank_fill_equal_volumes(void **state)
{
    world w = cube_world(*state, 2000, 10, 1);
    open_world(&w, 1);
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_none_lost(&w, NULL);
    assert_all_in_region(&w);
    cells_box region;
    assert_ok(w.ctx, cells_domain_region(w.domain, w.rank, &region));
    const double volume = region.vectors[0][0] * region.vectors[1][1] * region.vectors[2][2];
    assert_true(fabs(volume * w.ranks - 1000) < 1e-9);
    close_world(&w);
}

static void the_callers_cuts_decide_the_owners(void **state)
{
    world w = cube_world(*state, 500, 16, 2);
    set_position(&w, &w.all[0], (double[]){3, 1, 3}); /* This one lies on the first cut. */
    open_world(&w, INT32_MAX);
    cells_cut *cuts = zeroed((size_t)w.ranks, sizeof *cuts);
    for (int k = 0; k + 1 < w.ranks; k++)
        cuts[k] = (cells_cut){.axis = 1, .lower_ranks = 1, .position = (k + 1) / 16.0};
    assert_ok(w.ctx, cells_domain_set_cuts(w.domain, cuts, w.ranks - 1));
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_none_lost(&w, NULL);
    particle *host = get_particles(&w);
    for (int64_t i = 0; i < w.owned; i++)
        assert_int_equal(w.rank, (int)fmin(floor(host[i].x[1]), w.ranks - 1));
    free(host);
    free(cuts);
    close_world(&w);
}

static void the_callers_destinations_are_followed_in_order(void **state)
{
    world w = cube_world(*state, 300, 6, 3);
    w.options.keep_order = true;
    open_world(&w, 1);
    int32_t wanted[300];
    for (int k = 0; k < 300; k++)
        wanted[k] = k % w.ranks;
    int32_t *destinations = to_backend(w.ctx, wanted, sizeof wanted);
    assert_ok(w.ctx, migrate(&w, destinations));
    assert_none_lost(&w, NULL);
    assert_ok(w.ctx, make_halo(&w));
    assert_halo_complete(&w);

    cells_particles planned = {.size = sizeof planned};
    assert_ok(w.ctx, cells_domain_particles(w.domain, &planned));
    cells_image *images = to_host(w.ctx, planned.images, (size_t)w.owned * sizeof *images);
    particle *host = get_particles(&w);
    for (int64_t i = 0; i < w.owned; i++) {
        assert_int_equal(host[i].id - FIRST_ID, w.rank + i * w.ranks);
        assert_false(images[i].shift[0] || images[i].shift[1] || images[i].shift[2]);
    }
    free(host);
    free(images);
    cells_free(w.ctx, destinations);
    close_world(&w);
}

/* No list could bin these: the halo spans too many boxes, or is too thin for the box. */
static void migration_is_not_bound_by_the_limits_of_a_list(void **state)
{
    for (int k = 0; k < 3; k++) {
        world w = cube_world(*state, 100, 2, 8);
        w.options.cutoff = (double[]){500, 1e-13, 1e-200}[k];
        open_world(&w, INT32_MAX);
        assert_ok(w.ctx, migrate(&w, NULL));
        assert_none_lost(&w, NULL);
        assert_all_in_region(&w);
        close_world(&w);
    }
}

/* Makes a tilted slab in single precision, of particles up to 20 boxes away, in this unit of
 * length. */
static int64_t ghosts_of_slab(cells_context *ctx, double unit)
{
    world w = cube_world(ctx, 200, 6, 9);
    w.single = true;
    w.options.cutoff = unit;
    w.box = cells_periodic_box(6 * unit, 6 * unit, 0);
    w.box.vectors[0][2] = 2 * unit;
    for (int64_t k = 0; k < w.total; k++) {
        const double *x = w.all[k].x, along = x[0] + 6 * (double)(k % 20);
        set_position(&w, &w.all[k],
                     (double[]){along * unit, x[1] * unit, (along / 3 + x[2]) * unit});
    }
    open_world(&w, INT32_MAX);
    assert_ok(ctx, migrate(&w, NULL));
    assert_ok(ctx, make_halo(&w));
    close_world(&w);
    return w.ghosts;
}

static void the_unit_of_length_changes_no_ghost(void **state)
{
    assert_int_equal(ghosts_of_slab(*state, 0x1p-34), ghosts_of_slab(*state, 1));
}

/* Moves, inserts and removes particles. Every rank draws the same numbers. */
static void stir(world *w, bool *alive, uint64_t *seed)
{
    particle *before = get_particles(w), *host = zeroed((size_t)w->total, sizeof *host);
    int32_t *fates = zeroed((size_t)w->total, sizeof *fates);
    int32_t *wanted = zeroed((size_t)w->total, sizeof *wanted);
    const int64_t deaths = random_below(seed, 8) ? 5 : 100, births = random_below(seed, 60);
    int64_t count = 0;
    for (; count < w->owned; count++)
        host[count].id = before[count].id;
    for (int64_t k = 0; k < w->total; k++) {
        particle *p = &w->all[k];
        const double most = random_below(seed, 10) ? 0.5 : 40;
        for (int c = 0; c < 3; c++)
            p->x[c] += random_between(seed, -most, most);
        set_position(w, p, p->x);
        if (!alive[k] && random_below(seed, 100) < births) {
            alive[k] = true;
            if (random_below(seed, w->ranks) == w->rank)
                host[count++].id = p->id;
        }
        alive[k] &= random_below(seed, 100) >= deaths;
        fates[k] = alive[k] ? CELLS_BY_POSITION : CELLS_REMOVE;
    }
    for (int64_t i = 0; i < count; i++) {
        wanted[i] = fates[host[i].id - FIRST_ID];
        host[i] = w->all[host[i].id - FIRST_ID];
    }
    put_particles(w, host, count);
    const cells_particles mine = particles_of(w);
    if (random_below(seed, 3) == 0)
        assert_ok(w->ctx, cells_balance(w->domain, &mine, NULL, 0.05, NULL));
    int32_t *destinations = to_backend(w->ctx, wanted, (size_t)count * sizeof *wanted);
    assert_ok(w->ctx, migrate(w, destinations));
    cells_free(w->ctx, destinations);
    free(wanted);
    free(fates);
    free(host);
    free(before);
}

static void a_soak_on_two_domains_keeps_every_particle_once(void **state)
{
    enum {
        TOTAL = 600
    };
    world worlds[2] = {cube_world(*state, TOTAL, 9, 4), cube_world(*state, TOTAL, 5, 5)};
    bool alive[2][TOTAL];
    uint64_t seeds[2] = {6, 7};
    open_world(&worlds[0], 1);
    /* The second lives on the odd or the even ranks, taken backwards. */
    MPI_Comm_split(MPI_COMM_WORLD, worlds[0].rank % 2, -worlds[0].rank, &worlds[1].comm);
    open_world(&worlds[1], INT32_MAX);
    for (int k = 0; k < TOTAL; k++)
        alive[0][k] = alive[1][k] = true;
    for (int round = 0; round < 120; round++) {
        world *w = &worlds[round % 2];
        stir(w, alive[round % 2], &seeds[round % 2]);
        assert_all_in_region(w);
        assert_ok(w->ctx, make_halo(w));
        assert_none_lost(w, alive[round % 2]);
    }
    close_world(&worlds[0]);
    close_world(&worlds[1]);
    MPI_Comm_free(&worlds[1].comm);
}

int test_migration(void)
{
    const struct CMUnitTest tests[] = {
        context_test(particles_from_one_rank_fill_equal_volumes),
        context_test(the_callers_cuts_decide_the_owners),
        context_test(the_callers_destinations_are_followed_in_order),
        context_test(migration_is_not_bound_by_the_limits_of_a_list),
        context_test(the_unit_of_length_changes_no_ghost),
        context_test(a_soak_on_two_domains_keeps_every_particle_once)};
    return cmocka_run_group_tests_name("migration", tests, NULL, NULL);
}
