#include "io/writer/values.h"
#include "io/writer/metadata.h"
#include "src/args/check.h"

#include <unistd.h>

#if defined(CELLS_WITH_MPI) && defined(H5_HAVE_PARALLEL)
#define PARALLEL 1
#else
#define PARALLEL 0
#endif

enum {
    /* A piece is gathered into a buffer that is still in the cache when it is written. */
    PIECE_BYTES = 1 << 22,
    /* A chunk that two pieces share is compressed twice, so these are large. A piece has less than
     * twice this, and must stay below 2 GiB, since HDF5 1.10 gives MPI its size as an int. */
    COMPRESSED_PIECE_BYTES = 1 << 29
};

typedef struct job {
    const cells_io_comm *comm;
    const cells_columns *columns;
    cells_id_sort *sort;
    const cells_slot *slot;
    hid_t file, transfer;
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

/* Ranks share compressed chunks, so they must write those together. Otherwise each has one long
 * run of bytes, which MPI-IO's collective buffering would only copy once more. */
static bool is_collective(const job *j)
{
    return j->comm->ranks > 1 && j->slot->segment.compression;
}

static cells_status padding_rows(job *j, const cells_column *column, int64_t count,
                                 const void **rows)
{
    TRY(cells_reserve(j->comm->ctx, &j->padding,
                      (size_t)count * cells_entry_bytes(&column->field)));
    cells_column_fill(column, j->padding.data, count * column->field.components);
    *rows = j->padding.data;
    return CELLS_OK;
}

/* Writes this rank's rows from `first` on, piece by piece: its particles, or else padding. */
static cells_status write_rows(cells_h5_scope *scope, job *j, const cells_column *column,
                               const cells_h5_array *array, int64_t first, int64_t count,
                               bool is_padding)
{
    const size_t piece_bytes = j->slot->segment.compression ? COMPRESSED_PIECE_BYTES : PIECE_BYTES;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): A checked field has a size. */
    const int64_t piece_rows = 1 + (int64_t)((piece_bytes - 1) / cells_entry_bytes(&column->field));
    int64_t end = count;
    if (is_collective(j))
        TRY(cells_io_max(j->comm, &end, 1));
    for (int64_t done = 0; done < end; done += piece_rows) {
        const int64_t left = done < count ? count - done : 0;
        const cells_h5_part part = {j->slot->segment.frames, first + done,
                                    left < piece_rows ? left : piece_rows};
        const void *rows = NULL;
        cells_status status = CELLS_OK;
        if (part.count > 0)
            status = is_padding ? padding_rows(j, column, part.count, &rows)
                                : cells_id_sort_rows(scope->ctx, j->sort, done, part.count, &rows);
        TRY(is_collective(j) ? cells_io_agree(j->comm, status) : status);
        status = cells_h5_write(scope, array, part, j->transfer, rows);
        TRY(is_collective(j) ? cells_io_agree(j->comm, status) : status);
    }
    return CELLS_OK;
}

static cells_status write_column(cells_h5_scope *scope, job *j, const cells_column *column)
{
    const cells_io_comm *comm = j->comm;
    cells_h5_array array;
    TRY(cells_io_agree(comm, cells_h5_open_array(scope, j->file, column->path, "", &array)));
    if (column->per != CELLS_PER_PARTICLE) {
        const cells_h5_part part = {j->slot->segment.frames, CELLS_H5_NO_AXIS, comm->rank == 0};
        return cells_h5_write(scope, &array, part, H5P_DEFAULT, column->field.data);
    }
    TRY(cells_id_sort_apply(comm, j->sort, column));
    TRY(cells_io_agree(
        comm, write_rows(scope, j, column, &array, j->sort->first, j->sort->count, false)));

    /* The ranks share the rows that this frame leaves empty. */
    const int64_t used = j->columns->rows[CELLS_PER_PARTICLE];
    const int64_t empty = j->slot->segment.particles - used;
    const int64_t first = cells_share_start(empty, comm->ranks, comm->rank);
    const int64_t count = cells_share_start(empty, comm->ranks, comm->rank + 1) - first;
    return write_rows(scope, j, column, &array, used + first, count, true);
}

static cells_status write_columns(cells_h5_scope *scope, job *j)
{
    const hid_t access = cells_h5_access(scope);
    /* The sieve would write back the bytes of finished frames that lie near a small write. */
    cells_h5_check(scope, "", H5Pset_sieve_buf_size(access, 0));
    j->transfer = cells_h5_keep(scope, "", H5Pcreate(H5P_DATASET_XFER));
#if PARALLEL
    if (is_collective(j))
        cells_h5_check(scope, "", H5Pset_dxpl_mpio(j->transfer, H5FD_MPIO_COLLECTIVE));
    if (j->comm->ranks > 1)
        cells_h5_check(scope, "", H5Pset_fapl_mpio(access, j->comm->mpi, MPI_INFO_NULL));
#endif
    TRY(cells_io_agree(j->comm, scope->status));
    j->file = cells_h5_keep(scope, "", H5Fopen(j->slot->path, H5F_ACC_RDWR, access));
    TRY(cells_io_agree(j->comm, scope->status));
    for (int k = 0; k < j->columns->count; k++) {
        const cells_column *column = &j->columns->at[k];
        if (cells_segment_rows(&j->slot->segment, column->per) == 0 ||
            !cells_segment_has(&j->slot->segment, column))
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
