/* The search over threads. Each takes the next chunk of rows, collects it in a buffer that stays in
 * its cache, and posts its size. Chunks lie in the list in order, so that the result does not
 * depend on the threads. A thread copies a chunk there only after it has collected another: by then
 * no earlier size is likely to be missing. A lone thread collects straight into the list. */
#include "kernels/common/search.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd.h"

#include <omp.h>
#include <sched.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    CHUNK_ROWS = 1024,              /* smaller ones read more points; larger ones leave the cache */
    BUFFER_ENTRIES = 512 * 1024,    /* a chunk with more is searched again, in place */
    CACHED_ENTRIES = 8 << 20,       /* a longer list would not stay in the last cache anyway */
    LEAST_CANDIDATES = 4096,        /* enough for rows of about a thousand */
    STAGED_ARRAYS = 6,              /* in a cells_searcher */
    SPARE_SLOTS = 2 * CELLS_WIDEST, /* after each of them */
};

typedef struct shared {
    const cells_search_job *job;
    cells_simd simd;
    bool direct;
    int64_t chunks, capacity, buffer_entries, give_up;
    int64_t needed, longest; /* the most that any thread has met */

    /* These change atomically, as does the job's ledger. That holds 1 more than the slots of each
     * chunk, once they are known. */
    _Alignas(CELLS_LINE_BYTES) int64_t taken;
    uint64_t entries;
    bool hopeless;
} shared;

/* Rows that have been collected. */
typedef struct chunk {
    int64_t number, entries, slots;
    int32_t begin, end;
    const int32_t *buffer;
    bool whole; /* its rows have been counted, and are wanted */
} chunk;

/* How far one thread has added up the ledger. */
typedef struct cursor {
    int64_t chunks, slots;
} cursor;

static size_t bytes_per_thread(const shared *s)
{
    return cells_aligned(
        (size_t)(STAGED_ARRAYS * (s->capacity + SPARE_SLOTS) + 2 * s->buffer_entries) * 4);
}

static cells_searcher searcher_at(const shared *s, char *memory)
{
    const int64_t step = s->capacity + SPARE_SLOTS;
    float *reals = (float *)memory;
    int32_t *integers = (int32_t *)(reals + 4 * step);
    return (cells_searcher){.x = reals,
                            .y = reals + step,
                            .z = reals + 2 * step,
                            .w = reals + 3 * step,
                            .index = integers,
                            .hits = integers + step,
                            .capacity = s->capacity,
                            .give_up = s->give_up,
                            .buffer = integers + 2 * step,
                            .room = s->buffer_entries};
}

/* Gives rows their offsets from `first` on, and returns the slots that they take. */
static int64_t lay_out(const cells_search_job *job, int32_t begin, int32_t end, int64_t first)
{
    const cells_row_arrays rows = job->rows;
    int64_t next = first;
    for (int32_t t = begin; t < end && rows.stride == 1; t++) {
        rows.offsets[job->points[t].index] = next;
        next += rows.counts[job->points[t].index];
    }
    for (int32_t tile = begin; tile < end && rows.stride > 1; tile += CELLS_TILE) {
        int32_t longest = 0;
        for (int32_t t = tile; t < end && t < tile + CELLS_TILE; t++) {
            rows.offsets[job->points[t].index] = next + (t - tile);
            longest = cells_max(longest, rows.counts[job->points[t].index]);
        }
        next += (int64_t)longest * CELLS_TILE;
    }
    return next - first;
}

static void interleave(const cells_search_job *job, int32_t begin, int32_t end, const int32_t *from)
{
    for (int32_t t = begin; t < end; t++) {
        const int32_t row = job->points[t].index, count = job->rows.counts[row];
        for (int64_t k = 0, slot = job->rows.offsets[row]; k < count; k++, slot += CELLS_TILE)
            job->rows.neighbours[slot] = *from++;
    }
}

/* Writing `past_cache` spares memory the reading of each line first, which saves 16 threads a
 * seventh of their search. */
static void copy_entries(int32_t *to, const int32_t *from, int64_t count, bool past_cache)
{
    int64_t k = 0;
#ifdef __x86_64__
    if (past_cache) {
        for (; k < count && (uintptr_t)(to + k) % CELLS_LINE_BYTES; k++)
            to[k] = from[k];
        for (; k + 4 <= count; k += 4)
            _mm_stream_si128((__m128i *)(to + k), _mm_loadu_si128((const __m128i *)(from + k)));
        _mm_sfence();
    }
#endif
    (void)past_cache;
    memcpy(to + k, from + k, (size_t)(count - k) * sizeof *to);
}

/* The first slot of a chunk. Waits for the sizes of those before it. */
static int64_t first_slot(const shared *s, cursor *sum, int64_t number)
{
    while (sum->chunks < number) {
        const uint64_t posted = __atomic_load_n(&s->job->scan_state[sum->chunks], __ATOMIC_RELAXED);
        if (posted)
            sum->slots += (int64_t)posted - 1, sum->chunks++;
        else
            sched_yield();
    }
    return sum->slots;
}

static chunk collect(shared *s, cells_searcher *searcher, int64_t number)
{
    const cells_search_job *job = s->job;
    const int64_t begin = number * CHUNK_ROWS, left = job->count - begin;
    chunk c = {.number = number,
               .begin = (int32_t)begin,
               .end = (int32_t)(begin + (left < CHUNK_ROWS ? left : CHUNK_ROWS)),
               .buffer = searcher->buffer};
    if (!__atomic_load_n(&s->hopeless, __ATOMIC_RELAXED)) {
        searcher->entries = 0;
        s->simd.search(job, searcher, c.begin, c.end, false);
        c.entries = searcher->entries;
        const bool counted = searcher->needed <= searcher->capacity;
        const uint64_t all = __atomic_add_fetch(&s->entries, (uint64_t)c.entries, __ATOMIC_RELAXED);
        if (!counted || all > job->most_entries)
            __atomic_store_n(&s->hopeless, true, __ATOMIC_RELAXED);
        c.whole = counted && job->rows.offsets;
    }
    if (c.whole)
        c.slots = job->rows.stride == 1 ? c.entries : lay_out(job, c.begin, c.end, 0);
    __atomic_store_n(&job->scan_state[number], (uint64_t)c.slots + 1, __ATOMIC_RELAXED);
    return c;
}

