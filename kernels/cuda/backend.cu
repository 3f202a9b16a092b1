/* The CUDA back end's table, its device and its memory. */
#include "kernels/cuda/device/launch.cuh"

#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

/* This kernel is never launched. Its attributes tell whether this build has code for the device. */
static __global__ void probe() {}

static void *allocate(cells_context *ctx, cells_space space, size_t bytes)
{
    if (space == CELLS_SPACE_HOST)
        return cells_cpu_runtime.allocate(ctx, space, bytes);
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
        cells_cpu_runtime.release(ctx, space, memory);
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

static cells_status copy(cells_context *ctx, void *to, const void *from, size_t bytes)
{
    return checked(ctx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(ctx)),
                   "a copy");
}

static cells_status fill(cells_context *ctx, void *to, int value, size_t bytes)
{
    return checked(ctx, cudaMemsetAsync(to, value, bytes, stream_of(ctx)), "a fill");
}

static void close_device(cells_context *ctx)
{
    free(ctx->backend_state);
}

static const cells_runtime runtime = {CELLS_BACKEND_CUDA, false, allocate,    release, copy, fill,
                                      synchronize,        mark,  close_device};

int cells_cuda_device_count(void)
{
    int count;
    if (cudaGetDeviceCount(&count) == cudaSuccess)
        return count;
    cudaGetLastError();
    return 0;
}

static cells_status describe_device(cells_context *ctx, cuda_device *device)
{
    TRY(checked(ctx, cudaGetDevice(&device->number), "cudaGetDevice"));
    cudaFuncAttributes code;
    if (cudaFuncGetAttributes(&code, probe) != cudaSuccess)
        return FAIL(ctx, CELLS_ERROR_UNAVAILABLE,
                    "CUDA device %d cannot run this build (%s); check CMAKE_CUDA_ARCHITECTURES",
                    device->number, cudaGetErrorString(cudaGetLastError()));
    device->dependent_launch = code.ptxVersion >= 90;
    const auto read = [&](int *value, cudaDeviceAttr attribute) {
        return checked(ctx, cudaDeviceGetAttribute(value, attribute, device->number),
                       "cudaDeviceGetAttribute");
    };
    TRY(read(&device->shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    return read(&device->multiprocessors, cudaDevAttrMultiProcessorCount);
}

#define OVERRIDE(name, job_type) ctx->backend->name = cells_cuda_##name;

cells_status cells_cuda_open(cells_context *ctx, const cells_context_options *options)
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
    cuda_device device;
    size_t free_bytes, total_bytes;
    TRY(describe_device(ctx, &device));
    TRY(checked(ctx, cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo"));
    ctx->backend_state = malloc(sizeof device);
    if (!ctx->backend_state)
        return FAIL(ctx, CELLS_ERROR_MEMORY, "out of memory: cannot describe the CUDA device");
    *static_cast<cuda_device *>(ctx->backend_state) = device;
    ctx->memory_limit = total_bytes;
    ctx->stream = options->stream;
    ctx->runtime = &runtime;
    CELLS_OPS(OVERRIDE)
    OVERRIDE(count_cells, )
    return CELLS_OK;
}
