/* A frame becomes a list of columns, one for each dataset of the file. All later steps of the
 * writer work through that list, so the layout is stated in columns.c alone. */
#ifndef CELLS_IO_WRITER_COLUMNS_H
#define CELLS_IO_WRITER_COLUMNS_H

#include "io/comm.h"

enum {
    CELLS_LONGEST_NAME = 63,
    CELLS_MAX_NAMES = 4096, /* A frame has at most this many fields, and as many attributes. */
    CELLS_TEXT_BYTES = 256  /* A unit or an author fits in this, with its final 0. */
};

/* A column has a row for each frame, particle or rank. */
typedef enum cells_row_kind {
    CELLS_PER_FRAME,
    CELLS_PER_PARTICLE,
    CELLS_PER_RANK,
    CELLS_ROW_KINDS
} cells_row_kind;

typedef struct cells_column {
    char path[128]; /* A path that ends in "/value" belongs to an H5MD element. */
    char unit[CELLS_TEXT_BYTES];
    cells_row_kind per;
    cells_field field;   /* A field per particle is the caller's; any other is on the host. The IDs
                            have no data here. */
    int32_t matrix_rows; /* An entry is a matrix if this is not 0. */
    bool is_id, is_token;
} cells_column;

typedef struct cells_columns {
    cells_frame frame;
    cells_column *at;
    int count;
    int dimensions;
    int64_t rows[CELLS_ROW_KINDS]; /* These count the frame's rows over all ranks. */
    double edges[9];
    int64_t token; /* Only rank 0 sets this and the author. */
    char author[CELLS_TEXT_BYTES];
    cells_buffer list, regions;
} cells_columns;

/* Checks a frame, and that all ranks gave the same but for their particles. Collective and agreed.
 * Release the columns even if this fails. */
cells_status cells_columns_of(const cells_io_comm *comm, const cells_frame *frame,
                              cells_columns *columns);
void cells_columns_release(cells_context *ctx, cells_columns *columns);

/* Returns the bytes of one frame that has these rows. */
double cells_columns_bytes(const cells_columns *columns, const int64_t rows[CELLS_ROW_KINDS]);

/* Fills packed host memory with the column's fill value: NaN, -1 or 0. */
void cells_column_fill(const cells_column *column, void *to, int64_t values);

#endif
