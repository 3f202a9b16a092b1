/* These functions launch kernels on the context's stream, and turn CUDA's errors into ours. */
#ifndef CELLS_CUDA_DEVICE_LAUNCH_CUH
#define CELLS_CUDA_DEVICE_LAUNCH_CUH

#include "kernels/backend.h"

#include <cuda_runtime.h>

/* This is the context's `backend_state`. */
struct cuda_device {
    int number, multiprocessors;
    int resident_blocks, resident_threads; /* A multiprocessor runs at most this many at once. */
    int shared_bytes;                      /* Each multiprocessor has this much shared memory. */
    int block_shared_bytes;                /* A block can have this much of it. */
    int reserved_shared_bytes;             /* CUDA takes this much more for each block. */
    int shared_unit;       /* A block's shared memory is rounded up to a multiple of this. */
    int cluster_blocks;    /* A cluster has at most this many blocks; 1 means no clusters. */
    bool dependent_launch; /* A kernel may start early; see await_previous_kernel. */
};

/* This is `resident_blocks` for the architecture being compiled. The compiler ignores a launch
 * bound that asks for more. */
#if __CUDA_ARCH__ == 750 || (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 890)
constexpr int MAX_RESIDENT_BLOCKS = 16;
#elif __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1010 || __CUDA_ARCH__ > 1030
constexpr int MAX_RESIDENT_BLOCKS = 24;
#else
constexpr int MAX_RESIDENT_BLOCKS = 32;
#endif

/* The architecture runs at least so many threads on a multiprocessor. */
#if __CUDA_ARCH__ == 750
constexpr int LEAST_RESIDENT_THREADS = 1024;
#else
constexpr int LEAST_RESIDENT_THREADS = 1536;
#endif

static inline const cuda_device &device_of(const cells_context *ctx)
{
    return *static_cast<const cuda_device *>(ctx->backend_state);
}

static inline cudaStream_t stream_of(const cells_context *ctx)
{
    return static_cast<cudaStream_t>(ctx->stream);
}

static inline cells_status checked(cells_context *ctx, cudaError_t error, const char *what)
{
    if (error == cudaSuccess)
        return CELLS_OK;
    cudaGetLastError();
    return FAIL(ctx, CELLS_ERROR_DEVICE, "CUDA failed in %s: %s", what, cudaGetErrorString(error));
}

static inline int64_t blocks_for(int64_t count, int64_t per_block)
{
    return (count + per_block - 1) / per_block;
}

struct launch_shape {
    int64_t blocks; /* A shape of 0 blocks launches nothing. */
    int threads;
    size_t shared_bytes = 0;
    cudaLaunchAttribute placement = {}; /* cooperative() sets this. */
};

/* Every kernel calls this before it touches global memory. From compute capability 9.0, `launch`
 * lets a kernel start while the one before it drains, which hides most of the gap between the
 * short kernels of a rebuild; this is where it waits for that kernel's results. */
__device__ inline void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

/* Returns the most shared memory that a block can have. */
static inline size_t shared_memory_limit(const cells_context *ctx)
{
    return static_cast<size_t>(device_of(ctx).block_shared_bytes);
}

/* The allowance belongs to the kernel, which other contexts and captured graphs share. It is
 * therefore only ever raised, and to all that the device has. */
template <typename Kernel>
static cudaError_t allow_shared_memory(const cells_context *ctx, Kernel kernel, size_t bytes)
{
    cudaFuncAttributes has;
    const cudaError_t error = cudaFuncGetAttributes(&has, kernel);
    if (error != cudaSuccess)
        return error;
    if (has.sharedSizeBytes + bytes > shared_memory_limit(ctx))
        return cudaErrorLaunchOutOfResources;
    if (bytes <= static_cast<size_t>(has.maxDynamicSharedSizeBytes))
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(shared_memory_limit(ctx) - has.sharedSizeBytes));
}

template <typename... Parameters, typename... Arguments>
static cells_status launch(cells_context *ctx, const char *name, void (*kernel)(Parameters...),
                           launch_shape shape, const Arguments &...arguments)
{
    if (shape.blocks == 0)
        return CELLS_OK;
    /* With the static part, such a kernel may pass the default limit of 48 KiB. */
    if (shape.shared_bytes > 32 * 1024)
        TRY(checked(ctx, allow_shared_memory(ctx, kernel, shape.shared_bytes), name));
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
    config.blockDim = dim3(static_cast<unsigned>(shape.threads));
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream_of(ctx);
    cudaLaunchAttribute attributes[2];
    config.attrs = attributes;
    if (shape.placement.id != cudaLaunchAttributeIgnore)
        attributes[config.numAttrs++] = shape.placement;
    if (device_of(ctx).dependent_launch && shape.placement.id != cudaLaunchAttributeCooperative)
        attributes[config.numAttrs++] = early;
    return checked(ctx, cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

constexpr int FOR_EACH_THREADS = 256;

/* Defines `function`, which runs item(job, k) in a thread for each k below the expression `count`.
 */
#define CELLS_PARALLEL_FOR(function, job_type, item, count)                                       \
    static __global__ void function##_kernel(const __grid_constant__ job_type job, int64_t items) \
    {                                                                                             \
        await_previous_kernel();                                                                  \
        const int64_t k = int64_t{blockIdx.x} * FOR_EACH_THREADS + threadIdx.x;                   \
        if (k < items)                                                                            \
            item(&job, k);                                                                        \
    }                                                                                             \
    static cells_status function(cells_context *ctx, const job_type *job)                         \
    {                                                                                             \
        return launch(ctx, #function, function##_kernel,                                          \
                      {blocks_for(count, FOR_EACH_THREADS), FOR_EACH_THREADS}, *job,              \
                      int64_t{count});                                                            \
    }

#endif
