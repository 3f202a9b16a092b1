/* The CPU's loop over rows. The lanes of a vector take consecutive entries of one row, so a sorted
 * row gives the same bits wherever it lies. A batch of vectors, from one row or several, is
 * gathered and tested, given to the function, and summed. Each step is a loop of its own, whose
 * rounds the processor can overlap. */

/* This is a particle's row from its `entry` on, of which so many are `left`. */
typedef struct cells_loop_cursor {
    int64_t entry;
    int32_t particle, left;
} cells_loop_cursor;

/* These are a chunk's rows that have entries. The cursor is in the one before `next`. */
typedef struct cells_loop_chunk {
    cells_loop_cursor at;
    const cells_loop_cursor *next, *end;
} cells_loop_chunk;

typedef struct cells_loop_row_batch {
    cells_lane_mask within[CELLS_LOOP_PLACES];
    const int32_t *index[CELLS_LOOP_PLACES]; /* Each points into the list, or at its `copies`. */
    int32_t copies[CELLS_LOOP_PLACES][CELLS_LANES];
    int32_t particle[CELLS_LOOP_PLACES];
    uint32_t ends; /* This has a bit for each vector that is the last of its row. */
} cells_loop_row_batch;

/* Sets a cursor to the start of each of the rows `order[begin]` to `order[end - 1]` that has
 * entries, and finishes the others. Returns the end of the cursors. */
CELLS_HOST_INLINE cells_loop_cursor *cells_loop_find_rows(const cells_loop_worker *w, int64_t begin,
                                                          int64_t end, cells_loop_cursor *starts)
{
    const cells_loop_plan *plan = &w->job->plan;
    const cells_real zeros[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)] = {0};
    for (int64_t t = begin; t < end; t++) {
        const int32_t row = plan->rows.order[t];
        starts->particle = plan->active ? plan->active[row] : row;
        starts->left = plan->rows.counts[row];
        starts->entry = plan->rows.offsets[row];
        if (starts->left <= 0 && !w->sums)
            cells_loop_deliver(w->job, starts->particle, zeros, 1);
        starts += starts->left > 0;
    }
    return starts;
}

/* Copies the indices of the cursor's vector, and fills up the lanes after the row's end. */
CELLS_HOST_INLINE void cells_loop_copy_indices(const cells_loop_worker *w, const cells_rows *rows,
                                               const cells_loop_cursor *at, int32_t *copy)
{
    const int32_t *neighbours = rows->neighbours + at->entry;
    if (CELLS_RARELY(rows->stride != 1 || at->entry + CELLS_LANES > rows->entries)) {
        CELLS_ROLLED
        for (int l = 0; l < CELLS_LANES; l++)
            copy[l] = l < at->left ? neighbours[l * (int64_t)rows->stride] : w->spare[l];
    } else {
        cells_lanes_take_indices(copy, w->spare, neighbours, at->left, -1);
    }
}

/* Tests the `listed` lanes of the cursor's vector in the general form, and returns those within. */
CELLS_HOST_INLINE cells_lane_mask cells_loop_test_entries(const cells_loop_job *job,
                                                          const cells_loop_cursor *at,
                                                          const cells_loop_side *i,
                                                          const cells_loop_side *j,
                                                          cells_loop_geometry *g)
{
    const cells_rows *rows = &job->plan.rows;
    const int64_t stride = rows->stride;
    const int32_t(*shifts)[3] =
        job->plan.images == CELLS_LOOP_SHIFTS ? rows->shifts + at->entry : NULL;
    cells_lanes shift[3] = {cells_lanes_all(0), cells_lanes_all(0), cells_lanes_all(0)};
    if (shifts)
        CELLS_FOR_EACH (a, 3) {
            cells_real each[CELLS_LANES];
            for (int l = 0; l < CELLS_LANES; l++)
                each[l] = (cells_real)shifts[(l < at->left ? l : 0) * stride][a];
            memcpy(&shift[a], each, sizeof each);
        }
    cells_loop_separate(job, false, i, j, shift, g);
    const cells_lane_mask listed = cells_lanes_below(at->left);
    if (CELLS_RARELY(cells_lanes_differ(g->surely, g->maybe)))
        return cells_lanes_mask_of(cells_loop_decide_entries(&job->plan, at->particle,
                                                             rows->neighbours + at->entry, shifts,
                                                             stride, cells_lanes_bits_of(listed)));
    return cells_lanes_both(g->surely, listed);
}

