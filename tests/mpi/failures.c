/* A failure on one rank reaches all, loses nothing, and leaves the domain working. */
#include "kernels/backend.h"
#include "tests/mpi/world.h"

#include <math.h>

static world small_world(cells_context *ctx)
{
    world w = cube_world(ctx, 150, 5, 1);
    w.options.rule = CELLS_WITHIN_LARGER_RADIUS;
    open_world(&w, INT32_MAX);
    return w;
}

static bool is_last(const world *w)
{
    return w->rank == w->ranks - 1;
}

static void assert_recovers_and_close(world *w)
{
    assert_none_lost(w, NULL);
    assert_ok(w->ctx, migrate(w, NULL));
    assert_ok(w->ctx, make_halo(w));
    assert_halo_complete(w);
    close_world(w);
}

static void a_bad_particle_is_named_on_every_rank(void **state)
{
    world w = small_world(*state);
    particle *bad = &w.all[2 * w.ranks - 1];
    const particle good = *bad;
    const struct {
        double *member, value;
        cells_status status;
        const char *words;
    } cases[] = {{&bad->x[1], NAN, CELLS_ERROR_ARGUMENT, "particle 1 has a non-finite position"},
                 {&bad->x[2], 1e30, CELLS_ERROR_LIMIT, "too far away"},
                 {&bad->radius, -2, CELLS_ERROR_ARGUMENT, "particle 1 has the radius -2"},
                 {&bad->radius, 1e9, CELLS_ERROR_LIMIT, "the halo would span"},
                 {&bad->radius, 1e5, CELLS_ERROR_LIMIT, "is the halo meant to be so wide?"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        *cases[k].member = cases[k].value;
        refresh_particles(&w);
        assert_fails(w.ctx, make_halo(&w), cases[k].status, cases[k].words);
        if (k < 3)
            assert_fails(w.ctx, migrate(&w, NULL), cases[k].status, cases[k].words);
        *bad = good;
    }
    refresh_particles(&w);
    assert_recovers_and_close(&w);
}

static void bad_arguments_on_one_rank_fail_on_all(void **state)
{
    world w = small_world(*state);
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    w.box.vectors[2][2] = is_last(&w) ? 0 : 5;
    assert_fails(w.ctx, migrate(&w, NULL), bad, "singular");
    w.box.vectors[2][2] = 5;

    int32_t wanted[150] = {[4] = is_last(&w) ? w.ranks : 0};
    int32_t *destinations = to_backend(w.ctx, wanted, sizeof wanted);
    assert_fails(w.ctx, migrate(&w, destinations), bad, "particle 4 has the destination");
    cells_free(w.ctx, destinations);

    const cells_particles mine = particles_of(&w);
    int64_t count;
    assert_fails(w.ctx, cells_halo_plan(w.domain, is_last(&w) ? NULL : &mine, &count), bad, "NULL");
    assert_fails(w.ctx, cells_halo_plan(w.domain, &mine, is_last(&w) ? NULL : &count), bad,
                 "ghosts");
    assert_fails(w.ctx, cells_balance(w.domain, &mine, NULL, -is_last(&w), NULL), bad, "tolerance");
    assert_fails(w.ctx, cells_domain_set_cuts(w.domain, NULL, w.ranks), bad, "cuts");

    cells_domain_options options = {.size = sizeof options, .cutoff = is_last(&w) ? -1 : 1};
    cells_domain *other;
    assert_fails(w.ctx, cells_domain_create(w.ctx, w.comm, &options, &other), bad, "cutoff is -1");
    assert_null(other);
    assert_recovers_and_close(&w);
}

static void ranks_that_disagree_are_told_on_what(void **state)
{
    world w = small_world(*state);
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    cells_domain_options options = {.size = sizeof options, .cutoff = 1 + is_last(&w)};
    cells_domain *other;
    assert_fails(w.ctx, cells_domain_create(w.ctx, w.comm, &options, &other), bad, "the cutoff");

    w.box.vectors[0][0] += is_last(&w);
    assert_fails(w.ctx, migrate(&w, NULL), bad, "disagree on the box");
    w.box.vectors[0][0] = 5;
    assert_fails(w.ctx, is_last(&w) ? make_halo(&w) : migrate(&w, NULL), bad, "which function");

    const cells_particles mine = particles_of(&w);
    int64_t owned;
    assert_ok(w.ctx, cells_migrate_plan(w.domain, &mine, NULL, &owned));
    reserve_particles(&w, owned);
    const cells_field field = field_of(&w, is_last(&w) ? FIELD_ID : FIELD_RADIUS);
    assert_fails(w.ctx, cells_migrate(w.domain, &field, 1), bad, "fields");
    assert_recovers_and_close(&w);
}

static cells_status check(const world *w)
{
    const cells_particles mine = particles_of(w);
    bool rebuild;
    return cells_domain_needs_rebuild(w->domain, &mine, &rebuild);
}

static void a_failed_exchange_ends_and_reaches_the_next_check(void **state)
{
    world w = small_world(*state);
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_ok(w.ctx, make_halo(&w));
    cells_field field = field_of(&w, FIELD_ID);
    field.data = is_last(&w) ? NULL : field.data;
    assert_true(cells_halo_forward(w.domain, &field, 1) != CELLS_OK || !is_last(&w));
    assert_fails(w.ctx, check(&w), CELLS_ERROR_ARGUMENT, "field 0: the data is NULL");

    /* One rank's record is a little wider, then far too wide for the others' buffers. */
    void *memory;
    assert_ok(w.ctx, cells_allocate(w.ctx, (size_t)(w.owned + w.ghosts) * 5000, &memory));
    assert_ok(w.ctx, cells_fill(w.ctx, memory, 0, (size_t)(w.owned + w.ghosts) * 5000));
    for (int width = 5; width <= 5000 && w.ranks > 1; width *= 1000) {
        field = cells_packed(memory, CELLS_BYTE, is_last(&w) ? width : 4);
        assert_true(cells_halo_forward(w.domain, &field, 1) != CELLS_OK || !is_last(&w));
        assert_fails(w.ctx, check(&w), CELLS_ERROR_ARGUMENT, "disagree on the fields");
    }
    cells_free(w.ctx, memory);
    assert_ok(w.ctx, check(&w));
    assert_recovers_and_close(&w);
}

/* The last rank fails, and at once begins an exchange like the one that its peers are still in. */
static void a_later_message_is_not_taken_for_the_one_that_failed(void **state)
{
    world w = small_world(*state);
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_ok(w.ctx, make_halo(&w));
    const cells_field good = field_of(&w, FIELD_ID), bad = cells_packed(NULL, CELLS_I64, 1);
    const cells_status first = cells_halo_forward_begin(w.domain, is_last(&w) ? &bad : &good, 1);
    assert_int_equal(first != CELLS_OK, is_last(&w));
    if (!is_last(&w))
        MPI_Barrier(w.comm);
    const int64_t failures = cells_halo_forward_end(w.domain) != CELLS_OK;
    assert_ok(w.ctx, cells_halo_forward_begin(w.domain, &good, 1));
    if (is_last(&w))
        MPI_Barrier(w.comm);
    assert_ok(w.ctx, cells_halo_forward_end(w.domain));
    assert_int_equal(sum_over(&w, failures),
                     sum_over(&w, is_last(&w) ? stats_of(&w).peers + 1 : 0));
    assert_fails(w.ctx, check(&w), CELLS_ERROR_ARGUMENT, "the data is NULL");
    assert_recovers_and_close(&w);
}

static void calls_out_of_turn_are_refused(void **state)
{
    world w = small_world(*state);
    const cells_status stale = CELLS_ERROR_STALE;
    assert_fails(w.ctx, cells_halo_forward(w.domain, NULL, 0), stale, "no halo plan");
    assert_ok(w.ctx, make_halo(&w));
    assert_fails(w.ctx, cells_halo_reverse_end(w.domain), stale, "no reverse exchange");
    assert_ok(w.ctx, cells_halo_forward_begin(w.domain, NULL, 0));
    assert_fails(w.ctx, migrate(&w, NULL), stale, "under way");
    assert_ok(w.ctx, cells_halo_forward_end(w.domain));
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_fails(w.ctx, cells_migrate(w.domain, NULL, 0), stale, "no migration plan");
    assert_fails(w.ctx, cells_halo_forward(w.domain, NULL, 0), stale, "no halo plan");
    assert_recovers_and_close(&w);
}

/* Each of these calls may fail on one rank alone, which carries on. */
static void build_and_split(const world *w, cells_list *list)
{
    cells_particles all = {.size = sizeof all};
    const cells_rows *rows;
    const int32_t *order;
    int64_t interior;
    assert_ok(w->ctx, cells_domain_particles(w->domain, &all));
    if (cells_list_build(list, &all) == CELLS_OK && cells_list_view(list, &rows) == CELLS_OK)
        cells_halo_split(w->domain, rows, &order, &interior);
}

static cells_status whole_life(world *w, cells_list *list)
{
    TRY(cells_domain_create(w->ctx, w->comm, &w->options, &w->domain));
    const cells_particles mine = particles_of(w);
    double sum;
    TRY(cells_balance(w->domain, &mine, &mine.radii, 0, NULL));
    TRY(cells_domain_sum(w->domain, mine.radii, w->owned, &sum));
    TRY(migrate(w, NULL));
    /* A plan's failure is agreed, and an exchange's comes with the check. */
    const cells_status status = make_halo(w);
    TRY(check(w));
    TRY(status);
    build_and_split(w, list);
    return check(w);
}

static void each_allocation_may_fail_on_one_rank(void **state)
{
    (void)state;
    int64_t successes = 0;
    for (bool failed = true; failed; successes++) {
        cells_context *ctx = open_context(NULL);
        world w = small_world(ctx);
        cells_domain_destroy(w.domain);
        reserve_particles(&w, 2000);
        const cells_list_options options = {.size = sizeof options, .rule = w.options.rule};
        cells_list *list;
        assert_ok(ctx, cells_list_create(ctx, &options, &list));
        fail_allocation_after(ctx, is_last(&w) ? successes : -1);
        const cells_status status = whole_life(&w, list);
        failed = sum_over(&w, !fail_allocation_after(ctx, -1) && is_last(&w));
        assert_fails(ctx, status, failed ? CELLS_ERROR_MEMORY : CELLS_OK, failed ? "memory" : "");
        cells_list_destroy(list);
        if (!w.domain)
            assert_ok(ctx, cells_domain_create(ctx, w.comm, &w.options, &w.domain));
        assert_recovers_and_close(&w);
        close_context(ctx);
    }
    assert_true(successes > 15);
}

int test_failures(void)
{
    const struct CMUnitTest tests[] = {
        context_test(a_bad_particle_is_named_on_every_rank),
        context_test(bad_arguments_on_one_rank_fail_on_all),
        context_test(a_failed_exchange_ends_and_reaches_the_next_check),
        context_test(a_later_message_is_not_taken_for_the_one_that_failed),
        context_test(calls_out_of_turn_are_refused)};
    const struct CMUnitTest of_several[] = {context_test(ranks_that_disagree_are_told_on_what)};
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return cmocka_run_group_tests_name("failures", tests, NULL, NULL) +
           (ranks > 1 ? cmocka_run_group_tests_name("disagreement", of_several, NULL, NULL) : 0);
}

int test_allocations(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail_on_one_rank)};
    return cmocka_run_group_tests_name("allocations", tests, NULL, NULL);
}