static void deliver(const shared *s, cells_searcher *searcher, cursor *sum, chunk c)
{
    const cells_search_job *job = s->job;
    const cells_row_arrays *rows = &job->rows;
    if (!c.whole || first_slot(s, sum, c.number) + c.slots > rows->capacity)
        return;
    lay_out(job, c.begin, c.end, sum->slots);
    if (c.entries == 0 || s->direct)
        return;
    if (c.entries > s->buffer_entries)
        s->simd.search(job, searcher, c.begin, c.end, true);
    else if (rows->stride == 1)
        copy_entries(rows->neighbours + sum->slots, c.buffer, c.slots,
                     rows->capacity > CACHED_ENTRIES);
    else
        interleave(job, c.begin, c.end, c.buffer);
}

static void search_directly(shared *s, cells_searcher *searcher)
{
    const cells_row_arrays *rows = &s->job->rows;
    cursor sum = {0};
    for (int64_t number = 0; number < s->chunks; number++) {
        searcher->room = rows->capacity - first_slot(s, &sum, number);
        searcher->buffer = searcher->room > 0 ? rows->neighbours + sum.slots : NULL;
        deliver(s, searcher, &sum, collect(s, searcher, number));
    }
}

static void search_through_buffers(shared *s, cells_searcher *searcher)
{
    int32_t *buffers = searcher->buffer;
    cursor sum = {0};
    chunk waiting = {0};
    for (int turn = 0;; turn ^= 1) {
        const int64_t number = __atomic_fetch_add(&s->taken, 1, __ATOMIC_RELAXED);
        if (number >= s->chunks)
            break;
        searcher->buffer = buffers + turn * s->buffer_entries;
        const chunk fresh = collect(s, searcher, number);
        deliver(s, searcher, &sum, waiting);
        waiting = fresh;
    }
    deliver(s, searcher, &sum, waiting);
}

static void search_all(shared *s, int threads)
{
    int64_t needed = 0, longest = 0;
    s->taken = 0, s->entries = 0, s->hopeless = false;
    memset(s->job->scan_state, 0, (size_t)s->chunks * sizeof *s->job->scan_state);
#pragma omp parallel num_threads(threads) reduction(max : needed, longest)
    {
        MASK_TRAPS();
        char *memory = s->job->scratch->data;
        cells_searcher searcher =
            searcher_at(s, memory + (size_t)omp_get_thread_num() * bytes_per_thread(s));
        if (s->direct)
            search_directly(s, &searcher);
        else
            search_through_buffers(s, &searcher);
        needed = searcher.needed, longest = searcher.longest;
    }
    s->needed = needed, s->longest = longest;
}

static void sort_rows(cells_context *ctx, const cells_search_job *job)
{
    const cells_simd simd = cells_simd_of(ctx);
#pragma omp parallel for num_threads(job->count > CHUNK_ROWS ? ctx->threads : 1) \
    schedule(dynamic, CHUNK_ROWS)
    for (int64_t t = 0; t < job->count; t++)
        simd.sort_row(job, t);
}

cells_status cells_cpu_search(cells_context *ctx, const cells_search_job *job)
{
    if (job->counters->halted)
        return CELLS_OK;
    const int64_t chunks = (job->count + CHUNK_ROWS - 1) / CHUNK_ROWS;
    const int threads = chunks < ctx->threads ? cells_max((int)chunks, 1) : ctx->threads;
    const bool plain = job->rows.offsets && !cells_has_geometry(&job->rows);
    const int64_t affordable = (int64_t)(ctx->memory_limit / (4 * STAGED_ARRAYS));
    shared s = {.job = job,
                .simd = cells_simd_of(ctx),
                .direct = plain && threads == 1 && job->rows.stride == 1,
                .chunks = chunks,
                .give_up = affordable < CELLS_LONGEST_ROW ? affordable : CELLS_LONGEST_ROW + 1};
    s.buffer_entries = plain && !s.direct ? BUFFER_ENTRIES : 0;
    s.needed = (int64_t)job->hints.words[0];
    do {
        /* A power of two, so that the scratch memory seldom grows and retries are few. Only a retry
         * takes a margin: the same input must not need more the second time. */
        const int64_t wanted = s.needed + (s.capacity ? s.needed / 4 : 0);
        for (s.capacity = LEAST_CANDIDATES; s.capacity < wanted;)
            s.capacity *= 2;
        TRY(cells_reserve(ctx, job->scratch, (size_t)threads * bytes_per_thread(&s)));
        search_all(&s, threads);
    } while (s.needed > s.capacity && s.needed <= CELLS_LONGEST_ROW);
    job->counters->entries = s.entries;
    job->counters->slots = (uint64_t)first_slot(&s, &(cursor){0}, chunks);
    job->counters->longest = (uint64_t)(s.needed > CELLS_LONGEST_ROW ? s.needed : s.longest);
    job->counters->search_hints.words[0] = (uint64_t)s.needed;
    if (job->sorted && !cells_has_failed(job->counters, &job->rows))
        sort_rows(ctx, job);
    return CELLS_OK;
}
