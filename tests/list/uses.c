/* These tests use a list as simulations do: with active subsets, counts alone, cell order, counters
 * and threads. */
#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static cells_list_stats stats_of(cells_context *ctx, const cells_list *list)
{
    cells_list_stats stats = {.size = sizeof stats};
    assert_ok(ctx, cells_list_get_stats(list, &stats));
    return stats;
}

/* As in an SPH code, each round counts the neighbours of the particles that have too few. */
static void radii_are_iterated_on_a_shrinking_subset_without_binning(void **state)
{
    enum {
        COUNT = 300,
        WANTED = 12
    };
    cells_context *ctx = *state;
    test_system s = fluid(1, COUNT, 0.6);
    s.options.rule = CELLS_WITHIN_OWN_RADIUS;
    s.options.layout = CELLS_ROWS_NONE;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_build(list, &particles));
    int32_t active[COUNT], left = COUNT, rounds = 0;
    for (int32_t k = 0; k < COUNT; k++)
        active[k] = COUNT - 1 - k;
    for (; left > 0; rounds++) {
        double radii[COUNT];
        for (int32_t k = 0; k < left; k++)
            radii[k] = s.radii[active[k]] *= 1.1 + 0.01 * (k % 5);
        int32_t *chosen = to_backend(ctx, active, (size_t)left * sizeof *active);
        double *given = to_backend(ctx, radii, (size_t)left * sizeof *radii);
        const cells_queries queries = {sizeof queries, left, chosen,
                                       .radii = cells_packed(given, CELLS_F64, 1)};
        const cells_rows *rows;
        assert_ok(ctx, cells_list_query(list, &queries, CELLS_ROWS_COUNTS));
        assert_ok(ctx, cells_list_view(list, &rows));
        assert_true(rows->count == left && !rows->offsets && !rows->neighbours);
        int32_t *counts = to_host(ctx, rows->counts, (size_t)left * sizeof *counts);
        left = 0;
        for (int32_t k = 0; k < rows->count; k++) {
            entries expected = {0};
            brute_row(&s, k, active[k], s.x[active[k]], radii[k], 0, &expected);
            assert_int_equal(counts[k], expected.count);
            if (counts[k] < WANTED)
                active[left++] = active[k];
            free(expected.at);
        }
        cells_free(ctx, chosen), cells_free(ctx, given), free(counts);
    }
    const cells_list_stats stats = stats_of(ctx, list);
    assert_true(rounds > 5 && stats.queries == rounds && stats.builds == 1 && stats.repeats == 0);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void queries_may_outnumber_and_outreach_the_particles(void **state)
{
    cells_context *ctx = *state;
    for (int k = 0; k < 8; k++) {
        test_system s = fluid(2, k % 2 ? 30 : 0, 0.01), points = fluid(3, 700, 2);
        s.options.rule = CELLS_WITHIN_SUM_OF_RADII;
        s.options.layout = CELLS_ROWS_NONE;
        s.options.shifts = true;
        s.box = k < 4 ? cells_periodic_box(s.basis[0][0], 0, 0) : (cells_box){0};
        points.x[5][0] = 1e6;
        points.owned = k / 2 % 2 ? points.owned : 0;
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s), given = upload(ctx, &points);
        const cells_queries queries = {sizeof queries, points.owned, .positions = given.positions,
                                       .radii = given.radii};
        entries expected = {0};
        for (int32_t i = 0; i < points.owned; i++)
            brute_row(&s, i, -1, points.x[i], points.radii[i], 0, &expected);
        assert_ok(ctx, cells_list_build(list, &particles));
        assert_ok(ctx, cells_list_query(list, &queries, CELLS_ROWS_INTERLEAVED));
        assert_same_entries(&s, &s.options, read_rows(ctx, list, &s), expected);
        cells_list_destroy(list);
        free_system(ctx, &s), free_system(ctx, &points);
    }
}

static double mean_step(const test_system *s)
{
    double sum = 0;
    for (int32_t i = 1; i < s->owned; i++)
        for (int c = 0; c < 3; c++)
            sum += fabs(s->x[i][c] - s->x[i - 1][c]);
    return sum / s->owned;
}

