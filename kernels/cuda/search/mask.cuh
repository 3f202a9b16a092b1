/* Testing 32 rows against a chunk of 64 staged candidates, on the tensor cores.
 *
 * |c - q|^2 = (-2q, 1) . (c, |c|^2) + |q|^2 is a matrix product. The cores multiply only 11 bits,
 * so each factor is split in a high and a low part. The excess over the squared reach is scaled so
 * that the band of doubt is (-2, 2): then its top two bits are its sign and its certainty, and one
 * shift collects both. With one cutoff, the reach and the scale are part of the product. */
#ifndef CELLS_CUDA_SEARCH_MASK_CUH
#define CELLS_CUDA_SEARCH_MASK_CUH

#include "kernels/cuda/search/warp_state.cuh"

namespace search
{

/* For a lane's own row: the candidates that are near, and those for which that, or the opposite, is
 * sure. */
struct verdicts {
    uint32_t near[2], sure[2];
};

template <radii_use RADII>
class chunk_test
{
  public:
    chunk_test() = default;

    /* `exchange` is the address of 512 free bytes, here and below. */
    __device__ chunk_test(const cells_grid &grid, const cells_tile &group, float4 q, float radius,
                          uint32_t exchange)
    {
        const float scale = RADII ? 1 : high_part(scale_for(grid, group, grid.base));
        const float own = RADII ? q.w : scale * (q.w - grid.base * grid.base);
        const int lane = lane_number();
        column = 16 * (4 * (lane / 8) + candidate_in(lane % 8));
        __syncwarp();
        shared_at<float4>(exchange + 16 * lane) = {-2 * scale * q.x, -2 * scale * q.y,
                                                   -2 * scale * q.z, scale};
        __syncwarp();
        for (int m = 0; m < 4; m++) {
            const float value = shared_at<float>(exchange + 128 * m + 4 * lane);
            high[m] = high_part(value);
            low[m] = value - high[m];
        }
        __syncwarp();
        /* The product wants the constant twice. A compiler that knows would copy it each time. */
        shared_at<float4>(exchange + 16 * lane) = {own, own, radius + grid.base, 0};
        __syncwarp();
        for (int m = 0; m < 4; m++) {
            const float4 row = shared_at<float4>(exchange + 16 * (8 * m + lane / 4));
            constant[m][0] = row.x, constant[m][1] = row.y, own_reach[m] = row.z;
        }
        __syncwarp();
    }

    __device__ verdicts operator()(const cells_grid &grid, const cells_tile &group, uint32_t staged,
                                   uint32_t radii, uint32_t exchange) const
    {
        const int lane = lane_number();
        uint32_t words[4] = {};
        if (RADII)
            collect_with_radii(grid, group, staged, radii, exchange, words);
        else
            collect(staged, words, [](int, float[4][2]) {});
        __syncwarp();
        for (int m = 0; m < 4; m++)
            shared_at<uint32_t>(exchange + 128 * m + 4 * lane) = words[m];
        __syncwarp();
        const uint4 own = shared_at<uint4>(exchange + 16 * lane);
        __syncwarp();
        return {{weave(own.x, own.y >> 1), weave(own.z, own.w >> 1)},
                {weave(own.x << 1, own.y), weave(own.z << 1, own.w)}};
    }

  private:
    /* The parts miss 2^-20 of each factor, and their low product is dropped: 1.8 times that of
     * (|c| + |q|)^2 at most. The sums, which truncate, and the floats before add less than 2.5. */
    static constexpr float ROUNDING = 6 * 0x1p-20F;

    /* A lane serves rows lane / 4 + 0, 8, 16 and 24, and holds component lane % 4 of each. */
    float high[4], low[4], constant[4][2], own_reach[4];
    uint32_t column; /* of a chunk, which the lane names for loading; in bytes */

    __device__ static float high_part(float value)
    {
        return __uint_as_float(__float_as_uint(value) & 0xFFFFE000);
    }

    __device__ static float scale_for(const cells_grid &grid, const cells_tile &group, float reach)
    {
        return __fdividef(1.99F, cells_error_band(&grid, &group, reach, ROUNDING));
    }

    /* Column n of block b is candidate 4b + this, which puts each at its own bit once the four
     * lanes that share a row have woven their words together. */
    __device__ static int candidate_in(int n)
    {
        return 32 * (n / 4) + 2 * (n % 2) + 1 - n / 2 % 2;
    }

