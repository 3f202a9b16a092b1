/* Exclusions are cleared from a tile's hits. The candidates go into a hash table by ID, and each
 * excluded ID is looked up there, so the cost does not grow with the number of hits. The table is
 * sparse, and an empty bucket leads to a dummy candidate, so that a look-up seldom branches. */
#ifndef CELLS_CPU_SEARCH_EXCLUSIONS_H
#define CELLS_CPU_SEARCH_EXCLUSIONS_H

#include "kernels/cpu/search/tile.h"

/* The table has up to 2^SPARSENESS buckets for each candidate. */
#define SPARSENESS 6

static inline uint64_t bucket_of(int64_t key, int bits)
{
    /* This is Fibonacci hashing, which spreads consecutive keys evenly. */
    return (uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
}

/* Enters the candidates by their `ids`, or by index if those are not given. Returns the number of
 * bits that name a bucket. */
CELLS_SPECIALISED int fill_table(cells_field ids, const cells_searcher *searcher)
{
    const cells_candidate_table table = searcher->table;
    const int32_t *index = searcher->candidates.index, count = searcher->candidates.count;
    const int bits =
        cells_min(31 - __builtin_clz((unsigned)count | 1) + SPARSENESS, table.most_bits);
    int64_t *keys = searcher->keys;
    keys[-1] = -1;
#pragma GCC unroll 4
    for (int32_t c = 0; c < count; c++) {
        keys[c] = ids.data ? cells_integer_at(&ids, index[c], 0) : index[c];
        const uint64_t bucket = bucket_of(keys[c], bits);
        table.buckets[c] = (uint32_t)bucket;
        table.next[c] = table.heads[bucket];
        table.heads[bucket] = c;
    }
    return bits;
}

static void empty_table(const cells_searcher *searcher)
{
    const cells_candidate_table table = searcher->table;
    const int32_t count = searcher->candidates.count;
#pragma GCC unroll 8
    for (int32_t c = 0; c < count; c++)
        table.heads[table.buckets[c]] = -1;
}

/* Clears the hit on candidate c if `clear` is set. `of_row` is the row's word in the first step. */
static inline void clear_hit(uint16_t *of_row, int64_t c, bool clear)
{
    const unsigned bit = (unsigned)clear << (c & (CELLS_STEP - 1));
    of_row[(c & -CELLS_STEP) * (CELLS_TILE / CELLS_STEP)] &= (uint16_t)~bit;
}

static void prefetch_exclusions(const cells_search_job *job, const cells_tile *tile)
{
    const cells_field *exclusions = &job->grid.particles.exclusions;
    const int64_t bytes = exclusions->components * (int64_t)cells_type_size(exclusions->type);
    for (int32_t t = tile->begin; t < tile->end; t++) {
        const int64_t first = cells_centre_index(job, t) * (int64_t)exclusions->stride;
        for (int64_t at = 0; at < bytes; at += CELLS_LINE_BYTES)
            cells_fetch(exclusions->data, first + at);
    }
}

/* Clears a row's hits on the `count` IDs of an array. */
CELLS_SPECIALISED void clear_ids(const cells_searcher *searcher, int bits, int row, const void *ids,
                                 int64_t count, cells_type type)
{
    const int32_t *heads = searcher->table.heads, *next = searcher->table.next;
    const int64_t *keys = searcher->keys;
    uint16_t *of_row = searcher->candidates.hits[0] + row;
#pragma GCC unroll 2
    for (int64_t e = 0; e < count; e++) {
        const int64_t id = type == CELLS_I32 ? ((const int32_t *)ids)[e] : ((const int64_t *)ids)[e];
        int64_t c = heads[bucket_of(id, bits)];
        clear_hit(of_row, c, keys[c] == id);
        while (__builtin_expect((c = next[c]) >= 0, 0))
            clear_hit(of_row, c, keys[c] == id);
    }
}

/* Clears the hits that the rows' exclusions name. Inlined, its loops would run out of registers. */
__attribute__((noinline)) static void clear_excluded(const cells_search_job *job, const cells_tile *tile,
                           const cells_searcher *searcher)
{
    const cells_point_set *particles = &job->grid.particles;
    const cells_field *exclusions = &particles->exclusions;
    const int bits = fill_table(particles->ids, searcher);
    /* A row's IDs lie side by side, unless each component has an array of its own. */
    const int arrays = exclusions->y ? exclusions->components : 1;
    const int width = exclusions->y ? 1 : exclusions->components;
    for (int a = 0; a < arrays; a++)
        for (int row = 0; row < rows_of(tile); row++) {
            const int32_t i = cells_centre_index(job, tile->begin + row);
            if (i >= particles->exclusion_rows)
                continue;
            const void *ids = cells_address(exclusions, i, a, 0);
            if (exclusions->type == CELLS_I32)
                clear_ids(searcher, bits, row, ids, width, CELLS_I32);
            else
                clear_ids(searcher, bits, row, ids, width, CELLS_I64);
        }
    empty_table(searcher);
}

/* Clears each active particle's hit on itself, and leaves those on its other images. */
static void clear_active(const cells_search_job *job, const cells_tile *tile,
                         const cells_searcher *searcher, const tile_centres *centres)
{
    const cells_candidates candidates = searcher->candidates;
    const cells_candidate_table table = searcher->table;
    const int bits = fill_table((cells_field){0}, searcher);
    for (int row = 0; row < rows_of(tile); row++) {
        const int32_t i = cells_centre_index(job, tile->begin + row);
        for (int32_t c = table.heads[bucket_of(i, bits)]; c >= 0; c = table.next[c]) {
            /* A particle is located in the same way as a centre and as a candidate. */
            bool same = candidates.index[c] == i;
            for (int a = 0; a < 3; a++)
                same &= candidates.at[a][c] == centres->at[a][row];
            clear_hit(candidates.hits[0] + row, c, same);
        }
    }
    empty_table(searcher);
}

#endif
