/* The CPU's loop over cluster rows. The lanes of a vector take consecutive entries. A batch of
 * vectors is gathered once, meets each half of the cluster's rows, and is scattered once. A half
 * tests its pairs one vector ahead of the function, which then need not wait for them. */

/* This is a vector of entries, with what it has gathered and what it will scatter. */
typedef struct cells_loop_vector {
    cells_lanes record[CELLS_LOOP_RECORD(false)];
    cells_lanes from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
    cells_lane_words words;
    int32_t index[CELLS_LANES];
} cells_loop_vector;

/* These are the pairs of a vector with each row of a half. */
typedef struct cells_loop_tested {
    cells_lanes r2[CELLS_LOOP_HALF], d[CELLS_LOOP_HALF][3];
    cells_lane_mask within[CELLS_LOOP_HALF];
} cells_loop_tested;

/* Gathers a cluster's entries from number `entry` on, of which so many are `left`. `wanted` has a
 * bit for each row to do. Each half gets a bit in `met` for each vector that it meets. */
CELLS_HOST_INLINE int cells_loop_gather_batch(const cells_loop_worker *w, bool plain,
                                              uint32_t wanted, int64_t entry, int32_t left,
                                              cells_loop_vector *batch, uint32_t met[2])
{
    const int32_t *entries = (const int32_t *)w->job->plan.clusters.entries + entry;
    int count = 0;
    for (int32_t k = 0; k < left && count < CELLS_LOOP_BATCH_VECTORS; k += CELLS_LANES, count++) {
        cells_loop_vector *v = &batch[count];
        cells_lanes_take_indices(v->index, w->spare, entries + k, left - k,
                                 CELLS_MAX_CLUSTER_PARTICLES - 1);
        v->words = cells_lanes_words(entries + k, left - k, CELLS_LOOP_ROW_BITS(wanted, 0));
        CELLS_FOR_EACH (half, 2)
            met[half] |=
                (uint32_t)cells_lanes_any(v->words, CELLS_LOOP_ROW_BITS(15, half * CELLS_LOOP_HALF))
                << count;
    }
    for (cells_loop_vector *v = batch; v < batch + count; v++) {
        cells_loop_side j;
        cells_loop_gather(w, plain, v->index, &j);
        CELLS_FOR_EACH (f, CELLS_LOOP_RECORD(plain))
            v->record[f] = j.record[f];
        CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
            v->from_j[s] = cells_lanes_all(0);
    }
    return count;
}

/* Tests the plain pairs of a vector with the rows `i` of a half, whose bits are the lowest of the
 * masks in `words`. Cluster rows promise no bits, so they fuse whatever the flags are. */
CELLS_HOST_INLINE void cells_loop_test_plainly(const cells_loop_job *job, const cells_loop_side *i,
                                               const cells_loop_vector *v, cells_lane_words words,
                                               cells_loop_tested *t)
{
    const cells_lanes inner = cells_lanes_all(job->inner), outer = cells_lanes_all(job->outer);
    cells_lanes farthest = inner;
    CELLS_FOR_EACH (r, CELLS_LOOP_HALF) {
        cells_lanes d[3];
        CELLS_FOR_EACH (c, 3)
            t->d[r][c] = d[c] = v->record[c] - i[r].record[c];
        cells_lanes r2 = cells_lanes_fused_square(d);
        const cells_lane_mask within = cells_lanes_both(
            cells_lanes_at_most(r2, outer), cells_lanes_having(words, CELLS_LOOP_ROW_BITS(1, r)));
        r2 = cells_lanes_select(within, r2, inner);
        t->within[r] = within, t->r2[r] = r2;
        farthest = r ? cells_lanes_larger(farthest, r2) : r2;
    }
    if (CELLS_RARELY(cells_lanes_any_of(cells_lanes_less(inner, farthest)))) {
        CELLS_ROLLED
        for (int r = 0; r < CELLS_LOOP_HALF; r++)
            t->within[r] = cells_lanes_mask_of(cells_loop_decide_entries(
                &job->plan, i[r].index[0], v->index, NULL, 1, cells_lanes_bits_of(t->within[r])));
    }
}

