/* Finding the hits of one tile. The warp streams the runs around its rows through a filter against
 * their bounding box into shared memory, and tests those candidates a chunk at a time, while the
 * next points are on their way. */
#ifndef CELLS_CUDA_SEARCH_TILE_CUH
#define CELLS_CUDA_SEARCH_TILE_CUH

#include "kernels/cuda/search/exact.cuh"
#include "kernels/cuda/search/filter.cuh"
#include "kernels/cuda/search/hits.cuh"
#include "kernels/cuda/search/leaves.cuh"
#include "kernels/cuda/search/mask.cuh"
#include "kernels/cuda/search/runs.cuh"

namespace search
{

/* A squared length that puts a row or a candidate out of every reach. */
constexpr float FAR_SQUARED = 0x1p80F;

template <radii_use RADII>
class tile_search
{
    using point_stream = std::conditional_t<RADII != NO_RADII, leaf_stream, run_stream>;
    static constexpr int LOADS = point_stream::LOADS;

  public:
    hit_pool hits;
    kept_destination &known; /* of the lane's row, as far as the search was told */
    int32_t row;
    uint32_t tested = 0;      /* candidates */
    uint32_t freed_bytes = 0; /* of the pool, each time that it was full */
    int abandoned = false;    /* the list is hopeless, and the counts are too low */

    __device__ tile_search(const cells_search_job &the_job, const tile_setting &the_setting,
                           int32_t tile, kept_destination &the_known)
        : hits{the_setting.pool_end}, known(the_known), job(the_job), setting(the_setting),
          begin(tile * CELLS_TILE),
          end(min(static_cast<uint32_t>(begin + CELLS_TILE), static_cast<uint32_t>(job.count)))
    {
        read_centre();
    }

    /* Comes before each search. */
    __device__ void read_centre()
    {
        own = own_centre();
        row = own.point.index;
    }

    __device__ bool has_row() const
    {
        return lane_number() < end - begin;
    }

    /* Whether the pool holds all that the rows need. */
    __device__ bool holds_all() const
    {
        return !(freed_bytes | setting.details);
    }

    /* Counts the rows. What the pool cannot hold goes to the destination, while that has room. */
    __device__ void search(destination to)
    {
        known.keep(to);
        hits.reset(0);
        tested = freed_bytes = 0;
        for (int32_t first = begin;; read_centre()) {
            const cells_tile group = group_from(first);
            search_group(group);
            if (group.end == end)
                break;
            first = group.end;
        }
    }

    /* Instead of that: the counts that an earlier pass has found. */
    __device__ void take_counts()
    {
        hits.count = job.rows.counts[row] * has_row();
    }

    /* Writes the hits in the pool. Those with details have been written as they were found. */
    __device__ void write(destination to, bool whole) const
    {
        if (!setting.details)
            hits.write(job.rows, to, whole);
    }

  private:
    const cells_search_job &job;
    const tile_setting &setting;
    const int32_t begin, end; /* of the tile, among the job's points */
    int32_t waiting = 0;      /* candidates that are staged */

    struct centre {
        cells_point point;
        float radius;
    } own; /* only until its group's search has begun */

    /* Most of the registers. */
    struct registers {
        chunk_test<RADII> test;
        centre coming[LOADS];
        typename point_stream::cursor cursor;
        uint32_t allowed; /* those of the next 32 candidates that the row may list */
        box_filter<RADII> filter;
    } held = {};

    /* What is set aside for a closer look. */
    struct spare {
        registers held;
        int32_t row, count, freed, waiting;
        uint32_t next_word;
    };

    /* Read anew where it is needed, which spares its registers. */
    __device__ centre own_centre() const
    {
        const int32_t t = min(begin + lane_number(), end - 1);
        return {cells_load_point(job.points, t), RADII ? job.radii[t] : 0};
    }

