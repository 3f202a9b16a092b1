/* These are the groups of a file that cells writes. docs/files.md specifies the layout. */
#ifndef CELLS_IO_HDF5_LAYOUT_H
#define CELLS_IO_HDF5_LAYOUT_H

#include "io/hdf5/array.h"

/* MDAnalysis needs this name to open a file without a topology. */
#define CELLS_H5_PARTICLES "/particles/trajectory"
#define CELLS_H5_OBSERVABLES "/observables"
#define CELLS_H5_PARAMETERS "/parameters/cells"
#define CELLS_H5_TOKEN CELLS_H5_PARAMETERS "/token"

/* Sets `*version` to that of the layout, or to 0 if another program wrote the file. A version
 * later than ours is an error. */
cells_status cells_h5_layout_version(const cells_h5_scope *scope, hid_t file, int64_t *version);

#endif
