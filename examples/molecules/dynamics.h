/* The dynamics are compiled once for each precision. */
#ifndef CELLS_MOLECULES_DYNAMICS_H
#define CELLS_MOLECULES_DYNAMICS_H

#include "examples/common/program.h"

typedef struct run {
    int64_t side;
    int steps;
    bool half;
} run;

typedef struct outcome {
    double energies[3]; /* These are the sums of the pair, bond and kinetic energies at the end. */
    int64_t rebuilds;
    double seconds;
} outcome;

/* Both are collective. */
outcome simulate_float(const program *p, run settings);
outcome simulate_double(const program *p, run settings);

#endif
