/* cells_demo runs Lennard-Jones molecular dynamics at constant energy, on any number of ranks.
 * `create_stepper` and `advance` are the part to copy, or for one GPU graph.c. */
#include "examples/demo/graph.h"

#include <cells/step.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A graph repays its capture if it takes so many steps between two frames. */
#define LEAST_GRAPH_STEPS 50

typedef struct settings {
    int steps, replicate, every;
    int reproducible, balance, overwrite, timings;
    char *snapshot, *restart;
} settings;

typedef struct simulation {
    program *p;
    settings settings;
    atoms atoms;
    cells_stepper *stepper;
    cells_domain *domain; /* This and the list belong to the stepper. */
    cells_list *list;
    const physics *physics;
    bool half;
    cells_step_state state;
    graph_run *graph; /* It is NULL if the stepper takes every step. */
    int64_t rebuilds;
} simulation;

/* The stepper numbers the fields in this order. */
enum {
    POSITIONS,
    VELOCITIES,
    IDS,
    NEXT_POSITIONS, /* These travel only in the first step of a restart. */
    FIELDS
};

static void describe(const atoms *a, cells_field fields[FIELDS])
{
    fields[POSITIONS] = atoms_vectors(a, a->x);
    fields[VELOCITIES] = atoms_vectors(a, a->v);
    fields[IDS] = atoms_ids(a);
    fields[NEXT_POSITIONS] = atoms_vectors(a, a->next_x);
}

static int64_t grow(void *user, int64_t needed, cells_field *fields)
{
    atoms *a = user;
    atoms_reserve(a, needed);
    describe(a, fields);
    return a->capacity;
}

static void create_stepper(simulation *s)
{
    const program *p = s->p;
    const bool sorted = s->settings.reproducible;
    s->half = !sorted && cells_context_backend(p->ctx) == CELLS_BACKEND_CPU;
    s->physics = choose_physics(p->ctx, p->real, sorted);
    const bool clusters = s->half && s->atoms.total / p->ranks <= CELLS_MAX_CLUSTER_PARTICLES / 4;
    const cells_list_options list = {.size = sizeof list,
                                     .cutoff = CUTOFF,
                                     .skin = SKIN,
                                     .layout =
                                         clusters ? CELLS_ROWS_CLUSTERS : CELLS_ROWS_COMPRESSED,
                                     .half = s->half,
                                     .sorted = sorted};
    const cells_stepper_options options = {.size = sizeof options,
                                           .capacity = s->atoms.capacity,
                                           .grow = grow,
                                           .user = &s->atoms,
                                           .balance = s->settings.balance,
                                           .balance_tolerance = 0.001};
    program_check(p, cells_stepper_create(p->ctx, MPI_COMM_WORLD, &list, &options, &s->stepper));
    program_check(p, cells_stepper_domain(s->stepper, &s->domain));
    program_check(p, cells_stepper_list(s->stepper, &s->list));

    /* The ghosts need IDs only for sorting the rows. */
    const cells_role roles[FIELDS] = {CELLS_ROLE_POSITION, CELLS_ROLE_VELOCITY,
                                      sorted ? CELLS_ROLE_ID : CELLS_ROLE_CARRIED,
                                      CELLS_ROLE_CARRIED};
    cells_field fields[FIELDS];
    describe(&s->atoms, fields);
    for (int f = 0; f < FIELDS; f++)
        program_check(
            p, cells_stepper_add_field(s->stepper, roles[f], CELLS_GHOSTS_AS_NEEDED, fields[f]));
    s->state =
        (cells_step_state){.size = sizeof s->state, .owned = s->atoms.owned, .box = s->atoms.box};
}

static void run_rows(const simulation *s, cells_loop loop, const step_job *job, int64_t first,
                     int64_t end)
{
    loop.order = s->state.order + first;
    loop.count = end - first;
    if (loop.count > 0)
        program_check(s->p, s->physics->run_pairs(&loop, job));
}

/* Brings the list and the ghosts up to date, and runs the physics: on the interior rows while the
 * messages are under way. */
