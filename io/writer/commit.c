#include "io/writer/commit.h"
#include "io/writer/metadata.h"
#include "io/writer/resume.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_in_own_folder(const cells_segment_index *index)
{
    char own[PATH_MAX];
    cells_own_folder(index, own);
    return strcmp(index->folder, own) == 0;
}

/* The folder may also hold the series of an index that was renamed, which stays. */
static void remove_series(const cells_segment_index *index)
{
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%" PRId64 "-", index->series);
    cells_disk_remove_numbered(index->folder, prefix, ".h5");
    rmdir(index->folder);
}

static cells_status publish(cells_disk *disk, bool replace, bool *published)
{
    const cells_status status = cells_disk_publish(disk, disk->path, replace);
    /* NFS can report the failure of a rename that the server has done. */
    *published = status == CELLS_OK || !cells_disk_exists(disk->partial);
    TRY(status);
    return cells_disk_sync_parent_directory(disk, disk->path);
}

cells_status cells_commit_standalone(cells_disk *disk, bool replace, bool *published)
{
    cells_segment_index old = {0};
    /* Segments in another folder may still serve the file that this one was copied from. */
    const bool has_segments = replace && cells_disk_exists(disk->path) &&
                              cells_read_index(disk->ctx, disk->path, &old) == CELLS_OK &&
                              is_in_own_folder(&old);
    const cells_status status = publish(disk, replace, published);
    if (status == CELLS_OK && has_segments)
        remove_series(&old);
    cells_release(disk->ctx, &old.table);
    return status;
}

/* The series is random, so that no other run's segments ever have the same names. */
static cells_status start_series(const cells_disk *disk, cells_segment_index *index)
{
    TRY(cells_random_token(disk->ctx, &index->series));
    cells_own_folder(index, index->folder);
    if (mkdir(index->folder, 0777) && errno != EEXIST)
        return cells_disk_fail(disk, "make the folder", index->folder);
    return cells_disk_sync_parent_directory(disk, index->folder);
}

/* Gives the segments of `old` second names in the new series. */
static cells_status link_segments(cells_disk *disk, const cells_segment_index *old,
                                  const cells_segment_index *index)
{
    for (int64_t k = 0; k < old->segment_count; k++) {
        char from[PATH_MAX], to[PATH_MAX];
        cells_segment_path(old, &old->segments[k], from);
        cells_segment_path(index, &old->segments[k], to);
        TRY(cells_disk_duplicate(disk, from, to));
    }
    return CELLS_OK;
}

static void record_frame(const cells_columns *columns, cells_segment_index *index,
                         cells_segment segment)
{
    const int64_t count = columns->rows[CELLS_PER_PARTICLE];
    index->segment_count += segment.frames == 0;
    segment.frames++;
    segment.last_token = columns->token;
    segment.max_count = count > segment.max_count ? count : segment.max_count;
    index->segments[index->segment_count - 1] = segment;

    cells_segment *whole = &index->whole;
    whole->slots = ++whole->frames;
    whole->particles = count > whole->particles ? count : whole->particles;
    whole->ranks = segment.ranks > whole->ranks ? segment.ranks : whole->ranks;
}

/* A standalone file, or an index that was renamed without its folder, first gets its frames linked
 * into a new series in its own folder. */
static cells_status commit(cells_disk *disk, const cells_columns *columns,
                           cells_segment_index *index, const cells_slot *slot, bool *published)
{
    const cells_segment_index old = *index;
    const bool new_series = !is_in_own_folder(index);
    if (new_series)
        TRY(start_series(disk, index));
    if (!slot->in_place) {
        char path[PATH_MAX];
        cells_segment_path(index, &slot->segment, path);
        TRY(cells_disk_publish(disk, path, true));
        if (new_series)
            TRY(link_segments(disk, &old, index));
        TRY(cells_disk_sync_parent_directory(disk, path));
    }
    record_frame(columns, index, slot->segment);
    TRY(cells_begin_index(disk, columns, index));
    TRY(cells_disk_sync(disk, disk->partial));
    return publish(disk, true, published);
}

cells_status cells_commit_frame(cells_disk *disk, const cells_columns *columns,
                                cells_segment_index *index, const cells_slot *slot, bool *published)
{
    const int64_t old_series = index->series;
    const cells_status status = commit(disk, columns, index, slot, published);
    if (*published || !is_in_own_folder(index))
        return status;
    if (index->series != old_series) {
        remove_series(index);
    } else if (slot->segment.frames == 0) {
        char path[PATH_MAX];
        cells_segment_path(index, &slot->segment, path);
        unlink(path);
    }
    return status;
}
