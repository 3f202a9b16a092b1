/* A run on the GPU. A thread takes a row, and a warp 32 rows that are interleaved, so that it reads
 * their next entries in one transaction. Where there are too few rows to fill the GPU, several
 * warps share them: `threadIdx.y` numbers these parts, and each takes every so many batches. */
#ifndef CELLS_DETAIL_LOOP_GPU_CUH
#define CELLS_DETAIL_LOOP_GPU_CUH

enum {
    CELLS_LOOP_THREADS = 256,
    CELLS_LOOP_BATCH = 4, /* So many indices are on their way while as many pairs are computed. */
    CELLS_LOOP_MOST_PARTS = 8,
    CELLS_LOOP_BUSY_THREADS = 1 << 17 /* A large GPU needs about so many to hide its latency. */
};

/* Returns a sum over the warp, in a fixed order. */
static __device__ __forceinline__ double cells_loop_warp_sum(double value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

static inline bool cells_loop_can_walk_directly(const cells_loop_plan *plan, int fields)
{
    size_t strides = plan->positions[0].stride;
    for (int f = 0; f < fields; f++)
        strides |= plan->fields[f].stride;
    return plan->rule == CELLS_WITHIN_CUTOFF && !plan->type_count && !plan->half &&
           plan->images != CELLS_LOOP_SHIFTS && plan->rows.stride == 32 && strides <= UINT32_MAX;
}

/* The host works these out for the direct form. */
typedef struct cells_loop_launch {
    bool padded, upright; /* The second says that each periodic vector lies along its own axis. */
} cells_loop_launch;

static inline cells_loop_launch cells_loop_describe_launch(const cells_loop_plan *plan, size_t size)
{
    cells_loop_launch launch = {cells_loop_has_padded_positions(plan, size), true};
    for (int a = 0; a < 3; a++)
        for (int c = 0; c < 3; c++)
            launch.upright &= c == a || (plan->box.vectors[a][c] == 0 && plan->normals[a][c] == 0);
    return launch;
}

#endif

#include <cells/detail/loop/gpu_direct.cuh>

/* The bits of reals that are not negative are ordered as the reals are, and above all others. */
static __device__ __forceinline__ void cells_loop_add_atomically(const cells_loop_plan *plan,
                                                                 int32_t i, int s, cells_real term)
{
    char *to = plan->outputs[s].data + (size_t)i * plan->outputs[s].stride;
    if (s + 1 <= CELLS_LOOP_ADDED_COUNT)
        atomicAdd((cells_real *)to, term);
    else if (sizeof term == sizeof(float))
        atomicMax((int *)to, __float_as_int(fmaxf((float)term, 0)));
    else
        atomicMax((long long *)to, __double_as_longlong(fmax((double)term, 0.0)));
}

/* Visits the pair of two fetched particles, if it is within the cutoff. `shift` is NULL unless the
 * plan has CELLS_LOOP_SHIFTS. */
static __device__ __forceinline__ void
cells_loop_visit_pair(const cells_loop_job *job, const cells_loop_side *i, const cells_loop_side *j,
                      const int32_t *shift, cells_loop_sums *sums)
{
    cells_real stored[3] = {0, 0, 0}, from_j[CELLS_LOOP_PADDED(CELLS_LOOP_SUM_COUNT)];
    if (shift)
        CELLS_FOR_EACH (a, 3)
            stored[a] = (cells_real)shift[a];
    cells_loop_geometry g;
    cells_loop_separate(job, false, i, j, stored, &g);
    bool within = g.surely;
    if (CELLS_RARELY(g.maybe && !g.surely))
        within =
            cells_loop_exact_test(&job->plan, sizeof(cells_real), i->index[0], j->index[0], shift);
    if (!within)
        return;
    cells_loop_evaluate(job, i, j, &g, sums, from_j);
    if (job->plan.half)
        CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
            cells_loop_add_atomically(&job->plan, j->index[0], s, -from_j[s]);
}

static __device__ __forceinline__ void cells_loop_fetch(const cells_loop_plan *plan, int32_t i,
                                                        cells_loop_side *side)
{
    side->index[0] = i;
    cells_loop_read_record(plan, i, false, 0, side->record, 1);
}

/* Visits this thread's part of a stored row. The entries are read once, so they are streamed, which
 * leaves the cache to the particles. Past the row's end, a batch repeats earlier particles. */
static __device__ __forceinline__ void cells_loop_walk_row(const cells_loop_job *job, int32_t row,
                                                           const cells_loop_side *i,
                                                           cells_loop_sums *sums)
{
    const cells_loop_plan *plan = &job->plan;
    const cells_rows *rows = &plan->rows;
    const int32_t stride = rows->stride, leap = CELLS_LOOP_BATCH * (int)blockDim.y;
    int32_t left = rows->counts[row] - CELLS_LOOP_BATCH * (int)threadIdx.y;
    const int32_t *entries =
        rows->neighbours + rows->offsets[row] + CELLS_LOOP_BATCH * (int)threadIdx.y * stride;
    int32_t next[CELLS_LOOP_BATCH];
    CELLS_FOR_EACH (b, CELLS_LOOP_BATCH)
        next[b] = b < left ? __ldcs(entries + b * stride) : i->index[0];
    for (; left > 0; left -= leap, entries += leap * stride) {
        cells_loop_side j[CELLS_LOOP_BATCH];
        const int32_t *following = entries + leap * stride;
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH) {
            cells_loop_fetch(plan, next[b], &j[b]);
            if (b < left - leap)
                next[b] = __ldcs(following + b * stride);
            j[b].entry[0] = entries + b * stride - rows->neighbours;
        }
        CELLS_FOR_EACH (b, CELLS_LOOP_BATCH) {
            const bool shifted = plan->images == CELLS_LOOP_SHIFTS;
            if (b < left)
                cells_loop_visit_pair(job, i, &j[b], shifted ? rows->shifts[j[b].entry[0]] : NULL,
                                      sums);
        }
    }
}

