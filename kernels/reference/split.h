/* Splitting a list by radius, and merging its parts.
 *
 * The cross entries are sorted by row, and go behind the entries that each row has in its part. */
#ifndef CELLS_REFERENCE_SPLIT_H
#define CELLS_REFERENCE_SPLIT_H

#include "kernels/common/cross_entries.h"
#include "kernels/common/sort_rows.h"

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

/* ---- The rows of the whole */

/* Returns how many of the sorted cross entries belong to this row or to earlier ones. */
CELLS_INLINE int64_t end_of_cross_entries(const cells_merge_parts_job *job, uint32_t row)
{
    return cells_lower_bound(job->cross_rows, 4, job->cross_capacity, (uint64_t)row + 1);
}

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

/* Puts a tile's slots into the scan state, and gives compressed rows their offsets within it. */
CELLS_INLINE void size_merged_tile(const cells_merge_parts_job *job, int64_t tile)
{
    const cells_search_job *whole = &job->whole;
    const cells_row_arrays *rows = &whole->rows;
    int64_t entries = 0, longest = 0;
    for (int64_t t = tile * CELLS_TILE; t < (tile + 1) * CELLS_TILE && t < whole->count; t++) {
        const int32_t row = job->order[t];
        if (rows->offsets && rows->stride == 1)
            rows->offsets[row] = entries;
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
    int64_t *offset = &to->offsets[job->order[t]];
    const int64_t first = *offset = (int64_t)job->whole.scan_state[t / CELLS_TILE] +
                                    (to->stride == 1 ? *offset : t % CELLS_TILE);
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
MERGE_STEP(count_own_entries, job->whole.grid.owned + job->whole.grid.ghosts)
MERGE_STEP(add_cross_counts, job->cross_capacity)
MERGE_STEP(size_merged_tile, tiles_of(job) + 1)
MERGE_STEP(note_merged_slots, 1)
MERGE_STEP(copy_own_entries, job->whole.count)
MERGE_STEP(store_cross_entry, job->cross_capacity)
MERGE_STEP(sort_merged_row, job->whole.count)

/* The unused capacity has a row past all others, and so stays at the end. */
static cells_status find_and_sort_cross_entries(cells_context *ctx,
                                                const cells_merge_parts_job *job)
{
    TRY(cells_fill(ctx, job->cross_rows, 0xFF, (size_t)job->cross_capacity * 4));
    TRY(ctx->backend->find_cross_entries(ctx, job));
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
    TRY(cells_scan_in_merge(ctx, job, job->whole.scan_state, tiles_of(job) + 1));
    TRY(each_note_merged_slots(ctx, job));
    TRY(each_copy_own_entries(ctx, job));
    TRY(each_store_cross_entry(ctx, job));
    return job->whole.sorted ? each_sort_merged_row(ctx, job) : CELLS_OK;
}

#endif
