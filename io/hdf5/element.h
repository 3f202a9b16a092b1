/* An H5MD element is a dataset that holds for all time, or a group whose `value` has a sample for
 * each of its `step`s. Elements may be sampled at different rates. */
#ifndef CELLS_IO_HDF5_ELEMENT_H
#define CELLS_IO_HDF5_ELEMENT_H

#include "io/hdf5/dialect.h"

typedef struct cells_element {
    char name[CELLS_H5_NAME_BYTES];
    cells_h5_array value;
    int framed;     /* It is 1 if the first axis of `value` counts samples, else 0. */
    int64_t sample; /* This sample belongs to the reader's frame. It is CELLS_H5_NO_AXIS unless
                       `framed`. */
    bool present;
} cells_element;

/* Opens `group`/`name`, which must exist, and chooses no sample. */
cells_status cells_element_open(cells_h5_call *call, const char *group, const char *name,
                                cells_element *element);

/* Opens an element at the reader's frame. It is not `present` if it is missing, or has no sample at
 * that frame's step. */
cells_status cells_element_find(cells_h5_call *call, const char *group, const char *name,
                                cells_element *element);

/* Reads an element at the reader's frame, if it is `*present`. The sample must have as many numbers
 * as `to` has components. */
cells_status cells_element_read(const cells_h5_call *call, const char *group, const char *name,
                                cells_field to, bool *present);

/* Reads the step and the time of a sample. Each is 0 if the element has none, and a damaged time is
 * NaN. */
cells_status cells_element_step_and_time(cells_h5_call *call, const cells_element *element,
                                         int64_t *step, double *time);

#endif
