/* One block's part in a pass of the radix sort: ordering a tile by one digit.
 *
 * Each warp takes consecutive rows of 32 pairs. Ballots find the lanes of a row that share a digit,
 * and the warp's own counters rank them after its earlier rows; no atomics are involved, so sorted
 * and skewed keys cost no more than random ones. A scan over warps and bins turns ranks into places
 * in shared memory, from where each bin's pairs leave in one contiguous piece. */
#ifndef CELLS_CUDA_TOOLBOX_SORT_TILE_CUH
#define CELLS_CUDA_TOOLBOX_SORT_TILE_CUH

#include "kernels/cuda/toolbox/sort.cuh"

#include <cells/scan.cuh>

/* The lanes that agree with this one in a bit of `digit`. In PTX, because the compiler otherwise
 * tests the bit twice. The logic unit is the busiest, so the multiplier does the complement, as
 * x * -1 + -1, with a -1 that the compiler cannot see through. */
__device__ __forceinline__ unsigned lanes_with_bit(unsigned digit, int bit)
{
    unsigned lanes;
    asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                 "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set mad.lo.s32 %0, %0, %3, %3; }"
                 : "=&r"(lanes)
                 : "r"(digit), "r"(1u << bit), "r"(0 - gridDim.y));
    return lanes;
}

/* The lanes whose `digit` equals this lane's. One instruction takes in two bits. */
template <int BITS>
__device__ __forceinline__ unsigned lanes_with_digit(unsigned digit)
{
    unsigned lanes = lanes_with_bit(digit, 0);
#pragma unroll
    for (int bit = 1; bit + 1 < BITS; bit += 2) {
        const unsigned a = lanes_with_bit(digit, bit), b = lanes_with_bit(digit, bit + 1);
        asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(lanes) : "r"(a), "r"(b));
    }
    return BITS % 2 ? lanes : lanes & lanes_with_bit(digit, BITS - 1);
}

/* The steps, in the order in which the block's first THREADS threads take them. A tile has up to
 * MAX_ROWS pairs for each thread, and a digit up to MAX_BITS bits. */
template <typename Key, typename Value, int THREADS, int MAX_ROWS, int MAX_BITS>
struct sort_tile {
    static constexpr int WARPS = THREADS / 32;
    /* Thread t looks after bins t * OWNED onwards. */
    static constexpr int OWNED = ((1 << MAX_BITS) + THREADS - 1) / THREADS;
    static_assert(OWNED == 1 || OWNED == 2 || OWNED == 4, "a thread's counts fill a word");
    static_assert(THREADS * MAX_ROWS < 1 << 16 && MAX_ROWS % 2 == 0, "places are 16-bit, in pairs");

    /* 16 bits for each owned bin. No count passes them, so such words add as they are. */
    using owned_counts = std::conditional_t<OWNED == 1, uint16_t,
                                            std::conditional_t<OWNED == 2, uint32_t, uint64_t>>;

    static __device__ __forceinline__ uint32_t count_of(owned_counts counts, int b)
    {
        return static_cast<uint16_t>(counts >> 16 * b);
    }

    struct ranked_keys {
        Key keys[MAX_ROWS];
        uint32_t ranks[MAX_ROWS / 2];
    };

    int rows, bins;
    uint16_t *counters; /* of each warp and bin */
    Key *staged_keys;
    Value *staged_values;

    static size_t shared_bytes(int rows, int bins, bool has_values)
    {
        return size_t{THREADS} * rows * (sizeof(Key) + (has_values ? sizeof(Value) : 0)) +
               bins * WARPS * sizeof(uint16_t);
    }

    /* `bin_count` is at least 8, and covers the digit of every pass. */
    __device__ __forceinline__ sort_tile(int row_count, int bin_count)
        : rows(row_count), bins(bin_count)
    {
        extern __shared__ uint4 shared[];
        counters = reinterpret_cast<uint16_t *>(shared);
        staged_keys = reinterpret_cast<Key *>(counters + WARPS * bins);
        staged_values = reinterpret_cast<Value *>(staged_keys + THREADS * rows);
    }

    static __device__ __forceinline__ void sync()
    {
        asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory");
    }

    __device__ __forceinline__ bool owns_bins() const
    {
        return threadIdx.x * OWNED < bins;
    }

    /* The index of the thread's pair in row 0 of a tile. Each further row adds 32. */
    __device__ __forceinline__ uint32_t own_index(uint32_t tile) const
    {
        return (tile * WARPS + threadIdx.x / 32) * 32 * rows + threadIdx.x % 32;
    }

