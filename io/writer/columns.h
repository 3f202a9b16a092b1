/* A frame as a list of columns, one for each dataset of the file. All later steps of the writer
 * work through that list, so the layout is stated in columns.c alone. */
#ifndef CELLS_IO_WRITER_COLUMNS_H
#define CELLS_IO_WRITER_COLUMNS_H

#include "io/team.h"

enum {
    CELLS_TEXT_BYTES = 256 /* of a unit or an author, with the final 0 */
};

/* What a column has a row for. */
typedef enum cells_per {
    CELLS_PER_FRAME,
    CELLS_PER_PARTICLE,
    CELLS_PER_RANK,
    CELLS_PER_KINDS
} cells_per;

typedef struct cells_column {
    char path[128]; /* one that ends in "/value" belongs to an H5MD element */
    char unit[CELLS_TEXT_BYTES];
    cells_per per;
    cells_field field;   /* the caller's if per particle, else on the host; no data for the IDs */
    int32_t matrix_rows; /* if not 0, an entry is a matrix */
    bool is_id;
} cells_column;

typedef struct cells_columns {
    cells_frame frame;
    cells_column *at;
    int count;
    int dimensions;
    int64_t rows[CELLS_PER_KINDS]; /* of this frame, over all ranks */
    double edges[9];
    cells_buffer list, regions;
} cells_columns;

/* Checks a frame, and that all ranks gave the same but for their particles. Collective and agreed.
 * Release the columns even if this fails. */
cells_status cells_columns_of(const cells_team *team, const cells_frame *frame,
                              cells_columns *columns);
void cells_columns_release(cells_context *ctx, cells_columns *columns);

/* The bytes of one frame that has these rows. */
double cells_columns_bytes(const cells_columns *columns, const int64_t rows[CELLS_PER_KINDS]);

/* Fills packed host memory with the column's value for "nothing here": NaN, -1 or 0. */
void cells_column_blank(const cells_column *column, void *to, int64_t values);

#endif
