#include "io/writer/slot.h"
#include "io/writer/metadata.h"

#include <math.h>
#include <stdio.h>

/* Below this size segments double, which keeps the index of a small trajectory short. */
#define SMALL_SEGMENT_BYTES 16e6

/* A compressed segment is copied for each new frame, since its chunks move as they are written.
 * The index is rewritten for each frame too, and one row of it takes about as long as copying this
 * many bytes. A compressed segment grows only as far as keeps the two costs level. */
#define COPIED_BYTES_PER_SEGMENT 5e5

/* Padding of up to this size takes no longer to write than a new segment takes to start. */
#define CHEAP_PADDING_BYTES 1e6

static double slot_bytes(const cells_columns *columns, int64_t particles)
{
    return cells_columns_bytes(columns,
                               (const int64_t[]){1, particles, columns->rows[CELLS_PER_RANK]});
}

/* These describe the segments in the last quarter of the trajectory, by their largest counts. */
typedef struct recent_counts {
    int64_t least, greatest;
    double mean; /* Each segment is weighted by its frames. */
} recent_counts;

static recent_counts recent_counts_of(const cells_segment_index *index)
{
    const int64_t frames = index->whole.frames;
    recent_counts recent = {.least = INT64_MAX};
    int64_t counted = 0;
    for (int64_t k = index->segment_count - 1; k >= 0 && counted <= frames / 4; k--) {
        const cells_segment *segment = &index->segments[k];
        recent.least = segment->max_count < recent.least ? segment->max_count : recent.least;
        recent.greatest =
            segment->max_count > recent.greatest ? segment->max_count : recent.greatest;
        recent.mean += (double)segment->max_count * (double)segment->frames;
        counted += segment->frames;
    }
    recent.mean /= (double)counted;
    return recent;
}

/* Tells whether the frame should rather start a smaller segment than be padded to this many rows,
 * which is so after a rare spike in the count. Each spike then costs several segments, so that
 * stops once they outnumber those of a steady run, which has at most 6 for each doubling. */
static bool needs_too_much_padding(const cells_columns *columns, const cells_segment_index *index,
                                   int64_t rows)
{
    const int64_t count = columns->rows[CELLS_PER_PARTICLE];
    return rows / 4 > count && (double)rows / 4 > recent_counts_of(index).mean &&
           slot_bytes(columns, rows) - slot_bytes(columns, count) > CHEAP_PADDING_BYTES &&
           (double)index->segment_count < 8 * log2(1 + (double)index->whole.frames);
}

/* A copy of the trajectory under another name may go on differently, so it starts a segment of its
 * own. So does a trajectory of version 1, whose slots have no tokens. */
static bool fits_last_segment(const cells_columns *columns, const cells_segment_index *index,
                              int compression)
{
    const cells_segment *last = &index->segments[index->segment_count - 1];
    return !index->renamed && last->last_token && last->frames < last->slots &&
           last->compression == compression && last->ranks == columns->rows[CELLS_PER_RANK] &&
           columns->rows[CELLS_PER_PARTICLE] <= last->particles &&
           !needs_too_much_padding(columns, index, last->particles);
}

/* A slot that has a token may hold a frame of another index, if this one was put back from a
 * backup. Opening the segment for writing fails if this process has a reader in it. */
static bool slot_is_free(const cells_disk *disk, const cells_slot *slot)
{
    cells_h5_scope scope = cells_h5_begin(disk->ctx, slot->path);
    const unsigned mode = slot->in_place ? H5F_ACC_RDWR : H5F_ACC_RDONLY;
    const hid_t file =
        cells_h5_keep(&scope, "", H5Fopen(slot->path, mode, cells_h5_access(&scope)));
    int64_t token = 0;
    if (scope.status == CELLS_OK)
        scope.status = cells_h5_read_values(&scope, file, CELLS_H5_TOKEN, "", slot->segment.frames,
                                            cells_packed(&token, CELLS_I64, 1));
    return cells_h5_end(&scope, CELLS_OK) == CELLS_OK && token < 0;
}

