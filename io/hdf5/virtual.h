/* A virtual dataset takes its values from source datasets in other files. Where HDF5 has no source,
 * or cannot open one, it gives the fill value and no error. These checks supply the error. */
#ifndef CELLS_IO_HDF5_VIRTUAL_H
#define CELLS_IO_HDF5_VIRTUAL_H

#include "io/hdf5/scope.h"

/* Fails if the virtual dataset with these creation properties maps fewer than `values` values. */
cells_status cells_h5_check_mapped(const cells_h5_scope *scope, const char *name, hid_t creation,
                                   int64_t values);

/* Fails if the dataset is virtual, and a source of the selection in `space` cannot be opened. Call
 * it after the read, so that it also notices that HDF5 has run out of file descriptors. */
cells_status cells_h5_check_sources(cells_h5_scope *scope, const char *name, hid_t dataset,
                                    hid_t space);

#endif
