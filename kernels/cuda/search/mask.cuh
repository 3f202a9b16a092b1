/* The mask step: testing 32 rows against a chunk of 64 candidates, which gives a bit for each pair.
 *
 * A pair's excess is its squared distance less its squared reach. It is scaled so that the error
 * band is (-2, 2): its top two bits are then its sign and whether that is certain, and one shift
 * collects both. With one cutoff, the reach and the scale are part of the matrix product. */
#ifndef CELLS_CUDA_SEARCH_MASK_CUH
#define CELLS_CUDA_SEARCH_MASK_CUH

#include "kernels/cuda/search/products.cuh"
#include "kernels/cuda/search/types.cuh"

namespace cells_cuda::search
{

/* For the lane's own row, these are the candidates that seem near, and those whose class is
 * certain.
 */
struct chunk_masks {
    uint32_t near[2], certain[2];
};

/* These are the addresses of a chunk's candidates and their radii, and of 512 free bytes. */
struct chunk_addresses {
    uint32_t candidates, radii, scratch;
};

template <radii_use RADII>
class chunk_test
{
  public:
    chunk_test() = default;

    /* The lane's row is at `q`, whose w is its squared length. */
    __device__ chunk_test(const cells_grid &grid, const cells_tile &subtile, float4 q, float radius,
                          bool by_types)
    {
        scale = RADII ? 1 : high_part(scale_for(grid, subtile, grid.base));
        const float constant = RADII ? q.w : scale * (q.w - (by_types ? 0 : grid.base * grid.base));
        const float4 factors = {-2 * scale * q.x, -2 * scale * q.y, -2 * scale * q.z, scale};
        products = {factors, constant, memory::CANDIDATES};
        for (int m = 0; m < 4 && RADII; m++)
            own_reach[m] = __shfl_sync(ALL_LANES, radius + grid.base, 8 * m + lane_number() / 4);
    }

    __device__ chunk_masks by_distance(const cells_grid &grid, const cells_tile &subtile,
                                       chunk_addresses at) const
    {
        if (!RADII)
            return collect<true>(at, [](int, float[4][2]) {});

        /* The reach is the sum of a term for each side, or else the root of the larger. */
        constexpr bool SUM = RADII == SUM_OF_RADII;
        const float2 radii = own_two_radii(at);
        const float chunk_scale = scale_by_radii(grid, subtile, radii);
        const auto term = [=](float reach) { return SUM ? reach : chunk_scale * reach * reach; };
        const auto of_other = [&](float r) {
            return term(SUM ? r : grid.other_alone * r + grid.base);
        };
        share_columns(at, of_other(radii.x), of_other(radii.y));
        return collect<false>(at, [&](int block, float d[4][2]) {
            const float2 others = columns_of<float2>(at, block);
            for (int m = 0; m < 4; m++)
                for (int n = 0; n < 2; n++) {
                    const float own = term(own_reach[m]), other = n ? others.y : others.x;
                    d[m][n] = SUM ? chunk_scale * (d[m][n] - (own + other) * (own + other))
                                  : chunk_scale * d[m][n] - fmaxf(own, other);
                }
        });
    }

    /* The lane gives the types of candidates `lane` and `32 + lane`. Any radii only set the scale.
     */
    template <typename Lookup>
    __device__ chunk_masks by_types(const cells_grid &grid, const cells_tile &subtile,
                                    chunk_addresses at, const int32_t types[2], float type_reach,
                                    Lookup squares_of) const
    {
        const float chunk_scale = RADII ? scale_by_radii(grid, subtile, own_two_radii(at)) : scale;
        const float per_square = -chunk_scale * type_reach * type_reach;
        share_columns(at, Lookup::key(types[0]), Lookup::key(types[1]));
        constexpr bool UNROLLED = !RADII && std::is_same_v<Lookup, shared_type_lookup>;
        return collect<UNROLLED>(at, [&](int block, float d[4][2]) {
            const uint2 keys = columns_of<uint2>(at, block);
            for (int n = 0; n < 2; n++) {
                const float4 found = squares_of(n ? keys.y : keys.x);
                const float squares[4] = {found.x, found.y, found.z, found.w};
                for (int m = 0; m < 4; m++)
                    d[m][n] = fmaf(per_square, squares[m], RADII ? chunk_scale * d[m][n] : d[m][n]);
            }
        });
    }

  private:
    /* The values for each of a row's four lanes lie so many bytes apart, in different banks. */
    static constexpr int COLUMN_PITCH = 80;

    distance_products products;
    float scale, own_reach[RADII ? 4 : 1];

    __device__ static float scale_for(const cells_grid &grid, const cells_tile &subtile,
                                      float reach)
    {
        return __fdividef(1.99F,
                          cells_error_band(&grid, &subtile, reach, distance_products::ROUNDING));
    }

    __device__ static float2 own_two_radii(chunk_addresses at)
    {
        const uint32_t own = at.radii + 4 * lane_number();
        return {shared_at<float>(own), shared_at<float>(own + 4 * 32)};
    }

    __device__ static float scale_by_radii(const cells_grid &grid, const cells_tile &subtile,
                                           float2 radii)
    {
        const float largest = __int_as_float(warp_max(__float_as_int(fmaxf(radii.x, radii.y))));
        return scale_for(grid, subtile, cells_reach(&grid, subtile.search_box.radius, largest));
    }

    /* Takes a value for candidates `lane` and `32 + lane`, and stores all 64 for columns_of. */
    template <typename T>
    __device__ static void share_columns(chunk_addresses at, T first, T second)
    {
        const int lane = lane_number();
        const uint32_t own = at.scratch + COLUMN_PITCH * (~lane & 1) + 4 * (lane / 2);
        shared_at<T>(own) = first, shared_at<T>(own + 2 * COLUMN_PITCH) = second;
        __syncwarp();
    }

    /* Returns the values of the lane's two columns of a block. */
    template <typename Pair>
    __device__ static Pair columns_of(chunk_addresses at, int block)
    {
        return shared_at<Pair>(at.scratch + COLUMN_PITCH * (lane_number() % 4) + 8 * block);
    }

    /* Takes the odd bits of one word and the even bits of the other. */
    __device__ static uint32_t interleave(uint32_t odd, uint32_t even)
    {
        uint32_t both;
        asm("lop3.b32 %0, %1, %2, 0xAAAAAAAA, 0xE4;" : "=r"(both) : "r"(odd), "r"(even));
        return both;
    }

    /* Has `to_excesses(block, part)` finish each part of the product, and brings each row's bits to
     * its own lane. */
    template <bool UNROLLED, typename Finish>
    __device__ chunk_masks collect(chunk_addresses at, Finish to_excesses) const
    {
        const int lane = lane_number();
        uint32_t words[4] = {};
        products.for_each_block<UNROLLED>(at.candidates, [&](int block, float part[4][2]) {
            to_excesses(block, part);
            for (int m = 0; m < 4; m++)
                for (int n = 1; n >= 0; n--)
                    words[m] = __funnelshift_l(__float_as_uint(part[m][n]), words[m], 2);
        });
        __syncwarp();
        for (int m = 0; m < 4; m++)
            shared_at<uint32_t>(at.scratch + 128 * m + 4 * lane) = words[m];
        __syncwarp();
        const uint4 own = shared_at<uint4>(at.scratch + 16 * lane);
        __syncwarp();
        return {{interleave(own.x, own.y >> 1), interleave(own.z, own.w >> 1)},
                {interleave(own.x << 1, own.y), interleave(own.z << 1, own.w)}};
    }
};

} // namespace cells_cuda::search

#endif
