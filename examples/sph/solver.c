/* The main loop, and all that it asks of the library. `find_densities` is the part to copy. */
#include "examples/sph/solver.h"
#include "examples/sph/physics.h"

#include <cells/domain.h>

#include <stdlib.h>
#include <string.h>

#define MOST_ITERATIONS 50
#define REAL_TYPE (sizeof(real) == sizeof(float) ? CELLS_F32 : CELLS_F64)

/* Views a member of each particle as `components` of `type`, or as bytes. */
#define MEMBER(s, name, type, components) \
    cells_strided(&(s)->particles->name, type, components, sizeof(particle))
#define BYTES(s, name) MEMBER(s, name, CELLS_BYTE, sizeof(s)->particles->name)

typedef struct solver {
    const program *p;
    const gas *gas;
    cells_domain *domain;
    cells_list *list;
    cells_layout layout;
    int64_t owned, room;
    particle *particles; /* the owned ones, then the ghosts */
    int32_t *active[2];  /* one iteration reads the first, and writes the second */
    real *active_radii;
    tally *totals;
    effort effort;
} solver;

static void *regrown(const solver *s, void *old, size_t entry)
{
    void *array = program_allocate(s->p, s->room, entry);
    if (old)
        program_check(s->p, cells_copy(s->p->ctx, array, old, (size_t)s->owned * entry));
    cells_free(s->p->ctx, old);
    return array;
}

static void reserve(solver *s, int64_t count)
{
    if (count < s->room)
        return;
    s->room = count + count / 8 + 1;
    s->particles = regrown(s, s->particles, sizeof(particle));
    s->active[0] = regrown(s, s->active[0], sizeof(int32_t));
    s->active[1] = regrown(s, s->active[1], sizeof(int32_t));
    s->active_radii = regrown(s, s->active_radii, sizeof(real));
}

static cells_particles mine(const solver *s)
{
    return (cells_particles){.size = sizeof(cells_particles),
                             .owned = s->owned,
                             .box = s->gas->box,
                             .positions = MEMBER(s, x, REAL_TYPE, 3),
                             .radii = MEMBER(s, now.radius, REAL_TYPE, 1)};
}

static void launch(const program *p, const pass_job *job)
{
#ifdef CELLS_WITH_CUDA
    if (cells_context_backend(p->ctx) == CELLS_BACKEND_CUDA) {
        const char *failure = PASS_GPU(job);
        if (failure)
            program_fail("cannot launch a pass: %s", failure);
        return;
    }
#endif
    (void)p;
#pragma omp parallel for
    for (int64_t t = 0; t < job->count; t++)
        run_item(job, t);
}

/* Runs a drift over the owned particles, or another pass over the list's present rows. */
static tally run_pass(const solver *s, pass_job job)
{
    const program *p = s->p;
    job.count = s->owned;
    if (job.kind != PASS_DRIFT) {
        const cells_rows *rows;
        program_check(p, cells_list_view(s->list, &rows));
        job.rows = *rows;
        job.count = rows->count;
    }
    job.particles = s->particles;
    job.mass = (real)s->gas->mass;
    job.totals = s->totals;
    tally totals;
    program_check(p, cells_fill(p->ctx, s->totals, 0, sizeof totals));
    launch(p, &job);
    program_check(p, cells_download(p->ctx, &totals, s->totals, sizeof totals));
    return totals;
}

static void migrate(solver *s)
{
    const program *p = s->p;
    const cells_particles before = mine(s);
    int64_t owned;
    program_check(p, cells_wrap(p->ctx, &before.box, before.positions, before.owned, NULL));
    program_check(p, cells_balance(s->domain, &before, NULL, 0.05, NULL));
    program_check(p, cells_migrate_plan(s->domain, &before, NULL, &owned));
    reserve(s, owned);
    const cells_field fields[] = {cells_as_position(mine(s).positions), BYTES(s, id), BYTES(s, now),
                                  BYTES(s, leap)};
    program_check(p, cells_migrate(s->domain, fields, 4));
    s->owned = owned;
}

static void plan_halo(solver *s)
{
    const cells_particles owned = mine(s);
    int64_t ghosts;
    program_check(s->p, cells_halo_plan(s->domain, &owned, &ghosts));
    reserve(s, s->owned + ghosts);
}

/* Refreshes the ghosts, and lists the pairs within the larger of their present radii. */
static void build_list(const solver *s)
{
    const cells_field fields[] = {BYTES(s, id), BYTES(s, now)};
    program_check(s->p, cells_halo_forward(s->domain, fields, 2));
    cells_particles all = {.size = sizeof all, .ids = MEMBER(s, id, CELLS_I64, 1)};
    program_check(s->p, cells_domain_particles(s->domain, &all));
    all.radii = mine(s).radii;
    program_check(s->p, cells_list_build(s->list, &all));
}

/* Iterates each radius until it holds the right mass. After the first pass, only the particles that
 * have not converged get rows, among the particles as they were binned. */
