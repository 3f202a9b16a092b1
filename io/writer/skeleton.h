/* The groups, attributes and datasets of a file, without any values. HDF5 builds them in memory,
 * where no write can fail, and the image becomes the partial file. Rank 0 alone does this. */
#ifndef CELLS_IO_WRITER_SKELETON_H
#define CELLS_IO_WRITER_SKELETON_H

#include "io/writer/history.h"

/* A segment, with `more` bytes reserved for its values. */
cells_status cells_begin_segment(const cells_disk *disk, const cells_columns *columns,
                                 const cells_history *history, const cells_segment *segment,
                                 double more);

/* An index, whose virtual datasets join the history's segments. */
cells_status cells_begin_index(const cells_disk *disk, const cells_columns *columns,
                               const cells_history *history);

#endif
