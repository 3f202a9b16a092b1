/* Sod's shock tube. The box is periodic, so it holds two tubes that mirror each other: dense gas
 * fills -1 < x < 0 and thin gas 0 < x < 1. Their waves have not met by SOD_TIME. */
#ifndef CELLS_SPH_SOD_H
#define CELLS_SPH_SOD_H

#include "examples/sph/gas.h"

#define SOD_TIME 0.2

typedef struct flow {
    double x, density, velocity, pressure;
} flow;

/* Share `rank` of `ranks` of two bcc lattices. The dense one has `resolution` cells in unit length,
 * which is even, and the thin one `width` cells across. `parcels` is NULL if memory is lacking. */
gas sod_start(int resolution, int width, int rank, int ranks);

/* The number of particles on all ranks. */
double sod_particles(int resolution, int width);

/* A particle's flow, mirrored into the tube -1/2 < x < 1/2. */
flow sod_measured(const parcel *particle);

/* The exact solution in that tube, at SOD_TIME. */
flow sod_exact(double x);

#endif
