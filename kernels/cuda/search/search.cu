/* The search's launches: one or two of the kernel that finds the neighbours, and then those that
 * sort the rows and write the pair geometry. */
#include "kernels/cuda/search/kernel.cuh"
#include "kernels/cuda/search/steps.cuh"

#include <algorithm>
#include <cmath>

namespace cells_cuda::search
{

/* Returns the buckets for a tile's table of exclusions, or 0 if it needs none. */
static uint32_t buckets_for(const cells_search_job *job)
{
    const cells_point_set &centres = job->centres;
    const uint64_t per_row =
        (centres.exclusions.data ? centres.exclusions.components : 0) + (centres.active ? 1ULL : 0);
    if (per_row == 0)
        return 0;
    const uint64_t *hints = job->hints.words;
    const uint64_t keys =
        std::min(CELLS_TILE * per_row, hints[HINT_TILES] ? hints[HINT_MOST_KEYS] : UINT32_MAX);
    return std::clamp<uint64_t>(blocks_for(SLOTS_PER_KEY * keys, 32) * 32, LEAST_SLOTS,
                                MOST_SLOTS) /
           BUCKET;
}

/* Returns all settings but the addresses in shared memory. */
static tile_settings settings_for(const cells_search_job *job, const image_tags &tags)
{
    const cells_grid &grid = job->grid;
    const cells_grid_frame &frame = grid.frame;
    tile_settings settings = {};
    cells_search_box box = {};
    if (!cells_is_tree(&grid))
        cells_set_reach(&grid, &box);
    settings.points = static_cast<uint32_t>(grid.owned + grid.ghosts);
    settings.reach = box.reach;
    settings.subtile_width = cells_tile_width(job, SUBTILE_REACHES, 0);
    for (int a = 0; a < 3; a++) {
        settings.per_step[a] = frame.steps[a][a] ? 1.0F / frame.steps[a][a] : 0;
        settings.per_cells[a] = 1.0F / frame.cells[a];
    }
    settings.check_each = job->check_each_hit;

    settings.tags = tags;
    settings.ids = id_reader(grid.particles.ids);
    settings.exclusion_stride = static_cast<uint32_t>(job->centres.exclusions.stride);
    settings.type_reach = static_cast<float>((grid.cutoff + grid.skin) * frame.scale);
    settings.buckets = buckets_for(job);

    return settings;
}

static int options_of(const cells_search_job *job, const tile_settings &settings)
{
    const bool labels =
        job->centres.active || job->omit_passive || job->grid.seeks || settings.tags.are_used();
    const bool plain = !cells_is_tree(&job->grid) && !job->grid.type_count && !job->blocks.numbers;
    if (settings.buckets && plain && !labels)
        return EXCLUSIONS;
    const int types = has_few_types(job->grid) ? FEW_TYPES : MANY_TYPES;
    return (job->grid.type_count ? types : 0) | (labels || settings.buckets ? LABELS : 0) |
           (job->blocks.numbers ? BLOCKS : 0);
}

/* Returns the bytes of a pool that holds the hits of most tiles. */
static int pool_bytes_for(const cells_search_job *job, pass kind)
{
    const uint64_t *hints = job->hints.words;
    if (kind == COUNT_PASS && !hints[HINT_WIDTH])
        return LEAST_POOL;
    const double tiles = std::max<double>(hints[HINT_TILES], 1),
                 mean = hints[HINT_HIT_BYTES] / tiles;
    const double deviation =
        std::sqrt(std::max(hints[HINT_HIT_SQUARES] / tiles - mean * mean, 0.0));
    const bool has_offsets = hints[HINT_WIDTH] || kind == WRITE_PASS;
    const double usual =
        mean + (has_offsets ? POOL_DEVIATIONS_WITH_OFFSETS : POOL_DEVIATIONS) * deviation;
    return std::max(static_cast<int>(usual), LEAST_POOL);
}

/* Lays out a warp's shared memory, and returns its size. The pool gets what it should have, and
 * whatever more costs no occupancy. */
static uint32_t place_shared_arrays(const cuda_device &device, const cells_search_job *job,
                                    int64_t blocks, int most_warps, search_launch &plan)
{
    tile_settings &settings = plan.settings;
    const int slots = settings.buckets ? slots_for(settings.buckets) : 0, key_bytes = 12 * slots;
    const int tables = type_table_bytes(job->grid) + key_bytes;
    const int wanted = memory::POOL + memory::LEAF_BYTES + pool_bytes_for(job, plan.kind);
    const int warps = static_cast<int>(std::min<int64_t>(
        {blocks_for(blocks, device.multiprocessors), most_warps, device.resident_blocks,
         device.shared_bytes /
             (std::min(wanted, MOST_SHARED) + tables + device.reserved_shared_bytes)}));
    const int bytes =
        std::min(device.shared_bytes / warps - device.reserved_shared_bytes, MOST_SHARED + tables) &
        -device.shared_unit;
    settings.fingerprints = bytes - key_bytes;
    settings.slot_values = bytes - 8 * slots;
    settings.type_table = bytes - tables;
    settings.pool_end = bytes - tables - (cells_is_tree(&job->grid) ? memory::LEAF_BYTES : 0);
    return bytes;
}

/* A rare set of options takes a kernel that has more. A tree has types only with the sum of radii.
 */
static auto kernel_for(radii_use radii, int options)
{
    constexpr int ALL = FEW_TYPES | MANY_TYPES | LABELS | BLOCKS;
    if (options == BLOCKS && radii != LARGER_RADIUS)
        return radii == NO_RADII ? search_tiles<NO_RADII, BLOCKS>
                                 : search_tiles<SUM_OF_RADII, BLOCKS>;
    if (options & BLOCKS)
        return radii == NO_RADII       ? search_tiles<NO_RADII, ALL>
               : radii == SUM_OF_RADII ? search_tiles<SUM_OF_RADII, ALL>
                                       : search_tiles<LARGER_RADIUS, LABELS | BLOCKS>;
    if (radii == LARGER_RADIUS)
        return options ? search_tiles<LARGER_RADIUS, LABELS> : search_tiles<LARGER_RADIUS, 0>;
    if (radii == SUM_OF_RADII)
        return options == 0           ? search_tiles<SUM_OF_RADII, 0>
               : options == FEW_TYPES ? search_tiles<SUM_OF_RADII, FEW_TYPES>
               : options == LABELS    ? search_tiles<SUM_OF_RADII, LABELS>
                                      : search_tiles<SUM_OF_RADII, FEW_TYPES | MANY_TYPES | LABELS>;
    switch (options) {
    case 0:
        return search_tiles<NO_RADII, 0>;
    case EXCLUSIONS:
        return search_tiles<NO_RADII, EXCLUSIONS>;
    case LABELS:
        return search_tiles<NO_RADII, LABELS>;
    case FEW_TYPES:
        return search_tiles<NO_RADII, FEW_TYPES>;
    case FEW_TYPES | LABELS:
        return search_tiles<NO_RADII, FEW_TYPES | LABELS>;
    default:
        return search_tiles<NO_RADII, MANY_TYPES | LABELS>;
    }
}

static cells_status launch_pass(cells_context *ctx, const cells_search_job *job,
                                const tile_settings &settings, pass kind)
{
    const bool tree = cells_is_tree(&job->grid), interleaved = job->rows.stride > 1;
    const uint32_t tiles = static_cast<uint32_t>(blocks_for(job->count - job->first, CELLS_TILE));
    const bool any_order = tree && (interleaved || !job->rows.offsets);
    search_launch plan = {kind,
                          kind != WRITE_PASS && interleaved ? SAMPLE_TILES : 0,
                          any_order ? tiles - tiles / LAST_GO_FIRST : 0,
                          settings,
                          {job->scan_state},
                          {job->scan_state + common_width::WORDS, tiles}};
    const radii_use radii = !tree ? NO_RADII : job->grid.add_other ? SUM_OF_RADII : LARGER_RADIUS;
    const int options = options_of(job, settings);
    const int64_t blocks = plan.sample_blocks + tiles;
    const uint32_t bytes =
        place_shared_arrays(device_of(ctx), job, blocks, warps_for(radii, options), plan);
    return launch(ctx, "search", kernel_for(radii, options), {blocks, 32, bytes}, *job, plan);
}

static bool has_regular_tiles(const cells_search_job *job)
{
    const uint64_t *hints = job->hints.words;
    const uint64_t mean = hints[HINT_CANDIDATES] / std::max<uint64_t>(hints[HINT_TILES], 1);
    const uint64_t tolerated = hints[HINT_WIDTH] ? IRREGULAR_WITH_WIDTH : IRREGULAR;
    return hints[HINT_MOST_CANDIDATES] + TILE_OVERHEAD <= tolerated * (mean + TILE_OVERHEAD);
}

static cells_status find_neighbours(cells_context *ctx, const cells_search_job *job,
                                    const image_tags &tags)
{
    if (cells_has_sparse_queries(job) && !job->blocks.numbers && !tags.are_used() &&
        job->first == 0)
        return find_sparse_neighbours(ctx, job);
    const tile_settings settings = settings_for(job, tags);
    if (job->rows.offsets && has_regular_tiles(job))
        return launch_pass(ctx, job, settings, SINGLE_PASS);
    TRY(launch_pass(ctx, job, settings, COUNT_PASS));
    return job->rows.offsets ? launch_pass(ctx, job, settings, WRITE_PASS) : CELLS_OK;
}

} // namespace cells_cuda::search

cells_status cells_cuda_search(cells_context *ctx, const cells_search_job *job)
{
    using namespace cells_cuda::search;
    if (job->count == job->first)
        return CELLS_OK;
    const image_plan images = plan_images(job);
    if (!images.tags_fit) {
        /* This takes tens of millions of particles in a thin box, or a reach of many boxes. */
        cells_backend_table reference;
        cells_cuda_use_reference(&reference);
        return reference.search(ctx, job);
    }
    TRY(find_neighbours(ctx, job, images.tags));
    if (!job->rows.offsets)
        return CELLS_OK;
    const cells_search_job rest = cells_from_first_centre(job);
    if (job->sorted)
        TRY(sort_rows_by_id(ctx, &rest, images.tags));
    if (cells_has_geometry(&job->rows) || images.tags.are_used())
        TRY(write_geometry(ctx, &rest, images));
    return job->sorted ? sort_ties(ctx, &rest) : CELLS_OK;
}
