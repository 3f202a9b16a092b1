#include "tests/toolbox/cases.h"
#include "tests/toolbox/conformance.h"

#include <stdlib.h>
#include <string.h>

static void merge_sort(const uint64_t *keys, uint64_t *order, uint64_t *spare, int64_t count)
{
    if (count < 2)
        return;
    const int64_t half = count / 2;
    merge_sort(keys, order, spare, half);
    merge_sort(keys, order + half, spare, count - half);
    memcpy(spare, order, (size_t)half * sizeof *order);
    for (int64_t left = 0, right = half, k = 0; left < half; k++)
        order[k] = right < count && keys[order[right]] < keys[spare[left]] ? order[right++]
                                                                           : spare[left++];
}

static uint64_t *stable_order(const uint64_t *keys, int64_t count)
{
    uint64_t *order = zeroed((size_t)count, sizeof *order);
    uint64_t *spare = zeroed((size_t)count / 2, sizeof *spare);
    for (int64_t k = 0; k < count; k++)
        order[k] = (uint64_t)k;
    merge_sort(keys, order, spare, count);
    free(spare);
    return order;
}

/* A column pairs an input of the sort with its output, which may be the same array. */
typedef struct column {
    uint64_t *words; /* NULL stands for each pair's index. */
    padded_array in, out;
} column;

static column make_column(test_case *t, uint64_t *words, size_t width)
{
    column c = {.words = words};
    if (words)
        c.in = make_padded(t, words, t->count, width);
    c.out = words && choose(t, 2) ? c.in : make_padded(t, NULL, t->count, width);
    return c;
}

static void check_column(test_case *t, column c, const uint64_t *order)
{
    uint64_t *sorted = zeroed((size_t)t->count, sizeof *sorted);
    for (int64_t k = 0; k < t->count; k++)
        sorted[k] = c.words ? c.words[order[k]] : order[k];
    if (c.words && c.in.block != c.out.block)
        assert_holds(t, c.in, c.words, t->count);
    assert_holds(t, c.out, sorted, t->count);
    free(sorted);
    free(c.words);
}

static uint64_t *random_words(test_case *t)
{
    uint64_t *words = zeroed((size_t)t->count, sizeof *words);
    for (int64_t k = 0; k < t->count; k++)
        words[k] = random_bits(&t->seed);
    return words;
}

static void check_sort(test_case *t)
{
    /* Each length meets all four pairs of key and value widths. */
    const int64_t widths = t->count + t->pattern;
    const cells_type key_type = widths % 2 ? CELLS_U32 : CELLS_U64;
    const int key_bits = 8 * (int)cells_type_size(key_type);
    const int bits = choose(t, 4) ? choose(t, key_bits + 1) : key_bits;
    const int begin_bit = choose(t, 2) ? choose(t, key_bits - bits + 1) : 0;
    uint64_t *words = make_keys(t, begin_bit, begin_bit + bits);
    uint64_t *order = stable_order(words, t->count);
    const uint64_t sorted_bits = bits ? UINT64_MAX >> (64 - bits) << begin_bit : 0;
    for (int64_t k = 0; k < t->count; k++)
        words[k] |= random_bits(&t->seed) & ~sorted_bits;

    const cells_type narrow_types[] = {0, CELLS_I32, CELLS_F32};
    const cells_type value_type = widths / 2 % 2 ? CELLS_I64 : narrow_types[choose(t, 3)];
    const column keys = make_column(t, words, cells_type_size(key_type));
    column values = {0};
    if (value_type)
        values = make_column(t, value_type == CELLS_I32 ? NULL : random_words(t),
                             cells_type_size(value_type));
    const cells_sort_arrays arrays = {sizeof arrays, t->count,   key_type,       keys.in.data,
                                      keys.out.data, value_type, values.in.data, values.out.data};
    assert_ok(t->ctx, cells_sort(t->ctx, &arrays, begin_bit, begin_bit + bits));
    check_column(t, keys, order);
    if (value_type)
        check_column(t, values, order);
    free(order);
}

void sorting_matches_a_stable_merge_sort(void **state)
{
    (void)state;
    for_each_case(check_sort);
}

void a_sort_without_memory_changes_nothing(void **state)
{
    (void)state;
    const cells_context_options options = {.size = sizeof options, .memory_limit = 1000};
    test_case t = {open_context(&options), 100000, KEYS_RANDOM, 1};
    uint64_t *words = make_keys(&t, 0, 32);
    const padded_array keys = make_padded(&t, words, t.count, 4);
    const cells_sort_arrays arrays = {.size = sizeof arrays,
                                      .count = t.count,
                                      .key_type = CELLS_U32,
                                      .keys = keys.data,
                                      .sorted_keys = keys.data};
    assert_fails(t.ctx, cells_sort(t.ctx, &arrays, 0, 32), CELLS_ERROR_MEMORY, "out of memory");
    assert_holds(&t, keys, words, t.count);
    free(words);
    close_context(t.ctx);
}

void bad_sorts_are_refused(void **state)
{
    cells_context *ctx = *state;
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    char *a = to_backend(ctx, (int64_t[8]){0}, 64);
    const cells_sort_arrays good = {sizeof good, 4, CELLS_U32, a, a, CELLS_F32, a + 16, a + 32};
    assert_ok(ctx, cells_sort(ctx, &good, 0, 32));
    assert_fails(ctx, cells_sort(ctx, NULL, 0, 32), bad, "arrays");
    assert_fails(ctx, cells_sort(ctx, &good, 0, 33), bad, "end_bit <= 32");
    assert_fails(ctx, cells_sort(ctx, &good, 9, 8), bad, "9 to 8");
    assert_fails(ctx, cells_sort(ctx, &good, -1, 8), bad, "-1 to 8");

#define assert_refused(member, value, status, words)                      \
    do {                                                                  \
        cells_sort_arrays arrays = good;                                  \
        arrays.member = value;                                            \
        assert_fails(ctx, cells_sort(ctx, &arrays, 0, 8), status, words); \
    } while (0)
    assert_refused(size, 0, bad, "sizeof(cells_sort_arrays)");
    assert_refused(count, INT64_C(1) << 31, CELLS_ERROR_LIMIT, "at most");
    assert_refused(key_type, CELLS_I32, bad, "key_type");
    assert_refused(value_type, 0, bad, "value_type");
    assert_refused(value_type, CELLS_BYTE, bad, "value_type");
    assert_refused(values, NULL, bad, "values is NULL");
    assert_refused(values, a, bad, "sorted_keys overlaps values");
    assert_refused(sorted_keys, a + 4, bad, "sorted_keys overlaps keys");
    assert_refused(sorted_values, a, bad, "sorted_values overlaps keys");
    assert_refused(sorted_values, NULL, bad, "sorted_values is NULL");
    cells_free(ctx, a);
}
