#include "io/writer/slot.h"
#include "io/hdf5/scope.h"
#include "io/writer/metadata.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Compressed chunks move as they are written, so such a segment is copied for each new frame. It is
 * kept small enough for that to take no longer than the syncs. */
#define MAX_COPIED_BYTES 16e6

static double slot_bytes(const cells_columns *columns, const cells_segment *segment)
{
    return cells_columns_bytes(columns, (const int64_t[]){1, segment->particles, segment->ranks});
}

/* Enough for `slots` more frames. Deflate can make noise a little longer, and HDF5 takes the space
 * for small datasets in blocks. */
static double bytes_to_reserve(const cells_columns *columns, const cells_segment *segment,
                               int64_t slots)
{
    const double bytes = slot_bytes(columns, segment) * (double)slots;
    return segment->compression ? 1.01 * bytes + 2048.0 * (columns->count + 2) : bytes + 4096;
}

static bool fits(const cells_segment *last, const cells_columns *columns, int compression)
{
    const int64_t particles = columns->rows[CELLS_PER_PARTICLE];
    return last->frames < last->slots && last->compression == compression &&
           last->ranks == columns->rows[CELLS_PER_RANK] && particles <= last->particles &&
           last->particles <= particles + particles / 4 + 16;
}

/* HDF5 refuses, for one, a file that this process has open for reading. */
static bool can_write_in_place(const cells_disk *disk, const char *path)
{
    struct stat about;
    if (stat(path, &about) || about.st_size > disk->limit)
        return false;
    cells_h5_scope scope = cells_h5_begin(disk->ctx, path);
    cells_h5_keep(&scope, "", H5Fopen(path, H5F_ACC_RDWR, cells_h5_access(&scope)));
    return cells_h5_end(&scope, CELLS_OK) == CELLS_OK;
}

static bool continue_segment(const cells_disk *disk, const cells_columns *columns,
                             const cells_segment_index *index, cells_slot *slot)
{
    const cells_segment *last = &index->segments[index->segment_count - 1];
    cells_segment_path(disk, index->series, last->first, slot->path);
    slot->segment = *last;
    slot->in_place = !last->compression;
    if (slot->in_place)
        return can_write_in_place(disk, slot->path);
    return cells_disk_begin_copy(disk, slot->path, bytes_to_reserve(columns, last, 1)) == CELLS_OK;
}

/* Each segment lengthens the trajectory by an eighth, so 100,000 frames take about 90 files. Other
 * programs hold them all open at once. */
