/* These tests run the probe on seeded random systems that have moved since their build. It must
 * visit exactly those pairs that brute force found at the build, and that are within reach now. */
#include "tests/list/seeded.h"
#include "tests/loop/probe.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static probe *chosen_probe;

/* A trial is a list, and the particles as they are some time after its build. */
typedef struct trial {
    cells_context *ctx;
    test_system *s;
    cells_list *list;
    entries listed;
    int32_t count;
    int32_t *tags;
    double (*expected)[PROBE_SUMS];
    double totals[2];
} trial;

static bool one_in(uint64_t *seed, int n)
{
    return random_below(seed, n) == 0;
}

static double rounded(const test_system *s, double x)
{
    return s->use_floats ? as_float(x) : x;
}

static double cutoff_of(const test_system *s, int32_t i, int32_t j)
{
    const cells_list_options *o = &s->options;
    const double own = s->radii[i], other = s->radii[j];
    const double by_rule[] = {o->type_count && !s->seeks_alone
                                  ? s->type_cutoffs[s->types[i] * o->type_count + s->types[j]]
                                  : o->cutoff,
                              own, fmax(own, other), own + other};
    return by_rule[o->rule];
}

/* This is the pair test of docs/contracts.md without the skin. Volatile products are not fused. */
static bool is_within(const test_system *s, int32_t i, const entry *e, double d[3])
{
    volatile double products[3], squares[3];
    for (int c = 0; c < 3; c++) {
        for (int a = 0; a < 3; a++)
            products[a] = e->shift[a] * s->box.vectors[a][c];
        d[c] = (s->x[e->j][c] - s->x[i][c]) + ((products[0] + products[1]) + products[2]);
        squares[c] = d[c] * d[c];
    }
    const double cutoff = cutoff_of(s, i, e->j);
    return (squares[0] + squares[1]) + squares[2] < cutoff * cutoff;
}

/* Moves the particles, shifts the ghosts as a domain does, and puts some listed pairs within
 * rounding of their cutoff. No pair changes its length by more than a few skins. */
static void move(trial *t, const int32_t *active, uint64_t *seed)
{
    test_system *s = t->s;
    for (int32_t i = s->owned; i < t->count && s->has_images; i++)
        for (int c = 0; c < 3; c++) {
            for (int a = 0; a < 3; a++)
                s->x[i][c] += s->images[i].shift[a] * s->box.vectors[a][c];
            s->x[i][c] = rounded(s, s->x[i][c]);
        }
    perturb(s, *seed, s->options.skin / 4);
    bool *moved = zeroed((size_t)t->count, sizeof *moved);
    for (size_t k = 0; k < t->listed.count; k++) {
        const entry *e = &t->listed.at[k];
        const int32_t i = active ? active[e->i] : e->i;
        double d[3];
        is_within(s, i, e, d);
        const double length = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
        const double gap = cutoff_of(s, i, e->j) - length;
        if (moved[e->j] || length == 0 || fabs(gap) > s->options.skin / 4)
            continue;
        for (int c = 0; c < 3; c++)
            s->x[e->j][c] = rounded(s, s->x[e->j][c] + d[c] * gap / length);
        moved[i] = moved[e->j] = true;
    }
    free(moved);
}

static void add_side(trial *t, int32_t i, int32_t j, const double d[3], double sign)
{
    double *sums = t->expected[i];
    sums[PAIRS] += 1;
    sums[TAGS] += t->tags[j] + j;
    for (int c = 0; c < 3; c++)
        sums[D_X + c] += sign * d[c];
    sums[LARGEST_TAG] = fmax(sums[LARGEST_TAG], t->tags[j]);
}

/* Brute force has both sides of a pair of owned particles, and one side of a pair with a ghost. */
static void expect(trial *t, const int32_t *active, uint64_t *seed)
{
    const test_system *s = t->s;
    const bool half = s->options.half && !active;
    t->tags = zeroed((size_t)t->count, sizeof *t->tags);
    t->expected = zeroed((size_t)t->count, sizeof *t->expected);
    for (int32_t i = 0; i < t->count; i++)
        t->tags[i] = 1 + (int32_t)random_below(seed, 500);
    for (size_t k = 0; k < t->listed.count; k++) {
        const entry *e = &t->listed.at[k];
        const int32_t i = active ? active[e->i] : e->i;
        double d[3];
        if (!is_within(s, i, e, d))
            continue;
        const bool one_sided = half && e->j >= s->owned;
        const double weight = i >= s->owned ? 0 : one_sided ? 1 : 0.5;
        add_side(t, i, e->j, d, 1);
        if (one_sided)
            add_side(t, e->j, i, d, -1);
        t->totals[0] += weight;
        t->totals[1] += weight * (t->tags[i] + t->tags[e->j]);
    }
}

