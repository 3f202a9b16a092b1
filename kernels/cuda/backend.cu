/* The CUDA back end's table, its device and its memory. */
#include "kernels/cuda/launch.cuh"

#include <nvtx3/nvToolsExt.h>

/* Launched by nobody: its attributes tell whether this build has code for the device. */
static __global__ void probe() {}

static cells_status open_cuda(cells_context *ctx, const cells_context_options *options)
{
    const int devices = cells_cuda_device_count();
    if (devices == 0)
        return FAIL(ctx, CELLS_ERROR_UNAVAILABLE, "no CUDA device answers; use the CPU back end");
    if (options->set_device) {
        if (options->device < 0 || options->device >= devices)
            return FAIL(ctx, CELLS_ERROR_ARGUMENT, "there is no CUDA device %d: this node has %d",
                        options->device, devices);
        TRY(checked(ctx, cudaSetDevice(options->device), "cudaSetDevice"));
    }
    TRY(checked(ctx, cudaGetDevice(&ctx->device), "cudaGetDevice"));

    cudaFuncAttributes code;
    if (cudaFuncGetAttributes(&code, probe) != cudaSuccess)
        return FAIL(ctx, CELLS_ERROR_UNAVAILABLE,
                    "CUDA device %d cannot run this build (%s); check CMAKE_CUDA_ARCHITECTURES",
                    ctx->device, cudaGetErrorString(cudaGetLastError()));
    ctx->early_launch = code.ptxVersion >= 90;
    ctx->stream = options->stream;

    size_t free_bytes;
    TRY(checked(ctx, cudaMemGetInfo(&free_bytes, &ctx->memory_limit), "cudaMemGetInfo"));
    TRY(checked(ctx,
                cudaDeviceGetAttribute(&ctx->shared_bytes,
                                       cudaDevAttrMaxSharedMemoryPerMultiprocessor, ctx->device),
                "cudaDeviceGetAttribute"));
    return checked(
        ctx,
        cudaDeviceGetAttribute(&ctx->multiprocessors, cudaDevAttrMultiProcessorCount, ctx->device),
        "cudaDeviceGetAttribute");
}

static void *allocate(cells_context *ctx, cells_space space, size_t bytes)
{
    if (space == CELLS_SPACE_HOST)
        return cells_cpu_backend.allocate(ctx, space, bytes);
    void *memory;
    const cudaError_t error =
        space == CELLS_SPACE_PINNED ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes);
    if (error == cudaSuccess)
        return memory;
    cudaGetLastError();
    return nullptr;
}

static void release(cells_context *ctx, cells_space space, void *memory)
{
    if (space == CELLS_SPACE_HOST)
        cells_cpu_backend.release(ctx, space, memory);
    else if (space == CELLS_SPACE_PINNED)
        cudaFreeHost(memory);
    else
        cudaFree(memory);
}

static cells_status synchronize(cells_context *ctx)
{
    return checked(ctx, cudaStreamSynchronize(stream_of(ctx)), "the work on the stream");
}

static void mark(cells_context *, const char *phase)
{
    if (phase)
        nvtxRangePushA(phase);
    else
        nvtxRangePop();
}

cells_status cells_cuda_copy(cells_context *ctx, const cells_copy_job *job)
{
    if (job->bytes == 0)
        return CELLS_OK;
    return checked(
        ctx, cudaMemcpyAsync(job->to, job->from, job->bytes, cudaMemcpyDefault, stream_of(ctx)),
        "a copy");
}

cells_status cells_cuda_fill(cells_context *ctx, const cells_fill_job *job)
{
    if (job->bytes == 0)
        return CELLS_OK;
    return checked(ctx, cudaMemsetAsync(job->to, job->value, job->bytes, stream_of(ctx)), "a fill");
}

int cells_cuda_device_count(void)
{
    int count;
    if (cudaGetDeviceCount(&count) == cudaSuccess)
        return count;
    cudaGetLastError();
    return 0;
}

#define ENTRY(name, job_type) cells_cuda_##name,

const cells_backend_table cells_cuda_backend = {CELLS_BACKEND_CUDA,
                                                false,
                                                open_cuda,
                                                allocate,
                                                release,
                                                synchronize,
                                                mark,
                                                CELLS_OPS(ENTRY) cells_cuda_count_cells};
