/* This sort of a tile's candidates serves any number of them and any IDs, repeated ones included.
 * It is a radix sort from the lowest digit up, which skips the bits that all keys share. */
#include "kernels/cpu/search/searcher.h"

enum {
    FEWEST_DIGIT_BITS = 3,
    MOST_DIGIT_BITS = 10
};

void cells_read_keys(const cells_field *ids, const cells_searcher *searcher)
{
    const cells_field field = *ids;
    const int32_t *index = searcher->candidates.index, count = searcher->candidates.count;
    int64_t *keys = searcher->keys;
#pragma GCC unroll 4
    for (int32_t c = 0; c < count; c++)
        keys[c] = field.data ? cells_integer_at(&field, index[c], 0) : index[c];
}

/* Makes the keys relative to the least. Returns the bits that are then set in any of them. */
static uint64_t subtract_least(int64_t *keys, int32_t count)
{
    int64_t least = INT64_MAX;
    uint64_t used = 0;
    for (int32_t c = 0; c < count; c++)
        least = keys[c] < least ? keys[c] : least;
    for (int32_t c = 0; c < count; c++) {
        keys[c] = (int64_t)((uint64_t)keys[c] - (uint64_t)least);
        used |= (uint64_t)keys[c];
    }
    return used;
}

static void sort_by_digit(cells_searcher *searcher, int shift, int bits)
{
    const uint64_t *keys = (const uint64_t *)searcher->keys, mask = (1U << bits) - 1;
    const int32_t count = searcher->candidates.count;
    int32_t *from = searcher->order, *to = searcher->spare_order;
    int32_t starts[1 << MOST_DIGIT_BITS];
    memset(starts, 0, sizeof *starts << bits);
    for (int32_t c = 0; c < count; c++)
        starts[keys[c] >> shift & mask]++;
    for (int32_t digit = 0, sum = 0; digit < 1 << bits; digit++) {
        const int32_t size = starts[digit];
        starts[digit] = sum;
        sum += size;
    }
    for (int32_t k = 0; k < count; k++) {
        const int32_t c = from[k];
        to[starts[keys[c] >> shift & mask]++] = c;
    }
    searcher->order = to, searcher->spare_order = from;
}

/* Sorts the order stably by the keys. */
static void sort_by_keys(cells_searcher *searcher)
{
    uint64_t wanted = subtract_least(searcher->keys, searcher->candidates.count);
    /* A digit has at most twice as many values as there are candidates. */
    const int count_bits = 32 - __builtin_clz((unsigned)searcher->candidates.count | 1);
    const int widest = cells_max(FEWEST_DIGIT_BITS, cells_min(count_bits, MOST_DIGIT_BITS));
    while (wanted) {
        const int left = __builtin_popcountll(wanted), passes = (left + widest - 1) / widest;
        const int shift = __builtin_ctzll(wanted), bits = (left + passes - 1) / passes;
        sort_by_digit(searcher, shift, bits);
        wanted &= ~(((UINT64_C(1) << bits) - 1) << shift);
    }
}

void cells_order_fully(const cells_search_job *job, cells_searcher *searcher, int32_t (*shifts)[4])
{
    for (int32_t c = 0; c < searcher->candidates.count; c++)
        searcher->order[c] = c;
    cells_read_keys(&(cells_field){0}, searcher);
    sort_by_keys(searcher);
    for (int a = 2; a >= 0 && shifts; a--) {
        for (int32_t c = 0; c < searcher->candidates.count; c++)
            searcher->keys[c] = shifts[c][a];
        sort_by_keys(searcher);
    }
    cells_read_keys(&job->grid.particles.ids, searcher);
    sort_by_keys(searcher);
}

const int32_t *cells_apply_order(const cells_search_job *job, cells_searcher *searcher)
{
    const cells_candidates from = searcher->candidates;
    cells_candidates to = searcher->spare_candidates;
    const int32_t *order = searcher->order;
    int32_t *new_numbers = searcher->spare_order;
    const bool tree = cells_is_tree(&job->grid);
#pragma GCC unroll 2
    for (int32_t k = 0; k < from.count; k++) {
        const int32_t c = order[k];
        for (int a = 0; a < 3; a++)
            to.at[a][k] = from.at[a][c];
        if (tree)
            to.w[k] = from.w[c];
        to.index[k] = from.index[c];
        new_numbers[c] = k;
    }
    to.count = from.count, to.hits = from.hits;
    searcher->candidates = to, searcher->spare_candidates = from;
    return new_numbers;
}