static void assert_sums(const trial *t, const void *memory)
{
    const test_system *s = t->s;
    void *found = to_host(t->ctx, memory, (size_t)t->count * PROBE_SUMS * sizeof(double));
    double size = s->options.cutoff; /* No displacement has a larger term. */
    for (size_t k = 0; k < t->listed.count; k++)
        for (int a = 0; a < 3; a++)
            for (int c = 0; c < 3; c++)
                size = fmax(size, fabs(t->listed.at[k].shift[a] * s->box.vectors[a][c]));
    for (int32_t i = 0; i < t->count; i++)
        for (int k = 0; k < PROBE_SUMS; k++) {
            const size_t at = (size_t)i * PROBE_SUMS + (size_t)k;
            const double value = s->use_floats ? ((float *)found)[at] : ((double *)found)[at];
            const double pairs = t->expected[i][PAIRS], unit = s->use_floats ? 0x1p-23 : 0x1p-52;
            const bool exact = k < D_X || k == LARGEST_TAG;
            const double error = exact ? 0 : unit * size * pairs * (16 + pairs);
            if (!(fabs(value - t->expected[i][k]) <= error))
                fail_msg("sum %d of particle %d is %g, not %g", k, i, value, t->expected[i][k]);
        }
    free(found);
}

static void assert_totals(const trial *t, const cells_loop *loop)
{
    const size_t owned = (size_t)t->s->owned;
    double *totals = loop->totals ? to_host(t->ctx, loop->totals, sizeof t->totals) : NULL;
    double *shares = loop->shares.type ? to_host(t->ctx, loop->shares.data, 16 * owned) : NULL;
    for (size_t k = 0; k < 2; k++) {
        double sum = 0;
        for (size_t i = 0; i < owned && shares; i++)
            sum += shares[2 * i + k];
        assert_true(!totals || totals[k] == t->totals[k]);
        assert_true(!shares || sum == t->totals[k]);
    }
    free(totals), free(shares);
}

static void *zeros(cells_context *ctx, size_t bytes)
{
    void *memory;
    assert_ok(ctx, cells_allocate(ctx, bytes + 1, &memory));
    assert_ok(ctx, cells_fill(ctx, memory, 0, bytes));
    return memory;
}

/* Gives the probe its table, in memory that ends with it. */
static cells_status run_probe(cells_context *ctx, const cells_loop *loop, probe_constants constants)
{
    float narrow[PROBE_TABLE];
    double wide[PROBE_TABLE];
    for (int k = 0; k < PROBE_TABLE; k++)
        wide[k] = narrow[k] = (float)k;
    void *table = loop->positions.type == CELLS_F32 ? to_backend(ctx, narrow, sizeof narrow)
                                                    : to_backend(ctx, wide, sizeof wide);
    constants.table = table;
    const cells_status status = chosen_probe(loop, &constants);
    if (status == CELLS_OK)
        assert_ok(ctx, cells_synchronize(ctx));
    cells_free(ctx, table);
    return status;
}

/* Runs the rows at once, or in two parts. A list without shifts may refuse a thin box. */
static bool run_rows(const trial *t, cells_loop loop, const probe_constants *constants,
                     uint64_t *seed)
{
    const cells_rows *rows;
    if (t->s->options.layout == CELLS_ROWS_NONE && !loop.active) {
        assert_ok(t->ctx, run_probe(t->ctx, &loop, *constants));
        return true;
    }
    assert_ok(t->ctx, cells_list_view(t->list, &rows));
    const int64_t cut = random_below(seed, rows->count + 1);
    if (one_in(seed, 2))
        loop.order = rows->order, loop.count = cut;
    const cells_status status = run_probe(t->ctx, &loop, *constants);
    if (status != CELLS_OK && !t->s->options.shifts) {
        assert_fails(t->ctx, status, CELLS_ERROR_ARGUMENT, "cannot tell a pair's image");
        return false;
    }
    assert_ok(t->ctx, status);
    if (!loop.order)
        return true;
    loop.order += cut, loop.count = rows->count - cut;
    return run_probe(t->ctx, &loop, *constants) == CELLS_OK;
}

