/* Under Lees-Edwards boundaries, a free particle keeps to a straight line, once it is unwrapped. */
#include "tests/support/support.h"
#include "tests/topology/suites.h"

#include <math.h>
#include <stdlib.h>

typedef struct particle {
    double x[3], v[3];
    int32_t images[3];
} particle;

static void a_free_particle_unwraps_to_a_straight_line(void **state)
{
    cells_context *ctx = *state;
    const cells_shear shear = {.size = sizeof shear, .rate = -0.3, .flow = 2, .gradient = 0};
    const particle start = {{1, 2, 3}, {0.9, -0.4, 0.2}, {0, 0, 0}};
    cells_box box = cells_periodic_box(4, 5, 6);
    particle host = start, *p = to_backend(ctx, &host, sizeof host);
    const cells_field images = cells_packed(p->images, CELLS_I32, 3);
    for (int step = 1; step <= 100; step++) {
        for (int c = 0; c < 3; c++)
            host.x[c] += host.v[c];
        assert_ok(ctx, cells_upload(ctx, p, &host, sizeof host));
        assert_ok(ctx, cells_shear_advance(ctx, &shear, 1, &box));
        assert_ok(ctx, cells_shear_flip(ctx, &shear, &box, &images, 1));
        assert_ok(ctx, cells_shear_wrap(ctx, &shear, &box, cells_packed(p->x, CELLS_F64, 3),
                                        cells_packed(p->v, CELLS_F64, 3), 1, &images));
        assert_ok(ctx, cells_download(ctx, &host, p, sizeof host));

        assert_true(fabs(box.vectors[0][2] - remainder(-0.3 * 4 * step, 6)) < 1e-12);
        assert_true(host.x[0] >= 0 && host.x[0] <= 4);
        assert_true(fabs(host.v[2] + host.images[0] * -0.3 * 4 - start.v[2]) < 1e-12);
        for (int c = 0; c < 3; c++) {
            double unwrapped = host.x[c];
            for (int a = 0; a < 3; a++)
                unwrapped += host.images[a] * box.vectors[a][c];
            assert_true(fabs(unwrapped - (start.x[c] + step * start.v[c])) < 1e-9);
        }
    }
    assert_int_equal(host.images[0], 22);
    cells_free(ctx, p);
}

static void a_shear_needs_two_periodic_axes(void **state)
{
    cells_context *ctx = *state;
    cells_box box = cells_periodic_box(4, 0, 6);
    cells_shear shear = {.size = sizeof shear, .rate = 1};
    assert_fails(ctx, cells_shear_advance(ctx, &shear, 1, &box), CELLS_ERROR_ARGUMENT, "periodic");
    shear.flow = shear.gradient = 2;
    assert_fails(ctx, cells_shear_advance(ctx, &shear, 1, &box), CELLS_ERROR_ARGUMENT, "2 and 2");
    shear = (cells_shear){.size = sizeof shear, .rate = NAN, .gradient = 2};
    assert_fails(ctx, cells_shear_flip(ctx, &shear, &box, NULL, 0), CELLS_ERROR_ARGUMENT, "rate");
}

int test_shear(void)
{
    const struct CMUnitTest tests[] = {context_test(a_free_particle_unwraps_to_a_straight_line),
                                       context_test(a_shear_needs_two_periodic_axes)};
    return cmocka_run_group_tests_name("shear", tests, NULL, NULL);
}
