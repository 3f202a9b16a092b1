/* Finding the hits of one tile. The warp streams the runs around its rows through a filter against
 * their bounding box into shared memory, and tests those candidates a chunk at a time, while the
 * next points are on their way. */
#ifndef CELLS_CUDA_SEARCH_TILE_CUH
#define CELLS_CUDA_SEARCH_TILE_CUH

#include "kernels/cuda/search/closer.cuh"
#include "kernels/cuda/search/runs.cuh"
#include "kernels/cuda/search/tests.cuh"

namespace search
{

/* A kernel parameter, and so costs no registers. */
struct tile_setting {
    int32_t capacity;
    uint32_t each_matters; /* every hit needs a closer look */
};

/* Passes the points within some distance of a group's box. It measures in that distance, since
 * clamping to 0..1 comes free with a product, where a maximum would not. */
struct box_filter {
    float scale, half[3];

    box_filter() = default;

    __device__ box_filter(const cells_group &group, float distance) : scale(reciprocal(distance))
    {
        for (int a = 0; a < 3; a++)
            half[a] = group.half[a] * scale;
    }

    __device__ bool passes(float4 c) const
    {
        const float x = __saturatef(fabsf(c.x) * scale - half[0]);
        const float y = __saturatef(fabsf(c.y) * scale - half[1]);
        const float z = __saturatef(fabsf(c.z) * scale - half[2]);
        return x * x + y * y + z * z < 1;
    }
};

template <bool RADII>
class tile_search
{
    using memory = warp_memory<RADII>;

  public:
    row own;
    uint32_t candidates = 0; /* tested, apart from those in the hit words */
    int abandoned = false;   /* the list is hopeless, and the counts are too low */

    __device__ tile_search(const cells_search_job &the_job, const tile_setting &the_setting,
                           int32_t tile)
        : job(the_job), setting(the_setting), begin(tile * CELLS_TILE),
          end(begin + min(CELLS_TILE, static_cast<int32_t>(job.count) - begin))
    {
        const int32_t t = begin + min(lane_number(), end - begin - 1);
        own = {cells_load_point(job.points, t), RADII ? job.radii[t] : 0};
        held.lane = lane_number();
        own.next_word = own.words =
            memory::words(setting.capacity) + lane_number() * sizeof(hit_word);
    }

    __device__ bool has_row() const
    {
        return lane_number() < end - begin;
    }

    /* Whether the hit words hold all that the rows need. */
    __device__ bool holds_all() const
    {
        return candidates == 0 && !cells_has_details(&job.rows);
    }

    __device__ uint32_t all_candidates() const
    {
        return candidates + tested;
    }

    /* Counts the rows. What the hit words cannot hold goes to the destination, while it has room.
     */
    __device__ void search(destination to)
    {
        own.to = to;
        own.count = own.written = tested = 0;
        own.next_word = own.words;
        candidates = 0;
        for (int32_t first = begin; first < end;) {
            const cells_group group = group_from(first);
            search_group(group);
            first = group.end;
        }
    }

    /* Writes the rest. */
    __device__ void write(destination to)
    {
        own.to = to;
        write_hits(job.rows, own, memory::STAGED, memory::INDICES, holds_all());
    }

  private:
    const cells_search_job &job;
    const tile_setting &setting;
    const int32_t begin, end; /* of the tile, among the job's points */
    int32_t tested = 0;       /* candidates whose hits are in the words */
    int32_t waiting = 0;      /* those after them, which are staged */
    uint32_t allowed[2];      /* the candidates of the next chunk that the row may list */

    /* Most of the registers. */
    struct registers {
        chunk_test<RADII> test;
        cells_run runs; /* one in each lane */
        cells_point points[LOADS];
        float radii[LOADS];
        box_filter filter; /* with one cutoff */
        int lane;          /* so that addresses are derived from it anew, and not spilled */
    } held = {};

    /* What is set aside for a closer look. */
    struct spare {
        cells_point point;
        int64_t offset;
        int32_t room, written;
        registers held;
    };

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

