/* The search. A warp takes a tile of 32 consecutive rows, one for each lane. It streams the runs
 * around them through a filter against their bounding box into shared memory, tests those
 * candidates a chunk at a time, and keeps the hits as bits. Once the tiles before it have entered
 * their sizes in the ledger, it turns the bits into entries. */
#include "kernels/common/sort_rows.h"
#include "kernels/cuda/search/ledger.cuh"
#include "kernels/cuda/search/runs.cuh"
#include "kernels/cuda/search/tests.cuh"
#include "kernels/cuda/search/write.cuh"

#include <type_traits>

namespace search
{

enum steps {
    COUNT = 1,
    WRITE = 2
};

/* The rare paths stay out of line, so that they cost the usual one no registers. */
static __device__ __noinline__ uint32_t refine(const cells_search_job &job, float slack, int32_t k,
                                               float4 centre, const float4 *staged,
                                               const int32_t *found, uint32_t bits)
{
    uint32_t refused = 0;
    while (bits) {
        const int s = pop_bit(bits);
        const float4 c = staged[s];
        const float seen[3] = {c.x - centre.x, c.y - centre.y, c.z - centre.z};
        const float reach = cells_reach(&job.grid, centre.w, job.grid.levels ? c.w : 0);
        refused |= cells_refine(&job, slack, k, found[s], seen, reach) ? 0 : 1U << s;
    }
    return refused;
}

static __device__ __noinline__ void write_details(const cells_search_job &job, int32_t k, float4 at,
                                                  const float4 *staged, const int32_t *found,
                                                  uint32_t bits, int64_t slot)
{
    const cells_centre centre = cells_centre_of(&job.subjects, k);
    for (; bits; slot += job.rows.stride) {
        const int s = pop_bit(bits);
        const float seen[3] = {staged[s].x - at.x, staged[s].y - at.y, staged[s].z - at.z};
        cells_write_details(&job, &centre, found[s], seen, slot);
    }
}

template <bool RADII>
struct tile_search {
    using test = std::conditional_t<RADII, radii_test, cutoff_test>;

    const cells_search_job &job;
    const int capacity;
    warp_memory &memory;
    int32_t *const found;
    const int32_t begin, end; /* of the tile, among the job's points */
    row own;

    bool writing = false; /* the offsets are known */
    bool spilled = false; /* the hit words no longer hold all hits */
    int32_t tested = 0;   /* candidates whose indices are in `found` */
    int32_t waiting = 0;  /* those after them, which are staged too */
    uint32_t candidates = 0;

    __device__ tile_search(const cells_search_job &the_job, int the_capacity, char *shared,
                           int32_t tile)
        : job(the_job), capacity(the_capacity), memory(*reinterpret_cast<warp_memory *>(shared)),
          found(reinterpret_cast<int32_t *>(&memory + 1)), begin(tile * CELLS_TILE),
          end(min(begin + CELLS_TILE, static_cast<int32_t>(job.count)))
    {
        const int32_t t = min(begin + lane_number(), end - 1);
        own = {cells_load_point(job.points, t), RADII ? job.radii[t] : 0};
        own.words = reinterpret_cast<hit_word *>(found + capacity) + lane_number();
    }

    __device__ bool has_row() const
    {
        return begin + lane_number() < end;
    }

    __device__ cells_group group_from(int32_t first) const
    {
        const int32_t t = begin + lane_number();
        cells_point leader = {};
        for (int a = 0; a < 3; a++)
            leader.at[a] = __shfl_sync(ALL_LANES, own.point.at[a], first - begin);
        const float radius = RADII ? __shfl_sync(ALL_LANES, own.radius, first - begin) : 0;
        const bool joins = cells_joins(&leader, &own.point, cells_group_width(&job, radius));
        cells_group group;
        group.begin = first;
        group.end = __reduce_min_sync(ALL_LANES, t > first && !joins ? min(t, end) : end);
        const bool member = t >= first && t < group.end;
        for (int a = 0; a < 3; a++) {
            const int32_t at = member ? own.point.at[a] : leader.at[a];
            group.vicinity.low[a] = __reduce_min_sync(ALL_LANES, at);
            group.vicinity.high[a] = __reduce_max_sync(ALL_LANES, at);
        }
        const int32_t bits = member ? __float_as_int(own.radius) : 0;
        group.vicinity.radius = RADII ? __int_as_float(__reduce_max_sync(ALL_LANES, bits)) : 0;
        cells_close_group(&job.grid, &group);
        return group;
    }

