/* These sections time rebuilds of the liquid. On a CPU, LAMMPS and vesin are timed beside them. */
#include "bench/workload.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

#define CUTOFF 2.8

static rebuild_result time_liquid(const bench *b, int copies, rebuild_case t)
{
    workload s = workload_liquid(b, copies);
    const rebuild_result o = time_rebuild(b, &s, t);
    workload_free(&s);
    return o;
}

static rebuild_case gpu_case(double cutoff)
{
    return (rebuild_case){.options = {.cutoff = cutoff, .layout = CELLS_ROWS_INTERLEAVED},
                          .real = CELLS_F32};
}

static void gpu_sizes(const bench *b)
{
    /* The peers' times are quoted from docs/performance.md, and are not measured here. */
    static const struct {
        int copies;
        double cutoff;
        const char *peer;
    } cases[] = {{1, CUTOFF, "0.150, HOOMD-blue"}, {2, CUTOFF, "0.83, HOOMD-blue"},
                 {4, CUTOFF, "3.7, cornerstone"},  {8, CUTOFF, ""},
                 {4, 1.5, "1.48, HOOMD-blue"},     {4, 5.0, "22.9, cornerstone"}};
    const double bandwidth = bench_bandwidth(b);
    printf("\n### Full lists in f32, in ms\n\n| particles | cutoff | interleaved | ordering alone "
           "| enqueued | compressed | shuffled | floor | best peer, H200 |\n"
           "| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        rebuild_case t[4] = {gpu_case(cases[k].cutoff)};
        t[1] = t[2] = t[3] = t[0];
        t[1].enqueued = t[3].shuffled = true;
        t[2].options.layout = CELLS_ROWS_COMPRESSED;
        rebuild_result o[4];
        for (int v = 0; v < 4; v++)
            o[v] = time_liquid(b, cases[k].copies, t[v]);
        printf("| %lld | %.1f | %.3g | %.3g | %.3g | %.3g | %.3g | %.2g | %s |\n",
               (long long)o[0].particles, cases[k].cutoff, o[0].ms, o[0].ordering_ms, o[1].ms,
               o[2].ms, o[3].ms, 4 * (double)o[0].entries / bandwidth, cases[k].peer);
        fflush(stdout);
    }
}

static void gpu_variants(const bench *b)
{
    rebuild_case doubles = gpu_case(CUTOFF), half = doubles;
    doubles.real = CELLS_F64;
    half.options.half = true;
    const rebuild_result baseline = time_liquid(b, 4, gpu_case(CUTOFF));
    bench_table("Variants, for 64 copies of the liquid");
    bench_row("f64", time_liquid(b, 4, doubles).ms, "f32", baseline.ms);
    bench_row("half list", time_liquid(b, 4, half).ms, "full", baseline.ms);
    printf("\nThe list takes %.0f MB, and %.0f MB are held in all.\n", baseline.list_bytes / 1e6,
           baseline.peak_bytes / 1e6);
}

static rebuild_case cpu_case(double cutoff, bool half)
{
    return (rebuild_case){.options = {.cutoff = cutoff, .half = half}, .real = CELLS_F64};
}

/* Times a rebuild on a context of its own. The time is NAN if the processor lacks the instruction
 * set. */
static rebuild_result time_with(const bench *b, cells_isa isa, int threads, const workload *s,
                                rebuild_case t)
{
    const cells_context_options options = {.size = sizeof options, .isa = isa, .threads = threads};
    bench own = *b;
    rebuild_result o = {.ms = NAN};
    if (cells_context_create(&options, &own.ctx) == CELLS_OK)
        o = time_rebuild(&own, s, t);
    cells_context_destroy(own.ctx);
    return o;
}

static void print_speedup(const char *work, rebuild_result o, double bandwidth, const char *peer,
                          double peer_ms)
{
    if (isnan(o.ms)) {
        printf("| %s | not on this processor | | | | | |\n", work);
        return;
    }
    printf("| %s | %.3g | %.3g | %.2g | %s | ", work, o.ms, o.ordering_ms,
           4 * (double)o.entries / bandwidth, peer);
    if (isnan(peer_ms))
        printf("not installed | |\n");
    else
        printf("%.3g | %.1f |\n", peer_ms, peer_ms / o.ms);
    fflush(stdout);
}

