/* cells_eam heats an fcc metal with a tabulated embedded-atom potential, at constant energy and on
 * any number of ranks. `advance` is the part to copy. */
#include "examples/common/program.h"
#include "examples/eam/physics.h"
#include "examples/eam/potential.h"

#include <cells/step.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SKIN 0.6
#define FASTEST_START 6.5 /* Copper then starts at about 1,600 K, and settles at half of that. */

#define SITE(s, name, components) \
    cells_strided(&(s)->job.sites->name, CELLS_F64, components, sizeof(site))

typedef struct simulation {
    const program *p;
    const physics *physics;
    cells_stepper *stepper;
    cells_domain *domain; /* This and the list belong to the stepper. */
    cells_list *list;
    cells_step_state state;
    bool half;
    pass_job job;
} simulation;

/* With a half list, the ghosts hand their sums to their owners after each pass over the pairs. */
static void advance(simulation *s, bool arriving, bool leaving)
{
    const program *p = s->p;
    program_check(p, cells_step(s->stepper, &s->state));
    s->job.arriving = arriving, s->job.leaving = leaving;
    const size_t summed = (size_t)(s->state.owned + (s->half ? s->state.ghosts : 0));
    program_check(p, cells_fill(p->ctx, s->job.density, 0, summed * sizeof *s->job.density));
    program_check(p, cells_fill(p->ctx, s->job.force, 0, summed * sizeof *s->job.force));

    cells_loop loop = {.size = sizeof loop,
                       .list = s->list,
                       .positions = SITE(s, x, 3),
                       .sums = {cells_packed(s->job.density, CELLS_F64, 1)}};
    program_check(p, s->physics->add_densities(&loop, &s->job));
    if (s->half)
        program_check(p, cells_halo_reverse(s->domain, loop.sums, 1));
    program_check_launch(s->physics->embed(&s->job, s->state.owned));

    loop.fields[0] = SITE(s, slope, 1);
    loop.sums[0] = cells_packed(s->job.force, CELLS_F64, 3);
    if (!leaving)
        loop.shares = cells_strided(s->job.energies, CELLS_F64, 1, sizeof *s->job.energies);
    program_check(p, cells_halo_forward(s->domain, loop.fields, 1));
    program_check(p, s->physics->add_forces(&loop, &s->job));
    if (s->half)
        program_check(p, cells_halo_reverse(s->domain, loop.sums, 1));
    program_check_launch(s->physics->move(&s->job, s->state.owned));
}

static int64_t grow(void *user, int64_t needed, cells_field *fields)
{
    simulation *s = user;
    const int64_t capacity = needed + needed / 8 + 1;
    pass_job *job = &s->job;
    job->sites = program_grow(s->p, job->sites, s->state.owned, capacity, sizeof *job->sites);
    job->v = program_grow(s->p, job->v, s->state.owned, capacity, sizeof *job->v);
    job->force = program_grow(s->p, job->force, 0, capacity, sizeof *job->force);
    job->density = program_grow(s->p, job->density, 0, capacity, sizeof *job->density);
    job->energies = program_grow(s->p, job->energies, 0, capacity, sizeof *job->energies);
    fields[0] = SITE(s, x, 3);
    fields[1] = cells_packed(job->v, CELLS_F64, 3);
    return capacity;
}

/* A half list suits a CPU. A GPU would need atomics for it. */
static void create_stepper(simulation *s, double cutoff)
{
    const program *p = s->p;
    s->half = cells_context_backend(p->ctx) == CELLS_BACKEND_CPU;
    const cells_list_options list = {
        .size = sizeof list, .cutoff = cutoff, .skin = SKIN, .half = s->half};
    const cells_stepper_options options = {.size = sizeof options, .grow = grow, .user = s};
    const cells_field none = cells_packed(NULL, CELLS_F64, 3);
    const cells_ghost_update update = CELLS_GHOSTS_AS_NEEDED;
    program_check(p, cells_stepper_create(p->ctx, MPI_COMM_WORLD, &list, &options, &s->stepper));
    program_check(p, cells_stepper_add_field(s->stepper, CELLS_ROLE_POSITION, update, none));
    program_check(p, cells_stepper_add_field(s->stepper, CELLS_ROLE_VELOCITY, update, none));
    program_check(p, cells_stepper_domain(s->stepper, &s->domain));
    program_check(p, cells_stepper_list(s->stepper, &s->list));
}

static void *host_array(int64_t count, size_t entry)
{
    void *array = calloc((size_t)count + 1, entry);
    if (!array)
        program_fail("out of memory for %" PRId64 " entries", count);
    return array;
}

/* Each rank makes a range of the atoms, and the first step sends them to their owners. A velocity
 * looks random, but follows from the position, so that another program can start alike. */