/* Makes each tag the fourth real of its position, which the CPU then reads in place. */
static void *join_positions_and_tags(const trial *t, cells_loop *loop)
{
    const cells_type real = loop->positions.type;
    const size_t size = cells_type_size(real), reals = 4 * (size_t)t->count;
    void *host = zeroed(reals, size);
    for (size_t k = 0; k < reals; k++) {
        const size_t i = k / 4;
        const double value = k % 4 < 3 ? t->s->x[i][k % 4] : t->tags[i];
        if (real == CELLS_F32)
            ((float *)host)[k] = (float)value;
        else
            ((double *)host)[k] = value;
    }
    char *sites = to_backend(t->ctx, host, reals * size);
    free(host);
    if (sites) {
        loop->positions = cells_strided(sites, real, 3, 4 * size);
        loop->fields[0] = cells_strided(sites + 3 * size, real, 1, 4 * size);
    }
    return sites;
}

static int64_t trials, refusals;

/* `active` is NULL, or has the particles of the query whose rows the list holds. */
static void run_trial(trial *t, const int32_t *active, const int32_t *uploaded, uint64_t seed)
{
    cells_context *ctx = t->ctx;
    test_system *s = t->s;
    move(t, active, &seed);
    expect(t, active, &seed);
    const cells_particles now = upload(ctx, s);
    const cells_type real = now.positions.type;
    const size_t count = (size_t)t->count, size = cells_type_size(real);
    int32_t *tags = to_backend(ctx, t->tags, count * sizeof *tags);
    char *sums = zeros(ctx, count * PROBE_SUMS * sizeof(double));
    double *totals = zeros(ctx, (count + 1) * sizeof t->totals);

    cells_loop loop = {.size = sizeof loop,
                       .list = t->list,
                       .positions = now.positions,
                       .radii = now.radii,
                       .types = now.types,
                       .box = one_in(&seed, 2) ? &s->box : NULL,
                       .fields = {cells_packed(tags, CELLS_I32, 1)},
                       .totals = one_in(&seed, 2) ? totals : NULL,
                       .active = uploaded};
    if (one_in(&seed, 3))
        loop.shares = cells_packed(totals + 2, CELLS_F64, 2);
    if ((s->options.half && !active) || one_in(&seed, 2)) {
        loop.sums[0] = cells_strided(sums, real, 2, PROBE_SUMS * size);
        loop.sums[1] = cells_strided(sums + 2 * size, real, PROBE_SUMS - 2, PROBE_SUMS * size);
    }
    void *sites = now.positions.components == 3 && one_in(&seed, 3)
                      ? join_positions_and_tags(t, &loop)
                      : NULL;
    const cells_rows *rows;
    const bool stored = cells_list_view(t->list, &rows) == CELLS_OK;
    const probe_constants constants = {
        .neighbours = stored && one_in(&seed, 2) ? rows->neighbours : NULL, .finished = sums};
    trials++;
    if (run_rows(t, loop, &constants, &seed)) {
        assert_sums(t, sums);
        assert_totals(t, &loop);
    } else {
        refusals++;
    }
    cells_free(ctx, tags), cells_free(ctx, sums), cells_free(ctx, totals), cells_free(ctx, sites);
    free(t->tags), free(t->expected), free(t->listed.at);
    cells_list_destroy(t->list);
}

