/* The SPH solver, compiled once for each precision. */
#ifndef CELLS_SPH_SOLVER_H
#define CELLS_SPH_SOLVER_H

#include "examples/common/program.h"
#include "examples/sph/gas.h"

typedef struct effort {
    int64_t steps;
    int64_t queries;  /* for the particles whose smoothing lengths had not converged */
    int64_t outgrown; /* times that the smoothing lengths outgrew the halo */
} effort;

/* Advances the gas by `duration`, and replaces it by the share that this rank then owns.
 * Collective.
 */
effort solve_float(const program *p, gas *g, double duration);
effort solve_double(const program *p, gas *g, double duration);

#endif
