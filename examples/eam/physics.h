/* These are the atoms, and the passes over them. The units are eV, angstroms, picoseconds and
 * daltons. */
#ifndef CELLS_EAM_PHYSICS_H
#define CELLS_EAM_PHYSICS_H

#include "examples/common/physics.h"

#define TIME_STEP 0.005
#define EV_PER_MASS_SPEED2 1.0364269e-4

/* A pair reads these four of an atom. They lie side by side, so a loop need not copy them. */
typedef struct site {
    double x[3];
    double slope; /* This is the embedding energy's derivative with respect to the density. */
} site;

/* For each interval up to the `last`, a spline has four coefficients for each of its functions. */
typedef struct spline {
    const double *coefficients;
    double per_unit;
    int32_t last;
} spline;

typedef struct pass_job {
    site *sites;
    double (*v)[3], (*force)[3], *density;
    double (*energies)[2]; /* A step that stops sets the potential and the kinetic energy. */
    spline embedding, for_densities, for_forces; /* The last has the density and the pair energy. */
    double mass;                                 /* It is in eV, for a speed of 1. */
    bool arriving; /* The velocities lack the last half kick of the step before. */
    bool leaving;  /* The step goes on, with half a kick and a drift. */
} pass_job;

/* A pass over so many atoms returns NULL, or the cause of a failed launch. */
typedef const char *atom_pass(const pass_job *job, int64_t count);

struct physics {
    cells_status (*add_densities)(const cells_loop *loop, const pass_job *job);
    cells_status (*add_forces)(const cells_loop *loop, const pass_job *job);
    atom_pass *embed, *move;
};

#endif
