/* Sorting one row in place, by heapsort: it needs no memory, and no row is too long for it. */
#ifndef CELLS_COMMON_SORT_ROWS_H
#define CELLS_COMMON_SORT_ROWS_H

#include "kernels/backend.h"

CELLS_INLINE int64_t cells_id_of(const cells_search_job *job, int32_t i)
{
    const cells_field *ids = &job->grid.particles.ids;
    return ids->data ? cells_integer_at(ids, i, 0) : i;
}

CELLS_INLINE bool cells_slot_precedes(const cells_search_job *job, int64_t a, int64_t b)
{
    const int32_t i = job->rows.neighbours[a], j = job->rows.neighbours[b];
    const cells_image *images = job->grid.particles.images;
    const int64_t id_i = cells_id_of(job, i), id_j = cells_id_of(job, j);
    if (id_i != id_j)
        return id_i < id_j;
    for (int c = 0; c < 3 && (images || job->rows.shifts); c++) {
        const int32_t one = images ? images[i].shift[c] : job->rows.shifts[a][c];
        const int32_t other = images ? images[j].shift[c] : job->rows.shifts[b][c];
        if (one != other)
            return one < other;
    }
    return i < j;
}

CELLS_INLINE void cells_swap_integers(int32_t *a, int32_t *b)
{
    const int32_t kept = *a;
    *a = *b, *b = kept;
}

CELLS_INLINE void cells_swap_reals(double *a, double *b)
{
    const double kept = *a;
    *a = *b, *b = kept;
}

CELLS_INLINE void cells_swap_slots(const cells_row_arrays *rows, int64_t a, int64_t b)
{
    cells_swap_integers(&rows->neighbours[a], &rows->neighbours[b]);
    if (rows->distances)
        cells_swap_reals(&rows->distances[a], &rows->distances[b]);
    for (int c = 0; c < 3 && rows->shifts; c++)
        cells_swap_integers(&rows->shifts[a][c], &rows->shifts[b][c]);
    for (int c = 0; c < 3 && rows->vectors; c++)
        cells_swap_reals(&rows->vectors[a][c], &rows->vectors[b][c]);
}

CELLS_INLINE void cells_sift_down(const cells_search_job *job, int64_t first, int64_t k,
                                  int64_t count)
{
    const int64_t stride = job->rows.stride;
    for (int64_t child = 2 * k + 1; child < count; k = child, child = 2 * k + 1) {
        child += child + 1 < count &&
                 cells_slot_precedes(job, first + child * stride, first + (child + 1) * stride);
        if (!cells_slot_precedes(job, first + k * stride, first + child * stride))
            return;
        cells_swap_slots(&job->rows, first + k * stride, first + child * stride);
    }
}

/* Sorts the `count` entries of a row from slot `first` on. */
CELLS_INLINE void cells_sort_entries(const cells_search_job *job, int64_t first, int64_t count)
{
    for (int64_t k = count / 2 - 1; k >= 0; k--)
        cells_sift_down(job, first, k, count);
    for (int64_t last = count - 1; last > 0; last--) {
        cells_swap_slots(&job->rows, first, first + last * job->rows.stride);
        cells_sift_down(job, first, 0, last);
    }
}

/* Sorts the row of the job's point t. */
CELLS_INLINE void cells_sort_rows_item(const cells_search_job *job, int64_t t)
{
    const int32_t row = job->points[t].index;
    cells_sort_entries(job, job->rows.offsets[row], job->rows.counts[row]);
}

#endif
