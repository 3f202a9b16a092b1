/* The radix sort. One pass, shared by the threads, splits the pairs by their highest digit into
 * buckets that fit in a core's cache; one thread then sorts each bucket from its lowest digit up.
 * Nearly sorted keys stay near their place in both steps, so their memory streams, and most of them
 * never leave the core that read them. */
#include "kernels/common/words.h"
#include "kernels/cpu/shares.h"

#include <string.h>

enum {
    MAX_DIGIT_BITS = 11,
    MAX_BINS = 1 << MAX_DIGIT_BITS,
    INSERTION_PAIRS = 16,  /* up to here, counters cost more than comparisons */
    CACHED_PAIRS = 1 << 14 /* up to here, every pass stays in the second-level cache */
};

/* The caller's two arrays, or scratch memory with each value beside its key. */
typedef struct pairs {
    char *keys, *values; /* no values: each pair's index, if the job has any */
    size_t key_stride, value_stride;
} pairs;

/* A range of pairs whose keys agree from `end_bit` up. Passes write to `next` and `spare` in turn,
 * and one of those two is the job's output. */
typedef struct part {
    const pairs *now, *next, *spare;
    int64_t begin, end;
    int end_bit;
} part;

typedef struct sorter {
    const cells_context *ctx;
    int key_bytes, value_bytes, begin_bit;
    pairs output;
    uint32_t (*share_counts)[MAX_BINS];
} sorter;

typedef struct digit {
    int shift;
    uint32_t bins;
} digit;

CELLS_SPECIALISED uint64_t load(const char *array, size_t stride, int bytes, int64_t k)
{
    uint32_t narrow;
    uint64_t wide;
    memcpy(bytes == 4 ? (void *)&narrow : (void *)&wide, array + (size_t)k * stride, (size_t)bytes);
    return bytes == 4 ? narrow : wide;
}

CELLS_SPECIALISED void store(char *array, size_t stride, int bytes, int64_t k, uint64_t wide)
{
    const uint32_t narrow = (uint32_t)wide;
    if (bytes == 4)
        memcpy(array + (size_t)k * stride, &narrow, sizeof narrow);
    else
        memcpy(array + (size_t)k * stride, &wide, sizeof wide);
}

CELLS_SPECIALISED void move_value(pairs from, int64_t k, pairs to, int64_t place, int value_bytes)
{
    if (value_bytes)
        store(to.values, to.value_stride, value_bytes, place,
              from.values ? load(from.values, from.value_stride, value_bytes, k) : (uint64_t)k);
}

CELLS_SPECIALISED void count_keys(pairs from, int key_bytes, int64_t begin, int64_t end, digit d,
                                  uint32_t *counts)
{
#pragma GCC unroll 4
    for (int64_t k = begin; k < end; k++)
        counts[load(from.keys, from.key_stride, key_bytes, k) >> d.shift & (d.bins - 1)]++;
}

static void count(const sorter *s, const part *p, digit d, uint32_t *counts)
{
    memset(counts, 0, d.bins * sizeof *counts);
    if (s->key_bytes == 4)
        count_keys(*p->now, 4, p->begin, p->end, d, counts);
    else
        count_keys(*p->now, 8, p->begin, p->end, d, counts);
}

CELLS_SPECIALISED void scatter_pairs(const part *p, int key_bytes, int value_bytes, digit d,
                                     uint32_t *places)
{
    const pairs from = *p->now, to = *p->next;
    const int64_t end = p->end;
#pragma GCC unroll 2
    for (int64_t k = p->begin; k < end; k++) {
        const uint64_t key = load(from.keys, from.key_stride, key_bytes, k);
        const uint32_t place = places[key >> d.shift & (d.bins - 1)]++;
        store(to.keys, to.key_stride, key_bytes, place, key);
        move_value(from, k, to, place, value_bytes);
    }
}

CELLS_SPECIALISED void scatter_keys(const sorter *s, const part *p, int key_bytes, digit d,
                                    uint32_t *places)
{
    if (s->value_bytes == 0)
        scatter_pairs(p, key_bytes, 0, d, places);
    else if (s->value_bytes == 4)
        scatter_pairs(p, key_bytes, 4, d, places);
    else
        scatter_pairs(p, key_bytes, 8, d, places);
}

/* Moves each pair to the next place of its bin. `places` ends up holding the bins' ends. */
static void scatter(const sorter *s, const part *p, digit d, uint32_t *places)
{
    if (s->key_bytes == 4)
        scatter_keys(s, p, 4, d, places);
    else
        scatter_keys(s, p, 8, d, places);
}

