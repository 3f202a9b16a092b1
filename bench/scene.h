/* The particle systems that rebuilds are timed on, and the timing. */
#ifndef CELLS_BENCH_SCENE_H
#define CELLS_BENCH_SCENE_H

#include "bench/bench.h"

/* One tile of particles on the host, and how often it is repeated along each box vector. */
typedef struct scene {
    int32_t count;
    double (*x)[3];
    double *radii; /* or NULL */
    cells_box tile;
    int tiles[3];
    double spacing;   /* between neighbours; from one rebuild to the next they move a twentieth */
    double box_scale; /* the box is this many times the tiles */
} scene;

/* ---- scene.c. Each is for scene_free. */

/* The liquid of --liquid, or else a disordered crystal of its density, `tiles` times a side. */
scene scene_liquid(const bench *b, int tiles);
scene scene_read(const char *path);
scene scene_gas(int32_t count, double density);
/* A Plummer sphere. Its radii give about `neighbours` within the larger of two. */
scene scene_plummer(int32_t count, double neighbours);
void scene_free(scene *s);

int64_t scene_count(const scene *s);
cells_box scene_box(const scene *s);

/* Where particle i is, given the positions `x` of the first tile. */
void scene_position(const scene *s, double (*x)[3], int64_t i, double position[3]);

/* ---- trial.c */

typedef struct trial {
    cells_list_options options;
    cells_type real;
    bool shuffled; /* otherwise in the cell order of the rebuild before */
    bool enqueued; /* without waiting */
} trial;

typedef struct outcome {
    double ms, ordering_ms;
    int64_t particles, entries;
    double list_bytes, peak_bytes;
} outcome;

/* Times whole rebuilds, and fails unless the last one's counts are those of brute force. */
outcome scene_time(const bench *b, const scene *s, trial t);

static inline double per_entry(outcome o)
{
    return o.ms / (double)o.entries;
}

/* ---- peers/. The milliseconds of one build on one thread, or NAN if it is not installed. */

double lammps_time(const scene *s, double cutoff, bool half);
double vesin_time(const scene *s, double cutoff, bool half);

#endif
