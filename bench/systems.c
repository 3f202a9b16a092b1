/* These sections time other systems, and give their time per listed pair relative to the liquid's.
 */
#include "bench/workload.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define CUTOFF 2.8
#define ABOUT_A_MILLION 1e6

static rebuild_case full_list(const bench *b, double cutoff)
{
    return (rebuild_case){
        .options = {.cutoff = cutoff,
                    .rule = cutoff > 0 ? CELLS_WITHIN_CUTOFF : CELLS_WITHIN_LARGER_RADIUS,
                    .layout = b->on_gpu ? CELLS_ROWS_INTERLEAVED : CELLS_ROWS_COMPRESSED},
        .real = b->on_gpu ? CELLS_F32 : CELLS_F64};
}

static rebuild_result begin_table(const bench *b, const char *title)
{
    workload s = workload_liquid(b, 3);
    const rebuild_result liquid = time_rebuild(b, &s, full_list(b, CUTOFF));
    workload_free(&s);
    printf("\n### %s\n\n| system | particles | neighbours | ms | ordering alone | time a pair | "
           "memory a pair |\n| --- | --- | --- | --- | --- | --- | --- |\n",
           title);
    return liquid;
}

static void print_row(const char *name, rebuild_result o, rebuild_result liquid)
{
    const double ratio = ms_per_entry(o) / ms_per_entry(liquid);
    printf("| %s | %lld | %.0f | %.3g | %.3g | %.2f", name, (long long)o.particles,
           (double)o.entries / (double)o.particles, o.ms, o.ordering_ms, ratio);
    printf(" | %.2f |\n",
           o.peak_bytes / (double)o.entries / (liquid.peak_bytes / (double)liquid.entries));
    fflush(stdout);
}

static void shear(workload *s)
{
    static const double by[3][3] = {{1, 0, 0}, {0.4, 1, 0}, {-0.3, 0.35, 1}};
    for (int32_t i = 0; i < s->count + 3; i++) {
        double *x = i < s->count ? s->x[i] : s->base_box.vectors[i - s->count];
        x[0] += by[1][0] * x[1] + by[2][0] * x[2];
        x[1] += by[2][1] * x[2];
    }
}

void bench_systems(const bench *b)
{
    const rebuild_case t = full_list(b, CUTOFF);
    const rebuild_result liquid =
        begin_table(b, "Full lists of other systems, relative to the liquid");
    print_row("the liquid", liquid, liquid);

    workload s = workload_liquid(b, 3);
    s.box_scale = 1e4;
    print_row("a droplet in a box 10,000 times wider", time_rebuild(b, &s, t), liquid);
    s.box_scale = 1;
    s.copies[0] = 5, s.copies[1] = 6, s.copies[2] = 9;
    print_row("ten times the particles", time_rebuild(b, &s, t), liquid);
    s.copies[0] = s.copies[1] = s.copies[2] = 3;
    shear(&s);
    print_row("a triclinic box", time_rebuild(b, &s, t), liquid);
    workload_free(&s);

    s = workload_plummer((int32_t)ABOUT_A_MILLION, 60);
    print_row("a Plummer sphere, radii 100 to 1", time_rebuild(b, &s, full_list(b, 0)), liquid);
    workload_free(&s);
}

static double mean_neighbours(const bench *b, const workload *s, double cutoff)
{
    const cells_context_options on_host = {.size = sizeof on_host};
    cells_list_options options = full_list(b, cutoff).options;
    options.size = sizeof options;
    options.layout = CELLS_ROWS_COUNTS;
    const cells_particles particles = {.size = sizeof particles,
                                       .owned = s->count,
                                       .box = s->base_box,
                                       .positions = cells_packed(s->x, CELLS_F64, 3),
                                       .radii = cells_packed(s->radii, CELLS_F64, 1)};
    bench host = {0};
    cells_list *list;
    const cells_rows *rows;
    bench_check(&host, cells_context_create(&on_host, &host.ctx));
    bench_check(&host, cells_list_create(host.ctx, &options, &list));
    bench_check(&host, cells_list_build(list, &particles));
    bench_check(&host, cells_list_view(list, &rows));
    const double mean = (double)rows->entries / s->count;
    cells_list_destroy(list);
    cells_context_destroy(host.ctx);
    return mean;
}

/* Scales the cutoff, or the radii if it is 0, until rows are as long as the liquid's. */
static double match_neighbours(const bench *b, workload *s, double cutoff, double wanted)
{
    for (int round = 0; round < 24; round++) {
        const double factor = pow(wanted / fmax(mean_neighbours(b, s, cutoff), 1), 0.25);
        cutoff *= factor;
        for (int32_t i = 0; i < s->count && s->radii && cutoff == 0; i++)
            s->radii[i] *= factor;
    }
    return cutoff;
}

void bench_inputs(const bench *b)
{
    if (!b->inputs)
        return;
    const rebuild_result liquid =
        begin_table(b, "Files, replicated to a million, relative to the liquid");
    const double wanted = (double)liquid.entries / (double)liquid.particles;
    for (const char **path = b->inputs; *path; path++) {
        workload s = workload_read(*path);
        for (int a = 0; (double)workload_count(&s) < 0.9 * ABOUT_A_MILLION; a = (a + 1) % 3)
            s.copies[a]++;
        for (int by_radii = 0; by_radii <= (s.radii != NULL); by_radii++) {
            const char *slash = strrchr(*path, '/');
            char name[256];
            snprintf(name, sizeof name, "%s, by %s", slash ? slash + 1 : *path,
                     by_radii ? "radii" : "cutoff");
            const double cutoff = match_neighbours(b, &s, by_radii ? 0 : s.spacing, wanted);
            print_row(name, time_rebuild(b, &s, full_list(b, cutoff)), liquid);
        }
        workload_free(&s);
    }
}