/* Does the same for any pairs. */
CELLS_HOST_INLINE void cells_loop_test_generally(const cells_loop_job *job,
                                                 const cells_loop_side *i,
                                                 const cells_loop_vector *v, cells_lane_words words,
                                                 cells_loop_tested *t)
{
    const cells_lanes none[3] = {cells_lanes_all(0), cells_lanes_all(0), cells_lanes_all(0)};
    cells_loop_side j;
    CELLS_FOR_EACH (f, CELLS_LOOP_RECORD(false))
        j.record[f] = v->record[f];
    CELLS_ROLLED
    for (int r = 0; r < CELLS_LOOP_HALF; r++, words = words >> 1) {
        cells_loop_geometry g;
        cells_loop_separate(job, false, &i[r], &j, none, &g);
        cells_lane_mask within =
            cells_lanes_both(g.maybe, cells_lanes_having(words, CELLS_LOOP_ROW_BITS(1, 0)));
        if (CELLS_RARELY(cells_lanes_differ(g.surely, within)))
            within = cells_lanes_mask_of(cells_loop_decide_entries(
                &job->plan, i[r].index[0], v->index, NULL, 1, cells_lanes_bits_of(within)));
        t->within[r] = within, t->r2[r] = cells_lanes_select(within, g.r2, g.dummy_r2);
        CELLS_FOR_EACH (c, 3)
            t->d[r][c] = g.d[c];
    }
}

/* Tests the pairs of a vector with the half that begins with row `first` of the cluster's `i`. */
CELLS_HOST_INLINE void cells_loop_test_half(const cells_loop_job *job, bool plain,
                                            const cells_loop_side *i, int first,
                                            const cells_loop_vector *v, cells_loop_tested *t)
{
    if (plain)
        cells_loop_test_plainly(job, i + first, v, v->words >> first, t);
    else
        cells_loop_test_generally(job, i + first, v, v->words >> first, t);
}

/* Runs the function on a group's vectors at once, so that its instructions for them alternate. GCC
 * does that in a loop that also stores a type that is so many times narrower. */
CELLS_HOST_INLINE void cells_loop_call_group(const cells_loop_job *job, cells_loop_arrays *a)
{
    cells_loop_look_up(job, a, CELLS_LOOP_GROUP);
#if defined(CELLS_VECTOR_BYTES) && !defined(__clang__)
    const size_t narrow = sizeof(cells_real) / CELLS_LOOP_GROUP;
    union {
        uint8_t one[CELLS_LOOP_GROUP * CELLS_LANES];
        uint16_t two[CELLS_LOOP_GROUP * CELLS_LANES];
        uint32_t four[CELLS_LOOP_GROUP * CELLS_LANES];
    } bytes;
    CELLS_ROLLED
    for (int l = 0; l < CELLS_LOOP_GROUP * CELLS_LANES; l++) {
        cells_loop_call(job, a, l);
        if (narrow == 1)
            bytes.one[l] = (uint8_t)l;
        else if (narrow == 2)
            bytes.two[l] = (uint16_t)l;
        else
            bytes.four[l] = (uint32_t)l;
    }
    __asm__ volatile("" : : "m"(bytes));
#else
    CELLS_FOR_EACH (l, CELLS_LOOP_GROUP * CELLS_LANES)
        cells_loop_call(job, a, l);
#if defined(CELLS_VECTOR_BYTES) && __clang_major__ < 22
    /* An older Clang vectorises the unrolled doubles only if it must store them. */
    CELLS_FOR_EACH (s, CELLS_IS_WIDE * CELLS_LOOP_SUM_COUNT)
        __asm__ volatile("" : : "m"(a->sums[0][s]));
#endif
#endif
}

/* Gives the function the pairs of a vector with a group, from row `first` of its half on. The
 * vector begins with the cluster's `entry`, of which so many are `left`. */
CELLS_HOST_INLINE void cells_loop_visit_group(const cells_loop_job *job, bool plain, bool totals,
                                              const cells_loop_side *i, cells_loop_vector *v,
                                              const cells_loop_tested *t, int first, int64_t entry,
                                              int32_t left, cells_loop_sums *sums)
{
    cells_loop_side j;
    CELLS_FOR_EACH (f, CELLS_LOOP_RECORD(plain))
        j.record[f] = v->record[f];
    cells_loop_label(v->index, entry, 1, left, &j);
    CELLS_LOOP_DECLARE_ARRAYS;
    CELLS_FOR_EACH (r, CELLS_LOOP_GROUP)
        cells_loop_put(&a, (size_t)r, &i[r], &j, t->d[first + r], t->r2[first + r]);
    cells_loop_call_group(job, &a);

    cells_lanes from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        from_j[s] = v->from_j[s];
    CELLS_FOR_EACH (r, CELLS_LOOP_GROUP) {
        cells_loop_sums own;
        cells_loop_clear(&own);
        cells_loop_copy_sums(&own, &sums[r], totals);
        cells_loop_take(&a, (size_t)r, t->within[first + r], &own, from_j);
        cells_loop_copy_sums(&sums[r], &own, totals);
    }
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        v->from_j[s] = from_j[s];
}

