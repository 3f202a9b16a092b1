#include "io/hdf5/layout.h"

#include <cells/io.h>

#include <inttypes.h>

cells_status cells_h5_layout_version(const cells_h5_scope *scope, hid_t file, int64_t *version)
{
    int64_t found;
    *version = 0;
    TRY(cells_h5_read_numbers(scope, file, CELLS_H5_PARAMETERS, "version", CELLS_I64, version, 1,
                              &found));
    if (*version > CELLS_FILE_VERSION)
        return FAIL(scope->ctx, CELLS_ERROR_UNAVAILABLE,
                    "%s has layout version %" PRId64
                    ", and this release of cells knows up to %d; use a later one",
                    scope->path, *version, CELLS_FILE_VERSION);
    return CELLS_OK;
}
