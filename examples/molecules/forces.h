/* The physics serves both back ends and any REAL. Beads are joined by harmonic bonds, and attract
 * and repel each other by the Lennard-Jones potential. That is off between beads one or two bonds
 * apart, and halved between those three apart. The integrator is velocity Verlet. */
#ifndef CELLS_MOLECULES_FORCES_H
#define CELLS_MOLECULES_FORCES_H

#include <cells/list.h>

#include <math.h>

#define CUTOFF 2.5
#define SKIN 0.3
#define TIME_STEP 0.004
#define BOND_LENGTH 1.0
#define BOND_STIFFNESS 100.0 /* The energy is this times the square of the extension. */
#define LONGEST_BOND 1.5     /* That would take 25 times the thermal energy. */
#define SCALE_1_4 0.5

#ifdef __cplusplus
extern "C" {
#endif

typedef REAL real;

typedef struct bead {
    int64_t id;
    real x[3], v[3], force[3];
    double energies[3];
} bead;

typedef enum pass {
    PASS_DRIFT, /* This is half a kick, and the move to the next position. */
    PASS_CLEAR, /* This zeroes the forces, on the ghosts too. */
    PASS_FORCE,
    PASS_KICK
} pass;

typedef struct pass_job {
    pass kind;
    int64_t count;
    bead *beads;
    real step;
    bool half;

    cells_rows rows, special;
    const int32_t *classes; /* A special pair is so many bonds apart. */
    const int64_t *bond_offsets;
    const int32_t *partners;
} pass_job;

/* With a half list, other threads add to the same force. */
CELLS_INLINE void add_force(const pass_job *job, real *force, real term)
{
    if (!job->half) {
        *force += term;
        return;
    }
#ifdef __CUDA_ARCH__
    atomicAdd(force, term);
#else
#ifdef _OPENMP
#pragma omp atomic
#endif
    *force += term;
#endif
}

/* The ghosts are shifted, so a displacement never involves the box. Returns its squared length. */
CELLS_INLINE real displacement(const bead *from, const bead *to, real d[3])
{
    for (int c = 0; c < 3; c++)
        d[c] = to->x[c] - from->x[c];
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/* Adds the force of bead j on bead i to `force`, and returns i's share of their energy. */
CELLS_INLINE real add_pair(const pass_job *job, int32_t i, int32_t j, real scale, real force[3])
{
    real d[3];
    const real squared = displacement(&job->beads[i], &job->beads[j], d);
    if (squared >= (real)(CUTOFF * CUTOFF))
        return 0;
    const real s6 = 1 / (squared * squared * squared);
    const real pull = scale * 24 * s6 * (1 - 2 * s6) / squared;
    for (int c = 0; c < 3; c++) {
        force[c] += pull * d[c];
        if (job->half)
            add_force(job, &job->beads[j].force[c], -pull * d[c]);
    }
    return scale * (real)(job->half ? 4 : 2) * s6 * (s6 - 1);
}

CELLS_INLINE void find_force(const pass_job *job, int32_t i)
{
    bead *own = &job->beads[i];
    real force[3] = {0, 0, 0}, pair_energy = 0, bond_energy = 0;
    for (int32_t k = 0; k < job->rows.counts[i]; k++)
        pair_energy += add_pair(job, i, cells_neighbour(&job->rows, i, k), 1, force);
    for (int32_t k = 0; k < job->special.counts[i]; k++)
        if (job->classes[cells_entry(&job->special, i, k)] == 3)
            pair_energy +=
                add_pair(job, i, cells_neighbour(&job->special, i, k), (real)SCALE_1_4, force);

    /* Each bead holds all its bonds, and so sums its own force, even with a half list. */
    for (int64_t b = job->bond_offsets[i]; b < job->bond_offsets[i + 1]; b++) {
        real d[3];
        const real length = (real)sqrt(displacement(own, &job->beads[job->partners[b]], d));
        const real extension = length - (real)BOND_LENGTH;
        for (int c = 0; c < 3; c++)
            force[c] += (real)(2 * BOND_STIFFNESS) * extension * d[c] / length;
        bond_energy += (real)(BOND_STIFFNESS / 2) * extension * extension;
    }
    for (int c = 0; c < 3; c++)
        add_force(job, &own->force[c], force[c]);
    own->energies[0] = pair_energy;
    own->energies[1] = bond_energy;
}

CELLS_INLINE void run_item(const pass_job *job, int64_t t)
{
    if (job->kind == PASS_FORCE) {
        find_force(job, job->rows.order[t]);
        return;
    }
    bead *b = &job->beads[t];
    for (int c = 0; c < 3; c++) {
        if (job->kind == PASS_CLEAR)
            b->force[c] = 0;
        else
            b->v[c] += job->step / 2 * b->force[c];
        if (job->kind == PASS_DRIFT)
            b->x[c] += job->step * b->v[c];
    }
    if (job->kind == PASS_KICK)
        b->energies[2] = (b->v[0] * b->v[0] + b->v[1] * b->v[1] + b->v[2] * b->v[2]) / 2;
}

/* Enqueues a pass on the default stream. Returns NULL, or the cause of a failed launch. */
const char *PASS_GPU(const pass_job *job);

#ifdef __cplusplus
}
#endif
#endif
