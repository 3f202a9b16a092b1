/* The search. Each block is one warp, and takes a tile of 32 consecutive rows, one for each lane.
 * It finds their hits as bits (search/tile.cuh), learns where the rows go (search/layout.cuh), and
 * turns the bits into entries (search/write.cuh). */
#include "kernels/common/sort_rows.h"
#include "kernels/cuda/search/layout.cuh"
#include "kernels/cuda/search/tile.cuh"
#include "kernels/cuda/search/width.cuh"

#include <algorithm>
#include <cmath>

namespace search
{

/* These are the words of cells_search_hints. */
struct search_hints {
    uint64_t tiles, candidates, most_candidates, hit_bytes, hit_squares, width;
};

__host__ __device__ inline search_hints &hints_in(const cells_search_hints &hints)
{
    return *reinterpret_cast<search_hints *>(const_cast<uint64_t *>(hints.words));
}

/* One launch does both steps, or each has its own. */
enum steps {
    COUNT = 1,
    WRITE = 2
};

struct schedule {
    int32_t pilots, steps;
    uint32_t first_tile; /* they take their turns from this one on, and round to it */
    tile_setting setting;
    common_width width;
    ledger sizes;
};

/* Atomics on the counters queue up at one place, so a tile makes as few as it can. */
template <radii_use RADII>
__device__ inline void report(const cells_search_job &job, const ledger &sizes, uint32_t turn,
                              const tile_shape &shape, const tile_search<RADII> &s)
{
    if (job.rows.offsets)
        sizes.enter(turn, shape.size);
    if (s.has_row())
        job.rows.counts[s.row] = s.hits.count;
    cells_build_counters &counters = *job.counters;
    const bool leads = lane_number() == 0, too_long = s.tested > CELLS_LONGEST_ROW;
    if (leads)
        atomic_add_relaxed(&counters.entries, shape.entries);
    if (leads && (shape.longest >= shape.width || too_long)) {
        atomic_max_relaxed(&counters.longest, too_long ? s.tested : shape.longest);
        if (job.rows.offsets)
            atomic_add_relaxed(&counters.slots, shape.size);
    }
    if (turn % HINT_STEP == 0) {
        const uint64_t bytes = min(s.freed_bytes + s.hits.bytes(), MOST_SHARED);
        if (leads && turn == 0) {
            atomic_add_relaxed(&counters.slots, uint64_t{sizes.tiles} * CELLS_TILE * shape.width);
            hints_in(counters.search_hints).width = shape.width;
        }
        if (leads) {
            atomic_add_relaxed(&hints_in(counters.search_hints).tiles, 1);
            atomic_add_relaxed(&hints_in(counters.search_hints).candidates, s.tested);
            atomic_max_relaxed(&hints_in(counters.search_hints).most_candidates, s.tested);
            atomic_add_relaxed(&hints_in(counters.search_hints).hit_bytes, bytes);
            atomic_add_relaxed(&hints_in(counters.search_hints).hit_squares, bytes * bytes);
        }
    }
}

template <radii_use RADII>
__global__ void __launch_bounds__(32, RADII ? WARPS_WITH_RADII : WARPS)
    search_tiles(const __grid_constant__ cells_search_job job,
                 const __grid_constant__ schedule plan)
{
    const int32_t number = static_cast<int32_t>(blockIdx.x);
    const bool pilot = number < plan.pilots;
    const uint32_t turn = number - plan.pilots, round = plan.first_tile + turn;
    const int32_t tile = pilot   ? common_width::tile_of(number, plan.sizes.tiles)
                         : RADII ? min(round, round - plan.sizes.tiles)
                                 : turn;
    await_previous_kernel();
    kept_destination told;
    tile_search<RADII> s(job, plan.setting, tile, told);
    const bool halted = job.counters->halted;
    int32_t width = job.rows.stride > 1 ? plan.width.glance() : 0;
    if (__any_sync(ALL_LANES, halted))
        return;
    const bool early = plan.steps == (COUNT | WRITE) && !pilot && width > 0;
    destination to = common_place(job, tile, early ? width : 0);

    /* A second round is for a tile that lost hits before it knew where they go. */
    for (bool second = false;; second = true) {
        if (second || plan.steps & COUNT)
            s.search(to);
        else if (__any_sync(ALL_LANES, cells_has_failed(job.counters, &job.rows)))
            return;
        else
            s.take_counts();
        if (pilot)
            return plan.width.enter(number, __reduce_max_sync(ALL_LANES, s.hits.count));
        if (second) {
            to = told;
            break;
        }
        const bool known = width > 0 && plan.steps == (COUNT | WRITE);
        width = width < 0 ? plan.width.await() : width;
        const tile_shape shape(job.rows.stride, width, s.hits.count);
        if (plan.steps & COUNT)
            report(job, plan.sizes, turn, shape, s);
        if (!(plan.steps & WRITE))
            return;
        to = shape.fits ? common_place(job, tile, width)
                        : own_place(job, plan.sizes, turn, shape, s.hits.count);
        if (s.has_row())
            job.rows.offsets[s.row] = to.offset;
        if (!to.room || s.abandoned)
            return;
        if ((known && shape.fits) || (plan.steps & COUNT && s.holds_all()))
            break;
        s.read_centre();
    }
    s.write(to, s.holds_all());
}

/* The shared memory for a warp: room for the hits of most tiles, and what else comes free with it.
 * More would cost occupancy. */
static uint32_t shared_bytes_for(const cells_context *ctx, const cells_search_job *job,
                                 int64_t blocks, int32_t steps)
{
    const search_hints &hints = hints_in(job->hints);
    const double sampled = std::max<double>(hints.tiles, 1), mean = hints.hit_bytes / sampled;
    const double spread = std::sqrt(std::max(hints.hit_squares / sampled - mean * mean, 0.0));
    const bool placed = hints.width || steps == WRITE;
    const double usual = mean + (placed ? SPREADS_IF_PLACED : SPREADS) * spread;
    const bool holds = steps & WRITE && !cells_has_geometry(&job->rows);
    const int wanted = memory::POOL + memory::LEAF_BYTES +
                       std::max(holds ? static_cast<int>(usual) : 0, LEAST_POOL);
    const int warps = static_cast<int>(std::min<int64_t>(
        {blocks_for(blocks, device_of(ctx).multiprocessors),
         job->grid.levels ? WARPS_WITH_RADII : WARPS,
         device_of(ctx).shared_bytes / (std::min(wanted, MOST_SHARED) + RESERVED_SHARED)}));
    return std::min(device_of(ctx).shared_bytes / warps - RESERVED_SHARED, MOST_SHARED) &
           -SHARED_UNIT;
}

static bool is_regular(const search_hints &hints)
{
    const uint64_t mean = hints.candidates / std::max<uint64_t>(hints.tiles, 1);
    const uint64_t tolerated = hints.width ? IRREGULAR_WITH_WIDTH : IRREGULAR;
    return hints.most_candidates + TILE_OVERHEAD <= tolerated * (mean + TILE_OVERHEAD);
}

static tile_setting setting_for(const cells_search_job *job)
{
    const cells_grid_frame &frame = job->grid.frame;
    tile_setting setting = {};
    cells_search_box around = {};
    if (!job->grid.levels)
        cells_set_reach(&job->grid, &around);
    setting.points = static_cast<uint32_t>(job->grid.owned + job->grid.ghosts);
    setting.reach = around.reach;
    setting.group_width = cells_tile_width(job, GROUP_REACHES, 0);
    for (int a = 0; a < 3; a++) {
        setting.per_step[a] = frame.steps[a][a] ? 1.0F / frame.steps[a][a] : 0;
        setting.per_cells[a] = 1.0F / frame.cells[a];
    }
    setting.details = cells_has_geometry(&job->rows);
    setting.each_matters = cells_checks_each_hit(job) || setting.details;
    return setting;
}

static cells_status launch_steps(cells_context *ctx, const cells_search_job *job, int32_t steps)
{
    const uint32_t tiles = static_cast<uint32_t>(blocks_for(job->count, CELLS_TILE));
    const int32_t pilots = steps & COUNT && job->rows.stride > 1 ? PILOTS : 0;
    const bool any_order = job->grid.levels && (job->rows.stride > 1 || !job->rows.offsets);
    schedule plan = {pilots,
                     steps,
                     any_order ? tiles - tiles / LAST_GO_FIRST : 0,
                     setting_for(job),
                     {job->scan_state},
                     {job->scan_state + common_width::WORDS, tiles}};
    const uint32_t bytes = shared_bytes_for(ctx, job, pilots + tiles, steps);
    plan.setting.pool_end = bytes - (job->grid.levels ? memory::LEAF_BYTES : 0);
    const auto kernel = job->grid.rule == CELLS_WITHIN_CUTOFF         ? search_tiles<NO_RADII>
                        : job->grid.rule == CELLS_WITHIN_SUM_OF_RADII ? search_tiles<SUM_OF_RADII>
                                                                      : search_tiles<LARGER_RADIUS>;
    return launch(ctx, "search", kernel, {pilots + tiles, 32, bytes}, *job, plan);
}

constexpr int CONCLUDING_THREADS = 256;

static __global__ void conclude(const __grid_constant__ cells_end_build_job job)
{
    await_previous_kernel();
    const bool failed = cells_has_failed(job.counters, &job.rows);
    __syncthreads();
    if (threadIdx.x == 0)
        cells_report_counters(&job, failed);
    for (int64_t k = threadIdx.x; failed && k < job.count; k += CONCLUDING_THREADS)
        cells_empty_row(&job.rows, k);
}

CELLS_INLINE void sort_row(const cells_search_job *job, int64_t t)
{
    if (!cells_has_failed(job->counters, &job->rows))
        cells_sort_rows_item(job, t);
}

CELLS_PARALLEL_FOR(sort_rows, cells_search_job, sort_row, job->count)

} // namespace search

cells_status cells_cuda_search(cells_context *ctx, const cells_search_job *job)
{
    using namespace search;
    if (job->count == 0)
        return CELLS_OK;
    const bool one_pass = job->rows.offsets && is_regular(hints_in(job->hints));
    TRY(launch_steps(ctx, job, one_pass ? COUNT | WRITE : COUNT));
    if (job->rows.offsets && !one_pass)
        TRY(launch_steps(ctx, job, WRITE));
    return job->sorted ? sort_rows(ctx, job) : CELLS_OK;
}

cells_status cells_cuda_end_build(cells_context *ctx, const cells_end_build_job *job)
{
    return launch(ctx, "conclude", search::conclude, {1, search::CONCLUDING_THREADS}, *job);
}
