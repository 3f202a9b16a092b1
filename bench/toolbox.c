/* These sections time the toolbox. The CPU gets shorter arrays where it has no peer. */
#include "bench/peers/toolbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum key_order {
    RANDOM,
    NEARLY_SORTED, /* As between two rebuilds, one key in eight has moved by up to 2%. */
    SORTED,
    EQUAL,
    REALS /* The keys are floats from 0 to 1. */
} key_order;

static uint32_t key_at(int k, int count, int bits, key_order order, uint64_t *seed)
{
    const uint32_t noise = bench_random(seed);
    if (order == REALS) {
        const float real = (float)(noise >> 8) * 0x1p-24f;
        uint32_t word;
        memcpy(&word, &real, sizeof word);
        return word;
    }
    if (order == RANDOM || order == EQUAL)
        return (order == RANDOM ? noise : 0x2A2A2A2A) >> (32 - bits);
    const uint32_t moved = order == NEARLY_SORTED && noise % 8 == 0 ? noise / 50 : 0;
    return ((uint32_t)(((uint64_t)k << 32) / (uint64_t)count) + moved) >> (32 - bits);
}

/* Makes `count` keys of `bits` bits. With `as_pairs`, it adds their indices as values, and two
 * output arrays. */
static toolbox_case open_case(const bench *b, int count, int bits, key_order order, bool as_pairs)
{
    const size_t bytes = (size_t)count * sizeof(uint32_t);
    uint32_t *host = bench_host_array(bytes);
    uint64_t seed = 1;
    for (int k = 0; k < count; k++)
        host[k] = key_at(k, count, bits, order, &seed);
    toolbox_case c = {.b = b, .count = count, .bits = bits, .keys = bench_array(b, host, bytes)};
    c.totals = bench_array(b, NULL, sizeof(uint64_t[3][CELLS_DIGIT_BINS]));
    if (as_pairs) {
        for (int k = 0; k < count; k++)
            host[k] = (uint32_t)k;
        c.values = bench_array(b, host, bytes);
        c.out_keys = bench_array(b, NULL, bytes);
        c.out_values = bench_array(b, NULL, bytes);
    }
    free(host);
    return c;
}

static void close_case(const toolbox_case *c)
{
    void *const arrays[] = {c->keys, c->values, c->out_keys, c->out_values, c->totals};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(c->b->ctx, arrays[k]);
}

static double time_ours(toolbox_case *c, void (*run)(void *))
{
    return bench_time(c->b, (bench_work){.run = run, .data = c});
}

static void sort(void *data)
{
    const toolbox_case *c = data;
    const cells_sort_arrays arrays = {sizeof arrays, c->count,  CELLS_U32, c->keys,
                                      c->out_keys,   CELLS_U32, c->values, c->out_values};
    bench_check(c->b, cells_sort(c->b->ctx, &arrays, 0, c->bits));
}

void bench_sort(const bench *b)
{
    static const struct {
        const char *work;
        int count, bits;
        key_order order;
    } rows[] = {
        {"100 pairs, 13-bit keys", 100, 13, RANDOM},
        {"32,000 pairs, 20-bit keys", 32000, 20, RANDOM},
        {"32,000 pairs, 14-bit keys, nearly sorted", 32000, 14, NEARLY_SORTED},
        {"256,000 pairs, 17-bit keys, nearly sorted", 256000, 17, NEARLY_SORTED},
        {"2,048,000 pairs, 20-bit keys", 2048000, 20, RANDOM},
        {"2,048,000 pairs, 20-bit keys, nearly sorted", 2048000, 20, NEARLY_SORTED},
        {"2^24 pairs, 24-bit keys, nearly sorted", 1 << 24, 24, NEARLY_SORTED},
        {"2^26 pairs, 32-bit keys", 1 << 26, 32, RANDOM},
    };
    bench_table("Sort");
    for (size_t r = 0; r < sizeof rows / sizeof *rows; r++) {
        if (!b->on_gpu && rows[r].count > 1 << 22)
            continue;
        toolbox_case c = open_case(b, rows[r].count, rows[r].bits, rows[r].order, true);
        const double ms = time_ours(&c, sort);
        if (b->on_gpu)
            bench_row(rows[r].work, ms, "CUB `SortPairs`", time_cub_sort(&c));
        else
            bench_row(rows[r].work, ms, "vqsort, 1 thread", time_vqsort(&c));
        close_case(&c);
    }
}

