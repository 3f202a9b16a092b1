#include "tests/support/host_rows.h"

#include <stdlib.h>

static void *copy_if_given(cells_context *ctx, const void *array, int64_t count, size_t size)
{
    return array ? to_host(ctx, array, (size_t)count * size) : NULL;
}

cells_rows fetch_rows(cells_context *ctx, const cells_rows *rows)
{
    cells_rows host = *rows;
    host.order = to_host(ctx, rows->order, (size_t)rows->count * sizeof *rows->order);
    host.counts = to_host(ctx, rows->counts, (size_t)rows->count * sizeof *rows->counts);
    host.offsets = to_host(ctx, rows->offsets, (size_t)rows->count * sizeof *rows->offsets);
    int64_t slots = 0, entries = 0, longest = 0;
    for (int32_t i = 0; i < rows->count; i++) {
        const int64_t end = host.counts[i] ? cells_entry(&host, i, host.counts[i] - 1) + 1 : 0;
        slots = end > slots ? end : slots;
        longest = host.counts[i] > longest ? host.counts[i] : longest;
        entries += host.counts[i];
    }
    assert_int_equal(rows->entries, entries);
    assert_int_equal(rows->longest, longest);
    assert_true(rows->stride > 1 || slots == entries);
    host.neighbours = to_host(ctx, rows->neighbours, (size_t)slots * sizeof *rows->neighbours);
    host.shifts = copy_if_given(ctx, rows->shifts, slots, sizeof *rows->shifts);
    host.distances = copy_if_given(ctx, rows->distances, slots, sizeof *rows->distances);
    host.vectors = copy_if_given(ctx, rows->vectors, slots, sizeof *rows->vectors);
    return host;
}

void free_rows(cells_rows *rows)
{
    const void *arrays[] = {rows->order,  rows->counts,    rows->offsets, rows->neighbours,
                            rows->shifts, rows->distances, rows->vectors};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        free((void *)arrays[k]);
}
