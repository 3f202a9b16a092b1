/* These tests make contexts on a communicator. */
#include "mpi/comm/node.h"
#include "tests/mpi/world.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int threads_given(MPI_Comm comm, int wanted)
{
    const cells_context_options options = {.size = sizeof options, .threads = wanted};
    cells_context *ctx;
    assert_int_equal(cells_context_create_on(comm, wanted ? &options : NULL, &ctx), CELLS_OK);
    const int threads = cells_context_threads(ctx);
    cells_context_destroy(ctx);
    return threads;
}

static void ranks_share_the_cores_unless_told_otherwise(void **state)
{
    (void)state;
    const int cores = (int)sysconf(_SC_NPROCESSORS_ONLN), usual = omp_get_max_threads();
    const char *setting = getenv("OMP_NUM_THREADS");
    char *kept = setting ? strdup(setting) : NULL;
    int ranks;
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    omp_set_num_threads(cores);
    setenv("OMP_NUM_THREADS", "any", 1); /* OpenMP has read it long ago. */
    assert_int_equal(threads_given(MPI_COMM_WORLD, 0), cores);
    unsetenv("OMP_NUM_THREADS");
    assert_int_equal(threads_given(MPI_COMM_WORLD, 0), ranks < cores ? cores / ranks : 1);
    assert_int_equal(threads_given(MPI_COMM_WORLD, cores + 1), cores + 1);
    assert_int_equal(threads_given(MPI_COMM_SELF, 0), cores);

    omp_set_num_threads(usual);
    if (kept)
        setenv("OMP_NUM_THREADS", kept, 1);
    free(kept);
}

static void ranks_take_the_gpus_in_turn_unless_a_stream_belongs_to_one(void **state)
{
    (void)state;
    cells_context_options options = {.size = sizeof options};
    void *const default_streams[] = {NULL, (void *)1, (void *)2};
    for (int k = 0; k < 3; k++) {
        options.stream = default_streams[k];
        assert_int_equal(cells_device_in_turn(&options, 6, 4), 2);
        assert_int_equal(cells_device_in_turn(&options, 6, 0), -1);
    }
    options.stream = &options; /* Any other stream is an address. */
    assert_int_equal(cells_device_in_turn(&options, 6, 4), -1);
    assert_int_equal(cells_device_in_turn(&(cells_context_options){.set_device = true}, 6, 4), -1);
}

int test_context(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_the_cores_unless_told_otherwise),
        cmocka_unit_test(ranks_take_the_gpus_in_turn_unless_a_stream_belongs_to_one)};
    return cmocka_run_group_tests_name("context", tests, NULL, NULL);
}
