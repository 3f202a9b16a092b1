/* Exclusions are cleared from a tile's hits. The candidates go into a hash table by ID, and each
 * excluded ID is looked up there, so the cost does not grow with the number of hits. The table is
 * sparse, and an empty bucket leads to a dummy candidate, so that a look-up seldom branches. */
#ifndef CELLS_CPU_SEARCH_EXCLUSIONS_H
#define CELLS_CPU_SEARCH_EXCLUSIONS_H

#include "kernels/cpu/search/tile.h"

/* The table has up to 2^SPARSENESS buckets for each candidate. With 2^4, mispredicted collisions
 * make a list with 24 exclusions a third slower. */
#define SPARSENESS 6
/* With so few exclusions a row, the inner loop goes over the rows. That also serves a field with an
 * array for each component, which has at most 3. */
#define FEW_EXCLUSIONS 4

static inline uint64_t bucket_of(int64_t key, int bits)
{
    /* This is Fibonacci hashing, which spreads consecutive keys evenly. */
    return (uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
}

/* Returns the number of bits that name a bucket. */
static int table_bits(const cells_searcher *searcher)
{
    const int count_bits = 31 - __builtin_clz((unsigned)searcher->candidates.count | 1);
    return cells_min(count_bits + SPARSENESS, searcher->table.most_bits);
}

/* Enters candidate c, after so many `earlier` ones. */
static inline void enter(cells_candidate_table table, int bits, int64_t earlier, int32_t c,
                         int64_t key)
{
    const uint64_t bucket = bucket_of(key, bits);
    table.used[earlier] = (uint32_t)bucket;
    table.next[c] = table.heads[bucket];
    table.heads[bucket] = c;
}

static void empty_table(cells_candidate_table table, int64_t entered)
{
#pragma GCC unroll 8
    for (int64_t k = 0; k < entered; k++)
        table.heads[table.used[k]] = -1;
}

CELLS_SPECIALISED void enter_by_id(const cells_field *ids, const cells_searcher *searcher, int bits,
                                   cells_type type)
{
    const cells_candidate_table table = searcher->table;
    const cells_field field = cells_strided(ids->data, type, 1, ids->stride);
    const int32_t *index = searcher->candidates.index, count = searcher->candidates.count;
    int64_t *keys = searcher->keys;
    keys[-1] = -1;
#pragma GCC unroll 4
    for (int32_t c = 0; c < count; c++) {
        keys[c] = cells_integer_at(&field, index[c], 0);
        enter(table, bits, c, c, keys[c]);
    }
}

static void prefetch_exclusions(const cells_search_job *job, const cells_tile *tile)
{
    const cells_field *exclusions = &job->grid.particles.exclusions;
    const int64_t bytes = exclusions->components * (int64_t)cells_type_size(exclusions->type);
    for (int32_t t = tile->begin; t < tile->end; t++) {
        const int64_t first = cells_centre_index(job, t) * (int64_t)exclusions->stride;
        for (int64_t at = 0; at < bytes; at += CELLS_LINE_BYTES)
            cells_prefetch(exclusions->data, first + at);
    }
}

/* Gives the row's `bit` to the candidates that have the ID at `entry`. */
CELLS_SPECIALISED void mark_id(const cells_searcher *searcher, int bits, uint32_t bit,
                               const void *entry, cells_type type)
{
    const int64_t id = type == CELLS_I32 ? *(const int32_t *)entry : *(const int64_t *)entry;
    if (id == -1)
        return;
    int64_t c = searcher->table.heads[bucket_of(id, bits)];
    searcher->excluded[c] |= bit & -(uint32_t)(searcher->keys[c] == id);
    while (__builtin_expect((c = searcher->table.next[c]) >= 0, 0))
        searcher->excluded[c] |= bit & -(uint32_t)(searcher->keys[c] == id);
}

/* Marks each candidate with the rows that exclude it. */
CELLS_SPECIALISED void mark_excluded(const cells_search_job *job, const cells_tile *tile,
                                     const cells_searcher *searcher, int bits, cells_type type)
{
    const cells_field field = job->grid.particles.exclusions;
    const size_t size = cells_type_size(type);
    size_t starts[CELLS_TILE];
    uint32_t row_bits[CELLS_TILE];
    int64_t rows = 0; /* So many have exclusions. */
    for (int row = 0, end = rows_of(tile); row < end; row++) {
        const int32_t i = cells_centre_index(job, tile->begin + row);
        starts[rows] = (size_t)i * field.stride, row_bits[rows] = 1U << row;
        rows += i < job->grid.particles.exclusion_rows;
    }
    if (field.components <= FEW_EXCLUSIONS) {
        for (int e = 0; e < field.components; e++) {
            const char *component = cells_address(&field, 0, e, size);
            for (int64_t k = 0; k < rows; k++)
                mark_id(searcher, bits, row_bits[k], component + starts[k], type);
        }
        return;
    }
    for (int64_t k = 0; k < rows; k++) {
        const char *ids = (const char *)field.data + starts[k];
#pragma GCC unroll 2
        for (size_t e = 0; e < (size_t)field.components; e++)
            mark_id(searcher, bits, row_bits[k], ids + e * size, type);
    }
}

/* Clears the hits of the marked candidates. A vector holds the words of half of the rows. */
static void clear_marked(const cells_searcher *searcher)
{
    typedef uint16_t half_tile __attribute__((vector_size(CELLS_TILE)));
    const half_tile row_bits = {0x1,   0x2,   0x4,   0x8,   0x10,   0x20,   0x40,   0x80,
                                0x100, 0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000};
    cells_step_hits *hits = searcher->candidates.hits;
    for (int64_t step = 0, steps = searcher->candidates.steps; step < steps; step++) {
        const uint32_t *excluded = searcher->excluded + step * CELLS_STEP;
        unsigned marked = 0;
        for (int lane = 0; lane < CELLS_STEP; lane += LANES)
            marked |= sign_mask((floats)(load_ints(excluded + lane) != 0)) << lane;
        half_tile words[2];
        memcpy(words, hits[step], sizeof words);
        for (; marked; marked &= marked - 1) {
            const uint32_t rows = excluded[__builtin_ctz(marked)];
            for (int h = 0; h < 2; h++)
                words[h] &= ~((half_tile)((row_bits & (uint16_t)(rows >> 16 * h)) != 0) &
                              (uint16_t)(marked & -marked));
        }
        memcpy(hits[step], words, sizeof words);
    }
}

/* Clears the hits that the rows' exclusions name. Inlined, its loops would run out of registers. */
__attribute__((noinline)) static void
clear_excluded(const cells_search_job *job, const cells_tile *tile, const cells_searcher *searcher)
{
    const cells_point_set *particles = &job->grid.particles;
    const int bits = table_bits(searcher);
    if (particles->ids.type == CELLS_I32)
        enter_by_id(&particles->ids, searcher, bits, CELLS_I32);
    else
        enter_by_id(&particles->ids, searcher, bits, CELLS_I64);
    memset(searcher->excluded - 1, 0,
           ((size_t)searcher->candidates.steps * CELLS_STEP + 1) * sizeof(uint32_t));
    if (particles->exclusions.type == CELLS_I32)
        mark_excluded(job, tile, searcher, bits, CELLS_I32);
    else
        mark_excluded(job, tile, searcher, bits, CELLS_I64);
    empty_table(searcher->table, searcher->candidates.count);
    clear_marked(searcher);
}

/* Clears each active particle's hit on itself, and leaves those on its other images. */
static void clear_active(const cells_search_job *job, const cells_tile *tile,
                         const cells_searcher *searcher, const tile_centres *centres)
{
    const cells_candidates candidates = searcher->candidates;
    const cells_candidate_table table = searcher->table;
    const int bits = table_bits(searcher);
    /* Only the few candidates inside the tile's box can be its centres. */
    int64_t entered = 0;
    for (int32_t first = 0; first < candidates.count; first += LANES) {
        ints inside = ~(ints){0};
        for (int a = 0; a < 3; a++)
            inside &= magnitude(load_floats(candidates.at[a] + first)) <= tile->half[a];
        for (unsigned lanes = sign_mask((floats)inside); lanes; lanes &= lanes - 1) {
            const int32_t c = first + __builtin_ctz(lanes);
            enter(table, bits, entered++, c, candidates.index[c]);
        }
    }
    for (int row = 0; row < rows_of(tile); row++) {
        const int32_t i = cells_centre_index(job, tile->begin + row);
        for (int32_t c = table.heads[bucket_of(i, bits)]; c >= 0; c = table.next[c]) {
            /* A particle is located in the same way as a centre and as a candidate. */
            bool same = candidates.index[c] == i;
            for (int a = 0; a < 3; a++)
                same &= candidates.at[a][c] == centres->at[a][row];
            candidates.hits[c / CELLS_STEP][row] &= (uint16_t) ~((unsigned)same << c % CELLS_STEP);
        }
    }
    empty_table(table, entered);
}

#endif
