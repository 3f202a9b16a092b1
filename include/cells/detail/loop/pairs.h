/* This is the work on some pairs, one in each lane, wherever they come from. A source of pairs
 * fills in two sides, and calls cells_loop_separate. If `surely` and `maybe` then differ, it gives
 * those lanes to cells_loop_exact_test. It puts the pairs into arrays, runs the caller's functions
 * on those, and takes the results. */

typedef struct cells_loop_side {
    cells_lanes record[CELLS_LOOP_PADDED(CELLS_LOOP_RECORD(false))];
    int32_t index[CELLS_LANES];
    int64_t entry[CELLS_LANES]; /* Only that of j is read. */
} cells_loop_side;

typedef struct cells_loop_geometry {
    cells_lanes d[3], r2;
    cells_lanes dummy_r2;          /* A lane without a pair shows the caller's function this. */
    cells_lane_mask surely, maybe; /* These lanes are within the cutoff. */
} cells_loop_geometry;

/* Each lane has its own share of a row's sums and totals. */
typedef struct cells_loop_sums {
    cells_lanes own[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
    cells_lanes totals[CELLS_LOOP_PADDED(CELLS_LOOP_TOTAL_COUNT)];
} cells_loop_sums;

CELLS_LOOP_INLINE void cells_loop_clear(cells_loop_sums *sums)
{
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        sums->own[s] = cells_lanes_all(0);
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        sums->totals[t] = cells_lanes_all(0);
}

/* `own` and `other` are radii or types. */
CELLS_LOOP_INLINE cells_lanes cells_loop_cutoffs(const cells_loop_job *job, cells_lanes own,
                                                 cells_lanes other)
{
    const cells_loop_plan *plan = &job->plan;
    if (plan->type_count) {
        cells_real a[CELLS_LANES], b[CELLS_LANES], cutoffs[CELLS_LANES];
        memcpy(a, &own, sizeof a);
        memcpy(b, &other, sizeof b);
        for (int l = 0; l < CELLS_LANES; l++)
            cutoffs[l] =
                (cells_real)plan->type_cutoffs[(int32_t)a[l] * plan->type_count + (int32_t)b[l]];
        memcpy(&own, cutoffs, sizeof own);
        return own;
    }
    if (plan->rule == CELLS_WITHIN_CUTOFF)
        return cells_lanes_all(job->cutoff);
    if (plan->rule == CELLS_WITHIN_SUM_OF_RADII)
        return own + other;
    return plan->rule == CELLS_WITHIN_OWN_RADIUS ? own : cells_lanes_larger(own, other);
}

/* `stored` holds the entries' shifts, and is read only if the plan has CELLS_LOOP_SHIFTS. */
CELLS_LOOP_INLINE void cells_loop_separate(const cells_loop_job *job, bool plain,
                                           const cells_loop_side *i, const cells_loop_side *j,
                                           const cells_lanes stored[3], cells_loop_geometry *g)
{
    cells_lanes *d = g->d, error = cells_lanes_all(0);
    CELLS_FOR_EACH (c, 3)
        d[c] = j->record[c] - i->record[c];
    g->r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    const bool shifted =
        !plain && cells_lanes_bits_of(cells_lanes_less(cells_lanes_all(job->unshifted), g->r2));
    if (shifted) {
        cells_lanes shift[3];
        CELLS_FOR_EACH (a, 3)
            d[a] = cells_lanes_opaque(d[a]);
        CELLS_FOR_EACH (a, 3) {
            const cells_real *normal = job->normals[a];
            shift[a] =
                job->plan.images == CELLS_LOOP_SHIFTS
                    ? stored[a]
                    : -cells_lanes_round(d[0] * normal[0] + d[1] * normal[1] + d[2] * normal[2]);
            error += cells_lanes_larger(shift[a], -shift[a]) * job->shift_errors[a];
        }
        CELLS_FOR_EACH (c, 3)
            d[c] += shift[0] * job->vectors[0][c] + shift[1] * job->vectors[1][c] +
                    shift[2] * job->vectors[2][c];
        g->r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    }

    cells_lanes inner = cells_lanes_all(job->inner), outer = cells_lanes_all(job->outer);
    g->dummy_r2 = inner;
    if (!plain && (shifted || !job->one_cutoff)) {
        const cells_lanes cutoff =
            cells_loop_cutoffs(job, i->record[CELLS_LOOP_REACH], j->record[CELLS_LOOP_REACH]);
        const cells_lanes squared = cutoff * cutoff;
        const cells_lanes band =
            squared * job->tolerance + error * (cutoff + cutoff + error) + job->tiny;
        inner = squared - band;
        outer = squared + band;
        g->dummy_r2 = squared - squared * job->tolerance;
    }
    g->surely = cells_lanes_less(g->r2, inner);
    g->maybe = cells_lanes_at_most(g->r2, outer);
}

/* The compiler vectorises the caller's function as a loop over these arrays. It drops those that
 * are never read, and keeps a few vectors of the others in registers. */
typedef union cells_loop_array {
    cells_lanes vectors[CELLS_LOOP_PLACES];
    cells_real lanes[CELLS_LOOP_PLACES * CELLS_LANES];
} cells_loop_array;
typedef union cells_loop_indices {
    cells_lane_ints vectors[CELLS_LOOP_PLACES];
    int32_t lanes[CELLS_LOOP_PLACES * CELLS_LANES];
} cells_loop_indices;
typedef struct cells_loop_arrays {
    cells_loop_array *d, *r2, *fields[2], *sums[2], *totals, *parameters, *locals;
    cells_loop_indices *index[2];
    int64_t *entry;
} cells_loop_arrays;

/* This declares the arrays as `a`. Each is a variable of its own, so that it can be dropped. */
#define CELLS_LOOP_DECLARE_ARRAYS                                                                  \
    cells_loop_array all_d[3], all_r2;                                                             \
    cells_loop_array i_fields[CELLS_LOOP_PADDED(CELLS_LOOP_FIELD_COUNT)];                          \
    cells_loop_array j_fields[CELLS_LOOP_PADDED(CELLS_LOOP_FIELD_COUNT)];                          \
    cells_loop_array i_sums[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];                              \
    cells_loop_array j_sums[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];                              \
    cells_loop_array all_totals[CELLS_LOOP_PADDED(CELLS_LOOP_TOTAL_COUNT)];                        \
    cells_loop_array all_parameters[CELLS_LOOP_PADDED(CELLS_LOOP_PARAMETER_COUNT)];                \
    cells_loop_array all_locals[CELLS_LOOP_PADDED(CELLS_LOOP_LOCAL_COUNT)];                        \
    cells_loop_indices i_index, j_index;                                                           \
    int64_t all_entries[CELLS_LOOP_PLACES * CELLS_LANES];                                          \
    cells_loop_arrays a = {all_d,      &all_r2,        {i_fields, j_fields}, {i_sums, j_sums},     \
                           all_totals, all_parameters, all_locals,           {&i_index, &j_index}, \
                           all_entries}

/* Fills in what both of the caller's functions may read of the pair in one lane. */
CELLS_LOOP_INLINE void cells_loop_describe(const cells_loop_job *job, const cells_loop_arrays *a,
                                           int l, cells_loop_pair *p)
{
    CELLS_FOR_EACH (c, 3)
        p->d[c] = a->d[c].lanes[l];
    p->r2 = a->r2->lanes[l];
    p->i.index = a->index[0]->lanes[l];
    p->j.index = a->index[1]->lanes[l];
#ifdef CELLS_LOOP_ENTRY
    p->CELLS_LOOP_ENTRY = a->entry[l];
#endif
    p->constants = &job->constants;
    CELLS_FOR_EACH (f, CELLS_LOOP_FIELD_COUNT) {
        ((cells_real *)&p->i)[f] = a->fields[0][f].lanes[l];
        ((cells_real *)&p->j)[f] = a->fields[1][f].lanes[l];
    }
}

/* Runs any look-up function on the first vectors of the arrays, and fetches their parameters. */
CELLS_LOOP_INLINE void cells_loop_look_up(const cells_loop_job *job, cells_loop_arrays *a,
                                          int vectors)
{
#ifdef CELLS_LOOP_LOOKUP
    const cells_real *found[CELLS_LOOP_PLACES * CELLS_LANES];
    CELLS_INDEPENDENT
    for (int l = 0; l < vectors * CELLS_LANES; l++) {
        cells_loop_pair p;
        cells_loop_describe(job, a, l, &p);
        found[l] = CELLS_LOOP_LOOKUP(&p);
        CELLS_FOR_EACH (k, CELLS_LOOP_LOCAL_COUNT)
            a->locals[k].lanes[l] = ((cells_real *)&p)[CELLS_LOOP_FIRST_LOCAL + k];
    }
    CELLS_ROLLED
    for (int place = 0; place < vectors; place++) {
        cells_lanes parameters[CELLS_LOOP_PADDED(CELLS_LOOP_PARAMETER_COUNT)];
        cells_lanes_fetch(found + place * CELLS_LANES, CELLS_LOOP_PARAMETER_COUNT, parameters);
        CELLS_FOR_EACH (k, CELLS_LOOP_PARAMETER_COUNT)
            a->parameters[k].vectors[place] = parameters[k];
    }
#else
    (void)job, (void)a, (void)vectors;
#endif
}

/* Calls the function for one lane. Its sums start as -0, which the compiler may drop from any
 * addition. Those of j are negated, so that the two sides of a force become one value. */
CELLS_LOOP_INLINE void cells_loop_call(const cells_loop_job *job, cells_loop_arrays *a, int l)
{
    cells_loop_pair p;
    cells_real *const i = (cells_real *)&p.i, *const j = (cells_real *)&p.j;
    cells_loop_describe(job, a, l, &p);
    CELLS_FOR_EACH (k, CELLS_LOOP_PARAMETER_COUNT)
        ((cells_real *)&p)[CELLS_LOOP_FIRST_PARAMETER + k] = a->parameters[k].lanes[l];
    CELLS_FOR_EACH (k, CELLS_LOOP_LOCAL_COUNT)
        ((cells_real *)&p)[CELLS_LOOP_FIRST_LOCAL + k] = a->locals[k].lanes[l];
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        i[CELLS_LOOP_FIELD_COUNT + s] = j[CELLS_LOOP_FIELD_COUNT + s] = (cells_real)-0.0;
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        ((cells_real *)&p)[t] = (cells_real)-0.0;

    CELLS_LOOP(&p);

    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT) {
        a->sums[0][s].lanes[l] = i[CELLS_LOOP_FIELD_COUNT + s];
        a->sums[1][s].lanes[l] = -j[CELLS_LOOP_FIELD_COUNT + s];
    }
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        a->totals[t].lanes[l] = ((cells_real *)&p)[t];
}

