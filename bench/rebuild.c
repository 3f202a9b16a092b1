/* Rebuilds of the liquid: on a GPU against fixed targets, on a CPU against LAMMPS and vesin. */
#include "bench/scene.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

#define CUTOFF 2.8

typedef struct copying {
    const bench *b;
    char *memory;
    size_t bytes;
} copying;

static void copy(void *data)
{
    const copying *c = data;
    bench_check(c->b, cells_copy(c->b->ctx, c->memory, c->memory + c->bytes, c->bytes));
}

/* Bytes through memory in a millisecond: a copy reads and writes each. */
static double memory_speed(const bench *b)
{
    copying c = {b, NULL, (size_t)256 << 20};
    c.memory = bench_array(b, NULL, 2 * c.bytes);
    bench_check(b, cells_fill(b->ctx, c.memory, 1, 2 * c.bytes));
    const double ms = bench_time(b, (bench_work){copy, &c, NULL});
    cells_free(b->ctx, c.memory);
    return 2 * (double)c.bytes / ms;
}

static outcome time_liquid(const bench *b, int tiles, trial t)
{
    scene s = scene_liquid(b, tiles);
    const outcome o = scene_time(b, &s, t);
    scene_free(&s);
    return o;
}

static trial on_gpu(double cutoff)
{
    return (trial){{.cutoff = cutoff, .layout = CELLS_ROWS_INTERLEAVED}, CELLS_F32, false, false};
}

static void gpu_sizes(const bench *b)
{
    /* The peers were measured once, on an H200, for which the targets are set too. */
    static const struct {
        int tiles;
        double cutoff, target;
        const char *peer;
    } cases[] = {{1, CUTOFF, 0.04, "0.150, HOOMD-blue"}, {2, CUTOFF, 0.10, "0.83, HOOMD-blue"},
                 {4, CUTOFF, 0.50, "3.7, cornerstone"},  {8, CUTOFF, 3.6, ""},
                 {4, 1.5, 0.25, "1.48, HOOMD-blue"},     {4, 5.0, 2.5, "22.9, cornerstone"}};
    const double speed = memory_speed(b);
    printf("\n### Full lists in f32, in ms\n\n| particles | cutoff | interleaved | ordering alone "
           "| enqueued | compressed | shuffled | floor | target, H200 | best peer, H200 |\n"
           "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        trial t[4] = {on_gpu(cases[k].cutoff)};
        t[1] = t[2] = t[3] = t[0];
        t[1].enqueued = t[3].shuffled = true;
        t[2].options.layout = CELLS_ROWS_COMPRESSED;
        outcome o[4];
        for (int v = 0; v < 4; v++)
            o[v] = time_liquid(b, cases[k].tiles, t[v]);
        printf("| %lld | %.1f | %.3g | %.3g | %.3g | %.3g | %.3g | %.2g | %g | %s |\n",
               (long long)o[0].particles, cases[k].cutoff, o[0].ms, o[0].ordering_ms, o[1].ms,
               o[2].ms, o[3].ms, 4 * (double)o[0].entries / speed, cases[k].target, cases[k].peer);
        fflush(stdout);
    }
}

static void gpu_variants(const bench *b)
{
    trial doubles = on_gpu(CUTOFF), half = doubles;
    doubles.real = CELLS_F64;
    half.options.half = true;
    const outcome plain = time_liquid(b, 4, on_gpu(CUTOFF));
    bench_table("Variants, for 64 tiles of the liquid");
    bench_row("f64", time_liquid(b, 4, doubles).ms, "f32", plain.ms, 1.2);
    bench_row("half list", time_liquid(b, 4, half).ms, "full", plain.ms, 1.0);
    printf("\nThe list takes %.0f MB, and %.0f MB are held in all: %.2f of the bound of 1.3 times "
           "the list and 64 bytes a particle.\n",
           plain.list_bytes / 1e6, plain.peak_bytes / 1e6,
           plain.peak_bytes / (1.3 * plain.list_bytes + 64 * (double)plain.particles));
}

static trial on_cpu(double cutoff, bool half)
{
    return (trial){{.cutoff = cutoff, .half = half}, CELLS_F64, false, false};
}

/* On a context of its own. The time is NAN if the processor lacks the instruction set. */
static outcome time_with(const bench *b, cells_isa isa, int threads, const scene *s, trial t)
{
    const cells_context_options options = {.size = sizeof options, .isa = isa, .threads = threads};
    bench own = *b;
    outcome o = {.ms = NAN};
    if (cells_context_create(&options, &own.ctx) == CELLS_OK)
        o = scene_time(&own, s, t);
    cells_context_destroy(own.ctx);
    return o;
}