static void find_densities(solver *s)
{
    const program *p = s->p;
    plan_halo(s);
    build_list(s);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        const tally totals = run_pass(s, (pass_job){.kind = PASS_DENSITY,
                                                    .active = iteration ? s->active[0] : NULL,
                                                    .next_active = s->active[1],
                                                    .next_radii = s->active_radii});
        if (program_greatest(totals.unconverged) == 0)
            return;
        int32_t *spare = s->active[0];
        s->active[0] = s->active[1];
        s->active[1] = spare;

        const cells_particles grown = mine(s);
        bool outgrown;
        program_check(p, cells_halo_outgrown(s->domain, &grown, &outgrown));
        if (outgrown) { /* no particle migrates, so the indices hold */
            plan_halo(s);
            build_list(s);
        }
        const cells_queries queries = {.size = sizeof queries,
                                       .count = totals.unconverged,
                                       .active = s->active[0],
                                       .radii = cells_packed(s->active_radii, REAL_TYPE, 1)};
        program_check(p, cells_list_query(s->list, &queries, s->layout));
        s->effort.outgrown += outgrown;
        s->effort.queries++;
    }
    program_fail("the smoothing lengths have not converged in %d iterations", MOST_ITERATIONS);
}

/* Returns the longest stable step. */
static double find_forces(const solver *s)
{
    build_list(s);
    const tally totals = run_pass(s, (pass_job){.kind = PASS_FORCE});
    float rate;
    memcpy(&rate, &totals.fastest, sizeof rate);
    return COURANT / program_greatest(rate);
}

static void *host_array(int64_t count, size_t entry)
{
    void *array = calloc((size_t)count + 1, entry);
    if (!array)
        program_fail("out of memory for %lld particles", (long long)count);
    return array;
}

static void upload(solver *s, const gas *g)
{
    particle *host = host_array(g->count, sizeof *host);
    for (int64_t i = 0; i < g->count; i++) {
        const parcel *from = &g->parcels[i];
        host[i].id = from->id;
        for (int c = 0; c < 3; c++) {
            host[i].x[c] = (real)from->x[c];
            host[i].now.v[c] = host[i].leap.v[c] = (real)from->v[c];
        }
        host[i].now.energy = host[i].leap.energy = (real)from->energy;
        host[i].now.radius = (real)cbrt(NEIGHBOURS * 3 / (4 * M_PI) * g->mass / from->density);
    }
    reserve(s, g->count);
    s->owned = g->count;
    program_check(s->p,
                  cells_upload(s->p->ctx, s->particles, host, (size_t)s->owned * sizeof *host));
    free(host);
}

static void download(const solver *s, gas *g)
{
    particle *host = host_array(s->owned, sizeof *host);
    program_check(s->p,
                  cells_download(s->p->ctx, host, s->particles, (size_t)s->owned * sizeof *host));
    free(g->parcels);
    g->parcels = host_array(s->owned, sizeof *g->parcels);
    g->count = s->owned;
    for (int64_t i = 0; i < g->count; i++) {
        const real *x = host[i].x, *v = host[i].now.v;
        g->parcels[i] = (parcel){host[i].id,
                                 {x[0], x[1], x[2]},
                                 {v[0], v[1], v[2]},
                                 host[i].now.density,
                                 host[i].now.energy};
    }
    free(host);
}

static solver start(const program *p, const gas *g)
{
    const bool on_gpu = cells_context_backend(p->ctx) == CELLS_BACKEND_CUDA;
    solver s = {.p = p,
                .gas = g,
                .layout = on_gpu ? CELLS_ROWS_INTERLEAVED : CELLS_ROWS_COMPRESSED,
                .totals = program_allocate(p, 1, sizeof(tally))};
    const cells_domain_options halo = {
        .size = sizeof halo, .rule = CELLS_WITHIN_LARGER_RADIUS, .radius_margin = 0.1};
    const cells_list_options list = {.size = sizeof list,
                                     .rule = CELLS_WITHIN_LARGER_RADIUS,
                                     .layout = s.layout,
                                     .sorted = true,
                                     .vectors = true,
                                     .queries = true};
    program_check(p, cells_domain_create(p->ctx, MPI_COMM_WORLD, &halo, &s.domain));
    program_check(p, cells_list_create(p->ctx, &list, &s.list));
    upload(&s, g);
    return s;
}

static void finish(solver *s)
{
    cells_list_destroy(s->list);
    cells_domain_destroy(s->domain);
    void *arrays[] = {s->particles, s->active[0], s->active[1], s->active_radii, s->totals};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(s->p->ctx, arrays[k]);
}

effort SOLVE(const program *p, gas *g, double duration)
{
    solver s = start(p, g);
    double step = 0;
    for (double left = duration;; left -= step, s.effort.steps++) {
        migrate(&s);
        find_densities(&s);
        const double last_step = step;
        step = fmin(find_forces(&s), left); /* at the end 0, which completes the last kick */
        run_pass(&s,
                 (pass_job){.kind = PASS_DRIFT, .last_step = (real)last_step, .step = (real)step});
        if (left == 0)
            break;
    }
    download(&s, g);
    finish(&s);
    return s.effort;
}
