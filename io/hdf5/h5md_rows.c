/* An H5MD dataset has rows for the largest frame, and writers mark the empty ones in two ways. The
 * standard gives any empty row the fill value of `id`, and ZnH5MD pads the end with NaN. This file
 * finds the rows that hold a particle, and reads fields from them. */
#include "io/hdf5/h5md.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_ROWS = 1 << 16
};

static int64_t block_of(int64_t rows_left)
{
    return rows_left < BLOCK_ROWS ? rows_left : BLOCK_ROWS;
}

static const cells_h5md_group *group_at(const cells_h5_call *call, int number)
{
    return (const cells_h5md_group *)call->reader->frame_state.data + number;
}

/* Opens a field at the reader's frame, and checks that it has a row for each particle. A padded
 * field is only as long as the largest frame that has it. */
static cells_status find_field(cells_h5_call *call, const cells_h5md_group *group, const char *name,
                               cells_element *e)
{
    *e = (cells_element){0};
    if (strcmp(name, "box") == 0 || strcmp(name, ".") == 0 || strchr(name, '/'))
        return CELLS_OK;
    TRY(cells_element_find(call, group->path, name, e));
    e->present = e->present && e->value.type;
    const int64_t rows = e->value.extent[e->framed];
    if (e->present && (e->value.axes <= e->framed || rows < group->unpadded_rows ||
                       rows > group->rows || cells_h5_entry_size(&e->value, e->framed + 1) < 1))
        return cells_h5_wrong_shape(&call->scope, &e->value, "as many rows as the positions have");
    return CELLS_OK;
}

/* Opens a field of one component that may mark empty rows. The caller has not asked for it, so a
 * faulty one counts as missing. */
static bool find_marker(cells_h5_call *call, const cells_h5md_group *group, const char *name,
                        cells_element *e)
{
    const bool found = find_field(call, group, name, e) == CELLS_OK && e->present &&
                       cells_h5_entry_size(&e->value, e->framed + 1) == 1;
    call->scope.status = CELLS_OK;
    return found;
}

/* Reads the fill value, and returns false unless the writer has set one. */
static bool read_fill_value(const cells_element *e, cells_type type, void *value)
{
    const hid_t creation = H5Dget_create_plist(e->value.dataset);
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    H5Pfill_value_defined(creation, &fill);
    const bool set = fill == H5D_FILL_VALUE_USER_DEFINED &&
                     H5Pget_fill_value(creation, cells_h5_native(type), value) >= 0;
    H5Pclose(creation);
    return set;
}

/* Counts the rows up to the last that is not all NaN. `block` holds BLOCK_ROWS entries. */
static cells_status rows_before_nan(cells_h5_call *call, const cells_element *e, double *block,
                                    int64_t *rows)
{
    const int64_t components = cells_h5_entry_size(&e->value, e->framed + 1);
    *rows = e->value.extent[e->framed];
    for (int64_t count = 1; *rows > 0; count = block_of(*rows)) {
        const cells_h5_part part = {e->sample, *rows - count, count};
        TRY(cells_h5_read(&call->scope, &e->value, part, CELLS_F64, block));
        int64_t values = count * components;
        while (values > 0 && isnan(block[values - 1]))
            values--;
        *rows = part.first + (values + components - 1) / components;
        if (values > 0)
            break;
    }
    return CELLS_OK;
}

/* A particle whose position has become NaN is not padding, and must not vanish. So NaN counts as
 * padding only if the species is NaN too, or else if the file declares that it is. */
static cells_status find_padding(cells_h5_call *call, const cells_element *positions,
                                 cells_h5md_group *group, double *block)
{
    int64_t with_position, with_species = group->rows;
    TRY(rows_before_nan(call, positions, block, &with_position));
    if (with_position == group->rows)
        return CELLS_OK;
    cells_element species;
    double fill = 0;
    if (find_marker(call, group, "species", &species) && cells_is_real(species.value.type))
        TRY(rows_before_nan(call, &species, block, &with_species));
    else if ((read_fill_value(positions, CELLS_F64, &fill) && isnan(fill)) ||
             cells_h5md_created_by(call, "znh5md"))
        with_species = 0;
    group->unpadded_rows = with_position > with_species ? with_position : with_species;
    return CELLS_OK;
}