    /* A partial tile is padded with all ones. Such keys swell its last bin, and come last. */
    template <typename T>
    __device__ __forceinline__ void load(const sort_pass &pass, const void *array, uint32_t tile,
                                         T (&items)[MAX_ROWS]) const
    {
        const T *source = static_cast<const T *>(array) + own_index(tile);
        const int left = min(static_cast<int>(pass.count - own_index(tile)), 32 * rows);
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++)
            items[r] = 32 * r < left ? source[32 * r] : ~T{0};
    }

    /* Finds how many of the warp's earlier keys have each key's digit. */
    __device__ __forceinline__ void rank(const sort_pass &pass, ranked_keys *own) const
    {
        const unsigned lane = threadIdx.x % 32;
        __syncwarp();
        for (int k = lane; k < bins / 8; k += 32)
            reinterpret_cast<uint4 *>(warp_counters())[k] = {};
        __syncwarp();
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++) {
            if (r == rows)
                break;
            const unsigned digit = digit_of(pass, own->keys[r]);
            const unsigned peers = lanes_with_digit<MAX_BITS>(digit);
            const uint32_t rank = warp_counters()[digit] + __popc(peers & ((1u << lane) - 1));
            __syncwarp();
            if (peers >> lane == 1)
                warp_counters()[digit] = static_cast<uint16_t>(rank + 1);
            __syncwarp();
            own->ranks[r / 2] = r % 2 ? own->ranks[r / 2] + (rank << 16) : rank;
        }
    }

    /* Replaces each counter by the place in the tile of its first key, and sets any `offsets` to
     * minus each bin's start. As soon as an owner's counts are known, it calls `announce(counts)`.
     * A barrier must follow. */
    template <typename Announce>
    __device__ __forceinline__ void scan_counters(uint32_t *offsets, Announce announce) const
    {
        owned_counts *column = reinterpret_cast<owned_counts *>(counters) + threadIdx.x;
        const int pitch = bins / OWNED;
        owned_counts counts = 0;
        uint32_t total = 0;
        sync();
        if (owns_bins()) {
#pragma unroll
            for (int w = 0; w < WARPS; w++)
                counts += column[w * pitch];
            announce(counts);
            for (int b = 0; b < OWNED; b++)
                total += count_of(counts, b);
        }
        uint32_t start = sum_of_earlier_threads(total);
        if (!owns_bins())
            return;
        owned_counts places = 0;
        for (int b = 0; b < OWNED; b++) {
            places += static_cast<owned_counts>(start) << 16 * b;
            if (offsets)
                offsets[threadIdx.x * OWNED + b] = 0 - start;
            start += count_of(counts, b);
        }
        owned_counts before[WARPS];
#pragma unroll
        for (int w = 0; w < WARPS; w++)
            before[w] = column[w * pitch];
#pragma unroll
        for (int w = 0; w < WARPS; w++) {
            column[w * pitch] = places;
            places += before[w];
        }
    }

    /* Puts the keys in order in shared memory, and calls `stage_value(row, its place)`. */
    template <typename StageValue>
    __device__ __forceinline__ void stage(const sort_pass &pass, const ranked_keys &own,
                                          StageValue stage_value) const
    {
#pragma unroll
        for (int batch = 0; batch < MAX_ROWS; batch += BATCH) {
            if (batch >= rows)
                break;
            uint32_t places[BATCH];
#pragma unroll
            for (int r = batch; r < min(batch + BATCH, MAX_ROWS); r++)
                places[r - batch] = warp_counters()[digit_of(pass, own.keys[r])] +
                                    (r % 2 ? own.ranks[r / 2] >> 16 : own.ranks[r / 2] & 0xffff);
#pragma unroll
            for (int r = batch; r < min(batch + BATCH, MAX_ROWS); r++)
                if (r < rows) {
                    staged_keys[places[r - batch]] = own.keys[r];
                    stage_value(r, staged_values + places[r - batch]);
                }
        }
    }

    /* Writes the staged tile out. By now `offsets` is where the tile's part of each bin begins in
     * the array, less where it begins in the tile, and a barrier has passed.
     *
     * A store that covers part of a 32-byte sector costs as much as several whole ones. So the
     * warps' rows overlap, and each row stores the sectors that begin in its first STEP lanes. */
    __device__ __forceinline__ void write(const sort_pass &pass, uint32_t tile,
                                          const uint32_t *offsets) const
    {
        constexpr uint32_t SECTOR = 8, STEP = 32 - (SECTOR - 1), PITCH = WARPS * STEP;
        const uint32_t size = min(pass.count - tile * THREADS * rows, THREADS * rows);
        const uint32_t lane = threadIdx.x % 32, own = threadIdx.x / 32 * STEP + lane;
#pragma unroll 1
        for (uint32_t first = own; first < size; first += BATCH * PITCH) {
            Key keys[BATCH];
            Value values[BATCH];
            uint32_t places[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const uint32_t k = min(first + i * PITCH, size - 1);
                keys[i] = staged_keys[k];
                values[i] = pass.sorted_values ? staged_values[k] : 0;
                places[i] = offsets[digit_of(pass, keys[i])] + k;
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const uint32_t k = first + i * PITCH, into_sector = places[i] % SECTOR;
                const bool stores = k < size && (lane - into_sector < STEP || k < into_sector);
                if (stores)
                    static_cast<Key *>(pass.sorted_keys)[places[i]] = keys[i];
                if (stores && pass.sorted_values)
                    static_cast<Value *>(pass.sorted_values)[places[i]] = values[i];
            }
        }
    }

    /* A scan with one barrier and for these threads only. Another must pass between two calls. */
    static __device__ __forceinline__ uint32_t sum_of_earlier_threads(uint32_t value)
    {
        __shared__ uint32_t warp_totals[WARPS];
        const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        const uint32_t so_far = cells::warp_inclusive_scan(value, cells::plus{});
        if (lane == 31)
            warp_totals[warp] = so_far;
        sync();
        return warp_sum(lane < warp ? warp_totals[lane] : 0) + so_far - value;
    }

  private:
    static constexpr int BATCH = 4; /* rows whose reads of shared memory overlap */

    __device__ __forceinline__ uint16_t *warp_counters() const
    {
        return counters + threadIdx.x / 32 * bins;
    }
};

#endif
