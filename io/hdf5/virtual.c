#include "io/hdf5/virtual.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

cells_status cells_h5_check_mapped(const cells_h5_scope *scope, const char *name, hid_t creation,
                                   int64_t values)
{
    size_t mappings = 0;
    H5Pget_virtual_count(creation, &mappings);
    int64_t unmapped = values;
    for (size_t k = 0; k < mappings && unmapped > 0; k++) {
        const hid_t target = H5Pget_virtual_vspace(creation, k);
        const hssize_t points = H5Sget_select_npoints(target);
        H5Sclose(target);
        unmapped -= points < 0 ? unmapped : points; /* An unlimited mapping has no count. */
    }
    if (unmapped > 0)
        return FAIL(scope->ctx, CELLS_ERROR_FILE,
                    "%s, %s: the virtual dataset has no source for %" PRId64 " of its values",
                    scope->path, name, unmapped);
    return CELLS_OK;
}

/* The names of a source are printf formats, in which '%' is doubled. */
static char *unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from += from[0] == '%' && from[1] == '%' ? 2 : 1)
        *to++ = *from;
    *to = '\0';
    return name;
}

/* Follows HDF5's search, but for the current folder, where a file of that name is another run's. */
static void locate_source(const char *parent, const char *source, char path[2 * PATH_MAX])
{
    snprintf(path, 2 * PATH_MAX, "%s", strcmp(source, ".") == 0 ? parent : source);
    if (strcmp(source, ".") == 0 || (*source == '/' && access(path, F_OK) == 0))
        return;
    const char *relative = *source == '/' ? strrchr(source, '/') + 1 : source;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", parent);
    snprintf(path, 2 * PATH_MAX, "%s/%s", dirname(folder), relative);
    if (access(path, F_OK) != 0 && realpath(parent, folder))
        snprintf(path, 2 * PATH_MAX, "%s/%s", dirname(folder), relative);
}

static cells_status check_source(const cells_h5_scope *outer, hid_t parent, hid_t creation,
                                 size_t mapping, hssize_t points)
{
    char file_name[PATH_MAX] = "", name[PATH_MAX] = "", path[2 * PATH_MAX];
    H5Pget_virtual_filename(creation, mapping, file_name, sizeof file_name - 1);
    H5Pget_virtual_dsetname(creation, mapping, name, sizeof name - 1);
    locate_source(outer->path, unescape(file_name), path);
    unescape(name);

    cells_h5_scope scope = cells_h5_begin(outer->ctx, path);
    /* HDF5 opens a source with these same properties, so this fails whenever that has. */
    const hid_t parent_file = cells_h5_keep(&scope, "", H5Iget_file_id(parent));
    const hid_t properties = cells_h5_keep(&scope, "", H5Fget_access_plist(parent_file));
    const hid_t file = cells_h5_keep(&scope, "", H5Fopen(path, H5F_ACC_RDONLY, properties));
    const hid_t dataset = cells_h5_keep(&scope, name, H5Dopen2(file, name, H5P_DEFAULT));
    const hid_t space = cells_h5_keep(&scope, name, H5Dget_space(dataset));
    if (scope.status == CELLS_OK && H5Sget_simple_extent_npoints(space) < points)
        scope.status = FAIL(scope.ctx, CELLS_ERROR_FILE, "%s, %s: it is too short", path, name);
    return cells_h5_end(&scope, CELLS_OK);
}

/* Compares the bounding boxes of two selections. Returns false if either is empty or unlimited. */
static bool overlap(hid_t one, hid_t other)
{
    hsize_t low[2][H5S_MAX_RANK], high[2][H5S_MAX_RANK];
    if (H5Sget_select_npoints(one) <= 0 || H5Sget_select_bounds(one, low[0], high[0]) < 0 ||
        H5Sget_select_bounds(other, low[1], high[1]) < 0)
        return false;
    for (int a = 0; a < H5Sget_simple_extent_ndims(one); a++)
        if (high[0][a] < low[1][a] || high[1][a] < low[0][a])
            return false;
    return true;
}

cells_status cells_h5_check_sources(cells_h5_scope *scope, const char *name, hid_t dataset,
                                    hid_t space)
{
    const hid_t creation = cells_h5_keep(scope, name, H5Dget_create_plist(dataset));
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        cells_h5_check(scope, name, H5Pget_virtual_count(creation, &mappings));
    for (size_t k = 0; k < mappings; k++) {
        const hid_t target = H5Pget_virtual_vspace(creation, k);
        const hssize_t points = overlap(target, space) ? H5Sget_select_npoints(target) : 0;
        H5Sclose(target);
        if (points > 0 && check_source(scope, dataset, creation, k, points) != CELLS_OK)
            return FAIL(scope->ctx, CELLS_ERROR_FILE, "%s, %s: a piece cannot be read: %s",
                        scope->path, name, scope->ctx->message);
    }
    return scope->status;
}
