/* The reader calls each file format through this table. A format works on one rank and on host
 * memory: the reader makes the ranks agree, and moves the values to the back end. */
#ifndef CELLS_IO_FORMAT_H
#define CELLS_IO_FORMAT_H

#include "io/comm.h"
#include "src/args/field.h"

enum {
    CELLS_GROUP_NAME_BYTES = 256
};

/* A particle group is a set of particles that a file stores apart from the others. */
typedef struct cells_particle_group {
    char name[CELLS_GROUP_NAME_BYTES];
    int64_t rows; /* A chosen group has this many particles in the reader's frame. */
} cells_particle_group;

typedef struct cells_group_list {
    cells_particle_group *at;
    int count;
    cells_buffer buffer;
} cells_group_list;

/* These are consecutive particles of the chosen group number `group`. */
typedef struct cells_row_range {
    int group;
    int64_t first, count;
} cells_row_range;

/* A range may span several consecutive arrays. This returns its part in the next array, which has
 * `rows` rows, and leaves the rest in `*range`, counted from the array after that. */
static inline cells_row_range cells_take_rows(cells_row_range *range, int64_t rows)
{
    const int64_t skipped = range->first < rows ? range->first : rows;
    const int64_t taken = range->count < rows - skipped ? range->count : rows - skipped;
    range->first -= skipped;
    range->count -= taken;
    return (cells_row_range){range->group, skipped, taken};
}

typedef struct cells_format {
    size_t state_bytes; /* This is the size of `reader->state`, which starts as zeros. */

    /* Lists the file's groups, and chooses the default one. */
    cells_status (*open)(cells_reader *reader);
    void (*close)(cells_reader *reader); /* It is also called after a failed `open`. */
    cells_status (*count_frames)(cells_reader *reader, int64_t *frames);

    /* Fills in `reader->info` and the rows of each chosen group, and calls cells_reader_share. It
     * leaves the box alone if that is given. */
    cells_status (*seek)(cells_reader *reader, int64_t frame);

    /* Sets the type and the components of a field in the chosen group number `group`, or leaves
     * `*stored` zero if there is no such field. */
    cells_status (*describe)(cells_reader *reader, int group, const char *name,
                             cells_field *stored);

    /* Reads this rank's rows of a field that was described, into a packed host array. */
    cells_status (*read)(cells_reader *reader, cells_row_range rows, const char *name,
                         cells_field to);

    /* Reads the one entry of `to`. The pointer is NULL if the format has no attributes. */
    cells_status (*attribute)(cells_reader *reader, const char *name, cells_field to);
} cells_format;

struct cells_reader {
    cells_io_comm comm;
    cells_context *ctx;
    char *path;
    const cells_format *format;
    void *state;
    cells_buffer frame_state; /* A format may keep here what it learns in a seek. */
    cells_group_list listed, chosen;
    bool box_is_given;
    cells_box given_box;
    bool has_frame;
    cells_frame_info info;
};

extern const cells_format cells_xyz_format, cells_hdf5_format;

/* Sets the frame's total, from the chosen groups, and this rank's share of it, or refuses a share
 * that is too large. */
cells_status cells_reader_share(cells_reader *reader);

/* Appends a group, whose name must fit. */
cells_status cells_group_list_add(cells_context *ctx, cells_group_list *list, const char *name);

/* Returns the number of a group in the list, or -1. */
int cells_group_list_find(const cells_group_list *list, const char *name);

/* Fails because the file lacks the group, and names those that it has. */
cells_status cells_reader_no_group(cells_reader *reader, const char *name);

/* Turns CELLS_LAST_FRAME into a number, and refuses a frame that the file lacks. */
cells_status cells_reader_find_frame(cells_reader *reader, int64_t frames, int64_t *frame);

/* Fails because the file is in no format that we read. */
cells_status cells_reader_unknown_format(cells_reader *reader);

/* Fails because the format has no attributes. */
cells_status cells_reader_no_attributes(cells_reader *reader, const char *name);

/* A format ends with this advice when it refuses a box. */
#define CELLS_GIVE_THE_BOX "; give the box with --box or cells_reader_set_box"

/* Sets value k of a packed host array of reals. */
static inline void cells_store_real(const cells_field *to, int64_t k, double value)
{
    if (to->type == CELLS_F32)
        ((float *)to->data)[k] = (float)value;
    else
        ((double *)to->data)[k] = value;
}

#endif