static cells_status count_around_gaps(cells_h5_call *call, cells_h5md_group *group, int64_t *ids,
                                      int64_t *count)
{
    const int64_t rows = *count = group->unpadded_rows;
    cells_element id;
    if (!find_marker(call, group, "id", &id) || cells_is_real(id.value.type) ||
        !read_fill_value(&id, CELLS_I64, &group->gap_id))
        return CELLS_OK;
    for (int64_t row = 0; row < rows; row += BLOCK_ROWS) {
        const cells_h5_part part = {id.sample, row, block_of(rows - row)};
        TRY(cells_h5_read(&call->scope, &id.value, part, CELLS_I64, ids));
        for (int64_t k = 0; k < part.count; k++)
            *count -= ids[k] == group->gap_id;
    }
    group->has_gaps = *count < rows;
    return CELLS_OK;
}

cells_status cells_h5md_count_particles(cells_h5_call *call, const cells_element *positions,
                                        cells_h5md_group *group, int64_t *count)
{
    group->unpadded_rows = group->rows;
    void *block;
    TRY(cells_host_allocate(call->scope.ctx, (size_t)block_of(group->rows) * sizeof(double[3]),
                            &block));
    cells_status status = find_padding(call, positions, group, block);
    if (status == CELLS_OK)
        status = count_around_gaps(call, group, block, count);
    cells_host_free(call->scope.ctx, block);
    return status;
}

cells_status cells_h5md_describe(cells_h5_call *call, int group, const char *name,
                                 cells_field *stored)
{
    cells_element e;
    TRY(find_field(call, group_at(call, group), name, &e));
    if (e.present)
        *stored = cells_packed(NULL, e.value.type, cells_h5_entry_size(&e.value, e.framed + 1));
    return CELLS_OK;
}

/* `ids` has capacity for a block of IDs, and after it for a block of the field. */
static cells_status read_around_gaps(cells_h5_call *call, const cells_element *e,
                                     cells_row_range left, cells_field to, int64_t *ids)
{
    const cells_h5md_group *group = group_at(call, left.group);
    const int64_t rows = group->unpadded_rows;
    char *values = (char *)(ids + block_of(rows));
    cells_element id;
    TRY(find_field(call, group, "id", &id));
    for (int64_t row = 0; left.count > 0 && row < rows; row += BLOCK_ROWS) {
        const int64_t count = block_of(rows - row);
        TRY(cells_h5_read(&call->scope, &id.value, (cells_h5_part){id.sample, row, count},
                          CELLS_I64, ids));
        if (left.first < count)
            TRY(cells_h5_read(&call->scope, &e->value, (cells_h5_part){e->sample, row, count},
                              to.type, values));
        for (int64_t k = 0; k < count; k++)
            if (ids[k] != group->gap_id && cells_take_rows(&left, 1).count) {
                memcpy(to.data, values + (size_t)k * to.stride, to.stride);
                to = cells_entries_from(to, 1);
            }
    }
    return CELLS_OK;
}

cells_status cells_h5md_read(cells_h5_call *call, cells_row_range rows, const char *name,
                             cells_field to)
{
    const cells_h5md_group *group = group_at(call, rows.group);
    cells_element e;
    TRY(find_field(call, group, name, &e));
    if (!group->has_gaps)
        return cells_h5_read(&call->scope, &e.value,
                             (cells_h5_part){e.sample, rows.first, rows.count}, to.type, to.data);
    void *blocks;
    TRY(cells_host_allocate(call->scope.ctx,
                            (size_t)block_of(group->unpadded_rows) * (sizeof(int64_t) + to.stride),
                            &blocks));
    const cells_status status = read_around_gaps(call, &e, rows, to, blocks);
    cells_host_free(call->scope.ctx, blocks);
    return status;
}
