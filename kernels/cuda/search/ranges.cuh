/* The points around a subtile, from the cell table. A round's ranges are laid end to end as one
 * stream, so that loads are full however short the ranges are. The subtile's own points are left
 * out. */
#ifndef CELLS_CUDA_SEARCH_RANGES_CUH
#define CELLS_CUDA_SEARCH_RANGES_CUH

#include "kernels/cuda/search/stencil.cuh"

#include <cells/scan.cuh>

namespace cells_cuda::search
{

struct alignas(16) range_entry {
    int32_t move[3];
    uint32_t at_end; /* The range would reach this point if it went on to the stream's end. */
};
static_assert(memory::RANGES + 33 * sizeof(range_entry) <= memory::WALK);

template <bool IN_BLOCKS>
class range_stream
{
  public:
    /* So many loads of 32 points make about a chunk of candidates. */
    static constexpr int LOADS = 2;

    /* The cursor is what differs between the lanes. The search holds it, in order to save it. */
    struct cursor {
        int32_t start;           /* The lane's range starts so many points after the next one. */
        int32_t behind;          /* The lane's next point is here, counted from the stream's end. */
        uint32_t entry;          /* This is the address of the range before the next point. */
        uint32_t entries[LOADS]; /* These are the ranges of the points being loaded. */
    };

    __device__ explicit range_stream(const cells_tile &subtile) : walk(subtile.search_box) {}

    __device__ bool is_empty() const
    {
        return left <= 0;
    }

    /* Lays out the next round that has any points. Returns false if there is none. */
    __device__ bool refill(const cells_search_job &job, const tile_settings &settings,
                           const cells_tile &subtile, const int &stop, cursor &at)
    {
        while (is_empty()) {
            if (walk.is_over || stop)
                return false;
            at = lay_out(job, subtile, next_slices(job, settings, subtile));
        }
        return true;
    }

    /* Returns the lane's point in load l. Each range that starts within the load sets a bit, and a
     * lane counts the bits up to its own to find its range. */
    __device__ uint32_t point(const tile_settings &settings, int l, cursor &at) const
    {
        uint32_t bit; /* In PTX it is 0 unless the shift is 0 to 31. */
        asm("shl.b32 %0, 1, %1;" : "=r"(bit) : "r"(at.start));
        const uint32_t starts = warp_or(bit);
        at.entries[l] = at.entry + 16 * __popc(starts & lanes_up_to());
        at.entry += 16 * __popc(starts), at.start -= 32;
        return min(shared_at<range_entry>(at.entries[l]).at_end + at.behind + 32 * l,
                   settings.points);
    }

    __device__ bool has_load(int) const
    {
        return true;
    }

    __device__ image_move move(const tile_settings &, int l, const cursor &at) const
    {
        const range_entry range = shared_at<range_entry>(at.entries[l]);
        return {{range.move[0], range.move[1], range.move[2]}, at.behind < -32 * l};
    }

    __device__ void advance(int loads, cursor &at)
    {
        left -= 32 * loads, at.behind += 32 * loads;
    }

  private:
    stencil_walk<false, IN_BLOCKS> walk;
    int32_t sliced = 0; /* So many points of each range are done. */
    int32_t left = 0;   /* So many points remain in the stream. */

    __device__ cells_range next_slices(const cells_search_job &job, const tile_settings &settings,
                                       const cells_tile &subtile)
    {
        cells_range own = walk.look_up(job, settings, subtile);
        const int32_t length = max(own.end - own.begin, 0) - sliced;
        own.end = length > SLICE ? own.begin + sliced + SLICE : own.end;
        own.begin = length > 0 ? own.begin + sliced : own.end;
        sliced = __any_sync(ALL_LANES, length > SLICE) ? sliced + SLICE : 0;
        if (!sliced)
            walk.advance(job.grid);
        return own;
    }

    /* The first entry is for what follows the subtile's own points, since one range may lie on both
     * sides of them. */
    __device__ cursor lay_out(const cells_search_job &job, const cells_tile &subtile,
                              cells_range own)
    {
        const bool meets = job.self_search && own.image_sign == 0 && own.begin < subtile.end &&
                           own.end > subtile.begin;
        const int32_t after = warp_max(meets ? own.end - subtile.end : 0);
        const int32_t length = max((meets ? subtile.begin : own.end) - own.begin, 0);
        const int32_t first = max(after, 0);
        const int32_t before = first + cells::warp_inclusive_scan(length, cells::plus{}) - length;
        const unsigned present = __ballot_sync(ALL_LANES, length > 0);
        left = first + warp_sum(length);
        const uint32_t at_end = left;
        __syncwarp();
        store_if(lane_number() == 0, memory::RANGES,
                 range_entry{{-subtile.middle[0], -subtile.middle[1], -subtile.middle[2]},
                             at_end + subtile.end});
        store_if(length > 0, memory::RANGES + 16 + 16 * __popc(present & lanes_before()),
                 range_entry{{own.offset[0], own.offset[1], own.offset[2]},
                             at_end - before + own.begin});
        __syncwarp();
        return {length > 0 ? before : -1, lane_number() - left, memory::RANGES};
    }
};

} // namespace cells_cuda::search

#endif
