/* In a pass of a radix sort, each block orders a tile by one digit.
 *
 * Each warp takes consecutive rows of 32 pairs. Ballots find the lanes of a row that share a digit,
 * and the warp's own counters rank them after its earlier rows. No atomics are involved, so sorted
 * and skewed keys cost no more than random ones. A scan over warps and bins turns ranks into
 * positions in shared memory, from where each bin's pairs are written out in one contiguous
 * range. */
#ifndef CELLS_CUDA_TOOLBOX_SORT_TILE_CUH
#define CELLS_CUDA_TOOLBOX_SORT_TILE_CUH

#include "kernels/cuda/toolbox/sort_pass.cuh"

#include <cells/scan.cuh>

/* The assembler turns the second of these tests into one instruction for many bits. That of CUDA
 * 12.0 then runs out of predicate registers for sm_90. */
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 6
#define TEST_BIT "setp.eq.u32 set, t, %2;"
#else
#define TEST_BIT "setp.ne.u32 set, t, 0;"
#endif

/* Returns the lanes that agree with this one in a bit of `digit`. The code is PTX because the
 * compiler otherwise tests the bit twice. The logic unit is the busiest, so the multiplier takes
 * the complement, as x * -1 + -1. The -1 comes from gridDim.y, so that the compiler cannot fold
 * it. */
__device__ __forceinline__ unsigned lanes_with_bit(unsigned digit, int bit)
{
    unsigned lanes;
    asm volatile("{ .reg .pred set; .reg .b32 t; and.b32 t, %1, %2;" TEST_BIT
                 "  vote.sync.ballot.b32 t, set, 0xffffffff; @!set mad.lo.s32 t, t, %3, %3;"
                 "  mov.b32 %0, t; }"
                 : "=r"(lanes)
                 : "r"(digit), "r"(1u << bit), "r"(0 - gridDim.y));
    return lanes;
}

/* Returns the lanes whose `digit` equals this lane's. One three-way AND takes in two bits. */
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

/* The block's first THREADS threads call the steps below in their order: load, rank, scan_counters,
 * stage and write. A tile has up to MAX_ROWS pairs for each thread, and a digit up to MAX_BITS
 * bits. */
template <typename Key, typename Value, int THREADS, int MAX_ROWS, int MAX_BITS>
struct sort_tile {
    static constexpr int WARPS = THREADS / 32;
    /* Thread t owns this many bins, from t * THREAD_BINS on. */
    static constexpr int THREAD_BINS = ((1 << MAX_BITS) + THREADS - 1) / THREADS;
    static_assert(THREAD_BINS == 1 || THREAD_BINS == 2 || THREAD_BINS == 4,
                  "a thread's counts fill a word");
    static_assert(THREADS * MAX_ROWS < 1 << 16 && MAX_ROWS % 2 == 0, "ranks are 16-bit, in pairs");

    /* This word packs a 16-bit count for each of a thread's bins. No count overflows, so one
     * addition adds them all. */
    using packed_counts =
        std::conditional_t<THREAD_BINS == 1, uint16_t,
                           std::conditional_t<THREAD_BINS == 2, uint32_t, uint64_t>>;

    static __device__ __forceinline__ uint32_t count_of(packed_counts counts, int b)
    {
        return static_cast<uint16_t>(counts >> 16 * b);
    }

    struct ranked_keys {
        Key keys[MAX_ROWS];
        uint32_t ranks[MAX_ROWS / 2];
    };

