/* This section times uneven systems beside a uniform gas with as many particles and entries, and
 * beside themselves at a tenth of the size. */
#include "bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CUTOFF 2.5 /* At unit density, a row has 65 entries. */

typedef struct sample_system {
    int32_t count;
    double (*x)[3], *radii;
    int32_t *types;
    cells_box box;
    cells_list_options options;
    uint64_t seed;
} sample_system;

static double uniform(sample_system *s)
{
    return bench_random(&s->seed) * 0x1p-32;
}

/* Returns a periodic gas at unit density. */
static sample_system gas(const bench *b, int32_t count, double cutoff)
{
    const double side = cbrt(count);
    sample_system s = {
        .count = count,
        .x = bench_host_array((size_t)count * sizeof *s.x),
        .radii = bench_host_array((size_t)count * sizeof *s.radii),
        .types = bench_host_array((size_t)count * sizeof *s.types),
        .box = cells_periodic_box(side, side, side),
        .options = {.size = sizeof s.options,
                    .cutoff = cutoff,
                    .layout = b->on_gpu ? CELLS_ROWS_INTERLEAVED : CELLS_ROWS_COMPRESSED},
        .seed = 1};
    for (int32_t i = 0; i < count; i++) {
        s.radii[i] = cutoff / 2;
        s.types[i] = 0;
        for (int a = 0; a < 3; a++)
            s.x[i][a] = side * uniform(&s);
    }
    return s;
}

/* ---- Each of these makes the gas uneven. */

static void add_large_types(sample_system *s)
{
    static const double cutoffs[] = {1.5, 5.5, 5.5, 10};
    s->options.type_count = 2;
    s->options.type_cutoffs = cutoffs;
    for (int32_t i = 0; i < s->count; i += 1000)
        s->types[i] = 1;
}

static void let_one_escape(sample_system *s)
{
    s->box = (cells_box){0};
    s->x[0][0] = 1e7 * CUTOFF;
}

static void let_many_escape(sample_system *s)
{
    s->box = (cells_box){0};
    for (int32_t k = 0; k < 3 * (s->count / 1000); k++)
        s->x[k / 3][k % 3] = (uniform(s) < 0.5 ? -1 : 1) * pow(1e100, uniform(s));
}

static void let_one_leave_a_slab(sample_system *s)
{
    s->box.periodic[2] = false;
    s->x[0][2] = 1e100;
}

static void let_a_sphere_escape(sample_system *s)
{
    s->options.rule = CELLS_WITHIN_SUM_OF_RADII;
    let_one_escape(s);
}

static void make_two_clusters(sample_system *s)
{
    const double middle = s->box.vectors[0][0] / 2;
    s->box = (cells_box){0};
    for (int32_t i = 0; i < s->count; i++)
        s->x[i][1] += s->x[i][0] > middle ? 1e12 : 0;
}

static void make_a_wire(sample_system *s)
{
    s->box = cells_periodic_box(1, 1, s->count);
    for (int32_t i = 0; i < s->count; i++)
        s->x[i][0] = uniform(s), s->x[i][1] = uniform(s), s->x[i][2] = s->count * uniform(s);
}

static void add_a_wall(sample_system *s)
{
    s->box = (cells_box){0};
    s->options.rule = CELLS_WITHIN_SUM_OF_RADII;
    s->radii[0] = 1e7;
    s->x[0][2] = -1e7;
}

/* The density falls as the cube of the distance, and each radius is in proportion to the spacing.
 */
static void make_a_cusp(sample_system *s)
{
    const double spacing = cbrt(24 * log(1e8) / s->count);
    s->box = (cells_box){0};
    s->options.rule = CELLS_WITHIN_SUM_OF_RADII;
    for (int32_t i = 0; i < s->count; i++) {
        const double distance = pow(1e8, uniform(s));
        s->radii[i] = CUTOFF / 2 * spacing * distance;
        for (int a = 0; a < 3; a++)
            s->x[i][a] = distance * (2 * uniform(s) - 1);
        s->x[i][i % 3] = i % 2 ? distance : -distance;
    }
}

static void pile_up_points(sample_system *s)
{
    s->options.rule = CELLS_WITHIN_SUM_OF_RADII;
    for (int32_t i = 0; i < s->count / 2; i++)
        s->radii[i] = s->x[i][0] = s->x[i][1] = s->x[i][2] = 0;
    for (int32_t i = s->count / 2; i < s->count; i++)
        s->x[i][0] = 0.8 * s->x[i][0] + 0.1 * s->box.vectors[0][0];
}

static void add_a_clump(sample_system *s)
{
    for (int32_t k = 0; k < 3 * (s->count / 2); k++)
        s->x[k / 3][k % 3] /= 1000;
}

static void add_a_zero_cutoff(sample_system *s)
{
    static const double cutoffs[] = {40, 0, 0, 40};
    s->options.type_count = 2;
    s->options.type_cutoffs = cutoffs;
    for (int32_t i = 0; i < s->count; i++)
        s->types[i] = i % 2;
}

