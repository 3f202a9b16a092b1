/* The search kernel. Each block is one warp, and takes a tile of 32 consecutive rows, one for each
 * lane. It finds their hits as bits (tile.cuh), learns where the rows go (layout.cuh), and turns
 * the bits into entries (emit.cuh). */
#ifndef CELLS_CUDA_SEARCH_KERNEL_CUH
#define CELLS_CUDA_SEARCH_KERNEL_CUH

#include "kernels/cuda/search/hints.cuh"
#include "kernels/cuda/search/layout.cuh"
#include "kernels/cuda/search/tile.cuh"
#include "kernels/cuda/search/width.cuh"

namespace cells_cuda::search
{

/* Regular tiles are counted and written in one pass. Irregular ones take a pass for each, except
 * that the count pass also writes those that fit a common width. */
enum pass {
    COUNT_PASS,
    WRITE_PASS,
    SINGLE_PASS
};

struct search_launch {
    pass kind;
    int32_t sample_blocks; /* So many blocks come first, and only count a sample tile. */
    uint32_t first_tile;   /* The other blocks take the tiles from this one on, and wrap around. */
    tile_settings settings;
    common_width width;
    offset_scan scan;
};

template <typename Search>
__device__ inline void add_hints(cells_build_counters &counters, const Search &s)
{
    uint64_t *hints = counters.search_hints.words;
    const uint64_t bytes = min(s.flushed_bytes + s.hits.bytes(), MOST_SHARED);
    if (lane_number() != 0)
        return;
    atomic_add_relaxed(&hints[HINT_TILES], 1);
    atomic_add_relaxed(&hints[HINT_CANDIDATES], s.tested);
    atomic_max_relaxed(&hints[HINT_MOST_CANDIDATES], s.tested);
    atomic_add_relaxed(&hints[HINT_HIT_BYTES], bytes);
    atomic_add_relaxed(&hints[HINT_HIT_SQUARES], bytes * bytes);
    if (s.exclusions.keys)
        atomic_max_relaxed(&hints[HINT_MOST_KEYS], s.exclusions.keys);
}

/* Publishes a tile's counts and its size. Atomics on the counters all queue up at one address, so a
 * tile makes as few as it can. `turn` is its position in the scan. */
template <typename Search>
__device__ inline void publish_counts(const cells_search_job &job, const offset_scan &scan,
                                      uint32_t turn, const tile_shape &shape, const Search &s)
{
    if (job.rows.offsets)
        scan.publish(turn, shape.scanned_size);
    if (s.has_row())
        job.rows.counts[s.row] = s.hits.count;
    cells_build_counters &counters = *job.counters;
    const bool leads = lane_number() == 0, too_long = s.tested > CELLS_LONGEST_ROW;
    if (leads)
        atomic_add_relaxed(&counters.entries, shape.entries);
    if (leads && (shape.longest >= shape.width || too_long)) {
        atomic_max_relaxed(&counters.longest, too_long ? s.tested : shape.longest);
        if (job.rows.offsets)
            atomic_add_relaxed(&counters.slots, shape.scanned_size);
    }
    /* After a table of exclusions that was too small, the next search takes the largest. */
    if (leads && s.exclusions.probes == 0)
        atomic_max_relaxed(&counters.search_hints.words[HINT_MOST_KEYS], UINT32_MAX);
    if (turn % HINT_STEP != 0)
        return;
    if (leads && turn == 0) {
        atomic_add_relaxed(&counters.slots, uint64_t{scan.tiles} * CELLS_TILE * shape.width);
        counters.search_hints.words[HINT_WIDTH] = shape.width;
    }
    add_hints(counters, s);
}

/* Finds where a counted tile's rows go, and stores their offsets. */
template <typename Search>
__device__ inline destination place_rows(const cells_search_job &job, const offset_scan &scan,
                                         int32_t tile, uint32_t turn, const tile_shape &shape,
                                         const Search &s, int32_t count)
{
    const destination to = shape.fits_width ? common_destination(job, tile, shape.width)
                                            : scanned_destination(job, scan, turn, shape, count);
    if (s.has_row())
        job.rows.offsets[s.row] = to.offset;
    return to;
}

constexpr int warps_for(radii_use radii, int options)
{
    return radii || options ? OTHER_WARPS : PLAIN_WARPS;
}

/* This is a variable so that a launch bound can read it. */
template <radii_use RADII, int OPTIONS>
constexpr int RESIDENT_WARPS = warps_for(RADII, OPTIONS) < MAX_RESIDENT_BLOCKS
                                   ? warps_for(RADII, OPTIONS)
                                   : MAX_RESIDENT_BLOCKS;

template <radii_use RADII, int OPTIONS>
__global__ void __launch_bounds__(32, RESIDENT_WARPS<RADII, OPTIONS>)
    search_tiles(const __grid_constant__ cells_search_job job,
                 const __grid_constant__ search_launch plan)
{
    const int32_t block = static_cast<int32_t>(blockIdx.x);
    const bool is_sample = block < plan.sample_blocks;
    const uint32_t turn = block - plan.sample_blocks, unwrapped = plan.first_tile + turn;
    const int32_t tile = is_sample ? common_width::sample_tile(block, plan.scan.tiles)
                         : RADII   ? min(unwrapped, unwrapped - plan.scan.tiles)
                                   : turn;
    await_previous_kernel();
    stored_destination known;
    tile_search<RADII, OPTIONS> s(job, plan.settings, tile, known);
    const bool halted = job.counters->halted;
    int32_t width = job.rows.stride > 1 ? plan.width.poll() : 0;
    if (__any_sync(ALL_LANES, halted))
        return;

    /* With a common width, a tile can assume that it fits, and so write whatever its pool cannot
     * hold. In a write pass it has its final place from the start. */
    const bool assumes_fit = plan.kind != WRITE_PASS && !is_sample && width > 0;
    destination to = common_destination(job, tile, assumes_fit ? width : 0);
    bool is_placed = plan.kind == WRITE_PASS;
    if (__builtin_expect(is_placed, false)) {
        if (__any_sync(ALL_LANES, cells_has_failed(job.counters, &job.rows)))
            return;
        const int32_t count = job.rows.counts[s.row] * s.has_row();
        const tile_shape shape(job.rows.stride, width, count);
        if (shape.fits_width)
            return;
        to = place_rows(job, plan.scan, tile, turn, shape, s, count);
        if (!to.capacity)
            return;
    }
    s.prepare_options();

    /* The loop has the kernel's one copy of the search. A second round is for a tile that lost hits
     * before it had its place. */
    for (;; is_placed = true) {
        s.search(to);
        if (is_placed) {
            to = known;
            break;
        }
        if (is_sample)
            return plan.width.publish(block, warp_max(s.hits.count));
        width = width < 0 ? plan.width.await() : width;
        const tile_shape shape(job.rows.stride, width, s.hits.count);
        publish_counts(job, plan.scan, turn, shape, s);
        if (plan.kind == COUNT_PASS && !shape.fits_width)
            return;
        to = place_rows(job, plan.scan, tile, turn, shape, s, s.hits.count);
        if (!to.capacity || s.abandoned)
            return;
        if (s.flushed_bytes == 0 || (assumes_fit && shape.fits_width))
            break;
        s.load_centre();
    }
    s.emit(to);
}

} // namespace cells_cuda::search

#endif
