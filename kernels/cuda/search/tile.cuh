/* Finding the hits of one tile. The warp streams the points around its rows through a filter
 * against their bounding box into shared memory. It tests those candidates a chunk at a time, while
 * the next points are being loaded. A tile whose rows span a gap is searched as several subtiles.
 */
#ifndef CELLS_CUDA_SEARCH_TILE_CUH
#define CELLS_CUDA_SEARCH_TILE_CUH

#include "kernels/cuda/search/exact.cuh"
#include "kernels/cuda/search/exclusions.cuh"
#include "kernels/cuda/search/filter.cuh"
#include "kernels/cuda/search/hits.cuh"
#include "kernels/cuda/search/leaves.cuh"
#include "kernels/cuda/search/mask.cuh"
#include "kernels/cuda/search/ranges.cuh"
#include "kernels/cuda/search/seeks.cuh"

namespace cells_cuda::search
{

/* This squared length puts a row or a candidate out of every reach. */
constexpr float FAR_SQUARED = 0x1p80F;

template <radii_use RADII, int OPTIONS>
class tile_search
{
    static constexpr bool IN_BLOCKS = (OPTIONS & BLOCKS) != 0;
    static constexpr bool EXCLUDES = (OPTIONS & EXCLUSIONS) != 0;
    static constexpr bool LABELLED = (OPTIONS & LABELS) == LABELS;
    using exclusion_table = cells_cuda::search::exclusion_table<LABELLED>;
    using point_stream =
        std::conditional_t<RADII != NO_RADII, leaf_stream<IN_BLOCKS>, range_stream<IN_BLOCKS>>;
    static constexpr int LOADS = point_stream::LOADS;

  public:
    hit_pool hits;
    int32_t row;
    uint32_t tested = 0;        /* So many candidates have been tested. */
    uint32_t flushed_bytes = 0; /* The pool was full and lost so many bytes of hits. */
    table_load exclusions = {0, 1};
    int abandoned = false; /* The list is over the limit, and the counts are too low. */

    __device__ tile_search(const cells_search_job &the_job, const tile_settings &the_settings,
                           int32_t tile, stored_destination &the_known)
        : hits{the_settings.pool_end}, job(the_job), settings(the_settings), known(the_known),
          begin(job.first + tile * CELLS_TILE),
          end(min(static_cast<uint32_t>(begin + CELLS_TILE), static_cast<uint32_t>(job.count)))
    {
        load_centre();
    }

    /* Fills the tables of the options, once. It reads the caller's types and active indices, so the
     * build must not be halted. */
    __device__ void prepare_options()
    {
        if (!RADII)
            prefetch_later_tile();
        if (by_types())
            fill_type_table(job, settings, row);
        if (EXCLUDES && settings.buckets)
            exclusions = exclusion_table(job, settings).fill(row);
    }

    /* Must come before each search but the first. */
    __device__ void load_centre()
    {
        own = own_centre();
        row = own.point.index;
    }

    __device__ bool has_row() const
    {
        return lane_number() < end - begin;
    }

    /* Counts the rows, and keeps their hits in the pool. Whenever that is full its hits go to the
     * destination, as far as that has the capacity, and are otherwise lost. */
    __device__ void search(destination to)
    {
        known.store(to);
        hits.reset(0);
        tested = flushed_bytes = 0;
        for (int32_t first = begin;; load_centre()) {
            const cells_tile subtile = subtile_from(first);
            search_subtile(subtile);
            if (subtile.end == end)
                break;
            first = subtile.end;
        }
    }

    /* Writes the hits that are in the pool. */
    __device__ void emit(destination to) const
    {
        hits.emit(job.rows, to, flushed_bytes == 0);
    }

  private:
    const cells_search_job &job;
    const tile_settings &settings;
    stored_destination &known;
    const int32_t begin, end; /* The tile's rows are these of the job's points. */
    int32_t waiting = 0;      /* So many candidates are gathered and not yet tested. */

