/* This library stands in for libcuda.so.1, and says that it is the driver of CUDA 11.4. */

int cuDriverGetVersion(int *version);

int cuDriverGetVersion(int *version)
{
    *version = 11040;
    return 0;
}
