/* This section times a snapshot of IDs, positions and velocities, beside write and fsync of the
 * same bytes. A disk's speed drifts, so the methods take turns. */
#include "bench/bench.h"

#include <cells/io.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PARTICLES = 2048000,
    PARTICLE_BYTES = sizeof(int64_t) + 6 * sizeof(double),
    MOST_TURNS = 9
};

typedef enum method {
    PLAIN,
    UNORDERED,
    ORDERED,
    METHODS
} method;

typedef struct write_job {
    const bench *b;
    char path[64];
    int64_t count;
    int64_t *host, *ids; /* The positions and the velocities follow the IDs. */
} write_job;

static void write_plain(const write_job *s)
{
    const size_t bytes = (size_t)s->count * PARTICLE_BYTES;
    if (s->b->on_gpu)
        bench_check(s->b, cells_download(s->b->ctx, s->host, s->ids, bytes));
    const int file = open(s->path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (file < 0 || write(file, s->host, bytes) != (ssize_t)bytes || fsync(file) || close(file))
        bench_fail("cannot write %s", s->path);
}

static void write_snapshot(const write_job *s, bool unordered)
{
    const cells_named_field velocity = {"velocity",
                                        cells_packed(s->ids + 4 * s->count, CELLS_F64, 3), NULL};
    const cells_frame frame = {.size = sizeof frame,
                               .box = cells_periodic_box(1, 1, 1),
                               .count = s->count,
                               .positions = cells_packed(s->ids + s->count, CELLS_F64, 3),
                               .ids = cells_packed(s->ids, CELLS_I64, 1),
                               .fields = &velocity,
                               .field_count = 1};
    const cells_writer_options options = {.size = sizeof options, .unordered = unordered};
    bench_check(s->b, cells_write_snapshot(s->b->ctx, s->path, &options, &frame));
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static double time_once(const write_job *s, method w)
{
    const double begin = milliseconds();
    if (w == PLAIN)
        write_plain(s);
    else
        write_snapshot(s, w == UNORDERED);
    const double ms = milliseconds() - begin;
    unlink(s->path);
    return ms;
}

/* Makes shuffled IDs, and noise that no file system can compress. */
static void fill(int64_t *host, int64_t count)
{
    uint64_t seed = 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t other = bench_random(&seed) % (i + 1);
        host[i] = i;
        host[i] = host[other];
        host[other] = i;
    }
    for (int64_t k = count; k < 7 * count; k++)
        memcpy(&host[k], &(double){bench_random(&seed) / 4294967311.0}, sizeof(double));
}

static void measure(const bench *b, int64_t count, int turns, double medians[METHODS])
{
    const size_t bytes = (size_t)count * PARTICLE_BYTES;
    write_job s = {.b = b, .count = count, .host = bench_host_array(bytes)};
    snprintf(s.path, sizeof s.path, "cells_bench-%d.h5", (int)getpid());
    fill(s.host, count);
    s.ids = bench_array(b, s.host, bytes);
    double ms[METHODS][MOST_TURNS];
    for (int turn = 0; turn < turns; turn++)
        for (int k = 0; k < METHODS; k++)
            ms[(turn + k) % METHODS][turn] = time_once(&s, (method)((turn + k) % METHODS));
    for (int w = 0; w < METHODS; w++)
        medians[w] = bench_median(ms[w], turns);
    cells_free(b->ctx, s.ids);
    free(s.host);
}

/* Times a trajectory whose frames have 1,000 to 1,900 particles at random. */
static double time_trajectory(const bench *b, int frames)
{
    enum {
        MAX_COUNT = 1900
    };
    static int64_t host[7 * MAX_COUNT];
    fill(host, MAX_COUNT);
    int64_t *values = bench_array(b, host, sizeof host);
    char path[64];
    snprintf(path, sizeof path, "cells_bench-%d.h5", (int)getpid());
    cells_frame frame = {.size = sizeof frame,
                         .box = cells_periodic_box(1, 1, 1),
                         .positions = cells_packed(values + MAX_COUNT, CELLS_F64, 3),
                         .ids = cells_packed(values, CELLS_I64, 1)};
    const cells_writer_options replace = {.size = sizeof replace, .mode = CELLS_WRITE_REPLACE};
    uint64_t seed = 1;
    cells_writer *writer;
    const double begin = milliseconds();
    bench_check(b, cells_writer_open(b->ctx, path, NULL, &writer));
    for (; frame.step < frames; frame.step++) {
        frame.count = MAX_COUNT - bench_random(&seed) % 901;
        bench_check(b, cells_writer_append(writer, &frame));
    }
    bench_check(b, cells_writer_close(writer));
    const double ms = milliseconds() - begin;
    /* Replacing the trajectory removes its folder. */
    bench_check(b, cells_write_snapshot(b->ctx, path, &replace, &frame));
    unlink(path);
    cells_free(b->ctx, values);
    return ms;
}

void bench_files(const bench *b)
{
    const char *plain = b->on_gpu ? "download, write and fsync" : "write and fsync";
    double small[METHODS], large[METHODS];
    measure(b, PARTICLES, MOST_TURNS, small);
    measure(b, 10 * PARTICLES, 3, large);
    bench_table("A snapshot of 56 bytes a particle, from one rank");
    bench_row("2,048,000 particles, unordered", small[UNORDERED], plain, small[PLAIN]);
    bench_row("2,048,000, shuffled, in ID order", small[ORDERED], plain, small[PLAIN]);
    bench_row("20,480,000, unordered", large[UNORDERED], plain, large[PLAIN]);
    bench_row("20,480,000, unordered", large[UNORDERED], "a tenth of them", small[UNORDERED]);
    bench_row("20,480,000, shuffled, in ID order", large[ORDERED], "a tenth of them",
              small[ORDERED]);
    const double hundred = time_trajectory(b, 100), thousand = time_trajectory(b, 1000);
    bench_table("A trajectory of 1,000 to 1,900 particles at random, from one rank");
    bench_row("1,000 frames", thousand, "100 frames", hundred);
}