static cells_segment next_segment(const cells_columns *columns, const cells_segment_index *index,
                                  int compression)
{
    cells_segment next = {.first = index->whole.frames,
                          .slots = 1,
                          .particles = columns->rows[CELLS_PER_PARTICLE],
                          .ranks = columns->rows[CELLS_PER_RANK],
                          .compression = compression};
    if (next.first == 0)
        return next;
    const cells_segment *last = &index->segments[index->segment_count - 1];
    double slots = fmin(1 + (double)next.first / 8, 2 * (double)last->frames);
    if (compression)
        slots = fmin(slots, MAX_COPIED_BYTES / slot_bytes(columns, &next));
    next.slots = (int64_t)fmax(slots, 1);
    if (next.slots > 1 && next.particles != last->particles)
        next.particles += next.particles / 8 + 8;
    return next;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Makes a file that stood alone the first segment of a series. The folder may hold those of an
 * index that was renamed, and they are left as they are. */
static cells_status start_series(const cells_disk *disk, cells_segment_index *index)
{
    char path[PATH_MAX];
    cells_folder_path(disk, path);
    if (mkdir(path, 0777) && errno != EEXIST)
        return cells_disk_fail(disk, "make the folder", path);
    TRY(cells_disk_sync_name(disk, path));
    for (index->series = 0;; index->series++) {
        cells_segment_path(disk, index->series, 0, path);
        if (!cells_disk_exists(path))
            return cells_disk_duplicate(disk, path);
        if (is_same_file(path, disk->path)) /* from an attempt that failed */
            return CELLS_OK;
    }
}

/* If there is no capacity for the spare slots, there may still be for this frame. */
static cells_status start_segment(const cells_disk *disk, const cells_columns *columns,
                                  const cells_segment_index *index, cells_segment *segment)
{
    for (;; segment->slots /= 2) {
        const cells_status status = cells_begin_segment(
            disk, columns, index, segment, bytes_to_reserve(columns, segment, segment->slots));
        if (status != CELLS_ERROR_FILE || segment->slots == 1)
            return status;
    }
}

cells_status cells_slot_reserve(const cells_disk *disk, const cells_columns *columns,
                                cells_segment_index *index, int compression, cells_slot *slot)
{
    const bool later = index->whole.frames > 0;
    if (later && index->series == CELLS_NO_SERIES)
        TRY(start_series(disk, index));
    if (!later || !fits(&index->segments[index->segment_count - 1], columns, compression) ||
        !continue_segment(disk, columns, index, slot)) {
        slot->segment = next_segment(columns, index, compression);
        slot->in_place = false;
        TRY(start_segment(disk, columns, index, &slot->segment));
    }
    if (!slot->in_place)
        snprintf(slot->path, sizeof slot->path, "%s", disk->partial);
    return CELLS_OK;
}

static void record_frame(const cells_columns *columns, cells_segment_index *index,
                         cells_segment segment)
{
    index->segment_count += segment.frames == 0;
    segment.frames++;
    index->segments[index->segment_count - 1] = segment;

    cells_segment *whole = &index->whole;
    whole->slots = ++whole->frames;
    if (columns->rows[CELLS_PER_PARTICLE] > whole->particles)
        whole->particles = columns->rows[CELLS_PER_PARTICLE];
    if (segment.ranks > whole->ranks)
        whole->ranks = segment.ranks;
}

/* Moves the segment into the folder, and makes the partial file an index that has the frame. */
static cells_status prepare_index(const cells_disk *disk, const cells_columns *columns,
                                  cells_segment_index *index, const cells_slot *slot)
{
    if (!slot->in_place) {
        char path[PATH_MAX];
        cells_segment_path(disk, index->series, slot->segment.first, path);
        TRY(cells_disk_publish(disk, path, true));
        TRY(cells_disk_sync_name(disk, path));
    }
    record_frame(columns, index, slot->segment);
    TRY(cells_begin_index(disk, columns, index));
    return cells_disk_sync(disk, disk->partial);
}

/* Segments are named for their first frame, so one that a crash left is the last of them all. */
static void remove_segments(const cells_disk *disk, const cells_segment_index *old)
{
    char path[PATH_MAX];
    for (int64_t k = old->segment_count; k >= 0; k--) {
        const int64_t first = k < old->segment_count ? old->segments[k].first : old->whole.frames;
        cells_segment_path(disk, old->series, first, path);
        unlink(path);
    }
    cells_folder_path(disk, path);
    rmdir(path);
}

static cells_status publish(const cells_disk *disk, bool replace, bool *published)
{
    TRY(cells_disk_publish(disk, disk->path, replace));
    *published = true;
    return cells_disk_sync_name(disk, disk->path);
}

cells_status cells_slot_commit(const cells_disk *disk, const cells_columns *columns,
                               cells_segment_index *index, const cells_slot *slot, bool replace,
                               bool *published)
{
    if (index->whole.frames > 0) {
        TRY(prepare_index(disk, columns, index, slot));
        return publish(disk, true, published);
    }
    cells_segment_index old = cells_segment_index_empty("");
    const bool had_segments = replace && cells_disk_exists(disk->path) &&
                              cells_segment_index_read(disk, NULL, &old) == CELLS_OK &&
                              old.series != CELLS_NO_SERIES;
    const cells_status status = publish(disk, replace, published);
    if (status == CELLS_OK && had_segments)
        remove_segments(disk, &old);
    cells_release(disk->ctx, &old.table);
    return status;
}
