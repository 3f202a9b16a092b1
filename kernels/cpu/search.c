/* The search over threads. Each takes the next chunk of rows and collects it in a buffer that stays
 * in its cache. The chunks then claim their slots in order, so that the result does not depend on
 * the threads, and are copied there. A lone thread collects straight into the list. */
#include "kernels/common/search.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd.h"

#include <omp.h>

enum {
    CHUNK_ROWS = 1024,              /* tens of microseconds of work for each turn at claiming */
    BUFFER_ENTRIES = 512 * 1024,    /* a chunk with more is searched again, in place */
    LEAST_CANDIDATES = 4096,        /* enough for rows of about a thousand */
    STAGED_ARRAYS = 6,              /* in a cells_searcher */
    SPARE_SLOTS = 2 * CELLS_WIDEST, /* after each of them */
};

typedef struct shared {
    const cells_search_job *job;
    cells_simd simd;
    bool direct;
    int64_t capacity, buffer_entries, give_up;
    int64_t needed; /* these three change in chunk order */
    cells_tally sums;
    bool hopeless;
} shared;

static size_t bytes_per_thread(const shared *s)
{
    return cells_aligned((size_t)(STAGED_ARRAYS * (s->capacity + SPARE_SLOTS) + s->buffer_entries) *
                         4);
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
            longest = cells_most(longest, rows.counts[job->points[t].index]);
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

/* Adds a chunk to the sums, in its turn. Returns its first slot. */
static int64_t claim(shared *s, const cells_searcher *searcher, int64_t slots)
{
    const int64_t first = (int64_t)s->sums.slots;
    s->needed = searcher->needed > s->needed ? searcher->needed : s->needed;
    s->sums.slots += (uint64_t)slots;
    s->sums.entries += (uint64_t)searcher->entries;
    if ((uint64_t)searcher->longest > s->sums.longest)
        s->sums.longest = (uint64_t)searcher->longest;
    if (s->sums.entries > s->job->most_entries || s->needed > s->capacity)
        __atomic_store_n(&s->hopeless, true, __ATOMIC_RELAXED);
    return first;
}

/* Rows that have been collected, and their slots. None if `end` is 0. */
typedef struct chunk {
    int32_t begin, end;
    int64_t first, slots;
} chunk;

static chunk collect(shared *s, cells_searcher *searcher, int32_t begin, int32_t end)
{
    const cells_search_job *job = s->job;
    const cells_row_arrays *rows = &job->rows;
    if (s->direct) {
        searcher->room = rows->room - (int64_t)s->sums.slots;
        searcher->buffer = searcher->room > 0 ? rows->neighbours + s->sums.slots : NULL;
    }
    searcher->entries = 0;
    const bool skipped = __atomic_load_n(&s->hopeless, __ATOMIC_RELAXED);
    if (!skipped)
        s->simd.search(job, searcher, begin, end, false);
    const bool writing = rows->offsets && !skipped && searcher->needed <= searcher->capacity;
    int64_t slots = 0, first;
    if (writing)
        slots = rows->stride == 1 ? searcher->entries : lay_out(job, begin, end, 0);
#pragma omp ordered
    first = claim(s, searcher, slots);
    return (chunk){begin, writing && first + slots <= rows->room ? end : 0, first, slots};
}

static void deliver(const shared *s, cells_searcher *searcher, chunk c)
{
    const cells_search_job *job = s->job;
    const cells_row_arrays *rows = &job->rows;
    lay_out(job, c.begin, c.end, c.first);
    if (c.end == 0 || searcher->entries == 0 || s->direct)
        return;
    if (searcher->entries > searcher->room)
        s->simd.search(job, searcher, c.begin, c.end, true);
    else if (rows->stride == 1)
        memcpy(rows->neighbours + c.first, searcher->buffer, (size_t)c.slots * sizeof(int32_t));
    else
        interleave(job, c.begin, c.end, searcher->buffer);
}

static void search_all(shared *s, int threads)
{
    const int64_t count = s->job->count;
#pragma omp parallel num_threads(threads)
    {
        char *memory = s->job->scratch->data;
        cells_searcher searcher =
            searcher_at(s, memory + (size_t)omp_get_thread_num() * bytes_per_thread(s));
        /* GCC passes the turn on only when an iteration ends, so a chunk is delivered in the next.
         */
        chunk collected = {0};
#pragma omp for ordered schedule(dynamic) nowait
        for (int64_t begin = 0; begin < count; begin += CHUNK_ROWS) {
            deliver(s, &searcher, collected);
            collected = collect(s, &searcher, (int32_t)begin,
                                (int32_t)(begin + CHUNK_ROWS < count ? begin + CHUNK_ROWS : count));
        }
        deliver(s, &searcher, collected);
    }
}

cells_status cells_cpu_search(cells_context *ctx, const cells_search_job *job)
{
    if (job->tally->halted)
        return CELLS_OK;
    const int64_t chunks = job->count / CHUNK_ROWS + 1;
    const int threads = chunks < ctx->threads ? (int)chunks : ctx->threads;
    const bool plain = job->rows.offsets && !cells_has_details(&job->rows);
    const int64_t affordable = (int64_t)(ctx->memory_limit / (4 * STAGED_ARRAYS));
    shared s = {.job = job,
                .simd = cells_simd_of(ctx),
                .direct = plain && threads == 1 && job->rows.stride == 1,
                .give_up = affordable < CELLS_LONGEST_ROW ? affordable : CELLS_LONGEST_ROW + 1};
    s.buffer_entries = plain && !s.direct ? BUFFER_ENTRIES : 0;
    s.needed = (int64_t)job->hints.most_candidates;
    do {
        /* A power of two, so that the scratch memory seldom grows and retries are few. */
        for (s.capacity = LEAST_CANDIDATES; s.capacity < s.needed + s.needed / 4;)
            s.capacity *= 2;
        TRY(cells_reserve(ctx, job->scratch, (size_t)threads * bytes_per_thread(&s)));
        s.needed = 0, s.hopeless = false, s.sums = (cells_tally){0};
        search_all(&s, threads);
    } while (s.needed > s.capacity && s.needed <= CELLS_LONGEST_ROW);
    job->tally->entries = s.sums.entries;
    job->tally->slots = s.sums.slots;
    job->tally->longest = s.needed > CELLS_LONGEST_ROW ? (uint64_t)s.needed : s.sums.longest;
    job->tally->hints.most_candidates = (uint64_t)s.needed;
    return CELLS_OK;
}

cells_status cells_cpu_conclude(cells_context *ctx, const cells_conclude_job *job)
{
    (void)ctx;
    const bool failed = cells_has_failed(job);
    for (int64_t k = 0; failed && k < job->count; k++)
        cells_empty_row(&job->rows, k);
    cells_hand_in_tally(job, failed);
    return CELLS_OK;
}

cells_status cells_cpu_sort_rows(cells_context *ctx, const cells_sort_rows_job *job)
{
    const cells_simd simd = cells_simd_of(ctx);
#pragma omp parallel for num_threads(job->count > CHUNK_ROWS ? ctx->threads : 1) \
    schedule(dynamic, CHUNK_ROWS)
    for (int64_t t = 0; t < job->count; t++)
        simd.sort_row(job, t);
    return CELLS_OK;
}