    struct loaded_point {
        cells_point point;
        float radius;
    } own; /* It is valid only until the search of its subtile has begun. */

    /* These take most of the registers. */
    struct registers {
        chunk_test<RADII> test;
        loaded_point loading[LOADS];
        typename point_stream::cursor cursor;
        uint32_t allowed; /* The row may list these of the next 32 candidates. */
        box_filter<RADII> filter;
    } held = {};

    /* These are saved around the exact test. */
    struct saved_registers {
        registers held;
        int32_t row, count, flushed, waiting;
        uint32_t next_word;
    };

    __device__ bool by_types() const
    {
        return (OPTIONS & (FEW_TYPES | MANY_TYPES)) != 0 && (!IN_BLOCKS || job.grid.type_count);
    }

    __device__ bool by_seeks() const
    {
        return LABELLED && job.grid.seeks;
    }

    __device__ uint32_t particle_of(uint32_t entry) const
    {
        return LABELLED ? settings.tags.particle_of(entry) : entry;
    }

    __device__ uint32_t checks_each_hit() const
    {
        return settings.check_each | (EXCLUDES && exclusions.probes == 0);
    }

    /* A tile starts with dependent loads from memory, so it prefetches them for a later one. That
     * assumes particles in about cell order. */
    __device__ void prefetch_later_tile() const
    {
        const uint32_t later =
            static_cast<uint32_t>(begin) + lane_number() + CELLS_TILE * TILES_AHEAD;
        const bool exists = later < job.count && job.self_search;
        const auto prefetch = [&](bool wanted, const cells_field &field, uint32_t stride) {
            prefetch_to_l2_if(wanted,
                              static_cast<const char *>(field.data) + uint64_t{later} * stride);
        };
        if (by_types())
            prefetch_to_l2_if(exists, type_address(job.grid.particles, later));
        if (EXCLUDES) {
            const bool excludes = exists && job.centres.exclusions.data;
            prefetch(excludes, job.centres.exclusions, settings.exclusion_stride);
            prefetch(excludes, job.grid.particles.ids, settings.ids.stride);
        }
        prefetch_to_l2_if(exists, job.points + later);
    }

    /* The centre is loaded anew wherever it is needed, which spares its registers. */
    __device__ loaded_point own_centre() const
    {
        const int32_t t = min(begin + lane_number(), end - 1);
        return {cells_load_point(job.points, t), RADII ? job.radii[t] : 0};
    }

    __device__ cells_tile subtile_from(int32_t first) const
    {
        const int32_t t = begin + lane_number();
        cells_point leader = {};
        for (int a = 0; a < 3; a++)
            leader.at[a] = __shfl_sync(ALL_LANES, own.point.at[a], first - begin);
        const float radius = RADII ? __shfl_sync(ALL_LANES, own.radius, first - begin) : 0;
        bool fits = cells_fits_tile(&leader, &own.point,
                                    RADII ? cells_tile_width(&job, SUBTILE_REACHES, radius)
                                          : settings.subtile_width);
        if (IN_BLOCKS)
            fits &= cells_same_block(&job, first, min(t, end - 1));
        if (RADII && __any_sync(ALL_LANES, own.radius == 0))
            fits &= cells_is_piled(&job, first) == cells_is_piled(&job, min(t, end - 1));
        cells_tile subtile;
        subtile.begin = first;
        subtile.end = warp_min(t > first && !fits ? min(t, end) : end);
        const bool member = t >= first && t < subtile.end;
        for (int a = 0; a < 3; a++) {
            const int32_t at = member ? own.point.at[a] : leader.at[a];
            subtile.search_box.low[a] = warp_min(at);
            subtile.search_box.high[a] = warp_max(at);
        }
        const int32_t bits = member ? __float_as_int(own.radius) : 0;
        subtile.search_box.radius = RADII ? __int_as_float(warp_max(bits)) : 0;
        cells_complete_tile(&job.grid, &subtile);
        if (!RADII)
            subtile.search_box.reach = settings.reach;
        if (IN_BLOCKS)
            cells_allow_for_collisions(&job, &subtile);
        return subtile;
    }

