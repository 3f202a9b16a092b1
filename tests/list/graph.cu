#include <cuda_runtime.h>

#include "tests/list/graph.h"

void *create_stream(void)
{
    cudaStream_t stream;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    return stream;
}

void destroy_stream(void *stream)
{
    assert_int_equal(cudaStreamDestroy(static_cast<cudaStream_t>(stream)), cudaSuccess);
}

void *capture_rebuild(cells_context *ctx, void *stream, rebuild_call *call, cells_list *list,
                      const cells_particles *particles)
{
    const cudaStream_t own = static_cast<cudaStream_t>(stream);
    cudaGraph_t captured;
    cudaGraphExec_t graph;
    assert_int_equal(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal), cudaSuccess);
    const cells_status status = call(list, particles);
    const cudaError_t ended = cudaStreamEndCapture(own, &captured);
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (call == cells_list_update && (CUDART_VERSION < 12040 || driver < 12040)) {
        assert_fails(ctx, status, CELLS_ERROR_UNAVAILABLE, "CUDA 12.4");
        skip();
    }
    assert_ok(ctx, status);
    assert_int_equal(ended, cudaSuccess);
    assert_int_equal(cudaGraphInstantiate(&graph, captured), cudaSuccess);
    cudaGraphDestroy(captured);
    return graph;
}

void launch_graph(void *graph, void *stream)
{
    assert_int_equal(
        cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph), static_cast<cudaStream_t>(stream)),
        cudaSuccess);
}

void destroy_graph(void *graph)
{
    assert_int_equal(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph)), cudaSuccess);
}
