/* Timing a rebuild. The particles are put in cell order, and the timed builds then alternate
 * between two small displacements of them, as a running simulation would offer. */
#include "bench/scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLED_ROWS = 64,  /* that brute force checks in a system that is not periodically tiled */
    MOST_EXACT = 40000, /* particles in a tile whose pairs brute force counts in full */
    KNOWN_COUNTS = 64
};

/* A displaced tile. Its numbers are multiples of one power of two, so coarse that every tile's are
 * exact in a float too, and all tiles have the very same pairs. */
static scene displaced(const scene *s, uint64_t seed, double by)
{
    scene moved = *s;
    double extent = 0;
    for (int32_t k = 0; k < 3 * s->count; k++)
        extent = fmax(extent, fabs(s->x[k / 3][k % 3]) + s->spacing);
    for (int a = 0; a < 3; a++)
        extent += (s->tiles[a] - 1) * fabs(s->tile.vectors[a][a]);
    const double step = ldexp(1, ilogb(extent) - 23);
    moved.x = bench_host_array((size_t)s->count * sizeof *s->x);
    for (int32_t k = 0; k < 3 * s->count; k++) {
        const double move = by * s->spacing * (bench_random(&seed) * 0x1p-31 - 1);
        moved.x[k / 3][k % 3] = step * rint((s->x[k / 3][k % 3] + move) / step);
    }
    for (int k = 0; k < 9; k++)
        moved.tile.vectors[k / 3][k % 3] = step * rint(s->tile.vectors[k / 3][k % 3] / step);
    return moved;
}

static cells_field upload_positions(const bench *b, const scene *s, cells_type real)
{
    const int64_t count = scene_count(s);
    const size_t bytes = (size_t)count * 3 * cells_type_size(real);
    void *host = bench_host_array(bytes);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        double x[3];
        scene_position(s, s->x, i, x);
        for (int c = 0; c < 3; c++)
            if (real == CELLS_F32)
                ((float *)host)[3 * i + c] = (float)x[c];
            else
                ((double *)host)[3 * i + c] = x[c];
    }
    const cells_field field = cells_packed(bench_array(b, host, bytes), real, 3);
    free(host);
    return field;
}

static cells_field upload_radii(const bench *b, const scene *s)
{
    const size_t bytes = (size_t)s->count * sizeof *s->radii;
    const int64_t tiles = scene_count(s) / s->count;
    char *radii = bench_array(b, NULL, bytes * (size_t)tiles);
    for (int64_t tile = 0; tile < tiles; tile++)
        bench_check(b, cells_upload(b->ctx, radii + (size_t)tile * bytes, s->radii, bytes));
    return cells_packed(radii, CELLS_F64, 1);
}

/* The neighbours of particle i among the first `count`, by the nearest image in `box`, whose
 * vectors form a lower triangle. */
static int64_t brute_row(const scene *s, const cells_box *box, int64_t count, double cutoff,
                         int64_t i)
{
    double centre[3], x[3];
    int64_t found = -1;
    scene_position(s, s->x, i, centre);
    for (int64_t j = 0; j < count; j++) {
        if (count > s->count)
            scene_position(s, s->x, j, x);
        else
            memcpy(x, s->x[j], sizeof x);
        const double r = cutoff > 0 ? cutoff : fmax(s->radii[i % s->count], s->radii[j % s->count]);
        double d[3] = {x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]};
        if ((fabs(d[2]) >= r) & (fabs(d[2]) <= box->vectors[2][2] - r))
            continue;
        for (int a = 2; a >= 0 && (a == 2 || fabs(d[a + 1]) < r); a--) {
            const double n = box->periodic[a] ? rint(d[a] / box->vectors[a][a]) : 0;
            for (int c = 0; c <= a; c++)
                d[c] -= n * box->vectors[a][c];
        }
        found += (d[0] * d[0] + d[1] * d[1]) + d[2] * d[2] < r * r;
    }
    return found;
}

/* The entries of one periodic tile. Most tables ask for the same few again and again. */
static int64_t brute_tile(const scene *s, double cutoff)
{
    static struct {
        double key;
        int64_t entries;
    } known[KNOWN_COUNTS];
    double key = cutoff + s->tile.vectors[1][0];
    for (int32_t i = 0; i < s->count; i++)
        key += (i + 1) * s->x[i][i % 3] + (cutoff > 0 ? 0 : s->radii[i]);
    int slot = 0;
    while (slot + 1 < KNOWN_COUNTS && known[slot].key != 0 && known[slot].key != key)
        slot++;
    if (known[slot].key != key) {
        /* In a tile this narrow, a pair may meet twice. In eight of them it cannot. */
        scene eight = *s;
        eight.tiles[0] = eight.tiles[1] = eight.tiles[2] = 2;
        const bool narrow = 2 * cutoff > s->tile.vectors[2][2];
        const cells_box box = narrow ? scene_box(&eight) : s->tile;
        const int64_t count = narrow ? scene_count(&eight) : s->count;
        int64_t entries = 0;
#pragma omp parallel for reduction(+ : entries)
        for (int32_t i = 0; i < s->count; i++)
            entries += brute_row(&eight, &box, count, cutoff, i);
        known[slot].key = key, known[slot].entries = entries;
    }
    return known[slot].entries;
}

