/* One block's part in a pass of the radix sort: ordering a tile by one digit.
 *
 * Each warp takes consecutive rows of 32 pairs. Ballots find the lanes of a row that share a digit,
 * and the warp's own counters rank them after its earlier rows; no atomics are involved, so sorted
 * and skewed keys cost no more than random ones. A scan over warps and bins turns ranks into places
 * in shared memory, from where each bin's pairs leave in one contiguous piece. */
#ifndef CELLS_CUDA_SORT_TILE_CUH
#define CELLS_CUDA_SORT_TILE_CUH

#include "kernels/cuda/launch.cuh"

#include <cells/scan.cuh>

struct sort_pass {
    const void *keys, *values;         /* no values: each pair's index */
    void *sorted_keys, *sorted_values; /* no values: the keys are alone */
    uint32_t count;
    int shift, bits;
};

/* The width of the next digit, when `passes` share the remaining bits evenly. */
__host__ __device__ inline int digit_bits(int remaining_bits, int passes)
{
    return remaining_bits / passes;
}

/* The lanes whose `digit` equals this lane's. In PTX, because the compiler otherwise tests each bit
 * twice. */
template <int BITS>
__device__ __forceinline__ unsigned lanes_with_digit(unsigned digit)
{
    unsigned lanes = ~0u;
#pragma unroll
    for (int bit = 0; bit < BITS; bit++) {
        unsigned agreeing;
        asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                     "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(1u << bit));
        lanes &= agreeing;
    }
    return lanes;
}

/* A tile has up to MAX_ROWS pairs for each thread, and a digit up to MAX_BITS bits. */
template <typename Key, typename Value, int THREADS, int MAX_ROWS, int MAX_BITS>
struct sort_tile {
    static constexpr int WARPS = THREADS / 32;
    /* Thread t looks after bins t * OWNED onwards. */
    static constexpr int OWNED = ((1 << MAX_BITS) + THREADS - 1) / THREADS;
    static_assert(THREADS * MAX_ROWS < 1 << 16 && MAX_ROWS % 2 == 0, "places are 16-bit, in pairs");

    struct alignas(2 * OWNED) owned_counts {
        uint16_t of[OWNED];
    };

    int rows, bins;
    uint32_t first, size; /* of the tile, in the array */
    Key *staged_keys;
    Value *staged_values;
    uint32_t *offsets;  /* of each bin: from a place in the tile to the place in the array */
    uint16_t *counters; /* of each warp and bin */

    static size_t shared_bytes(int rows, int bins, bool has_values)
    {
        return size_t{THREADS} * rows * (sizeof(Key) + (has_values ? sizeof(Value) : 0)) +
               bins * (sizeof(uint32_t) + WARPS * sizeof(uint16_t));
    }

    /* `bin_count` is at least 8, and covers the digit of every pass. */
    __device__ __forceinline__ sort_tile(uint32_t count, int row_count, int bin_count)
        : rows(row_count), bins(bin_count), first(blockIdx.x * THREADS * row_count),
          size(min(count - first, uint32_t{THREADS} * row_count))
    {
        extern __shared__ uint4 shared[];
        counters = reinterpret_cast<uint16_t *>(shared);
        offsets = reinterpret_cast<uint32_t *>(counters + WARPS * bins);
        staged_keys = reinterpret_cast<Key *>(offsets + bins);
        staged_values = reinterpret_cast<Value *>(staged_keys + THREADS * rows);
    }

    __device__ __forceinline__ bool owns_bins() const
    {
        return threadIdx.x * OWNED < bins;
    }

    static __device__ __forceinline__ unsigned digit_of(const sort_pass &pass, Key key)
    {
        return static_cast<unsigned>(key >> pass.shift) & ((1u << pass.bits) - 1);
    }

    /* Reads the tile and orders it in shared memory. As soon as an owner's counts are known, it
     * calls `announce(counts)`. It then sets its `offsets` to minus its bins' starts in the tile.
     *
     * A partial tile is padded with keys of all ones, which swell its last bin and come last. */
    template <typename Announce>
    __device__ __forceinline__ void stage(const sort_pass &pass, Announce announce) const
    {
        const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        const uint32_t own = warp * 32 * rows + lane;
        const int left = min(static_cast<int>(size - own), 32 * rows);
        const Key *key_source = static_cast<const Key *>(pass.keys) + first + own;
        Key keys[MAX_ROWS];
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++)
            keys[r] = 32 * r < left ? key_source[32 * r] : ~Key{0};

