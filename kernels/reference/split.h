/* Splitting a list by radius, and merging its parts.
 *
 * A thread for each tile of small particles walks the large part's tree, and gives the entries of
 * both sides of each pair. So no thread has to search the long row of a huge sphere. The cross
 * entries are then sorted by row, and go behind the entries that each row has in its part. */
#ifndef CELLS_REFERENCE_SPLIT_H
#define CELLS_REFERENCE_SPLIT_H

#include "kernels/common/search.h"
#include "kernels/common/sort_rows.h"

#include <cells/iterator.h>

CELLS_INLINE void count_crowded(const cells_count_crowded_job *job, int64_t leaf)
{
    const cells_node *node = &job->grid.nodes[leaf];
    const float reach = cells_reach(&job->grid, node->radius, node->radius);
    bool crowded = reach > 0 && reach < job->reach;
    for (int a = 0; a < 3; a++)
        crowded &= node->high[a] >= node->low[a] && node->high[a] < node->low[a] + job->side;
    if (crowded && cells_atomic_add(&job->counters->crowded_leaves, 1) == job->most)
        cells_raise_flag(&job->counters->halted);
}

CELLS_INLINE void assign_part(const cells_assign_parts_job *job, int64_t k)
{
    job->keys[k] = 2U * (cells_real_at(&job->radii, k, 0) > job->threshold) + (k >= job->owned);
}

CELLS_PARALLEL_FOR(reference_count_crowded, cells_count_crowded_job, count_crowded, job->count)
CELLS_PARALLEL_FOR(reference_assign_parts, cells_assign_parts_job, assign_part, job->count)

/* ---- The cross entries */

/* Returns 1 if row i lists the image of j at `approx`, and then writes the entry unless `slot` is
 * negative. */
CELLS_INLINE int try_cross_entry(const cells_merge_parts_job *job, int32_t i,
                                 cells_cross_entry entry, int64_t slot)
{
    const cells_grid *grid = &job->whole.grid;
    if (i >= job->whole.count)
        return 0;
    const cells_centre centre = cells_centre_of(&grid->particles, i);
    cells_pair pair;
    if (!cells_exact_test(grid, &centre, entry.j, entry.approx, &pair) ||
        cells_is_excluded(grid, i, entry.j))
        return 0;
    if (slot >= 0)
        job->cross[slot] = entry, job->cross_rows[slot] = (uint32_t)i;
    return 1;
}

/* So many small particles share a thread and its walk. A GPU would wait for the few slow threads.
 */
#ifdef __CUDACC__
#define WALKERS 1
#else
#define WALKERS CELLS_TILE
#endif

/* These are some consecutive small particles, as points in the large part's frame. */
typedef struct small_points {
    cells_point points[WALKERS];
    float radii[WALKERS];
    int32_t count;
    cells_search_box box;
} small_points;

/* Takes the small part's particles from place `begin` of its order on, as far as `end` or a gap. */
CELLS_INLINE void take_small_points(const cells_merge_parts_job *job, int64_t begin, int64_t end,
                                    small_points *taken)
{
    const cells_part *small = &job->parts[CELLS_SMALL_PART];
    cells_search_box *box = &taken->box;
    for (taken->count = 0; begin + taken->count < end; taken->count++) {
        const int32_t i = small->members[small->order[begin + taken->count]];
        cells_iterator it;
        it.centre = cells_centre_of(&job->whole.grid.particles, i);
        if (!cells_around_centre(&it, &job->large_grid))
            cells_raise_flag(&job->whole.counters->halted);
        const cells_search_box own = it.walk.search_box;
        const cells_point point = {{own.low[0], own.low[1], own.low[2]}, i};
        if (taken->count == 0)
            *box = own;
        else if (!cells_fits_tile(&taken->points[0], &point, job->tile_width))
            break;
        taken->points[taken->count] = point;
        taken->radii[taken->count] = own.radius;
        box->radius = own.radius > box->radius ? own.radius : box->radius;
        for (int a = 0; a < 3; a++) {
            box->low[a] = cells_min(box->low[a], point.at[a]);
            box->high[a] = cells_max(box->high[a], point.at[a]);
        }
    }
    cells_set_reach(&job->large_grid, box);
}

