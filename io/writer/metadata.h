/* The metadata of a file are its groups, attributes and datasets, without any values. HDF5 builds
 * them in memory, where no write can fail, and the image becomes the partial file. Rank 0 alone
 * does this. */
#ifndef CELLS_IO_WRITER_METADATA_H
#define CELLS_IO_WRITER_METADATA_H

#include "io/hdf5/segment_index.h"
#include "io/writer/columns.h"
#include "io/writer/disk.h"

static inline int64_t cells_segment_rows(const cells_segment *segment, cells_row_kind per)
{
    return per == CELLS_PER_PARTICLE ? segment->particles
           : per == CELLS_PER_RANK   ? segment->ranks
                                     : 1;
}

/* A standalone file has no tokens, so that the same frame always gives the same bytes. */
static inline bool cells_segment_has(const cells_segment *segment, const cells_column *column)
{
    return !column->is_token || segment->first_token;
}

/* Returns the space that the values of `slots` frames can take in a segment. */
double cells_bytes_to_reserve(const cells_columns *columns, const cells_segment *segment,
                              int64_t slots);

/* Begins a segment, and reserves the space for its values. */
cells_status cells_begin_segment(cells_disk *disk, const cells_columns *columns,
                                 const cells_segment *segment);

/* Begins an index, whose virtual datasets join the segments. */
cells_status cells_begin_index(cells_disk *disk, const cells_columns *columns,
                               const cells_segment_index *index);

#endif
