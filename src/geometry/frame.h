/* The part of the search's frame that follows from the box alone. */
#ifndef CELLS_SRC_GEOMETRY_FRAME_H
#define CELLS_SRC_GEOMETRY_FRAME_H

#include "src/geometry/box.h"

typedef struct cells_orientation {
    cells_grid_frame frame; /* up to `per_period` */
    int periods;            /* periodic axes, which come first */
    double thinnest;        /* the least thickness of the caller's box; infinite if it is open */
    double skew;            /* by how much the caller's vectors magnify rounding; 3 for a cube */
} cells_orientation;

/* With `ghosts_are_images`, the frame is that of open space. */
void cells_orient(const cells_lattice *lattice, const cells_box *box, bool ghosts_are_images,
                  cells_orientation *orientation);

#endif