/* Half of the systems get one cutoff and no shifts, for which the loops have a faster form. */
static trial begin_trial(cells_context *ctx, test_system *s, uint64_t *seed)
{
    cells_list_options *o = &s->options;
    const cells_layout layouts[] = {CELLS_ROWS_COMPRESSED, CELLS_ROWS_INTERLEAVED, CELLS_ROWS_NONE,
                                    CELLS_ROWS_CLUSTERS};
    o->layout = layouts[random_below(seed, sizeof layouts / sizeof *layouts)];
    o->shifts = one_in(seed, 2);
    if (one_in(seed, 2)) {
        o->rule = CELLS_WITHIN_CUTOFF, o->type_count = 0, o->shifts = false;
        o->skin = o->cutoff * random_between(seed, 0, 0.2);
        s->has_images |= one_in(seed, 2);
        s->position_layout |= s->position_layout == 0;
    }
    o->half &= !o->type_count || !s->has_seeks;
    if (o->layout == CELLS_ROWS_CLUSTERS)
        o->sorted = o->shifts = o->distances = o->vectors = false;
    for (int32_t i = 0; i < s->owned && !o->shifts; i++)
        memset(s->images[i].shift, 0, sizeof s->images[i].shift);
    trial t = {.ctx = ctx, .s = s, .list = list_for(ctx, s), .count = s->owned + s->ghosts};
    const cells_particles particles = upload(ctx, s);
    assert_ok(ctx, cells_list_build(t.list, &particles));
    return t;
}

static void check_build(cells_context *ctx, test_system *s, uint64_t seed)
{
    trial t = begin_trial(ctx, s, &seed);
    t.listed = brute_force(s);
    run_trial(&t, NULL, NULL, seed);
}

static void a_loop_visits_the_listed_pairs_within_the_cutoff(void **state)
{
    trials = refusals = 0;
    for_each_system(*state, 21, 400, 150, check_build);
    assert_true(refusals <= trials / 3);
}

static void threads_share_the_rows(void **state)
{
    (void)state;
    cells_context *ctx =
        open_context(&(cells_context_options){.size = sizeof(cells_context_options), .threads = 3});
    for_each_system(ctx, 22, 8, 2600, check_build);
    close_context(ctx);
}

/* The list is far larger than the memory that the context may have. With a clump, the batches must
 * also change their size on the way. */
static void a_loop_without_rows_needs_no_memory_for_them(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        cells_context *ctx =
            open_context(&(cells_context_options){.size = sizeof(cells_context_options),
                                                  .threads = 1 + (int)seed % 2,
                                                  .memory_limit = 2 << 20});
        test_system s = fluid(seed, 1500, 4);
        s.options.layout = CELLS_ROWS_NONE, s.options.shifts = false, s.options.skin = 0.1;
        s.options.half = seed % 2, s.options.sorted = seed == 2;
        for (int32_t i = 0; i < s.owned / 3 && seed > 1; i++)
            s.x[i][2] = 9 + s.x[i][2] / 10;
        trial t = {.ctx = ctx, .s = &s, .list = list_for(ctx, &s), .count = s.owned};
        const cells_particles particles = upload(ctx, &s);
        assert_ok(ctx, cells_list_build(t.list, &particles));
        t.listed = brute_force(&s);
        assert_true(t.listed.count * sizeof(int32_t) > 3 << 19);
        run_trial(&t, NULL, NULL, seed);
        free_system(ctx, &s);
        close_context(ctx);
    }
}

static void a_loop_follows_an_inner_list_and_stops_at_a_failed_update(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(5, 400, 1.2);
    s.options.skin = 0.4, s.options.shifts = false, s.options.layout = CELLS_ROWS_INTERLEAVED;
    cells_list *outer = list_for(ctx, &s);
    cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_build(outer, &particles));
    s.options.skin = 0.1, s.options.cutoff = 1;
    trial t = {.ctx = ctx, .s = &s, .count = s.owned, .listed = brute_force(&s)};
    assert_ok(ctx, cells_list_create_inner(outer, &s.options, &t.list));
    assert_ok(ctx, cells_list_build(t.list, &particles));
    run_trial(&t, NULL, NULL, 1);

    s.x[7][0] = NAN;
    particles = upload(ctx, &s);
    double *sums = zeros(ctx, 400 * PROBE_SUMS * sizeof *sums), first;
    const cells_loop loop = {.size = sizeof loop,
                             .list = outer,
                             .positions = particles.positions,
                             .fields = {particles.radii}};
    assert_ok(ctx, cells_upload(ctx, sums, &(double){-0.0}, sizeof first));
    assert_ok(ctx, cells_list_update(outer, &particles));
    assert_ok(ctx, run_probe(ctx, &loop, (probe_constants){.finished = sums}));
    assert_ok(ctx, cells_download(ctx, &first, sums, sizeof first));
    assert_true(signbit(first)); /* Finishing an empty row would have added +0. */
    cells_free(ctx, sums);
    cells_list_destroy(outer);
    free_system(ctx, &s);
}

