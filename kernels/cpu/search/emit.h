/* The emit step turns each row's hits into its entries. The hits of a vector of candidates are
 * packed in a register and stored at once, and the next store overwrites the unused lanes. */
#ifndef CELLS_CPU_SEARCH_EMIT_H
#define CELLS_CPU_SEARCH_EMIT_H

#include "kernels/cpu/search/geometry.h"
#include "kernels/cpu/search/stream.h"

/* Prefetches of the list run so many bytes ahead of the stores to it. */
#define PREFETCHED_BYTES 1024
/* In interleaved rows they run so many slots ahead, which is past the usual tile. */
#define PREFETCHED_SLOTS 4096
/* A row's count over so many steps fits 16 bits. */
#define COUNTED_STEPS 2048

typedef enum entry_kind {
    INDICES_IN_LIST, /* The entries are particles, and their memory is not in the cache. */
    INDICES,
    NUMBERS /* The entries are the numbers of the candidates. */
} entry_kind;

/* Stores a row's entries, and anything in up to CELLS_STEP slots after them. Returns their count.
 */
CELLS_SPECIALISED int32_t expand_row(const cells_candidates *candidates, int row, entry_kind kind,
                                     int32_t *to)
{
    int32_t *next = to;
    ints first = {0};
#pragma GCC unroll 4
    for (int64_t step = 0; step < candidates->steps; step++) {
        if (kind == INDICES_IN_LIST)
            __builtin_prefetch(cells_past(next, PREFETCHED_BYTES));
#pragma GCC unroll 4
        for (int lane = 0; lane < CELLS_STEP; lane += LANES, first += LANES) {
            const unsigned mask = (unsigned)candidates->hits[step][row] >> lane & ALL_LANES;
            const int32_t *index = candidates->index + step * CELLS_STEP + lane;
            store_ints(next, kind == NUMBERS ? first + compressed_lanes(mask)
                                             : compress(load_ints(index), mask));
            next += population(mask);
        }
    }
    return (int32_t)(next - to);
}

/* ---- The first pass over a chunk counts its rows, and collects them in the searcher's buffer. */

/* Counts a row's entries, and stores them from `slot` on if they fit the `capacity`. */
static int32_t expand_row_if_it_fits(cells_candidates candidates, int row, int32_t *buffer,
                                     int64_t slot, int64_t capacity)
{
    int32_t count = 0;
    for (int64_t step = 0; step < candidates.steps; step++)
        count += __builtin_popcount(candidates.hits[step][row]);
    const bool fits = count <= capacity - slot;
    for (int64_t step = 0; step < candidates.steps && fits; step++)
        for (unsigned hits = candidates.hits[step][row]; hits; hits &= hits - 1)
            buffer[slot++] = candidates.index[step * CELLS_STEP + __builtin_ctz(hits)];
    return count;
}

static void collect_rows(const cells_search_job *job, const cells_tile *tile,
                         cells_searcher *searcher)
{
    const cells_candidates candidates = searcher->candidates;
    const cells_point *points = job->points + tile->begin;
    const int64_t capacity = searcher->buffer_capacity;
    const int64_t any_row_fits = capacity - ((int64_t)candidates.steps + 1) * CELLS_STEP;
    int32_t *buffer = searcher->buffer, *counts = job->rows.counts, longest = searcher->longest;
    int64_t entries = searcher->entries;
    for (int row = 0, rows = rows_of(tile); row < rows; row++) {
        const int32_t count =
            entries <= any_row_fits
                ? expand_row(&candidates, row, INDICES_IN_LIST, buffer + entries)
                : expand_row_if_it_fits(candidates, row, buffer, entries, capacity);
        counts[points[row].index] = count;
        entries += count;
        longest = cells_max(longest, count);
    }
    searcher->entries = searcher->buffer_needed = entries, searcher->longest = longest;
}

/* Returns the population count of each half of each lane, as sums of 2, 4, 8 and 16 bits. */
static inline uints half_populations(uints bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F;
    return (bits + (bits >> 8)) & 0x00FF00FF;
}

static void count_rows(const cells_search_job *job, const cells_tile *tile,
                       cells_searcher *searcher)
{
    const cells_candidates candidates = searcher->candidates;
    int32_t counts[CELLS_TILE] = {0};
    for (int64_t first = 0; first < candidates.steps; first += COUNTED_STEPS) {
        const int64_t end = first + cells_min(candidates.steps - (int32_t)first, COUNTED_STEPS);
        uint16_t part[CELLS_TILE];
        for (int row = 0; row < CELLS_TILE; row += 2 * LANES) {
            uints sum = {0};
            for (int64_t step = first; step < end; step++)
                sum += half_populations((uints)load_ints(&candidates.hits[step][row]));
            store_ints(part + row, (ints)sum);
        }
        for (int row = 0; row < CELLS_TILE; row++)
            counts[row] += part[row];
    }
    const cells_point *points = job->points + tile->begin;
    const int rows = rows_of(tile);
    int64_t entries = 0;
    int32_t *to = job->rows.counts, longest = searcher->longest;
    for (int row = 0; row < CELLS_TILE; row++) {
        const int32_t count = counts[row] & -(row < rows);
        entries += count;
        longest = cells_max(longest, count);
    }
    for (int row = 0; row < rows; row++)
        to[points[row].index] = counts[row];
    searcher->entries += entries, searcher->longest = longest;
}

