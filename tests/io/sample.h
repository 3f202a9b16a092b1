/* A sample is a made-up frame. Every value follows from a particle's number and the step, so a
 * reader can check any row by itself. tests/io/sample.py has the same formulas. */
#ifndef CELLS_TESTS_IO_SAMPLE_H
#define CELLS_TESTS_IO_SAMPLE_H

#include "tests/io/ranks.h"

/* The fields are members of a struct with gaps, as a caller might keep them. */
typedef struct particle {
    double position[3];
    int64_t id;
    float velocity[4];
    uint64_t bits;
    unsigned char tag[5];
} particle;

typedef struct sample {
    cells_frame frame; /* The frame points into this struct. */
    cells_named_field fields[3];
    cells_attribute attributes[2];
    double thermostat[3];
    int64_t seed;
    particle *particles; /* The particles are in the back end's memory. */
} sample;

/* IDs rise with the number, and pass 2^32. */
particle particle_at(int64_t number, int64_t step);

/* Deals `total` particles to the communicator unevenly and in no order; rank 1 of three or more
 * gets none. Four particles on three ranks go 3, 0, 1. */
void make_sample(cells_context *ctx, communicator comm, int64_t step, int64_t total, sample *s);
void free_sample(cells_context *ctx, sample *s);

/* Makes a sample and appends it. */
cells_status append_sample(cells_context *ctx, cells_writer *writer, int64_t step, int64_t total);

/* These open a writer on all ranks. */
cells_writer_options options_for(cells_write_mode mode);
cells_writer *open_writer(cells_context *ctx, const char *path, cells_write_mode mode,
                          int compression);

/* Writes samples of steps 0, 1, ... */
void write_frames(cells_context *ctx, const char *path, cells_write_mode mode, int frames,
                  int64_t total);

/* Fails unless this frame of the file is that sample, bit for bit and in ID order. */
void expect_sample(cells_context *ctx, communicator comm, const char *path, int64_t frame,
                   int64_t step, int64_t total);

#endif
