/* A trajectory of ours is an index and a folder of segments, or else one standalone file, which is
 * its own only segment. The index's virtual datasets serve other programs. This library reads its
 * table instead, and opens and checks each segment itself. */
#ifndef CELLS_IO_HDF5_SEGMENT_INDEX_H
#define CELLS_IO_HDF5_SEGMENT_INDEX_H

#include "io/hdf5/layout.h"

#include <limits.h>

/* A segment is a file with slots for consecutive frames. This struct is also a row of the index's
 * table, which in version 1 ends after `compression`.
 *
 * A token is a positive random number that is drawn for one frame, and stored in its slot. It ties
 * the slot to the indexes that list this very frame. A segment without tokens has 0 for both. */
typedef struct cells_segment {
    int64_t first, frames, slots;
    int64_t particles, ranks; /* Each slot has this many rows. */
    int64_t compression;
    int64_t max_count;   /* No frame of the segment has more particles. */
    int64_t first_token; /* The first frame's token is part of the segment's name. */
    int64_t last_token;
} cells_segment;

enum {
    CELLS_SEGMENT_WORDS = sizeof(cells_segment) / sizeof(int64_t)
};

typedef struct cells_segment_index {
    char path[PATH_MAX];   /* The path is absolute, and no symbolic link. */
    cells_segment whole;   /* This is the shape of the file itself. */
    char folder[PATH_MAX]; /* The segments were found here. It is "" for a standalone file. */
    bool renamed;          /* The index was written under another name. */
    int64_t series;        /* The segments' names begin with this number. */

    cells_segment *segments; /* The array has capacity for one more. */
    int64_t segment_count;
    cells_buffer table;
} cells_segment_index;

/* Reads the index of the scope's file into a zeroed struct. Release the table even if this fails.
 */
cells_status cells_segment_index_read(cells_h5_scope *scope, hid_t file,
                                      cells_segment_index *index);

/* Gives the path of the index's own folder, PATH.frames. */
void cells_own_folder(const cells_segment_index *index, char folder[PATH_MAX]);

void cells_segment_path(const cells_segment_index *index, const cells_segment *segment,
                        char path[PATH_MAX]);

/* Returns the path of a segment or of the folder relative to the index. */
const char *cells_relative_path(const cells_segment_index *index, const char *path);

/* Opens a segment for reading, and checks that it holds the frames that the index lists. A failure
 * names `frame`. After a success, the caller keeps or closes `*file`. */
cells_status cells_segment_open(cells_context *ctx, const cells_segment_index *index,
                                const cells_segment *segment, int64_t frame, hid_t *file);

#endif