        uint16_t *warp_counters = counters + warp * bins;
        for (int k = lane; k < bins / 8; k += 32)
            reinterpret_cast<uint4 *>(warp_counters)[k] = {};
        __syncwarp();

        uint32_t ranks[MAX_ROWS / 2];
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++) {
            if (r == rows)
                break;
            const uint32_t rank = rank_in_warp(digit_of(pass, keys[r]), warp_counters);
            ranks[r / 2] = r % 2 ? ranks[r / 2] + (rank << 16) : rank;
        }

        Value values[MAX_ROWS];
        if (pass.values) {
            const Value *value_source = static_cast<const Value *>(pass.values) + first + own;
#pragma unroll
            for (int r = 0; r < MAX_ROWS; r++)
                values[r] = 32 * r < left ? value_source[32 * r] : 0;
        } else {
#pragma unroll
            for (int r = 0; r < MAX_ROWS; r++)
                values[r] = first + own + 32 * r;
        }
        __syncthreads();
        scan_counters(announce);
        __syncthreads();

#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++) {
            if (r == rows)
                break;
            const uint32_t rank = r % 2 ? ranks[r / 2] >> 16 : ranks[r / 2] & 0xffff;
            const uint32_t place = warp_counters[digit_of(pass, keys[r])] + rank;
            staged_keys[place] = keys[r];
            if (pass.sorted_values)
                staged_values[place] = values[r];
        }
    }

    /* Writes the tile out, once the owners have added to `offsets` where its bins begin. */
    __device__ __forceinline__ void write(const sort_pass &pass) const
    {
        __syncthreads();
#pragma unroll 8
        for (uint32_t k = threadIdx.x; k < size; k += THREADS) {
            const Key key = staged_keys[k];
            const uint32_t place = offsets[digit_of(pass, key)] + k;
            static_cast<Key *>(pass.sorted_keys)[place] = key;
            if (pass.sorted_values)
                static_cast<Value *>(pass.sorted_values)[place] = staged_values[k];
        }
    }

  private:
    /* How many of the warp's earlier keys have this digit. */
    static __device__ __forceinline__ uint32_t rank_in_warp(unsigned digit, uint16_t *warp_counters)
    {
        const unsigned lane = threadIdx.x % 32;
        const unsigned peers = lanes_with_digit<MAX_BITS>(digit);
        const uint32_t rank = warp_counters[digit] + __popc(peers & ((1u << lane) - 1));
        __syncwarp();
        if (peers >> lane == 1)
            warp_counters[digit] = static_cast<uint16_t>(rank + 1);
        __syncwarp();
        return rank;
    }

    /* Replaces each counter by the place in the tile of its first key. */
    template <typename Announce>
    __device__ __forceinline__ void scan_counters(Announce announce) const
    {
        owned_counts *column = reinterpret_cast<owned_counts *>(counters) + threadIdx.x;
        const int pitch = bins / OWNED;
        owned_counts counts = {};
        uint32_t total = 0;
        if (owns_bins()) {
#pragma unroll
            for (int w = 0; w < WARPS; w++)
                add(&counts, column[w * pitch]);
            announce(counts);
            for (int b = 0; b < OWNED; b++)
                total += counts.of[b];
        }
        uint32_t start = cells::block_exclusive_scan<THREADS>(total, 0, cells::plus{});
        if (!owns_bins())
            return;
        owned_counts places;
        for (int b = 0; b < OWNED; b++) {
            places.of[b] = static_cast<uint16_t>(start);
            offsets[threadIdx.x * OWNED + b] = 0 - start;
            start += counts.of[b];
        }
#pragma unroll
        for (int w = 0; w < WARPS; w++) {
            const owned_counts own = column[w * pitch];
            column[w * pitch] = places;
            add(&places, own);
        }
    }

    /* No count passes 16 bits, so several are added as one word. */
    static __device__ __forceinline__ void add(owned_counts *sums, owned_counts counts)
    {
        std::conditional_t<OWNED <= 2, uint32_t, uint64_t> a = 0, b = 0;
        memcpy(&a, sums, sizeof counts);
        memcpy(&b, &counts, sizeof counts);
        a += b;
        memcpy(sums, &a, sizeof counts);
    }
};

/* The two sorts that are built on it. The first sets `*done` to whether the job fitted. */
cells_status cells_cuda_sort_resident(cells_context *ctx, const cells_sort_job *job, bool *done);

#endif