    __device__ static float4 relative(const cells_point &point, const int32_t move[3], float radius)
    {
        const float x = static_cast<float>(point.at[0] + move[0]);
        const float y = static_cast<float>(point.at[1] + move[1]);
        const float z = static_cast<float>(point.at[2] + move[2]);
        return {x, y, z, RADII ? radius : x * x + y * y + z * z};
    }

    __device__ void append(bool keep, float4 candidate, int32_t index)
    {
        const unsigned kept = __ballot_sync(ALL_LANES, keep);
        const int slot = waiting + __popc(kept & ((1U << lane_number()) - 1));
        if (keep) {
            memory.staged[slot] = candidate;
            found[tested + slot] = index;
        }
        waiting += __popc(kept);
    }

    /* Stages the next points of a run that are in reach of the group's box. */
    __device__ void stage(const cells_group &group, cells_run &run)
    {
        const cells_grid &grid = job.grid;
        const int32_t first = run.begin + lane_number();
        cells_point points[LOADS];
        float radii[LOADS];
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const int32_t t = min(first + 32 * l, run.end - 1);
            points[l] = cells_load_point(grid.points, t);
            radii[l] = RADII ? grid.radii[t] : 0;
        }
        const int32_t move[3] = {run.offset[0] - group.middle[0], run.offset[1] - group.middle[1],
                                 run.offset[2] - group.middle[2]};
        const uint32_t staged_first = job.of_grid && !run.side ? group.end - group.begin : 0;
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            if (l > 0 && run.begin + 32 * l >= run.end)
                break;
            const int32_t t = first + 32 * l;
            const float4 c = relative(points[l], move, radii[l]);
            const float reach = RADII ? cells_reach(&grid, group.vicinity.radius, c.w) : grid.base;
            const float outer = reach + cells_margin(&grid, group.slack, reach);
            const float x = fmaxf(fabsf(c.x) - group.half[0], 0);
            const float y = fmaxf(fabsf(c.y) - group.half[1], 0);
            const float z = fmaxf(fabsf(c.z) - group.half[2], 0);
            append((x * x + y * y + z * z < outer * outer) & (t < run.end) &
                       (static_cast<uint32_t>(t - group.begin) >= staged_first),
                   c, points[l].index);
        }
        run.begin += 32 * LOADS;
    }

    /* Empties `found` and the hit words, into the rows if their offsets are known. */
    __device__ void spill()
    {
        __syncwarp();
        if (writing)
            write_hits(job.rows, own, found, false);
        const int32_t low = found[tested + min(lane_number(), waiting - 1)];
        const int32_t high = found[tested + min(lane_number() + 32, waiting - 1)];
        __syncwarp();
        found[lane_number()] = low, found[lane_number() + 32] = high;
        __syncwarp();
        own.next_word = own.words;
        tested = 0;
        spilled = true;
    }

    /* Keeps the hits among 32 candidates, of which the row may list those in `allowed`. */
    __device__ void keep_hits(const cells_group &group, float4 centre, const float4 *staged,
                              uint32_t near, uint32_t unsure, uint32_t allowed)
    {
        uint32_t hits = (near | unsure) & allowed;
        const uint32_t review = job.check_each ? hits : hits & unsure;
        if (review)
            hits ^=
                refine(job, group.slack, own.point.index, centre, staged, found + tested, review);
        if (hits) {
            *own.next_word = {hits, tested};
            own.next_word += 32;
        }
        if (writing && hits && cells_has_details(&job.rows)) {
            write_details(job, own.point.index, centre, staged, found + tested, hits,
                          own.offset + int64_t{own.count} * job.rows.stride);
            own.written += __popc(hits);
        }
        own.count += __popc(hits);
        tested += 32;
    }

    __device__ void search_group(const cells_group &group)
    {
        const int lane = lane_number(), place = begin + lane - group.begin;
        const bool member = place >= 0 && begin + lane < group.end;
        const int32_t move[3] = {-group.middle[0], -group.middle[1], -group.middle[2]};
        const float4 as_staged = relative(own.point, move, own.radius);
        const float4 centre = {as_staged.x, as_staged.y, as_staged.z, own.radius};
        const test tester(job.grid, group, {centre.x, centre.y, centre.z}, own.radius, memory);

        /* The group's own points come first. A row leaves itself out; in a half list, also those
         * before it. */
        const uint32_t anything = member ? ~0U : 0, self = 1U << (place & 31);
        uint32_t allowed =
            !job.of_grid ? anything : anything & (job.grid.half ? 0U - 2 * self : ~self);
        bool fresh = job.of_grid, more = true;
        warp_walk<RADII> walk;
        while (more) {
            if (tested + waiting + 32 * (LOADS + fresh) > capacity)
                spill();
            if (fresh)
                append(member, as_staged, own.point.index);
            fresh = false;
            more = walk.run.begin < walk.run.end ||
                   (candidates <= CELLS_LONGEST_ROW && walk.next(job, group));
            if (more) {
                stage(group, walk.run);
            } else if (waiting) {
                for (int s = waiting + lane; s < CHUNK; s += 32)
                    memory.staged[s] = test::nowhere();
                waiting = CHUNK;
            }
            if (waiting < CHUNK)
                continue;
            __syncwarp();
            const float4 *chunk = memory.staged;
            for (; waiting >= CHUNK; waiting -= CHUNK, chunk += CHUNK, candidates += CHUNK) {
                const verdicts v = tester(job.grid, chunk, memory);
                keep_hits(group, centre, chunk, v.near[0], v.unsure[0], allowed);
                keep_hits(group, centre, chunk + 32, v.near[1], v.unsure[1], allowed = anything);
            }
            __syncwarp();
            for (int s = lane; s < waiting; s += 32)
                memory.staged[s] = chunk[s];
            __syncwarp();
        }
    }

    __device__ void search_all()
    {
        own.count = 0;
        own.next_word = own.words;
        spilled = false;
        tested = candidates = 0;
        for (int32_t first = begin; first < end;) {
            const cells_group group = group_from(first);
            search_group(group);
            first = group.end;
        }
    }

    /* The slots that the tile takes, and how many of them come before the lane's first. */
    __device__ int64_t lay_out(int64_t &before) const
    {
        before = lane_number();
        if (job.rows.stride > 1)
            return int64_t{__reduce_max_sync(ALL_LANES, own.count)} * CELLS_TILE;
        int64_t through = own.count;
        for (int step = 1; step < 32; step *= 2) {
            const int64_t earlier = __shfl_up_sync(ALL_LANES, through, step);
            through += lane_number() >= step ? earlier : 0;
        }
        before = through - own.count;
        return __shfl_sync(ALL_LANES, through, 31);
    }

    __device__ void tally_counts(uint64_t longest_so_far) const
    {
        using word = unsigned long long;
        cells_tally *tally = job.tally;
        const word entries = ledger::sum_over_lanes(own.count);
        const word longest =
            candidates > CELLS_LONGEST_ROW ? candidates : __reduce_max_sync(ALL_LANES, own.count);
        if (has_row())
            job.rows.counts[own.point.index] = own.count;
        if (lane_number() > 0)
            return;
        atomicAdd(reinterpret_cast<word *>(&tally->entries), entries);
        if (longest > longest_so_far)
            atomicMax(reinterpret_cast<word *>(&tally->longest), longest);
        /* A sample, since all atomics on the tally queue up at one place. */
        if (begin / CELLS_TILE % 7 == 0) {
            atomicAdd(reinterpret_cast<word *>(&tally->candidates), word{7} * candidates);
            atomicMax(reinterpret_cast<word *>(&tally->most_candidates), word{candidates});
        }
    }
};

