/* The segment index says what a file holds so far. Rank 0 reads it afresh for each frame, so no
 * failure can leave the writer at odds with the disk. */
#ifndef CELLS_IO_WRITER_SEGMENT_INDEX_H
#define CELLS_IO_WRITER_SEGMENT_INDEX_H

#include "io/writer/columns.h"
#include "io/writer/disk.h"

/* A segment is a file with slots for consecutive frames. This struct is also a row of the index's
 * table. */
typedef struct cells_segment {
    int64_t first, frames, slots;
    int64_t particles, ranks; /* Each slot has this many rows. */
    int64_t compression;
} cells_segment;

enum {
    CELLS_SEGMENT_WORDS = sizeof(cells_segment) / sizeof(int64_t),
    CELLS_NO_SERIES = -1
};

typedef struct cells_segment_index {
    cells_segment
        whole; /* This is the shape of the file itself. It has no frames if there is no file. */
    int64_t last_step;
    int64_t series; /* The segments' names begin with this number. A standalone file has none. */
    char author[CELLS_TEXT_BYTES];
    cells_segment *segments; /* The array has capacity for one more. */
    int64_t segment_count;
    cells_buffer table;
} cells_segment_index;

static inline int64_t cells_segment_rows(const cells_segment *segment, cells_row_kind per)
{
    return per == CELLS_PER_PARTICLE ? segment->particles
           : per == CELLS_PER_RANK   ? segment->ranks
                                     : 1;
}

cells_segment_index cells_segment_index_empty(const char *author);

/* Reads the file. If `columns` is not NULL, checks that they can follow its frames, and gives them
 * its units. Release the table even if this fails. */
cells_status cells_segment_index_read(const cells_disk *disk, cells_columns *columns,
                                      cells_segment_index *index);

/* These give the path of the folder of segments, and of the segment that begins with frame `first`.
 */
void cells_folder_path(const cells_disk *disk, char path[PATH_MAX]);
void cells_segment_path(const cells_disk *disk, int64_t series, int64_t first, char path[PATH_MAX]);

/* Returns such a path relative to the index. */
const char *cells_relative_path(const cells_disk *disk, const char *path);

#endif