    /* ---- Gather */

    /* Returns a moved point as floats, with its squared length. */
    __device__ static float4 moved(const cells_point &point, const int32_t move[3])
    {
        float at[3];
        for (int a = 0; a < 3; a++)
            at[a] = static_cast<float>(point.at[a] + move[a]);
        return {at[0], at[1], at[2], at[0] * at[0] + at[1] * at[1] + at[2] * at[2]};
    }

    __device__ static float4 from_middle(const cells_point &point, const cells_tile &subtile)
    {
        const int32_t move[3] = {-subtile.middle[0], -subtile.middle[1], -subtile.middle[2]};
        return moved(point, move);
    }

    /* Returns the tag of the image to which a move takes a point. */
    __device__ uint32_t tag_of(const int32_t move[3], const cells_tile &subtile) const
    {
        int32_t offset[3];
        uint32_t tag = 0;
        for (int a = 0; a < 3; a++)
            offset[a] = move[a] + subtile.middle[a];
        for (int a = 2; a >= 0; a--) {
            const int32_t image = __float2int_rn(offset[a] * settings.per_step[a]);
            for (int c = 0; c < a; c++)
                offset[c] -= image * job.grid.frame.steps[a][c];
            tag |= settings.tags.tag_for(image, a);
        }
        return tag;
    }

    /* Returns where the next chunk starts in the ring. */
    __device__ uint32_t chunk_start() const
    {
        return tested % RING;
    }

    /* Appends the candidates of the lanes that `keep` theirs. */
    __device__ void append(bool keep, float4 candidate, const loaded_point &of)
    {
        const unsigned kept = __ballot_sync(ALL_LANES, keep);
        const uint32_t position = waiting + __popc(kept & lanes_before());
        const uint32_t slot = (tested + position) % RING;
        store_if(keep, memory::CANDIDATES + 16 * slot, candidate);
        store_if(keep, hits.indices + 4 * position, of.point.index);
        if (RADII)
            store_if(keep, memory::RADII + 4 * slot, of.radius);
        /* A chunk's test starts with its candidates' types. */
        if (by_types())
            prefetch_to_l1_if(keep, type_address(job.grid.particles, particle_of(of.point.index)));
        waiting += __popc(kept);
    }

    __device__ void start_loads(point_stream &stream)
    {
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const uint32_t t = stream.point(settings, l, held.cursor);
            held.loading[l] = {cells_load_point(job.grid.points, t), RADII ? job.grid.radii[t] : 0};
        }
    }

    /* Filters the loaded points into the ring. A load that might not fit is left to be repeated. */
    __device__ void gather(point_stream &stream, const cells_tile &subtile)
    {
        image_move moves[LOADS];
        for (int l = 0; l < LOADS; l++)
            moves[l] = stream.move(settings, l, held.cursor);
        if (__builtin_expect(LABELLED && settings.tags.are_used(), false))
            for (int l = 0; l < LOADS; l++)
                held.loading[l].point.index |= tag_of(moves[l].by, subtile);
        __syncwarp();
        int l = 0;
#pragma unroll
        for (; l < LOADS; l++) {
            if ((l > 0 && !stream.has_load(l)) || (32 * l >= CHUNK && waiting > RING - 32))
                break;
            const loaded_point &loaded = held.loading[l];
            const float4 candidate = moved(loaded.point, moves[l].by);
            append(held.filter.passes(candidate, loaded.radius) && moves[l].is_wanted, candidate,
                   loaded);
        }
        stream.advance(l, held.cursor);
    }

