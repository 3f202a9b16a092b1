/* The slots of one tile of finished rows, for a warp whose lanes each have one of its rows. They
 * are taken in steps of 32 consecutive slots, a slot for each lane, from a multiple of 32 on. The
 * two layouts have a class each, with the same members. */
#ifndef CELLS_CUDA_SEARCH_TILE_SLOTS_CUH
#define CELLS_CUDA_SEARCH_TILE_SLOTS_CUH

#include "kernels/cuda/device/warp.cuh"

namespace cells_cuda::search
{

/* Some steps start at slot `first` of the rows. Their slots from `begin` up to `end` are the
 * tile's.
 */
struct slot_range {
    int64_t first;
    int32_t begin, end;

    /* Tells whether it has a word of an array with so many words in each slot. */
    __device__ bool has(int32_t word, int32_t words_per_slot = 1) const
    {
        return word >= words_per_slot * begin && word < words_per_slot * end;
    }
};

class interleaved_slots
{
  public:
    __device__ interleaved_slots(int64_t offset, int32_t the_count, bool has_row)
        : base(__shfl_sync(ALL_LANES, offset, 0)), count(has_row ? the_count : 0),
          longest(warp_max(count))
    {
    }

    __device__ int32_t steps() const
    {
        return longest;
    }

    /* Returns the range of so many steps from `step` on. */
    __device__ slot_range range(int32_t step, int32_t steps) const
    {
        return {base + int64_t{step} * 32, 0, 32 * min(longest - step, steps)};
    }

    /* Tells whether the lane's slot is an entry, and neither padding nor another tile's. */
    __device__ bool is_entry(int32_t step) const
    {
        return step < count;
    }

    /* Returns the lane that has the row of this lane's slot. */
    __device__ int row_lane(int32_t) const
    {
        return threadIdx.x % 32;
    }

    /* Returns that lane's `value`. */
    template <typename T>
    __device__ static T of_row(T value, int)
    {
        return value;
    }

  private:
    const int64_t base;
    const int32_t count, longest;
};

class compressed_slots
{
  public:
    /* A lane without a row repeats that of the lane before. */
    __device__ compressed_slots(int64_t offset, int32_t count, bool)
        : first(__shfl_sync(ALL_LANES, offset, 0)), row_end(offset + count - (first & -32)),
          end(__shfl_sync(ALL_LANES, row_end, 31))
    {
    }

    /* No tile has more than 2^35 slots. */
    __device__ int32_t steps() const
    {
        return static_cast<int32_t>((end + 31) >> 5);
    }

    __device__ slot_range range(int32_t step, int32_t steps) const
    {
        return {(first & -32) + int64_t{step} * 32,
                step == 0 ? static_cast<int32_t>(first & 31) : 0, slots_before(end, step, steps)};
    }

    __device__ bool is_entry(int32_t step) const
    {
        return range(step, 1).has(threadIdx.x % 32);
    }

    /* This is a binary search over the lanes. */
    __device__ int row_lane(int32_t step) const
    {
        const int32_t own_end = slots_before(row_end, step, 1), slot = threadIdx.x % 32;
        int row = 0;
#pragma unroll
        for (int half = 16; half > 0; half /= 2)
            row += __shfl_sync(ALL_LANES, own_end, row + half - 1) <= slot ? half : 0;
        return row;
    }

    template <typename T>
    __device__ static T of_row(T value, int lane)
    {
        return __shfl_sync(ALL_LANES, value, lane);
    }

  private:
    const int64_t first, row_end, end; /* The last two count from the start of step 0. */

    /* Returns how many slots of so many steps from `step` on lie before `slot`. */
    __device__ static int32_t slots_before(int64_t slot, int32_t step, int32_t steps)
    {
        const int32_t ahead = static_cast<int32_t>(slot >> 5) - step;
        return ahead < 0        ? 0
               : ahead >= steps ? 32 * steps
                                : 32 * ahead + static_cast<int32_t>(slot & 31);
    }
};

} // namespace cells_cuda::search

#endif
