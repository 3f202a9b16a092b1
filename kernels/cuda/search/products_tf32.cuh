/* From compute capability 8.0, the tensor cores make the products of products.cuh. They multiply
 * only 11 bits, so each factor is split into a high and a low part. */
#ifndef CELLS_CUDA_SEARCH_PRODUCTS_TF32_CUH
#define CELLS_CUDA_SEARCH_PRODUCTS_TF32_CUH

#include "kernels/cuda/search/product_layout.cuh"

namespace cells_cuda::search
{

class distance_products
{
  public:
    /* A product errs by at most this times (|c| + |q|)^2. The parts miss 2^-20 of each factor, and
     * their low product is dropped, which makes 1.8 times 2^-20. The sums, which truncate, and the
     * floats before add less than 2.5, and a type's cutoff less than 0.5. */
    static constexpr float ROUNDING = 6 * 0x1p-20F;

    distance_products() = default;

    /* The lane's row gets factors . (c, |c|^2) + constant. `scratch` is the address of 512 free
     * bytes. */
    __device__ distance_products(float4 factors, float constant, uint32_t scratch)
    {
        const int lane = lane_number();
        column = 16 * (4 * (lane / 8) + candidate_in(lane % 8));
        __syncwarp();
        shared_at<float4>(scratch + 16 * lane) = factors;
        __syncwarp();
        for (int m = 0; m < 4; m++) {
            const float value = shared_at<float>(scratch + 128 * m + 4 * lane);
            high[m] = high_part(value);
            low[m] = value - high[m];
        }
        __syncwarp();
        /* The product wants the constant twice. A compiler that knows would copy it each time. */
        shared_at<float2>(scratch + 8 * lane) = {constant, constant};
        __syncwarp();
        for (int m = 0; m < 4; m++) {
            const float2 twice = shared_at<float2>(scratch + 8 * (8 * m + lane / 4));
            constants[m][0] = twice.x, constants[m][1] = twice.y;
        }
        __syncwarp();
    }

    /* Calls `use(block, part)` for each block of the chunk at `candidates`, from the last to the
     * first. Unrolling it all is faster, as long as the code fits its cache. */
    template <bool UNROLLED, typename Use>
    __device__ void for_each_block(uint32_t candidates, Use use) const
    {
#pragma unroll(UNROLLED ? 2 : 1)
        for (int upper = 1; upper >= 0; upper--) {
            float c[4];
            load_blocks(candidates + column + 16 * 16 * upper, c);
#pragma unroll
            for (int b = 3; b >= 0; b--) {
                float part[4][2];
                multiply(0, c[b], part), multiply(2, c[b], part);
                use(4 * upper + b, part);
            }
        }
    }

  private:
    /* A lane holds component lane % 4 of the factors of each of its four rows. */
    float high[4], low[4], constants[4][2];
    uint32_t column; /* The lane names the candidate at this offset in a load of blocks. */

    /* Loads four blocks. Each lane names one column, and gets one component of each block. */
    __device__ static void load_blocks(uint32_t column, float c[4])
    {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=f"(c[0]), "=f"(c[1]), "=f"(c[2]), "=f"(c[3])
                     : "r"(ptx_address(column))
                     : "memory");
    }

    /* Multiplies 16 rows by one block, into d[m] and d[m + 1]. */
    __device__ void multiply(int m, float c, float d[4][2]) const
    {
        const uint32_t a[4] = {__float_as_uint(high[m]), __float_as_uint(high[m + 1]),
                               __float_as_uint(low[m]), __float_as_uint(low[m + 1])};
        const uint32_t b[2] = {__float_as_uint(c - high_part(c)), __float_as_uint(high_part(c))};
        asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
            : "=f"(d[m][0]), "=f"(d[m][1]), "=f"(d[m + 1][0]), "=f"(d[m + 1][1])
            : "r"(a[0]), "r"(a[1]), "r"(b[1]), "f"(constants[m][0]), "f"(constants[m][1]),
              "f"(constants[m + 1][0]), "f"(constants[m + 1][1]));
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(d[m][0]), "+f"(d[m][1]), "+f"(d[m + 1][0]), "+f"(d[m + 1][1])
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    }
};

} // namespace cells_cuda::search

#endif
