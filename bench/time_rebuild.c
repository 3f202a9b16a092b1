/* To time a rebuild, the particles are put in cell order, and the timed builds then alternate
 * between two small displacements of them, as in a running simulation. */
#include "bench/workload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLED_ROWS = 64,    /* Brute force checks this many rows of a large or open system. */
    MOST_COUNTED = 40000, /* Brute force counts all pairs of a periodic copy up to this size. */
    CACHED_COUNTS = 64
};

/* Returns the workload with its particles displaced. The coordinates are multiples of a power of
 * two that is coarse enough for every copy's to be exact in a float, so all copies have the same
 * pairs. */
static workload displaced(const workload *s, uint64_t seed, double by)
{
    workload moved = *s;
    double extent = 0;
    for (int32_t k = 0; k < 3 * s->count; k++)
        extent = fmax(extent, fabs(s->x[k / 3][k % 3]) + s->spacing);
    for (int a = 0; a < 3; a++)
        extent += (s->copies[a] - 1) * fabs(s->base_box.vectors[a][a]);
    const double step = ldexp(1, ilogb(extent) - 23);
    moved.x = bench_host_array((size_t)s->count * sizeof *s->x);
    for (int32_t k = 0; k < 3 * s->count; k++) {
        const double move = by * s->spacing * (bench_random(&seed) * 0x1p-31 - 1);
        moved.x[k / 3][k % 3] = step * rint((s->x[k / 3][k % 3] + move) / step);
    }
    for (int k = 0; k < 9; k++)
        moved.base_box.vectors[k / 3][k % 3] =
            step * rint(s->base_box.vectors[k / 3][k % 3] / step);
    return moved;
}

static cells_field upload_positions(const bench *b, const workload *s, cells_type real)
{
    const int64_t count = workload_count(s);
    const size_t bytes = (size_t)count * 3 * cells_type_size(real);
    void *host = bench_host_array(bytes);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        double x[3];
        workload_position(s, s->x, i, x);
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

static cells_field upload_radii(const bench *b, const workload *s)
{
    const size_t bytes = (size_t)s->count * sizeof *s->radii;
    const int64_t copies = workload_count(s) / s->count;
    char *radii = bench_array(b, NULL, bytes * (size_t)copies);
    for (int64_t copy = 0; copy < copies; copy++)
        bench_check(b, cells_upload(b->ctx, radii + (size_t)copy * bytes, s->radii, bytes));
    return cells_packed(radii, CELLS_F64, 1);
}

/* Counts the neighbours of particle i among the first `count`, by the nearest image in `box`, whose
 * vectors form a lower triangle. */
static int64_t brute_row(const workload *s, const cells_box *box, int64_t count, double cutoff,
                         int64_t i)
{
    double centre[3], x[3];
    int64_t found = -1;
    workload_position(s, s->x, i, centre);
    for (int64_t j = 0; j < count; j++) {
        if (count > s->count)
            workload_position(s, s->x, j, x);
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

/* Counts the entries of one periodic copy. The counts are cached, since most tables repeat a few.
 */
static int64_t brute_copy(const workload *s, double cutoff)
{
    static struct {
        double key;
        int64_t entries;
    } cache[CACHED_COUNTS];
    double key = cutoff + s->base_box.vectors[1][0];
    for (int32_t i = 0; i < s->count; i++)
        key += (i + 1) * s->x[i][i % 3] + (cutoff > 0 ? 0 : s->radii[i]);
    int slot = 0;
    while (slot + 1 < CACHED_COUNTS && cache[slot].key != 0 && cache[slot].key != key)
        slot++;
    if (cache[slot].key != key) {
        /* In a narrow box a pair can be in reach through two images, but not in eight copies of it.
         */
        workload eight = *s;
        eight.copies[0] = eight.copies[1] = eight.copies[2] = 2;
        const bool narrow = 2 * cutoff > s->base_box.vectors[2][2];
        const cells_box box = narrow ? workload_box(&eight) : s->base_box;
        const int64_t count = narrow ? workload_count(&eight) : s->count;
        int64_t entries = 0;
#pragma omp parallel for reduction(+ : entries)
        for (int32_t i = 0; i < s->count; i++)
            entries += brute_row(&eight, &box, count, cutoff, i);
        cache[slot].key = key, cache[slot].entries = entries;
    }
    return cache[slot].entries;
}

static void check_counts(const bench *b, const workload *s, const rebuild_case *t,
                         const cells_rows *rows, const int32_t *order)
{
    const cells_box box = workload_box(s);
    const double cutoff = t->options.rule == CELLS_WITHIN_CUTOFF ? t->options.cutoff : 0;
    int64_t expected = 0, found = 0;
    if (s->count <= MOST_COUNTED && s->box_scale == 1 && box.periodic[0] && box.periodic[1] &&
        box.periodic[2]) {
        expected = brute_copy(s, cutoff) * (rows->count / s->count) / (t->options.half ? 2 : 1);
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

typedef struct rebuild_job {
    const bench *b;
    cells_list *list;
    cells_particles particles[2];
    int turn;
} rebuild_job;

static void build(void *data)
{
    rebuild_job *r = data;
    bench_check(r->b, cells_list_build(r->list, &r->particles[r->turn++ % 2]));
}

static void enqueue(void *data)
{
    rebuild_job *r = data;
    bench_check(r->b, cells_list_enqueue(r->list, &r->particles[r->turn++ % 2]));
}

static void put_in_order(void *data)
{
    rebuild_job *r = data;
    const int32_t *order;
    bench_check(r->b, cells_list_order(r->list, &r->particles[r->turn++ % 2], &order));
}

/* Returns the order to keep the particles in, which the caller frees with cells_free. */
static int32_t *choose_order(const rebuild_job *r, const cells_particles *particles, bool shuffled)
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

rebuild_result time_rebuild(const bench *b, const workload *s, rebuild_case t)
{
    const int64_t count = workload_count(s);
    fprintf(stderr, "\rtiming %lld particles...\033[K\r", (long long)count);
    workload states[3] = {displaced(s, 1, 0.05), displaced(s, 2, 0.05), displaced(s, 3, 0)};
    cells_field fields[4] = {0};
    for (int k = 0; k < 3; k++)
        fields[k] = upload_positions(b, &states[k], t.real);
    const int field_count = t.options.rule == CELLS_WITHIN_CUTOFF ? 3 : 4;
    if (field_count == 4)
        fields[3] = upload_radii(b, s);
    cells_particles particles = {.size = sizeof particles,
                                 .owned = count,
                                 .box = workload_box(&states[0]),
                                 .positions = fields[2],
                                 .radii = fields[3]};
    rebuild_job r = {b, NULL, {particles, particles}, 0};
    r.particles[0].positions = fields[0], r.particles[1].positions = fields[1];
    t.options.size = sizeof t.options;
    bench_check(b, cells_list_create(b->ctx, &t.options, &r.list));
    int32_t *order = choose_order(&r, &particles, t.shuffled);
    bench_check(b, cells_reorder(b->ctx, order, count, fields, field_count));

    rebuild_result o = {.particles = count,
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
