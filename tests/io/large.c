/* A rank's rows are written in pieces. `test_large ranks MEBIBYTES BACKEND` gives rank 0 a field of
 * that size, and every other rank one particle. Above 2048, a single write would fail in HDF5 1.10.
 */
#include "tests/io/sample.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 1024 /* An entry has this many. */
};

static int64_t count_on_rank_0;

/* The IDs fall on rank 0, and row r must come back with r in its first and last word. */
static void write_and_read(cells_context *ctx, bool unordered, int compression)
{
    const int64_t count = world.rank ? 1 : count_on_rank_0;
    int64_t *host = zeroed((size_t)count * (WORDS + 1), sizeof *host), *ids = host + count * WORDS;
    for (int64_t k = 0; k < count; k++) {
        const int64_t row = world.rank ? count_on_rank_0 + world.rank - 1 : k;
        ids[k] = world.rank ? row : count - 1 - k;
        host[k * WORDS] = host[k * WORDS + WORDS - 1] = unordered ? row : ids[k];
    }
    int64_t *values = to_backend(ctx, host, (size_t)count * (WORDS + 1) * sizeof *host);
    free(host);
    const cells_named_field field = {"wide", cells_packed(values, CELLS_I64, WORDS), NULL};
    const cells_frame frame = {.size = sizeof frame,
                               .count = count,
                               .positions = cells_packed(values, CELLS_F32, 3),
                               .ids = cells_packed(values + count * WORDS, CELLS_I64, 1),
                               .fields = &field,
                               .field_count = 1};
    cells_writer_options options = options_for(CELLS_WRITE_REPLACE);
    options.unordered = unordered;
    options.compression = compression;
    assert_ok(ctx, cells_write_snapshot(ctx, "large.h5", &options, &frame));
    cells_free(ctx, values);

    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    assert_ok(ctx, cells_reader_open(ctx, "large.h5", world.address, &reader));
    assert_ok(ctx, cells_reader_seek(reader, 0, &info));
    const size_t bytes = (size_t)info.count * WORDS * sizeof *host;
    assert_ok(ctx, cells_allocate(ctx, bytes, (void **)&values));
    assert_ok(ctx, cells_reader_read(reader, "wide", cells_packed(values, CELLS_I64, WORDS)));
    host = to_host(ctx, values, bytes);
    for (int64_t k = 0; k < info.count; k++)
        assert_true(host[k * WORDS] == info.first + k &&
                    host[k * WORDS + WORDS - 1] == info.first + k);
    free(host);
    cells_free(ctx, values);
    cells_reader_close(reader);
}

static void a_large_field_comes_back_unordered(void **state)
{
    write_and_read(*state, true, 0);
}

static void a_large_field_comes_back_compressed(void **state)
{
    write_and_read(*state, true, 1);
}

static void a_large_field_comes_back_in_id_order(void **state)
{
    write_and_read(*state, false, 0);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    start_mpi(strcmp(argv[1], "ranks") == 0);
    count_on_rank_0 = strtoll(argv[2], NULL, 10) * ((1 << 20) / (WORDS * (int)sizeof(int64_t)));
    const struct CMUnitTest tests[] = {folder_test(a_large_field_comes_back_unordered),
                                       folder_test(a_large_field_comes_back_compressed),
                                       folder_test(a_large_field_comes_back_in_id_order)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    finish_mpi();
    return failures;
}
