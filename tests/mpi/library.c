/* These tests watch how MPI is used. The profiling interface lets them stand in for its calls. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): it gives RTLD_NEXT */

#include "mpi/comm/transport.h"
#include "tests/mpi/world.h"

#include <dlfcn.h>
#include <stdio.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum {
    MOST_RECEIVES = 64
};

static bool watching;
static int receive_count;
static struct {
    uintptr_t begin, end;
} receives[MOST_RECEIVES];

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own */
int MPI_Irecv(void *data, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (watching && count > 0 && receive_count < MOST_RECEIVES) {
        assert_true(type == MPI_BYTE);
        receives[receive_count].begin = (uintptr_t)data;
        receives[receive_count++].end = (uintptr_t)data + (uintptr_t)count;
    }
    return PMPI_Irecv(data, count, type, source, tag, comm, request);
}

/* The record is narrower than the plan's, so the buffers have capacity to spare. */
static void active_receives_never_overlap(void **state)
{
    world w = cube_world(*state, 500, 5, 1);
    open_world(&w, 1);
    assert_ok(w.ctx, migrate(&w, NULL));
    assert_ok(w.ctx, make_halo(&w));
    const cells_field field = field_of(&w, FIELD_COUNTER);
    for (int reverse = 0; reverse < 2; reverse++) {
        watching = true;
        receive_count = 0;
        assert_ok(w.ctx, (reverse ? cells_halo_reverse : cells_halo_forward)(w.domain, &field, 1));
        watching = false;
        assert_int_equal(receive_count, stats_of(&w).peers);
        for (int a = 0; a < receive_count; a++)
            for (int b = 0; b < a; b++)
                assert_true(receives[a].end <= receives[b].begin ||
                            receives[b].end <= receives[a].begin);
    }
    close_world(&w);
}

#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
static const char *pretended_version;
static int pretended_support, queries;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own */
int MPI_Get_library_version(char *version, int *length)
{
    if (!pretended_version)
        return PMPI_Get_library_version(version, length);
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", pretended_version);
    return MPI_SUCCESS;
}

int MPIX_Query_cuda_support(void)
{
    queries++;
    if (pretended_version)
        return pretended_support;
    int (*real)(void);
    *(void **)&real = dlsym(RTLD_NEXT, "MPIX_Query_cuda_support");
    return real();
}

static void only_an_answer_given_at_run_time_is_trusted(void **state)
{
    (void)state;
    const struct {
        const char *version;
        bool trusted;
    } libraries[] = {{"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4", false},
                     {"Open MPI v5.0.11, package: Open MPI conda Distribution", true},
                     {"Open MPI v10.0.0", true},
                     {"MPICH Version:\t3.4.2\nMPICH Release date:", false},
                     {"MPICH Version:      4.3.0\nMPICH Release date:", true},
                     {"Intel(R) MPI Library 2021.9 for Linux* OS", false}};
    for (size_t k = 0; k < sizeof libraries / sizeof *libraries; k++)
        for (pretended_support = 0; pretended_support < 2; pretended_support++) {
            pretended_version = libraries[k].version;
            queries = 0;
            assert_int_equal(cells_mpi_takes_device_pointers(),
                             libraries[k].trusted && pretended_support);
            assert_int_equal(queries, libraries[k].trusted);
        }
    pretended_version = NULL;
}
#else
static void only_an_answer_given_at_run_time_is_trusted(void **state)
{
    (void)state;
    assert_false(cells_mpi_takes_device_pointers());
}
#endif

int test_library(void)
{
    const struct CMUnitTest tests[] = {
        context_test(active_receives_never_overlap),
        cmocka_unit_test(only_an_answer_given_at_run_time_is_trusted)};
    return cmocka_run_group_tests_name("library", tests, NULL, NULL);
}
