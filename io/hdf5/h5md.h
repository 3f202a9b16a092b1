/* These are the parts of the H5MD dialect, which the reader of our own trajectories uses too. */
#ifndef CELLS_IO_HDF5_H5MD_H
#define CELLS_IO_HDF5_H5MD_H

#include "io/hdf5/element.h"

/* The reader's `frame_state` has one of these for each chosen group. */
typedef struct cells_h5md_group {
    char path[CELLS_GROUP_NAME_BYTES + 16];
    int64_t rows;          /* The positions have this many, with those that hold no particle. */
    int64_t unpadded_rows; /* No particle lies past these. */
    bool has_gaps;         /* Some rows before that are empty, and have the ID `gap_id`. */
    int64_t gap_id;
} cells_h5md_group;

/* h5md.c: Opens the positions of a group, and checks their shape. Chooses no sample. */
cells_status cells_h5md_open_positions(cells_h5_call *call, const char *group,
                                       cells_element *positions);

/* h5md_box.c: Reads a group's box at the reader's frame, in the unit of its `positions`. */
cells_status cells_h5md_read_box(cells_h5_call *call, const char *group,
                                 const cells_element *positions, cells_box *box);

/* h5md_box.c: Tells whether the file names this program as its creator, in any letter case. */
bool cells_h5md_created_by(const cells_h5_call *call, const char *program);

/* h5md_rows.c: Finds which rows of the group hold a particle at the reader's frame. */
cells_status cells_h5md_count_particles(cells_h5_call *call, const cells_element *positions,
                                        cells_h5md_group *group, int64_t *count);

/* h5md_rows.c: These two are members of the dialect. */
cells_status cells_h5md_describe(cells_h5_call *call, int group, const char *name,
                                 cells_field *stored);
cells_status cells_h5md_read(cells_h5_call *call, cells_row_range rows, const char *name,
                             cells_field to);

#endif
