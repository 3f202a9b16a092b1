/* Partners, special pairs and ragged fields must not depend on the ranks. */
#include "tests/mpi/world.h"
#include "tests/support/host_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Particles 2k and 2k + 1 are bonded, unless the second does not exist. */
static int64_t partner_of(const world *w, int64_t id)
{
    return (id ^ 1) - FIRST_ID < w->total ? id ^ 1 : -1;
}

/* Brings the second particle of each pair within `length` of an image of the first. */
static void bond(world *w, uint64_t *seed, double length)
{
    for (int64_t k = 1; k < w->total; k += 2) {
        const int a = (int)random_below(seed, w->dimensions);
        const double boxes = w->box.periodic[a] ? (double)random_below(seed, 3) - 1 : 0;
        double x[3];
        for (int c = 0; c < 3; c++)
            x[c] = w->all[k - 1].x[c] + random_between(seed, -0.57, 0.57) * length +
                   boxes * w->box.vectors[a][c];
        set_position(w, &w->all[k], x);
    }
}

static cells_id_table bond_table(const world *w, const particle *host)
{
    int64_t *ids = zeroed((size_t)w->owned, sizeof *ids);
    for (int64_t i = 0; i < w->owned; i++)
        ids[i] = partner_of(w, host[i].id);
    void *uploaded = to_backend(w->ctx, ids, (size_t)w->owned * sizeof *ids);
    free(ids);
    return (cells_id_table){.size = sizeof(cells_id_table),
                            .ids = cells_packed(uploaded, CELLS_I64, 1)};
}

/* Finds the partners, and checks in the caller's own arrays that each is the nearest image. */
static cells_status find_partners(const world *w, const particle *host, const cells_id_table *table)
{
    cells_particles planned = {.size = sizeof planned, .ids = field_of(w, FIELD_ID)};
    assert_ok(w->ctx, cells_domain_particles(w->domain, &planned));
    const size_t bytes = 4 * (size_t)w->owned * sizeof(int32_t);
    void *memory;
    assert_ok(w->ctx, cells_allocate(w->ctx, bytes, &memory));
    const cells_status status =
        cells_find_partners(w->ctx, &planned, table, memory, (int32_t *)memory + w->owned);
    int32_t *indices = to_host(w->ctx, memory, bytes), *shifts = indices + w->owned;
    const oracle o = oracle_of(&w->box);
    for (int64_t i = 0; i < w->owned && status == CELLS_OK; i++) {
        const int64_t id = partner_of(w, host[i].id);
        assert_int_equal(indices[i] < 0 ? -1 : host[indices[i]].id, id);
        if (id >= 0)
            assert_true(
                fabs(squared_distance(&w->box, host[i].x, host[indices[i]].x, &shifts[3 * i]) -
                     nearest_squared(&o, host[i].x, w->all[id - FIRST_ID].x)) < 1e-10);
    }
    free(indices);
    cells_free(w->ctx, memory);
    return status;
}

static void random_partners_are_the_nearest_images_or_fail(void **state)
{
    uint64_t seed = 1;
    int failures = 0;
    for (int round = 0; round < rounds(60); round++) {
        world w = random_world(*state, &seed);
        const double length = random_between(&seed, 0.2, 2);
        const bool promised = round % 3 > 0;
        if (round % 6 == 0)
            w.options = (cells_domain_options){.size = sizeof w.options, .cutoff = 0.1};
        w.options.bond_cutoff = promised ? length : 0;
        bond(&w, &seed, length);
        open_world(&w, 1);
        assert_ok(w.ctx, migrate(&w, NULL));
        assert_ok(w.ctx, make_halo(&w));
        assert_lists_complete(&w);
        particle *host = get_particles(&w);
        const cells_id_table table = bond_table(&w, host);
        const bool failed = sum_over(&w, find_partners(&w, host, &table) != CELLS_OK);
        assert_false(failed && promised);
        double sum;
        assert_fails(w.ctx, cells_domain_sum(w.domain, field_of(&w, FIELD_RADIUS), 0, &sum),
                     failed ? CELLS_ERROR_ARGUMENT : CELLS_OK,
                     failed ? "raise the domain's bond_cutoff" : "");
        failures += failed;
        cells_free(w.ctx, table.ids.data);
        free(host);
        close_world(&w);
    }
    assert_true(failures > 0);
}

static void a_shell_for_bonds_is_thinner_than_a_full_halo(void **state)
{
    int64_t ghosts[3];
    for (int kind = 0; kind < 3; kind++) {
        world w = cube_world(*state, 4000, 16, 2);
        w.options = (cells_domain_options){
            .size = sizeof w.options, .cutoff = 2, .half = kind < 2, .bond_cutoff = kind ? 0.5 : 0};
        open_world(&w, 1);
        assert_ok(w.ctx, migrate(&w, NULL));
        assert_ok(w.ctx, make_halo(&w));
        ghosts[kind] = sum_over(&w, w.ghosts);
        close_world(&w);
    }
    assert_in_range(ghosts[1], ghosts[0] + 1, ghosts[0] + (ghosts[2] - ghosts[0]) / 4);
}

