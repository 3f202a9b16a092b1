/* Sorting finished rows by ID.
 *
 * A block takes a tile, and each lane one of its rows. Warp w holds entries 32w to 32w + 31 of
 * every row in registers, and sorts them with a sorting network. The warps then merge those runs in
 * a bitonic network, through shared memory.
 *
 * A key holds the entry's position in the row, and above it the low bits of its ID. Its top bit
 * marks the padding after the row's end. Where a
 * row's IDs differ in more bits than that, their lowest are dropped. Entries whose keys tie, and
 * rows that are too long for shared memory, are left to a heapsort with a thread for each row. */
#include "kernels/common/search.h"
#include "kernels/common/sort_rows.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/prefetch.cuh"
#include "kernels/cuda/device/warp.cuh"
#include "kernels/cuda/search/hints.cuh"
#include "kernels/cuda/search/steps.cuh"

#include <algorithm>

namespace cells_cuda::search
{
namespace
{

constexpr int RUN = 32, MOST_WARPS = 24;
/* A launch takes at least this many runs of each row, and all of them if they are no more. */
constexpr int FEW_RUNS = 4;
/* A few more blocks than this run at once on the largest GPUs. */
constexpr int PREFETCHED_TILES = 768;

/* A row's byte is one of these, or else how many bits were dropped from IDs which then tied. */
constexpr uint8_t SORTED = 255, UNSORTED = 254;

struct sort_plan {
    image_tags tags;
    int32_t fewest_runs; /* A tile with fewer runs is left to the launch before. */
    uint8_t *row_states;
    int64_t prefetched_slots; /* PREFETCHED_TILES take about so many. */
};

__device__ int bit_length(uint64_t word)
{
    return 64 - __clzll(static_cast<long long>(word));
}

__device__ __forceinline__ void order_two(uint32_t &low, uint32_t &high)
{
    const uint32_t least = min(low, high);
    high = max(low, high), low = least;
}

/* This is Batcher's odd-even merge sort, with 191 comparisons. */
__device__ __forceinline__ void sort_run(uint32_t keys[RUN])
{
#pragma unroll
    for (int sorted = 1; sorted < RUN; sorted *= 2)
#pragma unroll
        for (int gap = RUN / 2; gap > 0; gap /= 2)
#pragma unroll
            for (int k = 0; k < RUN; k++) {
                const bool is_lower = gap == sorted ? !(k & gap) : gap < sorted && k & gap;
                if (is_lower && k / (2 * sorted) == (k + gap) / (2 * sorted))
                    order_two(keys[k], keys[(k + gap) % RUN]);
            }
}

__device__ __forceinline__ void sort_bitonic_run(uint32_t keys[RUN])
{
#pragma unroll
    for (int gap = RUN / 2; gap > 0; gap /= 2)
#pragma unroll
        for (int k = 0; k < RUN; k++)
            if (!(k & gap))
                order_two(keys[k], keys[k | gap]);
}

/* Returns an entry's ID. Without IDs, `Id` is void. */
template <typename Id>
__device__ int64_t id_of(const cells_search_job &job, const image_tags &tags, uint32_t entry)
{
    const cells_field &ids = job.grid.particles.ids;
    const uint32_t j = tags.particle_of(entry);
    if constexpr (std::is_void_v<Id>)
        return j;
    else
        return __ldg(reinterpret_cast<const Id *>(static_cast<const char *>(ids.data) +
                                                  uint64_t{j} * static_cast<uint32_t>(ids.stride)));
}

/* In shared memory, entry k of a row is at [k][row]. Compressed rows are transposed on their way in
 * and out, for which an odd pitch keeps the banks apart. */
template <bool INTERLEAVED>
class tile_sort
{
  public:
    static constexpr int PITCH = INTERLEAVED ? 32 : 33;
    static constexpr int RUN_BYTES = 2 * RUN * PITCH * sizeof(uint32_t);

    __device__ tile_sort(const cells_search_job &the_job, int32_t the_count, int64_t the_offset,
                         int32_t the_runs)
        : job(the_job), lane(threadIdx.x % 32), warp(warp_number()), first(RUN * warp),
          count(the_count), offset(the_offset), tile_offset(__shfl_sync(ALL_LANES, offset, 0)),
          runs(the_runs), position_bits(bit_length(RUN * runs - 1))
    {
        extern __shared__ uint32_t shared[];
        entries = reinterpret_cast<uint32_t(*)[PITCH]>(shared);
        exchange = entries + RUN * runs;
    }

