#include "tests/toolbox/cases.h"
#include "tests/toolbox/conformance.h"

#include <stdlib.h>

/* This holds keys in the back end's memory, and the runs that a plain loop finds in them. */
typedef struct expected_runs {
    cells_type type;
    size_t width;
    padded_array keys;
    uint64_t *words, *flags, *run_keys, *starts;
    uint64_t runs;
} expected_runs;

/* Looks at the first `count` of the case's keys. */
static expected_runs make_expected_runs(test_case *t, int64_t count)
{
    expected_runs w = {.type = choose(t, 2) ? CELLS_U32 : CELLS_I64};
    w.width = cells_type_size(w.type);
    const int bits = 1 + choose(t, 24), begin_bit = choose(t, 8 * (int)w.width - bits + 1);
    w.words = make_keys(t, begin_bit, begin_bit + bits);
    w.keys = make_padded(t, w.words, t->count, w.width);
    w.flags = zeroed((size_t)count, sizeof *w.flags);
    w.run_keys = zeroed((size_t)count, sizeof *w.run_keys);
    w.starts = zeroed((size_t)count + 1, sizeof *w.starts);
    for (int64_t k = 0; k < count; w.runs++) {
        w.flags[k] = 1;
        w.run_keys[w.runs] = w.words[k];
        while (k < count && w.words[k] == w.run_keys[w.runs])
            k++;
        w.starts[w.runs + 1] = (uint64_t)k;
    }
    return w;
}

static void check_keys_and_free(test_case *t, expected_runs w)
{
    assert_holds(t, w.keys, w.words, t->count);
    free(w.words);
    free(w.flags);
    free(w.run_keys);
    free(w.starts);
}

static void check_offsets(test_case *t)
{
    const int64_t prefix = choose(t, 4) ? t->count : random_below(&t->seed, t->count + 1);
    const expected_runs w = make_expected_runs(t, prefix);
    const int64_t runs = (int64_t)w.runs, keys_wanted = choose(t, 3) ? runs : 0;
    const bool ends = choose(t, 2);
    const padded_array run_keys = make_padded(t, NULL, keys_wanted, w.width);
    const padded_array offsets = make_padded(t, NULL, runs, 4),
                       run_count = make_padded(t, NULL, 1, 4);
    assert_ok(t->ctx, cells_find_buffer_offsets(t->ctx, w.keys.data, w.type, prefix,
                                                ends ? CELLS_RUN_ENDS : CELLS_RUN_STARTS,
                                                run_keys.data, offsets.data, run_count.data));
    assert_holds(t, run_count, &w.runs, 1);
    assert_holds(t, offsets, w.starts + ends, runs);
    assert_holds(t, run_keys, w.run_keys, keys_wanted);
    check_keys_and_free(t, w);
}

void buffer_offsets_match_a_walk_along_the_keys(void **state)
{
    (void)state;
    for_each_case(check_offsets);
}

static void check_table(test_case *t, const expected_runs *w, const int32_t *scanned_flags)
{
    const int64_t runs = (int64_t)w->runs, keys_wanted = choose(t, 3) ? runs : 0;
    const padded_array unique_keys = make_padded(t, NULL, keys_wanted, w->width);
    const padded_array starts = make_padded(t, NULL, runs + 1, 4),
                       count = make_padded(t, NULL, 1, 4);
    assert_ok(t->ctx,
              cells_construct_index_unique(t->ctx, w->keys.data, w->type, t->count, scanned_flags,
                                           unique_keys.data, starts.data, count.data));
    assert_holds(t, count, &w->runs, 1);
    assert_holds(t, starts, w->starts, runs + 1);
    assert_holds(t, unique_keys, w->run_keys, keys_wanted);
}

static void check_index(test_case *t)
{
    cells_context *ctx = t->ctx;
    const expected_runs w = make_expected_runs(t, t->count);
    const padded_array flags = make_padded(t, NULL, t->count, 4),
                       sums = make_padded(t, NULL, t->count, 4);
    assert_ok(ctx, cells_head_flags(ctx, w.keys.data, w.type, t->count, flags.data));
    assert_ok(ctx, cells_inclusive_sum(ctx, flags.data, CELLS_I32, sums.data, CELLS_I32, t->count));
    assert_holds(t, flags, w.flags, t->count);
    check_table(t, &w, sums.data);
    check_table(t, &w, NULL);
    cells_free(ctx, sums.block);
    check_keys_and_free(t, w);
}

void the_unique_index_is_the_same_with_and_without_flags(void **state)
{
    (void)state;
    for_each_case(check_index);
}

void bad_run_tables_are_refused(void **state)
{
    cells_context *ctx = *state;
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    const cells_type type = CELLS_U32;
    int32_t *keys = to_backend(ctx, (int32_t[16]){0}, 64), *table = keys + 4, *runs = keys + 12;
    assert_fails(ctx, cells_find_buffer_offsets(ctx, keys, CELLS_F32, 4, 0, NULL, table, runs), bad,
                 "type must be");
    assert_fails(ctx, cells_find_buffer_offsets(ctx, keys, type, 4, 2, NULL, table, runs), bad,
                 "boundary");
    assert_fails(ctx, cells_find_buffer_offsets(ctx, keys, type, 4, 0, keys, table, runs), bad,
                 "run_keys overlaps keys");
    assert_fails(ctx, cells_find_buffer_offsets(ctx, keys, type, 0, 0, NULL, table, NULL), bad,
                 "run_count is NULL");
    assert_fails(ctx, cells_head_flags(ctx, keys, type, 4, keys), bad, "flags overlaps keys");
    assert_fails(ctx, cells_construct_index_unique(ctx, keys, type, 0, NULL, NULL, NULL, runs), bad,
                 "starts is NULL");
    assert_fails(ctx, cells_construct_index_unique(ctx, keys, type, 4, table, NULL, table, runs),
                 bad, "starts overlaps scanned_flags");
    cells_free(ctx, keys);
}