static void advance(simulation *s, bool arriving, bool leaving)
{
    const program *p = s->p;
    atoms *a = &s->atoms;
    program_check(p, cells_step_begin(s->stepper, &s->state));
    a->owned = s->state.owned;
    s->rebuilds += s->state.rebuilt;

    const step_job job = {.x = a->x,
                          .force = a->force,
                          .v = a->v,
                          .arriving = arriving,
                          .next_x = !leaving  ? NULL
                                    : s->half ? a->x
                                              : a->next_x,
                          .energies = a->energies};
    cells_loop loop = {.size = sizeof loop, .list = s->list, .positions = atoms_vectors(a, a->x)};
    if (s->half) {
        loop.sums[0] = atoms_vectors(a, a->force);
        const size_t bytes = (size_t)(a->owned + s->state.ghosts) * loop.sums[0].stride;
        program_check(p, cells_fill(p->ctx, a->force, 0, bytes));
    }
    if (!leaving) {
        loop.shares = cells_strided(a->energies, CELLS_F64, 1, sizeof *a->energies);
        program_check(p,
                      cells_fill(p->ctx, a->energies, 0, (size_t)a->owned * sizeof *a->energies));
    }

    run_rows(s, loop, &job, 0, s->state.interior);
    program_check(p, cells_step_end(s->stepper));
    run_rows(s, loop, &job, s->state.interior, a->owned);
    if (s->half) {
        program_check(p, cells_halo_reverse(s->domain, loop.sums, 1));
        program_check_launch(s->physics->move_atoms(&job, a->owned));
    }
}

static void take_next_positions(simulation *s)
{
    atoms *a = &s->atoms;
    atoms_swap_positions(a);
    program_check(s->p, cells_stepper_set_field(s->stepper, POSITIONS, atoms_vectors(a, a->x)));
}

/* The progress is shown a hundred times on a terminal, in place, and otherwise ten times. */
static void show_progress(const simulation *s, int64_t before, int64_t done)
{
    const int64_t steps = s->settings.steps;
    if (s->p->rank > 0 || done * 100 / steps == before * 100 / steps)
        return;
    const bool terminal = isatty(STDERR_FILENO);
    if (terminal || done * 10 / steps > before * 10 / steps)
        fprintf(stderr, "step %" PRId64 " of %" PRId64 ", %" PRId64 " rebuilds%c", done, steps,
                s->rebuilds, terminal && done < steps ? '\r' : '\n');
}

/* Leaves to the graph the steps from `done` to the next pause, if there are enough. Returns how
 * many are done then. */
static int run_graph(simulation *s, int done)
{
    atoms *a = &s->atoms;
    const int every = s->settings.every, left = s->settings.steps - done;
    const int to_frame = every ? (int)((every - a->step % every) % every) : left;
    const int first = done, end = done + (to_frame < left ? to_frame : left);
    if (!s->graph || end - done < LEAST_GRAPH_STEPS)
        return done;
    while (done < end) {
        const int taken = (int)graph_advance(s->graph, end - done, done > first, &s->rebuilds);
        show_progress(s, done, done + taken);
        a->step += taken, done += taken;
    }
    program_check(s->p, cells_stepper_set_field(s->stepper, POSITIONS, atoms_vectors(a, a->x)));
    s->state.rebuild = true;
    return done;
}

/* Between two steps the velocities are half a kick behind, until a frame or the end needs them. */
static void run(simulation *s, cells_writer *writer)
{
    const int steps = s->settings.steps, every = s->settings.every;
    for (int done = 0;; done = run_graph(s, done + 1)) {
        const bool pause = done == steps || (every && s->atoms.step % every == 0);
        if (pause)
            advance(s, done > 0, false);
        if (pause && writer)
            write_frame(&s->atoms, s->domain, writer);
        if (done == steps)
            return;
        advance(s, done > 0 && !pause, true);
        if (!s->half) /* With a half list, the atoms have moved in place. */
            take_next_positions(s);
        s->atoms.step++;
        show_progress(s, done, done + 1);
    }
}

/* Makes the first list. A restart makes it from the positions of the run's last build, which are
 * wrapped already, and then goes on from the saved ones. */
