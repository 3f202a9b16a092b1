/* Each function here does one row's share of moving the special pairs out of a finished list. */
#ifndef CELLS_COMMON_SPECIAL_PAIRS_H
#define CELLS_COMMON_SPECIAL_PAIRS_H

#include "kernels/common/atomic.h"
#include "kernels/common/nearest_image.h"
#include "kernels/common/sort_rows.h"

/* Returns the first place at which particle i's table names `id`, as entry * width + component, or
 * -1. */
CELLS_INLINE int64_t cells_place_of_id(const cells_id_table *table, int64_t i, int64_t id)
{
    const int64_t first = cells_id_table_start(table, i), width = table->ids.components;
    int64_t place = -1;
    for (int64_t e = cells_id_table_start(table, i + 1) - 1; e >= first; e--)
        for (int32_t c = table->ids.components - 1; c >= 0; c--)
            place = cells_integer_at(&table->ids, e, c) == id ? e * width + c : place;
    return place;
}

CELLS_INLINE int32_t cells_class_of(const cells_id_table *table, int64_t i, int64_t id)
{
    const int64_t place = cells_place_of_id(table, i, id), width = table->ids.components;
    if (width == 1) /* This spares a division. */
        return (int32_t)cells_integer_at(&table->classes, place, 0);
    return (int32_t)cells_integer_at(&table->classes, place / width, (int)(place % width));
}

CELLS_INLINE int cells_highest_bit(uint64_t word)
{
#ifdef __CUDA_ARCH__
    return 63 - __clzll((long long)word);
#else
    return 63 - __builtin_clzll(word);
#endif
}

/* Tells whether the entry in `slot` of row i is the nearest image of its neighbour j. */
CELLS_INLINE bool cells_is_nearest_entry(const cells_special_pairs_job *job, int32_t i, int32_t j,
                                         int64_t slot)
{
    double from[3], to[3];
    int32_t nearest[3];
    cells_position_at(&job->positions, i, from);
    cells_position_at(&job->positions, j, to);
    cells_nearest_image(&job->finder, from, to,
                        cells_integer_at(&job->ids, i, 0) < cells_integer_at(&job->ids, j, 0),
                        nearest);
    if (job->images)
        return cells_is_image(job->images, i, j, nearest);
    const int32_t *shift = job->rows.shifts[slot];
    return shift[0] == nearest[0] && shift[1] == nearest[1] && shift[2] == nearest[2];
}

/* The range of a particle's special IDs, or if that is wide the set of their last six bits, rules
 * out most of its neighbours without a search of the table. Within a range below 64, that set is
 * exact. */
typedef struct cells_id_filter {
    uint64_t least, span, residues;
} cells_id_filter;

CELLS_INLINE cells_id_filter cells_filter_of(const cells_id_table *table, int64_t i)
{
    int64_t least = INT64_MAX, greatest = 0;
    uint64_t residues = 0;
    const int64_t end = cells_id_table_start(table, i + 1);
    for (int64_t e = cells_id_table_start(table, i); e < end; e++)
        for (int32_t c = 0; c < table->ids.components; c++) {
            const int64_t id = cells_integer_at(&table->ids, e, c);
            least = id >= 0 && id < least ? id : least;
            greatest = id > greatest ? id : greatest;
            residues |= (uint64_t)(id >= 0) << (id & 63);
        }
    const cells_id_filter filter = {(uint64_t)least, (uint64_t)(greatest - least), residues};
    return filter;
}

/* Returns a bit for each of `count` entries from `first` on, up to 64, that is set if the entry
 * passes the filter. The loops have no branch that depends on the data. */
CELLS_INLINE uint64_t cells_filter_entries(const cells_field ids, const cells_id_filter filter,
                                           const int32_t *first, int64_t stride, int count)
{
    uint64_t passed = 0;
    const int32_t *entry = first + count * stride;
    if (filter.span < 64)
        while (entry != first)
            passed = 2 * passed +
                     ((uint64_t)cells_integer_at(&ids, *(entry -= stride), 0) - filter.least <=
                      filter.span);
    else
        while (entry != first)
            passed = 2 * passed +
                     (filter.residues >> (cells_integer_at(&ids, *(entry -= stride), 0) & 63) & 1);
    return passed;
}

