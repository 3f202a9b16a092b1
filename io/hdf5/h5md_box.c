/* This file reads the box of an H5MD group, with what ZnH5MD and ESPResSo add to the standard. */
#include "io/hdf5/h5md.h"
#include "io/length_units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

bool cells_h5md_created_by(const cells_h5_call *call, const char *program)
{
    char name[32] = "";
    int64_t found;
    cells_h5_read_strings(&call->scope, call->file, "/h5md/creator", "name", name, sizeof name, 1,
                          &found);
    return strcasecmp(name, program) == 0;
}

/* ESPResSo writes one word for all axes, and that word is "periodic" whatever the run was. */
static cells_status read_boundary(cells_h5_call *call, const char *path, cells_box *box)
{
    const int dimensions = call->reader->info.dimensions;
    char words[3][16];
    int64_t count;
    TRY(cells_h5_read_strings(&call->scope, call->file, path, "boundary", *words, sizeof *words, 3,
                              &count));
    if (count != dimensions && count != 1)
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s, %s: expected the attribute `boundary` with %d words, found %" PRId64
                        CELLS_GIVE_THE_BOX,
                    call->scope.path, path, dimensions, count);
    call->reader->info.box_assumed |= count == 1 && cells_h5md_created_by(call, "ESPResSo");
    for (int a = 0; a < dimensions; a++) {
        const char *word = words[count == 1 ? 0 : a];
        box->periodic[a] = strcasecmp(word, "periodic") == 0;
        if (!box->periodic[a] && strcasecmp(word, "none") != 0)
            return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                        "%s, %s/boundary: expected `periodic` or `none`, found `%s`",
                        call->scope.path, path, word);
    }
    return CELLS_OK;
}

/* ZnH5MD's `boundary` holds only for the first frame, and its element `pbc` has the others. */
static cells_status read_periodic_axes(cells_h5_call *call, const char *path, cells_box *box)
{
    const int dimensions = call->reader->info.dimensions;
    double flags[3];
    bool present;
    TRY(cells_element_read(call, path, "pbc", cells_packed(flags, CELLS_F64, dimensions),
                           &present));
    if (!present || isnan(flags[0]))
        return read_boundary(call, path, box);
    for (int a = 0; a < dimensions; a++)
        box->periodic[a] = flags[a] != 0;
    return CELLS_OK;
}

static cells_status convert_unit(cells_h5_call *call, const cells_element *edges,
                                 const cells_element *positions, cells_box *box)
{
    char from[64] = "", to[64] = "";
    int64_t found;
    /* A unit that is not text says nothing, like a missing one. */
    cells_h5_read_strings(&call->scope, call->file, edges->value.name, "unit", from, sizeof from, 1,
                          &found);
    cells_h5_read_strings(&call->scope, call->file, positions->value.name, "unit", to, sizeof to, 1,
                          &found);
    if (*from && *to && !cells_convert_box(box, from, to))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: the box is in `%s`, and the positions are in `%s`" CELLS_GIVE_THE_BOX,
                    call->scope.path, from, to);
    return CELLS_OK;
}

static cells_status read_edges(cells_h5_call *call, const char *path,
                               const cells_element *positions, cells_box *box)
{
    const cells_frame_info *info = &call->reader->info;
    const bool periodic = box->periodic[0] || box->periodic[1] || box->periodic[2];
    cells_element e;
    TRY(cells_element_find(call, path, "edges", &e));
    double edges[9] = {NAN};
    const int d = info->dimensions, axes = e.value.axes - e.framed;
    if (e.present && (!e.value.type || axes < 1 || axes > 2 || e.value.extent[e.framed] != d ||
                      e.value.extent[e.value.axes - 1] != d))
        return cells_h5_wrong_shape(&call->scope, &e.value,
                                    "a length or a vector for each dimension");
    if (e.present)
        TRY(cells_h5_read(&call->scope, &e.value, cells_h5_whole_frame(e.sample), CELLS_F64,
                          edges));
    if (isnan(edges[0]) && periodic)
        return FAIL(
            call->scope.ctx, CELLS_ERROR_FILE,
            "%s: the box is periodic, but %s is missing for frame %" PRId64 CELLS_GIVE_THE_BOX,
            call->scope.path, e.name, info->frame);
    if (isnan(edges[0]))
        return CELLS_OK;
    for (int a = 0; a < d; a++)
        for (int c = 0; c < d; c++)
            box->vectors[a][c] = axes == 2 ? edges[a * d + c] : a == c ? edges[a] : 0;
    return periodic ? convert_unit(call, &e, positions, box) : CELLS_OK;
}

/* A Lees-Edwards offset tilts the box, but versions of ESPResSo apply it with opposite signs. */
static cells_status refuse_shear(cells_h5_call *call, const char *group)
{
    double offset = 0;
    bool present;
    TRY(cells_element_read(call, group, "lees_edwards/offset", cells_packed(&offset, CELLS_F64, 1),
                           &present));
    if (offset != 0)
        return FAIL(
            call->scope.ctx, CELLS_ERROR_FILE,
            "%s, %s/lees_edwards/offset: the box is sheared by %.17g, whose sign depends on "
            "the version of ESPResSo" CELLS_GIVE_THE_BOX ", with that tilt",
            call->scope.path, group, offset);
    return CELLS_OK;
}

cells_status cells_h5md_read_box(cells_h5_call *call, const char *group,
                                 const cells_element *positions, cells_box *box)
{
    char path[CELLS_H5_NAME_BYTES / 2];
    snprintf(path, sizeof path, "%s/box", group);
    *box = (cells_box){0};
    TRY(read_periodic_axes(call, path, box));
    TRY(read_edges(call, path, positions, box));
    return refuse_shear(call, group);
}
