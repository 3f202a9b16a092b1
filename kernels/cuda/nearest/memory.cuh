/* The shared memory in which one warp finds the k nearest. */
#ifndef CELLS_CUDA_NEAREST_MEMORY_CUH
#define CELLS_CUDA_NEAREST_MEMORY_CUH

#include "kernels/common/nearest_radius.h"
#include "kernels/cuda/device/warp.cuh"

namespace cells_cuda::nearest
{

__device__ inline int lane_number()
{
    __builtin_assume(threadIdx.x < 32);
    return static_cast<int>(threadIdx.x);
}

struct alignas(8) chosen_leaf {
    int32_t leaf, tag;
};

/* A neighbourhood is a cube of 256 steps a side. A position in it has a byte for each axis. */
struct alignas(16) listed_leaf {
    uint32_t low, high;
    chosen_leaf which;
};

/* An array lies so many bytes into the shared memory. */
template <typename T>
struct warp_array {
    uint32_t offset;

    __device__ T *data() const
    {
        extern __shared__ int4 block_memory[];
        return reinterpret_cast<T *>(reinterpret_cast<char *>(block_memory) + offset);
    }

    __device__ T &operator[](int32_t k) const
    {
        return data()[k];
    }
};

/* A candidate's number counts the points of the chosen leaves. A hit is a candidate that is within
 * the radius. */
struct warp_layout {
    int32_t most_listed, most_chosen, most_hits, buckets;
    uint32_t bytes = 0;

    warp_array<uint32_t> centres; /* Each row has its position in the neighbourhood. */
    warp_array<listed_leaf> listed;
    warp_array<chosen_leaf> chosen;

    /* The hits are kept as they were found, and then by bucket. */
    warp_array<double> squares[2];
    warp_array<uint16_t> numbers[2];
    /* This has each hit's place in its bucket, and later each entry's place among the buckets. */
    warp_array<uint16_t> places;
    warp_array<int32_t> starts; /* Each bucket has one, and there is one more. */

    /* These wait for the end of the tile, and have an entry for each row. */
    warp_array<int32_t> counts;
    warp_array<double> last_distances;

    explicit warp_layout(int32_t wanted)
        : most_listed(224 + wanted), most_chosen(80 + wanted), most_hits(64 + 2 * wanted),
          buckets((wanted + wanted / 2 + 63) / 64 * 64)
    {
        take(centres, CELLS_TILE);
        take(listed, most_listed);
        take(chosen, most_chosen);
        for (int copy = 0; copy < 2; copy++) {
            take(squares[copy], most_hits);
            take(numbers[copy], most_hits);
        }
        take(places, most_hits);
        take(starts, buckets + 1);
        take(counts, CELLS_TILE);
        take(last_distances, CELLS_TILE);
    }

  private:
    template <typename T>
    void take(warp_array<T> &array, int32_t count)
    {
        array.offset = bytes;
        bytes += (count * sizeof(T) + 15) / 16 * 16;
    }
};

} // namespace cells_cuda::nearest

#endif