/* A saved tile is this header, and then its candidates' coordinates, indices and hits. */
typedef union saved_header {
    struct {
        cells_tile tile;
        int32_t count, steps;
    };
    int32_t words[2 * CELLS_STEP]; /* These keep the arrays aligned. */
} saved_header;

static int64_t saved_words(int32_t steps)
{
    return (int64_t)(sizeof(saved_header) / sizeof(int32_t)) + 5 * (int64_t)steps * CELLS_STEP;
}

static cells_candidates saved_candidates(saved_header *header)
{
    const int64_t length = (int64_t)header->steps * CELLS_STEP;
    float *at = (float *)(header + 1);
    return (cells_candidates){.count = header->count,
                              .steps = header->steps,
                              .at = {at, at + length, at + 2 * length},
                              .index = (int32_t *)(at + 3 * length),
                              .hits = (cells_step_hits *)(at + 4 * length)};
}

/* Appends the tile to the buffer if it fits, so that it can be emitted once it has offsets. */
static void save_tile(const cells_tile *tile, cells_searcher *searcher)
{
    const cells_candidates *from = &searcher->candidates;
    const int64_t first = searcher->buffer_needed;
    searcher->buffer_needed += saved_words(from->steps);
    if (searcher->buffer_needed > searcher->buffer_capacity)
        return;
    saved_header *header = (saved_header *)(searcher->buffer + first);
    header->tile = *tile, header->count = from->count, header->steps = from->steps;
    const cells_candidates to = saved_candidates(header);
    const size_t bytes = (size_t)from->steps * sizeof *from->hits;
    for (int a = 0; a < 3; a++)
        memcpy(to.at[a], from->at[a], bytes);
    memcpy(to.index, from->index, bytes);
    memcpy(to.hits, from->hits, bytes);
}

/* ---- Rows that have their offsets are staged, a few at a time, and then copied to the list. */

/* Copies one array of the staged rows, whose items have `size` bytes, unless the list lacks it.
 * If `staged` is NULL, the items are zero. */
CELLS_SPECIALISED void copy_array(const cells_search_job *job, const cells_tile *tile,
                                  const staged_rows *rows, void *list, const void *staged,
                                  size_t size)
{
    const cells_point *points = job->points + tile->begin + rows->first;
    const int64_t *offsets = job->rows.offsets;
    if (!list)
        return;
    if (job->rows.stride == 1) {
        cells_copy_out((char *)list + (size_t)offsets[points[0].index] * size, staged,
                       (size_t)rows->starts[rows->count] * size, cells_streams(&job->rows));
        return;
    }
    for (int k = 0; k < rows->count; k++) {
        char *to = (char *)list + (size_t)offsets[points[k].index] * size;
        for (int64_t slot = rows->starts[k], end = rows->starts[k + 1]; slot < end;
             slot++, to += CELLS_TILE * size) {
            cells_prefetch(to, PREFETCHED_SLOTS * (int64_t)size);
            cells_copy_or_zero(to, staged, (size_t)slot * size, size);
        }
    }
}

/* Expands the rows from `rows->first` on, until they have CELLS_STAGED_ENTRIES or the tile ends. */
CELLS_SPECIALISED void stage_entries(const cells_tile *tile, cells_candidates candidates,
                                     entry_kind kind, staged_rows *rows, int32_t *to)
{
    int32_t entries = rows->starts[0] = 0;
    int count = 0;
    for (; rows->first + count < rows_of(tile) && entries < CELLS_STAGED_ENTRIES; count++) {
        entries += expand_row(&candidates, rows->first + count, kind, to + entries);
        rows->starts[count + 1] = entries;
    }
    rows->count = count;
    store_ints(to + entries, (ints){0}); /* A loop that overshoots reads valid numbers. */
}

static void emit_in_place(const cells_search_job *job, const cells_tile *tile,
                          const cells_candidates *candidates, const cells_searcher *searcher)
{
    const cells_row_arrays *list = &job->rows, *staged = &searcher->staged;
    exact_tile exact;
    exact.kind = NO_SHIFTS, exact.candidates = searcher->exact;
    if (cells_has_geometry(list))
        prepare_geometry(job, tile, candidates, &exact);
    const bool by_entry = exact.kind != NO_SHIFTS || list->distances || list->vectors;
    staged_rows rows;
    for (rows.first = 0; rows.first < rows_of(tile); rows.first += rows.count) {
        int32_t *neighbours = staged->neighbours;
        if (by_entry) {
            stage_entries(tile, *candidates, NUMBERS, &rows, neighbours);
            stage_geometry(job, tile, candidates, &exact, &rows, *staged);
        } else {
            stage_entries(tile, *candidates, INDICES, &rows, neighbours);
        }
        copy_array(job, tile, &rows, list->neighbours, neighbours, sizeof *neighbours);
        copy_array(job, tile, &rows, list->shifts, exact.kind == NO_SHIFTS ? NULL : staged->shifts,
                   sizeof *list->shifts);
        copy_array(job, tile, &rows, list->distances, staged->distances, sizeof *list->distances);
        copy_array(job, tile, &rows, list->vectors, staged->vectors, sizeof *list->vectors);
    }
}

#endif