    /* Leaves the entries in shared memory, and for now also in the keys. The padding after a row's
     * end repeats its first entry. */
    __device__ void load_entries()
    {
        const uint32_t padding = count ? job.rows.neighbours[offset] : 0;
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            const int32_t *from = slot(n);
            keys[n] = has_slot(n) ? __ldcs(from) : padding;
        }
        if (!INTERLEAVED) {
#pragma unroll
            for (int n = 0; n < RUN; n++)
                entries[first + lane][n] = keys[n];
            __syncwarp();
#pragma unroll
            for (int n = 0; n < RUN; n++)
                keys[n] = n < count - first ? entries[first + n][lane] : padding;
        }
#pragma unroll
        for (int n = 0; n < RUN; n++)
            entries[first + n][lane] = keys[n];
        first_entry = padding;
    }

    /* Turns the entries into keys. Returns the bits in which their IDs differ from the row's first.
     */
    template <typename Id>
    __device__ uint64_t make_keys(const image_tags &tags)
    {
        const int64_t first_id = id_of<Id>(job, tags, first_entry);
        uint64_t differing = 0;
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            const int64_t id = id_of<Id>(job, tags, keys[n]);
            differing |= id ^ first_id;
            keys[n] = key_of(static_cast<uint32_t>(id), n);
        }
        return differing;
    }

    /* Returns the bits to drop from IDs that differ in these. */
    __device__ int bits_to_drop(uint64_t differing) const
    {
        return max(bit_length(differing) + position_bits - 31, 0);
    }

    /* Makes the keys again, without the lowest bits of the IDs. */
    __device__ void make_coarse_keys(const image_tags &tags, int dropped)
    {
#pragma unroll 4
        for (int n = 0; n < RUN; n++) {
            const int64_t id = cells_id_of(&job, tags.particle_of(entries[first + n][lane]));
            const uint64_t in_order = static_cast<uint64_t>(id) ^ 1ULL << 63;
            exchange[first + n][lane] = key_of(static_cast<uint32_t>(in_order >> dropped), n);
        }
#pragma unroll
        for (int n = 0; n < RUN; n++)
            keys[n] = exchange[first + n][lane];
    }

    /* Each merge first compares mirrored runs, so that all comparisons go the same way, and those
     * with a run past the last can be left out. */
    __device__ void sort_keys()
    {
        sort_run(keys);
        share_keys();
#pragma unroll 1
        for (int merged = 1; merged < runs; merged *= 2)
#pragma unroll 1
            for (int gap = merged; gap > 0; gap /= 2)
                merge_with(warp ^ (gap == merged ? 2 * gap - 1 : gap));
    }

    __device__ bool has_ties() const
    {
        uint32_t least_difference = first ? exchange[first - 1][lane] ^ keys[0] : ~0U;
#pragma unroll
        for (int n = 1; n < RUN; n++)
            least_difference = min(least_difference, keys[n - 1] ^ keys[n]);
        return least_difference >> position_bits == 0;
    }

