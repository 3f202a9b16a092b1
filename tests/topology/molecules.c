/* Partners and special pairs on one rank are compared with a search of all images. */
#include "tests/support/host_rows.h"
#include "tests/support/oracle.h"
#include "tests/topology/suites.h"

#include <cells/iterator.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 80,
    WIDTH = 4 /* Particle i is related to those that are 1 and 7 places before and after it. */
};

typedef struct molecule_system {
    cells_context *ctx;
    oracle oracle;
    double x[COUNT][3];
    int64_t ids[COUNT];
    cells_particles particles;
    cells_id_table table;
    int relatives[COUNT][WIDTH];  /* These are indices, or -1. */
    int64_t places[COUNT][WIDTH]; /* Each has this place in the table. */
    int64_t entries;
} molecule_system;

static int32_t class_of(int i, int j)
{
    return (i + j) % 5 - 1;
}

/* The table has a fixed width with padding, or is ragged. */
static void make_table(molecule_system *s, uint64_t *seed)
{
    static const int steps[WIDTH] = {1, COUNT - 1, 7, COUNT - 7};
    const bool ragged = random_below(seed, 2);
    int64_t ids[COUNT * WIDTH], offsets[COUNT + 1] = {0};
    int32_t classes[COUNT * WIDTH];
    for (int i = 0; i < COUNT; i++) {
        for (int k = 0; k < WIDTH; k++) {
            const int j = (i + steps[k]) % COUNT;
            s->relatives[i][k] = (i + j) % 3 && i % 11 && j % 11 ? j : -1;
            if (ragged && s->relatives[i][k] < 0)
                continue;
            ids[s->entries] = s->relatives[i][k] < 0 ? -1 : s->ids[j];
            classes[s->entries] = class_of(i, j);
            s->places[i][k] = s->entries++;
        }
        offsets[i + 1] = s->entries;
    }
    const size_t entries = (size_t)s->entries;
    s->table = (cells_id_table){
        .size = sizeof s->table,
        .ids = cells_packed(to_backend(s->ctx, ids, entries * 8), CELLS_I64, ragged ? 1 : WIDTH),
        .offsets = ragged ? to_backend(s->ctx, offsets, sizeof offsets) : NULL,
        .classes =
            cells_packed(to_backend(s->ctx, classes, entries * 4), CELLS_I32, ragged ? 1 : WIDTH)};
}

/* The box may be flat, open, or tilted by several boxes, and the particles lie in several boxes. On
 * a grid, many images are equally near. */
static void make_system(cells_context *ctx, uint64_t *seed, molecule_system *s)
{
    *s = (molecule_system){.ctx = ctx};
    const int dimensions = random_below(seed, 4) ? 3 : 2;
    const bool on_grid = random_below(seed, 4) == 0;
    const int64_t id_step = random_below(seed, 2) ? 1 : INT64_C(1) << random_below(seed, 40);
    cells_box box = {0};
    for (int a = 0; a < dimensions; a++) {
        box.periodic[a] = random_below(seed, 5) > 0;
        box.vectors[a][a] = on_grid ? 2 : random_between(seed, 1.5, 6);
        for (int c = 0; c < a && !on_grid; c++)
            box.vectors[a][c] = random_between(seed, -2, 2) * box.vectors[c][c];
    }
    for (int i = 0; i < COUNT; i++) {
        s->ids[i] = (i * 37 % COUNT) * id_step;
        for (int a = 0; a < dimensions; a++) {
            const double f = random_between(seed, 0, box.periodic[a] ? 3 : 0.5);
            for (int c = 0; c < dimensions; c++)
                s->x[i][c] += (on_grid ? floor(4 * f) / 4 : f) * box.vectors[a][c];
        }
    }
    s->oracle = oracle_of(&box);
    s->particles = (cells_particles){
        .size = sizeof s->particles,
        .owned = COUNT,
        .box = box,
        .positions = cells_strided(to_backend(ctx, s->x, sizeof s->x), CELLS_F64, dimensions, 24),
        .ids = cells_packed(to_backend(ctx, s->ids, sizeof s->ids), CELLS_I64, 1)};
    make_table(s, seed);
}

static void free_system(molecule_system *s)
{
    const void *arrays[] = {s->particles.positions.data, s->particles.ids.data, s->table.ids.data,
                            s->table.offsets, s->table.classes.data};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(s->ctx, (void *)arrays[k]);
}

/* Finds the partners, and returns their shifts on the host. */
static int32_t *find_partners(const molecule_system *s, int32_t **indices)
{
    const size_t bytes = (size_t)s->entries * sizeof(int32_t);
    void *found, *shifts;
    assert_ok(s->ctx, cells_allocate(s->ctx, bytes, &found));
    assert_ok(s->ctx, cells_allocate(s->ctx, 3 * bytes, &shifts));
    assert_ok(s->ctx, cells_find_partners(s->ctx, &s->particles, &s->table, found, shifts));
    *indices = to_host(s->ctx, found, bytes);
    int32_t *host = to_host(s->ctx, shifts, 3 * bytes);
    cells_free(s->ctx, found);
    cells_free(s->ctx, shifts);
    return host;
}

