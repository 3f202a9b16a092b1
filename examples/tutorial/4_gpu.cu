/* Step 4: step 2 on a GPU. */
#include "check.h"
#include "spheres.h"

#include <numeric>
#include <vector>

constexpr int THREADS = 128, BLOCKS = (COUNT + THREADS - 1) / THREADS;

static __global__ void find_forces(cells_rows rows, sphere *s)
{
    const int t = blockIdx.x * THREADS + threadIdx.x;
    if (t >= rows.count)
        return;
    const int i = rows.order[t];
    for (int k = 0; k < rows.counts[i]; k++) {
        const int64_t entry = cells_entry(&rows, i, k);
        const int j = rows.neighbours[entry];
        double d[3];
        for (int c = 0; c < 3; c++)
            d[c] = s[j].x[c] - s[i].x[c] + SIDE * rows.shifts[entry][c];
        push(&s[i], d);
    }
}

static __global__ void move_all(sphere *s, double *energies)
{
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < COUNT)
        energies[i] = move(&s[i]);
}

int main()
{
    cells_context_options on_gpu = {};
    on_gpu.size = sizeof on_gpu;
    on_gpu.backend = CELLS_BACKEND_CUDA;
    cells_list_options options = {};
    options.size = sizeof options;
    options.cutoff = 1;
    options.skin = 0.3;
    options.shifts = true;
    options.layout = CELLS_ROWS_INTERLEAVED;
    cells_list *list;
    check(cells_context_create(&on_gpu, &ctx));
    check(cells_list_create(ctx, &options, &list));

    std::vector<sphere> start(COUNT);
    for (int i = 0; i < COUNT; i++)
        start[i] = scattered(i);
    sphere *s;
    double *energies;
    check(cells_allocate(ctx, COUNT * sizeof *s, (void **)&s));
    check(cells_allocate(ctx, COUNT * sizeof *energies, (void **)&energies));
    check(cells_upload(ctx, s, start.data(), COUNT * sizeof *s));
    cells_particles spheres = {};
    spheres.size = sizeof spheres;
    spheres.owned = COUNT;
    spheres.box = cells_periodic_box(SIDE, SIDE, SIDE);
    spheres.positions = cells_strided(s->x, CELLS_F64, 3, sizeof *s);

    for (int step = 0; step < STEPS; step++) {
        bool rebuild;
        const cells_rows *rows;
        check(cells_list_needs_rebuild(list, &spheres, &rebuild));
        if (rebuild)
            check(cells_list_build(list, &spheres));
        check(cells_list_view(list, &rows));
        find_forces<<<BLOCKS, THREADS>>>(*rows, s);
        move_all<<<BLOCKS, THREADS>>>(s, energies);
    }
    std::vector<double> last(COUNT);
    check(cells_download(ctx, last.data(), energies, COUNT * sizeof *energies));
    printf("energy %.6f\n", std::accumulate(last.begin(), last.end(), 0.0));
    cells_free(ctx, energies);
    cells_free(ctx, s);
    cells_list_destroy(list);
    cells_context_destroy(ctx);
}