    __device__ static uint32_t weave(uint32_t odd, uint32_t even)
    {
        uint32_t woven;
        asm("lop3.b32 %0, %1, %2, 0xAAAAAAAA, 0xE4;" : "=r"(woven) : "r"(odd), "r"(even));
        return woven;
    }

    /* Four blocks of 8 candidates; each lane names one column, and gets one component of each. */
    __device__ static void load_blocks(uint32_t column, float c[4])
    {
        const size_t address = __cvta_generic_to_shared(&shared_at<float4>(column));
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3])
                     : "r"(static_cast<uint32_t>(address))
                     : "memory");
    }

    /* 16 rows against one block. A lane gets columns 2 (lane % 4) and the next. */
    __device__ void multiply(int m, float c, float d[4][2]) const
    {
        const uint32_t a[4] = {__float_as_uint(high[m]), __float_as_uint(high[m + 1]),
                               __float_as_uint(low[m]), __float_as_uint(low[m + 1])};
        const uint32_t b[2] = {__float_as_uint(c - high_part(c)), __float_as_uint(high_part(c))};
        asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
            : "=f"(d[m][0]), "=f"(d[m][1]), "=f"(d[m + 1][0]), "=f"(d[m + 1][1])
            : "r"(a[0]), "r"(a[1]), "r"(b[1]), "f"(constant[m][0]), "f"(constant[m][1]),
              "f"(constant[m + 1][0]), "f"(constant[m + 1][1]));
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(d[m][0]), "+f"(d[m][1]), "+f"(d[m + 1][0]), "+f"(d[m + 1][1])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }

    /* Calls `finish(block, its products)` to turn those into excesses. */
    template <typename Finish>
    __device__ void collect(uint32_t staged, uint32_t words[4], Finish finish) const
    {
#pragma unroll(RADII ? 1 : 2) /* with radii, twice the code would outgrow its cache */
        for (int upper = 1; upper >= 0; upper--) {
            float c[4];
            load_blocks(staged + column + 16 * 16 * upper, c);
#pragma unroll
            for (int b = 3; b >= 0; b--) {
                float excess[4][2];
                multiply(0, c[b], excess), multiply(2, c[b], excess);
                finish(4 * upper + b, excess);
                for (int m = 0; m < 4; m++)
                    for (int n = 1; n >= 0; n--)
                        words[m] = __funnelshift_l(__float_as_uint(excess[m][n]), words[m], 2);
            }
        }
    }

    /* The reach is the SUM of a term for each side, or else the root of the larger. Each lane works
     * out two candidates' terms, and leaves them in the order of the columns. */
    __device__ void collect_with_radii(const cells_grid &grid, const cells_tile &group,
                                       uint32_t staged, uint32_t radii, uint32_t exchange,
                                       uint32_t words[4]) const
    {
        constexpr bool SUM = RADII == SUM_OF_RADII;
        constexpr int PITCH = 80; /* bytes, between the terms for each of a row's four lanes */
        const int lane = lane_number();
        const float2 two = shared_at<float2>(radii + 8 * lane);
        const float largest =
            __int_as_float(__reduce_max_sync(ALL_LANES, __float_as_int(fmaxf(two.x, two.y))));
        const float scale =
            scale_for(grid, group, cells_reach(&grid, group.search_box.radius, largest));
        const auto term = [=](float reach) { return SUM ? reach : scale * reach * reach; };
        const auto of_other = [&](float r) {
            return term(SUM ? r : grid.other_alone * r + grid.base);
        };
        const uint32_t place = exchange + 2 * PITCH * (lane / 16) + 4 * (lane % 16);
        shared_at<float>(place + PITCH) = of_other(two.x),
                                 shared_at<float>(place) = of_other(two.y);
        __syncwarp();
        collect(staged, words, [&](int block, float d[4][2]) {
            const float2 others = shared_at<float2>(exchange + PITCH * (lane % 4) + 8 * block);
            for (int m = 0; m < 4; m++)
                for (int n = 0; n < 2; n++) {
                    const float own = term(own_reach[m]), other = n ? others.y : others.x;
                    d[m][n] = SUM ? scale * (d[m][n] - (own + other) * (own + other))
                                  : scale * d[m][n] - fmaxf(own, other);
                }
        });
    }
};

} // namespace search

#endif
