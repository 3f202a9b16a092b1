/* cells_demo: Lennard-Jones molecular dynamics at constant energy, on any number of ranks.
 * `rebuild` and `advance` are the part to copy. */
#include "examples/demo/atoms.h"
#include "examples/demo/step.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct settings {
    int steps, replicate, every;
    int reproducible, balance, overwrite, timings;
    char *snapshot, *restart;
} settings;

typedef struct simulation {
    program *p;
    settings settings;
    atoms atoms;
    cells_domain *domain;
    cells_list *list;
    const cells_rows *rows;
    const int32_t *order; /* of the rows: first the interior ones, which need no message */
    int64_t interior, rebuilds;
} simulation;

/* Sends the atoms to their owners, finds the ghosts, and builds the list. When `resuming`, `x` is
 * wrapped already and `next_x` travels too. */
static void rebuild(simulation *s, bool resuming)
{
    const program *p = s->p;
    atoms *a = &s->atoms;
    cells_particles mine = atoms_particles(a);
    if (!resuming)
        program_check(p, cells_wrap(p->ctx, &a->box, mine.positions, a->owned, NULL));
    if (s->settings.balance)
        program_check(p, cells_balance(s->domain, &mine, NULL, 0.001, NULL));

    int64_t owned, ghosts;
    program_check(p, cells_migrate_plan(s->domain, &mine, NULL, &owned));
    atoms_reserve(a, owned);
    const cells_field fields[] = {cells_as_position(atoms_vectors(a, a->x)), atoms_vectors(a, a->v),
                                  atoms_ids(a), atoms_vectors(a, a->next_x)};
    program_check(p, cells_migrate(s->domain, fields, resuming ? 4 : 3));
    a->owned = owned;

    mine = atoms_particles(a);
    program_check(p, cells_halo_plan(s->domain, &mine, &ghosts));
    atoms_reserve(a, owned + ghosts);
    cells_particles all = {.size = sizeof all};
    if (s->settings.reproducible) { /* the rows are sorted by ID */
        all.ids = atoms_ids(a);
        program_check(p, cells_halo_forward(s->domain, &all.ids, 1));
    }
    program_check(p, cells_domain_particles(s->domain, &all));
    program_check(p, cells_list_build(s->list, &all));
    program_check(p, cells_list_view(s->list, &s->rows));
    program_check(p, cells_halo_split(s->domain, s->rows, &s->order, &s->interior));
}

static void run_rows(const program *p, step_job job, int64_t first, int64_t end)
{
    if (first == end)
        return;
    job.order += first;
    job.count = end - first;
#ifdef CELLS_WITH_CUDA
    if (cells_context_backend(p->ctx) == CELLS_BACKEND_CUDA) {
        const char *failure = step_gpu(&job, p->real);
        if (failure)
            program_fail("cannot launch the step: %s", failure);
        return;
    }
#endif
    (p->real == CELLS_F32 ? step_cpu_float : step_cpu_double)(&job);
}

/* Refreshes the ghosts and runs the physics: on the interior while the messages are under way. */
static void advance(simulation *s, bool arriving, bool leaving)
{
    atoms *a = &s->atoms;
    const step_job job = {.rows = *s->rows,
                          .order = s->order,
                          .x = a->x,
                          .v = a->v,
                          .arriving = arriving,
                          .next_x = leaving ? a->next_x : NULL,
                          .energies = a->energies};
    const cells_field positions = cells_as_position(atoms_vectors(a, a->x));
    program_check(s->p, cells_halo_forward_begin(s->domain, &positions, 1));
    run_rows(s->p, job, 0, s->interior);
    program_check(s->p, cells_halo_forward_end(s->domain));
    run_rows(s->p, job, s->interior, a->owned);
}

/* Makes `next_x` the positions, and rebuilds if any atom has moved too far. */
static void take_next_positions(simulation *s)
{
    atoms *a = &s->atoms;
    void *old = a->x;
    a->x = a->next_x;
    a->next_x = old;
    const cells_particles mine = atoms_particles(a);
    bool stale;
    program_check(s->p, cells_domain_needs_rebuild(s->domain, &mine, &stale));
    if (stale)
        rebuild(s, false);
    s->rebuilds += stale;
}

/* A hundred times on a terminal, in place; otherwise ten times. */
static void show_progress(const simulation *s, int64_t done)
{
    const int64_t steps = s->settings.steps;
    if (s->p->rank > 0 || done * 100 / steps == (done - 1) * 100 / steps)
        return;
    const bool terminal = isatty(STDERR_FILENO);
    if (terminal || done * 10 / steps > (done - 1) * 10 / steps)
        fprintf(stderr, "step %" PRId64 " of %" PRId64 ", %" PRId64 " rebuilds%c", done, steps,
                s->rebuilds, terminal && done < steps ? '\r' : '\n');
}

/* Between two steps the velocities are half a kick behind, until a frame or the end needs them. */
static void run(simulation *s, cells_writer *writer)
{
    const int steps = s->settings.steps, every = s->settings.every;
    for (int done = 0;; done++) {
        const bool pause = done == steps || (every && s->atoms.step % every == 0);
        if (pause)
            advance(s, done > 0, false);
        if (pause && writer)
            write_frame(&s->atoms, s->domain, writer);
        if (done == steps)
            return;
        advance(s, done > 0 && !pause, true);
        take_next_positions(s);
        s->atoms.step++;
        show_progress(s, done + 1);
    }
}

static void set_up(simulation *s)
{
    const program *p = s->p;
    const settings *set = &s->settings;
    const bool on_gpu = cells_context_backend(p->ctx) == CELLS_BACKEND_CUDA;
    const cells_domain_options halo = {.size = sizeof halo, .cutoff = CUTOFF, .skin = SKIN};
    const cells_list_options list = {.size = sizeof list,
                                     .cutoff = CUTOFF,
                                     .skin = SKIN,
                                     .layout =
                                         on_gpu ? CELLS_ROWS_INTERLEAVED : CELLS_ROWS_COMPRESSED,
                                     .sorted = set->reproducible};
    program_check(p, cells_domain_create(p->ctx, MPI_COMM_WORLD, &halo, &s->domain));
    program_check(p, cells_list_create(p->ctx, &list, &s->list));

    const char *path = set->restart ? set->restart : p->file;
    const bool resuming = path && start_file(&s->atoms, path, set->replicate, set->restart);
    if (!path)
        start_crystal(&s->atoms, set->replicate);
    rebuild(s, resuming);
    if (resuming)
        take_next_positions(s);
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

    cells_list_destroy(s.list);
    cells_domain_destroy(s.domain);
    atoms_free(&s.atoms);
    free(s.settings.snapshot);
    free(s.settings.restart);
    return program_finish(&p);
}