static void make_crystal(simulation *s, int64_t cells, double side)
{
    const program *p = s->p;
    const int64_t total = 4 * cells * cells * cells, first = total / p->ranks * p->rank;
    const int64_t count = p->rank + 1 < p->ranks ? total / p->ranks : total - first;
    site *sites = host_array(count, sizeof *sites);
    double(*v)[3] = host_array(count, sizeof *v);
    for (int64_t i = 0; i < count; i++) {
        const int64_t basis = (first + i) % 4, cell = (first + i) / 4;
        const int64_t corner[3] = {cell % cells, cell / cells % cells, cell / cells / cells};
        double *x = sites[i].x;
        for (int c = 0; c < 3; c++)
            x[c] = side * ((double)corner[c] + (basis > 0 && basis != c + 1 ? 0.5 : 0));
        for (int c = 0; c < 3; c++)
            v[i][c] =
                FASTEST_START * sin((c + 1) * (x[0] * x[0] + 3 * x[1] * x[1] + 7 * x[2] * x[2]));
    }
    const double length = side * (double)cells;
    s->state = (cells_step_state){.size = sizeof s->state,
                                  .box = cells_periodic_box(length, length, length)};
    program_check(p, cells_stepper_reserve(s->stepper, count + 1));
    program_check(p, cells_upload(p->ctx, s->job.sites, sites, (size_t)count * sizeof *sites));
    program_check(p, cells_upload(p->ctx, s->job.v, v, (size_t)count * sizeof *v));
    s->state.owned = count;
    free(sites);
    free(v);
}

/* The tables must have the same points. */
static spline upload_spline(const program *p, const table *tables, int count)
{
    const int32_t intervals = tables->count - 1, cubics = intervals * count;
    double(*host)[4] = host_array(cubics, sizeof *host);
    for (int32_t k = 0; k < cubics; k++)
        fit_cubic(&tables[k % count], k / count, host[k]);
    double *coefficients = program_allocate(p, cubics, sizeof *host);
    program_check(p, cells_upload(p->ctx, coefficients, host, (size_t)cubics * sizeof *host));
    free(host);
    return (spline){coefficients, 1 / tables->spacing, intervals - 1};
}

static void run(simulation *s, int steps, int64_t total)
{
    const program *p = s->p;
    int64_t rebuilds = 0;
    advance(s, false, steps > 0);
    double seconds = -program_clock(p), energies[2];
    for (int step = 1; step <= steps; step++) {
        advance(s, true, step < steps);
        rebuilds += s->state.rebuilt;
    }
    seconds += program_clock(p);
    program_check(p, cells_domain_sum(s->domain, cells_packed(s->job.energies, CELLS_F64, 2),
                                      s->state.owned, energies));

    program_report(p, "particles", "%" PRId64, total);
    program_report(p, "ranks", "%d", p->ranks);
    program_report(p, "backend", "%s", p->backend);
    program_report(p, "steps", "%d", steps);
    program_report(p, "rebuilds", "%" PRId64, rebuilds);
    program_report(p, "steps_per_second", "%.1f", steps / seconds);
    program_report(p, "potential_energy", "%.12f", energies[0] / (double)total);
    program_report(p, "kinetic_energy", "%.12f", energies[1] / (double)total);
}

int main(int argc, char **argv)
{
    int steps = 100, cells = 20;
    char *written = NULL;
    const struct poptOption options[] = {
        {"steps", 0, POPT_ARG_INT, &steps, 0, "default: 100", "N"},
        {"cells", 0, POPT_ARG_INT, &cells, 0, "K cubed unit cells of 4 atoms; default: 20", "K"},
        {"write-potential", 0, POPT_ARG_STRING, &written, 0,
         "write the setfl FILE, or without one the built-in copper, for the element X", "OUT"},
        POPT_TABLEEND};
    program p = program_start(argc, argv, options, "[FILE] [OPTION...]");
    simulation s = {.p = &p, .physics = choose_physics(p.ctx, p.real, false)};
    if (!s.physics)
        program_fail("cells_eam has only --precision f64");
    if (steps < 0)
        program_fail("--steps cannot be negative");
    if (cells < 1 || 4 * pow(cells, 3) / p.ranks > CELLS_MAX_PARTICLES)
        program_fail("--cells is %d; give at least 1, and at most %d atoms a rank", cells,
                     CELLS_MAX_PARTICLES);

    potential u = p.file ? read_potential(p.file) : copper();
    if (written && p.rank == 0)
        write_potential(&u, written);
    s.job = (pass_job){.embedding = upload_spline(&p, &u.embedding, 1),
                       .for_densities = upload_spline(&p, &u.density, 1),
                       .for_forces = upload_spline(&p, (table[]){u.density, u.pair}, 2),
                       .mass = u.mass * EV_PER_MASS_SPEED2};
    create_stepper(&s, u.cutoff);
    make_crystal(&s, cells, u.lattice_constant);
    run(&s, steps, (int64_t)4 * cells * cells * cells);

    cells_stepper_destroy(s.stepper);
    const void *arrays[] = {s.job.sites,
                            s.job.v,
                            s.job.force,
                            s.job.density,
                            s.job.energies,
                            s.job.embedding.coefficients,
                            s.job.for_densities.coefficients,
                            s.job.for_forces.coefficients};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(p.ctx, (void *)arrays[k]);
    free_potential(&u);
    free(written);
    return program_finish(&p);
}