/* Makes some pairs vector number `place` of the arrays. In a lane without a pair, `r2` is at or
 * just inside the cutoff. */
CELLS_LOOP_INLINE void cells_loop_put(cells_loop_arrays *a, size_t place, const cells_loop_side *i,
                                      const cells_loop_side *j, const cells_lanes d[3],
                                      cells_lanes r2)
{
    CELLS_FOR_EACH (c, 3)
        a->d[c].vectors[place] = d[c];
    a->r2->vectors[place] = r2;
    CELLS_FOR_EACH (f, CELLS_LOOP_FIELD_COUNT) {
        a->fields[0][f].vectors[place] = i->record[3 + f];
        a->fields[1][f].vectors[place] = j->record[3 + f];
    }
    cells_lane_ints own, other;
    memcpy(&own, i->index, sizeof own);
    memcpy(&other, j->index, sizeof other);
    a->index[0]->vectors[place] = own;
    a->index[1]->vectors[place] = other;
#ifdef CELLS_LOOP_ENTRY
    memcpy(a->entry + place * CELLS_LANES, j->entry, sizeof j->entry);
#endif
}

/* Sets the negated terms of j to -0, which the compiler may drop from any addition. */
CELLS_LOOP_INLINE void cells_loop_clear_terms(cells_lanes *from_j)
{
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        from_j[s] = cells_lanes_all((cells_real)-0.0);
}