static part after_pass(part p)
{
    return (part){p.next, p.spare, p.next, p.begin, p.end, p.end_bit};
}

static part share_of(part p, int shares, int share)
{
    const int64_t first = p.begin, size = p.end - p.begin;
    p.begin = first + cells_share_start(size, shares, share);
    p.end = first + cells_share_start(size, shares, share + 1);
    return p;
}

/* Brings sorted pairs to the output, if the last pass left them elsewhere. */
static void deliver(const sorter *s, const part *p)
{
    if (p->now == &s->output)
        return;
    const pairs from = *p->now, to = s->output;
    const int key_bytes = s->key_bytes, value_bytes = s->value_bytes;
    for (int64_t k = p->begin, end = p->end; k < end; k++) {
        store(to.keys, to.key_stride, key_bytes, k, load(from.keys, from.key_stride, key_bytes, k));
        move_value(from, k, to, k, value_bytes);
    }
}

static void sort_by_insertion(const sorter *s, part p)
{
    deliver(s, &p);
    const pairs out = s->output;
    const int key_bytes = s->key_bytes, value_bytes = s->value_bytes;
    const uint64_t mask = UINT64_MAX >> (64 - (p.end_bit - s->begin_bit)) << s->begin_bit;
    for (int64_t k = p.begin + 1; k < p.end; k++) {
        const uint64_t key = load(out.keys, out.key_stride, key_bytes, k);
        const uint64_t value = value_bytes ? load(out.values, out.value_stride, value_bytes, k) : 0;
        int64_t place = k;
        for (; place > p.begin; place--) {
            const uint64_t other = load(out.keys, out.key_stride, key_bytes, place - 1);
            if ((other & mask) <= (key & mask))
                break;
            store(out.keys, out.key_stride, key_bytes, place, other);
            move_value(out, place - 1, out, place, value_bytes);
        }
        store(out.keys, out.key_stride, key_bytes, place, key);
        if (value_bytes)
            store(out.values, out.value_stride, value_bytes, place, value);
    }
}

/* One thread's pass. Sets `ends` to the end of each bin, and returns where the pairs now are. */
static part pass_alone(const sorter *s, part p, digit d, uint32_t *ends)
{
    count(s, &p, d, ends);
    uint32_t place = (uint32_t)p.begin;
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        const uint32_t size = ends[bin];
        ends[bin] = place;
        place += size;
    }
    scatter(s, &p, d, ends);
    return after_pass(p);
}

/* The same pass, by several threads. */
static part pass_together(const sorter *s, part p, digit d, int shares, uint32_t *ends)
{
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const part own = share_of(p, shares, share);
            count(s, &own, d, s->share_counts[share]);
        }
#pragma omp for schedule(static) nowait
        for (int share = 0; share < shares; share++) {
            /* Each thread sums all the counts itself: that vectorises, and saves a barrier. */
            uint32_t places[MAX_BINS], sizes[MAX_BINS];
            memset(sizes, 0, d.bins * sizeof *sizes);
            for (int other = 0; other < shares; other++) {
                if (other == share)
                    memcpy(places, sizes, d.bins * sizeof *sizes);
                for (uint32_t bin = 0; bin < d.bins; bin++)
                    sizes[bin] += s->share_counts[other][bin];
            }
            uint32_t start = (uint32_t)p.begin;
            for (uint32_t bin = 0; bin < d.bins; bin++) {
                places[bin] += start;
                start += sizes[bin];
            }
            const part own = share_of(p, shares, share);
            scatter(s, &own, d, places);
            if (share == shares - 1)
                memcpy(ends, places, d.bins * sizeof *ends);
        }
    }
    return after_pass(p);
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* The widest digit whose counters cost no more than the pairs themselves. */
static int widest_digit(int64_t size)
{
    return smaller(65 - __builtin_clzll((unsigned long long)size), MAX_DIGIT_BITS);
}

/* The digit that splits a part into buckets: all its bits if they fit, otherwise up to half. */
static digit top_digit(const sorter *s, const part *p)
{
    const int bits = p->end_bit - s->begin_bit, widest = widest_digit(p->end - p->begin);
    const int width = bits <= widest ? bits : smaller(bits / 2, widest);
    return (digit){p->end_bit - width, UINT32_C(1) << width};
}