static void both_ends_of_a_bond_find_the_same_nearest_image(void **state)
{
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        molecule_system s;
        make_system(*state, &seed, &s);
        int32_t *indices, *shifts = find_partners(&s, &indices);
        for (int i = 0; i < COUNT; i++)
            for (int k = 0; k < WIDTH; k++) {
                const int j = s.relatives[i][k];
                if (j >= 0 || !s.table.offsets)
                    assert_int_equal(indices[s.places[i][k]], j);
                if (j < 0)
                    continue;
                const int32_t *shift = &shifts[3 * s.places[i][k]],
                              *back = &shifts[3 * s.places[j][k ^ 1]];
                assert_true(squared_distance(&s.particles.box, s.x[i], s.x[j], shift) ==
                            nearest_squared(&s.oracle, s.x[i], s.x[j]));
                for (int a = 0; a < 3; a++)
                    assert_int_equal(shift[a], -back[a]);
            }
        free(indices);
        free(shifts);
        free_system(&s);
    }
}

static void a_partner_that_is_missing_or_needs_a_shift_is_named(void **state)
{
    cells_context *ctx = *state;
    const double x[3][2] = {{1, 1}, {9, 1}, {2, 1}};
    const int32_t ids[3] = {10, 11, 12}, wanted[3][3] = {{12, -1, -1}, {-1, -1, 13}, {-1, 11, -1}};
    cells_particles particles = {
        .size = sizeof particles,
        .owned = 3,
        .box = cells_periodic_box(10, 10, 0),
        .positions = cells_packed(to_backend(ctx, x, sizeof x), CELLS_F64, 2),
        .ids = cells_packed(to_backend(ctx, ids, sizeof ids), CELLS_I32, 1)};
    int32_t *table = to_backend(ctx, wanted, sizeof wanted),
            *found = to_backend(ctx, wanted, sizeof wanted);
    const char *const messages[] = {
        "",
        "particle 2, with the ID 12, has the partner 11, which is nearest through a periodic shift",
        "particle 1, with the ID 11, has the partner 13, which is not among"};
    for (int c = 0; c < 3; c++) {
        const cells_id_table column = {.size = sizeof column,
                                       .ids = cells_strided(table + c, CELLS_I32, 1, 12)};
        assert_fails(ctx, cells_find_partners(ctx, &particles, &column, found, NULL),
                     c ? CELLS_ERROR_ARGUMENT : CELLS_OK, messages[c]);
    }

    /* The IDs of a particle may lie in separate arrays. */
    assert_ok(ctx,
              cells_upload(ctx, table, (int32_t[]){12, -1, 10, 10, 11, -1}, 6 * sizeof *table));
    const cells_id_table split = {.size = sizeof split,
                                  .ids = cells_split(table, table + 3, NULL, CELLS_I32)};
    assert_ok(ctx, cells_find_partners(ctx, &particles, &split, found, NULL));
    int32_t *both = to_host(ctx, found, 6 * sizeof *both);
    assert_memory_equal(both, ((int32_t[]){2, 0, -1, 1, 0, -1}), 6 * sizeof *both);
    free(both);

    /* The caller's own ghost is a shifted copy in an open box. */
    const int32_t with_ghost[3] = {10, 11, 11}, pair[2] = {11, 10};
    assert_ok(ctx, cells_upload(ctx, particles.ids.data, with_ghost, sizeof with_ghost));
    assert_ok(ctx, cells_upload(ctx, table, pair, sizeof pair));
    particles.owned = 2;
    particles.ghosts = 1;
    particles.box = (cells_box){0};
    const cells_id_table bonds = {.size = sizeof bonds, .ids = cells_packed(table, CELLS_I32, 1)};
    assert_ok(ctx, cells_find_partners(ctx, &particles, &bonds, found, NULL));
    int32_t *host = to_host(ctx, found, sizeof pair);
    assert_true(host[0] == 2 && host[1] == 0);
    free(host);
    void *arrays[] = {particles.positions.data, particles.ids.data, table, found};
    for (int k = 0; k < 4; k++)
        cells_free(ctx, arrays[k]);
}

/* A pair is special if the table names it; with `nearest_only`, only as the partners' image. */
static bool is_special(const molecule_system *s, const int32_t *partner_shifts, int i, int j,
                       const int32_t shift[3])
{
    for (int k = 0; k < WIDTH; k++)
        if (s->relatives[i][k] == j)
            return !s->table.nearest_only ||
                   memcmp(shift, &partner_shifts[3 * s->places[i][k]], 3 * sizeof *shift) == 0;
    return false;
}

