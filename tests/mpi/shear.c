/* A liquid of soft spheres with friction between them starts at rest, and is sheared to a strain of
 * 20. Only the velocities of the images drive it. */
#include "tests/mpi/world.h"
#include "tests/support/host_rows.h"

#include <cells/step.h>

#include <math.h>
#include <stdlib.h>

#define SIDE 6.0
#define RATE 0.5
#define TIME_STEP 0.02

enum {
    COUNT = 648,
    CAPACITY = 4 * COUNT,
    STEPS = 2000,
    LAYERS = 6
};

typedef struct sphere {
    double x[3], v[3];
} sphere;

typedef struct flow {
    world w;
    cells_stepper *stepper;
    cells_step_state state;
    sphere *spheres, host[CAPACITY];
    cells_rows rows;
} flow;

/* The spheres travel whole, so the velocities reach the ghosts as a member of a struct. */
static void open_flow(cells_context *ctx, flow *f)
{
    f->w = cube_world(ctx, COUNT, SIDE, 1);
    open_world(&f->w, 1);
    for (int k = 0; k < COUNT; k++)
        for (int c = 0; c < 3; c++)
            f->host[k].x[c] = f->w.all[k].x[c];
    sphere *s = f->spheres = to_backend(ctx, f->host, sizeof f->host);
    const cells_shear shear = {.size = sizeof shear, .rate = RATE};
    const cells_list_options list = {.size = sizeof list, .cutoff = 1, .skin = 0.4};
    const cells_stepper_options options = {
        .size = sizeof options, .capacity = CAPACITY, .shear = &shear};
    assert_ok(ctx, cells_stepper_create(ctx, MPI_COMM_WORLD, &list, &options, &f->stepper));
    assert_ok(ctx, cells_stepper_add_field(f->stepper, CELLS_ROLE_VELOCITY, CELLS_GHOSTS_AS_NEEDED,
                                           cells_strided(s->v, CELLS_F64, 3, sizeof *s)));
    assert_ok(ctx, cells_stepper_add_field(f->stepper, CELLS_ROLE_CARRIED, CELLS_GHOSTS_EVERY_STEP,
                                           cells_packed(s, CELLS_BYTE, sizeof *s)));
    assert_ok(ctx, cells_stepper_add_field(f->stepper, CELLS_ROLE_POSITION, CELLS_GHOSTS_AS_NEEDED,
                                           cells_strided(s->x, CELLS_F64, 3, sizeof *s)));
    f->state = (cells_step_state){.size = sizeof f->state, .owned = f->w.owned, .box = f->w.box};
}