/* Returns how many entries join the small points with an image of the large part's point t. Writes
 * them from `first` on, unless that is negative. A half list has a pair of owned particles in the
 * row of the small one. */
CELLS_INLINE int join_with_large(const cells_merge_parts_job *job, const small_points *small,
                                 int32_t t, const int32_t offset[3], int64_t first)
{
    const cells_grid *grid = &job->large_grid, *whole = &job->whole.grid;
    const int32_t *at = grid->points[t].at;
    const cells_node alone = {{at[0], at[1], at[2]}, grid->radii[t], {at[0], at[1], at[2]}, 0};
    if (!cells_node_in_reach(grid, &small->box, &alone, offset))
        return 0;
    const int32_t j = job->parts[CELLS_LARGE_PART].members[grid->points[t].index];
    int found = 0;
    for (int32_t k = 0; k < small->count; k++) {
        const int32_t i = small->points[k].index;
        cells_cross_entry there = {j, {0}}, back = {i, {0}};
        for (int a = 0; a < 3; a++) {
            there.approx[a] = (float)(at[a] + offset[a] - small->points[k].at[a]);
            back.approx[a] = -there.approx[a];
        }
        const float reach = cells_reach(grid, small->radii[k], alone.radius);
        if (cells_classify(grid, grid->frame.absolute_error, there.approx, reach) == CELLS_FAR)
            continue;
        found += try_cross_entry(job, i, there, first < 0 ? first : first + found);
        if (!whole->half || i >= whole->owned)
            found += try_cross_entry(job, j, back, first < 0 ? first : first + found);
    }
    return found;
}

/* Does the same for a tile of the small part, and all of the large one. */
CELLS_INLINE int64_t find_cross_entries(const cells_merge_parts_job *job, int64_t tile,
                                        int64_t first)
{
    const int64_t count = job->parts[CELLS_SMALL_PART].count, next = (tile + 1) * WALKERS;
    const int64_t end = next < count ? next : count;
    int64_t found = 0;
    small_points small;
    for (int64_t begin = tile * WALKERS; begin < end; begin += small.count) {
        take_small_points(job, begin, end, &small);
        cells_walk walk;
        for (cells_begin_walk(&walk, &small.box); cells_next_range(&job->large_grid, &walk);)
            for (int32_t t = walk.range.begin; t < walk.range.end; t++)
                found += join_with_large(job, &small, t, walk.range.offset,
                                         first < 0 ? first : first + found);
    }
    return found;
}

CELLS_INLINE int64_t small_tiles_of(const cells_merge_parts_job *job)
{
    return (job->parts[CELLS_SMALL_PART].count + WALKERS - 1) / WALKERS;
}

CELLS_INLINE bool a_part_has_failed(const cells_merge_parts_job *job)
{
    return *job->parts[CELLS_SMALL_PART].failed || *job->parts[CELLS_LARGE_PART].failed;
}

CELLS_INLINE void count_cross_entries(const cells_merge_parts_job *job, int64_t k)
{
    job->first_cross[k] = a_part_has_failed(job) ? 0 : (uint64_t)find_cross_entries(job, k, -1);
}

CELLS_INLINE void write_cross_entries(const cells_merge_parts_job *job, int64_t k)
{
    const int64_t count = small_tiles_of(job);
    const uint64_t *first = job->first_cross;
    const bool fits = first[count] <= (uint64_t)job->cross_capacity;
    if (k < count && fits && first[k] < first[k + 1])
        find_cross_entries(job, k, (int64_t)first[k]);
    if (k == count)
        job->whole.counters->cross_entries = first[count];
    if (k == count && (!fits || a_part_has_failed(job)))
        cells_raise_flag(&job->whole.counters->halted);
}

/* Returns how many of the sorted cross entries belong to this row or to earlier ones. */
CELLS_INLINE int64_t end_of_cross_entries(const cells_merge_parts_job *job, uint32_t row)
{
    return cells_lower_bound(job->cross_rows, 4, job->cross_capacity, (uint64_t)row + 1);
}

/* ---- The rows of the whole */

