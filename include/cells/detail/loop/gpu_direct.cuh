/* This is the GPU's fast walk along a row, for full interleaved rows with one cutoff and no stored
 * shifts. It takes a batch of entries at a time, so that one branch each serves what is rare: a
 * pair across a face of the box, and a pair too near its cutoff for the loop's own arithmetic. The
 * exact test of such a pair waits until the walk is over, since it needs many registers. */

/* Reads an entry of a column whose stride fits 32 bits, which saves half of the instructions. */
static __device__ __forceinline__ const void *cells_loop_near_entry(const cells_loop_column *column,
                                                                    int32_t i)
{
    return column->data + (uint64_t)(uint32_t)i * (uint32_t)column->stride;
}

/* A `padded` position is followed by a fourth real, so that it takes fewer loads. */
static __device__ __forceinline__ void cells_loop_fetch_directly(const cells_loop_plan *plan,
                                                                 bool padded, int32_t i,
                                                                 cells_loop_side *side)
{
    cells_real *x = side->record;
    side->index[0] = i;
    if (padded && sizeof(cells_real) == sizeof(float)) {
        const float4 all = __ldg((const float4 *)plan->positions[0].data + i);
        x[0] = all.x, x[1] = all.y, x[2] = all.z;
    } else if (padded) {
        const double *at = (const double *)plan->positions[0].data + 4 * (int64_t)i;
        const double2 front = __ldg((const double2 *)at);
        x[0] = (cells_real)front.x, x[1] = (cells_real)front.y, x[2] = (cells_real)__ldg(at + 2);
    } else {
        CELLS_FOR_EACH (c, 3)
            x[c] = __ldg((const cells_real *)cells_loop_near_entry(&plan->positions[c], i));
    }
    CELLS_FOR_EACH (f, CELLS_LOOP_FIELD_COUNT) {
        const void *at = cells_loop_near_entry(&plan->fields[f], i);
        x[3 + f] = plan->fields[f].is_integer ? (cells_real) * (const int32_t *)at
                                              : *(const cells_real *)at;
    }
}

/* Turns a displacement into that of the nearest image, and returns the error that this can add. */
static __device__ __forceinline__ cells_real cells_loop_wrap(const cells_loop_job *job,
                                                             bool upright, cells_loop_geometry *g)
{
    /* Adding this and taking it away again rounds to a whole number, faster than rint does. */
    const cells_real rounder = sizeof(cells_real) == sizeof(float) ? 0x1.8p23 : 0x1.8p52;
    cells_real *d = g->d, periods[3], error = 0;
    CELLS_FOR_EACH (a, 3) {
        const cells_real *normal = job->normals[a];
        const cells_real spanned =
            upright ? d[a] * normal[a] : d[0] * normal[0] + d[1] * normal[1] + d[2] * normal[2];
        periods[a] = (spanned + rounder) - rounder;
        error += fabs(periods[a]) * job->shift_errors[a];
    }
    CELLS_FOR_EACH (a, 3)
        CELLS_FOR_EACH (c, 3)
            if (!upright || c == a)
                d[c] -= periods[a] * job->vectors[a][c];
    g->r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
    return error;
}

/* Finds the geometry of a batch. Returns the largest error of an r2 near the cutoff. */
static __device__ __forceinline__ cells_real cells_loop_separate_batch(
    const cells_loop_job *job, const cells_loop_launch *launch, const cells_loop_side *i,
    const cells_loop_side *j, cells_loop_geometry *g)
{
    cells_real farthest = 0, error = 0;
    CELLS_FOR_EACH (b, CELLS_LOOP_BATCH) {
        cells_loop_separate(job, true, i, &j[b], NULL, &g[b]);
        farthest = b == 0 ? g[b].r2 : fmax(farthest, g[b].r2);
    }
    const cells_real band = job->cutoff * job->cutoff * job->tolerance + job->tiny;
    if (!(farthest > job->unshifted))
        return band;
    if (launch->upright)
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
            error = fmax(error, cells_loop_wrap(job, true, &g[b]));
    else
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
            error = fmax(error, cells_loop_wrap(job, false, &g[b]));
    return band + error * (job->cutoff + job->cutoff + error);
}

