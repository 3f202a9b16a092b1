#include "io/hdf5/element.h"

#include <math.h>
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

/* Leaves `*value` as it is if the element has no such axis. */
static cells_status read_if_present(cells_h5_call *call, const cells_element *element,
                                    const char *name, cells_type type, void *value)
{
    cells_h5_call inner = cells_h5_nested(call);
    cells_h5_array axis;
    cells_status status = open_time_axis(&inner, element, name, &axis);
    if (status == CELLS_OK && axis.type)
        status = read_time_axis(&inner, &axis, element->sample, type, value);
    return cells_h5_end(&inner.scope, status);
}

cells_status cells_element_step_and_time(cells_h5_call *call, const cells_element *element,
                                         int64_t *step, double *time)
{
    *step = 0;
    *time = 0;
    TRY(read_if_present(call, element, "step", CELLS_I64, step));
    const cells_status status = read_if_present(call, element, "time", CELLS_F64, time);
    if (status != CELLS_ERROR_FILE)
        return status;
    *time = NAN; /* Nothing else depends on the time, so its fault need not refuse the frame. */
    return CELLS_OK;
}

/* Bisects the steps, which rise. The first probe is the frame's own number, as is usual. */
static cells_status find_sample(cells_h5_call *call, cells_element *element)
{
    const cells_frame_info *info = &call->reader->info;
    cells_h5_array steps;
    TRY(open_time_axis(call, element, "step", &steps));
    int64_t low = 0, high = element->value.extent[0];
    const int64_t usual = info->frame - call->first_frame;
    element->sample = usual;
    element->present = usual < high;
    if (!steps.type)
        return CELLS_OK;
    for (int64_t k = usual < high ? usual : high / 2; low < high; k = low + (high - low) / 2) {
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

static cells_status read_sample(cells_h5_call *call, const char *group, const char *name,
                                cells_field to, bool *present)
{
    cells_element element;
    TRY(cells_element_find(call, group, name, &element));
    *present = element.present;
    if (!element.present)
        return CELLS_OK;
    if (cells_is_real(element.value.type) && !cells_is_real(to.type))
        return FAIL(call->scope.ctx, CELLS_ERROR_FILE,
                    "%s: \"%s\" holds real numbers, not integers", call->scope.path, name);
    return cells_h5_read_values(&call->scope, call->file, element.value.name, "", element.sample,
                                to);
}

cells_status cells_element_read(const cells_h5_call *call, const char *group, const char *name,
                                cells_field to, bool *present)
{
    cells_h5_call inner = cells_h5_nested(call);
    return cells_h5_end(&inner.scope, read_sample(&inner, group, name, to, present));
}
