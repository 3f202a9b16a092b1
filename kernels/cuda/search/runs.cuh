/* The points around a group, from the cell table. A round's runs are laid end to end as one stream,
 * so that loads are full however short the runs are. The group's own points are left out. */
#ifndef CELLS_CUDA_SEARCH_RUNS_CUH
#define CELLS_CUDA_SEARCH_RUNS_CUH

#include "kernels/cuda/search/stencil.cuh"

#include <cells/scan.cuh>

namespace search
{

struct alignas(16) run_entry {
    int32_t move[3];
    uint32_t at_end; /* the point that the run would reach at the stream's end */
};
static_assert(memory::RUNS + 33 * sizeof(run_entry) <= memory::WALK);

class run_stream
{
  public:
    /* About as many points as make a chunk of candidates. */
    static constexpr int LOADS = 2;

    /* What is in the lanes. The search holds it, in order to set it aside. */
    struct cursor {
        int32_t start;           /* of the lane's run, from the next point */
        int32_t behind;          /* the lane's next point, from the stream's end */
        uint32_t entry;          /* of the run before the next point */
        uint32_t entries[LOADS]; /* of the points that are being loaded */
    };

    __device__ explicit run_stream(const cells_tile &group) : walk(group.search_box) {}

    __device__ bool is_dry() const
    {
        return left <= 0;
    }

    /* Tells whether there is more to take. */
    __device__ bool refill(const cells_search_job &job, const tile_setting &setting,
                           const cells_tile &group, const int &stop, cursor &at)
    {
        while (is_dry()) {
            if (walk.is_over || stop)
                return false;
            at = lay_out(job, group, next_slices(job, setting, group));
        }
        return true;
    }

    /* The lane's point in load l. Each run that starts within the load sets a bit, and a lane
     * counts the bits up to its own to find its run. */
    __device__ uint32_t point(const tile_setting &setting, int l, cursor &at) const
    {
        uint32_t bit; /* 0 unless the shift is 0 to 31 */
        asm("shl.b32 %0, 1, %1;" : "=r"(bit) : "r"(at.start));
        const uint32_t starts = __reduce_or_sync(ALL_LANES, bit);
        at.entries[l] = at.entry + 16 * __popc(starts & cuda::ptx::get_sreg_lanemask_le());
        at.entry += 16 * __popc(starts), at.start -= 32;
        return min(shared_at<run_entry>(at.entries[l]).at_end + at.behind + 32 * l, setting.points);
    }

    __device__ bool has_load(int) const
    {
        return true;
    }

    __device__ image_move move(const tile_setting &, int l, const cursor &at) const
    {
        const run_entry run = shared_at<run_entry>(at.entries[l]);
        return {{run.move[0], run.move[1], run.move[2]}, at.behind < -32 * l};
    }

    __device__ void advance(int loads, cursor &at)
    {
        left -= 32 * loads, at.behind += 32 * loads;
    }

  private:
    stencil_walk<false> walk;
    int32_t sliced = 0; /* points of each run that are done */
    int32_t left = 0;   /* in the stream */

    __device__ cells_range next_slices(const cells_search_job &job, const tile_setting &setting,
                                       const cells_tile &group)
    {
        cells_range own = walk.look_up(job, setting, group);
        const int32_t length = max(own.end - own.begin, 0) - sliced;
        own.end = length > SLICE ? own.begin + sliced + SLICE : own.end;
        own.begin = length > 0 ? own.begin + sliced : own.end;
        sliced = __any_sync(ALL_LANES, length > SLICE) ? sliced + SLICE : 0;
        if (!sliced)
            walk.advance(job.grid);
        return own;
    }

    /* The first entry is for what follows the group's own points, since one run may lie on both
     * sides of them. */
    __device__ cursor lay_out(const cells_search_job &job, const cells_tile &group, cells_range own)
    {
        const bool meets = job.self_search && own.image_sign == 0 && own.begin < group.end &&
                           own.end > group.begin;
        const int32_t after = __reduce_max_sync(ALL_LANES, meets ? own.end - group.end : 0);
        const int32_t length = max((meets ? group.begin : own.end) - own.begin, 0);
        const int32_t first = max(after, 0);
        const int32_t before = first + cells::warp_inclusive_scan(length, cells::plus{}) - length;
        const unsigned present = __ballot_sync(ALL_LANES, length > 0);
        left = first + __reduce_add_sync(ALL_LANES, length);
        const uint32_t at_end = left;
        __syncwarp();
        store_if(
            lane_number() == 0, memory::RUNS,
            run_entry{{-group.middle[0], -group.middle[1], -group.middle[2]}, at_end + group.end});
        store_if(
            length > 0, memory::RUNS + 16 + 16 * __popc(present & lanes_before()),
            run_entry{{own.offset[0], own.offset[1], own.offset[2]}, at_end - before + own.begin});
        __syncwarp();
        return {length > 0 ? before : -1, lane_number() - left, memory::RUNS};
    }
};

} // namespace search

#endif