static void set_up(simulation *s)
{
    const program *p = s->p;
    const settings *set = &s->settings;
    const char *path = set->restart ? set->restart : p->file;
    const bool resuming = path && start_file(&s->atoms, path, set->replicate, set->restart);
    if (!path)
        start_crystal(&s->atoms, set->replicate);
    create_stepper(s);

    s->state.skip_wrap = resuming;
    program_check(p, cells_step_begin(s->stepper, &s->state));
    program_check(p, cells_step_end(s->stepper));
    s->state.skip_wrap = false;
    program_check(p, cells_stepper_set_field(s->stepper, NEXT_POSITIONS, (cells_field){0}));
    if (resuming)
        take_next_positions(s);

    /* Without ghosts, a pair across a face of the box rounds otherwise than on several ranks. */
    s->atoms.owned = s->state.owned;
    if (!set->reproducible && !set->timings && set->steps > LEAST_GRAPH_STEPS)
        s->graph = graph_create(&s->atoms, s->physics);
}

static cells_writer *open_snapshot(const program *p, const settings *set)
{
    if (!set->snapshot)
        return NULL;
    cells_writer_options options = {.size = sizeof options, .comm = p->comm, .xdmf = true};
    if (set->overwrite)
        options.mode = CELLS_WRITE_REPLACE;
    else if (set->restart && program_is_same_file(p, set->restart, set->snapshot))
        options.mode = CELLS_WRITE_APPEND;
    else
        program_refuse_existing(p, set->snapshot);
    cells_writer *writer;
    program_check(p, cells_writer_open(p->ctx, set->snapshot, &options, &writer));
    return writer;
}

static program start(int argc, char **argv, settings *set)
{
    *set = (settings){.steps = 200, .replicate = 1};
    const struct poptOption options[] = {
        {"steps", 0, POPT_ARG_INT, &set->steps, 0, "default: 200", "N"},
        {"replicate", 0, POPT_ARG_INT, &set->replicate, 0, "tile the box along each axis", "K"},
        {"snapshot", 0, POPT_ARG_STRING, &set->snapshot, 0, "write the last state", "OUT.h5"},
        {"every", 0, POPT_ARG_INT, &set->every, 0, "and a frame every N steps", "N"},
        {"overwrite", 0, POPT_ARG_NONE, &set->overwrite, 0, "replace OUT.h5 if it exists", NULL},
        {"restart", 0, POPT_ARG_STRING, &set->restart, 0,
         "go on from the last frame; append to it if it is also OUT.h5", "IN.h5"},
        {"reproducible", 0, POPT_ARG_NONE, &set->reproducible, 0,
         "the same bits on any ranks and threads", NULL},
        {"balance", 0, POPT_ARG_NONE, &set->balance, 0, "move the cuts at each rebuild", NULL},
        {"timings", 0, POPT_ARG_NONE, &set->timings, 0, "report the domain's time a step", NULL},
        POPT_TABLEEND};
    const program p = program_start(argc, argv, options, "[FILE] [OPTION...]");
    if (set->steps < 0 || set->every < 0)
        program_fail("--steps and --every cannot be negative");
    if (set->every && !set->snapshot)
        program_fail("--every needs --snapshot");
    if (set->restart && p.file)
        program_fail("give a FILE or --restart, not both");
    return p;
}

int main(int argc, char **argv)
{
    simulation s = {0};
    program p = start(argc, argv, &s.settings);
    s.atoms.p = s.p = &p;
    cells_writer *writer = open_snapshot(&p, &s.settings);
    set_up(&s);

    cells_domain_stats before = {.size = sizeof before};
    program_check(&p, cells_domain_get_stats(s.domain, &before));
    const double started = program_clock(&p);
    run(&s, writer);
    const double seconds = program_clock(&p) - started;
    program_check(&p, cells_writer_close(writer));

    program_report(&p, "particles", "%" PRId64, s.atoms.total);
    program_report(&p, "ranks", "%d", p.ranks);
    program_report(&p, "backend", "%s", p.backend);
    program_report(&p, "steps", "%d", s.settings.steps);
    program_report(&p, "rebuilds", "%" PRId64, s.rebuilds);
    program_report(&p, "steps_per_second", "%.1f", s.settings.steps / seconds);
    report_state(&s.atoms, s.domain);
    if (s.settings.timings)
        report_timings(&p, s.domain, &before, s.settings.steps);

    graph_destroy(s.graph);
    cells_stepper_destroy(s.stepper);
    atoms_free(&s.atoms);
    free(s.settings.snapshot);
    free(s.settings.restart);
    return program_finish(&p);
}
