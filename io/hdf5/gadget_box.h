/* A Gadget-style header holds only a nominal box size. Each code records the shape and the walls of
 * its box in switches of its own, which docs/files.md lists. */
#ifndef CELLS_IO_HDF5_GADGET_BOX_H
#define CELLS_IO_HDF5_GADGET_BOX_H

#include "io/hdf5/dialect.h"

/* Sets the frame's box. Gadget-4 does not record which axes a run in one or two dimensions leaves
 * out, so `*flat_axes` is set to how many of those the caller must find in the coordinates. */
cells_status cells_gadget_read_box(cells_h5_call *call, int *flat_axes);

#endif