/* Kicks the owned spheres, and returns the number of entries within the cutoff. */
static int64_t kick(flow *f)
{
    static double forces[COUNT][3];
    int64_t entries = 0;
    for (int32_t i = 0; i < f->state.owned; i++) {
        const sphere *a = &f->host[i];
        forces[i][0] = forces[i][1] = forces[i][2] = 0;
        for (int32_t k = 0; k < f->rows.counts[i]; k++) {
            const sphere *b = &f->host[cells_neighbour(&f->rows, i, k)];
            const double d[3] = {b->x[0] - a->x[0], b->x[1] - a->x[1], b->x[2] - a->x[2]};
            const double overlap = 1 - (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
            entries += overlap > 0;
            for (int c = 0; c < 3 && overlap > 0; c++)
                forces[i][c] += overlap * (3 * (b->v[c] - a->v[c]) - 10 * d[c]);
        }
    }
    for (int32_t i = 0; i < f->state.owned; i++)
        for (int c = 0; c < 3; c++)
            f->host[i].v[c] += TIME_STEP * forces[i][c];
    return entries;
}

/* Brute force takes the tilt from the time alone, and knows nothing of flips. */
static int64_t brute_force_entries(const flow *f)
{
    static sphere all[COUNT];
    const int64_t owned = f->state.owned;
    int64_t first = owned, entries = 0;
    MPI_Scan(MPI_IN_PLACE, &first, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    first -= owned;
    for (int64_t k = 0; k < COUNT; k++)
        all[k] = k >= first && k < first + owned ? f->host[k - first] : (sphere){{0}, {0}};
    MPI_Allreduce(MPI_IN_PLACE, all, 6 * COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    const double tilt = RATE * f->state.time * SIDE;
    for (int64_t i = 0; i < owned; i++)
        for (int j = 0; j < COUNT; j++) {
            const double *from = f->host[i].x, *to = all[j].x,
                         layer = rint((to[1] - from[1]) / SIDE);
            const double x = to[0] - from[0] - layer * tilt, y = to[1] - from[1] - layer * SIDE,
                         z = to[2] - from[2];
            const double near_x = x - SIDE * rint(x / SIDE), near_z = z - SIDE * rint(z / SIDE);
            entries += j != first + i && near_x * near_x + y * y + near_z * near_z < 1;
        }
    return entries;
}

/* Adds up how far the velocities in each layer are from the slope RATE, and counts them. */
static void sample_profile(const flow *f, double sums[LAYERS][2])
{
    for (const sphere *s = f->host; s < f->host + f->state.owned; s++) {
        double *sum = sums[(int)floor(s->x[1] / SIDE * LAYERS + LAYERS) % LAYERS];
        sum[0] += s->v[0] - RATE * s->x[1];
        sum[1]++;
    }
}

/* The liquid as a whole may move at any speed. */
static void assert_linear_profile(double sums[LAYERS][2])
{
    double mean = 0;
    MPI_Allreduce(MPI_IN_PLACE, sums, 2 * LAYERS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int layer = 0; layer < LAYERS; layer++)
        mean += sums[layer][0] / sums[layer][1] / LAYERS;
    for (int layer = 0; layer < LAYERS; layer++)
        assert_true(fabs(sums[layer][0] / sums[layer][1] - mean) < 0.01 * RATE * SIDE);
}

static void a_sheared_liquid_keeps_its_pairs_and_develops_a_linear_profile(void **state)
{
    cells_context *ctx = *state;
    flow *f = zeroed(1, sizeof *f);
    open_flow(ctx, f);
    int64_t first_ghosts = 0, rebuilds = 0;
    double profile[LAYERS][2] = {{0}};
    for (int step = 0; step <= STEPS; step++) {
        f->state.time = step * TIME_STEP;
        assert_ok(ctx, cells_step(f->stepper, &f->state));
        const size_t owned = (size_t)f->state.owned, count = owned + (size_t)f->state.ghosts;
        assert_ok(ctx, cells_download(ctx, f->host, f->spheres, count * sizeof *f->host));
        if (f->state.rebuilt) {
            free_rows(&f->rows);
            f->rows = fetch_rows(ctx, f->state.rows);
            const int64_t ghosts = sum_over(&f->w, f->state.ghosts);
            first_ghosts = rebuilds++ ? first_ghosts : ghosts;
            assert_true(ghosts < first_ghosts * 5 / 4);
        }
        const int64_t entries = kick(f);
        if (step > STEPS / 2)
            sample_profile(f, profile);
        if (step % 13 == 0)
            assert_int_equal(entries, brute_force_entries(f));
        for (size_t i = 0; i < owned; i++)
            for (int c = 0; c < 3; c++)
                f->host[i].x[c] += TIME_STEP * f->host[i].v[c];
        assert_ok(ctx, cells_upload(ctx, f->spheres, f->host, owned * sizeof *f->host));
    }
    assert_in_range(rebuilds, 40, STEPS / 3);
    assert_linear_profile(profile);
    free_rows(&f->rows);
    cells_stepper_destroy(f->stepper);
    cells_free(ctx, f->spheres);
    close_world(&f->w);
    free(f);
}

int test_shear(void)
{
    const struct CMUnitTest tests[] = {
        context_test(a_sheared_liquid_keeps_its_pairs_and_develops_a_linear_profile)};
    return cmocka_run_group_tests_name("shear", tests, NULL, NULL);
}
