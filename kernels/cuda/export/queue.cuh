/* A warp's entries wait in a queue in shared memory, over as many rows as have consecutive slots.
 * They leave it in aligned groups of 32, with an entry for each lane, so that nearly every store
 * covers whole sectors. Stores that straddle sectors reach half of that bandwidth. */
#ifndef CELLS_CUDA_EXPORT_QUEUE_CUH
#define CELLS_CUDA_EXPORT_QUEUE_CUH

#include "kernels/common/export.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/warp.cuh"

namespace cells_cuda::exporting
{

constexpr int WARPS = 4;          /* A block has so many, which work independently. */
constexpr int MOST_WARP_ROWS = 8; /* A warp takes up to so many consecutive rows. */

/* A kernel is compiled for each of these. Those that write only indices are limited by their
 * instructions, so they know their type; the others are limited by memory. */
enum class pass {
    count,
    narrow,
    wide,
    geometry
};

/* The source of the entries says what `code` and `at` mean. */
struct alignas(16) queued_entry {
    int32_t i; /* It is negative for padding. */
    uint32_t code;
    int64_t at;
};

/* The lanes from `begin` up to `end` have an entry, for slot `first` plus their number. */
struct slot_group {
    int64_t first;
    int begin, end;

    __device__ bool has(int lane) const
    {
        return lane >= begin && lane < end;
    }

    template <typename Out, typename In>
    __device__ __forceinline__ void store(void *array, In value) const
    {
        if (array && has(threadIdx.x % 32))
            (static_cast<Out *>(array) + first)[threadIdx.x % 32] = static_cast<Out>(value);
    }

    /* Triples pass through shared memory, so that each store is to consecutive addresses. */
    template <typename Out, typename In>
    __device__ __forceinline__ void store_triples(void *array, const In (&triple)[3],
                                                  void *buffer) const
    {
        if (!array)
            return;
        const int lane = threadIdx.x % 32;
        In *staged = static_cast<In *>(buffer);
        for (int c = 0; c < 3; c++)
            staged[3 * lane + c] = triple[c];
        __syncwarp();
        Out *to = static_cast<Out *>(array) + 3 * first + lane;
        for (int k = 0; k < 96; k += 32)
            if (lane + k >= 3 * begin && lane + k < 3 * end)
                to[k] = static_cast<Out>(staged[lane + k]);
        __syncwarp();
    }
};

/* A Source has `cells_pair pair_of(queued_entry) const`. */
template <pass PASS, typename Source>
class entry_queue
{
    struct storage {
        queued_entry ring[64]; /* An entry's place here is its slot modulo 64. */
        int32_t triples[PASS == pass::geometry ? 192 : 96];
    };

    const cells_pair_arrays &arrays;
    const Source &source;
    storage &shared;
    slot_group group = {0, 0, 0}; /* Its `end` passes 32 just before it is written. */
    int32_t room = 0;             /* The row can take so many more entries. */

    static __device__ storage &storage_of_warp()
    {
        __shared__ storage of_warps[WARPS];
        return of_warps[warp_number()];
    }

    template <typename Index>
    __device__ __forceinline__ void store_indices(const slot_group &to, int32_t i,
                                                  const cells_pair &pair)
    {
        const auto padding = static_cast<Index>(arrays.padding);
        to.store<Index>(arrays.i, i < 0 ? padding : i);
        to.store<Index>(arrays.j, i < 0 ? padding : pair.j);
        to.store_triples<Index>(arrays.shifts, pair.shift, shared.triples);
    }

    template <typename Real>
    __device__ __forceinline__ void store_reals(const slot_group &to, int32_t i,
                                                const cells_pair &pair)
    {
        if (arrays.distances)
            to.store<Real>(arrays.distances,
                           i < 0 ? arrays.padding_distance : sqrt(pair.distance_squared));
        to.store_triples<Real>(arrays.vectors, pair.vector, shared.triples);
    }

    __device__ __forceinline__ void write(const slot_group &to)
    {
        const int lane = threadIdx.x % 32;
        __syncwarp();
        const queued_entry entry =
            to.has(lane) ? shared.ring[(to.first & 32) + lane] : queued_entry{-1, 0, 0};
        __syncwarp();
        cells_pair pair = {0, {0, 0, 0}, {arrays.padding_distance, 0, 0}, 1};
        if (entry.i >= 0)
            pair = source.pair_of(entry);
        if (PASS == pass::geometry ? arrays.index_type == CELLS_I64 : PASS == pass::wide)
            store_indices<int64_t>(to, entry.i, pair);
        else
            store_indices<int32_t>(to, entry.i, pair);
        if (PASS == pass::geometry && arrays.real_type == CELLS_F64)
            store_reals<double>(to, entry.i, pair);
        else if (PASS == pass::geometry)
            store_reals<float>(to, entry.i, pair);
    }

  public:
    __device__ entry_queue(const cells_pair_arrays &to, const Source &from)
        : arrays(to), source(from), shared(storage_of_warp())
    {
    }

    /* Appends `count` entries to the row. A lane's has this `rank` among them, unless that is
     * `count` or more. */
    __device__ __forceinline__ void push(int count, int rank, queued_entry entry)
    {
        count = min(count, room);
        if (rank < count)
            shared.ring[(static_cast<int>(group.first) + group.end + rank) & 63] = entry;
        room -= count;
        group.end += count;
        if (group.end >= 32) {
            write({group.first, group.begin, 32});
            group = {group.first + 32, 0, group.end - 32};
        }
    }

    /* Appends the entries of these `lanes`. */
    __device__ __forceinline__ void push(unsigned lanes, queued_entry entry)
    {
        const bool has = lanes >> threadIdx.x % 32 & 1;
        push(__popc(lanes), has ? __popc(lanes & lanes_before()) : 32, entry);
    }

    /* Writes all that is waiting. */
    __device__ __forceinline__ void drain()
    {
        if (group.end > group.begin)
            write(group);
        group.begin = group.end;
    }

    /* With `drained`, no entry of an earlier row is left waiting. */
    __device__ __forceinline__ void begin_row(cells_slots slots, bool drained)
    {
        if (drained || slots.first != group.first + group.end) {
            drain();
            const int lane = static_cast<int>(slots.first % 32);
            group = {slots.first - lane, lane, lane};
        }
        room = slots.count;
    }

    __device__ __forceinline__ void end_row(cells_slots slots)
    {
        room = arrays.matrix ? static_cast<int32_t>(arrays.capacity) - slots.count : 0;
#pragma unroll 1
        while (room > 0)
            push(32, threadIdx.x % 32, {-1, 0, 0});
    }
};

/* These are the rows of the calling warp, which has none after a fault. */
struct warp_rows {
    int32_t first, count;
};

template <pass PASS>
__device__ __forceinline__ warp_rows rows_of_warp(const cells_export_target &target, int each)
{
    const int64_t first = min((int64_t{blockIdx.x} * WARPS + warp_number()) * each, target.rows);
    const auto count = static_cast<int32_t>(min(target.rows - first, int64_t{each}));
    const bool faulty = *target.fault;
    if (PASS == pass::count && faulty && threadIdx.x % 32 < count)
        target.counts[first + threadIdx.x % 32] = 0;
    return {static_cast<int32_t>(first), faulty ? 0 : count};
}

} // namespace cells_cuda::exporting

#endif