/* Visits this thread's part of row number t of cluster rows. Eight threads read each entry. */
static __device__ __forceinline__ void cells_loop_walk_cluster(const cells_loop_job *job, int64_t t,
                                                               const cells_loop_side *i,
                                                               cells_loop_sums *sums)
{
    const cells_clusters *clusters = &job->plan.clusters;
    const int64_t first = clusters->offsets[t / CELLS_CLUSTER_ROWS];
    const int64_t end = first + clusters->counts[t / CELLS_CLUSTER_ROWS];
    for (int64_t slot = first + threadIdx.y; slot < end; slot += blockDim.y) {
        const uint32_t entry = __ldg(clusters->entries + slot);
        if (!(cells_cluster_mask(entry) >> t % CELLS_CLUSTER_ROWS & 1))
            continue;
        cells_loop_side j;
        cells_loop_fetch(&job->plan, cells_cluster_neighbour(entry), &j);
        j.entry[0] = slot;
        cells_loop_visit_pair(job, i, &j, NULL, sums);
    }
}

/* Joins the parts' sums in part 0, in their order. All threads of the block call this. */
static __device__ __forceinline__ void cells_loop_join_parts(cells_loop_sums *sums)
{
    enum {
        WORDS = CELLS_LOOP_SUM_COUNT + CELLS_LOOP_TOTAL_COUNT,
        ROUND = 4 /* So many words pass at a time, which leaves the memory to the cache. */
    };
    extern __shared__ double cells_loop_shared[];
    cells_real *shared = (cells_real *)cells_loop_shared;
    CELLS_FOR_EACH (round, (WORDS + ROUND - 1) / ROUND) {
        CELLS_FOR_EACH (pass, 2) {
            if (round + pass > 0)
                __syncthreads();
            CELLS_FOR_EACH (k, WORDS - round * ROUND < ROUND ? WORDS - round * ROUND : ROUND) {
                const int s = round * ROUND + k, t = s - CELLS_LOOP_SUM_COUNT;
                cells_real &word = t < 0 ? sums->own[s] : sums->totals[t];
                cells_real *column = shared + k * CELLS_LOOP_THREADS + threadIdx.x;
                if (pass == 0)
                    column[threadIdx.y * blockDim.x] = word;
                for (unsigned part = 1; pass == 1 && threadIdx.y == 0 && part < blockDim.y; part++)
                    word = t < 0 ? cells_loop_combine(s, word, column[part * blockDim.x])
                                 : word + column[part * blockDim.x];
            }
        }
    }
}

/* Hands on the sums of row number t, whose particle is i, or -1 past the last row. Whole warps call
 * this. */
static __device__ __forceinline__ void cells_loop_end_row(const cells_loop_job *job, bool direct,
                                                          bool totals, int64_t t, int32_t i,
                                                          const cells_loop_sums *sums)
{
    const cells_loop_plan *plan = &job->plan;
    if (i >= 0 && !direct && plan->half) {
        CELLS_FOR_EACH (s, CELLS_LOOP_SUM_COUNT)
            cells_loop_add_atomically(plan, i, s, sums->own[s]);
    } else if (i >= 0) {
        cells_loop_deliver(job, i, sums->own, 1);
    }
    if (totals)
        CELLS_FOR_EACH (k, CELLS_LOOP_TOTAL_COUNT) {
            const bool owned = i >= 0 && i < plan->owned;
            const double total = cells_loop_warp_sum(owned ? sums->totals[k] : 0);
            if (owned)
                cells_loop_add_share(plan, i, k, sums->totals[k]);
            if (plan->totals && t < plan->rows.count && t % CELLS_LOOP_CHUNK_ROWS == 0)
                plan->partial_totals[t / CELLS_LOOP_CHUNK_ROWS * CELLS_LOOP_TOTAL_COUNT + k] =
                    total;
        }
}

