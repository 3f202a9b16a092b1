#include "bench/bench.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 21,
    SAMPLE_MS = 3,  /* Short runs are repeated until a sample takes this long. */
    BUDGET_MS = 500 /* Long runs get fewer samples, to stay near this total. */
};

static double clock_ms(const bench *b)
{
    bench_check(b, cells_synchronize(b->ctx));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static double sample(const bench *b, bench_work work, int runs)
{
    if (work.prepare)
        work.prepare(work.data);
    const double start = clock_ms(b);
    for (int k = 0; k < runs; k++)
        work.run(work.data);
    return (clock_ms(b) - start) / runs;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double bench_median(double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    return samples[count / 2];
}

double bench_time(const bench *b, bench_work work)
{
    sample(b, work, 1);
    const double estimate = fmax(sample(b, work, 1), 1e-4);
    const int runs = work.prepare ? 1 : (int)ceil(SAMPLE_MS / estimate);
    const int count = (int)fmax(FEWEST_SAMPLES, fmin(MOST_SAMPLES, BUDGET_MS / estimate));
    double samples[MOST_SAMPLES];
    for (int k = 0; k < count; k++)
        samples[k] = sample(b, work, runs);
    return bench_median(samples, count);
}

typedef struct copy_job {
    const bench *b;
    char *memory;
    size_t bytes;
} copy_job;

static void copy(void *data)
{
    const copy_job *c = data;
    bench_check(c->b, cells_copy(c->b->ctx, c->memory, c->memory + c->bytes, c->bytes));
}

double bench_bandwidth(const bench *b)
{
    copy_job c = {b, NULL, (size_t)256 << 20};
    c.memory = bench_array(b, NULL, 2 * c.bytes);
    bench_check(b, cells_fill(b->ctx, c.memory, 1, 2 * c.bytes));
    const double ms = bench_time(b, (bench_work){copy, &c, NULL});
    cells_free(b->ctx, c.memory);
    return 2 * (double)c.bytes / ms;
}

void bench_table(const char *title)
{
    printf("\n### %s\n\n| work | ms | peer | peer's ms | ratio |\n"
           "| --- | --- | --- | --- | --- |\n",
           title);
}

void bench_row(const char *work, double ms, const char *peer, double peer_ms)
{
    printf("| %s | %.3g |", work, ms);
    if (!peer)
        printf(" | | |\n");
    else if (isnan(peer_ms))
        printf(" %s | not installed | |\n", peer);
    else
        printf(" %s | %.3g | %.2f |\n", peer, peer_ms, ms / peer_ms);
    fflush(stdout);
}

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("cells_bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void bench_check(const bench *b, cells_status status)
{
    if (status != CELLS_OK)
        bench_fail("%s", cells_error_message(b->ctx));
}

void *bench_host_array(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        bench_fail("out of memory: cannot allocate %zu bytes", bytes);
    return memory;
}

void *bench_array(const bench *b, const void *host, size_t bytes)
{
    void *memory;
    bench_check(b, cells_allocate(b->ctx, bytes, &memory));
    if (host)
        bench_check(b, cells_upload(b->ctx, memory, host, bytes));
    return memory;
}

/* The generator is linear congruential, and one more product mixes its output. */
uint32_t bench_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((*seed ^ *seed >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}