/* ---- Timing */

typedef struct timed_list {
    const bench *b;
    cells_list *list;
    cells_particles particles;
    cells_status expected;
} timed_list;

static void build(void *data)
{
    const timed_list *t = data;
    const cells_status status = cells_list_build(t->list, &t->particles);
    if (status != t->expected)
        bench_fail("a build ended with the status %d: %s", (int)status,
                   cells_error_message(t->b->ctx));
}

/* Returns the milliseconds of a build in cell order, sets its entries, and frees the system. */
static double time_build(const bench *b, sample_system s, cells_status expected, double *entries)
{
    const size_t count = (size_t)s.count;
    const cells_field fields[] = {
        cells_packed(bench_array(b, s.x, count * sizeof *s.x), CELLS_F64, 3),
        cells_packed(bench_array(b, s.radii, count * sizeof *s.radii), CELLS_F64, 1),
        cells_packed(bench_array(b, s.types, count * sizeof *s.types), CELLS_I32, 1)};
    timed_list t = {b,
                    NULL,
                    {.size = sizeof t.particles,
                     .owned = s.count,
                     .box = s.box,
                     .positions = fields[0],
                     .radii = fields[1],
                     .types = fields[2]},
                    expected};
    bench_check(b, cells_list_create(b->ctx, &s.options, &t.list));
    build(&t);
    const cells_rows *rows;
    if (expected == CELLS_OK) {
        bench_check(b, cells_list_view(t.list, &rows));
        bench_check(b, cells_reorder(b->ctx, rows->order, s.count, fields, 3));
        *entries = (double)rows->entries;
    }
    const double ms = bench_time(b, (bench_work){build, &t, NULL});
    cells_list_destroy(t.list);
    for (int f = 0; f < 3; f++)
        cells_free(b->ctx, fields[f].data);
    free(s.x), free(s.radii), free(s.types);
    return ms;
}

static double time_uneven(const bench *b, int32_t count, void (*change)(sample_system *),
                          cells_status expected, double *entries)
{
    sample_system s = gas(b, count, CUTOFF);
    change(&s);
    return time_build(b, s, expected, entries);
}

static int32_t full_count(const bench *b)
{
    return b->on_gpu ? 2000000 : 300000;
}

static void print_row(const bench *b, const char *name, void (*change)(sample_system *))
{
    const int32_t count = full_count(b);
    double entries = 0;
    const double tenth = time_uneven(b, count / 10, change, CELLS_OK, &entries);
    const double ms = time_uneven(b, count, change, CELLS_OK, &entries), row = entries / count;
    double even[2];
    for (int by_radii = 0; by_radii < 2; by_radii++) {
        sample_system s = gas(b, count, cbrt(row / 4.18879));
        s.options.rule = by_radii ? CELLS_WITHIN_SUM_OF_RADII : CELLS_WITHIN_CUTOFF;
        even[by_radii] = time_build(b, s, CELLS_OK, &entries);
    }
    printf("| %s | %.0f | %.3g | %.1f | %.1f | %.1f |\n", name, row, ms, ms / even[0], ms / even[1],
           ms / tenth);
    fflush(stdout);
}

void bench_uneven(const bench *b)
{
    printf(
        "\n### Full lists of uneven systems of %d particles\n\n| system | neighbours | ms | over a "
        "gas by cutoff | over a gas by radii | over a tenth of the size |\n"
        "| --- | --- | --- | --- | --- | --- |\n",
        full_count(b));
    print_row(b, "type cutoffs of 1.5, 5.5 and 10, with 0.1% large", add_large_types);
    print_row(b, "one particle 1e7 cutoffs away", let_one_escape);
    print_row(b, "the same, by radii", let_a_sphere_escape);
    print_row(b, "0.1% of the particles up to 1e100 away", let_many_escape);
    print_row(b, "one particle 1e100 above a slab", let_one_leave_a_slab);
    print_row(b, "two clusters 1e12 apart", make_two_clusters);
    print_row(b, "a periodic wire of 1 x 1 x N", make_a_wire);
    print_row(b, "a sphere of radius 1e7 as a wall", add_a_wall);
    print_row(b, "a cusp whose radii span 1e8", make_a_cusp);
    print_row(b, "half of the particles at one point, with radius 0", pile_up_points);

    double unused;
    printf("\n| a list of a million particles that cannot fit | ms until it is refused |\n"
           "| --- | --- |\n| half of them in a clump | %.3g |\n",
           time_uneven(b, 1000000, add_a_clump, CELLS_ERROR_MEMORY, &unused));
    printf("| type cutoffs of 40 and 0 | %.3g |\n",
           time_uneven(b, 1000000, add_a_zero_cutoff, CELLS_ERROR_MEMORY, &unused));
}