template <bool direct, bool totals>
static __global__ void __launch_bounds__(CELLS_LOOP_THREADS)
    cells_loop_kernel(const __grid_constant__ cells_loop_job job,
                      const __grid_constant__ cells_loop_launch launch)
{
    const cells_loop_plan *plan = &job.plan;
    const int64_t t = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    cells_loop_side i;
    cells_loop_sums sums;
    cells_loop_clear(&sums);
    i.index[0] = -1;
    const int32_t row = t < plan->rows.count ? plan->rows.order[t] : -1;
    if (plan->rows.failed && *plan->rows.failed)
        return;
    if (row >= 0 && direct) {
        cells_loop_fetch_directly(plan, false, plan->active ? plan->active[row] : row, &i);
        cells_loop_walk_directly(&job, &launch, row, &i, &sums);
    } else if (row >= 0 && (!plan->marks || plan->marks[row])) {
        cells_loop_fetch(plan, plan->active ? plan->active[row] : row, &i);
        if (plan->clusters.count > 0)
            cells_loop_walk_cluster(&job, t, &i, &sums);
        else
            cells_loop_walk_row(&job, row, &i, &sums);
    }
    if (!totals) /* The compiler then drops their arithmetic. */
        CELLS_FOR_EACH (k, CELLS_LOOP_TOTAL_COUNT)
            sums.totals[k] = 0;
    if (blockDim.y > 1)
        cells_loop_join_parts(&sums);
    if (threadIdx.y == 0)
        cells_loop_end_row(&job, direct, totals, t, i.index[0], &sums);
}

/* Each block adds the partial sums of one total, in a fixed order. */
static __global__ void __launch_bounds__(1024)
    cells_loop_add_totals(const double *partial, int64_t chunks, double weight,
                          const int32_t *failed, double *totals)
{
    __shared__ double of_warps[32];
    if (failed && *failed)
        return;
    double total = 0;
    for (int64_t chunk = threadIdx.x; chunk < chunks; chunk += 1024)
        total += partial[chunk * gridDim.x + blockIdx.x];
    total = cells_loop_warp_sum(total);
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = total;
    __syncthreads();
    total = cells_loop_warp_sum(of_warps[threadIdx.x % 32]);
    if (threadIdx.x == 0)
        totals[blockIdx.x] += weight * total;
}

static inline cudaError_t cells_loop_on_gpu(const cells_loop_job *job)
{
    const cells_loop_plan *plan = &job->plan;
    const int64_t count = plan->rows.count;
    const cudaStream_t stream = (cudaStream_t)plan->stream;
    /* The order of a sorted row's sum must not depend on how many rows a rank has. */
    unsigned parts = 1;
    while (!plan->sorted && parts < CELLS_LOOP_MOST_PARTS &&
           2 * parts * count <= CELLS_LOOP_BUSY_THREADS)
        parts *= 2;
    const dim3 block(CELLS_LOOP_THREADS / parts, parts);
    const unsigned blocks = (unsigned)((count + block.x - 1) / block.x);
    const size_t shared = parts > 1 ? 4 * CELLS_LOOP_THREADS * sizeof(cells_real) : 0;
    const bool direct = cells_loop_can_walk_directly(plan, CELLS_LOOP_FIELD_COUNT);
    const auto kernel = !direct ? cells_loop_kernel<false, true>
                        : cells_loop_needs_totals(plan)
                            ? cells_loop_kernel<true, CELLS_LOOP_TOTAL_COUNT != 0>
                            : cells_loop_kernel<true, false>;
    kernel<<<blocks, block, shared, stream>>>(*job,
                                              cells_loop_describe_launch(plan, sizeof(cells_real)));
    if (plan->totals)
        cells_loop_add_totals<<<CELLS_LOOP_TOTAL_COUNT, 1024, 0, stream>>>(
            plan->partial_totals, (count + CELLS_LOOP_CHUNK_ROWS - 1) / CELLS_LOOP_CHUNK_ROWS,
            plan->half ? 1 : 0.5, plan->rows.failed, plan->totals);
    return cudaGetLastError();
}