    /* Fills the last chunk with candidates that no row reaches. */
    __device__ void pad()
    {
        for (int half = 0, s = lane_number(); half < 2; half++, s += 32) {
            store_if(s >= waiting, memory::CANDIDATES + 16 * (chunk_start() + s),
                     float4{0, 0, 0, FAR_SQUARED});
            if (RADII)
                store_if(s >= waiting, memory::RADII + 4 * (chunk_start() + s), 0);
            if (OPTIONS)
                store_if(s >= waiting, hits.indices + 4 * s, 0);
        }
        waiting = CHUNK;
    }

    /* ---- Mask */

    /* Clears those of the uncertain hits that the row does not list. */
    __device__ void resolve(const cells_tile &subtile, uint32_t found[2], const uint32_t certain[2])
    {
        const loaded_point centre = own_centre();
        const float4 q = from_middle(centre.point, subtile);
        row_and_chunk chunk = {centre.point.index,
                               memory::CANDIDATES + 16 * chunk_start(),
                               memory::RADII + 4 * chunk_start(),
                               hits.indices,
                               LABELLED ? settings.tags.index_mask : ~0U,
                               {q.x, q.y, q.z},
                               centre.radius,
                               subtile.absolute_error,
                               {found[0], found[1]},
                               {certain[0], certain[1]}};
        const bool uncertain = classify_in_floats<RADII>(job, settings, by_types(), chunk);
        found[0] = chunk.hits[0], found[1] = chunk.hits[1];
        if (__builtin_expect(!__any_sync(ALL_LANES, uncertain || checks_each_hit()), true))
            return;
        if (checks_each_hit())
            chunk.certain[0] = chunk.certain[1] = 0;
        saved_registers saved = {held, row, hits.count, hits.flushed, waiting, hits.next_word};
        if (found[0] | found[1]) {
            const uint2 listed = test_exactly(job, chunk, &saved);
            found[0] = listed.x, found[1] = listed.y;
        }
        found[0] |= restore(saved);
    }

    /* Returns 0, in a way that depends on all that it loads. The next test would otherwise wait for
     * those loads, and with them for any points that are being loaded. */
    __device__ uint32_t restore(saved_registers saved)
    {
        held = saved.held, row = saved.row;
        hits.count = saved.count, hits.flushed = saved.flushed, hits.next_word = saved.next_word;
        waiting = warp_max(saved.waiting); /* This shows the compiler that the lanes agree. */
        uint32_t words[sizeof saved / 4], all = 0;
        memcpy(words, &saved, sizeof saved);
        for (const uint32_t word : words)
            all ^= word;
        return all & settings.zero;
    }

    /* Does the test of a chunk in a kernel with options, and takes from `allowed` what the row
     * omits.
     */
    __device__ chunk_masks test_with_options(const cells_tile &subtile, chunk_addresses at,
                                             uint32_t allowed[2]) const
    {
        const exclusion_table table(job, settings);
        uint32_t entries[2];
        int32_t types[2] = {};
        for (int w = 0; w < 2; w++) {
            entries[w] = shared_at<uint32_t>(hits.indices + 4 * (32 * w + lane_number()));
            if (by_types())
                types[w] = type_at(job.grid.particles, particle_of(entries[w]));
            else if (by_seeks())
                prefetch_to_l1_if(true, type_address(job.grid.particles, particle_of(entries[w])));
        }
        const auto candidates =
            EXCLUDES ? table.load(entries) : typename exclusion_table::candidates{};
        const chunk_test<RADII> &test = held.test;
        const chunk_masks masks =
            !by_types() ? test.by_distance(job.grid, subtile, at)
            : !(OPTIONS & MANY_TYPES) || (OPTIONS & FEW_TYPES && has_few_types(job.grid))
                ? test.by_types(job.grid, subtile, at, types, settings.type_reach,
                                shared_type_lookup(job, settings))
                : test.by_types(job.grid, subtile, at, types, settings.type_reach,
                                global_type_lookup(job, settings));
        if (EXCLUDES)
            table.apply(candidates, exclusions.probes, allowed);
        for (int w = 0; w < 2 && by_seeks(); w++) {
            const uint32_t entry = shared_at<uint32_t>(hits.indices + 4 * (32 * w + lane_number()));
            allowed[w] &= sought_candidates(job, row, particle_of(entry));
        }
        return masks;
    }

