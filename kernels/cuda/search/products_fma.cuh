/* Before compute capability 8.0 the tensor cores take no floats, and each product of products.cuh
 * is four fused multiply-adds. products_tf32.cuh describes the interface. */
#ifndef CELLS_CUDA_SEARCH_PRODUCTS_FMA_CUH
#define CELLS_CUDA_SEARCH_PRODUCTS_FMA_CUH

#include "kernels/cuda/search/product_layout.cuh"

namespace cells_cuda::search
{

class distance_products
{
  public:
    /* A product errs by at most this times (|c| + |q|)^2. Its own four roundings and those of the
     * floats before make about 16 times 2^-24, and a type's cutoff adds less than 8. */
    static constexpr float ROUNDING = 3 * 0x1p-20F;

    distance_products() = default;

    __device__ distance_products(float4 factors, float constant, uint32_t /* scratch */)
    {
        for (int m = 0; m < 4; m++) {
            const auto of_row = [row = lane_number() / 4 + 8 * m](float value) {
                return __shfl_sync(ALL_LANES, value, row);
            };
            rows[m] = {of_row(factors.x), of_row(factors.y), of_row(factors.z), of_row(factors.w)};
            constants[m] = of_row(constant);
        }
        __syncwarp();
    }

    template <bool UNROLLED, typename Use>
    __device__ void for_each_block(uint32_t candidates, Use use) const
    {
        const uint32_t first = candidates + 16 * candidate_in(2 * (lane_number() % 4));
#pragma unroll(UNROLLED ? 8 : 2)
        for (int block = 7; block >= 0; block--) {
            float part[4][2];
            for (int n = 0; n < 2; n++) {
                const float4 c =
                    shared_at<float4>(first + 16 * (4 * block + candidate_in(n) - candidate_in(0)));
                for (int m = 0; m < 4; m++) {
                    const float4 q = rows[m];
                    part[m][n] = fmaf(q.x, c.x,
                                      fmaf(q.y, c.y, fmaf(q.z, c.z, fmaf(q.w, c.w, constants[m]))));
                }
            }
            use(block, part);
        }
    }

  private:
    float4 rows[4]; /* These are the factors of the lane's four rows. */
    float constants[4];
};

} // namespace cells_cuda::search

#endif