template <bool RADII>
__global__ void __launch_bounds__(32 * WARPS, LEAST_BLOCKS)
    search_tiles(const __grid_constant__ cells_search_job job, const __grid_constant__ ledger sizes,
                 int capacity, int steps)
{
    extern __shared__ __align__(16) char shared[];
    const int32_t warp = __shfl_sync(ALL_LANES, threadIdx.x / 32, 0),
                  tile = blockIdx.x * WARPS + warp;
    if (int64_t{tile} * CELLS_TILE >= job.count)
        return;
    await_previous_kernel();
    const volatile cells_tally *tally = job.tally;
    const uint64_t entries_so_far = tally->entries, longest_so_far = tally->longest;
    const bool halted = tally->halted;
    tile_search<RADII> s(job, capacity, shared + warp * bytes_per_warp(capacity), tile);
    if (halted)
        return;
    const bool hopeless = __any_sync(ALL_LANES, entries_so_far > job.most_entries ||
                                                    longest_so_far > CELLS_LONGEST_ROW);

    /* One loop, so that the search is compiled once. Its second round is the exception. */
    for (bool searching = steps & COUNT && !hopeless;; searching = s.writing = true) {
        if (searching)
            s.search_all();
        if (s.writing)
            break;
        if (!(steps & COUNT) && s.has_row())
            s.own.count = job.rows.counts[s.own.point.index];
        int64_t before;
        const int64_t size = s.lay_out(before);
        if (steps & COUNT && job.rows.offsets && lane_number() == 0)
            sizes.enter(tile, size);
        if (steps & COUNT)
            s.tally_counts(longest_so_far);
        if (!(steps & WRITE))
            return;
        const int64_t start = sizes.sum_before(tile);
        if (s.end == job.count && lane_number() == 0)
            job.tally->slots = start + size;
        s.own.offset = start + before;
        if (s.has_row())
            job.rows.offsets[s.own.point.index] = s.own.offset;
        if (hopeless || size == 0 || start + size > job.rows.room)
            return;
        if (searching && !s.spilled && !cells_has_details(&job.rows))
            break;
    }
    __syncwarp();
    write_hits(job.rows, s.own, s.found, !s.spilled);
}

