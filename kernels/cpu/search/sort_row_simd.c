/* Sorting one row. In a short one, each entry counts the lower IDs: that is quadratic, but runs in
 * vectors and has no branch to mispredict. */
#include "kernels/common/sort_rows.h"
#include "kernels/cpu/isa/vector.h"
#include "kernels/cpu/simd.h"

#define SHORT_ROW 512

/* Sets each entry's ID less the first's. Returns false if one does not fit. */
static bool read_keys(const cells_search_job *job, int64_t first, int32_t count, int32_t *keys)
{
    const int32_t *neighbours = job->rows.neighbours + first;
    const uint64_t base = (uint64_t)cells_id_of(job, neighbours[0]);
    const int64_t far =
        INT64_MAX / 2; /* beyond it, a difference could wrap around and look small */
    bool fit = (int64_t)base > -far && (int64_t)base < far;
    for (int32_t k = 0; k < count; k++) {
        const int64_t key =
            (int64_t)((uint64_t)cells_id_of(job, neighbours[k * job->rows.stride]) - base);
        keys[k] = (int32_t)key;
        fit &= keys[k] == key;
    }
    return fit;
}

/* Returns false if two keys are equal, which leaves the places short of their sum. */
static bool find_places(int32_t *keys, int32_t count, int32_t *places)
{
    store_ints(keys + count, (ints){0});
    for (int32_t k = 0; k < count; k += LANES) {
        const ints own = load_ints(keys + k);
        ints lower = {0};
        for (int32_t other = 0; other < count; other++)
            lower -= own > keys[other];
        store_ints(places + k, lower);
    }
    int32_t sum = 0;
    for (int32_t k = 0; k < count; k++)
        sum += places[k];
    return sum == count * (count - 1) / 2;
}

void CELLS_SIMD_NAME(cells_sort_row)(const cells_search_job *job, int64_t t)
{
    const cells_row_arrays rows = job->rows;
    const int32_t count = rows.counts[job->points[t].index];
    const int64_t first = rows.offsets[job->points[t].index];
    int32_t keys[SHORT_ROW + LANES], places[SHORT_ROW + LANES];
    if (count < 2 || count > SHORT_ROW || !read_keys(job, first, count, keys) ||
        !find_places(keys, count, places)) {
        cells_sort_rows_item(job, t);
        return;
    }
    for (int32_t k = 0; k < count; k++)
        for (int32_t place = places[k], next; place != k; place = next) {
            cells_swap_slots(&rows, first + k * rows.stride, first + place * rows.stride);
            next = places[place];
            places[place] = place;
        }
}
