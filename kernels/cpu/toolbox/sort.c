/* The radix sort. One pass, shared by the threads, splits the pairs by their highest digit into
 * buckets that fit in a core's cache; one thread then sorts each bucket from its lowest digit up.
 * Nearly sorted keys stay near their place in both steps, so their memory streams, and most of them
 * never leave the core that read them. */
#include "kernels/cpu/toolbox/sort_pass.h"

enum {
    INSERTION_PAIRS = 16,   /* up to here, counters cost more than comparisons */
    CACHED_PAIRS = 1 << 15, /* up to here, every pass stays in the second-level cache */
    MOST_PASSES = 3,        /* from the lowest digit up; wider keys are split again instead */
    SPLIT_BITS = 9          /* more buckets than this are slow to fill from random keys */
};

/* What one thread counts in a shared pass. */
typedef struct share_counts {
    bin_row streams[STREAMS], total;
} share_counts;

typedef struct sorter {
    const cells_context *ctx;
    int key_bytes, value_bytes, begin_bit;
    int64_t count;
    pairs output;
    share_counts *shares;
} sorter;

/* Calls `loop(part, layout, ...)` with the pass's layout as a constant. */
#define WITH_TARGET(s, loop, p, key_bytes, value_bytes, ...)                                   \
    ((p)->next == &(s)->output ? loop(p, (layout){key_bytes, value_bytes, false}, __VA_ARGS__) \
                               : loop(p, (layout){key_bytes, value_bytes, true}, __VA_ARGS__))
#define WITH_VALUES(s, loop, p, key_bytes, ...)                                   \
    ((s)->value_bytes == 0   ? loop(p, (layout){key_bytes, 0, true}, __VA_ARGS__) \
     : (s)->value_bytes == 4 ? WITH_TARGET(s, loop, p, key_bytes, 4, __VA_ARGS__) \
                             : WITH_TARGET(s, loop, p, key_bytes, 8, __VA_ARGS__))
#define WITH_LAYOUT(s, loop, p, ...)                               \
    ((s)->key_bytes == 4 ? WITH_VALUES(s, loop, p, 4, __VA_ARGS__) \
                         : WITH_VALUES(s, loop, p, 8, __VA_ARGS__))

static void count_share(const sorter *s, const part *p, digit d, share_counts *counts)
{
    if (s->key_bytes == 4)
        count_keys(p, 4, STREAMS, d, counts->streams);
    else
        count_keys(p, 8, STREAMS, d, counts->streams);
    memcpy(counts->total, counts->streams[0], d.bins * sizeof *counts->total);
    for (int stream = 1; stream < STREAMS; stream++)
        for (uint32_t bin = 0; bin < d.bins; bin++)
            counts->total[bin] += counts->streams[stream][bin];
}

/* Turns the counts of a share's streams into their first places. Each thread adds up all the
 * shares itself: that vectorises, and saves a barrier. */
static void place_share(const sorter *s, const part *p, digit d, int shares, int share)
{
    bin_row earlier, sizes;
    memset(sizes, 0, d.bins * sizeof *sizes);
    memset(earlier, 0, d.bins * sizeof *earlier);
    for (int other = 0; other < shares; other++)
        for (uint32_t bin = 0; bin < d.bins; bin++) {
            sizes[bin] += s->shares[other].total[bin];
            earlier[bin] += other < share ? s->shares[other].total[bin] : 0;
        }
    uint32_t start = (uint32_t)p->begin;
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        earlier[bin] += start;
        start += sizes[bin];
    }
    for (int stream = 0; stream < STREAMS; stream++) {
        uint32_t *row = s->shares[share].streams[stream];
        for (uint32_t bin = 0; bin < d.bins; bin++) {
            const uint32_t size = row[bin];
            row[bin] = earlier[bin];
            earlier[bin] += size;
        }
    }
}

static void scatter_share(const sorter *s, const part *p, digit d, share_counts *places)
{
    WITH_LAYOUT(s, scatter_streams, p, d, places->streams);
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
    for (int64_t k = p->begin, end = p->end; k < end; k++)
        store_pair(to, key_bytes, value_bytes, k, load(from.keys, from.key_stride, key_bytes, k),
                   value_at(from, value_bytes, k));
}

static void sort_by_insertion(const sorter *s, part p)
{
    deliver(s, &p);
    const pairs out = s->output;
    const int key_bytes = s->key_bytes, value_bytes = s->value_bytes;
    const uint64_t mask = UINT64_MAX >> (64 - (p.end_bit - s->begin_bit)) << s->begin_bit;
    for (int64_t k = p.begin + 1; k < p.end; k++) {
        const uint64_t key = load(out.keys, out.key_stride, key_bytes, k);
        const uint64_t value = value_at(out, value_bytes, k);
        int64_t place = k;
        for (; place > p.begin; place--) {
            const uint64_t other = load(out.keys, out.key_stride, key_bytes, place - 1);
            if ((other & mask) <= (key & mask))
                break;
            store_pair(out, key_bytes, value_bytes, place, other,
                       value_at(out, value_bytes, place - 1));
        }
        store_pair(out, key_bytes, value_bytes, place, key, value);
    }
}

