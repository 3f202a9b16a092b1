/* What nvcc has and Clang 22 lacks, for tidy.py. */
__device__ void __stcg(int4 *address, int4 value);
__device__ void __stcs(int *address, int value);
__device__ void __stcs(int4 *address, int4 value);
__device__ void __stcs(double *address, double value);
