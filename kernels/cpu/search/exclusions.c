/* Exclusions are cleared from a tile's hits. The candidates go into a hash table by ID, and each
 * excluded ID is looked up there, so the cost does not grow with the number of hits. The table is
 * sparse, and an empty bucket leads to a dummy candidate, so that a look-up seldom branches. */
#include "kernels/cpu/search/searcher.h"

/* The table has up to 2^SPARSENESS buckets for each candidate. */
#define SPARSENESS 4

static uint32_t bucket_of(int64_t key, int bits)
{
    /* This is Fibonacci hashing, which spreads consecutive keys evenly. */
    return (uint32_t)((uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits));
}

/* Enters the candidates by their `ids`, or by index. Returns the bits of a bucket's number. */
static int fill_table(const cells_field *ids, const cells_searcher *searcher)
{
    const cells_candidate_table table = searcher->table;
    const int32_t count = searcher->candidates.count;
    const int64_t *keys = searcher->keys;
    const int bits =
        cells_min(31 - __builtin_clz((unsigned)count | 1) + SPARSENESS, table.most_bits);
    cells_read_keys(ids, searcher);
    for (int32_t c = 0; c < count; c++) {
        const uint32_t bucket = table.buckets[c] = bucket_of(keys[c], bits);
        table.next[c] = table.heads[bucket];
        table.heads[bucket] = c;
    }
    return bits;
}

static void empty_table(const cells_searcher *searcher)
{
    const cells_candidate_table table = searcher->table;
    for (int32_t c = 0, count = searcher->candidates.count; c < count; c++)
        table.heads[table.buckets[c]] = -1;
}

static void clear_hit(cells_step_hits *hits, int row, int32_t c, bool clear)
{
    hits[c >> 4][row] &= (uint16_t) ~((unsigned)clear << (c & (CELLS_STEP - 1)));
}

void cells_clear_excluded(const cells_search_job *job, const cells_tile *tile,
                          const cells_searcher *searcher)
{
    const cells_point_set *particles = &job->grid.particles;
    const cells_field exclusions = particles->exclusions;
    const cells_candidate_table table = searcher->table;
    const int64_t *keys = searcher->keys;
    cells_step_hits *hits = searcher->candidates.hits;
    const int bits = fill_table(&particles->ids, searcher);
    for (int row = 0; row < tile->end - tile->begin; row++) {
        const int32_t i = cells_centre_index(job, tile->begin + row);
        if (i >= particles->exclusion_rows)
            continue;
        for (int e = 0; e < exclusions.components; e++) {
            const int64_t id = cells_integer_at(&exclusions, i, e);
            int32_t c = table.heads[bucket_of(id, bits)];
            do
                clear_hit(hits, row, c, keys[c] == id);
            while ((c = table.next[c]) >= 0);
        }
    }
    empty_table(searcher);
}

void cells_clear_active(const cells_search_job *job, const cells_tile *tile,
                        const cells_searcher *searcher)
{
    const cells_candidates *candidates = &searcher->candidates;
    const cells_candidate_table table = searcher->table;
    const int bits = fill_table(&(cells_field){0}, searcher);
    for (int row = 0; row < tile->end - tile->begin; row++) {
        const int32_t i = cells_centre_index(job, tile->begin + row);
        const int32_t *at = job->points[tile->begin + row].at;
        for (int32_t c = table.heads[bucket_of(i, bits)]; c >= 0; c = table.next[c]) {
            /* A particle is located in the same way as a centre and as a candidate. */
            bool same = candidates->index[c] == i;
            for (int a = 0; a < 3; a++)
                same &= candidates->at[a][c] == (float)(at[a] - tile->middle[a]);
            clear_hit(candidates->hits, row, c, same);
        }
    }
    empty_table(searcher);
}