/* Prints a row whose only peer is CUB, so that it has none on the CPU. */
#define CUB_ROW(c, work, run, peer, time_peer)                                \
    bench_row(work, time_ours(&(c), run), (c).b->on_gpu ? "CUB " peer : NULL, \
              (c).b->on_gpu ? time_peer(&(c)) : NAN)

static void scan(void *data)
{
    const toolbox_case *c = data;
    bench_check(
        c->b, cells_exclusive_sum(c->b->ctx, c->keys, CELLS_U32, c->out_keys, CELLS_U32, c->count));
}

void bench_scan(const bench *b)
{
    static const struct {
        const char *work;
        int count;
    } rows[] = {
        {"32,000 integers", 32000}, {"2,048,000 integers", 2048000}, {"2^26 integers", 1 << 26}};
    bench_table("Scan");
    for (size_t r = 0; r < (b->on_gpu ? 3 : 2); r++) {
        toolbox_case c = open_case(b, rows[r].count, 5, RANDOM, true);
        CUB_ROW(c, rows[r].work, scan, "`ExclusiveSum`", time_cub_scan);
        close_case(&c);
    }
}

static void count_bytes(void *data)
{
    const toolbox_case *c = data;
    bench_check(
        c->b, cells_histogram(c->b->ctx, c->keys, CELLS_BYTE, c->count, 0, c->strategy, c->totals));
}

static void count_channels(void *data)
{
    const toolbox_case *c = data;
    cells_channel xyz[3];
    for (int axis = 0; axis < 3; axis++)
        xyz[axis] = (cells_channel){.component = axis, .bin_count = 256, .high = 1};
    bench_check(c->b, cells_histogram_channels(c->b->ctx, cells_packed(c->keys, CELLS_F32, 4),
                                               c->count, NULL, xyz, 3, c->totals));
}

static void compare_strategies(const bench *b, key_order order)
{
    const char *const names[] = {"", ", block atomics", ", warp votes", ", warp-private"};
    toolbox_case c = open_case(b, b->on_gpu ? 1 << 28 : 1 << 24, 32, order, false);
    c.count *= 4;
    const double peer_ms = b->on_gpu ? time_cub_histogram(&c) : NAN;
    for (int strategy = 0; strategy < (b->on_gpu ? 4 : 1); strategy++) {
        char work[80];
        snprintf(work, sizeof work, "%s of %s bytes%s", b->on_gpu ? "1 GiB" : "64 MiB",
                 order == EQUAL ? "equal" : "uniform", names[strategy]);
        c.strategy = (cells_histogram_strategy)strategy;
        bench_row(work, time_ours(&c, count_bytes), b->on_gpu ? "CUB `HistogramEven`" : NULL,
                  peer_ms);
    }
    close_case(&c);
}

void bench_histogram(const bench *b)
{
    bench_table("Histogram");
    compare_strategies(b, RANDOM);
    compare_strategies(b, EQUAL);
    toolbox_case c = open_case(b, 4 * 2048000, 32, REALS, false);
    c.count /= 4;
    CUB_ROW(c, "x, y and z of 2,048,000 `float4`", count_channels, "`MultiHistogramEven`",
            time_cub_channels);
    close_case(&c);
}

static void find_runs(void *data)
{
    const toolbox_case *c = data;
    bench_check(c->b,
                cells_find_buffer_offsets(c->b->ctx, c->keys, CELLS_U32, c->count, CELLS_RUN_ENDS,
                                          c->out_keys, (int32_t *)c->out_values, c->totals));
}

void bench_runs(const bench *b)
{
    static const struct {
        const char *work;
        int count, bits;
    } rows[] = {{"32,000 keys, runs of 2", 32000, 14},
                {"2,048,000 keys, runs of 2", 2048000, 20},
                {"2^26 keys, runs of 1", 1 << 26, 26},
                {"2^26 keys, runs of 16", 1 << 26, 22},
                {"2^26 keys, runs of 4,096", 1 << 26, 14}};
    bench_table("Run boundaries");
    for (size_t r = 0; r < (b->on_gpu ? 5 : 2); r++) {
        toolbox_case c = open_case(b, rows[r].count, rows[r].bits, SORTED, true);
        CUB_ROW(c, rows[r].work, find_runs, "`RunLengthEncode`", time_cub_runs);
        close_case(&c);
    }
}