/* Finds the particle at place t of the whole's order, which has the owned particles of each part
 * and then the ghosts of each. Returns its part, and sets its index there. */
CELLS_INLINE const cells_part *part_at(const cells_merge_parts_job *job, int64_t t, int32_t *k)
{
    const cells_part *small = &job->parts[CELLS_SMALL_PART], *large = &job->parts[CELLS_LARGE_PART];
    const bool ghost = t >= small->owned + large->owned;
    const int64_t first_large = ghost ? small->count + large->owned : small->owned;
    const bool is_large = t >= first_large;
    const int64_t before = is_large ? (ghost ? small->count : small->owned) : ghost * large->owned;
    *k = (is_large ? large : small)->order[t - before];
    return is_large ? large : small;
}

CELLS_INLINE void count_own_entries(const cells_merge_parts_job *job, int64_t t)
{
    int32_t k;
    const cells_part *part = part_at(job, t, &k);
    job->order[t] = part->members[k];
    if (t < job->whole.count)
        job->whole.rows.counts[part->members[k]] = part->rows.counts[k];
}

/* The first cross entry of each row adds them all. */
CELLS_INLINE void add_cross_counts(const cells_merge_parts_job *job, int64_t e)
{
    const uint32_t row = job->cross_rows[e];
    if (row >= job->whole.count || (e > 0 && job->cross_rows[e - 1] == row))
        return;
    const int64_t count = job->whole.rows.counts[row] + end_of_cross_entries(job, row) - e;
    job->whole.rows.counts[row] =
        count > CELLS_LONGEST_ROW ? CELLS_LONGEST_ROW + 1 : (int32_t)count;
}

/* Puts a tile's slots into the scan state, and gives its rows their offsets within it. */
CELLS_INLINE void size_merged_tile(const cells_merge_parts_job *job, int64_t tile)
{
    const cells_search_job *whole = &job->whole;
    const cells_row_arrays *rows = &whole->rows;
    int64_t entries = 0, longest = 0;
    for (int64_t t = tile * CELLS_TILE; t < (tile + 1) * CELLS_TILE && t < whole->count; t++) {
        const int32_t row = job->order[t];
        if (rows->offsets)
            rows->offsets[row] = rows->stride == 1 ? entries : t % CELLS_TILE;
        entries += rows->counts[row];
        longest = rows->counts[row] > longest ? rows->counts[row] : longest;
    }
    whole->scan_state[tile] = (uint64_t)(rows->stride == 1 ? entries : longest * CELLS_TILE);
    cells_atomic_add(&whole->counters->entries, (uint64_t)entries);
    cells_atomic_max(&whole->counters->longest, (uint64_t)longest);
}

CELLS_INLINE int64_t tiles_of(const cells_merge_parts_job *job)
{
    return (job->whole.count + CELLS_TILE - 1) / CELLS_TILE;
}

/* By now the scan state holds the first slot of each tile, and after those the total. */
CELLS_INLINE void note_merged_slots(const cells_merge_parts_job *job, int64_t thread)
{
    job->whole.counters->slots = job->whole.scan_state[tiles_of(job) + thread];
}

CELLS_INLINE void copy_geometry(const cells_row_arrays *to, int64_t slot,
                                const cells_row_arrays *from, int64_t from_slot)
{
    if (to->distances)
        to->distances[slot] = from->distances[from_slot];
    for (int a = 0; a < 3 && to->shifts; a++)
        to->shifts[slot][a] = from->shifts[from_slot][a];
    for (int a = 0; a < 3 && to->vectors; a++)
        to->vectors[slot][a] = from->vectors[from_slot][a];
}

CELLS_INLINE void copy_own_entries(const cells_merge_parts_job *job, int64_t t)
{
    const cells_row_arrays *to = &job->whole.rows;
    if (cells_has_failed(job->whole.counters, to))
        return;
    int32_t k;
    const cells_part *part = part_at(job, t, &k);
    const int64_t first = to->offsets[job->order[t]] +=
        (int64_t)job->whole.scan_state[t / CELLS_TILE];
    const int64_t from = part->rows.offsets[k], stride = to->stride;
    const int64_t end = part->rows.counts[k] * stride;
    const int32_t *__restrict members = part->members, *__restrict own =
                                                           part->rows.neighbours + from;
    int32_t *__restrict merged = to->neighbours + first;
    for (int64_t at = 0; at < end; at += stride)
        merged[at] = members[own[at]];
    for (int64_t at = 0; at < end && cells_has_geometry(to); at += stride)
        copy_geometry(to, first + at, &part->rows, from + at);
}

