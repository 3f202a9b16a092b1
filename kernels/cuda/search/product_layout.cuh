/* A chunk is 8 blocks of 8 candidates. Of each block's products, a lane gets a 4 x 2 part: its
 * [m][n] is row lane / 4 + 8m, and the block's column 2 (lane % 4) + n. The tensor cores dictate
 * this. */
#ifndef CELLS_CUDA_SEARCH_PRODUCT_LAYOUT_CUH
#define CELLS_CUDA_SEARCH_PRODUCT_LAYOUT_CUH

#include "kernels/cuda/search/warp_memory.cuh"

namespace cells_cuda::search
{

/* Column n of block b is candidate 4b + this. That puts each candidate at its own bit, once the
 * four lanes that share a row have interleaved their bits. */
__device__ inline int candidate_in(int n)
{
    return 32 * (n / 4) + 2 * (n % 2) + 1 - n / 2 % 2;
}

/* Returns the part of a float that the tensor cores multiply. */
__device__ inline float high_part(float value)
{
    return __uint_as_float(__float_as_uint(value) & 0xFFFFE000);
}

} // namespace cells_cuda::search

#endif
