/* Rank 0 finds each frame a slot on the disk.
 *
 * HDF5 cannot change a file's metadata atomically, so nothing that a reader can reach is ever
 * changed. A frame goes into a new segment, or into a spare slot of the last one, whose space is
 * reserved and whose metadata is final. It counts once a new index has taken the old one's name. */
#ifndef CELLS_IO_WRITER_SLOT_H
#define CELLS_IO_WRITER_SLOT_H

#include "io/hdf5/segment_index.h"
#include "io/writer/columns.h"
#include "io/writer/disk.h"

typedef struct cells_slot {
    cells_segment segment; /* The frame's slot is number `segment.frames`. */
    bool in_place;         /* If this is false, the frame goes into the partial file. */
    char path[PATH_MAX];
} cells_slot;

cells_status cells_slot_reserve(cells_disk *disk, const cells_columns *columns,
                                const cells_segment_index *index, int compression,
                                cells_slot *slot);

#endif
