/* The CPU's radix sort has two steps. One parallel pass splits the pairs by their most significant
 * digit into buckets that fit in a core's cache. One thread then sorts each bucket from its least
 * significant digit up. Nearly sorted keys stay near their positions in both steps, so memory is
 * accessed in order, and most keys never leave the core that read them. */
#include "kernels/cpu/toolbox/sort_pass.h"

enum {
    INSERTION_PAIRS = 16,   /* Up to this size, counters cost more than comparisons. */
    CACHED_PAIRS = 1 << 15, /* Up to this size, every pass stays in the L2 cache. */
    MOST_PASSES = 3,        /* A bucket that would need more passes is split again. */
    SPLIT_BITS = 9          /* More buckets than 2^9 are slow to fill from random keys. */
};

/* One thread fills these counts in a parallel pass. */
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

/* Calls `loop(range, layout, ...)` with the pass's layout as a constant. */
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

static void count_share(const sorter *s, const range *p, digit d, share_counts *counts)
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

/* Turns the counts of a share's streams into their first positions. Each thread adds up all the
 * shares itself: that vectorises, and saves a barrier. */
static void scan_share_counts(const sorter *s, const range *p, digit d, int shares, int share)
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

static void scatter_share(const sorter *s, const range *p, digit d, share_counts *positions)
{
    WITH_LAYOUT(s, scatter_streams, p, d, positions->streams);
}

static range after_pass(range p)
{
    return (range){p.next, p.spare, p.next, p.begin, p.end, p.end_bit};
}

static range share_of(range p, int shares, int share)
{
    const int64_t first = p.begin, size = p.end - p.begin;
    p.begin = first + cells_share_start(size, shares, share);
    p.end = first + cells_share_start(size, shares, share + 1);
    return p;
}

/* Brings sorted pairs to the output, if the last pass left them elsewhere. */
static void copy_to_output(const sorter *s, const range *p)
{
    if (p->current == &s->output)
        return;
    const pairs from = *p->current, to = s->output;
    const int key_bytes = s->key_bytes, value_bytes = s->value_bytes;
    for (int64_t k = p->begin, end = p->end; k < end; k++)
        store_pair(to, key_bytes, value_bytes, k, load(from.keys, from.key_stride, key_bytes, k),
                   value_at(from, value_bytes, k));
}

static void sort_by_insertion(const sorter *s, range p)
{
    copy_to_output(s, &p);
    const pairs out = s->output;
    const int key_bytes = s->key_bytes, value_bytes = s->value_bytes;
    const uint64_t mask = UINT64_MAX >> (64 - (p.end_bit - s->begin_bit)) << s->begin_bit;
    for (int64_t k = p.begin + 1; k < p.end; k++) {
        const uint64_t key = load(out.keys, out.key_stride, key_bytes, k);
        const uint64_t value = value_at(out, value_bytes, k);
        int64_t position = k;
        for (; position > p.begin; position--) {
            const uint64_t other = load(out.keys, out.key_stride, key_bytes, position - 1);
            if ((other & mask) <= (key & mask))
                break;
            store_pair(out, key_bytes, value_bytes, position, other,
                       value_at(out, value_bytes, position - 1));
        }
        store_pair(out, key_bytes, value_bytes, position, key, value);
    }
}

/* Makes a pass as one stream. Sets `ends` to the end of each bin, and returns the moved range. */
static range single_stream_pass(const sorter *s, range p, digit d, bin_row *ends)
{
    if (s->key_bytes == 4)
        count_keys(&p, 4, 1, d, ends);
    else
        count_keys(&p, 8, 1, d, ends);
    uint32_t position = (uint32_t)p.begin;
#pragma GCC unroll 4
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        const uint32_t size = (*ends)[bin];
        (*ends)[bin] = position;
        position += size;
    }
    const int64_t size = p.end - p.begin, ahead = p.end + size <= s->count ? size : 0;
    WITH_LAYOUT(s, scatter_bucket, &p, d, *ends, ahead);
    return after_pass(p);
}

/* Makes the same pass as several streams. The function is not inlined, which keeps its counters off
 * the stack of the recursion. */
__attribute__((noinline)) static range multi_stream_pass(const sorter *s, range p, digit d,
                                                         bin_row *ends)
{
    share_counts counts;
    sorter serial = *s;
    serial.shares = &counts;
    count_share(s, &p, d, &counts);
    scan_share_counts(&serial, &p, d, 1, 0);
    scatter_share(s, &p, d, &counts);
    memcpy(ends, counts.streams[STREAMS - 1], d.bins * sizeof **ends);
    return after_pass(p);
}

