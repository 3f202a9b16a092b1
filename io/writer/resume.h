/* Before it adds to a file, rank 0 reads what the file holds. It does so afresh for each frame, so
 * no failure can leave the writer at odds with the disk. */
#ifndef CELLS_IO_WRITER_RESUME_H
#define CELLS_IO_WRITER_RESUME_H

#include "io/hdf5/segment_index.h"
#include "io/writer/columns.h"

/* Opens a file and reads its index into a zeroed struct. Release the table even if this fails. */
cells_status cells_read_index(cells_context *ctx, const char *path, cells_segment_index *index);

cells_status cells_read_periodic_axes(const cells_h5_scope *scope, hid_t file, bool periodic[3]);

/* Reads the step of the last frame. If `columns` is not NULL, checks that they can follow that
 * frame, and gives them the file's units and author. */
cells_status cells_read_last_frame(cells_context *ctx, const cells_segment_index *index,
                                   cells_columns *columns, int64_t *step);

#endif