static void check_query(cells_context *ctx, test_system *s, uint64_t seed)
{
    s->options.queries = true;
    trial t = begin_trial(ctx, s, &seed);
    int32_t *active = zeroed((size_t)t.count, sizeof *active), count = 0;
    for (int32_t i = s->owned - 1; i >= 0; i -= 1 + (int32_t)random_below(&seed, 3)) {
        brute_row(s, count, i, s->x[i], s->radii[i], s->types[i], &t.listed);
        active[count++] = i;
    }
    int32_t *uploaded = to_backend(ctx, active, (size_t)count * sizeof *active);
    const cells_queries queries = {.size = sizeof queries, .count = count, .active = uploaded};
    if (count > 0) {
        assert_ok(ctx, cells_list_query(t.list, &queries, (cells_layout)random_below(&seed, 2)));
        run_trial(&t, active, uploaded, seed);
    } else {
        cells_list_destroy(t.list);
    }
    cells_free(ctx, uploaded), free(active);
}

static void a_loop_visits_the_rows_of_a_query(void **state)
{
    for_each_system(*state, 23, 60, 150, check_query);
}

static void a_wrong_run_is_refused(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(1, 200, 1);
    s.options.half = s.options.queries = true;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    double *sums = zeros(ctx, 200 * PROBE_SUMS * sizeof *sums);
    const probe_constants constants = {0};
    const cells_loop good = {.size = sizeof good,
                             .list = list,
                             .positions = particles.positions,
                             .fields = {particles.radii},
                             .sums = {cells_packed(sums, CELLS_F64, PROBE_SUMS)}};
    assert_fails(ctx, run_probe(ctx, &good, constants), CELLS_ERROR_STALE, "");
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_ok(ctx, run_probe(ctx, &good, constants));

    const cells_box thin = cells_periodic_box(1.5, 6, 6), slab = cells_periodic_box(6, 6, 0);
    cells_loop bad[10] = {good, good, good, good, good, good, good, good, good, good};
    bad[0].fields[1] = particles.radii;
    bad[1].sums[0].type = CELLS_F32;
    bad[2].sums[0] = (cells_field){0};
    bad[3].box = &thin;
    bad[4].box = &slab;
    bad[5].count = 3;
    bad[6].positions.components = 2;
    bad[7].shares = particles.radii;
    bad[8].active = particles.types.data;
    bad[9].rows = &(cells_rows){0};
    const char *words[] = {"has 1 reals in its fields",
                           "as CELLS_F64",
                           "needs `sums`",
                           "`shifts`",
                           "other axes",
                           "without `order`",
                           "2 components",
                           "2 totals",
                           "`active`",
                           "not those of its list"};
    for (int k = 0; k < 10; k++)
        assert_fails(ctx, run_probe(ctx, &bad[k], constants), CELLS_ERROR_ARGUMENT, words[k]);
    if (cells_context_backend(ctx) == CELLS_BACKEND_CUDA)
        assert_fails(ctx, probe_plain(&good, &constants), CELLS_ERROR_UNAVAILABLE, "nvcc");

    cells_loop stale = good;
    stale.active = particles.types.data;
    const cells_queries one = {.size = sizeof one, .count = 1, .active = stale.active};
    assert_ok(ctx, cells_list_query_separately(list, &one, CELLS_ROWS_COMPRESSED, &stale.rows));
    assert_ok(ctx, run_probe(ctx, &stale, constants));
    assert_ok(ctx, cells_list_build(list, &particles));
    assert_fails(ctx, run_probe(ctx, &stale, constants), CELLS_ERROR_STALE, "`rows`");
    cells_free(ctx, sums);
    cells_list_destroy(list);
    free_system(ctx, &s);
}