static void add_rows(const molecule_system *s, const cells_rows *rows, const int32_t *classes,
                     const cells_list_options *options, entry_set *set)
{
    cells_rows host = fetch_rows(s->ctx, rows);
    int32_t *host_classes = classes ? to_host(s->ctx, classes, (size_t)rows->entries * 4) : NULL;
    for (int i = 0; i < COUNT; i++)
        for (int32_t k = 0; k < host.counts[i]; k++) {
            const int64_t e = cells_entry(&host, i, k);
            const int32_t j = host.neighbours[e];
            assert_true(!options->sorted || k == 0 ||
                        s->ids[host.neighbours[e - host.stride]] <= s->ids[j]);
            (options->half ? add_pair : add_entry)(set, i, j, host.shifts[e]);
            if (host_classes)
                assert_int_equal(host_classes[e], class_of(i, j));
            const double squared =
                squared_distance(&s->particles.box, s->x[i], s->x[j], host.shifts[e]);
            const double *d = host.vectors ? host.vectors[e] : NULL;
            assert_true(!d || fabs(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] - squared) < 1e-12);
            assert_true(!host.distances || host.distances[e] == sqrt(squared));
        }
    free(host_classes);
    free_rows(&host);
}

static void special_pairs_leave_the_rows_for_their_own(void **state)
{
    uint64_t seed = 2;
    int64_t special_entries = 0;
    for (int round = 0; round < 32; round++) {
        molecule_system s;
        make_system(*state, &seed, &s);
        s.table.nearest_only = round & 1;
        s.particles.special = &s.table;
        const cells_list_options options = {.size = sizeof options,
                                            .cutoff = 1.7,
                                            .half = round & 2,
                                            .layout = round & 4 ? CELLS_ROWS_INTERLEAVED
                                                                : CELLS_ROWS_COMPRESSED,
                                            .sorted = round % 3 == 0,
                                            .shifts = true,
                                            .vectors = round & 8,
                                            .distances = round & 16};
        int32_t *indices, *shifts = find_partners(&s, &indices);
        entry_set expected[2] = {{0}}, found[2] = {{0}};
        for (int i = 0; i < COUNT; i++)
            for (int j = 0; j < COUNT; j++)
                for (image_walk w = walk_images(&s.oracle, s.x[i], s.x[j], 1.7); next_image(&w);)
                    if (i != j || w.squared > 0)
                        add_entry(&expected[is_special(&s, shifts, i, j, w.shift)], i, j, w.shift);

        cells_list *list;
        const cells_rows *rows, *special;
        const int32_t *classes;
        assert_ok(s.ctx, cells_list_create(s.ctx, &options, &list));
        assert_ok(s.ctx, cells_list_build(list, &s.particles));
        assert_ok(s.ctx, cells_list_build(list, &s.particles));
        assert_ok(s.ctx, cells_list_check(list));
        assert_ok(s.ctx, cells_list_view(list, &rows));
        assert_ok(s.ctx, cells_list_special_pairs(list, &special, &classes));
        add_rows(&s, rows, NULL, &options, &found[0]);
        add_rows(&s, special, classes, &options, &found[1]);
        assert_memory_equal(found, expected, sizeof found);
        special_entries += found[1].count;
        cells_list_destroy(list);
        free(indices);
        free(shifts);
        free_system(&s);
    }
    assert_true(special_entries > 1000);
}

static void uses_that_would_ignore_special_pairs_are_refused(void **state)
{
    uint64_t seed = 3;
    molecule_system s;
    make_system(*state, &seed, &s);
    cells_context *ctx = s.ctx;
    const cells_status bad = CELLS_ERROR_ARGUMENT;
    cells_list_options options = {.size = sizeof options, .cutoff = 5, .queries = true};
    cells_list *list;
    const cells_rows *rows;
    const cells_grid *grid;
    const int32_t *classes;
    assert_ok(ctx, cells_list_create(ctx, &options, &list));
    assert_ok(ctx, cells_list_build(list, &s.particles));
    assert_fails(ctx, cells_list_special_pairs(list, &rows, &classes), CELLS_ERROR_STALE,
                 "`special`");
    s.particles.special = &s.table;
    assert_fails(ctx, cells_list_enqueue(list, &s.particles), bad, "special pairs");
    assert_ok(ctx, cells_list_build(list, &s.particles));
    assert_fails(ctx, cells_list_grid(list, &grid), bad, "special pairs");
    const cells_queries subset = {
        .size = sizeof subset, .count = 1, .active = s.table.classes.data};
    assert_fails(ctx, cells_list_query(list, &subset, CELLS_ROWS_COUNTS), bad, "special pairs");
    s.table.nearest_only = true;
    assert_fails(ctx, cells_list_build(list, &s.particles), bad, "needs a list with `shifts`");
    cells_list_destroy(list);
    options.layout = CELLS_ROWS_COUNTS;
    assert_ok(ctx, cells_list_create(ctx, &options, &list));
    assert_fails(ctx, cells_list_build(list, &s.particles), bad, "special pairs");
    cells_list_destroy(list);
    free_system(&s);
}

int test_molecules(void)
{
    const struct CMUnitTest tests[] = {
        context_test(both_ends_of_a_bond_find_the_same_nearest_image),
        context_test(a_partner_that_is_missing_or_needs_a_shift_is_named),
        context_test(special_pairs_leave_the_rows_for_their_own),
        context_test(uses_that_would_ignore_special_pairs_are_refused)};
    return cmocka_run_group_tests_name("molecules", tests, NULL, NULL);
}