    /* The other warps must be done with this warp's keys. */
    __device__ void store_entries()
    {
        const uint32_t positions = (1U << position_bits) - 1;
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            keys[n] = entries[keys[n] & positions][lane];
            if (!INTERLEAVED)
                exchange[first + n][lane] = keys[n];
        }
        __syncwarp();
        /* Interleaved rows get their padding too, since memory takes whole sectors faster. */
        const int32_t longest = warp_max(count);
#pragma unroll
        for (int n = 0; n < RUN; n++) {
            int32_t *to = slot(n);
            if (INTERLEAVED ? n < longest - first : has_slot(n))
                __stcs(to, static_cast<int32_t>(INTERLEAVED ? keys[n] : exchange[first + lane][n]));
        }
    }

  private:
    const cells_search_job &job;
    const int lane, warp, first;
    const int32_t count;
    const int64_t offset, tile_offset;
    const int32_t runs;
    const int position_bits;
    uint32_t (*entries)[PITCH], (*exchange)[PITCH];
    uint32_t keys[RUN], first_entry;

    /* Padding takes its position for an ID, so that it never ties. */
    __device__ uint32_t key_of(uint32_t id, int n) const
    {
        const uint32_t top_bit = 1U << (31 - position_bits), position = first + n;
        return (n < count - first ? id & (top_bit - 1) : top_bit + position) << position_bits |
               position;
    }

    /* In access n, the warp takes entry n of its run in every row, or else all its run of row n.
     * All lanes must call these two. */
    __device__ bool has_slot(int n) const
    {
        return INTERLEAVED ? n < count - first : first + lane < __shfl_sync(ALL_LANES, count, n);
    }

    __device__ int32_t *slot(int n) const
    {
        if (INTERLEAVED)
            return job.rows.neighbours + (offset + CELLS_TILE * first) + CELLS_TILE * n;
        return job.rows.neighbours + (tile_offset + first + lane) +
               __shfl_sync(ALL_LANES, static_cast<uint32_t>(offset - tile_offset), n);
    }

    __device__ void share_keys() const
    {
#pragma unroll
        for (int n = 0; n < RUN; n++)
            exchange[first + n][lane] = keys[n];
        __syncthreads();
    }

    /* The lower of two warps keeps the lower half of their keys, and the other the upper half. */
    __device__ void merge_with(int partner)
    {
        const bool takes_part = partner < runs;
        if (takes_part)
#pragma unroll
            for (int n = 0; n < RUN; n++) {
                const uint32_t other = exchange[RUN * partner + RUN - 1 - n][lane];
                keys[n] = warp < partner ? min(keys[n], other) : max(keys[n], other);
            }
        __syncthreads();
        if (takes_part)
            sort_bitonic_run(keys);
        share_keys();
    }
};

/* A block starts with a chain of four dependent loads. Tiles lie in memory in the order of their
 * blocks, so it prefetches for a later one. That assumes particles in about cell order. */
__device__ void prefetch_later_tile(const cells_search_job &job, const sort_plan &plan, int64_t t,
                                    int64_t first_slot)
{
    const int64_t later = t + CELLS_TILE * PREFETCHED_TILES;
    const int64_t slot = first_slot + plan.prefetched_slots + 32 * threadIdx.x;
    prefetch_to_l2_if(later < job.count, job.points + later);
    prefetch_to_l2_if(later < job.count, job.rows.counts + later);
    prefetch_to_l2_if(later < job.count, job.rows.offsets + later);
    prefetch_to_l2_if(slot < job.rows.capacity, job.rows.neighbours + slot);
}

template <bool INTERLEAVED>
__global__ void __launch_bounds__(32 * MOST_WARPS)
    sort_tiles(const __grid_constant__ cells_search_job job, const __grid_constant__ sort_plan plan)
{
    __shared__ unsigned long long differing_bits[CELLS_TILE];
    __shared__ uint32_t rows_with_ties;
    await_previous_kernel();
    const int lane = threadIdx.x % 32, warp = warp_number();
    const int64_t t = int64_t{blockIdx.x} * CELLS_TILE + lane;
    const int32_t row = job.points[min(t, job.count - 1)].index;
    const bool failed = cells_has_failed(job.counters, &job.rows);
    const int32_t count = job.rows.counts[row] * (t < job.count);
    const int64_t offset =
        job.rows.offsets[row] + (INTERLEAVED ? max(t - (job.count - 1), int64_t{0}) : 0);
    const int32_t runs = (warp_max(count) + RUN - 1) / RUN;
    const bool sets_state = warp == 0 && t < job.count;
    const bool too_long = runs > blockDim.x / 32;
    if (__any_sync(ALL_LANES, failed))
        return;
    if (sets_state && plan.fewest_runs == 0 && (runs == 0 || too_long))
        plan.row_states[t] = too_long ? UNSORTED : SORTED;
    if (runs < plan.fewest_runs || too_long || warp >= runs)
        return;
    if (warp == 0)
        differing_bits[lane] = 0;
    if (threadIdx.x == 0)
        rows_with_ties = 0;

    prefetch_later_tile(job, plan, t, __shfl_sync(ALL_LANES, offset, 0));
    tile_sort<INTERLEAVED> tile(job, count, offset, runs);
    tile.load_entries();
    const cells_field &ids = job.grid.particles.ids;
    const uint64_t differing = !ids.data ? tile.template make_keys<void>(plan.tags)
                               : ids.type == CELLS_I32
                                   ? tile.template make_keys<int>(plan.tags)
                                   : tile.template make_keys<long long>(plan.tags);
    int dropped = 0;
    if (__syncthreads_or(tile.bits_to_drop(differing) > 0)) {
        atomicOr(&differing_bits[lane], differing);
        __syncthreads();
        dropped = tile.bits_to_drop(differing_bits[lane]);
        tile.make_coarse_keys(plan.tags, dropped);
    }
    tile.sort_keys();
    if (tile.has_ties())
        atomicOr(&rows_with_ties, 1U << lane);
    __syncthreads();
    tile.store_entries();
    if (sets_state)
        plan.row_states[t] = rows_with_ties >> lane & 1 ? dropped : SORTED;
}

