/* The search. Each block is one warp, and takes a tile of 32 consecutive rows, one for each lane.
 * It finds their hits as bits (search/tile.cuh), learns where the rows go (search/width.cuh and
 * search/ledger.cuh), and turns the bits into entries (search/write.cuh). */
#include "kernels/common/sort_rows.h"
#include "kernels/cuda/search/ledger.cuh"
#include "kernels/cuda/search/tile.cuh"
#include "kernels/cuda/search/width.cuh"

#include <algorithm>

namespace search
{

/* One launch does both steps, or each has its own. */
enum steps {
    COUNT = 1,
    WRITE = 2
};

struct schedule {
    int32_t tiles, pilots, steps;
    tile_setting setting;
    common_width width;
    ledger sizes;
};

/* The slots that a tile's rows take, and how many of them come before the lane's first. */
__device__ inline int64_t lay_out(int32_t stride, int32_t count, int32_t longest, int64_t &before)
{
    before = lane_number();
    if (stride > 1)
        return int64_t{longest} * CELLS_TILE;
    int64_t through = count;
    for (int step = 1; step < 32; step *= 2) {
        const int64_t earlier = __shfl_up_sync(ALL_LANES, through, step);
        through += lane_number() >= step ? earlier : 0;
    }
    before = through - count;
    return __shfl_sync(ALL_LANES, through, 31);
}

/* Atomics on the tally queue up at one place, so a tile makes as few as it can. */
__device__ inline void tally_tile(const cells_search_job &job, int32_t tile, int32_t count,
                                  int32_t longest, int32_t width, uint32_t candidates)
{
    using word = unsigned long long;
    const auto at = [](uint64_t &member) { return reinterpret_cast<word *>(&member); };
    cells_tally &tally = *job.tally;
    const word entries = ledger::sum_over_lanes(count);
    const bool leads = lane_number() == 0;
    if (leads)
        atomicAdd(at(tally.entries), entries);
    if (leads && (longest >= width || candidates > CELLS_LONGEST_ROW))
        atomicMax(at(tally.longest), word{candidates > CELLS_LONGEST_ROW ? candidates : longest});
    if (leads && tile % HINT_STEP == 0) {
        atomicAdd(at(tally.hints.tiles), word{1});
        atomicAdd(at(tally.hints.candidates), word{candidates});
        atomicMax(at(tally.hints.most_candidates), word{candidates});
    }
}

/* Finds where the tile's rows go. The room is 0 if there is nothing to write there. */
template <bool RADII>
__device__ inline destination place_tile(const cells_search_job &job, const schedule &plan,
                                         int32_t tile, int32_t width, const tile_search<RADII> &s)
{
    const int32_t longest = __reduce_max_sync(ALL_LANES, s.own.count);
    const bool fits = width > 0 && longest <= width, last = tile == plan.tiles - 1;
    int64_t before;
    const int64_t size = lay_out(job.rows.stride, s.own.count, longest, before);
    if (plan.steps & COUNT) {
        if (job.rows.offsets)
            plan.sizes.enter(tile, fits ? 0 : size);
        if (s.has_row())
            job.rows.counts[s.own.point.index] = s.own.count;
        tally_tile(job, tile, s.own.count, longest, width, s.all_candidates());
    }
    if (!(plan.steps & WRITE))
        return {};
    const int64_t common = int64_t{width} * CELLS_TILE;
    const int64_t overflow = fits && !last ? 0 : common * plan.tiles + plan.sizes.sum_before(tile);
    if (last && lane_number() == 0) {
        job.tally->slots = overflow + (fits ? 0 : size);
        job.tally->hints.width = width;
    }
    const int64_t start = fits ? common * tile : overflow;
    if (s.has_row())
        job.rows.offsets[s.own.point.index] = start + before;
    const bool wanted = size > 0 && start + size <= job.rows.room && !s.abandoned;
    return {start + before, !wanted ? 0 : fits ? width : CELLS_LONGEST_ROW};
}

/* The place that a tile will have if it keeps to the common width. */
__device__ inline destination likely_place(const cells_search_job &job, int32_t tile, int32_t width)
{
    const int64_t common = int64_t{width} * CELLS_TILE;
    const bool known = width > 0 && common * (tile + 1) <= job.rows.room;
    return {common * tile + lane_number(), known ? width : 0};
}

template <bool RADII>
__global__ void __launch_bounds__(32, RADII ? WARPS_WITH_RADII : WARPS)
    search_tiles(const __grid_constant__ cells_search_job job,
                 const __grid_constant__ schedule plan)
{
    const int32_t number = static_cast<int32_t>(blockIdx.x);
    const bool pilot = number < plan.pilots;
    const int32_t tile = pilot ? common_width::tile_of(number, plan.tiles) : number - plan.pilots;
    await_previous_kernel();
    const bool halted = job.tally->halted;
    tile_search<RADII> s(job, plan.setting, tile);
    int32_t width = job.rows.stride > 1 ? plan.width.peek() : 0;
    if (__any_sync(ALL_LANES, halted))
        return;
    const bool early = plan.steps == (COUNT | WRITE) && !pilot;
    destination to = likely_place(job, tile, early ? width : 0);

    /* A second round is for a tile that lost hits before it knew where they go. */
    for (bool second = false;; second = true) {
        if (second || plan.steps & COUNT)
            s.search(to);
        else if (s.has_row())
            s.own.count = job.rows.counts[s.own.point.index];
        if (pilot)
            return plan.width.enter(number, __reduce_max_sync(ALL_LANES, s.own.count));
        const int32_t room_so_far = to.room;
        if (!second) {
            width = width < 0 ? plan.width.await() : width;
            to = place_tile(job, plan, tile, width, s);
        }
        if (!to.room)
            return;
        if (to.room == room_so_far || (plan.steps & COUNT && s.holds_all()))
            return s.write(to);
    }
}

/* Room for most tiles. More would cost occupancy, and less would make more of them spill. */
static int32_t capacity_for(const cells_context *ctx, const cells_search_job *job, int64_t tiles)
{
    const cells_hints &hints = job->hints;
    if (!job->rows.offsets || cells_has_details(&job->rows))
        return LEAST_CAPACITY;
    const uint64_t least =
        tiles <= FEW_TILES * ctx->multiprocessors ? FREE_CAPACITY : LEAST_CAPACITY;
    const uint64_t mean = hints.candidates / std::max<uint64_t>(hints.tiles, 1);
    const uint64_t usual = std::min(mean + mean / 4, hints.most_candidates);
    const uint64_t rounded = (usual + CHUNK - 1) / CHUNK * CHUNK;
    return static_cast<int32_t>(std::clamp<uint64_t>(rounded, least, MOST_CAPACITY));
}

static cells_status launch_steps(cells_context *ctx, const cells_search_job *job, int32_t tiles,
                                 int32_t capacity, int32_t steps)
{
    const int32_t pilots = steps & COUNT && job->rows.stride > 1 ? PILOTS : 0;
    const tile_setting setting = {capacity, job->check_each || cells_has_details(&job->rows)};
    const ledger sizes(job->ledger + PILOTS / 2, tiles); /* after the pilots' words */
    const schedule plan = {tiles, pilots, steps, setting, {job->ledger}, sizes};
    const bool radii = job->grid.levels;
    const uint32_t bytes =
        radii ? warp_memory<true>::bytes(capacity) : warp_memory<false>::bytes(capacity);
    return launch(ctx, "search", radii ? search_tiles<true> : search_tiles<false>,
                  {plan.pilots + tiles, 32, bytes}, *job, plan);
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
    const int32_t tiles = static_cast<int32_t>(blocks_for(job->count, CELLS_TILE));
    if (tiles == 0)
        return CELLS_OK;
    const int32_t capacity = capacity_for(ctx, job, tiles);
    const cells_hints &hints = job->hints;
    const uint64_t tolerated = hints.width ? IRREGULAR_WITH_WIDTH : IRREGULAR;
    if (job->rows.offsets && hints.most_candidates * hints.tiles <= tolerated * hints.candidates)
        return launch_steps(ctx, job, tiles, capacity, COUNT | WRITE);
    TRY(launch_steps(ctx, job, tiles, LEAST_CAPACITY, COUNT));
    return job->rows.offsets ? launch_steps(ctx, job, tiles, capacity, WRITE) : CELLS_OK;
}

cells_status cells_cuda_conclude(cells_context *ctx, const cells_conclude_job *job)
{
    return launch(ctx, "conclude", search::conclude, {1, search::CONCLUDING_THREADS}, *job);
}

CELLS_CUDA_FOR_EACH(sort_rows, cells_sort_rows_job)