static void check_counts(const bench *b, const scene *s, const trial *t, const cells_rows *rows,
                         const int32_t *order)
{
    const cells_box box = scene_box(s);
    const double cutoff = t->options.rule == CELLS_WITHIN_CUTOFF ? t->options.cutoff : 0;
    int64_t expected = 0, found = 0;
    if (s->count <= MOST_EXACT && s->box_scale == 1 && box.periodic[0] && box.periodic[1] &&
        box.periodic[2]) {
        expected = brute_tile(s, cutoff) * (rows->count / s->count) / (t->options.half ? 2 : 1);
        found = rows->entries;
    }
    for (int64_t k = expected ? SAMPLED_ROWS : 0; k < SAMPLED_ROWS; k++) {
        const int64_t row = k * rows->count / SAMPLED_ROWS;
        int32_t i, count;
        bench_check(b, cells_download(b->ctx, &i, order + row, sizeof i));
        bench_check(b, cells_download(b->ctx, &count, rows->counts + row, sizeof count));
        expected += brute_row(s, &box, rows->count, cutoff, i);
        found += count;
    }
    if (found != expected)
        bench_fail("a timed list has %lld entries where brute force finds %lld", (long long)found,
                   (long long)expected);
}

typedef struct run {
    const bench *b;
    cells_list *list;
    cells_particles particles[2];
    int turn;
} run;

static void build(void *data)
{
    run *r = data;
    bench_check(r->b, cells_list_build(r->list, &r->particles[r->turn++ % 2]));
}

static void enqueue(void *data)
{
    run *r = data;
    bench_check(r->b, cells_list_enqueue(r->list, &r->particles[r->turn++ % 2]));
}

static void put_in_order(void *data)
{
    run *r = data;
    const int32_t *order;
    bench_check(r->b, cells_list_order(r->list, &r->particles[r->turn++ % 2], &order));
}

/* The order to keep the particles in, for cells_free. */
static int32_t *choose_order(const run *r, const cells_particles *particles, bool shuffled)
{
    const bench *b = r->b;
    const size_t count = (size_t)particles->owned;
    int32_t *kept = bench_array(b, NULL, count * sizeof *kept);
    if (!shuffled) {
        const int32_t *order;
        bench_check(b, cells_list_order(r->list, particles, &order));
        bench_check(b, cells_copy(b->ctx, kept, order, count * sizeof *kept));
        return kept;
    }
    int32_t *host = bench_host_array(count * sizeof *host);
    uint64_t seed = 4;
    for (size_t k = 0; k < count; k++) {
        const size_t other = bench_random(&seed) % (k + 1);
        host[k] = (int32_t)k;
        host[k] = host[other], host[other] = (int32_t)k;
    }
    bench_check(b, cells_upload(b->ctx, kept, host, count * sizeof *kept));
    free(host);
    return kept;
}

outcome scene_time(const bench *b, const scene *s, trial t)
{
    const int64_t count = scene_count(s);
    fprintf(stderr, "\rtiming %lld particles...\033[K\r", (long long)count);
    scene states[3] = {displaced(s, 1, 0.05), displaced(s, 2, 0.05), displaced(s, 3, 0)};
    cells_field fields[4] = {0};
    for (int k = 0; k < 3; k++)
        fields[k] = upload_positions(b, &states[k], t.real);
    const int field_count = t.options.rule == CELLS_WITHIN_CUTOFF ? 3 : 4;
    if (field_count == 4)
        fields[3] = upload_radii(b, s);
    cells_particles particles = {.size = sizeof particles,
                                 .owned = count,
                                 .box = scene_box(&states[0]),
                                 .positions = fields[2],
                                 .radii = fields[3]};
    run r = {b, NULL, {particles, particles}, 0};
    r.particles[0].positions = fields[0], r.particles[1].positions = fields[1];
    t.options.size = sizeof t.options;
    bench_check(b, cells_list_create(b->ctx, &t.options, &r.list));
    int32_t *order = choose_order(&r, &particles, t.shuffled);
    bench_check(b, cells_reorder(b->ctx, order, count, fields, field_count));

    outcome o = {.particles = count,
                 .ordering_ms = bench_time(b, (bench_work){put_in_order, &r, NULL})};
    build(&r);
    o.ms = bench_time(b, (bench_work){t.enqueued ? enqueue : build, &r, NULL});
    const cells_rows *rows;
    cells_list_stats stats = {.size = sizeof stats};
    bench_check(b, cells_list_check(r.list));
    bench_check(b, cells_list_view(r.list, &rows));
    bench_check(b, cells_list_get_stats(r.list, &stats));
    check_counts(b, &states[(r.turn + 1) % 2], &t, rows, order);
    o.entries = rows->entries;
    o.list_bytes = (double)stats.row_memory;
    o.peak_bytes = (double)stats.memory;

    cells_list_destroy(r.list);
    cells_free(b->ctx, order);
    for (int k = 0; k < field_count; k++)
        cells_free(b->ctx, fields[k].data);
    for (int k = 0; k < 3; k++)
        free(states[k].x);
    fputs("\033[K", stderr);
    return o;
}
