/* A CUDA code with its own stream and float4 arrays: the charge around each ion of rock salt. */
#include <cells/cells.h>

#include <cstdio>
#include <vector>

constexpr int SIDE = 16, COUNT = SIDE * SIDE * SIDE, THREADS = 128;

static __global__ void make_crystal(float4 *ions)
{
    const int i = blockIdx.x * THREADS + threadIdx.x;
    const int x = i % SIDE, y = i / SIDE % SIDE, z = i / SIDE / SIDE;
    ions[i] = make_float4(x, y, z, (x + y + z) % 2 ? -1 : 1);
}

/* Thread t takes row `order[t]`, so that a warp's reads of the list coalesce. */
static __global__ void sum_charges(cells_rows rows, const float4 *ions, float *sums)
{
    const int t = blockIdx.x * THREADS + threadIdx.x;
    if (t >= rows.count)
        return;
    const int i = rows.order[t];
    float sum = 0;
    for (int k = 0; k < rows.counts[i]; k++)
        sum += ions[cells_neighbour(&rows, i, k)].w;
    sums[i] = sum;
}

static int fail(const char *message)
{
    fprintf(stderr, "%s\n", message);
    return 1;
}

int main()
{
    if (cells_device_count() == 0)
        return fail("no CUDA device answers");
    cudaStream_t stream;
    float4 *ions;
    float *sums;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) ||
        cudaMalloc(&ions, COUNT * sizeof *ions) || cudaMalloc(&sums, COUNT * sizeof *sums))
        return fail(cudaGetErrorString(cudaGetLastError()));
    make_crystal<<<COUNT / THREADS, THREADS, 0, stream>>>(ions);

    cells_context_options on_stream = {};
    on_stream.size = sizeof on_stream;
    on_stream.backend = CELLS_BACKEND_CUDA;
    on_stream.stream = stream;
    cells_list_options options = {};
    options.size = sizeof options;
    options.cutoff = 1.2;
    options.layout = CELLS_ROWS_INTERLEAVED;
    cells_particles particles = {};
    particles.size = sizeof particles;
    particles.owned = COUNT;
    particles.box = cells_periodic_box(SIDE, SIDE, SIDE);
    particles.positions = cells_strided(ions, CELLS_F32, 3, sizeof(float4));

    cells_context *ctx;
    cells_list *list;
    const cells_rows *rows;
    if (cells_context_create(&on_stream, &ctx) || cells_list_create(ctx, &options, &list) ||
        cells_list_build(list, &particles) || cells_list_view(list, &rows))
        return fail(cells_error_message(ctx));
    sum_charges<<<COUNT / THREADS, THREADS, 0, stream>>>(*rows, ions, sums);

    std::vector<float> host(COUNT);
    if (cells_download(ctx, host.data(), sums, COUNT * sizeof *sums))
        return fail(cells_error_message(ctx));
    printf("%lld entries; charges %g and %g\n", (long long)rows->entries, host[0], host[1]);

    cells_list_destroy(list);
    cells_context_destroy(ctx);
    cudaFree(sums);
    cudaFree(ions);
    cudaStreamDestroy(stream);
}