/* Adds the results in a vector's lanes `within` to `sums`, and minus those for j to `from_j`. */
CELLS_LOOP_INLINE void cells_loop_take(const cells_loop_arrays *a, size_t place,
                                       cells_lane_mask within, cells_loop_sums *sums,
                                       cells_lanes *from_j)
{
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT) {
        const cells_lanes own = a->sums[0][s].vectors[place], other = a->sums[1][s].vectors[place];
        if (s + 1 <= CELLS_LOOP_ADDED_COUNT) {
            sums->own[s] = cells_lanes_add_where(within, sums->own[s], own);
            from_j[s] = cells_lanes_add_where(within, from_j[s], other);
        } else {
            sums->own[s] = cells_lanes_larger(sums->own[s], cells_lanes_keep(within, own));
            from_j[s] = -cells_lanes_larger(-from_j[s], cells_lanes_keep(within, -other));
        }
    }
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        sums->totals[t] =
            cells_lanes_add_where(within, sums->totals[t], a->totals[t].vectors[place]);
}

#ifdef __CUDACC__
/* Runs the function on a thread's pair. Adds to `sums`, and sets `from_j` to minus j's terms. */
CELLS_LOOP_INLINE void cells_loop_evaluate(const cells_loop_job *job, const cells_loop_side *i,
                                           const cells_loop_side *j, const cells_loop_geometry *g,
                                           cells_loop_sums *sums, cells_lanes *from_j)
{
    CELLS_LOOP_DECLARE_ARRAYS;
    cells_loop_put(&a, 0, i, j, g->d, g->r2);
    cells_loop_look_up(job, &a, 1);
    cells_loop_call(job, &a, 0);
    cells_loop_clear_terms(from_j);
    cells_loop_take(&a, 0, true, sums, from_j);
}
#endif
