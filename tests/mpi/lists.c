/* These tests cover what passes between a domain and the lists built on it. */
#include "tests/mpi/world.h"

#include <math.h>
#include <stdlib.h>

static world liquid(cells_context *ctx, bool half)
{
    world w = cube_world(ctx, 20000, 27, 1);
    w.options.cutoff = 1.5;
    w.options.half = half;
    open_world(&w, INT32_MAX);
    assert_ok(ctx, migrate(&w, NULL));
    assert_ok(ctx, make_halo(&w));
    return w;
}

static void particles_arrive_beside_their_neighbours(void **state)
{
    world w = liquid(*state, false);
    particle *host = get_particles(&w);
    int64_t near = 0;
    for (int64_t i = 1; i < w.owned; i++) {
        const double *a = host[i - 1].x, *b = host[i].x;
        near += hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]) < 5;
    }
    assert_true(near > w.owned * 3 / 4);
    free(host);
    close_world(&w);
}

int64_t assert_split(const world *w, cells_layout layout)
{
    cells_list *list =
        build_list(w, (cells_list_options){.layout = layout, .half = w->options.half});
    const cells_rows *rows;
    const int32_t *split;
    int64_t interior, size = 0;
    assert_ok(w->ctx, cells_list_view(list, &rows));
    assert_ok(w->ctx, cells_halo_split(w->domain, rows, &split, &interior));
    const size_t owned = (size_t)w->owned;
    int32_t *order = to_host(w->ctx, split, owned * sizeof *order);
    int32_t *counts = to_host(w->ctx, rows->counts, owned * sizeof *counts);
    int64_t *offsets = to_host(w->ctx, rows->offsets, owned * sizeof *offsets);
    for (size_t i = 0; i < owned; i++)
        if (counts[i] && offsets[i] + (counts[i] - 1) * rows->stride >= size)
            size = offsets[i] + (counts[i] - 1) * rows->stride + 1;
    int32_t *neighbours = to_host(w->ctx, rows->neighbours, (size_t)size * sizeof *neighbours);

    const int64_t first_remote = w->owned + stats_of(w).local_ghosts;
    for (int64_t t = 0; t < w->owned; t++) {
        const int32_t i = order[t];
        assert_true(counts[i] >= 0);
        bool remote = false;
        for (int32_t k = 0; k < counts[i]; k++)
            remote |= neighbours[offsets[i] + k * rows->stride] >= first_remote;
        assert_false(t < interior && remote);
        if (rows->stride > 1 && t % 32)
            assert_int_equal(offsets[i], offsets[order[t - 1]] + 1);
        counts[i] = -1; /* Each row comes once. */
    }
    free(neighbours);
    free(offsets);
    free(counts);
    free(order);
    cells_list_destroy(list);
    return interior;
}

static void the_interior_is_all_but_a_layer_along_the_cuts(void **state)
{
    for (int half = 0; half < 2; half++) {
        world w = liquid(*state, half);
        cells_box region;
        assert_ok(w.ctx, cells_domain_region(w.domain, w.rank, &region));
        double share = 1;
        for (int a = 0; a < 3; a++)
            if (region.vectors[a][a] < w.box.vectors[a][a])
                share *= 1 - 2 * w.options.cutoff / region.vectors[a][a];
        const int64_t interior = assert_split(&w, CELLS_ROWS_COMPRESSED);
        assert_true(fabs((double)interior / (double)w.owned - share) < 0.03);
        assert_in_range(assert_split(&w, CELLS_ROWS_INTERLEAVED), w.ranks < 3, interior);
        close_world(&w);
    }
}

static void a_list_is_stale_after_the_next_plan(void **state)
{
    world w = liquid(*state, false);
    cells_list *list = build_list(&w, (cells_list_options){0});
    const cells_rows *rows;
    assert_ok(w.ctx, make_halo(&w));
    assert_fails(w.ctx, cells_list_view(list, &rows), CELLS_ERROR_STALE, "");
    cells_list_destroy(list);
    close_world(&w);
}