static void print_speedup(const char *work, outcome o, double floor_speed, const char *peer,
                          double peer_ms, double target)
{
    if (isnan(o.ms)) {
        printf("| %s | not on this processor | | | | | | |\n", work);
        return;
    }
    printf("| %s | %.3g | %.3g | %.2g | %s | ", work, o.ms, o.ordering_ms,
           4 * (double)o.entries / floor_speed, peer);
    if (isnan(peer_ms))
        printf("not installed | | |\n");
    else
        printf("%.3g | %.1f | %g, %s |\n", peer_ms, peer_ms / o.ms, target,
               peer_ms / o.ms >= target ? "met" : "missed");
    fflush(stdout);
}

static void cpu_peers(const bench *b, const scene *s)
{
    const double speed = memory_speed(b), lammps = lammps_time(s, CUTOFF, true);
    const trial half = on_cpu(CUTOFF, true);
    printf("\n### %lld particles in f64, on one thread\n\n| list | ms | ordering alone | floor | "
           "peer | peer's ms | times faster | target |\n"
           "| --- | --- | --- | --- | --- | --- | --- | --- |\n",
           (long long)scene_count(s));
    print_speedup("half at 2.8, AVX-512", time_with(b, CELLS_ISA_AVX512, 1, s, half), speed,
                  "LAMMPS", lammps, 15);
    print_speedup("half at 2.8, AVX2", time_with(b, CELLS_ISA_AVX2, 1, s, half), speed, "LAMMPS",
                  lammps, 9);
    print_speedup("half at 2.8, portable", time_with(b, CELLS_ISA_PORTABLE, 1, s, half), speed,
                  "LAMMPS", lammps, 3);
    print_speedup("half at 2.8", time_with(b, CELLS_ISA_BEST, 1, s, half), speed, "vesin",
                  vesin_time(s, CUTOFF, true), 40);
    static const struct {
        const char *work;
        double cutoff, target;
        bool half;
    } others[] = {{"full at 2.8", CUTOFF, 15, false},
                  {"half at 1.5", 1.5, 8, true},
                  {"half at 5.0", 5.0, 15, true}};
    for (int k = 0; k < 3; k++)
        print_speedup(others[k].work,
                      time_with(b, CELLS_ISA_BEST, 1, s, on_cpu(others[k].cutoff, others[k].half)),
                      speed, "LAMMPS", lammps_time(s, others[k].cutoff, others[k].half),
                      others[k].target);
}

static void cpu_variants(const bench *b, const scene *s)
{
    const trial half = on_cpu(CUTOFF, true);
    trial shuffled = half;
    shuffled.shuffled = true;
    const outcome plain = time_with(b, CELLS_ISA_BEST, 1, s, half);
    bench_table("Variants of the half list at 2.8");
    bench_row("shuffled", time_with(b, CELLS_ISA_BEST, 1, s, shuffled).ms, "in cell order",
              plain.ms, 1.5);
    scene small = scene_gas(100, 0.8442);
    bench_row("100 particles", time_with(b, CELLS_ISA_BEST, 1, &small, half).ms,
              "100 of the large system", 100 * plain.ms / (double)plain.particles, 10);
    scene_free(&small);
}

void bench_threads(const bench *b)
{
    if (b->on_gpu)
        return;
    printf("\n### The half list at 2.8 for 64 tiles, by threads\n\n"
           "| threads | ms | ordering alone | times faster | target |\n| --- | --- | --- | --- | "
           "--- |\n");
    scene s = scene_liquid(b, 4);
    double alone = 0;
    for (int threads = 1; threads <= omp_get_num_procs(); threads *= 2) {
        const outcome o = time_with(b, CELLS_ISA_BEST, threads, &s, on_cpu(CUTOFF, true));
        alone = threads == 1 ? o.ms : alone;
        printf("| %d | %.3g | %.3g | %.1f | %s |\n", threads, o.ms, o.ordering_ms, alone / o.ms,
               threads != 16        ? ""
               : alone / o.ms >= 11 ? "11, met"
                                    : "11, missed");
        fflush(stdout);
    }
    scene_free(&s);
}

void bench_rebuild(const bench *b)
{
    if (!b->liquid)
        printf("\nWithout --liquid, a disordered crystal stands in for the liquid.\n");
    if (b->on_gpu) {
        gpu_sizes(b);
        gpu_variants(b);
        return;
    }
    scene s = scene_liquid(b, 2);
    cpu_peers(b, &s);
    cpu_variants(b, &s);
    scene_free(&s);
}

void bench_sizes(const bench *b)
{
    printf("\n### Full lists at 2.8, by size\n\n| particles | ns a particle | ordering alone |\n"
           "| --- | --- | --- |\n");
    for (int tiles = 1; tiles <= (b->on_gpu ? 8 : 4); tiles += tiles < 4 ? 1 : 2) {
        const outcome o = time_liquid(b, tiles, b->on_gpu ? on_gpu(CUTOFF) : on_cpu(CUTOFF, false));
        printf("| %lld | %.3g | %.3g |\n", (long long)o.particles, 1e6 * o.ms / (double)o.particles,
               1e6 * o.ordering_ms / (double)o.particles);
    }
}