static part bucket_of(part p, digit d, const uint32_t *ends, uint32_t bin)
{
    p.begin = bin ? ends[bin - 1] : p.begin;
    p.end = ends[bin];
    p.end_bit = d.shift;
    return p;
}

static void sort_alone(const sorter *s, part p)
{
    const int64_t size = p.end - p.begin;
    const int bits = p.end_bit - s->begin_bit;
    if (bits == 0 || size < 2) {
        deliver(s, &p);
        return;
    }
    if (size <= INSERTION_PAIRS) {
        sort_by_insertion(s, p);
        return;
    }
    uint32_t ends[MAX_BINS];
    int passes = (bits - 1) / widest_digit(size) + 1;
    if (size <= CACHED_PAIRS && passes <= 3) {
        for (int shift = s->begin_bit; passes > 0; passes--) {
            const int width = (p.end_bit - shift) / passes;
            p = pass_alone(s, p, (digit){shift, UINT32_C(1) << width}, ends);
            shift += width;
        }
        deliver(s, &p);
        return;
    }
    const digit d = top_digit(s, &p);
    p = pass_alone(s, p, d, ends);
    for (uint32_t bin = 0; bin < d.bins; bin++)
        sort_alone(s, bucket_of(p, d, ends, bin));
}

/* Whether a bucket would hold up the other threads, if one thread had it to itself. */
static bool is_oversized(const sorter *s, const part *bucket, int64_t share_size)
{
    const int64_t size = bucket->end - bucket->begin;
    return size > share_size / 2 && size > CACHED_PAIRS && bucket->end_bit > s->begin_bit;
}

static void sort_together(const sorter *s, part p)
{
    const int shares = cells_threads_for(s->ctx, p.end - p.begin);
    if (shares == 1 || p.end_bit == s->begin_bit) {
        sort_alone(s, p);
        return;
    }
    uint32_t ends[MAX_BINS];
    const digit d = top_digit(s, &p);
    p = pass_together(s, p, d, shares, ends);

    /* A share takes the buckets that begin in it, which with nearly sorted keys it has just
     * written. */
    const int64_t share_size = (p.end - p.begin) / shares;
#pragma omp parallel for schedule(static) num_threads(shares)
    for (int share = 0; share < shares; share++) {
        const part own = share_of(p, shares, share);
        if (d.shift == s->begin_bit) {
            deliver(s, &own);
            continue;
        }
        for (uint32_t bin = 0; bin < d.bins; bin++) {
            const part bucket = bucket_of(p, d, ends, bin);
            if (bucket.begin >= own.begin && bucket.begin < own.end &&
                !is_oversized(s, &bucket, share_size))
                sort_alone(s, bucket);
        }
    }
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        const part bucket = bucket_of(p, d, ends, bin);
        if (is_oversized(s, &bucket, share_size))
            sort_together(s, bucket);
    }
}

cells_status cells_cpu_sort(cells_context *ctx, const cells_sort_job *job)
{
    if (job->count == 0)
        return CELLS_OK;
    const size_t key_bytes = (size_t)job->key_bytes, value_bytes = (size_t)job->value_bytes;
    const size_t pair_bytes = key_bytes + value_bytes;
    const int shares = cells_threads_for(ctx, job->count);
    const size_t count_bytes = shares > 1 ? (size_t)shares * sizeof(uint32_t[MAX_BINS]) : 0;
    TRY(cells_reserve(ctx, job->scratch, count_bytes + (size_t)job->count * pair_bytes));

    char *room = (char *)job->scratch->data + count_bytes;
    const pairs input = {(char *)job->keys, (char *)job->values, key_bytes, value_bytes};
    const pairs scratch = {room, room + key_bytes, pair_bytes, pair_bytes};
    const sorter s = {.ctx = ctx,
                      .key_bytes = job->key_bytes,
                      .value_bytes = job->value_bytes,
                      .begin_bit = job->begin_bit,
                      .output = {job->sorted_keys, job->sorted_values, key_bytes, value_bytes},
                      .share_counts = job->scratch->data};
    const bool in_place =
        job->keys == job->sorted_keys || (value_bytes && job->values == job->sorted_values);
    const bool direct = !in_place && job->end_bit - job->begin_bit <= widest_digit(job->count);
    sort_together(&s, (part){.now = &input,
                             .next = direct ? &s.output : &scratch,
                             .spare = direct ? &scratch : &s.output,
                             .end = job->count,
                             .end_bit = job->end_bit});
    return CELLS_OK;
}
