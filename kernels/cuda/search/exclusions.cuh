/* The candidates that some rows of a tile omit at any distance.
 *
 * A hash table in shared memory maps each ID that the tile excludes to a mask of its rows. Each
 * lane looks up a candidate, and a transposition of the 32 x 32 bits gives each row the candidates
 * that it omits. So the cost for a candidate does not grow with the number of exclusions. An active
 * centre's own particle is one more key.
 *
 * The table probes linearly, in buckets of four slots. It is searched by a 32-bit
 * fingerprint, so that one load reads a bucket. The fingerprint and the key's upper half, which is
 * compared afterwards, together determine the key. */
#ifndef CELLS_CUDA_SEARCH_EXCLUSIONS_CUH
#define CELLS_CUDA_SEARCH_EXCLUSIONS_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

/* Returns bit `lane` of each lane's word. Unrolled, it would push the search out of the
 * instruction cache. */
__device__ inline uint32_t transpose_bits(uint32_t word)
{
    const int lane = lane_number();
    uint32_t lower_bits = 0xFFFF;
#pragma unroll 1
    for (int half = 16; half > 0; half /= 2, lower_bits ^= lower_bits << half) {
        const uint32_t kept = lane & half ? ~lower_bits : lower_bits;
        const uint32_t other = __shfl_xor_sync(ALL_LANES, word, half);
        const uint32_t moved = __funnelshift_l(other, other, lane & half ? -half : half);
        word = (word & kept) | (moved & ~kept);
    }
    return word;
}

/* Does the same if only these few `lanes` have any bits. */
__device__ inline uint32_t transpose_few(uint32_t word, unsigned lanes)
{
    uint32_t own = 0;
#pragma unroll 1
    for (; lanes; lanes &= lanes - 1)
        own |= __shfl_sync(ALL_LANES, word, __ffs(lanes) - 1) >> lane_number() & 1 ? lanes & -lanes
                                                                                   : 0;
    return own;
}

/* This is what filling a table has shown. */
struct table_load {
    int32_t keys;
    int32_t
        probes; /* Every key lies within so many buckets of its own; 0 if the keys did not fit. */
};

constexpr uint32_t BUCKET = 4;

__host__ __device__ inline uint32_t slots_for(uint32_t buckets)
{
    return BUCKET * buckets + SPARE_SLOTS;
}

/* Unless it is LABELLED, the search has exclusions, and no active centres, passive ghosts or tags.
 * Only then does the instruction cache have room for the shortcuts. */
template <bool LABELLED>
class exclusion_table
{
  public:
    __device__ exclusion_table(const cells_search_job &the_job, const tile_settings &the_settings)
        : job(the_job), settings(the_settings)
    {
    }

    /* Enters what the tile's rows omit. The lane has row k. */
    __device__ table_load fill(int32_t k) const
    {
        const cells_point_set &centres = job.centres;
#pragma unroll 1
        for (uint32_t first = 0; first < slots_for(settings.buckets); first += 32) {
            shared_at<uint32_t>(settings.fingerprints + 4 * (first + lane_number())) = EMPTY;
            shared_at<slot_value>(settings.slot_values + 8 * (first + lane_number())) = {};
        }
        __syncwarp();
        const int32_t i = is_active() ? centres.active[k] : k;
        insertions done = {};
        if (is_active())
            insert(key_of_entry(i), done);
        if (has_exclusions())
            insert_exclusions(i, done);
        const uint32_t farthest = warp_max(done.farthest);
        return {warp_sum(done.keys),
                farthest < TOO_FAR ? static_cast<int32_t>(farthest / (4 * BUCKET)) + 1 : 0};
    }

    /* These are the lane's two candidates of a chunk, loaded well before they are needed. */
    struct candidates {
        uint32_t entries[2];
        table_key ids[2];
    };

    __device__ candidates load(const uint32_t entries[2]) const
    {
        candidates own = {{entries[0], entries[1]}, {}};
        if (has_exclusions())
            for (int w = 0; w < 2; w++)
                own.ids[w] = settings.ids.load(job.grid.particles.ids.data,
                                               LABELLED ? settings.tags.particle_of(entries[w])
                                                        : entries[w]);
        return own;
    }

