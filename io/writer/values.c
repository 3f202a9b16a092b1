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
    const cells_io_comm *comm;
    const cells_columns *columns;
    cells_id_sort *sort;
    const cells_slot *slot;
    hid_t file;
    cells_buffer padding;
} job;

cells_status cells_values_supported(const cells_io_comm *comm, int compression)
{
    if (!PARALLEL && comm->ranks > 1)
        return FAIL(comm->ctx, CELLS_ERROR_UNAVAILABLE,
                    "writing from %d ranks needs parallel HDF5, and cells was built with serial",
                    comm->ranks);
    if (compression && H5Zfilter_avail(H5Z_FILTER_DEFLATE) <= 0)
        return FAIL(comm->ctx, CELLS_ERROR_UNAVAILABLE, "this HDF5 was built without deflate");
    return CELLS_OK;
}

static cells_status write_part(const cells_h5_scope *outer, const job *j,
                               const cells_column *column, hid_t dataset, cells_h5_part part,
                               const void *values)
{
    const char *name = column->path;
    cells_h5_scope scope = cells_h5_begin(outer->ctx, outer->path);
    const hid_t space = cells_h5_keep(&scope, name, H5Dget_space(dataset));
    const hid_t memory = cells_h5_select(&scope, name, space, part);
    const hid_t transfer = cells_h5_keep(&scope, name, H5Pcreate(H5P_DATASET_XFER));
#if PARALLEL
    /* Ranks share compressed chunks. Otherwise each has one long run of bytes, which MPI-IO's
     * collective buffering would only copy once more. */
    if (j->comm->ranks > 1 && j->slot->segment.compression && column->per == CELLS_PER_PARTICLE)
        cells_h5_check(&scope, name, H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
#endif
    scope.status = cells_io_agree(j->comm, scope.status);
    if (scope.status == CELLS_OK)
        cells_h5_check(&scope, name,
                       H5Dwrite(dataset, cells_h5_native(column->field.type), memory, space,
                                transfer, part.count ? values : ""));
    return cells_io_agree(j->comm, cells_h5_end(&scope, CELLS_OK));
}

/* The ranks share the rows that this frame leaves empty. */
static cells_status write_padding(cells_h5_scope *scope, job *j, const cells_column *column,
                                  hid_t dataset)
{
    const cells_io_comm *comm = j->comm;
    const int64_t used = j->columns->rows[CELLS_PER_PARTICLE];
    const int64_t empty = j->slot->segment.particles - used;
    if (empty == 0)
        return CELLS_OK;
    const int64_t first = cells_share_start(empty, comm->ranks, comm->rank);
    const int64_t count = cells_share_start(empty, comm->ranks, comm->rank + 1) - first;
    TRY(cells_io_agree(comm,
                       cells_reserve(scope->ctx, &j->padding,
                                     (size_t)(count + 1) * cells_entry_bytes(&column->field))));
    cells_column_fill(column, j->padding.data, count * column->field.components);
    return write_part(scope, j, column, dataset,
                      (cells_h5_part){j->slot->segment.frames, used + first, count},
                      j->padding.data);
}

static cells_status write_column(cells_h5_scope *scope, job *j, const cells_column *column)
{
    const hid_t dataset =
        cells_h5_keep(scope, column->path, H5Dopen2(j->file, column->path, H5P_DEFAULT));
    TRY(cells_io_agree(j->comm, scope->status));
    const int64_t number = j->slot->segment.frames;
    if (column->per != CELLS_PER_PARTICLE)
        return write_part(scope, j, column, dataset,
                          (cells_h5_part){number, CELLS_H5_NO_AXIS, j->comm->rank == 0},
                          column->field.data);
    const void *rows;
    TRY(cells_id_sort_apply(j->comm, j->sort, column, &rows));
    if (j->columns->rows[CELLS_PER_PARTICLE] > 0)
        TRY(write_part(scope, j, column, dataset,
                       (cells_h5_part){number, j->sort->first, j->sort->count}, rows));
    return write_padding(scope, j, column, dataset);
}

static cells_status write_columns(cells_h5_scope *scope, job *j)
{
    const hid_t access = cells_h5_access(scope);
    /* The sieve would write back the bytes of finished frames that lie near a small write. */
    cells_h5_check(scope, "", H5Pset_sieve_buf_size(access, 0));
#if PARALLEL
    if (j->comm->ranks > 1)
        cells_h5_check(scope, "", H5Pset_fapl_mpio(access, j->comm->mpi, MPI_INFO_NULL));
#endif
    TRY(cells_io_agree(j->comm, scope->status));
    j->file = cells_h5_keep(scope, "", H5Fopen(j->slot->path, H5F_ACC_RDWR, access));
    TRY(cells_io_agree(j->comm, scope->status));
    for (int k = 0; k < j->columns->count; k++) {
        const cells_column *column = &j->columns->at[k];
        if (cells_segment_rows(&j->slot->segment, column->per) == 0)
            continue;
        cells_h5_scope inner = cells_h5_begin(scope->ctx, scope->path);
        TRY(cells_io_agree(j->comm, cells_h5_end(&inner, write_column(&inner, j, column))));
    }
    return CELLS_OK;
}

/* Ranks on nodes that do not share the folder would fail inside the collective open. */
static cells_status check_shared(const cells_io_comm *comm, const char *path)
{
    if (access(path, R_OK | W_OK) == 0)
        return CELLS_OK;
    return FAIL(comm->ctx, CELLS_ERROR_FILE,
                "rank %d cannot reach %s; all ranks must share its file system", comm->rank, path);
}

cells_status cells_values_write(const cells_io_comm *comm, const cells_disk *disk,
                                const cells_columns *columns, cells_id_sort *sort,
                                const cells_slot *slot)
{
    TRY(cells_io_agree(comm, check_shared(comm, slot->path)));
    job j = {comm, columns, sort, slot, .padding.space = CELLS_SPACE_HOST};
    cells_h5_scope scope = cells_h5_begin(comm->ctx, disk->path);
    const cells_status status = cells_h5_end(&scope, write_columns(&scope, &j));
    cells_release(comm->ctx, &j.padding);
    TRY(cells_io_agree(comm, status));
    return cells_io_agree(comm, cells_disk_sync(disk, slot->path));
}
