/* This section times what bonded and sheared systems add to a rebuild, beside a plain half list. */
#include "bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DENSITY 0.8442
#define CUTOFF 2.8

enum {
    CHAIN = 32,
    PARTNERS = 6 /* They are the beads that are up to three bonds away. */
};

typedef struct melt {
    const bench *b;
    int32_t count;
    cells_particles particles;
    cells_id_table table;
    cells_field velocities;
    cells_list *list;
    cells_ragged *ragged;
    int32_t *indices;
} melt;

static int32_t *shuffled(int32_t count, uint64_t *seed)
{
    int32_t *order = bench_host_array((size_t)count * sizeof *order);
    for (int32_t k = 0; k < count; k++) {
        const int32_t other = (int32_t)(bench_random(seed) % (uint32_t)(k + 1));
        order[k] = other == k ? k : order[other];
        order[other] = k;
    }
    return order;
}

/* Each chain zigzags through a block of 16 x 2 sites of a disordered lattice. Its IDs are
 * consecutive, but those of nearby chains are unrelated, as in a melt. */
static void make_chains(melt *m, int32_t side)
{
    const cells_type real = m->b->on_gpu ? CELLS_F32 : CELLS_F64;
    const size_t count = (size_t)m->count;
    const double spacing = cbrt(1 / DENSITY), length = spacing * side;
    uint64_t seed = 1;
    int32_t *chains = shuffled(m->count / CHAIN, &seed);
    void *x = bench_host_array(count * sizeof(double[3]));
    int32_t *ids = bench_host_array(count * sizeof *ids);
    int32_t(*partners)[PARTNERS] = bench_host_array(count * sizeof *partners);
    for (int32_t i = 0; i < m->count; i++) {
        const int32_t along = i % (2 * side), ribbon = i / (2 * side), bead = i % CHAIN;
        const int32_t site[3] = {along / 2, ribbon % (side / 2) * 2 + (along + 1) / 2 % 2,
                                 ribbon / (side / 2)};
        for (int c = 0; c < 3; c++) {
            const double value = spacing * (site[c] + 0.6 * 0x1p-32 * bench_random(&seed));
            if (real == CELLS_F32)
                ((float *)x)[3 * i + c] = (float)value;
            else
                ((double *)x)[3 * i + c] = value;
        }
        ids[i] = chains[i / CHAIN] * CHAIN + bead;
        for (int k = 0; k < PARTNERS; k++) {
            const int32_t step = k < 3 ? k - 3 : k - 2;
            partners[i][k] = bead + step >= 0 && bead + step < CHAIN ? ids[i] + step : -1;
        }
    }
    const size_t vector_bytes = 3 * count * cells_type_size(real);
    m->particles = (cells_particles){
        .size = sizeof m->particles,
        .owned = m->count,
        .box = cells_periodic_box(length, length, length),
        .positions = cells_packed(bench_array(m->b, x, vector_bytes), real, 3),
        .ids = cells_packed(bench_array(m->b, ids, count * sizeof *ids), CELLS_I32, 1)};
    m->velocities = cells_packed(bench_array(m->b, x, vector_bytes), real, 3);
    m->table =
        (cells_id_table){.size = sizeof m->table,
                         .ids = cells_packed(bench_array(m->b, partners, count * sizeof *partners),
                                             CELLS_I32, PARTNERS)};
    m->table.classes = m->table.ids; /* Any integers serve. */
    m->indices = bench_array(m->b, NULL, count * sizeof *partners);
    free(partners), free(ids), free(x), free(chains);
}

static void build(void *data)
{
    melt *m = data;
    bench_check(m->b, cells_list_build(m->list, &m->particles));
}

static void find_partners(void *data)
{
    melt *m = data;
    bench_check(m->b, cells_find_partners(m->b->ctx, &m->particles, &m->table, m->indices, NULL));
}

static void find_ids(void *data)
{
    melt *m = data;
    bench_check(m->b, cells_find_ids(m->b->ctx, m->particles.ids, m->count, m->table.ids, m->count,
                                     m->indices));
}

static void reorder_ragged(void *data)
{
    melt *m = data;
    const cells_rows *rows;
    bench_check(m->b, cells_list_view(m->list, &rows));
    bench_check(m->b, cells_ragged_reorder(m->ragged, rows->order, m->count));
}

static void wrap_sheared(void *data)
{
    melt *m = data;
    const cells_shear shear = {.size = sizeof shear, .rate = 1};
    bench_check(m->b, cells_shear_wrap(m->b->ctx, &shear, &m->particles.box, m->particles.positions,
                                       m->velocities, m->count, NULL));
}

/* Gives the particles 3 to 9 values each. */
static void make_ragged(melt *m)
{
    const bench *b = m->b;
    int32_t *lengths = bench_host_array((size_t)m->count * sizeof *lengths);
    uint64_t seed = 2;
    for (int32_t i = 0; i < m->count; i++)
        lengths[i] = 3 + (int32_t)(bench_random(&seed) % 7);
    bench_check(b, cells_upload(b->ctx, m->indices, lengths, (size_t)m->count * sizeof *lengths));
    bench_check(b, cells_ragged_create(b->ctx, CELLS_I64, 1, &m->ragged));
    bench_check(b,
                cells_ragged_resize(m->ragged, cells_packed(m->indices, CELLS_I32, 1), m->count));
    free(lengths);
}

static void time_melt(const bench *b, int32_t side)
{
    melt m = {b, side * side * side, .list = NULL};
    const cells_list_options options = {.size = sizeof options,
                                        .cutoff = CUTOFF,
                                        .half = true,
                                        .layout = b->on_gpu ? CELLS_ROWS_INTERLEAVED
                                                            : CELLS_ROWS_COMPRESSED};
    const int32_t *order;
    make_chains(&m, side);
    make_ragged(&m);
    const cells_field fields[] = {m.particles.positions, m.particles.ids, m.table.ids};
    bench_check(b, cells_list_create(b->ctx, &options, &m.list));
    bench_check(b, cells_list_order(m.list, &m.particles, &order));
    bench_check(b, cells_reorder(b->ctx, order, m.count, fields, 3));

    char title[80];
    snprintf(title, sizeof title, "A melt of %d beads, beside its plain half list", m.count);
    bench_table(title);
    const double plain = bench_time(b, (bench_work){build, &m, NULL});
    const struct {
        const char *name;
        void (*run)(void *data);
    } rows[] = {{"`cells_find_partners`, 6 a bead", find_partners},
                {"`cells_find_ids`, the same", find_ids},
                {"`cells_ragged_reorder`, 6 IDs a bead", reorder_ragged},
                {"`cells_shear_wrap`", wrap_sheared},
                {"the half list with 6 special pairs a bead", build}};
    for (size_t k = 0; k < sizeof rows / sizeof *rows; k++) {
        m.particles.special = rows[k].run == build ? &m.table : NULL;
        bench_row(rows[k].name, bench_time(b, (bench_work){rows[k].run, &m, NULL}), "half list",
                  plain);
    }

    cells_list_destroy(m.list);
    cells_ragged_destroy(m.ragged);
    void *arrays[] = {fields[0].data, fields[1].data, fields[2].data, m.velocities.data, m.indices};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(b->ctx, arrays[k]);
}

void bench_molecules(const bench *b)
{
    time_melt(b, b->on_gpu ? 128 : 32);
    if (!b->on_gpu)
        time_melt(b, 96);
}
