/* These tests show what a list allocates, when it does so, and what happens if it cannot. */
#include "kernels/backend.h"
#include "tests/list/system.h"

#include <string.h>

static bool guarded;

/* Returns queries at the positions of the first `count` particles, as external points. */
static cells_queries first_points(const cells_particles *particles, const test_system *s,
                                  int64_t count)
{
    return (cells_queries){.size = sizeof(cells_queries),
                           .count = count,
                           .positions = particles->positions,
                           .radii = s->options.rule ? particles->radii : (cells_field){0}};
}

static void a_warm_list_allocates_nothing_and_searches_once(void **state)
{
    cells_context *ctx = *state;
    for (int k = 0; k < 8; k++) {
        test_system s = fluid(1, 3000, 1.4);
        s.options.rule = k < 4 ? CELLS_WITHIN_CUTOFF : CELLS_WITHIN_LARGER_RADIUS;
        s.options.layout = (cells_layout)(k % 4);
        s.options.skin = 0.2;
        s.options.queries = true;
        s.options.sorted = s.options.shifts = k % 3 == 1;
        cells_list *list = list_for(ctx, &s);
        cells_list_stats cold = {.size = sizeof cold}, warm = cold;
        for (uint64_t step = 0; step < 6; step++) {
            perturb(&s, step, 0.02);
            cells_particles particles = upload(ctx, &s);
            particles.owned = step ? 2980 + 4 * (int64_t)step : 2950;
            const cells_queries queries = first_points(&particles, &s, 500);
            const int64_t before = ctx->allocations;
            const int32_t *order;
            bool rebuild;
            assert_ok(ctx, cells_list_needs_rebuild(list, &particles, &rebuild));
            assert_ok(ctx, cells_list_order(list, &particles, &order));
            assert_ok(ctx, cells_list_build(list, &particles));
            assert_ok(ctx, cells_list_enqueue(list, &particles));
            assert_ok(ctx, cells_list_query(list, &queries, CELLS_ROWS_COMPRESSED));
            assert_int_equal(ctx->allocations > before, step == 0);
            assert_ok(ctx, cells_list_get_stats(list, step ? &warm : &cold));
        }
        assert_int_equal(warm.repeats, cold.repeats);
        assert_int_equal(warm.memory, cold.memory);
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

/* A pool stands for a caller's allocator. It takes its memory from another context. */
typedef struct pool {
    cells_context *source;
    int64_t successes_left, live;
} pool;

static void *pool_allocate(void *user, size_t bytes)
{
    pool *p = user;
    void *memory;
    if (p->successes_left-- == 0 || cells_allocate(p->source, bytes, &memory) != CELLS_OK)
        return NULL;
    p->live++;
    return memory;
}

static void pool_release(void *user, void *memory)
{
    pool *p = user;
    p->live--;
    cells_free(p->source, memory);
}

/* The guarded back end can fail host and pinned memory too. */
static bool fail_after(cells_context *ctx, pool *p, int64_t successes)
{
    if (guarded)
        return fail_allocation_after(ctx, successes);
    const bool pending = p->successes_left >= 0;
    p->successes_left = successes;
    return pending;
}

/* A call may fail for lack of memory, and must then work the second time. */
#define RETRY(call)                                                        \
    do {                                                                   \
        const cells_status first = (call);                                 \
        if (first != CELLS_OK) {                                           \
            assert_fails(ctx, first, CELLS_ERROR_MEMORY, "out of memory"); \
            assert_ok(ctx, call);                                          \
            failures++;                                                    \
        }                                                                  \
    } while (0)

/* Creates, builds and queries a list, and makes the allocation after `successes` good ones fail.
 * Returns false if there were too few allocations for that. */
static bool use_list_with_one_failure(cells_context *ctx, pool *p, test_system *s,
                                      int64_t successes)
{
    const cells_particles particles = upload(ctx, s);
    const cells_queries queries = first_points(&particles, s, s->owned);
    cells_particles few = particles;
    few.owned = 20;
    cells_list *list;
    const int32_t *order;
    int failures = 0;
    fail_after(ctx, p, successes);
    RETRY(cells_list_create(ctx, &s->options, &list));
    RETRY(cells_list_build(list, &few));
    RETRY(cells_list_order(list, &particles, &order));
    RETRY(cells_list_build(list, &particles));
    assert_same_entries(s, &s->options, read_rows(ctx, list, s), brute_force(s));
    RETRY(cells_list_query(list, &queries, CELLS_ROWS_INTERLEAVED));
    assert_int_equal(failures, !fail_after(ctx, p, -1));

    entries expected = {0};
    for (int32_t i = 0; i < s->owned; i++)
        brute_row(s, i, -1, s->x[i], s->radii[i], 0, &expected);
    assert_same_entries(s, &s->options, read_rows(ctx, list, s), expected);
    cells_list_destroy(list);
    free_uploads(ctx, s);
    return failures;
}

static void each_allocation_may_fail(void **state)
{
    pool p = {*state, -1, 0};
    const cells_context_options pooled = {.size = sizeof pooled,
                                          .allocator = {pool_allocate, pool_release, &p}};
    cells_context *ctx = open_context(guarded ? NULL : &pooled);
    for (int k = 0; k < 2; k++) {
        test_system s = fluid(2, 120, 1.3);
        s.options.rule = k ? CELLS_WITHIN_SUM_OF_RADII : CELLS_WITHIN_CUTOFF;
        s.options.queries = s.options.shifts = true;
        int64_t successes = 0;
        while (use_list_with_one_failure(ctx, &p, &s, successes))
            successes++;
        assert_true(successes >= 8);
        free_system(ctx, &s);
    }
    close_context(ctx);
    assert_int_equal(p.live, 0);
}

static void a_memory_limit_is_never_passed(void **state)
{
    (void)state;
    test_system s = fluid(3, 200, 3);
    s.options.vectors = true;
    cells_status status = CELLS_ERROR_MEMORY;
    for (size_t limit = 4096; status != CELLS_OK; limit += limit / 3) {
        assert_true(limit < 16 << 20);
        cells_context *ctx = open_context(
            &(cells_context_options){.size = sizeof(cells_context_options), .memory_limit = limit});
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s);
        status = cells_list_build(list, &particles);
        if (status == CELLS_OK)
            assert_same_entries(&s, &s.options, read_rows(ctx, list, &s), brute_force(&s));
        else
            assert_fails(ctx, status, CELLS_ERROR_MEMORY, "allowed");
        assert_true(ctx->memory_peak <= limit);
        cells_list_destroy(list);
        free_uploads(ctx, &s);
        close_context(ctx);
    }
    free_system(NULL, &s);
}

static size_t memory_for(cells_context *ctx, test_system *s)
{
    cells_list *list = list_for(ctx, s);
    const cells_particles particles = upload(ctx, s);
    cells_list_stats stats = {.size = sizeof stats};
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_get_stats(list, &stats));
    cells_list_destroy(list);
    return stats.memory;
}

static void memory_does_not_follow_the_volume(void **state)
{
    test_system s = fluid(4, 8000, 2.5);
    const size_t filled = memory_for(*state, &s);
    s.box = cells_periodic_box(2e5, 2e5, 2e5);
    assert_true(memory_for(*state, &s) <= filled + filled / 2);
    s.x[0][0] = s.x[0][1] = s.x[0][2] = 1.5e5;
    assert_true(memory_for(*state, &s) <= filled + filled / 2);
    free_system(*state, &s);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    guarded = strcmp(argv[argc - 1], "guarded") == 0;
    const struct CMUnitTest tests[] = {
        context_test(a_warm_list_allocates_nothing_and_searches_once),
        context_test(each_allocation_may_fail), cmocka_unit_test(a_memory_limit_is_never_passed),
        context_test(memory_does_not_follow_the_volume)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
