/* The toolbox runs on the caller's stream, inside a CUDA graph. A capture fails if a call waits or
 * allocates, and misses whatever goes to another stream. */
#include <cuda_runtime.h>

#include <vector>

#include "tests/toolbox/conformance.h"

namespace
{

constexpr int KEY_BITS = 13, KEYS = 1 << KEY_BITS;

struct grouping {
    int count;
    uint32_t *keys, *sorted_keys;
    int32_t *order, *starts, *runs;
    uint64_t *offsets;
};

/* Groups the keys twice: by sorting them, and by summing their histogram. */
void group(cells_context *ctx, const grouping &g)
{
    const cells_sort_arrays arrays = {sizeof arrays, g.count,   CELLS_U32, g.keys,
                                      g.sorted_keys, CELLS_I32, nullptr,   g.order};
    const cells_channel digit = {0, KEYS, 0, 0, 0, false};
    assert_ok(ctx, cells_sort(ctx, &arrays, 0, KEY_BITS));
    assert_ok(ctx, cells_construct_index_unique(ctx, g.sorted_keys, CELLS_U32, g.count, nullptr,
                                                nullptr, g.starts, g.runs));
    assert_ok(ctx, cells_histogram_channels(ctx, cells_packed(g.keys, CELLS_U32, 1), g.count,
                                            nullptr, &digit, 1, g.offsets));
    assert_ok(ctx, cells_exclusive_sum(ctx, g.offsets, CELLS_U64, g.offsets, CELLS_U64, KEYS));
}

template <typename T>
void assert_begins_with(cells_context *ctx, const T *array, const std::vector<T> &expected)
{
    std::vector<T> found(expected.size());
    assert_ok(ctx, cells_download(ctx, found.data(), array, found.size() * sizeof(T)));
    assert_true(found == expected);
}

void check_replay(cells_context *ctx, cudaGraphExec_t graph, cudaStream_t stream, const grouping &g,
                  uint64_t seed)
{
    std::vector<uint32_t> keys(g.count);
    std::vector<std::vector<int32_t>> members(KEYS);
    for (int k = 0; k < g.count; k++)
        members[keys[k] = random_below(&seed, KEYS)].push_back(k);
    std::vector<int32_t> order, starts = {0};
    std::vector<uint64_t> offsets;
    for (const std::vector<int32_t> &run : members) {
        offsets.push_back(order.size());
        order.insert(order.end(), run.begin(), run.end());
        if (!run.empty())
            starts.push_back(order.size());
    }
    assert_ok(ctx, cells_upload(ctx, g.keys, keys.data(), g.count * sizeof keys[0]));
    assert_int_equal(cudaGraphLaunch(graph, stream), cudaSuccess);
    assert_begins_with(ctx, g.order, order);
    assert_begins_with(ctx, g.starts, starts);
    assert_begins_with(ctx, g.runs, {static_cast<int32_t>(starts.size() - 1)});
    assert_begins_with(ctx, g.offsets, offsets);
}

void check_capture(cells_context *ctx, cudaStream_t stream, int count)
{
    const size_t bytes = KEYS * sizeof(uint64_t) + (3 * count + KEYS + 2) * sizeof(int32_t);
    void *memory;
    assert_ok(ctx, cells_allocate(ctx, bytes, &memory));
    assert_ok(ctx, cells_fill(ctx, memory, 0, bytes));
    uint64_t *offsets = static_cast<uint64_t *>(memory);
    uint32_t *keys = reinterpret_cast<uint32_t *>(offsets + KEYS);
    int32_t *order = reinterpret_cast<int32_t *>(keys + 2 * count);
    const grouping g = {count,         keys,   keys + count, order, order + count + 1,
                        order + count, offsets};
    group(ctx, g);

    cudaGraph_t captured;
    cudaGraphExec_t graph;
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    group(ctx, g);
    assert_int_equal(cudaStreamEndCapture(stream, &captured), cudaSuccess);
    assert_int_equal(cudaGraphInstantiate(&graph, captured), cudaSuccess);
    for (uint64_t seed = 0; seed < 2; seed++)
        check_replay(ctx, graph, stream, g, seed);
    cudaGraphExecDestroy(graph);
    cudaGraphDestroy(captured);
    cells_free(ctx, memory);
}

} // namespace

void a_captured_graph_serves_new_keys(void **state)
{
    if (cells_context_backend(static_cast<cells_context *>(*state)) != CELLS_BACKEND_CUDA)
        skip();
    cudaStream_t stream;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    cells_context_options options = {};
    options.size = sizeof options;
    options.stream = stream;
    cells_context *ctx = open_context(&options);
    for (int count : {500, 10000, 32000, 400000, 2500000})
        check_capture(ctx, stream, count);
    close_context(ctx);
    cudaStreamDestroy(stream);
}