static void cell_order_brings_neighbours_together_and_lasts(void **state)
{
    cells_context *ctx = *state;
    for (int k = 0; k < 2; k++) {
        test_system s = fluid(4, 8100, 1.5);
        s.options.rule = k ? CELLS_WITHIN_LARGER_RADIUS : CELLS_WITHIN_CUTOFF;
        s.owned = 8000, s.ghosts = 100;
        cells_list *list = list_for(ctx, &s);
        const cells_particles particles = upload(ctx, &s);
        const double unsorted = mean_step(&s);
        for (int round = 0; round < 2; round++) {
            const int32_t *order;
            assert_ok(ctx, cells_list_order(list, &particles, &order));
            int32_t *indices = to_host(ctx, order, 8000 * sizeof *indices);
            char seen[8000] = {0};
            for (int32_t t = 0; t < 8000; t++) {
                assert_in_range(indices[t], round ? t : 0, round ? t : 7999);
                assert_false(seen[indices[t]]++);
            }
            free(indices);
            assert_ok(ctx, cells_reorder(ctx, order, s.owned, &particles.positions, 1));
        }
        assert_ok(ctx, cells_download(ctx, s.x, particles.positions.data, 8000 * sizeof *s.x));
        assert_true(mean_step(&s) < unsorted / 4);
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

static void the_stats_count_what_was_done_and_what_is_held(void **state)
{
    cells_context *ctx = *state;
    for (int k = 0; k < 2; k++) {
        test_system s = fluid(5, 500, 2);
        s.options.timers = s.options.distances = k;
        cells_list *list = list_for(ctx, &s);
        assert_int_equal(stats_of(ctx, list).builds, 0);
        assert_int_equal(stats_of(ctx, list).row_memory, 0);
        assert_builds_exactly(ctx, list, &s);
        assert_builds_exactly(ctx, list, &s);
        const cells_rows *rows;
        assert_ok(ctx, cells_list_view(list, &rows));
        const cells_list_stats stats = stats_of(ctx, list);
        assert_int_equal(stats.builds, 2);
        assert_int_equal(stats.repeats, 1); /* The first search had no capacity. */
        assert_int_equal(stats.row_memory, rows->entries * (k ? 4 + 8 : 4) + 500 * (4 + 4 + 8));
        assert_true(stats.memory > stats.row_memory);
        assert_int_equal(stats.bin_seconds > 0, k);
        assert_int_equal(stats.search_seconds > 0, k);
        cells_list_destroy(list);
        free_system(ctx, &s);
    }
}

/* Returns a hash of the order of the rows and of their entries. The offsets follow from those, as
 * read_rows checks. */
static uint64_t fingerprint(cells_context *ctx, test_system *s)
{
    cells_list *list = list_for(ctx, s);
    const cells_particles particles = upload(ctx, s);
    const cells_rows *rows;
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, cells_list_view(list, &rows));
    int32_t *order = to_host(ctx, rows->order, (size_t)rows->count * sizeof *order);
    const entries found = read_rows(ctx, list, s);
    uint64_t hash = 0;
    for (int64_t t = 0; t < rows->count; t++)
        hash = random_bits(&hash) ^ (uint64_t)order[t];
    for (size_t k = 0; k < found.count; k++)
        hash = random_bits(&hash) ^ (uint64_t)found.at[k].i << 32 ^ (uint64_t)found.at[k].j;
    free(order), free(found.at);
    cells_list_destroy(list);
    free_uploads(ctx, s);
    return hash;
}

static void any_threads_and_instruction_set_give_the_same_bytes(void **state)
{
    const cells_context_options portable = {sizeof portable, cells_context_backend(*state),
                                            CELLS_ISA_PORTABLE, .threads = 1};
    cells_context *reference;
    assert_int_equal(cells_context_create(&portable, &reference), CELLS_OK);
    for (int k = 0; k < 4; k++) {
        test_system s = fluid(6, 70000, 0.8);
        s.options.rule = k / 2 ? CELLS_WITHIN_LARGER_RADIUS : CELLS_WITHIN_CUTOFF;
        s.options.layout = k % 2 ? CELLS_ROWS_INTERLEAVED : CELLS_ROWS_COMPRESSED;
        s.options.half = k % 3;
        const uint64_t expected = fingerprint(reference, &s);
        for (int threads = 2 + k % 2; threads < 9; threads += 5) {
            cells_context *ctx =
                open_context(&(cells_context_options){sizeof portable, .threads = threads});
            assert_int_equal(fingerprint(ctx, &s), expected);
            close_context(ctx);
        }
        free_system(reference, &s);
    }
    cells_context_destroy(reference);
}

/* Threads write a list of this size with non-temporal stores. They also search a second time for
 * rows that overflow their buffers, as these rows do at the larger cutoff. */
static void threads_give_the_same_long_list(void **state)
{
    for (int k = 0; k < 2; k++) {
        test_system s = fluid(7, 20000, k ? 5.2 : 4.8);
        int32_t *neighbours[2];
        size_t bytes[2];
        for (int many = 0; many < 2; many++) {
            cells_context *ctx = open_context(&(cells_context_options){
                .size = sizeof(cells_context_options), .threads = many ? 3 : 1});
            cells_list *list = list_for(ctx, &s);
            const cells_particles particles = upload(ctx, &s);
            const cells_rows *rows;
            assert_ok(ctx, cells_list_build(list, &particles));
            assert_ok(ctx, cells_list_view(list, &rows));
            assert_true(rows->entries > 9000000);
            bytes[many] = (size_t)rows->entries * sizeof(int32_t);
            neighbours[many] = to_host(ctx, rows->neighbours, bytes[many]);
            cells_list_destroy(list);
            free_uploads(ctx, &s);
            close_context(ctx);
        }
        assert_int_equal(bytes[1], bytes[0]);
        assert_int_equal(memcmp(neighbours[1], neighbours[0], bytes[0]), 0);
        free(neighbours[0]), free(neighbours[1]);
        free_system(*state, &s);
    }
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(radii_are_iterated_on_a_shrinking_subset_without_binning),
        context_test(queries_may_outnumber_and_outreach_the_particles),
        context_test(cell_order_brings_neighbours_together_and_lasts),
        context_test(the_stats_count_what_was_done_and_what_is_held),
        context_test(any_threads_and_instruction_set_give_the_same_bytes),
        context_test(threads_give_the_same_long_list)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