    __device__ static float4 relative(const cells_point &point, const int32_t move[3])
    {
        float at[3];
        for (int a = 0; a < 3; a++)
            at[a] = static_cast<float>(point.at[a] + move[a]);
        return {at[0], at[1], at[2], at[0] * at[0] + at[1] * at[1] + at[2] * at[2]};
    }

    __device__ float4 centre_in(const cells_group &group) const
    {
        const int32_t move[3] = {-group.middle[0], -group.middle[1], -group.middle[2]};
        return relative(own.point, move);
    }

    __device__ box_filter filter_for(const cells_group &group, float radius) const
    {
        const cells_grid &grid = job.grid;
        const float reach = RADII ? cells_reach(&grid, group.vicinity.radius, radius) : grid.base;
        return {group, reach + cells_margin(&grid, group.slack, reach)};
    }

    __device__ void stage(bool keep, float4 candidate, float radius, int32_t index)
    {
        const unsigned kept = __ballot_sync(ALL_LANES, keep);
        const uint32_t slot = waiting + __popc(kept & lanes_before());
        store_if(keep, memory::STAGED + 16 * slot, candidate);
        store_if(keep, memory::INDICES + 4 * tested + 4 * slot, index);
        if (RADII)
            store_if(keep, memory::RADII_AT + 4 * slot, __float_as_int(radius));
        waiting += __popc(kept);
    }

    __device__ void take(const cells_group &group, const batch &b)
    {
        if (b.is_filler && waiting < CHUNK)
            pad();
        /* Before the loads: this branch would wait for them. */
        if (__builtin_expect(tested + (waiting & -CHUNK) > setting.capacity, false))
            spill();
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            const int32_t t = min(b.firsts[l] + lane_number(), b.end - 1);
            held.points[l] = cells_load_point(job.grid.points, t);
            held.radii[l] = RADII ? job.grid.radii[t] : 0;
        }
        test_whole_chunks(group);
        if (b.is_filler)
            return;
        int32_t move[3];
        for (int a = 0; a < 3; a++)
            move[a] = __shfl_sync(ALL_LANES, held.runs.offset[a], b.lane);
#pragma unroll
        for (int l = 0; l < LOADS; l++) {
            if (l > 0 && b.firsts[l] >= b.end)
                break;
            const float4 c = relative(held.points[l], move);
            const box_filter filter = RADII ? filter_for(group, held.radii[l]) : held.filter;
            stage(filter.passes(c) & b.has(b.firsts[l] + lane_number()), c, held.radii[l],
                  held.points[l].index);
        }
    }

    /* Fills the last chunk with candidates that no row reaches. */
    __device__ void pad()
    {
        for (int half = 0, s = held.lane; half < 2; half++, s += 32) {
            store_if(s >= waiting, memory::STAGED + 16 * s, float4{0, 0, 0, 0x1p80F});
            if (RADII)
                store_if(s >= waiting, memory::RADII_AT + 4 * s, 0);
        }
        waiting = CHUNK;
    }

    /* Moves the `waiting` items at `from`, at most `most`, down to `to`. */
    template <typename T>
    __device__ void move_down(uint32_t to, uint32_t from, int most) const
    {
#pragma unroll
        for (int first = 0; first < most; first += 32)
            if (const int s = first + held.lane; s < waiting)
                shared_at<T>(to + s * sizeof(T)) = shared_at<T>(from + s * sizeof(T));
    }

    __device__ bool is_hopeless() const
    {
        const volatile cells_tally *tally = job.tally;
        return __any_sync(ALL_LANES, (candidates > CELLS_LONGEST_ROW) |
                                         (tally->entries > job.most_entries) |
                                         (tally->longest > CELLS_LONGEST_ROW));
    }

    /* Empties the hit words. */
    __device__ void spill()
    {
        write_hits(job.rows, own, memory::STAGED, memory::INDICES, false);
        __syncwarp();
        move_down<int32_t>(memory::INDICES, memory::INDICES + 4 * tested, STAGE);
        __syncwarp();
        own.written = own.count;
        own.next_word = own.words;
        candidates += tested;
        tested = 0;
        abandoned |= candidates >= HEAVY_TILE && is_hopeless();
    }

