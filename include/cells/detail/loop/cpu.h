/* A run on the CPU has three phases, which the threads share. They pack the particles into records,
 * visit the rows a chunk at a time, and with a half list collect each other's sums. */
#include <fenv.h>
#ifdef _OPENMP
#include <omp.h>
#endif

/* Padded positions are the records already, if any field is their fourth real. */
CELLS_HOST_INLINE bool cells_loop_has_records(const cells_loop_plan *plan)
{
    const cells_loop_column *x = plan->positions, *field = plan->fields;
    const size_t size = sizeof(cells_real);
    const bool is_fourth = !field->is_integer && field->stride == x->stride &&
                           (uintptr_t)field->data == (uintptr_t)x->data + 3 * size;
    return cells_loop_is_plain(plan) && cells_loop_has_padded_positions(plan, size) &&
           CELLS_LOOP_FIELD_COUNT == (is_fourth ? 1 : 0);
}

CELLS_HOST_INLINE void cells_loop_pack(const cells_loop_plan *plan, bool plain, int64_t block)
{
    const int width = CELLS_LOOP_PADDED(CELLS_LOOP_RECORD(plain));
    const int64_t begin = block * CELLS_LOOP_BLOCK_SLOTS, left = plan->particles - begin;
    const int64_t end = begin + (left < CELLS_LOOP_BLOCK_SLOTS ? left : +CELLS_LOOP_BLOCK_SLOTS);
    for (int64_t i = begin; i < end; i++)
        cells_loop_read_record(plan, (int32_t)i, plain, 0, (cells_real *)plan->records + i * width,
                               1);
}

CELLS_HOST_INLINE void cells_loop_visit_range(cells_loop_worker *w, bool plain, bool totals,
                                              int64_t begin, int64_t end)
{
    if (w->job->plan.clusters.count == 0)
        cells_loop_visit_rows(w, plain, totals, begin, end);
    else
        for (int64_t t = begin; t < end; t += CELLS_CLUSTER_ROWS)
            cells_loop_visit_cluster(w, plain, totals, t / CELLS_CLUSTER_ROWS);
}

CELLS_OUT_OF_LINE CELLS_WIDEST_VECTORS void cells_loop_visit_chunk(cells_loop_worker *w,
                                                                   int64_t chunk)
{
    const cells_loop_plan *plan = &w->job->plan;
    const int64_t begin = chunk * CELLS_LOOP_CHUNK_ROWS, left = plan->rows.count - begin;
    const int64_t end = begin + (left < CELLS_LOOP_CHUNK_ROWS ? left : +CELLS_LOOP_CHUNK_ROWS);
    cells_loop_worker own = *w; /* No store can seem to change this copy. */
    CELLS_ROLLED
    for (int l = 0; l < CELLS_LANES; l++) {
        const int32_t row = plan->rows.order[begin + l < end ? begin + l : begin];
        own.spare[l] = plan->active ? plan->active[row] : row;
    }
    CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
        own.totals[t] = 0;
    if (!cells_loop_is_plain(plan))
        cells_loop_visit_range(&own, false, true, begin, end);
    else if (CELLS_LOOP_TOTAL_COUNT != 0 && cells_loop_needs_totals(plan))
        cells_loop_visit_range(&own, true, true, begin, end);
    else
        cells_loop_visit_range(&own, true, false, begin, end);
    if (plan->totals)
        CELLS_FOR_EACH (t, CELLS_LOOP_TOTAL_COUNT)
            plan->partial_totals[chunk * CELLS_LOOP_TOTAL_COUNT + t] = own.totals[t];
}

