/* These tests compare a back end's tuned search with its reference search, on seeded systems that
 * are too large or have too many images for brute force. The properties compare the reference
 * itself with brute force. */
#include "kernels/backend.h"
#include "tests/list/seeded.h"

#include <stdlib.h>

/* Returns a context that differs from the chosen back end only in its search. */
static cells_context *open_with_reference_search(void)
{
    cells_context *ctx = open_context(NULL);
    const cells_backend_table tuned = *ctx->backend;
    use_reference(ctx);
    const cells_backend_table reference = *ctx->backend;
    assert_true(reference.search != tuned.search);
    *ctx->backend = tuned;
    ctx->backend->search = reference.search;
    return ctx;
}

static entries build_and_read(cells_context *ctx, test_system *s)
{
    cells_list *list = list_for(ctx, s);
    const cells_particles particles = upload(ctx, s);
    /* The second build has the hints of the first, and may take other paths. */
    for (int build = 0; build < 2; build++)
        assert_ok(ctx, cells_list_build(list, &particles));
    const entries found = read_rows(ctx, list, s);
    cells_list_destroy(list);
    free_uploads(ctx, s);
    return found;
}

/* Drops particles until the list is short enough to be compared quickly. */
static void thin_out(cells_context *ctx, test_system *s)
{
    const cells_layout layout = s->options.layout;
    s->options.layout = CELLS_ROWS_COUNTS;
    cells_list *list = list_for(ctx, s);
    for (;; s->owned /= 2, s->ghosts /= 2) {
        const cells_particles particles = upload(ctx, s);
        const cells_rows *rows;
        assert_ok(ctx, cells_list_build(list, &particles));
        assert_ok(ctx, cells_list_view(list, &rows));
        if (rows->entries < 400000)
            break;
    }
    cells_list_destroy(list);
    s->options.layout = layout;
}

static void compare_with_reference(cells_context *ctx, test_system *s, uint64_t seed)
{
    (void)seed;
    thin_out(ctx, s);
    cells_context *reference = open_with_reference_search();
    entries expected = build_and_read(reference, s);
    close_context(reference);
    if (s->options.half && s->options.layout == CELLS_ROWS_COUNTS) {
        /* The two may list a pair on different sides, so only the sum of the counts must agree. */
        const entries found = build_and_read(ctx, s);
        assert_int_equal(found.count, expected.count);
        free(found.at), free(expected.at);
        return;
    }
    if (s->options.half)
        add_other_sides(s, &expected);
    assert_same_entries(s, &s->options, build_and_read(ctx, s), expected);
}

static void large_systems_match_the_reference(void **state)
{
    for_each_system(*state, 11, 16, 30000, compare_with_reference);
}

/* Sets each option that acts on every entry in half of the systems, so that they meet in all
 * combinations. */
static void compare_with_many_options(cells_context *ctx, test_system *s, uint64_t seed)
{
    cells_list_options *o = &s->options;
    o->layout = (cells_layout)random_below(&seed, 2);
    o->sorted = random_below(&seed, 2), o->shifts = random_below(&seed, 2);
    o->distances = random_below(&seed, 2), o->vectors = random_below(&seed, 2);
    s->has_exclusions = random_below(&seed, 2);
    compare_with_reference(ctx, s, seed);
}

static void all_options_match_the_reference(void **state)
{
    for_each_system(*state, 12, 40, 1000, compare_with_many_options);
}

/* With few particles and a longer reach, most boxes are thinner than it, and rows get long. */
static void compare_in_a_tiny_box(cells_context *ctx, test_system *s, uint64_t seed)
{
    const double scale = random_between(&seed, 1, 4);
    s->options.cutoff *= scale;
    for (int k = 0; k < MOST_TYPES * MOST_TYPES; k++)
        s->type_cutoffs[k] *= scale;
    for (int32_t i = 0; i < s->owned + s->ghosts; i++)
        s->radii[i] = as_float(s->radii[i] * scale);
    compare_with_many_options(ctx, s, seed);
}

static void all_options_match_the_reference_in_tiny_boxes(void **state)
{
    for_each_system(*state, 13, 100, 40, compare_in_a_tiny_box);
}

/* No ID may be -1, but one that is must not match the padding of the exclusions. */
static void padding_excludes_no_particle(void **state)
{
    test_system s = fluid(1, 200, 1.5);
    s.ids[0] = -1;
    const entries expected = brute_force(&s);
    s.has_exclusions = true;
    cells_context *reference = open_with_reference_search();
    const entries of_reference = build_and_read(reference, &s);
    close_context(reference);
    assert_int_equal(of_reference.count, expected.count);
    free(of_reference.at);
    assert_same_entries(&s, &s.options, build_and_read(*state, &s), expected);
    free_system(*state, &s);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    const struct CMUnitTest tests[] = {property(large_systems_match_the_reference),
                                       property(all_options_match_the_reference),
                                       property(all_options_match_the_reference_in_tiny_boxes),
                                       context_test(padding_excludes_no_particle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
