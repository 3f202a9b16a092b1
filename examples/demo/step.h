/* The physics: Lennard-Jones forces and velocity Verlet, in one pass over a full list.
 *
 * A full list lets each atom sum its own force, in the order of its row. So there are no atomics,
 * no force array and no reverse exchange, and sorted rows give the same bits on any ranks. */
#ifndef CELLS_DEMO_STEP_H
#define CELLS_DEMO_STEP_H

#include <cells/list.h>

#define CUTOFF 2.5
#define SKIN 0.3
#define TIME_STEP 0.005

#ifdef __cplusplus
extern "C" {
#endif

/* Positions and velocities are four reals each, so that one load fetches a neighbour. */
typedef struct step_job {
    cells_rows rows;
    const int32_t *order; /* the rows to do */
    int64_t count;
    const void *x;
    void *v;

    bool arriving;         /* the velocities lack the last half kick of the step before */
    void *next_x;          /* if not NULL, go on: half a kick, and a drift to here */
    double (*energies)[2]; /* otherwise stop, and write each atom's potential and total energy */
} step_job;

void step_cpu_float(const step_job *job);
void step_cpu_double(const step_job *job);

/* Enqueues the job on the default stream. Returns NULL, or the cause of a failed launch. */
const char *step_gpu(const step_job *job, cells_type real);

#ifdef __cplusplus
}
#endif
#endif