/* Hands on the sums that the threads have for one block, in the threads' order, and zeroes them. */
static inline void cells_loop_collect(const cells_loop_job *job, int threads, int64_t block)
{
    const cells_loop_plan *plan = &job->plan;
    const int width = CELLS_LOOP_SUM_WIDTH;
    const int64_t begin = block * CELLS_LOOP_BLOCK_SLOTS, left = plan->particles - begin;
    const int count = left < CELLS_LOOP_BLOCK_SLOTS ? (int)left : +CELLS_LOOP_BLOCK_SLOTS;
    bool side_by_side = true;
    CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
        side_by_side &= plan->outputs[s].stride == plan->outputs[0].stride &&
                        (uintptr_t)plan->outputs[s].data - (uintptr_t)plan->outputs[0].data ==
                            (size_t)s * sizeof(cells_real);
    for (int thread = 0; thread < threads; thread++) {
        char *memory = plan->thread_sums + (size_t)thread * plan->thread_bytes;
        char *flag = memory + plan->flag_offset + block;
        if (threads > 1 && !*flag)
            continue;
        cells_real *sums = (cells_real *)memory + begin * width;
        if (side_by_side) {
            const size_t stride = plan->outputs[0].stride;
            char *first = plan->outputs[0].data + (size_t)begin * stride;
            for (int k = 0; k < count; k++) {
                cells_real *to = (cells_real *)(first + (size_t)k * stride);
                cells_real joined[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
                CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
                    joined[s] = cells_loop_combine(s, to[s], sums[k * width + s]);
                CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
                    to[s] = joined[s];
            }
        } else {
            for (int k = 0; k < count; k++)
                cells_loop_deliver(job, (int32_t)(begin + k), sums + k * width, 1);
        }
        memset(sums, 0, (size_t)(CELLS_LOOP_BLOCK_SLOTS * width) * sizeof *sums);
        *flag = 0;
    }
}

/* Every thread runs this. Dummy pairs may divide by zero, so it masks floating-point traps. */
static inline void cells_loop_work(const cells_loop_job *job, int thread, int threads)
{
    const cells_loop_plan *plan = &job->plan;
    const int64_t blocks = plan->slots / CELLS_LOOP_BLOCK_SLOTS;
    const int64_t chunks = (plan->rows.count + CELLS_LOOP_CHUNK_ROWS - 1) / CELLS_LOOP_CHUNK_ROWS;
    fenv_t environment;
    feholdexcept(&environment);

    const bool packed = cells_loop_has_records(plan);
    CELLS_OPENMP(for schedule(static))
    for (int64_t block = 0; block < (packed || plan->follows_batch ? 0 : blocks); block++)
        if (cells_loop_is_plain(plan))
            cells_loop_pack(plan, true, block);
        else
            cells_loop_pack(plan, false, block);

    cells_loop_worker w;
    memset(&w, 0, sizeof w);
    w.job = job;
    w.records = (const cells_real *)(packed ? plan->positions[0].data : plan->records);
    if (plan->thread_sums) {
        char *memory = plan->thread_sums + (size_t)thread * plan->thread_bytes;
        w.sums = (cells_real *)memory;
        w.flags = threads > 1 ? memory + plan->flag_offset : NULL;
        /* A fixed share for each thread makes the rounding the same in every run. */
        CELLS_OPENMP(for schedule(static))
        for (int64_t chunk = 0; chunk < chunks; chunk++)
            cells_loop_visit_chunk(&w, chunk);
        CELLS_OPENMP(for schedule(static) nowait)
        for (int64_t block = 0; block < (plan->precedes_batch ? 0 : blocks); block++)
            cells_loop_collect(job, threads, block);
    } else {
        CELLS_OPENMP(for schedule(guided, 8) nowait)
        for (int64_t chunk = 0; chunk < chunks; chunk++)
            cells_loop_visit_chunk(&w, chunk);
    }
    fesetenv(&environment);
}

static inline void cells_loop_on_cpu(const cells_loop_job *job)
{
    const cells_loop_plan *plan = &job->plan;
#ifdef _OPENMP
#pragma omp parallel num_threads(plan->threads)
    cells_loop_work(job, omp_get_thread_num(), omp_get_num_threads());
#else
    cells_loop_work(job, 0, 1);
#endif
    for (int t = 0; t != CELLS_LOOP_TOTAL_COUNT && plan->totals; t++) {
        double total = 0;
        for (int64_t chunk = 0; chunk * CELLS_LOOP_CHUNK_ROWS < plan->rows.count; chunk++)
            total += plan->partial_totals[chunk * CELLS_LOOP_TOTAL_COUNT + t];
        plan->totals[t] += plan->half ? total : total / 2;
    }
}
