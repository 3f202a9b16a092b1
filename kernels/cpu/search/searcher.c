#include "kernels/cpu/search/searcher.h"

/* Returns an array for `count` items and one more step, which has a step to spare before it too. */
static void *take_with_dummy(cells_arena *arena, int64_t count, size_t size)
{
    char *array = cells_arena_take(arena, count + CELLS_STEP, size);
    return array ? array + CELLS_STEP * size : NULL;
}

static void place_table(cells_candidate_table *table, int64_t capacity, cells_arena *arena)
{
    table->most_bits = cells_min(64 - __builtin_clzll((uint64_t)capacity), 31);
    const int64_t heads = INT64_C(1) << table->most_bits;
    table->heads = cells_arena_take(arena, heads, sizeof *table->heads);
    table->next = take_with_dummy(arena, capacity, sizeof *table->next);
    table->buckets = cells_arena_take(arena, capacity, sizeof *table->buckets);
    if (arena->memory) {
        memset(table->heads, 0xFF, (size_t)heads * sizeof *table->heads);
        table->next[-1] = -1;
    }
}

static void place_staged(const cells_row_arrays *rows, int64_t count, cells_row_arrays *staged,
                         cells_arena *arena)
{
    staged->neighbours = cells_arena_take(arena, count, rows->offsets ? 4 : 0);
    staged->shifts = cells_arena_take(arena, count, rows->shifts ? 12 : 0);
    staged->distances = cells_arena_take(arena, count, rows->distances ? 8 : 0);
    staged->vectors = cells_arena_take(arena, count, rows->vectors ? 24 : 0);
}

void cells_place_searcher(const cells_search_job *job, cells_searcher *searcher, cells_arena *arena)
{
    const int64_t count = searcher->capacity + 2 * CELLS_STEP;
    cells_candidates *candidates = &searcher->candidates;
    for (int a = 0; a < 3; a++)
        candidates->at[a] = cells_arena_take(arena, count, sizeof(float));
    candidates->w = cells_arena_take(arena, count, sizeof(float));
    candidates->index = cells_arena_take(arena, count, sizeof(int32_t));
    candidates->hits = take_with_dummy(arena, count, sizeof(cells_step_hits) / CELLS_STEP);

    if (job->grid.type_count) {
        const int32_t types = cells_min(job->grid.type_count, CELLS_TILE);
        searcher->types = cells_arena_take(arena, count, sizeof(int32_t));
        searcher->by_type = cells_arena_take(arena, count * types, sizeof(float));
    }
    const bool hashes = cells_has_exclusions(job) || job->centres.active;
    if (hashes)
        place_table(&searcher->table, searcher->capacity, arena);
    if (hashes || job->sorted)
        searcher->keys = take_with_dummy(arena, count, sizeof(int64_t));
    if (job->sorted) {
        searcher->order = cells_arena_take(arena, count, sizeof(int32_t));
        searcher->spare_order = cells_arena_take(arena, count, sizeof(int32_t));
        searcher->spare_floats = cells_arena_take(arena, count, sizeof(float));
    }
    if (cells_has_geometry(&job->rows) || job->sorted) {
        cells_exact_points *exact = &searcher->exact;
        exact->x = cells_arena_take(arena, count, sizeof *exact->x);
        exact->shifts = cells_arena_take(arena, count, sizeof *exact->shifts);
        exact->real_shifts = cells_arena_take(arena, count, sizeof *exact->real_shifts);
    }
    place_staged(&job->rows, count + CELLS_STAGED_ENTRIES, &searcher->staged, arena);
    searcher->buffer = cells_arena_take(arena, 2 * searcher->buffer_capacity, sizeof(int32_t));
}