/* Visits a cluster's entries from number `entry` on, of which so many are `left`: at most a batch.
 * `wanted` has a bit for each row to do. */
CELLS_HOST_INLINE void cells_loop_visit_batch(const cells_loop_worker *w, bool plain, bool totals,
                                              const cells_loop_side *i, uint32_t wanted,
                                              int64_t entry, int32_t left, cells_loop_sums *sums)
{
    cells_loop_vector batch[CELLS_LOOP_BATCH_VECTORS];
    cells_loop_tested tested[CELLS_LOOP_BATCH_VECTORS];
    uint32_t met[2] = {0, 0};
    const int count = cells_loop_gather_batch(w, plain, wanted, entry, left, batch, met);

    CELLS_ROLLED
    for (int half = 0; half < CELLS_CLUSTER_ROWS; half += CELLS_LOOP_HALF) {
        const uint32_t vectors = half ? met[1] : met[0];
        if (!vectors)
            continue;
        const int begin = cells_loop_lowest_bit(vectors), end = cells_loop_highest_bit(vectors) + 1;
        cells_loop_test_half(w->job, plain, i, half, &batch[begin], &tested[begin]);
        CELLS_ROLLED
        for (int first = 0; first < CELLS_LOOP_HALF; first += CELLS_LOOP_GROUP) {
            cells_loop_sums own[CELLS_LOOP_GROUP];
            CELLS_FOR_EACH (r, CELLS_LOOP_GROUP)
                cells_loop_copy_sums(&own[r], &sums[half + first + r], totals);
            for (int n = begin; n < end; n++) {
                if (first == 0 && n + 1 < end)
                    cells_loop_test_half(w->job, plain, i, half, &batch[n + 1], &tested[n + 1]);
                cells_loop_visit_group(w->job, plain, totals, i + half + first, &batch[n],
                                       &tested[n], first, entry + n * CELLS_LANES,
                                       left - n * CELLS_LANES, own);
            }
            CELLS_FOR_EACH (r, CELLS_LOOP_GROUP)
                cells_loop_copy_sums(&sums[half + first + r], &own[r], totals);
        }
    }

    for (int n = 0; w->sums && n < count; n++)
        cells_loop_add_to_others(w, batch[n].index, batch[n].from_j);
}

CELLS_HOST_INLINE void cells_loop_visit_cluster(cells_loop_worker *w, bool plain, bool totals,
                                                int64_t cluster)
{
    const cells_loop_plan *plan = &w->job->plan;
    const int32_t *order = plan->rows.order + cluster * CELLS_CLUSTER_ROWS;
    const int64_t members = plan->rows.count - cluster * CELLS_CLUSTER_ROWS;
    uint32_t wanted = members < CELLS_CLUSTER_ROWS ? (1U << members) - 1 : 0xFF;
    CELLS_ROLLED
    for (int r = 0; r < CELLS_CLUSTER_ROWS; r++)
        if (plan->marks && r < members && !plan->marks[order[r]])
            wanted ^= 1U << r;
    if (!wanted)
        return;

    cells_loop_side i[CELLS_CLUSTER_ROWS];
    cells_loop_sums sums[CELLS_CLUSTER_ROWS], zeros;
    cells_loop_clear(&zeros);
    CELLS_ROLLED
    for (int r = 0; r < CELLS_CLUSTER_ROWS; r++) {
        cells_loop_spread(w, plain, order[r < members ? r : 0], &i[r]);
        cells_loop_copy_sums(&sums[r], &zeros, totals);
    }
    const int32_t count = plan->clusters.counts[cluster];
    for (int64_t k = 0; k < count; k += CELLS_LOOP_BATCH_VECTORS * CELLS_LANES)
        cells_loop_visit_batch(w, plain, totals, i, wanted, plan->clusters.offsets[cluster] + k,
                               (int32_t)(count - k), sums);
    CELLS_ROLLED
    for (int r = 0; r < CELLS_CLUSTER_ROWS; r++)
        if (wanted >> r & 1)
            cells_loop_finish_row(w, totals, order[r], &sums[r]);
}