static bool continue_segment(cells_disk *disk, const cells_columns *columns,
                             const cells_segment_index *index, cells_slot *slot)
{
    slot->segment = index->segments[index->segment_count - 1];
    slot->in_place = !slot->segment.compression;
    cells_segment_path(index, &slot->segment, slot->path);
    const double bytes = cells_bytes_to_reserve(columns, &slot->segment, 1);
    if (slot->in_place)
        return cells_disk_can_overwrite(disk, slot->path, bytes) && slot_is_free(disk, slot);
    return slot_is_free(disk, slot) && cells_disk_begin_copy(disk, slot->path, bytes) == CELLS_OK;
}

/* A changing count gets rows for the largest frame in the last quarter of the trajectory, and an
 * eighth more. So a count that fluctuates soon stops outgrowing its segments. */
static int64_t choose_rows(const cells_columns *columns, const cells_segment_index *index)
{
    const int64_t count = columns->rows[CELLS_PER_PARTICLE];
    const recent_counts recent = recent_counts_of(index);
    if (recent.least == count && recent.greatest == count)
        return count;
    const bool follows_recent =
        recent.greatest > count && !needs_too_much_padding(columns, index, recent.greatest);
    const int64_t rows = follows_recent ? recent.greatest : count;
    return rows + rows / 8 + 8;
}

/* A large trajectory grows by an eighth with each segment, so their number is logarithmic. Other
 * programs hold them all open at once. A segment has at most twice the slots that the last one
 * used, which bounds the space that is wasted if it is left early. */
static int64_t choose_slots(const cells_columns *columns, const cells_segment_index *index,
                            const cells_segment *next)
{
    double stored = 0;
    for (int64_t k = 0; k < index->segment_count; k++)
        stored +=
            (double)index->segments[k].frames * slot_bytes(columns, index->segments[k].particles);
    const double bytes = slot_bytes(columns, next->particles);
    double allowed = bytes + stored / 8;
    if (next->compression)
        allowed = fmin(allowed, COPIED_BYTES_PER_SEGMENT * (double)index->segment_count);
    const int64_t used = index->segments[index->segment_count - 1].frames;
    const double slots = fmin((double)next->first, 2 * (double)used);
    return (int64_t)fmax(1, fmin(slots, fmax(allowed, SMALL_SEGMENT_BYTES) / bytes));
}

static cells_segment next_segment(const cells_columns *columns, const cells_segment_index *index,
                                  int compression)
{
    cells_segment next = {.first = index->whole.frames,
                          .slots = 1,
                          .particles = columns->rows[CELLS_PER_PARTICLE],
                          .ranks = columns->rows[CELLS_PER_RANK],
                          .compression = compression};
    if (next.first > 0) {
        next.first_token = columns->token;
        next.particles = choose_rows(columns, index);
        next.slots = choose_slots(columns, index, &next);
    }
    return next;
}

/* If there is no space for the spare slots and rows, there may still be for this frame alone. */
static cells_status start_segment(cells_disk *disk, const cells_columns *columns,
                                  cells_segment *segment)
{
    for (;; segment->slots /= 2) {
        if (segment->slots <= 1) {
            segment->slots = 1;
            segment->particles = columns->rows[CELLS_PER_PARTICLE];
        }
        const cells_status status = cells_begin_segment(disk, columns, segment);
        if (status != CELLS_ERROR_FILE || segment->slots == 1)
            return status;
    }
}

cells_status cells_slot_reserve(cells_disk *disk, const cells_columns *columns,
                                const cells_segment_index *index, int compression, cells_slot *slot)
{
    if (index->whole.frames == 0 || !fits_last_segment(columns, index, compression) ||
        !continue_segment(disk, columns, index, slot)) {
        slot->segment = next_segment(columns, index, compression);
        slot->in_place = false;
        TRY(start_segment(disk, columns, &slot->segment));
    }
    if (!slot->in_place)
        snprintf(slot->path, sizeof slot->path, "%s", disk->partial);
    return CELLS_OK;
}