/* Each bond is within reach, so exactly its nearest image is special, once or from both ends. */
static void only_the_nearest_image_of_a_bond_is_special(void **state)
{
    uint64_t seed = 3;
    for (int round = 0; round < rounds(20); round++) {
        world w = random_world(*state, &seed);
        w.options.rule = CELLS_WITHIN_CUTOFF;
        w.options.cutoff = 1.5;
        bond(&w, &seed, 1);
        open_world(&w, 1);
        assert_ok(w.ctx, migrate(&w, NULL));
        assert_ok(w.ctx, make_halo(&w));
        particle *host = get_particles(&w);
        cells_id_table table = bond_table(&w, host);
        table.nearest_only = true;
        cells_particles planned = {
            .size = sizeof planned, .ids = field_of(&w, FIELD_ID), .special = &table};
        assert_ok(w.ctx, cells_domain_particles(w.domain, &planned));
        cells_list *list =
            build_list(&w, (cells_list_options){.half = w.options.half, .distances = true});
        const cells_rows *view, *special;
        const int32_t *classes;
        assert_ok(w.ctx, cells_list_view(list, &view));
        const int64_t all_entries = view->entries;
        assert_ok(w.ctx, cells_list_build(list, &planned));
        assert_ok(w.ctx, cells_list_special_pairs(list, &special, &classes));
        assert_int_equal(view->entries + special->entries, all_entries);
        assert_int_equal(sum_over(&w, special->entries), w.total / 2 * (w.options.half ? 1 : 2));
        cells_rows rows = fetch_rows(w.ctx, special);
        const oracle o = oracle_of(&w.box);
        for (int32_t i = 0; i < w.owned; i++)
            if (rows.counts[i]) {
                const int64_t id = host[cells_neighbour(&rows, i, 0)].id;
                assert_int_equal(id, host[i].id ^ 1);
                assert_true(rows.distances[rows.offsets[i]] ==
                            sqrt(nearest_squared(&o, host[i].x, w.all[id - FIRST_ID].x)));
            }
        free_rows(&rows);
        cells_list_destroy(list);
        cells_free(w.ctx, table.ids.data);
        free(host);
        close_world(&w);
    }
}

static void ragged_rows_follow_their_particles_and_reach_their_ghosts(void **state)
{
    uint64_t seed = 4;
    for (int round = 0; round < rounds(20); round++) {
        world w = random_world(*state, &seed);
        w.options.keep_order = round % 4 == 0;
        open_world(&w, round % 2 ? 1 : INT32_MAX);
        cells_ragged *ragged[2] = {labelled_rows(&w, 3), labelled_rows(&w, 8)};
        for (int move = 0; move < 2; move++) {
            jiggle(&w, &seed, 1);
            const cells_particles mine = particles_of(&w);
            int64_t owned;
            assert_ok(w.ctx, cells_migrate_plan(w.domain, &mine, NULL, &owned));
            reserve_particles(&w, owned);
            const cells_field fields[] = {field_of(&w, FIELD_POSITION),
                                          cells_packed(w.mine, CELLS_BYTE, sizeof *w.mine)};
            if (w.ranks > 1)
                assert_fails(w.ctx,
                             cells_migrate_ragged(w.domain, fields, 2, ragged, 1 + (w.rank == 0)),
                             CELLS_ERROR_ARGUMENT, "disagree");
            assert_ok(w.ctx, cells_migrate_ragged(w.domain, fields, 2, ragged, 2));
            w.owned = owned;
            assert_ok(w.ctx, make_halo(&w));
            assert_ok(w.ctx, cells_halo_forward_ragged(w.domain, ragged[move]));
            assert_ok(w.ctx, cells_halo_forward_ragged(w.domain, ragged[move]));
            assert_labelled_rows(&w, ragged[move], w.ghosts);
            assert_labelled_rows(&w, ragged[!move], 0);
        }
        cells_ragged_destroy(ragged[0]);
        cells_ragged_destroy(ragged[1]);
        close_world(&w);
    }
}

int test_molecules(void)
{
    const struct CMUnitTest tests[] = {
        context_test(random_partners_are_the_nearest_images_or_fail),
        context_test(a_shell_for_bonds_is_thinner_than_a_full_halo),
        context_test(only_the_nearest_image_of_a_bond_is_special),
        context_test(ragged_rows_follow_their_particles_and_reach_their_ghosts)};
    return cmocka_run_group_tests_name("molecules", tests, NULL, NULL);
}