/* Visits the entries from `*entries` on, while any are `*left`, and moves both on. It passes over
 * the uncertain pairs of one batch, and stops before a second such batch. Returns 0, or a bit for
 * each of those pairs, and then sets `*skipped` to the entries that were left at their batch. */
static __device__ __forceinline__ unsigned
cells_loop_walk_surely(const cells_loop_job *job, const cells_loop_launch *launch, bool padded,
                       const cells_loop_side *i, const int32_t **entries, int32_t *left,
                       int32_t *skipped, cells_loop_sums *sums)
{
    const int32_t leap = CELLS_LOOP_BATCH * (int)blockDim.y;
    const cells_real squared = job->cutoff * job->cutoff;
    unsigned uncertain = 0;
    int32_t next[CELLS_LOOP_BATCH];
    CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
        next[b] = b < *left ? __ldcs(*entries + 32 * b) : i->index[0];
    do {
        cells_loop_side j[CELLS_LOOP_BATCH];
        const int32_t *following = *entries + 32 * leap;
        asm("" : "+l"(following)); /* The compiler would keep three pointers, at twice the cost. */
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH) {
            cells_loop_fetch_directly(&job->plan, padded, next[b], &j[b]);
            j[b].entry[0] = *entries + 32 * b - job->plan.rows.neighbours;
            if (b < *left - leap)
                next[b] = __ldcs(following + 32 * b);
        }
        cells_loop_geometry g[CELLS_LOOP_BATCH];
        const cells_real band = cells_loop_separate_batch(job, launch, i, j, g);
        cells_real excess[CELLS_LOOP_BATCH], from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
        bool any_uncertain = false;
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH) {
            excess[b] = g[b].r2 - squared;
            any_uncertain |= fabs(excess[b]) <= band;
        }
        if (CELLS_RARELY(any_uncertain)) {
            if (uncertain)
                break;
            CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
                uncertain |= (unsigned)(b < *left && fabs(excess[b]) <= band) << b;
            *skipped = *left;
        }
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
            if (excess[b] < -band && b < *left)
                cells_loop_evaluate(job, i, &j[b], &g[b], sums, from_j);
        *left -= leap, *entries = following;
    } while (*left > 0);
    return uncertain;
}

/* Visits this thread's part of a row. */
static __device__ __forceinline__ void cells_loop_walk_directly(const cells_loop_job *job,
                                                                const cells_loop_launch *launch,
                                                                int32_t row, cells_loop_side *i,
                                                                cells_loop_sums *sums)
{
    const cells_loop_plan *plan = &job->plan;
    const int32_t first = CELLS_LOOP_BATCH * (int)threadIdx.y;
    const int32_t *entries = plan->rows.neighbours + plan->rows.offsets[row] + 32 * first;
    for (int32_t left = plan->rows.counts[row] - first, skipped = 0; left > 0;) {
        unsigned uncertain =
            launch->padded
                ? cells_loop_walk_surely(job, launch, true, i, &entries, &left, &skipped, sums)
                : cells_loop_walk_surely(job, launch, false, i, &entries, &left, &skipped, sums);
#pragma unroll 1
        for (; uncertain; uncertain &= uncertain - 1) {
            const int32_t *entry =
                entries + 32 * ((int64_t)left - skipped + __ffs((int)uncertain) - 1);
            if (!cells_loop_exact_test(plan, sizeof(cells_real), i->index[0], *entry, NULL))
                continue;
            cells_loop_side j;
            cells_loop_geometry g;
            cells_real from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
            cells_loop_fetch_directly(plan, false, *entry, &j);
            j.entry[0] = entry - plan->rows.neighbours;
            cells_loop_separate(job, true, i, &j, NULL, &g);
            if (g.r2 > job->unshifted)
                cells_loop_wrap(job, false, &g);
            cells_loop_evaluate(job, i, &j, &g, sums, from_j);
        }
    }
}