static void cpu_peers(const bench *b, const workload *s)
{
    const double bandwidth = bench_bandwidth(b), lammps = lammps_time(s, CUTOFF, true);
    const rebuild_case half = cpu_case(CUTOFF, true);
    printf("\n### %lld particles in f64, on one thread\n\n| list | ms | ordering alone | floor | "
           "peer | peer's ms | times faster |\n"
           "| --- | --- | --- | --- | --- | --- | --- |\n",
           (long long)workload_count(s));
    print_speedup("half at 2.8, AVX-512", time_with(b, CELLS_ISA_AVX512, 1, s, half), bandwidth,
                  "LAMMPS", lammps);
    print_speedup("half at 2.8, AVX2", time_with(b, CELLS_ISA_AVX2, 1, s, half), bandwidth,
                  "LAMMPS", lammps);
    print_speedup("half at 2.8, portable", time_with(b, CELLS_ISA_PORTABLE, 1, s, half), bandwidth,
                  "LAMMPS", lammps);
    print_speedup("half at 2.8", time_with(b, CELLS_ISA_BEST, 1, s, half), bandwidth, "vesin",
                  vesin_time(s, CUTOFF, true, "P"));
    static const struct {
        const char *work;
        double cutoff;
        bool half;
    } others[] = {
        {"full at 2.8", CUTOFF, false}, {"half at 1.5", 1.5, true}, {"half at 5.0", 5.0, true}};
    for (int k = 0; k < 3; k++)
        print_speedup(
            others[k].work,
            time_with(b, CELLS_ISA_BEST, 1, s, cpu_case(others[k].cutoff, others[k].half)),
            bandwidth, "LAMMPS", lammps_time(s, others[k].cutoff, others[k].half));
}

static void cpu_variants(const bench *b, const workload *s)
{
    const rebuild_case half = cpu_case(CUTOFF, true);
    rebuild_case shuffled = half;
    shuffled.shuffled = true;
    const rebuild_result baseline = time_with(b, CELLS_ISA_BEST, 1, s, half);
    bench_table("Variants of the half list at 2.8");
    bench_row("shuffled", time_with(b, CELLS_ISA_BEST, 1, s, shuffled).ms, "in cell order",
              baseline.ms);
    workload small = workload_gas(100, 0.8442);
    bench_row("100 particles", time_with(b, CELLS_ISA_BEST, 1, &small, half).ms,
              "100 of the large system", 100 * baseline.ms / (double)baseline.particles);
    workload_free(&small);
}

void bench_threads(const bench *b)
{
    if (b->on_gpu)
        return;
    printf("\n### The half list at 2.8 for 64 copies of the liquid, by threads\n\n"
           "| threads | ms | ordering alone | times faster |\n| --- | --- | --- | --- |\n");
    workload s = workload_liquid(b, 4);
    double one_thread_ms = 0;
    for (int threads = 1; threads <= omp_get_num_procs(); threads *= 2) {
        const rebuild_result o = time_with(b, CELLS_ISA_BEST, threads, &s, cpu_case(CUTOFF, true));
        one_thread_ms = threads == 1 ? o.ms : one_thread_ms;
        printf("| %d | %.3g | %.3g | %.1f |\n", threads, o.ms, o.ordering_ms, one_thread_ms / o.ms);
        fflush(stdout);
    }
    workload_free(&s);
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
    workload s = workload_liquid(b, 2);
    cpu_peers(b, &s);
    cpu_variants(b, &s);
    workload_free(&s);
}

void bench_sizes(const bench *b)
{
    printf("\n### Full lists at 2.8, by size\n\n| particles | ns a particle | ordering alone |\n"
           "| --- | --- | --- |\n");
    for (int copies = 1; copies <= (b->on_gpu ? 8 : 4); copies += copies < 4 ? 1 : 2) {
        const rebuild_result o =
            time_liquid(b, copies, b->on_gpu ? gpu_case(CUTOFF) : cpu_case(CUTOFF, false));
        printf("| %lld | %.3g | %.3g |\n", (long long)o.particles, 1e6 * o.ms / (double)o.particles,
               1e6 * o.ordering_ms / (double)o.particles);
    }
}
