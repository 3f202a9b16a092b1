#include "bench/workload.h"

#include <cells/io.h>

#include <math.h>
#include <stdlib.h>

#define LIQUID_DENSITY 0.8442

static double uniform(uint64_t *seed)
{
    return (bench_random(seed) + 0.5) * 0x1p-32;
}

static workload empty_cube(int32_t count, double density)
{
    const double side = cbrt(count / density);
    return (workload){.count = count,
                      .x = bench_host_array((size_t)count * sizeof(double[3])),
                      .base_box = cells_periodic_box(side, side, side),
                      .copies = {1, 1, 1},
                      .spacing = cbrt(1 / density),
                      .box_scale = 1};
}

workload workload_gas(int32_t count, double density)
{
    workload s = empty_cube(count, density);
    uint64_t seed = 1;
    for (int32_t k = 0; k < 3 * count; k++)
        s.x[k / 3][k % 3] = s.base_box.vectors[0][0] * uniform(&seed);
    return s;
}

static workload disordered_crystal(void)
{
    const int side = 20;
    workload s = empty_cube(4 * side * side * side, LIQUID_DENSITY);
    uint64_t seed = 1;
    for (int32_t i = 0; i < s.count; i++)
        for (int a = 0, cell = i / 4; a < 3; a++, cell /= side) {
            const double site = cell % side + (i % 4 != 3 && i % 4 != a ? 0.5 : 0);
            s.x[i][a] = (site + 0.5 * uniform(&seed)) * s.base_box.vectors[a][a] / side;
        }
    return s;
}

/* Gives each open axis the particles' extent, so that copies can be laid side by side. */
static void measure_extent(workload *s)
{
    for (int a = 0; a < 3; a++) {
        double low = INFINITY, high = -INFINITY;
        for (int32_t i = 0; i < s->count; i++)
            low = fmin(low, s->x[i][a]), high = fmax(high, s->x[i][a]);
        for (int c = 0; c < 3 && !s->base_box.periodic[a]; c++)
            s->base_box.vectors[a][c] = c == a ? high - low : 0;
        s->spacing *= cbrt((high - low) / cbrt(s->count));
    }
}

workload workload_read(const char *path)
{
    bench host = {0};
    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    bench_check(&host, cells_context_create(NULL, &host.ctx));
    bench_check(&host, cells_reader_open(host.ctx, path, NULL, &reader));
    bench_check(&host, cells_reader_seek(reader, CELLS_LAST_FRAME, &info));
    if (info.dimensions != 3 || info.total < 2 || info.total > 1 << 24)
        bench_fail("%s must hold 2 to 2^24 particles in 3D", path);
    workload s = empty_cube((int32_t)info.total, 1);
    s.base_box = info.box;
    bench_check(&host, cells_reader_read(reader, "position", cells_packed(s.x, CELLS_F64, 3)));
    if (cells_reader_has(reader, "smoothing_length", NULL, NULL)) {
        s.radii = bench_host_array((size_t)s.count * sizeof *s.radii);
        bench_check(&host, cells_reader_read(reader, "smoothing_length",
                                             cells_packed(s.radii, CELLS_F64, 1)));
    }
    cells_reader_close(reader);
    cells_context_destroy(host.ctx);
    measure_extent(&s);
    return s;
}

workload workload_liquid(const bench *b, int copies)
{
    workload s = b->liquid ? workload_read(b->liquid) : disordered_crystal();
    s.copies[0] = s.copies[1] = s.copies[2] = copies;
    return s;
}

/* The density falls as (1 + r^2)^(-5/2), so the radius grows as (1 + r^2)^(5/6): a hundredfold by
 * the edge. */
workload workload_plummer(int32_t count, double neighbours)
{
    const double edge = sqrt(pow(100, 1.2) - 1), inside = pow(edge / hypot(1, edge), 3);
    const double smallest = cbrt(0.96 * neighbours * inside / count);
    workload s = empty_cube(count, 1);
    s.base_box = (cells_box){0};
    s.radii = bench_host_array((size_t)count * sizeof *s.radii);
    s.spacing = smallest / 2;
    uint64_t seed = 1;
    for (int32_t i = 0; i < count; i++) {
        const double r = 1 / sqrt(pow(inside * uniform(&seed), -2.0 / 3) - 1);
        const double z = 2 * uniform(&seed) - 1, angle = 2 * M_PI * uniform(&seed);
        s.x[i][0] = r * sqrt(1 - z * z) * cos(angle);
        s.x[i][1] = r * sqrt(1 - z * z) * sin(angle);
        s.x[i][2] = r * z;
        s.radii[i] = smallest * pow(1 + r * r, 5.0 / 6);
    }
    return s;
}

void workload_free(workload *s)
{
    free(s->x), free(s->radii), free(s->bonds.partners), free(s->exclusions.partners);
}

int64_t workload_count(const workload *s)
{
    return (int64_t)s->count * s->copies[0] * s->copies[1] * s->copies[2];
}

cells_box workload_box(const workload *s)
{
    cells_box box = s->base_box;
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            box.vectors[a][c] *= s->copies[a] * s->box_scale;
    return box;
}

void workload_position(const workload *s, double (*x)[3], int64_t i, double position[3])
{
    const int copy = (int)(i / s->count);
    const int n[3] = {copy % s->copies[0], copy / s->copies[0] % s->copies[1],
                      copy / s->copies[0] / s->copies[1]};
    const double(*h)[3] = s->base_box.vectors;
    for (int c = 0; c < 3; c++)
        position[c] = x[i % s->count][c] + n[0] * h[0][c] + n[1] * h[1][c] + n[2] * h[2][c];
}
