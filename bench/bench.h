/* What the sections of cells_bench share: the clock, memory, and tables in Markdown.
 *
 * To add a section, write its function in a file of this folder, declare it at the end of this
 * header, and list it in main.c. */
#ifndef CELLS_BENCH_BENCH_H
#define CELLS_BENCH_BENCH_H

#include <cells/cells.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bench {
    cells_context *ctx; /* on the default stream */
    bool on_gpu;
    int threads;         /* of the CPU back end */
    const char *liquid;  /* a file, or NULL */
    const char **inputs; /* files, then NULL; or NULL */
} bench;

/* Something to time. */
typedef struct bench_work {
    void (*run)(void *data);
    void *data;
    void (*prepare)(void *data); /* if not NULL, comes before each run and is not timed */
} bench_work;

/* The median milliseconds of one run, once warm. Short runs that need no preparing are queued back
 * to back, so that the wait for the stream at the end counts for little. */
double bench_time(const bench *b, bench_work work);

/* Sorts the samples, and returns the middle one. */
double bench_median(double *samples, int count);

/* Begins a table that compares our time with a peer's. */
void bench_table(const char *title);

/* A row of that table. `peer_ms` is NAN for a peer that is not installed, and `peer` NULL where
 * there is none. `target`, the greatest ratio of our time to the peer's that we aim for, may be 0.
 */
void bench_row(const char *work, double ms, const char *peer, double peer_ms, double target);

/* Prints the message to standard error and exits with status 1. */
void bench_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* Fails with the context's message unless `status` is CELLS_OK. */
void bench_check(const bench *b, cells_status status);

/* Host memory, for free; and the back end's, for cells_free, with a copy of `host` unless NULL. */
void *bench_host_array(size_t bytes);
void *bench_array(const bench *b, const void *host, size_t bytes);

/* Seeded random bits. */
uint32_t bench_random(uint64_t *seed);

/* The sections. */
void bench_rebuild(const bench *b);
void bench_threads(const bench *b);
void bench_sizes(const bench *b);
void bench_systems(const bench *b);
void bench_inputs(const bench *b);
void bench_sort(const bench *b);
void bench_scan(const bench *b);
void bench_histogram(const bench *b);
void bench_runs(const bench *b);
void bench_files(const bench *b);

#ifdef __cplusplus
}
#endif
#endif