    /* Takes out of `allowed` those of the warp's candidates that the lane's row omits. */
    __device__ void apply(const candidates &own, int32_t probes, uint32_t allowed[2]) const
    {
        uint32_t rows[2] = {0, 0};
        if (has_exclusions()) {
            const table_key keys[2] = {settings.ids.key_of(own.ids[0]),
                                       settings.ids.key_of(own.ids[1])};
            if (!LABELLED && !may_have(keys, probes))
                return;
            find(keys, probes, rows);
        }
        if (is_active()) {
            const table_key keys[2] = {key_of_entry(own.entries[0]), key_of_entry(own.entries[1])};
            find(keys, probes, rows);
        }
        if (__builtin_expect(LABELLED && job.omit_passive, false))
            for (int w = 0; w < 2; w++) {
                const uint32_t j = own.entries[w];
                rows[w] |= j >= job.grid.owned && job.grid.particles.images[j].passive ? ~0U : 0;
            }
        for (int w = 0; w < 2; w++) {
            const unsigned lanes = __ballot_sync(ALL_LANES, rows[w]);
            if (lanes)
                allowed[w] &= ~(!LABELLED && __popc(lanes) <= 4 ? transpose_few(rows[w], lanes)
                                                                : transpose_bits(rows[w]));
        }
    }

  private:
    /* An ID of -1 pads the caller's table, and its fingerprint marks an empty slot. */
    static constexpr uint32_t MIXER = 0x65EBCA6BU, EMPTY = ~0U - MIXER;
    static constexpr uint32_t GOLDEN = 0x9E3779B9U;
    /* A key that comes so many bytes from its bucket has failed. That keeps the last bucket empty.
     */
    static constexpr uint32_t TOO_FAR = 4 * (SPARE_SLOTS - BUCKET);

    const cells_search_job &job;
    const tile_settings &settings;

    struct alignas(8) slot_value {
        int32_t upper;
        uint32_t rows;
    };

    struct insertions {
        int32_t keys;
        uint32_t farthest; /* No key has been probed for more bytes. */
    };

    __device__ bool has_exclusions() const
    {
        return !LABELLED || job.centres.exclusions.data;
    }

    __device__ bool is_active() const
    {
        return __builtin_expect(LABELLED && job.centres.active, false);
    }

    /* An entry with a tag is another image, and so has another key. No ID is this low. */
    __device__ static table_key key_of_entry(uint32_t entry)
    {
        return {entry, INT32_MIN};
    }

    __device__ static uint32_t fingerprint_of(table_key key)
    {
        return key.lower + static_cast<uint32_t>(key.upper) * MIXER;
    }

    /* Returns the offset of a bucket among the fingerprints. Multiplying by the golden ratio
     * spreads consecutive IDs evenly. */
    __device__ uint32_t bucket_of(uint32_t fingerprint) const
    {
        return 4 * BUCKET * __umulhi(fingerprint * GOLDEN, settings.buckets);
    }

    /* Enters a key for each lane's row. The lanes probe in step, and one that has its slot finds it
     * again. Keys take the slots of a bucket in different orders, so that fewer of them collide. A
     * lane with padding takes the same steps on any slot, and changes nothing there. A key fails if
     * it finds no slot, or if another has its fingerprint. */
    __device__ void insert(table_key key, insertions &done) const
    {
        const int lane = lane_number();
        const bool is_key = (key.lower & static_cast<uint32_t>(key.upper)) != ~0U;
        const uint32_t fingerprint = fingerprint_of(key);
        const uint32_t bucket = is_key ? bucket_of(fingerprint) : 4 * lane;
        const uint32_t last = is_key ? TOO_FAR : 0,
                       rotation = is_key ? (fingerprint * GOLDEN >> 8) & 12 : 0;
        uint32_t distance = 0;
        for (bool moves = true; __any_sync(ALL_LANES, moves); distance += moves ? 4 : 0) {
            uint32_t *slot =
                &shared_at<uint32_t>(settings.fingerprints + bucket + (distance ^ rotation));
            const uint32_t found = atomicCAS(slot, EMPTY, fingerprint);
            moves = (found != EMPTY) & (found != fingerprint) & (distance != last);
        }
        const uint32_t offset = bucket + (distance ^ rotation);
        slot_value &value = shared_at<slot_value>(settings.slot_values + 2 * offset);
        const bool is_new = (atomicOr(&value.rows, uint32_t{is_key} << lane) == 0) & is_key;
        store_if(is_new, settings.slot_values + 2 * offset, key.upper);
        __syncwarp();
        const bool failed = is_key & ((fingerprint == EMPTY) | (value.upper != key.upper));
        __syncwarp();
        done.keys += is_new;
        done.farthest = max(done.farthest, failed ? TOO_FAR : distance);
    }

