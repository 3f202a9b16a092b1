#include "io/hdf5/scope.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cells_h5_scope cells_h5_begin(cells_context *ctx, const char *path)
{
    cells_h5_scope scope = {.ctx = ctx, .path = path};
    scope.restore_printer = H5Eget_auto2(H5E_DEFAULT, &scope.printer, &scope.printer_data) >= 0;
    if (scope.restore_printer)
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return scope;
}

cells_status cells_h5_finish(cells_h5_scope *scope, cells_status status)
{
    if (status != CELLS_OK)
        scope->status = status;
    while (scope->handle_count > 0)
        cells_h5_check(scope, "", H5Idec_ref(scope->handles[--scope->handle_count]));
    if (scope->restore_printer)
        H5Eset_auto2(H5E_DEFAULT, scope->printer, scope->printer_data);
    return scope->status;
}

enum {
    CAUSE_BYTES = 200
};

/* The deepest entry of the error stack names the cause. If it quotes the operating system, only the
 * quotation is kept. */
static herr_t record_cause(unsigned depth, const H5E_error2_t *error, void *cause)
{
    static const char marker[] = "error message = '";
    if (depth > 0 || !error->desc)
        return 0;
    const char *system = strstr(error->desc, marker);
    const char *start = system ? system + strlen(marker) : error->desc;
    snprintf(cause, CAUSE_BYTES, "%.*s", (int)strcspn(start, system ? "'" : "\n"), start);
    return 0;
}

bool cells_h5_check(cells_h5_scope *scope, const char *place, int64_t result)
{
    if (result < 0 && scope->status == CELLS_OK) {
        char cause[CAUSE_BYTES] = "no cause given";
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, record_cause, cause);
        scope->status = FAIL(scope->ctx, CELLS_ERROR_FILE, "%s%s%s: HDF5 failed: %s", scope->path,
                             *place ? ", " : "", place, cause);
    }
    return scope->status == CELLS_OK;
}

hid_t cells_h5_keep(cells_h5_scope *scope, const char *place, hid_t handle)
{
    cells_h5_check(scope, place, handle);
    if (handle < 0)
        return handle;
    if (scope->handle_count == sizeof scope->handles / sizeof *scope->handles) {
        H5Idec_ref(handle);
        scope->status =
            FAIL(scope->ctx, CELLS_ERROR_LIMIT, "%s: too many open HDF5 objects", scope->path);
        return H5I_INVALID_HID;
    }
    return scope->handles[scope->handle_count++] = handle;
}

bool cells_h5_exists(hid_t parent, const char *path)
{
    return H5Lexists(parent, path, H5P_DEFAULT) >
           0; /* The result is negative if a group on the way is missing. */
}

hid_t cells_h5_access(cells_h5_scope *scope)
{
    const hid_t access = cells_h5_keep(scope, "", H5Pcreate(H5P_FILE_ACCESS));
    cells_h5_check(scope, "", H5Pset_fapl_log(access, NULL, 0, 0));
    /* HDF5 2 defaults to a superblock with a checksum. HDF5 rewrites that whenever it opens a
     * segment for writing, and a kill in that moment would make the whole segment unreadable. */
    cells_h5_check(scope, "", H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 7)
    cells_h5_check(scope, "", H5Pset_file_locking(access, false, true));
#endif
    return access;
}

static bool is_being_written(hid_t file, const struct stat *wanted)
{
    unsigned intent;
    if (H5Fget_intent(file, &intent) < 0 || !(intent & H5F_ACC_RDWR))
        return false;
    const hid_t access = H5Fget_access_plist(file);
    void *descriptor;
    struct stat about;
    const bool same = H5Pget_driver(access) == H5FD_SEC2 &&
                      H5Fget_vfd_handle(file, access, &descriptor) >= 0 &&
                      fstat(*(int *)descriptor, &about) == 0 && about.st_dev == wanted->st_dev &&
                      about.st_ino == wanted->st_ino;
    H5Pclose(access);
    return same;
}

/* If the caller has the file open for writing, only its own instance has the unflushed changes.
 * Returns the caller's handle, or a negative number. */
static hid_t find_callers_writable(const char *path)
{
    hid_t files[256];
    struct stat wanted;
    const ssize_t count = H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, 256, files);
    for (ssize_t k = 0; k < count && stat(path, &wanted) == 0; k++)
        if (is_being_written(files[k], &wanted))
            return files[k];
    return H5I_INVALID_HID;
}

hid_t cells_h5_open(cells_h5_scope *scope)
{
    const hid_t callers = find_callers_writable(scope->path);
    const hid_t file = callers >= 0 ? H5Freopen(callers)
                                    : H5Fopen(scope->path, H5F_ACC_RDONLY, cells_h5_access(scope));
    if (!cells_h5_check(scope, "", file) && access(scope->path, R_OK) == 0)
        cells_set_message(scope->ctx, "%s; is the file damaged or cut off?", scope->ctx->message);
    return file;
}

hid_t cells_h5_native(cells_type type)
{
    switch (type) {
    case CELLS_F32:
        return H5T_NATIVE_FLOAT;
    case CELLS_F64:
        return H5T_NATIVE_DOUBLE;
    case CELLS_I32:
        return H5T_NATIVE_INT32;
    case CELLS_I64:
        return H5T_NATIVE_INT64;
    case CELLS_U32:
        return H5T_NATIVE_UINT32;
    case CELLS_U64:
        return H5T_NATIVE_UINT64;
    default:
        return H5T_NATIVE_UINT8;
    }
}

void cells_h5_close(cells_context *ctx, hid_t file)
{
    if (file <= 0)
        return;
    cells_h5_scope scope = cells_h5_begin(ctx, "");
    H5Fclose(file);
    cells_h5_end(&scope, CELLS_OK);
}
