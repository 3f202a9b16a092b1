#include "io/hdf5/element.h"

#include <stdio.h>

cells_status cells_element_open(cells_h5_call *call, const char *group, const char *name,
                                cells_element *element)
{
    *element = (cells_element){.sample = CELLS_H5_NO_AXIS, .present = true};
    snprintf(element->name, sizeof element->name, "%s/%s", group, name);
    const hid_t as_group = H5Gopen2(call->file, element->name, H5P_DEFAULT);
    element->framed = as_group >= 0;
    if (element->framed)
        H5Gclose(as_group);
    TRY(cells_h5_open_array(&call->scope, call->file, element->name, element->framed ? "value" : "",
                            &element->value));
    if (element->value.axes < element->framed)
        return cells_h5_wrong_shape(&call->scope, &element->value, "an axis for the frames");
    return CELLS_OK;
}

/* Opens an element's `step` or `time`, which has a value for each sample, or else one interval. */
static cells_status open_time_axis(cells_h5_call *call, const cells_element *element,
                                   const char *name, cells_h5_array *axis)
{
    char path[CELLS_H5_NAME_BYTES + 8];
    snprintf(path, sizeof path, "%s/%s", element->name, name);
    *axis = (cells_h5_array){0};
    if (!element->framed || !cells_h5_exists(call->file, path))
        return CELLS_OK;
    TRY(cells_h5_open_array(&call->scope, call->file, path, "", axis));
    if (!axis->type || cells_h5_entry_size(axis, 1) != 1)
        return cells_h5_wrong_shape(&call->scope, axis, "a number for each frame");
    return CELLS_OK;
}

/* `*value` is an int64_t or a double. */
static cells_status read_time_axis(cells_h5_call *call, const cells_h5_array *axis, int64_t sample,
                                   cells_type type, void *value)
{
    if (axis->axes > 0 && sample >= axis->extent[0])
        return cells_h5_wrong_shape(&call->scope, axis, "a number for each frame");
    if (axis->axes > 0)
        return cells_h5_read(&call->scope, axis, cells_h5_whole_frame(sample), type, value);

    union {
        uint64_t integer; /* Unsigned arithmetic wraps if the file's values are absurd. */
        double real;
    } interval = {0}, offset = {0};
    int64_t found;
    TRY(cells_h5_read(&call->scope, axis, cells_h5_whole_frame(CELLS_H5_NO_AXIS), type, &interval));
    TRY(cells_h5_read_numbers(&call->scope, call->file, axis->name, "offset", type, &offset, 1,
                              &found));
    if (type == CELLS_I64)
        *(int64_t *)value = (int64_t)(offset.integer + (uint64_t)sample * interval.integer);
    else
        *(double *)value = offset.real + (double)sample * interval.real;
    return CELLS_OK;
}

cells_status cells_element_step_and_time(cells_h5_call *call, const cells_element *element,
                                         int64_t *step, double *time)
{
    cells_h5_array axis;
    *step = 0;
    *time = 0;
    TRY(open_time_axis(call, element, "step", &axis));
    if (axis.type)
        TRY(read_time_axis(call, &axis, element->sample, CELLS_I64, step));
    TRY(open_time_axis(call, element, "time", &axis));
    return axis.type ? read_time_axis(call, &axis, element->sample, CELLS_F64, time) : CELLS_OK;
}

/* Bisects the steps, which rise. The first probe is the frame's own number, as is usual. */
static cells_status find_sample(cells_h5_call *call, cells_element *element)
{
    const cells_frame_info *info = &call->reader->info;
    cells_h5_array steps;
    TRY(open_time_axis(call, element, "step", &steps));
    int64_t low = 0, high = element->value.extent[0];
    element->sample = info->frame;
    element->present = info->frame < high;
    if (!steps.type)
        return CELLS_OK;
    for (int64_t k = info->frame < high ? info->frame : high / 2; low < high;
         k = low + (high - low) / 2) {
        int64_t step = 0;
        TRY(read_time_axis(call, &steps, k, CELLS_I64, &step));
        element->sample = k;
        element->present = step == info->step;
        if (element->present)
            return CELLS_OK;
        if (step < info->step)
            low = k + 1;
        else
            high = k;
    }
    return CELLS_OK;
}

cells_status cells_element_find(cells_h5_call *call, const char *group, const char *name,
                                cells_element *element)
{
    *element = (cells_element){0};
    const int length = snprintf(element->name, sizeof element->name, "%s/%s", group, name);
    if ((size_t)length + sizeof "/value" > sizeof element->name ||
        !cells_h5_exists(call->file, element->name))
        return CELLS_OK;
    TRY(cells_element_open(call, group, name, element));
    return element->framed ? find_sample(call, element) : CELLS_OK;
}