    __device__ cells_tile group_from(int32_t first) const
    {
        const int32_t t = begin + lane_number();
        cells_point leader = {};
        for (int a = 0; a < 3; a++)
            leader.at[a] = __shfl_sync(ALL_LANES, own.point.at[a], first - begin);
        const float radius = RADII ? __shfl_sync(ALL_LANES, own.radius, first - begin) : 0;
        const bool joins = cells_fits_tile(&leader, &own.point,
                                           RADII ? cells_tile_width(&job, GROUP_REACHES, radius)
                                                 : setting.group_width);
        cells_tile group;
        group.begin = first;
        group.end = __reduce_min_sync(ALL_LANES, t > first && !joins ? min(t, end) : end);
        const bool member = t >= first && t < group.end;
        for (int a = 0; a < 3; a++) {
            const int32_t at = member ? own.point.at[a] : leader.at[a];
            group.search_box.low[a] = __reduce_min_sync(ALL_LANES, at);
            group.search_box.high[a] = __reduce_max_sync(ALL_LANES, at);
        }
        const int32_t bits = member ? __float_as_int(own.radius) : 0;
        group.search_box.radius = RADII ? __int_as_float(__reduce_max_sync(ALL_LANES, bits)) : 0;
        cells_complete_tile(&job.grid, &group);
        if (!RADII)
            group.search_box.reach = setting.reach;
        return group;
    }

    __device__ static float4 relative(const cells_point &point, const int32_t move[3])
    {
        float at[3];
        for (int a = 0; a < 3; a++)
            at[a] = static_cast<float>(point.at[a] + move[a]);
        return {at[0], at[1], at[2], at[0] * at[0] + at[1] * at[1] + at[2] * at[2]};
    }

    __device__ static float4 seen_from_middle(const cells_point &point, const cells_tile &group)
    {
        const int32_t move[3] = {-group.middle[0], -group.middle[1], -group.middle[2]};
        return relative(point, move);
    }

    /* Where the next chunk starts in the ring. */
    __device__ uint32_t chunk() const
    {
        return tested % RING;
    }

    __device__ void stage(bool keep, float4 candidate, const centre &of)
    {
        const unsigned kept = __ballot_sync(ALL_LANES, keep);
        const uint32_t place = waiting + __popc(kept & lanes_before());
        const uint32_t slot = (tested + place) % RING;
        store_if(keep, memory::STAGED + 16 * slot, candidate);
        store_if(keep, hits.indices + 4 * place, of.point.index);
        if (RADII)
            store_if(keep, memory::RADII + 4 * slot, of.radius);
        waiting += __popc(kept);
    }

    __device__ void send_for_points(point_stream &stream)
    {
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const uint32_t t = stream.point(setting, l, held.cursor);
            held.coming[l] = {cells_load_point(job.grid.points, t), RADII ? job.grid.radii[t] : 0};
        }
    }

    /* A load for which the ring may lack room is left to be sent for again. */
    __device__ void stage_points(point_stream &stream)
    {
        image_move moves[LOADS];
        for (int l = 0; l < LOADS; l++)
            moves[l] = stream.move(setting, l, held.cursor);
        __syncwarp();
        int l = 0;
#pragma unroll
        for (; l < LOADS; l++) {
            if ((l > 0 && !stream.has_load(l)) || (32 * l >= CHUNK && waiting > RING - 32))
                break;
            const centre &come = held.coming[l];
            const float4 seen = relative(come.point, moves[l].by);
            stage(held.filter.passes(seen, come.radius) && moves[l].counts, seen, come);
        }
        stream.advance(l, held.cursor);
    }

    /* Fills the last chunk with candidates that no row reaches. */
    __device__ void pad()
    {
        for (int half = 0, s = lane_number(); half < 2; half++, s += 32) {
            store_if(s >= waiting, memory::STAGED + 16 * (chunk() + s),
                     float4{0, 0, 0, FAR_SQUARED});
            if (RADII)
                store_if(s >= waiting, memory::RADII + 4 * (chunk() + s), 0);
        }
        waiting = CHUNK;
    }

    __device__ bool is_hopeless() const
    {
        const cells_build_counters *counters = job.counters;
        return __any_sync(ALL_LANES, (tested > CELLS_LONGEST_ROW) |
                                         (load_relaxed(&counters->entries) > job.most_entries) |
                                         (load_relaxed(&counters->longest) > CELLS_LONGEST_ROW));
    }

    __device__ void spill()
    {
        write(known, false);
        freed_bytes += hits.bytes();
        hits.free();
        abandoned |= tested >= HEAVY_TILE && is_hopeless();
    }