/* A pass as one stream. Sets `ends` to the end of each bin, and returns where the pairs now are. */
static part short_pass(const sorter *s, part p, digit d, bin_row *ends)
{
    if (s->key_bytes == 4)
        count_keys(&p, 4, 1, d, ends);
    else
        count_keys(&p, 8, 1, d, ends);
    uint32_t place = (uint32_t)p.begin;
#pragma GCC unroll 4
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        const uint32_t size = (*ends)[bin];
        (*ends)[bin] = place;
        place += size;
    }
    const int64_t size = p.end - p.begin, ahead = p.end + size <= s->count ? size : 0;
    WITH_LAYOUT(s, scatter_bucket, &p, d, *ends, ahead);
    return after_pass(p);
}

/* The same pass as several streams. Not inlined, to keep its counters out of the recursion. */
__attribute__((noinline)) static part long_pass(const sorter *s, part p, digit d, bin_row *ends)
{
    share_counts counts;
    sorter alone = *s;
    alone.shares = &counts;
    count_share(s, &p, d, &counts);
    place_share(&alone, &p, d, 1, 0);
    scatter_share(s, &p, d, &counts);
    memcpy(ends, counts.streams[STREAMS - 1], d.bins * sizeof **ends);
    return after_pass(p);
}

static part pass_alone(const sorter *s, part p, digit d, bin_row *ends)
{
    return p.end - p.begin < 16 * (int64_t)d.bins ? short_pass(s, p, d, ends)
                                                  : long_pass(s, p, d, ends);
}

/* The same pass, by several threads. */
static part pass_together(const sorter *s, part p, digit d, int shares, bin_row *ends)
{
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const part own = share_of(p, shares, share);
            count_share(s, &own, d, &s->shares[share]);
        }
#pragma omp for schedule(static) nowait
        for (int share = 0; share < shares; share++) {
            const part own = share_of(p, shares, share);
            place_share(s, &p, d, shares, share);
            scatter_share(s, &own, d, &s->shares[share]);
        }
    }
    memcpy(ends, s->shares[shares - 1].streams[STREAMS - 1], d.bins * sizeof **ends);
    return after_pass(p);
}

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

static int bit_length(int64_t size)
{
    return 64 - __builtin_clzll((unsigned long long)size | 1);
}

/* The widest digit whose counters cost no more than the pairs themselves. */
static int widest_digit(int64_t size)
{
    return smaller(bit_length(size) + 1, MAX_DIGIT_BITS);
}

static int passes_for(int bits, int64_t size)
{
    return (bits + widest_digit(size) - 1) / widest_digit(size);
}

/* The digit that splits a part into buckets: the widest, narrowed while that costs them no pass. */
static digit top_digit(const sorter *s, const part *p)
{
    const int64_t size = p->end - p->begin;
    const int bits = p->end_bit - s->begin_bit;
    const int narrowest = smaller(SPLIT_BITS, smaller(bits, bit_length(size)) / 2);
    int width = smaller(bits, widest_digit(size));
    const int passes = passes_for(bits - width, size >> width);
    while (passes <= MOST_PASSES && width > narrowest &&
           passes_for(bits - width + 1, size >> (width - 1)) <= passes)
        width--;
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
    bin_row ends;
    int passes = passes_for(bits, size);
    if (size <= CACHED_PAIRS && passes <= MOST_PASSES) {
        for (int shift = s->begin_bit; passes > 0; passes--) {
            const int width = (p.end_bit - shift) / passes;
            p = pass_alone(s, p, (digit){shift, UINT32_C(1) << width}, &ends);
            shift += width;
        }
        deliver(s, &p);
        return;
    }
    const digit d = top_digit(s, &p);
    p = pass_alone(s, p, d, &ends);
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
    bin_row ends;
    const digit d = top_digit(s, &p);
    p = pass_together(s, p, d, shares, &ends);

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
    const size_t count_bytes = shares > 1 ? (size_t)shares * sizeof(share_counts) : 0;
    TRY(cells_reserve(ctx, job->scratch, count_bytes + (size_t)job->count * pair_bytes));

    char *room = (char *)job->scratch->data + count_bytes;
    const pairs input = {(char *)job->keys, (char *)job->values, key_bytes, value_bytes};
    const pairs scratch = {room, room + key_bytes, pair_bytes, pair_bytes};
    const sorter s = {.ctx = ctx,
                      .key_bytes = job->key_bytes,
                      .value_bytes = job->value_bytes,
                      .begin_bit = job->begin_bit,
                      .output = {job->sorted_keys, job->sorted_values, key_bytes, value_bytes},
                      .count = job->count,
                      .shares = job->scratch->data};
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
