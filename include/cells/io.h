/* Snapshots, trajectories and other programs' files. Link cells::io. This header pulls in no MPI or
 * HDF5 header; docs/files.md has the formats.
 *
 * A reader or writer takes a `comm`: the address of an MPI_Comm, which it duplicates, or NULL for
 * one rank, which needs no MPI. A collective call is made by all those ranks, with the same
 * arguments but for their own particles. It gives all of them the same status and message, and
 * waits for the context's stream. Ranks that pass different arguments, or make different calls on
 * one reader or writer, all get CELLS_ERROR_ARGUMENT. */
#ifndef CELLS_IO_H
#define CELLS_IO_H

#include <cells/particles.h>

/** The latest version of the layout. This release reads, and appends to, it and all before it. */
#define CELLS_FILE_VERSION 2

/** For cells_reader_seek. */
#define CELLS_LAST_FRAME (-1)

#ifdef __cplusplus
extern "C" {
#endif

/* Writing. Without HDF5, or on several ranks with serial HDF5: CELLS_ERROR_UNAVAILABLE. */

/** A quantity of each particle. A name has 1 to 63 bytes and no '/', and is none of ".", "box",
 *  "id" and "position". Other tools know "velocity", "force", "mass", "charge" and "species". */
typedef struct cells_named_field {
    const char *name;
    cells_field field;
    const char *unit; /**< such as "nm ps-1", or NULL */
} cells_named_field;

/** Values of the whole system, such as a thermostat's state. Those of rank 0 are written. */
typedef struct cells_attribute {
    const char *name; /**< 1 to 63 bytes, with no '/', and not "." */
    const void *data; /**< host */
    cells_type type;
    int32_t count;
    const char *unit;
} cells_attribute;

/** One moment of a run. Every frame of a file has the same periodic axes, and the same names, types
 *  and components of positions, fields and attributes. Units are those of the first frame. */
typedef struct cells_frame {
    size_t size;
    int64_t step; /**< greater than that of the frame before */
    double time;
    cells_box box;

    int64_t count;         /**< of this rank's particles, without ghosts; may change, and be 0 */
    cells_field positions; /**< CELLS_F32 or CELLS_F64; 3 components, or 2 in 2D */
    cells_field ids;       /**< CELLS_I64 or CELLS_I32, not negative; default: 0, 1, ... by rank */
    const cells_named_field *fields;   /**< host */
    const cells_attribute *attributes; /**< host */
    int32_t field_count, attribute_count;
    const char *length_unit, *time_unit; /**< such as "nm" and "ps", or NULL */

    /** If not NULL, each rank's region is recorded, for a picture of the decomposition. */
    const struct cells_domain *domain;
} cells_frame;

/** What to do if the file exists. If it does not, each of these creates it. */
typedef enum cells_write_mode {
    CELLS_WRITE_NEW = 0, /**< fail */
    CELLS_WRITE_REPLACE, /**< replace it atomically, once the first new frame is safely stored */
    CELLS_WRITE_APPEND   /**< go on after its last frame; it must be a file that cells wrote */
} cells_write_mode;

typedef struct cells_writer_options {
    size_t size;
    const void *comm; /**< the address of an MPI_Comm; default: one rank */
    cells_write_mode mode;
    int compression; /**< a deflate level from 1 to 9; default: none */
    bool unordered;  /**< write rows rank by rank as they lie in memory. By default they are in ID
                          order, which many readers assume, and no ID may occur twice. */
    bool xdmf;       /**< have cells_writer_close write PATH.xdmf, for ParaView */
    const char *author;
} cells_writer_options;

typedef struct cells_writer cells_writer;

/** Prepares to write H5MD 1.1 to `path`; `options` may be NULL. Collective. A path that cannot be
 *  written is reported here, and the file appears with its first frame. On failure `*writer` is
 *  NULL.
 *
 *  A file of one frame stands alone. From the second frame on, it is an index to the folder
 *  PATH.frames: move, copy and rename the two together. A path has one writer at a time, and a
 *  second is refused here with CELLS_ERROR_FILE. */
cells_status cells_writer_open(cells_context *ctx, const char *path,
                               const cells_writer_options *options, cells_writer **writer);

/** Appends a frame. Collective. When this succeeds, the frame is on the disk. If it fails, or the
 *  run is killed inside it, the file is complete, with or without this frame. */
cells_status cells_writer_append(cells_writer *writer, const cells_frame *frame);

/** The step of the file's last frame, or INT64_MIN if it has none. A restarted run appends only
 *  frames after it. */
int64_t cells_writer_last_step(const cells_writer *writer);

/** Writes the XDMF file if asked to, and destroys the writer even if that fails. Collective.
 *  Accepts NULL. */
cells_status cells_writer_close(cells_writer *writer);

/** Opens, appends one frame and closes. With CELLS_WRITE_REPLACE, this is a checkpoint. */
cells_status cells_write_snapshot(cells_context *ctx, const char *path,
                                  const cells_writer_options *options, const cells_frame *frame);

/** Copies all frames of the trajectory `from` into the one file `to`, which can be moved and
 *  renamed. Collective; rank 0 does the work. `options` may be NULL. Its mode is CELLS_WRITE_NEW or
 *  CELLS_WRITE_REPLACE, with which `to` may be `from`, and its compression defaults to that of the
 *  last frame. If any frame cannot be read, the call fails and `to` is as it was. */
cells_status cells_merge_trajectory(cells_context *ctx, const char *from, const char *to,
                                    const cells_writer_options *options);

/* Reading: H5MD from any writer, Gadget-style HDF5, and extended XYZ, which needs no HDF5. */

/** A frame of a file. Rank r of P reads the r-th of P even shares of its rows. */
typedef struct cells_frame_info {
    size_t size;
    int64_t frame; /**< counted from 0 */
    int64_t step;  /**< 0 if the file has none; likewise the time */
    double time;
    cells_box box;
    int32_t dimensions;   /**< 2 or 3: the components of "position" */
    int64_t total;        /**< particles in the frame */
    int64_t first, count; /**< this rank's share of them */
    bool box_assumed;     /**< the file does not state its box for certain, so check `box` */
} cells_frame_info;

typedef struct cells_reader cells_reader;

/** Opens a file, and tells its format from its contents. Collective. Any one file of a split
 *  Gadget snapshot stands for them all. On failure `*reader` is NULL. */
cells_status cells_reader_open(cells_context *ctx, const char *path, const void *comm,
                               cells_reader **reader);

/** Destroys a reader. Collective. Accepts NULL. */
void cells_reader_close(cells_reader *reader);

/** The name of the file's particle group number `index`, counted from 0, or NULL if there is no
 *  such group. H5MD has those in /particles, a Gadget-style snapshot "PartType0", "PartType1" and
 *  so on, and XYZ none. Unless it is NULL, `*chosen` is set to whether the group is read. The
 *  reader owns the name. */
const char *cells_reader_group(const cells_reader *reader, int32_t index, bool *chosen);

/** Chooses `count` different groups, whose rows then follow one another in that order. Collective.
 *  The default is "PartType0", or in H5MD "all", or else the first by name. The groups must share
 *  their box, and a field can be read if all of them have it. Seek after this call. */
cells_status cells_reader_choose_groups(cells_reader *reader, const char *const *names,
                                        int32_t count);

/** Gives every frame this box, and leaves the file's own unread; NULL goes back to the file's.
 *  Collective. It serves files whose box is missing, wrong or refused. Seek after this call. */
cells_status cells_reader_set_box(cells_reader *reader, const cells_box *replacement);

/** Counts the frames. Collective. A text file is read to its end for this. */
cells_status cells_reader_count_frames(cells_reader *reader, int64_t *frames);

/** Chooses the frame that the calls below read, by number or as CELLS_LAST_FRAME, and describes it;
 *  set `info->size` first. Collective. After a failure no frame is chosen. */
cells_status cells_reader_seek(cells_reader *reader, int64_t frame, cells_frame_info *info);

/** Tells whether the frame has a numeric field of this name and, unless they are NULL, sets the
 *  `type` in which it is stored and its `components`. A name is the file's own, or one that serves
 *  for every format: "position", "id", "velocity", "force", "mass" or "smoothing_length". */
bool cells_reader_has(cells_reader *reader, const char *name, cells_type *type,
                      int32_t *components);

/** Reads this rank's share of a field into `to`, which has `count` entries and the components that
 *  the file has. Collective. In the stored type, every bit is as it was written. Other types are
 *  converted, but a real number never to an integer, and an integer only if it fits. Where the file
 *  has no IDs, "id" gives the row numbers. */
cells_status cells_reader_read(cells_reader *reader, const char *name, cells_field to);

/** Reads an attribute of an H5MD frame, which has `count` values, into host memory on every rank.
 *  Collective. */
cells_status cells_reader_attribute(cells_reader *reader, const char *name, cells_type type,
                                    int32_t count, void *host);

#ifdef __cplusplus
}
#endif
#endif
