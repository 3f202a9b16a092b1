#include "io/writer/values.h"
#include "io/hdf5/array.h"
#include "src/args/check.h"

#include <unistd.h>

#if defined(CELLS_WITH_MPI) && defined(H5_HAVE_PARALLEL)
#define PARALLEL 1
#else
#define PARALLEL 0
#endif

typedef struct job {
    const cells_team *team;
    const cells_columns *columns;
    cells_lineup *lineup;
    const cells_slot *slot;
    hid_t file;
    cells_buffer blanks;
} job;

cells_status cells_values_supported(const cells_team *team, int compression)
{
    if (!PARALLEL && team->ranks > 1)
        return FAIL(team->ctx, CELLS_ERROR_UNAVAILABLE,
                    "writing from %d ranks needs parallel HDF5, and cells was built with serial",
                    team->ranks);
    if (compression && H5Zfilter_avail(H5Z_FILTER_DEFLATE) <= 0)
        return FAIL(team->ctx, CELLS_ERROR_UNAVAILABLE, "this HDF5 was built without deflate");
    return CELLS_OK;
}

static cells_status write_part(const cells_h5 *outer, const job *j, const cells_column *column,
                               hid_t dataset, cells_h5_part part, const void *values)
{
    const char *name = column->path;
    cells_h5 h = cells_h5_begin(outer->ctx, outer->path);
    const hid_t space = cells_h5_keep(&h, name, H5Dget_space(dataset));
    const hid_t memory = cells_h5_select(&h, name, space, part);
    const hid_t transfer = cells_h5_keep(&h, name, H5Pcreate(H5P_DATASET_XFER));
#if PARALLEL
    /* Ranks share compressed chunks. Otherwise each has one long run of bytes, which MPI-IO's
     * collective buffering would only copy once more. */
    if (j->team->ranks > 1 && j->slot->segment.compression && column->per == CELLS_PER_PARTICLE)
        cells_h5_check(&h, name, H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
#endif
    h.status = cells_team_agree(j->team, h.status);
    if (h.status == CELLS_OK)
        cells_h5_check(&h, name,
                       H5Dwrite(dataset, cells_h5_native(column->field.type), memory, space,
                                transfer, part.count ? values : ""));
    return cells_team_agree(j->team, cells_h5_end(&h, CELLS_OK));
}

/* The ranks share the rows that this frame leaves empty. */
static cells_status write_blanks(cells_h5 *h, job *j, const cells_column *column, hid_t dataset)
{
    const cells_team *team = j->team;
    const int64_t used = j->columns->rows[CELLS_PER_PARTICLE];
    const int64_t empty = j->slot->segment.particles - used;
    if (empty == 0)
        return CELLS_OK;
    const int64_t first = cells_share_start(empty, team->ranks, team->rank);
    const int64_t count = cells_share_start(empty, team->ranks, team->rank + 1) - first;
    TRY(cells_team_agree(team,
                         cells_reserve(h->ctx, &j->blanks,
                                       (size_t)(count + 1) * cells_entry_bytes(&column->field))));
    cells_column_blank(column, j->blanks.data, count * column->field.components);
    return write_part(h, j, column, dataset,
                      (cells_h5_part){j->slot->segment.frames, used + first, count},
                      j->blanks.data);
}

static cells_status write_column(cells_h5 *h, job *j, const cells_column *column)
{
    const hid_t dataset =
        cells_h5_keep(h, column->path, H5Dopen2(j->file, column->path, H5P_DEFAULT));
    TRY(cells_team_agree(j->team, h->status));
    const int64_t number = j->slot->segment.frames;
    if (column->per != CELLS_PER_PARTICLE)
        return write_part(h, j, column, dataset,
                          (cells_h5_part){number, CELLS_H5_NO_AXIS, j->team->rank == 0},
                          column->field.data);
    const void *rows;
    TRY(cells_lineup_fetch(j->team, j->lineup, column, &rows));
    if (j->columns->rows[CELLS_PER_PARTICLE] > 0)
        TRY(write_part(h, j, column, dataset,
                       (cells_h5_part){number, j->lineup->first, j->lineup->count}, rows));
    return write_blanks(h, j, column, dataset);
}

static cells_status write_columns(cells_h5 *h, job *j)
{
    const hid_t access = cells_h5_access(h);
    /* The sieve would write back the bytes of finished frames that lie near a small write. */
    cells_h5_check(h, "", H5Pset_sieve_buf_size(access, 0));
#if PARALLEL
    if (j->team->ranks > 1)
        cells_h5_check(h, "", H5Pset_fapl_mpio(access, j->team->comm, MPI_INFO_NULL));
#endif
    TRY(cells_team_agree(j->team, h->status));
    j->file = cells_h5_keep(h, "", H5Fopen(j->slot->path, H5F_ACC_RDWR, access));
    TRY(cells_team_agree(j->team, h->status));
    for (int k = 0; k < j->columns->count; k++) {
        const cells_column *column = &j->columns->at[k];
        if (cells_segment_rows(&j->slot->segment, column->per) == 0)
            continue;
        cells_h5 inner = cells_h5_begin(h->ctx, h->path);
        TRY(cells_team_agree(j->team, cells_h5_end(&inner, write_column(&inner, j, column))));
    }
    return CELLS_OK;
}

/* Ranks on nodes that do not share the folder would fail inside the collective open. */
static cells_status check_shared(const cells_team *team, const char *path)
{
    if (access(path, R_OK | W_OK) == 0)
        return CELLS_OK;
    return FAIL(team->ctx, CELLS_ERROR_FILE,
                "rank %d cannot reach %s; all ranks must share its file system", team->rank, path);
}

cells_status cells_values_write(const cells_team *team, const cells_disk *disk,
                                const cells_columns *columns, cells_lineup *lineup,
                                const cells_slot *slot)
{
    TRY(cells_team_agree(team, check_shared(team, slot->path)));
    job j = {team, columns, lineup, slot, .blanks.space = CELLS_SPACE_HOST};
    cells_h5 h = cells_h5_begin(team->ctx, disk->path);
    const cells_status status = cells_h5_end(&h, write_columns(&h, &j));
    cells_release(team->ctx, &j.blanks);
    TRY(cells_team_agree(team, status));
    return cells_team_agree(team, cells_disk_sync(disk, slot->path));
}
