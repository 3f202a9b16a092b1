/* A pass of the CPU's radix sort counts one digit in a range of pairs, and moves the pairs by
 * it. */
#ifndef CELLS_CPU_TOOLBOX_SORT_PASS_H
#define CELLS_CPU_TOOLBOX_SORT_PASS_H

#include "kernels/common/words.h"
#include "kernels/cpu/toolbox/shares.h"

#include <string.h>

enum {
    MAX_DIGIT_BITS = 11,
    MAX_BINS = 1 << MAX_DIGIT_BITS,
    /* With nearly sorted keys, each increment of a counter waits for the one before. A long range
     * is therefore cut into streams with counters of their own, and one thread advances them in
     * turn. That halves the time of a pass. */
    STREAMS = 4,
    SAMPLES = 32 /* is_clustered looks at this many keys. */
};

/* A row holds a count or a position for each bin. The padding keeps the same bin of different rows
 * in different cache sets. */
typedef uint32_t bin_row[MAX_BINS + CELLS_LINE_BYTES / sizeof(uint32_t)];

/* Pairs lie in the caller's two arrays, or in scratch memory with each value beside its key. */
typedef struct pairs {
    char *keys, *values; /* Null values stand for each pair's index, if the job has values. */
    size_t key_stride, value_stride;
} pairs;

/* The keys of a range agree from `end_bit` up. Passes write to `next` and `spare` in turn, and one
 * of those two is the job's output. */
typedef struct range {
    const pairs *current, *next, *spare;
    int64_t begin, end;
    int end_bit;
} range;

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
CELLS_SPECIALISED void count_keys(const range *p, int key_bytes, int streams, digit d,
                                  bin_row *counts)
{
    const pairs from = *p->current;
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

/* The loops below are compiled once for each layout. */
typedef struct layout {
    int key_bytes, value_bytes;
    bool interleaved; /* The pairs go to scratch memory. */
} layout;

/* Tells the compiler the strides of a pass's target. */
CELLS_SPECIALISED pairs target_of(const range *p, layout l)
{
    const size_t key_bytes = (size_t)l.key_bytes, value_bytes = (size_t)l.value_bytes;
    char *keys = p->next->keys;
    if (l.interleaved)
        return (pairs){keys, keys + key_bytes, key_bytes + value_bytes, key_bytes + value_bytes};
    return (pairs){keys, p->next->values, key_bytes, value_bytes};
}

CELLS_SPECIALISED size_t move_pair(pairs from, int64_t k, pairs to, layout l, digit d,
                                   uint32_t *positions)
{
    const uint64_t key = load(from.keys, from.key_stride, l.key_bytes, k);
    const uint64_t value = value_at(from, l.value_bytes, k);
    const uint32_t position = positions[bin_of(key, d)]++;
    store_pair(to, l.key_bytes, l.value_bytes, position, key, value);
    return position;
}

/* Estimates from a sample whether consecutive keys often share a bin. */
CELLS_SPECIALISED bool is_clustered(const range *p, int key_bytes, digit d)
{
    const pairs from = *p->current;
    const int64_t step = (p->end - p->begin) / SAMPLES + 1;
    int alike = 0;
    for (int64_t k = p->begin + 1; k < p->end; k += step)
        alike += bin_of(load(from.keys, from.key_stride, key_bytes, k), d) ==
                 bin_of(load(from.keys, from.key_stride, key_bytes, k - 1), d);
    return alike > SAMPLES / 8;
}

CELLS_SPECIALISED void move_and_prefetch(pairs from, int64_t k, pairs to, layout l, digit d,
                                         uint32_t *positions)
{
    const size_t position = move_pair(from, k, to, l, d, positions);
    __builtin_prefetch(to.keys + position * to.key_stride + CELLS_LINE_BYTES);
    if (l.value_bytes && !l.interleaved)
        __builtin_prefetch(to.values + position * to.value_stride + CELLS_LINE_BYTES);
}

/* Moves each pair to the next position of its stream and bin. Keys that are not clustered seldom
 * wait for a counter, so their streams go one after another, which keeps fewer cache lines and
 * pages in use. */
CELLS_SPECIALISED void scatter_streams(const range *p, layout l, digit d, bin_row *positions)
{
    const pairs from = *p->current, to = target_of(p, l);
    const int64_t begin = p->begin, end = p->end, length = (end - begin) / STREAMS;
    if (is_clustered(p, l.key_bytes, d)) {
        for (int64_t k = begin; k < begin + length; k++)
#pragma GCC unroll 4
            for (int s = 0; s < STREAMS; s++)
                move_and_prefetch(from, k + s * length, to, l, d, positions[s]);
    } else {
        for (int s = 0; s < STREAMS; s++)
#pragma GCC unroll 4
            for (int64_t k = begin + s * length; k < begin + (s + 1) * length; k++)
                move_and_prefetch(from, k, to, l, d, positions[s]);
    }
    for (int64_t k = begin + STREAMS * length; k < end; k++)
        move_pair(from, k, to, l, d, positions[STREAMS - 1]);
}

/* Moves the pairs of a range that is one stream, such as a bucket. The hardware cannot predict its
 * writes, so the loop prefetches the memory `ahead` pairs on, which the next bucket will use. */
CELLS_SPECIALISED void scatter_bucket(const range *p, layout l, digit d, uint32_t *positions,
                                      int64_t ahead)
{
    const pairs from = *p->current, to = target_of(p, l);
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
            move_pair(from, k + i, to, l, d, positions);
    }
    for (; k < end; k++)
        move_pair(from, k, to, l, d, positions);
}

#endif
