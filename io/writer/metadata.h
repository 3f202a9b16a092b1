/* The metadata of a file are its groups, attributes and datasets, without any values. HDF5 builds
 * them in memory, where no write can fail, and the image becomes the partial file. Rank 0 alone
 * does this. */
#ifndef CELLS_IO_WRITER_METADATA_H
#define CELLS_IO_WRITER_METADATA_H

#include "io/writer/segment_index.h"

/* Begins a segment, with `more` bytes reserved for its values. */
cells_status cells_begin_segment(const cells_disk *disk, const cells_columns *columns,
                                 const cells_segment_index *index, const cells_segment *segment,
                                 double more);

/* Begins an index, whose virtual datasets join the segments. */
cells_status cells_begin_index(const cells_disk *disk, const cells_columns *columns,
                               const cells_segment_index *index);

#endif