/* Gathers and tests the cursor's vector, puts it into a place of the batch, and moves on. A `whole`
 * vector has an entry in each lane, and is read where it lies. The plain form lets the pairs near
 * the cutoff pass for now: its `bounds` are the job's `inner` and `outer`. Returns the r2 that the
 * function will see. */
CELLS_HOST_INLINE cells_lanes
cells_loop_test_vector(const cells_loop_worker *w, bool plain, bool whole, const cells_rows *rows,
                       const cells_lanes bounds[2], const cells_loop_side *i, cells_loop_cursor *at,
                       size_t place, cells_loop_row_batch *batch, cells_loop_arrays *a)
{
    const int64_t stride = whole ? 1 : rows->stride;
    const int32_t *index = whole ? rows->neighbours + at->entry : batch->copies[place];
    if (!whole)
        cells_loop_copy_indices(w, rows, at, batch->copies[place]);
    cells_loop_side j;
    cells_loop_gather(w, plain, index, &j);
    cells_loop_label(index, at->entry, stride, whole ? CELLS_LANES : at->left, &j);

    cells_loop_geometry g;
    cells_lane_mask within;
    if (plain) {
        cells_loop_separate(w->job, true, i, &j, NULL, &g);
        g.dummy_r2 = bounds[0];
        within = cells_lanes_at_most(g.r2, bounds[1]);
        if (!whole)
            within = cells_lanes_both(within, cells_lanes_below(at->left));
    } else {
        within = cells_loop_test_entries(w->job, at, i, &j, &g);
    }
    const cells_lanes r2 = cells_lanes_select(within, g.r2, g.dummy_r2);
    cells_loop_put(a, place, i, &j, g.d, r2);
    batch->within[place] = within;
    batch->index[place] = index;
    batch->particle[place] = at->particle;
    at->left -= CELLS_LANES;
    at->entry += CELLS_LANES * stride;
    return r2;
}

/* Decides the plain form's pairs whose r2 is above `inner`. */
CELLS_HOST_INLINE void cells_loop_decide_batch(const cells_loop_plan *plan, cells_lanes inner,
                                               const cells_loop_array *r2,
                                               cells_loop_row_batch *batch)
{
    CELLS_ROLLED
    for (int place = 0; place < CELLS_LOOP_PLACES; place++) {
        if (cells_lanes_any_of(cells_lanes_less(inner, r2->vectors[place])))
            batch->within[place] = cells_lanes_mask_of(
                cells_loop_decide_entries(plan, batch->particle[place], batch->index[place], NULL,
                                          1, cells_lanes_bits_of(batch->within[place])));
    }
}

/* Fills the batch, and returns how many vectors it has. After the rows' end, the last vector fills
 * the other places, so that the function's loop always runs alike. */
