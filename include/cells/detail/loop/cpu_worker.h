/* These are the steps that the CPU's loops over rows and over clusters share. */

/* A worker is one thread's part of a run. */
typedef struct cells_loop_worker {
    const cells_loop_job *job;
    const cells_real *records;
    /* A lane without an entry stands for one of these nearby particles. They seldom repeat, since
     * additions to one place would wait for each other. */
    int32_t spare[CELLS_LANES];
    cells_real *sums; /* With a half list, these two are the thread's part of `thread_sums`. */
    char *flags;
    double totals[CELLS_LOOP_PADDED(CELLS_LOOP_TOTAL_COUNT)];
} cells_loop_worker;

/* Returns those of the `listed` lanes that pass the exact test. */
CELLS_OUT_OF_LINE unsigned cells_loop_decide_entries(const cells_loop_plan *plan, int32_t i,
                                                     const int32_t *neighbours,
                                                     const int32_t (*shifts)[3], int64_t stride,
                                                     unsigned listed)
{
    unsigned within = 0;
    for (int l = 0; l < CELLS_LANES; l++)
        if (listed >> l & 1 &&
            cells_loop_exact_test(plan, sizeof(cells_real), i, neighbours[l * stride],
                                  shifts ? shifts[l * stride] : NULL))
            within |= 1U << l;
    return within;
}

/* Puts one particle into all lanes. */
CELLS_HOST_INLINE void cells_loop_spread(const cells_loop_worker *w, bool plain, int32_t particle,
                                         cells_loop_side *i)
{
    const cells_real *record =
        w->records + (int64_t)particle * CELLS_LOOP_PADDED(CELLS_LOOP_RECORD(plain));
    CELLS_FOR_EACH (k, CELLS_LOOP_RECORD(plain))
        i->record[k] = cells_lanes_all(record[k]);
    CELLS_FOR_EACH (l, CELLS_LANES)
        i->index[l] = particle;
}

/* Fetches the records of a vector of particles. */
CELLS_HOST_INLINE void cells_loop_gather(const cells_loop_worker *w, bool plain,
                                         const int32_t *index, cells_loop_side *j)
{
    const int units = (CELLS_LOOP_RECORD(plain) + CELLS_UNIT_LANES - 1) / CELLS_UNIT_LANES;
    const cells_real *records[CELLS_LANES];
    CELLS_FOR_EACH (l, CELLS_LANES)
        records[l] = w->records + (int64_t)index[l] * CELLS_LOOP_PADDED(CELLS_LOOP_RECORD(plain));
    cells_lanes_fetch(records, units * CELLS_UNIT_LANES, j->record);
}

/* Sets the indices that the function sees. The first `count` lanes have entries, `stride` apart. */
CELLS_HOST_INLINE void cells_loop_label(const int32_t *index, int64_t entry, int64_t stride,
                                        int32_t count, cells_loop_side *j)
{
    memcpy(j->index, index, sizeof j->index);
    CELLS_FOR_EACH (l, CELLS_LANES)
        j->entry[l] = entry + (l & -(l < count)) * stride;
}

/* Gives a vector of particles their terms, which come negated. */
CELLS_HOST_INLINE void cells_loop_add_to_others(const cells_loop_worker *w, const int32_t *index,
                                                const cells_lanes *from_j)
{
    const int width = CELLS_LOOP_SUM_WIDTH;
    cells_lanes terms[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
    CELLS_FOR_EACH (s, CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT))
        terms[s] = s + 1 <= CELLS_LOOP_ADDED_COUNT ? from_j[s] : cells_lanes_all(0);
    cells_lanes_scatter_subtract(w->sums, width, CELLS_LOOP_ADDED_COUNT, index, terms);
    for (int s = CELLS_LOOP_ADDED_COUNT; s != CELLS_LOOP_SUM_COUNT; s++) {
        cells_real negated[CELLS_LANES];
        memcpy(negated, &from_j[s], sizeof negated);
        for (int l = 0; l < CELLS_LANES; l++) {
            cells_real *to = w->sums + (int64_t)index[l] * width + s;
            *to = cells_loop_combine(s, *to, -negated[l]);
        }
    }
    if (w->flags)
        for (int l = 0; l < CELLS_LANES; l++)
            w->flags[(uint32_t)index[l] / CELLS_LOOP_BLOCK_SLOTS] = 1;
}

/* Joins the lanes of sum number s. */
CELLS_HOST_INLINE cells_real cells_loop_fold(int s, cells_lanes lanes)
{
    if (s + 1 <= CELLS_LOOP_ADDED_COUNT)
        return cells_lanes_sum(lanes);
    cells_real each[CELLS_LANES], largest = 0;
    memcpy(each, &lanes, sizeof each);
    for (int l = 0; l < CELLS_LANES; l++)
        largest = cells_loop_combine(s, largest, each[l]);
    return largest;
}

/* Hands on the sums of a particle's row. Without `totals`, the compiler drops their arithmetic. */
CELLS_HOST_INLINE void cells_loop_finish_row(cells_loop_worker *w, bool totals, int32_t particle,
                                             const cells_loop_sums *sums)
{
    const cells_loop_plan *plan = &w->job->plan;
    if (w->sums) {
        cells_real *to = w->sums + (int64_t)particle * CELLS_LOOP_SUM_WIDTH;
        cells_lanes terms[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
        CELLS_FOR_EACH (s, CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT))
            terms[s] = s + 1 <= CELLS_LOOP_ADDED_COUNT ? sums->own[s] : cells_lanes_all(0);
        const int together = CELLS_LOOP_ADDED_COUNT > 1 ? CELLS_LOOP_ADDED_COUNT : 0;
        CELLS_FOR_EACH (u, (together + CELLS_UNIT_LANES - 1) / CELLS_UNIT_LANES)
            cells_lanes_add_sums(to + u * CELLS_UNIT_LANES, terms + u * CELLS_UNIT_LANES);
        for (int s = together; s != CELLS_LOOP_SUM_COUNT; s++)
            to[s] = cells_loop_combine(s, to[s], cells_loop_fold(s, sums->own[s]));
        if (w->flags)
            w->flags[particle / CELLS_LOOP_BLOCK_SLOTS] = 1;
    } else {
        cells_real own[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
        CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
            own[s] = cells_loop_fold(s, sums->own[s]);
        cells_loop_deliver(w->job, particle, own, 1);
    }
    if (totals && particle < plan->owned)
        CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT) {
            const double sum = (double)cells_lanes_sum(sums->totals[t]);
            w->totals[t] += sum;
            cells_loop_add_share(plan, particle, t, sum);
        }
}

/* Totals that are not copied back are never computed. */
CELLS_HOST_INLINE void cells_loop_copy_sums(cells_loop_sums *to, const cells_loop_sums *from,
                                            bool totals)
{
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        to->own[s] = from->own[s];
    CELLS_FOR_EACH (t, totals * CELLS_LOOP_TOTAL_COUNT)
        to->totals[t] = from->totals[t];
}
