/* The class distance_products gives the squared distances from 32 rows to a chunk of 64 candidates,
 * as the matrix product |c - q|^2 = (-2q, 1) . (c, |c|^2) + |q|^2. It has two versions. */
#ifndef CELLS_CUDA_SEARCH_PRODUCTS_CUH
#define CELLS_CUDA_SEARCH_PRODUCTS_CUH

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#include "kernels/cuda/search/products_fma.cuh"
#else
#include "kernels/cuda/search/products_tf32.cuh"
#endif

#endif