    /* Each lane reads its own row, a sector of memory at a time, and a sector ahead of its use. The
     * IDs then queue up for one copy of the insertion. The rows of a molecule name the same IDs in
     * the same order, and atomics on one slot take turns. So each lane starts at another column. */
    __device__ void insert_exclusions(int32_t i, insertions &done) const
    {
        constexpr int BATCH = 4;
        const cells_field &exclusions = job.centres.exclusions;
        const int32_t width = exclusions.components;
        const int32_t own_width = i < job.centres.exclusion_rows ? width : 0;
        const int32_t start =
            lane_number() & INT32_MAX >> __clz(width); /* It is below the width. */
        int64_t queue[BATCH], coming[BATCH] = {};
#pragma unroll 1
        for (int32_t column = -BATCH; column < width; column += column < 0 ? BATCH : 1) {
            if (column % BATCH == 0) {
                memcpy(queue, coming, sizeof queue);
                load_exclusions<BATCH>(i, start, column + BATCH, own_width, coming);
            }
            if (column >= 0)
                insert({static_cast<uint32_t>(queue[0]), static_cast<int32_t>(queue[0] >> 32)},
                       done);
            for (int k = 1; k < BATCH; k++)
                queue[k - 1] = queue[k];
        }
    }

    /* Loads some of particle i's exclusions from number `first` on, with padding from `end` on.
     * They are numbered from column `start` round to the one before it. */
    template <int COUNT>
    __device__ void load_exclusions(uint32_t i, int32_t start, int32_t first, int32_t end,
                                    int64_t ids[COUNT]) const
    {
        const cells_field &exclusions = job.centres.exclusions;
        const uint64_t offset = uint64_t{i} * settings.exclusion_stride;
        const char *row = static_cast<const char *>(exclusions.data) + offset;
        const auto load = [&](auto *adjacent) {
            for (int k = 0; k < COUNT; k++) {
                const uint32_t column = start + first + k;
                ids[k] = first + k < end ? __ldg(adjacent + min(column, column - end)) : -1;
            }
        };
        if (__builtin_expect(exclusions.y != nullptr, false))
            for (int k = 0; k < COUNT; k++)
                ids[k] = k < 3 && first + k < end ? cells_integer_at(&exclusions, i, k) : -1;
        else if (exclusions.type == CELLS_I64)
            load(reinterpret_cast<const long long *>(row));
        else
            load(reinterpret_cast<const int *>(row));
    }

    /* Tells whether the table has the fingerprint of any lane's key. In most chunks it has not. */
    __device__ bool may_have(const table_key keys[2], int32_t probes) const
    {
        bool found = false;
        uint32_t offset = 0;
#pragma unroll 1
        do {
            for (int w = 0; w < 2; w++) {
                const uint32_t fingerprint = fingerprint_of(keys[w]);
                const uint4 bucket =
                    shared_at<uint4>(settings.fingerprints + bucket_of(fingerprint) + offset);
                found |= (bucket.x == fingerprint) | (bucket.y == fingerprint) |
                         (bucket.z == fingerprint) | (bucket.w == fingerprint);
            }
            offset += 4 * BUCKET;
        } while (--probes > 0);
        return __any_sync(ALL_LANES, found);
    }

    /* Adds to each of two masks the rows that omit its key. */
    __device__ void find(const table_key keys[2], int32_t probes, uint32_t rows[2]) const
    {
        uint32_t fingerprints[2], offsets[2], matches[2];
        for (int w = 0; w < 2; w++) {
            fingerprints[w] = fingerprint_of(keys[w]);
            offsets[w] = bucket_of(fingerprints[w]);
            matches[w] = 4 * (slots_for(settings.buckets) - 1); /* The last slot is always empty. */
        }
#pragma unroll 1
        for (int32_t probe = 0; probe < probes; probe++)
            for (int w = 0; w < 2; offsets[w++] += 4 * BUCKET) {
                const uint4 bucket = shared_at<uint4>(settings.fingerprints + offsets[w]);
                const uint32_t slots[BUCKET] = {bucket.x, bucket.y, bucket.z, bucket.w};
                for (uint32_t s = 0; s < BUCKET; s++)
                    matches[w] = slots[s] == fingerprints[w] ? offsets[w] + 4 * s : matches[w];
            }
        for (int w = 0; w < 2; w++) {
            const slot_value value = shared_at<slot_value>(settings.slot_values + 2 * matches[w]);
            rows[w] |= value.upper == keys[w].upper ? value.rows : 0;
        }
    }
};

} // namespace cells_cuda::search

#endif
