/* One pass of the CPU's radix sort: counting a digit of some pairs, and moving them by it. */
#ifndef CELLS_CPU_TOOLBOX_SORT_PASS_H
#define CELLS_CPU_TOOLBOX_SORT_PASS_H

#include "kernels/common/words.h"
#include "kernels/cpu/toolbox/shares.h"

#include <string.h>

enum {
    MAX_DIGIT_BITS = 11,
    MAX_BINS = 1 << MAX_DIGIT_BITS,
    /* Nearly sorted keys queue for one counter. A long range is therefore cut into streams with
     * counters of their own, and one thread advances them in turn: that halves a pass. */
    STREAMS = 4,
    PROBES = 32
};

/* A count or a place for each bin. The padding keeps equal bins in different cache sets. */
typedef uint32_t bin_row[MAX_BINS + CELLS_LINE_BYTES / sizeof(uint32_t)];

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

CELLS_SPECIALISED uint64_t value_at(pairs from, int value_bytes, int64_t k)
{
    return value_bytes && from.values ? load(from.values, from.value_stride, value_bytes, k)
                                      : (uint64_t)k;
}

CELLS_SPECIALISED void store_pair(pairs to, int key_bytes, int value_bytes, int64_t k, uint64_t key,
                                  uint64_t value)
{
    store(to.keys, to.key_stride, key_bytes, k, key);
    if (value_bytes)
        store(to.values, to.value_stride, value_bytes, k, value);
}

CELLS_SPECIALISED uint64_t bin_of(uint64_t key, digit d)
{
    return key >> d.shift & (d.bins - 1);
}

/* The streams are equally long, except that the last also takes what is left over. */
CELLS_SPECIALISED void count_keys(const part *p, int key_bytes, int streams, digit d,
                                  bin_row *counts)
{
    const pairs from = *p->now;
    const int64_t begin = p->begin, end = p->end, length = (end - begin) / streams;
    for (int s = 0; s < streams; s++)
        memset(counts[s], 0, d.bins * sizeof **counts);
#pragma GCC unroll 2
    for (int64_t k = begin; k < begin + length; k++)
        for (int s = 0; s < streams; s++)
            counts[s][bin_of(load(from.keys, from.key_stride, key_bytes, k + s * length), d)]++;
    for (int64_t k = begin + streams * length; k < end; k++)
        counts[streams - 1][bin_of(load(from.keys, from.key_stride, key_bytes, k), d)]++;
}

/* What the loops below are compiled for, one copy each. */
typedef struct layout {
    int key_bytes, value_bytes;
    bool interleaved; /* the pairs go to scratch memory */
} layout;

/* Tells the compiler the strides of a pass's target. */
CELLS_SPECIALISED pairs target_of(const part *p, layout l)
{
    const size_t key_bytes = (size_t)l.key_bytes, value_bytes = (size_t)l.value_bytes;
    char *keys = p->next->keys;
    if (l.interleaved)
        return (pairs){keys, keys + key_bytes, key_bytes + value_bytes, key_bytes + value_bytes};
    return (pairs){keys, p->next->values, key_bytes, value_bytes};
}

CELLS_SPECIALISED size_t move_pair(pairs from, int64_t k, pairs to, layout l, digit d,
                                   uint32_t *places)
{
    const uint64_t key = load(from.keys, from.key_stride, l.key_bytes, k);
    const uint64_t value = value_at(from, l.value_bytes, k);
    const uint32_t place = places[bin_of(key, d)]++;
    store_pair(to, l.key_bytes, l.value_bytes, place, key, value);
    return place;
}

/* Whether neighbours often share a bin, judged from a few of them. */
CELLS_SPECIALISED bool is_clustered(const part *p, int key_bytes, digit d)
{
    const pairs from = *p->now;
    const int64_t step = (p->end - p->begin) / PROBES + 1;
    int alike = 0;
    for (int64_t k = p->begin + 1; k < p->end; k += step)
        alike += bin_of(load(from.keys, from.key_stride, key_bytes, k), d) ==
                 bin_of(load(from.keys, from.key_stride, key_bytes, k - 1), d);
    return alike > PROBES / 8;
}

CELLS_SPECIALISED void stream_pair(pairs from, int64_t k, pairs to, layout l, digit d,
                                   uint32_t *places)
{
    const size_t place = move_pair(from, k, to, l, d, places);
    __builtin_prefetch(to.keys + place * to.key_stride + CELLS_LINE_BYTES);
    if (l.value_bytes && !l.interleaved)
        __builtin_prefetch(to.values + place * to.value_stride + CELLS_LINE_BYTES);
}

/* Moves each pair to the next place of its stream and bin. Scattered keys do not queue, so their
 * streams go one after another, which keeps fewer lines and pages in use. */
CELLS_SPECIALISED void scatter_streams(const part *p, layout l, digit d, bin_row *places)
{
    const pairs from = *p->now, to = target_of(p, l);
    const int64_t begin = p->begin, end = p->end, length = (end - begin) / STREAMS;
    if (is_clustered(p, l.key_bytes, d)) {
        for (int64_t k = begin; k < begin + length; k++)
#pragma GCC unroll 4
            for (int s = 0; s < STREAMS; s++)
                stream_pair(from, k + s * length, to, l, d, places[s]);
    } else {
        for (int s = 0; s < STREAMS; s++)
#pragma GCC unroll 4
            for (int64_t k = begin + s * length; k < begin + (s + 1) * length; k++)
                stream_pair(from, k, to, l, d, places[s]);
    }
    for (int64_t k = begin + STREAMS * length; k < end; k++)
        move_pair(from, k, to, l, d, places[STREAMS - 1]);
}

/* The same for one stream, such as a bucket. Its writes jump about, where the processor cannot
 * foresee them, so it fetches the memory `ahead` pairs on, which the next bucket will use. */
CELLS_SPECIALISED void scatter_bucket(const part *p, layout l, digit d, uint32_t *places,
                                      int64_t ahead)
{
    const pairs from = *p->now, to = target_of(p, l);
    const int64_t end = p->end;
    int64_t k = p->begin;
    for (; k + 8 <= end; k += 8) {
        const size_t later = (size_t)(k + ahead);
        __builtin_prefetch(from.keys + later * from.key_stride);
        __builtin_prefetch(to.keys + later * to.key_stride);
        if (l.value_bytes && !l.interleaved)
            __builtin_prefetch(to.values + later * to.value_stride);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            move_pair(from, k + i, to, l, d, places);
    }
    for (; k < end; k++)
        move_pair(from, k, to, l, d, places);
}

#endif
