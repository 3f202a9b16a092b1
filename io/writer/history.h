/* What a file holds so far. Rank 0 reads it afresh for each frame, so no failure can leave the
 * writer at odds with the disk. */
#ifndef CELLS_IO_WRITER_HISTORY_H
#define CELLS_IO_WRITER_HISTORY_H

#include "io/writer/columns.h"
#include "io/writer/disk.h"

/* A file with slots for consecutive frames. This is also a row of the index's table. */
typedef struct cells_segment {
    int64_t first, frames, slots;
    int64_t particles, ranks; /* rows of each slot */
    int64_t compression;
} cells_segment;

enum {
    CELLS_SEGMENT_WORDS = sizeof(cells_segment) / sizeof(int64_t),
    CELLS_NO_SERIES = -1
};

typedef struct cells_history {
    cells_segment whole; /* the shape of the file itself; no frames if there is no file */
    int64_t last_step;
    int64_t series; /* the number that its segments' names begin with; none if it stands alone */
    char author[CELLS_TEXT_BYTES];
    cells_segment *segments; /* with room for one more */
    int64_t segment_count;
    cells_buffer table;
} cells_history;

static inline int64_t cells_segment_rows(const cells_segment *segment, cells_per per)
{
    return per == CELLS_PER_PARTICLE ? segment->particles
           : per == CELLS_PER_RANK   ? segment->ranks
                                     : 1;
}

cells_history cells_history_empty(const char *author);

/* Reads the file. If `columns` is not NULL, checks that they can follow its frames, and gives them
 * its units. Release the table even if this fails. */
cells_status cells_history_read(const cells_disk *disk, cells_columns *columns,
                                cells_history *history);

/* The path of the folder of segments, or of the segment that begins with frame `first`. */
void cells_folder_path(const cells_disk *disk, char path[PATH_MAX]);
void cells_segment_path(const cells_disk *disk, int64_t series, int64_t first, char path[PATH_MAX]);

/* The end of such a path that leads from the index to it. */
const char *cells_relative_path(const cells_disk *disk, const char *path);

#endif