    int rows, bins;
    uint16_t *counters; /* Each warp has a counter for each bin. */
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
        return threadIdx.x * THREAD_BINS < bins;
    }

    /* Returns the index of the thread's pair in row 0 of a tile. Each further row adds 32. */
    __device__ __forceinline__ uint32_t own_index(uint32_t tile) const
    {
        return (tile * WARPS + threadIdx.x / 32) * 32 * rows + threadIdx.x % 32;
    }

    /* A partial tile is padded with keys of all ones, which count in its last bin and come last. */
    template <typename T>
    __device__ __forceinline__ void load(const sort_pass &pass, const void *array, uint32_t tile,
                                         T (&items)[MAX_ROWS]) const
    {
        const T *source = static_cast<const T *>(array) + own_index(tile);
        const int remaining = min(static_cast<int>(pass.count - own_index(tile)), 32 * rows);
#pragma unroll
        for (int r = 0; r < MAX_ROWS; r++)
            items[r] = 32 * r < remaining ? source[32 * r] : ~T{0};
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

    /* Replaces each counter by the position in the tile of its first key. If `offsets` is not null,
     * it gets minus each bin's start. A thread that owns bins calls `publish(counts)` as soon as it
     * knows their counts. A barrier must follow. */
    template <typename Publish>
    __device__ __forceinline__ void scan_counters(uint32_t *offsets, Publish publish) const
    {
        packed_counts *column = reinterpret_cast<packed_counts *>(counters) + threadIdx.x;
        const int pitch = bins / THREAD_BINS;
        packed_counts counts = 0;
        uint32_t total = 0;
        sync();
        if (owns_bins()) {
#pragma unroll
            for (int w = 0; w < WARPS; w++)
                counts += column[w * pitch];
            publish(counts);
            for (int b = 0; b < THREAD_BINS; b++)
                total += count_of(counts, b);
        }
        uint32_t start = exclusive_sum(total);
        if (!owns_bins())
            return;
        packed_counts positions = 0;
        for (int b = 0; b < THREAD_BINS; b++) {
            positions += static_cast<packed_counts>(start) << 16 * b;
            if (offsets)
                offsets[threadIdx.x * THREAD_BINS + b] = 0 - start;
            start += count_of(counts, b);
        }
        packed_counts before[WARPS];
#pragma unroll
        for (int w = 0; w < WARPS; w++)
            before[w] = column[w * pitch];
#pragma unroll
        for (int w = 0; w < WARPS; w++) {
            column[w * pitch] = positions;
            positions += before[w];
        }
    }

    /* Puts the keys in order in shared memory, and calls `stage_value(row, address)` for each
     * value. */
    template <typename StageValue>
    __device__ __forceinline__ void stage(const sort_pass &pass, const ranked_keys &own,
                                          StageValue stage_value) const
    {
#pragma unroll
        for (int batch = 0; batch < MAX_ROWS; batch += BATCH) {
            if (batch >= rows)
                break;
            uint32_t positions[BATCH];
#pragma unroll
            for (int r = batch; r < min(batch + BATCH, MAX_ROWS); r++)
                positions[r - batch] = warp_counters()[digit_of(pass, own.keys[r])] +
                                       (r % 2 ? own.ranks[r / 2] >> 16 : own.ranks[r / 2] & 0xffff);
#pragma unroll
            for (int r = batch; r < min(batch + BATCH, MAX_ROWS); r++)
                if (r < rows) {
                    staged_keys[positions[r - batch]] = own.keys[r];
                    stage_value(r, staged_values + positions[r - batch]);
                }
        }
    }

    /* Writes the staged tile out. By now a barrier has passed, and `offsets` holds where the tile's
     * part of each bin begins in the array, minus where it begins in the tile.
     *
     * A store that covers part of a 32-byte sector costs as much as several whole ones. The warps'
     * rows therefore overlap, and each row stores the sectors that begin in its first STEP
     * lanes. */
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
            uint32_t positions[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const uint32_t k = min(first + i * PITCH, size - 1);
                keys[i] = staged_keys[k];
                values[i] = pass.sorted_values ? staged_values[k] : 0;
                positions[i] = offsets[digit_of(pass, keys[i])] + k;
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const uint32_t k = first + i * PITCH, into_sector = positions[i] % SECTOR;
                const bool stores = k < size && (lane - into_sector < STEP || k < into_sector);
                if (stores)
                    static_cast<Key *>(pass.sorted_keys)[positions[i]] = keys[i];
                if (stores && pass.sorted_values)
                    static_cast<Value *>(pass.sorted_values)[positions[i]] = values[i];
            }
        }
    }

    /* This scan involves only the first THREADS threads, and has one barrier. Another barrier must
     * pass between two calls. */
    static __device__ __forceinline__ uint32_t exclusive_sum(uint32_t value)
    {
        __shared__ uint32_t warp_totals[WARPS];
        const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        const uint32_t inclusive = cells::warp_inclusive_scan(value, cells::plus{});
        if (lane == 31)
            warp_totals[warp] = inclusive;
        sync();
        return warp_sum(lane < warp ? warp_totals[lane] : 0) + inclusive - value;
    }

  private:
    static constexpr int BATCH = 4; /* This many rows overlap their reads of shared memory. */

    __device__ __forceinline__ uint16_t *warp_counters() const
    {
        return counters + threadIdx.x / 32 * bins;
    }
};

#endif