    /* Settles the hits that a distance in floats does not, and writes any details. */
    __device__ void settle(const cells_tile &group, uint32_t found[2], const uint32_t sure[2])
    {
        const centre from = own_centre();
        const float4 q = seen_from_middle(from.point, group);
        sighting seen = {from.point.index,
                         memory::STAGED + 16 * chunk(),
                         memory::RADII + 4 * chunk(),
                         hits.indices,
                         {q.x, q.y, q.z},
                         from.radius,
                         group.absolute_error,
                         {found[0], found[1]},
                         {sure[0], sure[1]}};
        const bool open = judge_again<RADII>(job.grid, seen);
        found[0] = seen.hits[0], found[1] = seen.hits[1];
        if (__builtin_expect(!__any_sync(ALL_LANES, open || setting.each_matters), true))
            return;
        spare aside = {held, row, hits.count, hits.freed, waiting, hits.next_word};
        if (found[0] | found[1]) {
            const destination all = known;
            seen.details = {all.offset + int64_t{hits.count} * job.rows.stride,
                            all.room - hits.count};
            const uint2 standing = look_closer(job, seen, &aside);
            found[0] = standing.x, found[1] = standing.y;
        }
        found[0] |= take_back(aside);
    }

    /* Gives 0, by way of all that it loads. The next test would otherwise wait for those loads, and
     * with them for any points that are on their way. */
    __device__ uint32_t take_back(spare back)
    {
        held = back.held, row = back.row;
        hits.count = back.count, hits.freed = back.freed, hits.next_word = back.next_word;
        waiting = __reduce_max_sync(ALL_LANES, back.waiting); /* shows that the lanes agree */
        uint32_t words[sizeof back / 4], all = 0;
        memcpy(words, &back, sizeof back);
        for (const uint32_t word : words)
            all ^= word;
        return all & setting.zero;
    }

    __device__ void test_chunk(const cells_tile &group, bool is_last)
    {
        __syncwarp();
        const verdicts v = held.test(job.grid, group, memory::STAGED + 16 * chunk(),
                                     memory::RADII + 4 * chunk(), hits.gap(is_last));
        uint32_t found[2] = {(v.near[0] | ~v.sure[0]) & held.allowed, v.near[1] | ~v.sure[1]};
        const uint32_t doubts = (~v.sure[0] & held.allowed) | ~v.sure[1] | setting.each_matters;
        if (__builtin_expect(__any_sync(ALL_LANES, doubts != 0), false))
            settle(group, found, v.sure);
        hits.add_chunk(found);
        held.allowed = ~0U;
        waiting -= CHUNK, tested += CHUNK;
    }

    __device__ void search_group(const cells_tile &group)
    {
        held.filter = {job.grid, group};
        const int place = begin + lane_number() - group.begin;
        const bool member = place >= 0 && place < group.end - group.begin;
        const float4 q = seen_from_middle(own.point, group);
        const float4 tested_as = {q.x, q.y, q.z, member ? q.w : FAR_SQUARED};
        held.test = {job.grid, group, tested_as, own.radius, memory::STAGED};

        /* The group's own points come first. */
        stage(job.self_search && member, q, own);
        held.allowed = job.self_search ? cells_allowed_in_tile(job.grid.half, place & 31) : ~0U;

        point_stream stream(group);
        held.cursor = {};
        /* With a second copy of the test, for the last chunks, the code would outgrow its cache. */
        for (;;) {
            if (__builtin_expect(stream.is_dry(), RADII != NO_RADII) &&
                !stream.refill(job, setting, group, abandoned, held.cursor)) {
                if (waiting == 0)
                    return;
                if (waiting < CHUNK)
                    pad();
            }
            const bool more = !stream.is_dry();
            if (waiting >= CHUNK) {
                const bool is_last = !more && waiting == CHUNK && group.end == end;
                /* Before the loads: this branch would wait for them. */
                if (__builtin_expect(hits.is_full(is_last), false))
                    spill();
                send_for_points(stream);
                test_chunk(group, is_last);
            } else {
                send_for_points(stream);
            }
            if (more)
                stage_points(stream);
        }
    }
};

} // namespace search

#endif
