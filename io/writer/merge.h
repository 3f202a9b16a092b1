/* A merge copies the segments of a trajectory into one file, with one segment open at a time. */
#ifndef CELLS_IO_WRITER_MERGE_H
#define CELLS_IO_WRITER_MERGE_H

#include "io/writer/disk.h"

/* Makes and syncs the partial file, on one rank. A `compression` of 0 is the last segment's. */
cells_status cells_merge_segments(cells_disk *disk, const char *from, int compression);

#endif