/* Every particle is within reach of all others, so a thread's clusters outgrow its buffer. */
static void long_clusters_have_all_pairs(void **state)
{
    (void)state;
    cells_context *ctx =
        open_context(&(cells_context_options){.size = sizeof(cells_context_options), .threads = 2});
    enum {
        COUNT = 4200,
        CHECKED = 100
    };
    test_system s = fluid(1, COUNT, 40);
    s.box = (cells_box){0};
    s.options.layout = CELLS_ROWS_CLUSTERS;
    cells_list *list = list_for(ctx, &s);
    const cells_particles particles = upload(ctx, &s);
    assert_ok(ctx, cells_list_build(list, &particles));
    const cells_rows *rows;
    assert_ok(ctx, cells_list_view(list, &rows));
    int32_t *order = to_host(ctx, rows->order + 2000, CHECKED * sizeof *order);
    double *sums = zeros(ctx, COUNT * PROBE_SUMS * sizeof *sums);
    const cells_loop loop = {.size = sizeof loop,
                             .list = list,
                             .positions = particles.positions,
                             .fields = {particles.types},
                             .sums = {cells_packed(sums, CELLS_F64, PROBE_SUMS)},
                             .order = rows->order + 2000,
                             .count = CHECKED};
    assert_ok(ctx, run_probe(ctx, &loop, (probe_constants){0}));
    double(*found)[PROBE_SUMS] = to_host(ctx, sums, COUNT * sizeof *found);
    for (const int32_t *i = order; i < order + CHECKED; i++)
        assert_true(found[*i][PAIRS] == COUNT - 1 &&
                    found[*i][TAGS] == COUNT * (COUNT - 1.0) / 2 - *i);
    free(found), free(order);
    cells_free(ctx, sums);
    cells_list_destroy(list);
    free_system(ctx, &s);
    close_context(ctx);
}

static void clusters_refuse_what_they_cannot_hold(void **state)
{
    cells_context *ctx = *state;
    test_system s = fluid(1, 50, 1);
    s.options.layout = CELLS_ROWS_CLUSTERS;
    s.options.shifts = s.options.queries = true;
    cells_list *list;
    assert_fails(ctx, cells_list_create(ctx, &s.options, &list), CELLS_ERROR_ARGUMENT, "shifts");
    s.options.shifts = false;
    list = list_for(ctx, &s);
    cells_particles particles = upload(ctx, &s);
    particles.ghosts = CELLS_MAX_CLUSTER_PARTICLES;
    assert_fails(ctx, cells_list_build(list, &particles), CELLS_ERROR_LIMIT, "another layout");
    particles.ghosts = 0;
    assert_ok(ctx, cells_list_build(list, &particles));
    const cells_queries all = {.size = sizeof all, .count = 50, .positions = particles.positions};
    cells_clusters view = {.size = sizeof view};
    assert_fails(ctx, cells_list_query(list, &all, CELLS_ROWS_CLUSTERS), CELLS_ERROR_ARGUMENT,
                 "cluster rows");
    assert_ok(ctx, cells_list_query(list, &all, CELLS_ROWS_COMPRESSED));
    assert_fails(ctx, cells_list_clusters(list, &view), CELLS_ERROR_ARGUMENT, "no clusters");
    cells_list_destroy(list);
    free_system(ctx, &s);
}

static void load_probe(const char *path)
{
    void *library = dlopen(path, RTLD_NOW), *found = library ? dlsym(library, "probe_plain") : NULL;
    if (!found) {
        print_error("%s\n", dlerror());
        exit(1);
    }
    memcpy((void *)&chosen_probe, (const void *)&found, sizeof chosen_probe);
}

/* The first argument names the probe, or is the path of a library that has one. */
int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    chosen_probe = strcmp(argv[1], "fast_math") == 0 ? probe_fast_math : probe_plain;
    if (strchr(argv[1], '/'))
        load_probe(argv[1]);
#ifdef CELLS_WITH_CUDA
    if (strcmp(argv[1], "nvcc") == 0)
        chosen_probe = probe_cuda;
#endif
    const struct CMUnitTest tests[] = {
        property(a_loop_visits_the_listed_pairs_within_the_cutoff),
        property(threads_share_the_rows),
        property(a_loop_visits_the_rows_of_a_query),
        cmocka_unit_test(a_loop_without_rows_needs_no_memory_for_them),
        context_test(a_loop_follows_an_inner_list_and_stops_at_a_failed_update),
        cmocka_unit_test(long_clusters_have_all_pairs),
        context_test(clusters_refuse_what_they_cannot_hold),
        context_test(a_wrong_run_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
