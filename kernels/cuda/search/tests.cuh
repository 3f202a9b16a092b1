/* Testing 32 rows against a chunk of 64 staged candidates. Each lane gets, for its own row, two
 * words of candidates that are near and two of those too close to call. */
#ifndef CELLS_CUDA_SEARCH_TESTS_CUH
#define CELLS_CUDA_SEARCH_TESTS_CUH

#include "kernels/cuda/search/warp.cuh"

namespace search
{

struct verdicts {
    uint32_t near[2], unsure[2];
};

/* With one cutoff, |c - q|^2 - r^2 = (-2q, 1) . (c, |c|^2) + |q|^2 - r^2 is a matrix product, and
 * the tensor cores do it. They multiply only 11 bits, so each factor is split in a high and a low
 * part. The rows are scaled so that the band of doubt is (-2, 2): then the top two bits of a result
 * are its sign and its certainty, and one shift collects both. */
struct cutoff_test {
    /* The parts miss 2^-20 of each factor, and their low product is dropped: 1.8 times that of
     * (|c| + |q|)^2 at most. The sums, which truncate, and the floats before add less than 2.5. */
    static constexpr float ROUNDING = 6 * 0x1p-20F;
    static constexpr uint32_t HIGH_BITS = 0xFFFFE000;

    uint32_t high[4], low[4]; /* component lane % 4 of rows lane / 4 + 0, 8, 16 and 24 */
    float constant[4];

    __device__ static float4 nowhere()
    {
        return {0, 0, 0, 0x1p80F};
    }

    __device__ static uint32_t low_part(uint32_t value)
    {
        return __float_as_uint(__uint_as_float(value) - __uint_as_float(value & HIGH_BITS));
    }

    __device__ cutoff_test(const cells_grid &grid, const cells_group &group, float3 q, float,
                           warp_memory &memory)
    {
        const float exact_scale = __fdividef(1.99F, cells_band(&grid, &group, ROUNDING));
        const float scale = __uint_as_float(__float_as_uint(exact_scale) & HIGH_BITS);
        const float own = scale * (q.x * q.x + q.y * q.y + q.z * q.z - grid.base * grid.base);
        const int lane = lane_number();
        __syncwarp();
        memory.exchange[lane] = {__float_as_uint(-2 * scale * q.x),
                                 __float_as_uint(-2 * scale * q.y),
                                 __float_as_uint(-2 * scale * q.z), __float_as_uint(scale)};
        __syncwarp();
        for (int m = 0; m < 4; m++) {
            const uint32_t value = reinterpret_cast<uint32_t *>(memory.exchange)[32 * m + lane];
            high[m] = value & HIGH_BITS;
            low[m] = low_part(value);
            constant[m] = __shfl_sync(ALL_LANES, own, 8 * m + lane / 4);
        }
    }

    /* Rows 16 * half onwards against 8 candidates: shifts two results into each of two words. */
    __device__ void multiply(int half, uint32_t c_high, uint32_t c_low, uint32_t words[4]) const
    {
        const int m = 2 * half;
        float d[4];
        asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %8, %8};"
            : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
            : "r"(high[m]), "r"(high[m + 1]), "r"(c_low), "f"(constant[m]), "f"(constant[m + 1]));
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %8}, {%0, %1, %2, %3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(high[m]), "r"(high[m + 1]), "r"(low[m]), "r"(low[m + 1]), "r"(c_high));
        for (int k = 3; k >= 0; k--)
            words[m + k / 2] = __funnelshift_l(__float_as_uint(d[k]), words[m + k / 2], 2);
    }

    __device__ verdicts operator()(const cells_grid &, const float4 *chunk,
                                   warp_memory &memory) const
    {
        /* Column n of block b is the candidate whose bit will be 4b + 2(n % 2) + 1 - n / 2 % 2 of
         * word n / 4, once the four lanes that share a row have put their words together. */
        const int lane = lane_number(), n = lane % 8;
        const float4 *mine = chunk + 32 * (n / 4) + 4 * (lane / 8) + 2 * (n % 2) + 1 - n / 2 % 2;
        uint32_t words[4] = {};
#pragma unroll
        for (int upper = 1; upper >= 0; upper--) {
            uint32_t c[4];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(c[0]), "=r"(c[1]), "=r"(c[2]), "=r"(c[3])
                         : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(mine + 16 * upper)))
                         : "memory");
#pragma unroll
            for (int b = 3; b >= 0; b--)
                for (int half = 0; half < 2; half++)
                    multiply(half, c[b] & HIGH_BITS, low_part(c[b]), words);
        }
        __syncwarp();
        for (int m = 0; m < 4; m++)
            reinterpret_cast<uint32_t *>(memory.exchange)[32 * m + lane] = words[m];
        __syncwarp();
        const uint4 own = memory.exchange[lane];
        return {{weave(own.x, own.y >> 1), weave(own.z, own.w >> 1)},
                {~weave(own.x << 1, own.y), ~weave(own.z << 1, own.w)}};
    }

    __device__ static uint32_t weave(uint32_t odd, uint32_t even)
    {
        return (odd & 0xAAAAAAAA) | (even & 0x55555555);
    }
};

/* With radii, each lane takes the candidates one by one. */
struct radii_test {
    float3 q;
    float radius, slack;

    __device__ static float4 nowhere()
    {
        return {0x1p60F, 0, 0, 0};
    }

    __device__ radii_test(const cells_grid &, const cells_group &group, float3 at, float own,
                          warp_memory &)
        : q(at), radius(own), slack(group.slack)
    {
    }

    __device__ verdicts operator()(const cells_grid &grid, const float4 *chunk, warp_memory &) const
    {
        verdicts found = {};
#pragma unroll
        for (int w = 0; w < 2; w++) {
            uint32_t sure = 0;
#pragma unroll 8
            for (int s = 31; s >= 0; s--) {
                const float4 c = chunk[32 * w + s];
                const float dx = c.x - q.x, dy = c.y - q.y, dz = c.z - q.z;
                const float reach = cells_reach(&grid, radius, c.w);
                const float margin = cells_margin(&grid, slack, reach), outer = reach + margin;
                const float excess = dx * dx + (dy * dy + (dz * dz - outer * outer));
                found.near[w] = __funnelshift_l(__float_as_uint(excess), found.near[w], 1);
                sure = __funnelshift_l(__float_as_uint(excess + 4 * outer * margin), sure, 1);
            }
            found.unsure[w] = found.near[w] & ~sure;
        }
        return found;
    }
};

} // namespace search

#endif
