/* Once the values are on the disk, rank 0 makes them part of the file with one atomic rename.
 * `*published` tells whether readers see them, which they may do after a failure. */
#ifndef CELLS_IO_WRITER_COMMIT_H
#define CELLS_IO_WRITER_COMMIT_H

#include "io/writer/slot.h"

/* Publishes the partial file as a standalone file. With `replace`, the path may exist, and the
 * segments of a trajectory there are removed. */
cells_status cells_commit_standalone(cells_disk *disk, bool replace, bool *published);

/* Adds the frame in `slot` to the index, and publishes that. */
cells_status cells_commit_frame(cells_disk *disk, const cells_columns *columns,
                                cells_segment_index *index, const cells_slot *slot,
                                bool *published);

#endif
