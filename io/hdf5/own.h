/* Where a file of ours keeps things; docs/files.md is the specification. */
#ifndef CELLS_IO_HDF5_OWN_H
#define CELLS_IO_HDF5_OWN_H

#include "io/hdf5/array.h"

/* MDAnalysis needs this name to open a file without a topology. */
#define CELLS_H5_PARTICLES "/particles/trajectory"
#define CELLS_H5_OBSERVABLES "/observables"
#define CELLS_H5_OWN "/parameters/cells"

/* Sets `*version` to that of the layout, or to 0 if another program wrote the file. A version
 * later than ours is an error. */
cells_status cells_h5_own_version(const cells_h5 *h, hid_t file, int64_t *version);

#endif