static range serial_pass(const sorter *s, range p, digit d, bin_row *ends)
{
    return p.end - p.begin < 16 * (int64_t)d.bins ? single_stream_pass(s, p, d, ends)
                                                  : multi_stream_pass(s, p, d, ends);
}

/* Makes the same pass with several threads. */
static range parallel_pass(const sorter *s, range p, digit d, int shares, bin_row *ends)
{
#pragma omp parallel num_threads(shares)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const range own = share_of(p, shares, share);
            count_share(s, &own, d, &s->shares[share]);
        }
#pragma omp for schedule(static) nowait
        for (int share = 0; share < shares; share++) {
            const range own = share_of(p, shares, share);
            scan_share_counts(s, &p, d, shares, share);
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

/* Returns the widest digit whose counters cost no more than the pairs themselves. */
static int widest_digit(int64_t size)
{
    return smaller(bit_length(size) + 1, MAX_DIGIT_BITS);
}

static int passes_for(int bits, int64_t size)
{
    return (bits + widest_digit(size) - 1) / widest_digit(size);
}

/* Returns the digit that splits a range into buckets. It starts as the widest, and is narrowed as
 * long as the buckets need no more passes for that. */
static digit top_digit(const sorter *s, const range *p)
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

static range bucket_of(range p, digit d, const uint32_t *ends, uint32_t bin)
{
    p.begin = bin ? ends[bin - 1] : p.begin;
    p.end = ends[bin];
    p.end_bit = d.shift;
    return p;
}

static void serial_sort(const sorter *s, range p)
{
    const int64_t size = p.end - p.begin;
    const int bits = p.end_bit - s->begin_bit;
    if (bits == 0 || size < 2) {
        copy_to_output(s, &p);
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
            p = serial_pass(s, p, (digit){shift, UINT32_C(1) << width}, &ends);
            shift += width;
        }
        copy_to_output(s, &p);
        return;
    }
    const digit d = top_digit(s, &p);
    p = serial_pass(s, p, d, &ends);
    for (uint32_t bin = 0; bin < d.bins; bin++)
        serial_sort(s, bucket_of(p, d, ends, bin));
}

/* A bucket is oversized if the other threads would wait for the one that sorts it. */
static bool is_oversized(const sorter *s, const range *bucket, int64_t share_size)
{
    const int64_t size = bucket->end - bucket->begin;
    return size > share_size / 2 && size > CACHED_PAIRS && bucket->end_bit > s->begin_bit;
}

static void parallel_sort(const sorter *s, range p)
{
    const int shares = cells_threads_for(s->ctx, p.end - p.begin);
    if (shares == 1 || p.end_bit == s->begin_bit) {
        serial_sort(s, p);
        return;
    }
    bin_row ends;
    const digit d = top_digit(s, &p);
    p = parallel_pass(s, p, d, shares, &ends);

    /* A thread takes the buckets that begin in its share. With nearly sorted keys it has just
     * written them. */
    const int64_t share_size = (p.end - p.begin) / shares;
#pragma omp parallel for schedule(static) num_threads(shares)
    for (int share = 0; share < shares; share++) {
        const range own = share_of(p, shares, share);
        if (d.shift == s->begin_bit) {
            copy_to_output(s, &own);
            continue;
        }
        for (uint32_t bin = 0; bin < d.bins; bin++) {
            const range bucket = bucket_of(p, d, ends, bin);
            if (bucket.begin >= own.begin && bucket.begin < own.end &&
                !is_oversized(s, &bucket, share_size))
                serial_sort(s, bucket);
        }
    }
    for (uint32_t bin = 0; bin < d.bins; bin++) {
        const range bucket = bucket_of(p, d, ends, bin);
        if (is_oversized(s, &bucket, share_size))
            parallel_sort(s, bucket);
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

    char *memory = (char *)job->scratch->data + count_bytes;
    const pairs input = {(char *)job->keys, (char *)job->values, key_bytes, value_bytes};
    const pairs scratch = {memory, memory + key_bytes, pair_bytes, pair_bytes};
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
    parallel_sort(&s, (range){.current = &input,
                              .next = direct ? &s.output : &scratch,
                              .spare = direct ? &scratch : &s.output,
                              .end = job->count,
                              .end_bit = job->end_bit});
    return CELLS_OK;
}
