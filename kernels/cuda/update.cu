/* In a graph, the rebuild of an update is the body of a conditional node. Each thread of the kernel
 * before it checks a few particles, and the first that finds one too far sets the condition. */
#include "kernels/common/particles.h"
#include "kernels/cuda/device/launch.cuh"

#include <algorithm>

/* Conditional nodes came with this release of the toolkit and of the driver. */
#define CONDITIONAL_NODES 12040

/* In CUDA 12, the forms of these calls that take edge data have other names. */
#if CUDART_VERSION >= CONDITIONAL_NODES && CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#undef cudaStreamUpdateCaptureDependencies
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

#if CUDART_VERSION >= CONDITIONAL_NODES
namespace
{

constexpr int THREADS = 256, ITEMS = 4;

template <cells_type REAL>
__global__ void __launch_bounds__(THREADS)
    check_and_decide(const __grid_constant__ cells_update_job job,
                     cudaGraphConditionalHandle condition)
{
    /* With these known, the check has no branches, and all its loads are in flight at once. */
    cells_check_skin_job check = job.check;
    check.positions.type = check.old_positions.type = REAL;
    check.old_positions.y = nullptr;
    check.deformed = false;

    /* The blocks go backwards, so as to begin with the positions that were written last, which are
     * still in the cache, and to end with those that the next kernel reads first. */
    const int64_t block = gridDim.x - 1 - blockIdx.x;
    await_previous_kernel();
    const bool runs = !*job.failed, leads = blockIdx.x == 0 && threadIdx.x == 0;
    bool holds = !job.always;
    if (check.count > 0)
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int64_t i = (block * ITEMS + item) * THREADS + threadIdx.x;
            holds &= cells_is_within_skin(&check, min(i, check.count - 1));
        }
    if (runs && leads)
        job.counters->updates++;
    if (runs && !holds && !atomicExch(&job.counters->exceeded, 1)) {
        job.counters->rebuilds++;
        cudaGraphSetConditional(condition, 1);
    }
}

struct capture {
    cudaGraph_t graph;
    const cudaGraphNode_t *last_nodes;
    const cudaGraphEdgeData *edges;
    size_t count;
};

cells_status read_capture(cells_context *ctx, capture *c)
{
    cudaStreamCaptureStatus status;
    return checked(ctx,
                   cudaStreamGetCaptureInfo(stream_of(ctx), &status, nullptr, &c->graph,
                                            &c->last_nodes, &c->edges, &c->count),
                   "reading the capture");
}

/* Appends the check and the conditional node to the capture, and gives the node's empty body. */
cells_status add_condition(cells_context *ctx, const cells_update_job *job, cudaGraph_t *body)
{
    const char *what = "adding a conditional node";
    capture c;
    cudaGraphNodeParams node = {};
    node.type = cudaGraphNodeTypeConditional;
    node.conditional.type = cudaGraphCondTypeIf;
    node.conditional.size = 1;
    TRY(read_capture(ctx, &c));
    TRY(checked(ctx,
                cudaGraphConditionalHandleCreate(&node.conditional.handle, c.graph, 0,
                                                 cudaGraphCondAssignDefault),
                what));
    const int64_t blocks = std::max<int64_t>(blocks_for(job->check.count, THREADS * ITEMS), 1);
    TRY(launch(ctx, "the skin check",
               job->check.positions.type == CELLS_F32 ? check_and_decide<CELLS_F32>
                                                      : check_and_decide<CELLS_F64>,
               {blocks, THREADS}, *job, node.conditional.handle));

    cudaGraphNode_t added;
    TRY(read_capture(ctx, &c));
    TRY(checked(ctx, cudaGraphAddNode(&added, c.graph, c.last_nodes, c.edges, c.count, &node),
                what));
    *body = node.conditional.phGraph_out[0];
    return checked(ctx,
                   cudaStreamUpdateCaptureDependencies(stream_of(ctx), &added, nullptr, 1,
                                                       cudaStreamSetCaptureDependencies),
                   what);
}

/* Until the update ends, the context has a stream that is captured into the node's body. */
cells_status open_branch(cells_context *ctx, const cells_update_job *job)
{
    cudaGraph_t body;
    cudaStream_t stream;
    TRY(add_condition(ctx, job, &body));
    TRY(checked(ctx, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "a new stream"));
    const cudaError_t error = cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                                            cudaStreamCaptureModeThreadLocal);
    if (error != cudaSuccess) {
        cudaStreamDestroy(stream);
        return checked(ctx, error, "capturing a rebuild");
    }
    *job->branch = {true, ctx->stream};
    ctx->stream = stream;
    return CELLS_OK;
}

} // namespace
#endif

cells_status cells_cuda_begin_update(cells_context *ctx, const cells_update_job *job)
{
    cudaStreamCaptureStatus status;
    TRY(checked(ctx, cudaStreamIsCapturing(stream_of(ctx), &status), "reading the capture"));
    if (status == cudaStreamCaptureStatusNone) {
        cells_backend_table reference;
        cells_cuda_use_reference(&reference);
        return reference.begin_update(ctx, job);
    }
#if CUDART_VERSION >= CONDITIONAL_NODES
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver >= CONDITIONAL_NODES)
        return open_branch(ctx, job);
#endif
    return FAIL(ctx, CELLS_ERROR_UNAVAILABLE,
                "a graph can hold cells_list_update only if the toolkit and the driver have CUDA "
                "12.4; capture cells_list_enqueue instead");
}

cells_status cells_cuda_end_update(cells_context *ctx, const cells_update_job *job)
{
    if (!job->branch->outer_stream)
        return CELLS_OK;
    cudaGraph_t body;
    const cudaError_t error = cudaStreamEndCapture(stream_of(ctx), &body);
    cudaStreamDestroy(stream_of(ctx));
    ctx->stream = job->branch->outer_stream;
    return checked(ctx, error, "capturing a rebuild");
}