CELLS_HOST_INLINE int cells_loop_test_rows(cells_loop_worker *w, bool plain,
                                           cells_loop_chunk *chunk, cells_loop_row_batch *batch,
                                           cells_loop_arrays *a)
{
    cells_loop_cursor *at = &chunk->at;
    const cells_rows rows = w->job->plan.rows;
    const cells_lanes bounds[2] = {cells_lanes_all(w->job->inner), cells_lanes_all(w->job->outer)};
    cells_lanes farthest = bounds[0];
    size_t count = CELLS_LOOP_PLACES;
    uint32_t ends = 0;
    CELLS_ROLLED
    for (size_t place = 0; place < CELLS_LOOP_PLACES; place++) {
        if (at->left <= 0 && chunk->next < chunk->end) {
            *at = *chunk->next++;
        } else if (at->left <= 0) {
            if (place == 0)
                return 0;
            count = place < count ? place : count;
            at->left += CELLS_LANES;
            at->entry -= CELLS_LANES * (int64_t)rows.stride;
        }
        cells_loop_side i;
        cells_loop_spread(w, plain, at->particle, &i);
        if (rows.stride == 1) {
            const size_t last = place + (size_t)(at->left - 1) / CELLS_LANES;
            CELLS_ROLLED
            for (const size_t end = last < CELLS_LOOP_PLACES - 1 ? last : CELLS_LOOP_PLACES - 1;
                 place < end; place++) {
                CELLS_HIDE(place);
                farthest = cells_lanes_larger(
                    farthest,
                    cells_loop_test_vector(w, plain, true, &rows, bounds, &i, at, place, batch, a));
            }
        }
        CELLS_HIDE(place);
        farthest =
            cells_lanes_larger(farthest, cells_loop_test_vector(w, plain, false, &rows, bounds, &i,
                                                                at, place, batch, a));
        ends |= (uint32_t)(at->left <= 0) << place;
    }
    batch->ends = ends;
    if (plain && CELLS_RARELY(cells_lanes_any_of(cells_lanes_less(bounds[0], farthest))))
        cells_loop_decide_batch(&w->job->plan, bounds[0], a->r2, batch);
    return (int)count;
}

/* Vectors of 16 bytes add to two sums in turn, which gives the bits of vectors of 32 bytes. */
#define CELLS_LOOP_TAKES_TURNS (sizeof(cells_lanes) == 16)

CELLS_HOST_INLINE void cells_loop_swap_sums(cells_loop_sums *a, cells_loop_sums *b)
{
    cells_loop_sums kept;
    cells_loop_copy_sums(&kept, a, true);
    cells_loop_copy_sums(a, b, true);
    cells_loop_copy_sums(b, &kept, true);
}

CELLS_HOST_INLINE void cells_loop_join_sums(cells_loop_sums *to, const cells_loop_sums *from)
{
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        to->own[s] = s + 1 <= CELLS_LOOP_ADDED_COUNT ? to->own[s] + from->own[s]
                                                     : cells_lanes_larger(to->own[s], from->own[s]);
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        to->totals[t] += from->totals[t];
}

/* Visits the stored rows `order[begin]` to `order[end - 1]`. */
CELLS_HOST_INLINE void cells_loop_visit_rows(cells_loop_worker *w, bool plain, bool totals,
                                             int64_t begin, int64_t end)
{
    cells_loop_cursor starts[CELLS_LOOP_CHUNK_ROWS];
    cells_loop_chunk chunk = {{0, 0, 0}, starts, cells_loop_find_rows(w, begin, end, starts)};
    cells_loop_row_batch batch;
    CELLS_LOOP_DECLARE_ARRAYS;
    cells_loop_sums sums, others;
    cells_loop_clear(&sums);
    cells_loop_clear(&others);
    for (int count; (count = cells_loop_test_rows(w, plain, &chunk, &batch, &a)) > 0;) {
        cells_loop_look_up(w->job, &a, CELLS_LOOP_PLACES);
        CELLS_INDEPENDENT
        for (int l = 0; l < CELLS_LOOP_PLACES * CELLS_LANES; l++)
            cells_loop_call(w->job, &a, l);

        CELLS_ROLLED
        for (size_t place = 0; place < (size_t)count; place++) {
            CELLS_HIDE(place);
            cells_lanes from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
            cells_loop_clear_terms(from_j);
            cells_loop_take(&a, place, batch.within[place], &sums, from_j);
            if (w->sums)
                cells_loop_add_to_others(w, batch.index[place], from_j);
            if (CELLS_LOOP_TAKES_TURNS)
                cells_loop_swap_sums(&sums, &others);
            if (!(batch.ends >> place & 1))
                continue;
            if (CELLS_LOOP_TAKES_TURNS)
                cells_loop_join_sums(&sums, &others);
            cells_loop_finish_row(w, totals, batch.particle[place], &sums);
            cells_loop_clear(&sums);
            cells_loop_clear(&others);
        }
    }
}
