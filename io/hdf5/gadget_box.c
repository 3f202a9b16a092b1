#include "io/hdf5/gadget_box.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool has_switch(const cells_h5_call *call, const char *name)
{
    return cells_h5_has_attribute(call->file, "/Config", name);
}

/* Keeps `*value` if the attribute is missing. */
static cells_status read_number(const cells_h5_call *call, const char *group, const char *name,
                                double *value)
{
    int64_t found;
    return cells_h5_read_numbers(&call->scope, call->file, group, name, CELLS_F64, value, 1,
                                 &found);
}

static cells_status refuse(const cells_h5_call *call, const char *group, const char *name,
                           const char *expected)
{
    return FAIL(call->scope.ctx, CELLS_ERROR_FILE, "%s, %s/%s: expected %s" CELLS_GIVE_THE_BOX,
                call->scope.path, group, name, expected);
}

static void open_axes_from(cells_box *box, int first)
{
    for (int a = first; a < 3; a++)
        box->periodic[a] = false;
}

static cells_status read_size(const cells_h5_call *call, cells_box *box)
{
    double size[3];
    int64_t count;
    TRY(cells_h5_read_numbers(&call->scope, call->file, "/Header", "BoxSize", CELLS_F64, size, 3,
                              &count));
    if (count != 1 && count != 3)
        return refuse(call, "/Header", "BoxSize", "one number or three");
    *box = cells_periodic_box(size[0], size[count / 3], size[count - 1]);
    return CELLS_OK;
}

/* AREPO multiplies a side by LONG_X, and Gadget-4 divides it by 2^LONG_X_BITS. */
static cells_status stretch(const cells_h5_call *call, cells_box *box)
{
    for (int a = 0; a < 3; a++) {
        char name[16];
        double factor = 1, bits = 0;
        snprintf(name, sizeof name, "LONG_%c", 'X' + a);
        TRY(read_number(call, "/Config", name, &factor));
        if (!(factor > 0) || isinf(factor))
            return refuse(call, "/Config", name, "a positive factor");
        snprintf(name, sizeof name, "LONG_%c_BITS", 'X' + a);
        TRY(read_number(call, "/Config", name, &bits));
        if (!(bits >= 0 && bits < 128))
            return refuse(call, "/Config", name, "a number of bits");
        box->vectors[a][a] *= ldexp(factor, -(int)bits);
    }
    return CELLS_OK;
}

/* Gadget-4 has none of these attributes, and AREPO always writes the first. */
static bool is_arepo(const cells_h5_call *call)
{
    return cells_h5_has_attribute(call->file, "/Parameters", "PeriodicBoundariesOn") ||
           cells_h5_has_attribute(call->file, "/Header", "Composition_vector_length") ||
           has_switch(call, "HAVE_HDF5") || has_switch(call, "VORONOI");
}

/* AREPO's mesh is periodic along every axis without a wall. PeriodicBoundariesOn governs gravity
 * alone, which is all that the other particle types feel. */
static cells_status apply_arepo(const cells_h5_call *call, cells_frame_info *info)
{
    cells_box *box = &info->box;
    for (int a = 0; a < 3; a++) {
        char name[16];
        snprintf(name, sizeof name, "REFLECTIVE_%c", 'X' + a);
        box->periodic[a] &= !has_switch(call, name);
    }
    open_axes_from(box, has_switch(call, "ONEDIMS_SPHERICAL") ? 0
                        : has_switch(call, "ONEDIMS")         ? 1
                        : has_switch(call, "TWODIMS")         ? 2
                                                              : 3);
    double periodic_gravity = !has_switch(call, "GRAVITY_NOT_PERIODIC");
    TRY(read_number(call, "/Parameters", "PeriodicBoundariesOn", &periodic_gravity));
    const cells_group_list *chosen = &call->reader->chosen;
    if (periodic_gravity == 0 && cells_group_list_find(chosen, "PartType0") < 0)
        open_axes_from(box, 0);
    else if (periodic_gravity == 0)
        info->box_assumed = chosen->count > 1;
    return CELLS_OK;
}

static cells_status apply_gadget4(const cells_h5_call *call, cells_box *box, int *flat_axes)
{
    if (!has_switch(call, "PERIODIC")) {
        open_axes_from(box, 0);
        return CELLS_OK;
    }
    *flat_axes = has_switch(call, "ONEDIMS") ? 2 : has_switch(call, "TWODIMS");
    if (!has_switch(call, "GRAVITY_TALLBOX"))
        return CELLS_OK;
    double axis = -1;
    TRY(read_number(call, "/Config", "GRAVITY_TALLBOX", &axis));
    if (axis != 0 && axis != 1 && axis != 2)
        return refuse(call, "/Config", "GRAVITY_TALLBOX", "the open axis: 0, 1 or 2");
    box->periodic[(int)axis] = false;
    return CELLS_OK;
}

/* SWIFT stores its parameters as text, and its early versions have /RuntimePars instead. A file
 * without any of these, such as GIZMO's, is assumed to be periodic. */
static cells_status apply_parameters(const cells_h5_call *call, cells_frame_info *info)
{
    static const char swift[] = "InitialConditions:periodic";
    char text[8];
    int64_t found;
    double periodic = NAN;
    TRY(read_number(call, "/RuntimePars", "PeriodicBoundariesOn", &periodic));
    TRY(read_number(call, "/Parameters", "PeriodicBoundariesOn", &periodic));
    TRY(cells_h5_read_strings(&call->scope, call->file, "/Parameters", swift, text, sizeof text, 1,
                              &found));
    if (found && strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
        return refuse(call, "/Parameters", swift, "0 or 1");
    if (found)
        periodic = *text == '1';
    if (periodic == 0)
        open_axes_from(&info->box, 0);
    info->box_assumed = isnan(periodic) && info->box.periodic[0];
    return CELLS_OK;
}

cells_status cells_gadget_read_box(cells_h5_call *call, int *flat_axes)
{
    cells_frame_info *info = &call->reader->info;
    *flat_axes = 0;
    TRY(read_size(call, &info->box));
    TRY(stretch(call, &info->box));
    double dimensions = 3;
    TRY(read_number(call, "/Header", "Dimension", &dimensions));
    if (dimensions == 1 || dimensions == 2)
        open_axes_from(&info->box, (int)dimensions);

    if (!cells_h5_exists(call->file, "/Config"))
        return apply_parameters(call, info);
    return is_arepo(call) ? apply_arepo(call, info) : apply_gadget4(call, &info->box, flat_axes);
}