    __device__ void test_chunk(const cells_tile &subtile, bool is_last)
    {
        __syncwarp();
        const chunk_addresses at = {memory::CANDIDATES + 16 * chunk_start(),
                                    memory::RADII + 4 * chunk_start(), hits.scratch(is_last)};
        uint32_t allowed[2] = {held.allowed, ~0U}, found[2];
        const chunk_masks masks = OPTIONS ? test_with_options(subtile, at, allowed)
                                          : held.test.by_distance(job.grid, subtile, at);
        uint32_t uncertain = checks_each_hit();
        for (int w = 0; w < 2; w++) {
            found[w] = (masks.near[w] | ~masks.certain[w]) & allowed[w];
            uncertain |= ~masks.certain[w] & allowed[w];
        }
        if (__builtin_expect(__any_sync(ALL_LANES, uncertain != 0), false))
            resolve(subtile, found, masks.certain);
        hits.add_chunk(found);
        held.allowed = ~0U;
        waiting -= CHUNK, tested += CHUNK;
    }

    /* ---- The loop over both */

    __device__ bool is_over_limit() const
    {
        const cells_build_counters *counters = job.counters;
        return __any_sync(ALL_LANES, (tested > CELLS_LONGEST_ROW) |
                                         (load_relaxed(&counters->entries) > job.most_entries) |
                                         (load_relaxed(&counters->longest) > CELLS_LONGEST_ROW));
    }

    __device__ void flush_pool()
    {
        hits.emit(job.rows, known, false);
        flushed_bytes += hits.bytes();
        hits.drop_hits();
        abandoned |= tested >= HEAVY_TILE && is_over_limit();
    }

    __device__ void search_subtile(const cells_tile &subtile)
    {
        held.filter = {job.grid, subtile};
        const int position = begin + lane_number() - subtile.begin;
        const bool member = position >= 0 && position < subtile.end - subtile.begin;
        if (by_seeks() && !__any_sync(ALL_LANES, member && cells_seeks_any(&job, row)))
            return;
        const float4 q = from_middle(own.point, subtile);
        const float4 tested_as = {q.x, q.y, q.z, member ? q.w : FAR_SQUARED};
        held.test = {job.grid, subtile, tested_as, own.radius, by_types()};

        /* In a self search, the subtile's own points come first. */
        const bool with_own = RADII ? cells_gathers_itself(&job, &subtile) : job.self_search;
        append(with_own && member, q, own);
        held.allowed = with_own ? cells_allowed_in_tile(job.grid.half, position & 31) : ~0U;

        point_stream stream(subtile);
        held.cursor = {};
        /* With a second copy of the test, for the last chunks, the code would outgrow its cache. */
        for (;;) {
            if (__builtin_expect(stream.is_empty(), RADII != NO_RADII) &&
                !stream.refill(job, settings, subtile, abandoned, held.cursor)) {
                if (waiting == 0)
                    return;
                if (waiting < CHUNK)
                    pad();
            }
            const bool more = !stream.is_empty();
            if (waiting >= CHUNK) {
                const bool is_last = !more && waiting == CHUNK && subtile.end == end;
                /* This branch comes before the loads, since it would wait for them. */
                if (__builtin_expect(hits.is_full(is_last), false))
                    flush_pool();
                start_loads(stream);
                test_chunk(subtile, is_last);
            } else {
                start_loads(stream);
            }
            if (more)
                gather(stream, subtile);
        }
    }
};

} // namespace cells_cuda::search

#endif