/* Room for all but the rare tile, whose second search costs less than the occupancy would. */
static int capacity_for(const cells_search_job *job)
{
    const uint64_t usual = job->mean_candidates + job->mean_candidates / 4;
    const uint64_t wanted =
        (usual < job->most_candidates ? usual : job->most_candidates) + 32 * LOADS;
    const uint64_t rounded = wanted / CHUNK * CHUNK;
    if (!job->rows.offsets || cells_has_details(&job->rows) || rounded < LEAST_CAPACITY)
        return LEAST_CAPACITY;
    return rounded < MOST_CAPACITY ? static_cast<int>(rounded) : MOST_CAPACITY;
}

static cells_status launch_steps(cells_context *ctx, const cells_search_job *job, int capacity,
                                 int steps)
{
    const int64_t tiles = blocks_for(job->count, CELLS_TILE);
    return launch(ctx, "search", job->grid.levels ? search_tiles<true> : search_tiles<false>,
                  {blocks_for(tiles, WARPS), 32 * WARPS, WARPS * bytes_per_warp(capacity)}, *job,
                  ledger(job->ledger, tiles), capacity, steps);
}

constexpr int CONCLUDING_THREADS = 256;

static __global__ void conclude(const __grid_constant__ cells_conclude_job job)
{
    await_previous_kernel();
    const bool failed = cells_has_failed(&job);
    __syncthreads();
    if (threadIdx.x == 0)
        cells_hand_in_tally(&job, failed);
    for (int64_t k = threadIdx.x; failed && k < job.count; k += CONCLUDING_THREADS)
        cells_empty_row(&job.rows, k);
}

} // namespace search

cells_status cells_cuda_search(cells_context *ctx, const cells_search_job *job)
{
    using namespace search;
    const int capacity = capacity_for(job);
    if (job->rows.offsets && job->most_candidates <= IRREGULAR * job->mean_candidates)
        return launch_steps(ctx, job, capacity, COUNT | WRITE);
    TRY(launch_steps(ctx, job, LEAST_CAPACITY, COUNT));
    return job->rows.offsets ? launch_steps(ctx, job, capacity, WRITE) : CELLS_OK;
}

cells_status cells_cuda_conclude(cells_context *ctx, const cells_conclude_job *job)
{
    return launch(ctx, "conclude", search::conclude, {1, search::CONCLUDING_THREADS}, *job);
}

CELLS_CUDA_FOR_EACH(sort_rows, cells_sort_rows_job)