struct ties_job {
    cells_search_job search;
    const uint8_t *row_states;
};

/* Sorts what is left of the row of the job's point t. */
__device__ void sort_ties_in_row(const ties_job *ties, int64_t t)
{
    const cells_search_job *job = &ties->search;
    if (cells_has_failed(job->counters, &job->rows))
        return;
    const uint8_t state = ties->row_states[t];
    if (state == UNSORTED)
        cells_sort_rows_item(job, t);
    if (state == UNSORTED || state == SORTED)
        return;
    const cells_row_arrays &rows = job->rows;
    const int32_t row = job->points[t].index, count = rows.counts[row];
    const int64_t first = rows.offsets[row];
    const auto key_of = [&](int64_t k) {
        return cells_id_of(job, rows.neighbours[first + k * rows.stride]) >> state;
    };
    for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
        for (const int64_t key = key_of(begin); end < count && key_of(end) == key;)
            end++;
        cells_sort_entries(job, first + begin * rows.stride, end - begin);
    }
}

CELLS_PARALLEL_FOR(sort_ties_in_rows, ties_job, sort_ties_in_row, job->search.count)

/* Sorts the tiles that have from `fewest_runs` to `most_runs` runs. */
cells_status launch_sort(cells_context *ctx, const cells_search_job *job, const image_tags &tags,
                         int fewest_runs, int most_runs)
{
    const uint64_t *hints = job->hints.words;
    const int64_t row_slots =
        std::max<int64_t>(hints[HINT_WIDTH], hints[HINT_ENTRIES] / job->count);
    const sort_plan plan = {tags, fewest_runs, static_cast<uint8_t *>(job->scratch->data),
                            PREFETCHED_TILES * CELLS_TILE * row_slots};
    const bool interleaved = job->rows.stride > 1;
    const size_t bytes =
        most_runs * (interleaved ? tile_sort<true>::RUN_BYTES : tile_sort<false>::RUN_BYTES);
    return launch(ctx, "sorting rows", interleaved ? sort_tiles<true> : sort_tiles<false>,
                  {blocks_for(job->count, CELLS_TILE), 32 * most_runs, bytes}, *job, plan);
}

} // namespace

/* The hints size the blocks, with an eighth to spare. If a few rows are much longer than the mean,
 * they get a second launch, so that their shared memory costs the others no occupancy. */
cells_status sort_rows_by_id(cells_context *ctx, const cells_search_job *job,
                             const image_tags &tags)
{
    TRY(cells_reserve(ctx, job->scratch, job->count));
    const uint64_t longest = job->hints.words[HINT_LONGEST_ROW],
                   mean = job->hints.words[HINT_ENTRIES] / job->count;
    const int64_t fitting =
        (device_of(ctx).block_shared_bytes - 1024) / tile_sort<false>::RUN_BYTES;
    const int64_t all = std::min<int64_t>(
        {longest ? blocks_for(longest + longest / 8, RUN) : FEW_RUNS, fitting, MOST_WARPS});
    const int64_t usual = std::max<int64_t>(blocks_for(2 * mean, RUN), FEW_RUNS);
    TRY(launch_sort(ctx, job, tags, 0, std::min(usual, all)));
    return usual < all ? launch_sort(ctx, job, tags, usual + 1, all) : CELLS_OK;
}

cells_status sort_ties(cells_context *ctx, const cells_search_job *job)
{
    const ties_job ties = {*job, static_cast<const uint8_t *>(job->scratch->data)};
    return sort_ties_in_rows(ctx, &ties);
}

} // namespace cells_cuda::search