CELLS_INLINE void cells_move_entry(const cells_row_arrays *to, int64_t to_slot,
                                   const cells_row_arrays *from, int64_t slot)
{
    to->neighbours[to_slot] = from->neighbours[slot];
    for (int a = 0; a < 3 && from->shifts; a++)
        to->shifts[to_slot][a] = from->shifts[slot][a];
    for (int a = 0; a < 3 && from->vectors; a++)
        to->vectors[to_slot][a] = from->vectors[slot][a];
    if (from->distances)
        to->distances[to_slot] = from->distances[slot];
}

/* Moves the entry in `slot` to the later slot `last`. The entry there takes its place, or in a
 * sorted row all those between move up. */
CELLS_INLINE void cells_send_back(const cells_row_arrays *rows, bool sorted, int64_t slot,
                                  int64_t last)
{
    if (!sorted)
        cells_swap_slots(rows, slot, last);
    for (; sorted && slot < last; slot += rows->stride)
        cells_swap_slots(rows, slot, slot + rows->stride);
}

CELLS_INLINE void cells_mark_special_item(const cells_special_pairs_job *job, int64_t t)
{
    const cells_row_arrays *rows = &job->rows;
    const int32_t i = job->order[t], length = rows->counts[i];
    const int64_t start = rows->offsets[i], stride = rows->stride;
    const cells_id_filter filter = cells_filter_of(&job->table, i);
    int32_t kept = length;
    for (int32_t end = filter.residues ? length : 0; end > 0; end -= 64) {
        const int32_t first = end > 64 ? end - 64 : 0;
        uint64_t passed = cells_filter_entries(
            job->ids, filter, rows->neighbours + start + first * stride, stride, end - first);
        while (passed) {
            const int k = cells_highest_bit(passed);
            passed ^= UINT64_C(1) << k;
            const int64_t slot = start + (first + k) * stride;
            const int32_t j = rows->neighbours[slot];
            const int64_t id = cells_integer_at(&job->ids, j, 0);
            const bool named = filter.span < 64 ? filter.residues >> (id & 63) & 1
                                                : cells_place_of_id(&job->table, i, id) >= 0;
            if (named && (!job->table.nearest_only || cells_is_nearest_entry(job, i, j, slot)))
                cells_send_back(rows, job->sorted, slot, start + --kept * stride);
        }
    }
    job->lengths[CELLS_ORDINARY][t] = (uint32_t)kept;
    job->lengths[CELLS_SPECIAL][t] = (uint32_t)(length - kept);
    cells_atomic_max(&job->longest[CELLS_ORDINARY], (uint64_t)kept);
    cells_atomic_max(&job->longest[CELLS_SPECIAL], (uint64_t)(length - kept));
}

/* Copies `count` entries from `slot` on to row i of `to`, which is compressed and begins at
 * `start`. */
CELLS_INLINE void cells_copy_row(const cells_row_arrays *to, int32_t i, int64_t start,
                                 const cells_row_arrays *from, int64_t slot, int32_t count)
{
    to->offsets[i] = start;
    to->counts[i] = count;
    if (from->stride == 1 && !from->shifts && !from->vectors && !from->distances) {
        const int32_t *__restrict__ source = from->neighbours + slot;
        int32_t *__restrict__ target = to->neighbours + start;
        for (int32_t k = 0; k < count; k++)
            target[k] = source[k];
        return;
    }
    for (int64_t k = 0; k < count; k++)
        cells_move_entry(to, start + k, from, slot + k * from->stride);
}

CELLS_INLINE void cells_split_special_item(const cells_special_pairs_job *job, int64_t t)
{
    const cells_row_arrays *rows = &job->rows, *special = &job->to[CELLS_SPECIAL];
    const int32_t i = job->order[t], kept = (int32_t)job->lengths[CELLS_ORDINARY][t];
    const int32_t moved = (int32_t)job->lengths[CELLS_SPECIAL][t];
    const int64_t slot = rows->offsets[i], start = (int64_t)job->starts[CELLS_SPECIAL][t];
    cells_copy_row(special, i, start, rows, slot + (int64_t)kept * rows->stride, moved);
    for (int64_t e = start; e < start + moved && job->table.classes.data; e++)
        job->classes[e] =
            cells_class_of(&job->table, i, cells_integer_at(&job->ids, special->neighbours[e], 0));
    if (job->starts[CELLS_ORDINARY])
        cells_copy_row(&job->to[CELLS_ORDINARY], i, (int64_t)job->starts[CELLS_ORDINARY][t], rows,
                       slot, kept);
    else
        rows->counts[i] = kept;
}

#endif
