/* The reader calls each file format through this table. A format works on one rank and on host
 * memory: the reader makes the ranks agree, and moves the values to the back end. */
#ifndef CELLS_IO_FORMAT_H
#define CELLS_IO_FORMAT_H

#include "io/comm.h"
#include "src/args/field.h"

typedef struct cells_format {
    size_t state_bytes; /* This is the size of `reader->state`, which starts as zeros. */

    cells_status (*open)(cells_reader *reader);
    void (*close)(cells_reader *reader); /* It is also called after a failed `open`. */
    cells_status (*count_frames)(cells_reader *reader, int64_t *frames);

    /* Fills in `reader->info`, with cells_reader_share for the counts. */
    cells_status (*seek)(cells_reader *reader, int64_t frame);

    /* Sets the type and the components, or leaves `*stored` zero if there is no such field. */
    cells_status (*describe)(cells_reader *reader, const char *name, cells_field *stored);

    /* Reads this rank's share of a field that was described, into a packed host array. */
    cells_status (*read)(cells_reader *reader, const char *name, cells_field to);

    /* Reads the one entry of `to`. The pointer is NULL if the format has no attributes. */
    cells_status (*attribute)(cells_reader *reader, const char *name, cells_field to);
} cells_format;

struct cells_reader {
    cells_io_comm comm;
    cells_context *ctx;
    char *path;
    const cells_format *format;
    void *state;
    bool has_frame;
    cells_frame_info info;
};

extern const cells_format cells_xyz_format, cells_hdf5_format;

/* Sets the frame's total and this rank's share of it, or refuses a share that is too large. */
cells_status cells_reader_share(cells_reader *reader, int64_t total);

/* Turns CELLS_LAST_FRAME into a number, and refuses a frame that the file lacks. */
cells_status cells_reader_find_frame(cells_reader *reader, int64_t frames, int64_t *frame);

/* Fails because the file is in no format that we read. */
cells_status cells_reader_unknown_format(cells_reader *reader);

/* Fails because the format has no attributes. */
cells_status cells_reader_no_attributes(cells_reader *reader, const char *name);

/* Sets value k of a packed host array of reals. */
static inline void cells_store_real(const cells_field *to, int64_t k, double value)
{
    if (to->type == CELLS_F32)
        ((float *)to->data)[k] = (float)value;
    else
        ((double *)to->data)[k] = value;
}

#endif