static bool asks_for_rebuild(const world *w)
{
    const cells_particles mine = particles_of(w);
    bool rebuild, outgrown;
    assert_ok(w->ctx, cells_halo_outgrown(w->domain, &mine, &outgrown));
    assert_false(outgrown);
    assert_ok(w->ctx, cells_domain_needs_rebuild(w->domain, &mine, &rebuild));
    return rebuild;
}

/* One particle moves by less than half the domain's skin, and more than half of the thin one. */
static void the_check_guards_a_list_with_a_thinner_skin_or_other_radii(void **state)
{
    world w = cube_world(*state, 300, 6, 2);
    w.options.skin = 0.4;
    w.options.rule = CELLS_WITHIN_LARGER_RADIUS;
    open_world(&w, INT32_MAX);
    for (int k = 0; k < 3; k++) {
        const bool thin = k == 0, other_radii = k == 1;
        const cells_list_options options = {
            .size = sizeof options, .rule = w.options.rule, .skin = thin ? 0.1 : 0.4};
        cells_particles planned = {.size = sizeof planned};
        cells_list *list;
        bool rebuild;
        assert_ok(w.ctx, make_halo(&w));
        assert_ok(w.ctx, cells_domain_particles(w.domain, &planned));
        planned.radii = other_radii ? field_of(&w, FIELD_RADIUS) : planned.radii;
        assert_ok(w.ctx, cells_list_create(w.ctx, &options, &list));
        assert_ok(w.ctx, cells_list_build(list, &planned));
        assert_int_equal(asks_for_rebuild(&w), other_radii);
        w.all[0].x[0] += 0.1;
        refresh_particles(&w);
        assert_int_equal(asks_for_rebuild(&w), thin || other_radii);
        assert_fails(w.ctx, cells_list_needs_rebuild(list, &planned, &rebuild),
                     CELLS_ERROR_ARGUMENT, "cells_domain_needs_rebuild");
        cells_list_destroy(list);
    }
    close_world(&w);
}

/* The last rank alone builds a list that its halo cannot serve. */
static void assert_refused(cells_context *ctx, bool half_halo, cells_list_options options,
                           const char *words)
{
    world w = liquid(ctx, half_halo);
    cells_particles planned = {.size = sizeof planned};
    cells_list *list;
    options.size = sizeof options;
    assert_ok(ctx, cells_domain_particles(w.domain, &planned));
    assert_ok(ctx, cells_list_create(ctx, &options, &list));
    if (w.rank == w.ranks - 1)
        assert_fails(ctx, cells_list_build(list, &planned), CELLS_ERROR_ARGUMENT, words);
    const cells_particles mine = particles_of(&w);
    bool rebuild;
    assert_fails(ctx, cells_domain_needs_rebuild(w.domain, &mine, &rebuild), CELLS_ERROR_ARGUMENT,
                 words);
    assert_ok(ctx, cells_domain_needs_rebuild(w.domain, &mine, &rebuild));
    cells_list_destroy(list);
    close_world(&w);
}

static void a_list_that_would_lack_ghosts_fails_on_all_ranks(void **state)
{
    assert_refused(*state, true, (cells_list_options){.cutoff = 1.5}, "half");
    assert_refused(*state, false, (cells_list_options){.cutoff = 1.5, .skin = 0.1},
                   "more than its domain");
}

int test_lists(void)
{
    const struct CMUnitTest tests[] = {
        context_test(particles_arrive_beside_their_neighbours),
        context_test(the_interior_is_all_but_a_layer_along_the_cuts),
        context_test(a_list_is_stale_after_the_next_plan),
        context_test(the_check_guards_a_list_with_a_thinner_skin_or_other_radii),
        context_test(a_list_that_would_lack_ghosts_fails_on_all_ranks)};
    return cmocka_run_group_tests_name("lists", tests, NULL, NULL);
}
