/* These functions find a frame a slot on the disk, and make it part of the file once it is written.
 * Rank 0 alone calls them. HDF5 cannot change a file's metadata atomically, so nothing that a
 * reader can reach is ever changed. A frame goes into a new segment, or into a spare slot of the
 * last one, whose space is reserved and whose metadata is final. It counts once a new index has
 * taken the old one's name. */
#ifndef CELLS_IO_WRITER_SLOT_H
#define CELLS_IO_WRITER_SLOT_H

#include "io/writer/segment_index.h"

typedef struct cells_slot {
    cells_segment segment; /* The frame's slot is number `segment.frames`. */
    bool in_place;         /* If this is false, the frame goes into the partial file. */
    char path[PATH_MAX];
} cells_slot;

cells_status cells_slot_reserve(const cells_disk *disk, const cells_columns *columns,
                                cells_segment_index *index, int compression, cells_slot *slot);

/* For the first frame, `replace` allows that the file exists. `*published` tells whether readers
 * see the frame, which they may do after a failure. */
cells_status cells_slot_commit(const cells_disk *disk, const cells_columns *columns,
                               cells_segment_index *index, const cells_slot *slot, bool replace,
                               bool *published);

#endif
