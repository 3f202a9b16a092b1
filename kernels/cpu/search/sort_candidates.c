/* A row lists its hits in the order of the candidates, so one sort of those sorts all rows of a
 * tile. It is a radix sort from the lowest digit up, which skips the bits that all keys share. */
#include "kernels/cpu/search/searcher.h"

enum {
    FEWEST_DIGIT_BITS = 3,
    MOST_DIGIT_BITS = 10,
    /* So many leading bits almost always tell distinct IDs apart, however wide those are. */
    LEADING_BITS = 28
};

/* Sets the keys to the candidates' IDs, or to their indices if `ids` is not given. */
static void read_keys(const cells_field *ids, const cells_searcher *searcher)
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

/* Sorts the order stably by the `wanted` bits of the keys, and perhaps by others between them. */
static void sort_by_bits(cells_searcher *searcher, uint64_t wanted)
{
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

static void sort_by_keys(cells_searcher *searcher)
{
    sort_by_bits(searcher, subtract_least(searcher->keys, searcher->candidates.count));
}

bool cells_order_by_id(const cells_search_job *job, cells_searcher *searcher)
{
    const int32_t count = searcher->candidates.count;
    int32_t *order = searcher->order;
    for (int32_t c = 0; c < count; c++)
        order[c] = c;
    read_keys(&job->grid.particles.ids, searcher);
    uint64_t leading = subtract_least(searcher->keys, count);
    for (int extra = __builtin_popcountll(leading) - LEADING_BITS; extra > 0; extra--)
        leading &= leading - 1;
    sort_by_bits(searcher, leading);

    const uint64_t *keys = (const uint64_t *)searcher->keys;
    order = searcher->order;
    for (int32_t k = 1; k < count; k++)
        if (keys[order[k - 1]] >= keys[order[k]])
            return false;
    return true;
}

void cells_order_fully(const cells_search_job *job, cells_searcher *searcher, int32_t (*shifts)[4])
{
    read_keys(&(cells_field){0}, searcher);
    sort_by_keys(searcher);
    for (int a = 2; a >= 0 && shifts; a--) {
        for (int32_t c = 0; c < searcher->candidates.count; c++)
            searcher->keys[c] = shifts[c][a];
        sort_by_keys(searcher);
    }
    read_keys(&job->grid.particles.ids, searcher);
    sort_by_keys(searcher);
}

/* Gathers an array into the spare one, and exchanges the two. */
static void permute(cells_searcher *searcher, float **array)
{
    const int32_t *order = searcher->order;
    float *from = *array, *to = searcher->spare_floats;
    for (int32_t k = 0, count = searcher->candidates.count; k < count; k++)
        to[k] = from[order[k]];
    *array = to, searcher->spare_floats = from;
}

const int32_t *cells_apply_order(const cells_search_job *job, cells_searcher *searcher)
{
    cells_candidates *candidates = &searcher->candidates;
    for (int a = 0; a < 3; a++)
        permute(searcher, &candidates->at[a]);
    if (cells_is_tree(&job->grid))
        permute(searcher, &candidates->w);

    /* The array of the old indices becomes the inverse of the order. */
    const int32_t *order = searcher->order;
    int32_t *from = candidates->index, *to = searcher->spare_order;
    for (int32_t k = 0, count = candidates->count; k < count; k++) {
        const int32_t c = order[k];
        to[k] = from[c];
        from[c] = k;
    }
    candidates->index = to, searcher->spare_order = from;
    return from;
}
