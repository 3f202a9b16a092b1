/* A program's input: one frame of a file, shared among the ranks and tiled along its periodic axes.
 * Each rank gets every tile's copy of its share of the rows, wherever in the box they lie. All of
 * these calls are collective, and end the program on an error. */
#ifndef CELLS_EXAMPLES_INPUT_H
#define CELLS_EXAMPLES_INPUT_H

#include "examples/common/program.h"

#include <cells/io.h>

typedef struct input {
    cells_box box;        /* of all the tiles together */
    int64_t count, total; /* particles on this rank and on all, with the tiles */

    cells_frame_info frame; /* as the file has it: the step, the time, the dimensions */
    cells_reader *reader;   /* for cells_reader_has; it reads into host memory */

    program host; /* the program, with a context on the CPU */
    cells_context *ctx;
    const char *path;
    int tiles[3];
} input;

/* Opens a frame, which may be CELLS_LAST_FRAME, with `replicate` tiles along each periodic axis. */
input input_open(const program *p, const char *path, int64_t frame, int replicate);

/* The user may override what a file says. A member that is NULL overrides nothing. */
typedef struct input_overrides {
    const char *const *groups; /* The names end with a NULL. */
    const cells_box *box;
    const bool *periodic; /* These three flags win over those of any box. */
} input_overrides;

input input_open_with(const program *p, const char *path, int64_t frame, int replicate,
                      const input_overrides *overrides);

/* Reads a field into `to`: `count` entries of back-end memory, made with cells_packed. A field that
 * is marked with cells_as_position is shifted to its tile, and never wrapped. A 3D field takes a 2D
 * position with z = 0. "id" is as the file has it for one tile, and input_numbers' for several. */
void input_read(const input *in, const char *name, cells_field to);

/* Numbers the particles from 0 in file order, tile after tile, in `count` back-end entries. */
void input_numbers(const input *in, int64_t *numbers);

void input_close(input *in);

#endif
