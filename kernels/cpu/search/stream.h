/* A long list is written with non-temporal stores, which spare memory the reading of each line
 * first. That nearly doubles one thread's bandwidth, and saves 16 threads a seventh of their
 * search.
 */
#ifndef CELLS_CPU_SEARCH_STREAM_H
#define CELLS_CPU_SEARCH_STREAM_H

#include "kernels/cpu/cpu.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Tells whether the rows are too large to stay in the last-level cache anyway. */
static inline bool cells_streams(const cells_row_arrays *rows)
{
    const int64_t slot_bytes =
        4 + (rows->shifts ? 12 : 0) + (rows->distances ? 8 : 0) + (rows->vectors ? 24 : 0);
    return rows->capacity * slot_bytes > 32 << 20;
}

/* Copies bytes from an offset in `from`, or writes zeros if that is NULL. */
static inline void cells_copy_or_zero(void *to, const void *from, size_t offset, size_t bytes)
{
    if (from)
        memcpy(to, (const char *)from + offset, bytes);
    else
        memset(to, 0, bytes);
}

/* Does the same into the rows, and with `stream` past the cache. */
static inline void cells_copy_out(char *to, const void *from, size_t bytes, bool stream)
{
    size_t done = 0;
#ifdef __x86_64__
    if (stream && bytes >= 2 * (size_t)CELLS_LINE_BYTES) {
        /* The parts of lines at both ends go through the cache. */
        cells_prefetch(to, (int64_t)bytes);
        done = -(uintptr_t)to % CELLS_LINE_BYTES;
        cells_copy_or_zero(to, from, 0, done);
        for (; done + CELLS_LINE_BYTES <= bytes; done += CELLS_LINE_BYTES)
            for (size_t at = 0; at < CELLS_LINE_BYTES; at += sizeof(__m128i)) {
                __m128i part;
                cells_copy_or_zero(&part, from, done + at, sizeof part);
                _mm_stream_si128((__m128i *)(to + done + at), part);
            }
    }
#endif
    (void)stream;
    cells_copy_or_zero(to + done, from, done, bytes - done);
}

/* Makes this thread's non-temporal stores visible to the others. */
static inline void cells_end_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