CELLS_INLINE void store_cross_entry(const cells_merge_parts_job *job, int64_t e)
{
    const cells_search_job *whole = &job->whole;
    const uint32_t row = job->cross_rows[e];
    if (row >= whole->count || cells_has_failed(whole->counters, &whole->rows))
        return;
    const int64_t place = whole->rows.counts[row] - (end_of_cross_entries(job, row) - e);
    const cells_cross_entry entry = job->cross[job->cross_order[e]];
    const cells_centre centre = cells_centre_of(&whole->grid.particles, (int32_t)row);
    cells_pair pair;
    cells_exact_test(&whole->grid, &centre, entry.j, entry.approx, &pair);
    cells_store_pair(&whole->rows, &pair, whole->rows.offsets[row] + place * whole->rows.stride);
}

CELLS_INLINE void sort_merged_row(const cells_merge_parts_job *job, int64_t t)
{
    const cells_row_arrays *rows = &job->whole.rows;
    if (!cells_has_failed(job->whole.counters, rows))
        cells_sort_entries(&job->whole, rows->offsets[job->order[t]], rows->counts[job->order[t]]);
}

#define MERGE_STEP(item, count) CELLS_PARALLEL_FOR(each_##item, cells_merge_parts_job, item, count)
MERGE_STEP(count_cross_entries, small_tiles_of(job) + 1)
MERGE_STEP(write_cross_entries, small_tiles_of(job) + 1)
MERGE_STEP(count_own_entries, job->whole.grid.owned + job->whole.grid.ghosts)
MERGE_STEP(add_cross_counts, job->cross_capacity)
MERGE_STEP(size_merged_tile, tiles_of(job) + 1)
MERGE_STEP(note_merged_slots, 1)
MERGE_STEP(copy_own_entries, job->whole.count)
MERGE_STEP(store_cross_entry, job->cross_capacity)
MERGE_STEP(sort_merged_row, job->whole.count)

static cells_status scan_words(cells_context *ctx, const cells_merge_parts_job *job,
                               uint64_t *words, int64_t count)
{
    const cells_scan_job scan = {words, words, 8, 8, count, false, job->whole.scratch};
    return ctx->backend->scan(ctx, &scan);
}

/* The unused capacity has a row past all others, and so stays at the end. */
static cells_status find_and_sort_cross_entries(cells_context *ctx,
                                                const cells_merge_parts_job *job)
{
    TRY(each_count_cross_entries(ctx, job));
    TRY(scan_words(ctx, job, job->first_cross, small_tiles_of(job) + 1));
    TRY(cells_fill(ctx, job->cross_rows, 0xFF, (size_t)job->cross_capacity * 4));
    TRY(each_write_cross_entries(ctx, job));
    const cells_sort_job sort = {
        job->cross_rows,     job->cross_rows,   NULL, job->cross_order, 4, 4, 0, 32,
        job->cross_capacity, job->whole.scratch};
    return ctx->backend->sort(ctx, &sort);
}

static cells_status reference_merge_parts(cells_context *ctx, const cells_merge_parts_job *job)
{
    TRY(find_and_sort_cross_entries(ctx, job));
    TRY(each_count_own_entries(ctx, job));
    TRY(each_add_cross_counts(ctx, job));
    TRY(each_size_merged_tile(ctx, job));
    if (!job->whole.rows.offsets)
        return CELLS_OK;
    TRY(scan_words(ctx, job, job->whole.scan_state, tiles_of(job) + 1));
    TRY(each_note_merged_slots(ctx, job));
    TRY(each_copy_own_entries(ctx, job));
    TRY(each_store_cross_entry(ctx, job));
    return job->whole.sorted ? each_sort_merged_row(ctx, job) : CELLS_OK;
}

#endif
