/* A workload is a particle system on which rebuilds are timed. */
#ifndef CELLS_BENCH_WORKLOAD_H
#define CELLS_BENCH_WORKLOAD_H

#include "bench/bench.h"

/* The host holds `count` particles in `base_box`. The system is `copies[a]` periodic copies of them
 * along each box vector a. */
typedef struct workload {
    int32_t count;
    double (*x)[3];
    double *radii; /* This is NULL if the particles have none. */
    cells_box base_box;
    int copies[3];
    double
        spacing; /* Particles are about this far apart, and move a twentieth of it per rebuild. */
    double box_scale; /* The system's box is this many times as wide as the copies together. */
} workload;

/* ---- workload.c. Free each result with workload_free. */

/* Returns `copies` cubed copies of the liquid of --liquid, or else of a disordered crystal of the
 * same density. */
workload workload_liquid(const bench *b, int copies);
workload workload_read(const char *path);
workload workload_gas(int32_t count, double density);

/* Returns a Plummer sphere. By the larger of two radii, a particle has about `neighbours`. */
workload workload_plummer(int32_t count, double neighbours);
void workload_free(workload *s);

/* These return the particle count and the box of the whole system, with all its copies. */
int64_t workload_count(const workload *s);
cells_box workload_box(const workload *s);

/* Finds the position of particle i of the whole system, given the positions `x` of the first copy.
 */
void workload_position(const workload *s, double (*x)[3], int64_t i, double position[3]);

/* ---- time_rebuild.c */

typedef struct rebuild_case {
    cells_list_options options;
    cells_type real;
    bool shuffled; /* Otherwise the particles are in the cell order of an earlier build. */
    bool enqueued; /* The rebuilds use cells_list_enqueue, and do not wait. */
} rebuild_case;

typedef struct rebuild_result {
    double ms, ordering_ms;
    int64_t particles, entries;
    double list_bytes, peak_bytes;
} rebuild_result;

/* Times whole rebuilds, and fails unless the last one's counts are those of brute force. */
rebuild_result time_rebuild(const bench *b, const workload *s, rebuild_case t);

static inline double ms_per_entry(rebuild_result o)
{
    return o.ms / (double)o.entries;
}

/* ---- peers/. Each returns the milliseconds of one build on one thread, or NAN if the peer is not
 * installed. */

double lammps_time(const workload *s, double cutoff, bool half);
double vesin_time(const workload *s, double cutoff, bool half);

#endif