    /* Settles the hits that a distance in floats does not, and writes any details. */
    __device__ void settle(const cells_group &group, int first, uint32_t hits[2],
                           const uint32_t sure[2])
    {
        const float4 q = centre_in(group);
        sighting seen = {
            own.point.index,
            memory::STAGED + 16 * first,
            memory::RADII_AT + 4 * first,
            memory::INDICES + 4 * tested,
            {q.x, q.y, q.z},
            own.radius,
            group.slack,
            {hits[0], hits[1]},
            {sure[0], sure[1]},
            {own.to.offset + int64_t{own.count} * job.rows.stride, own.to.room - own.count}};
        const bool open = judge_again<RADII>(job.grid, seen);
        hits[0] = seen.hits[0], hits[1] = seen.hits[1];
        if (__builtin_expect(!__any_sync(ALL_LANES, open || setting.each_matters), true))
            return;
        spare aside = {own.point, own.to.offset, own.to.room, own.written, held};
        if (hits[0] | hits[1]) {
            const uint2 standing = look_closer(job, seen, &aside);
            hits[0] = standing.x, hits[1] = standing.y;
        }
        own.point = aside.point, own.to = {aside.offset, aside.room}, own.written = aside.written;
        held = aside.held;
    }

    __device__ void test_chunk(const cells_group &group, int first)
    {
        /* The hit words that this chunk may fill are free until then. */
        const uint32_t exchange = memory::words(setting.capacity) + tested * (WORD_STEP / 32);
        const verdicts v = held.test(job.grid, group, memory::STAGED + 16 * first,
                                     memory::RADII_AT + 4 * first, exchange);
        uint32_t hits[2], doubts = setting.each_matters;
        for (int w = 0; w < 2; w++) {
            hits[w] = (v.near[w] | ~v.sure[w]) & allowed[w];
            doubts |= ~v.sure[w] & allowed[w];
        }
        if (__any_sync(ALL_LANES, doubts != 0))
            settle(group, first, hits, v.sure);
        for (int w = 0; w < 2; w++, tested += 32)
            if (hits[w]) {
                shared_at<hit_word>(own.next_word) = {hits[w], memory::INDICES + 4 * tested};
                own.next_word += WORD_STEP;
            }
        own.count += __popc(hits[0]) + __popc(hits[1]);
        allowed[0] = allowed[1];
    }

    __device__ void test_whole_chunks(const cells_group &group)
    {
        if (waiting < CHUNK)
            return;
        __syncwarp();
        int first = 0;
        do {
            test_chunk(group, first);
            waiting -= CHUNK, first += CHUNK;
        } while (waiting >= CHUNK);
        __syncwarp();
        move_down<float4>(memory::STAGED, memory::STAGED + 16 * first, CHUNK);
        if (RADII)
            move_down<float>(memory::RADII_AT, memory::RADII_AT + 4 * first, CHUNK);
        __syncwarp();
    }

    __device__ void search_group(const cells_group &group)
    {
        held.filter = filter_for(group, 0);
        held.test = {job.grid, group, centre_in(group), own.radius, memory::STAGED};

        /* The group's own points come first. A row leaves itself out; in a half list, also those
         * before it. */
        const int place = begin + lane_number() - group.begin;
        const bool member = place >= 0 && place < group.end - group.begin;
        const uint32_t self = 1U << (place & 31), others = job.grid.half ? 0U - 2 * self : ~self;
        stage(job.of_grid && member, centre_in(group), own.radius, own.point.index);
        allowed[1] = member ? ~0U : 0;
        allowed[0] = job.of_grid ? allowed[1] & others : allowed[1];

        for_each_batch<RADII>(job, group, held.runs, abandoned, waiting,
                              [&](const batch &b) { take(group, b); });
    }
};

} // namespace search

#endif
