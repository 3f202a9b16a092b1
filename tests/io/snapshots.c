/* These tests show that frames come back on any number of ranks, and that a failed write loses
 * nothing. */
#include "tests/io/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static cells_reader *open_frame(cells_context *ctx, const char *path, communicator comm,
                                cells_frame_info *info)
{
    cells_reader *reader;
    *info = (cells_frame_info){.size = sizeof *info};
    assert_ok(ctx, cells_reader_open(ctx, path, comm.address, &reader));
    assert_ok(ctx, cells_reader_seek(reader, CELLS_LAST_FRAME, info));
    return reader;
}

static void a_snapshot_comes_back_on_other_rank_counts(void **state)
{
    cells_context *ctx = *state;
    const int64_t totals[] = {4, 0, 1, 50021};
    for (int k = 0; k < 8; k++) {
        cells_writer *writer = open_writer(ctx, "one.h5", CELLS_WRITE_REPLACE, k / 4);
        assert_ok(ctx, append_sample(ctx, writer, k, totals[k % 4]));
        assert_ok(ctx, cells_writer_close(writer));
        expect_sample(ctx, world, "one.h5", 0, k, totals[k % 4]);
        expect_sample(ctx, split_world(), "one.h5", CELLS_LAST_FRAME, k, totals[k % 4]);
        assert_int_equal(count_files("."), 1);
    }
}

/* The count is steady, then fluctuates, then is 0, and then grows fast. */
static int64_t changing_total(int frame)
{
    return frame < 12   ? 300
           : frame < 24 ? 290 + frame * 7 % 20
           : frame < 27 ? 0
                        : 40 * (frame - 26);
}

static void follow_a_changing_count(cells_context *ctx, int compression)
{
    enum {
        FRAMES = 32
    };
    const char *path = "50% done.h5";
    for (int frame = 0; frame < FRAMES;) {
        cells_writer *writer = open_writer(ctx, path, CELLS_WRITE_APPEND, compression);
        assert_true(cells_writer_last_step(writer) == (frame ? 10 * (frame - 1) : INT64_MIN));
        for (const int end = 2 * frame + 1; frame < end && frame < FRAMES; frame++)
            assert_ok(ctx, append_sample(ctx, writer, 10 * frame, changing_total(frame)));
        assert_ok(ctx, cells_writer_close(writer));
    }
    assert_in_range(count_files("50% done.h5.frames"), 2, FRAMES - 8);
    for (int frame = 0; frame < FRAMES; frame++)
        expect_sample(ctx, split_world(), path, frame, 10 * frame, changing_total(frame));
}

static void restarted_runs_append_frames_of_any_count(void **state)
{
    follow_a_changing_count(*state, 0);
}

static void so_do_they_with_compression(void **state)
{
    follow_a_changing_count(*state, 4);
}

static void fewer_ranks_go_on_with_a_trajectory(void **state)
{
    cells_context *ctx = *state;
    for (int compression = 0; compression < 2; compression++) {
        cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_REPLACE, compression);
        for (int step = 0; step < 9; step++) /* The last frame leaves a slot free. */
            assert_ok(ctx, append_sample(ctx, writer, step, 100));
        assert_ok(ctx, cells_writer_close(writer));
        if (world.rank == 0) {
            sample s;
            make_sample(ctx, alone, 9, 100, &s);
            const cells_writer_options options = {
                .size = sizeof options, .mode = CELLS_WRITE_APPEND, .compression = compression};
            assert_ok(ctx, cells_write_snapshot(ctx, "run.h5", &options, &s.frame));
            free_sample(ctx, &s);
        }
        assert_int_equal(count_files("run.h5.frames"), 5);
        expect_sample(ctx, world, "run.h5", 8, 8, 100);
        expect_sample(ctx, world, "run.h5", 9, 9, 100);
    }
}

/* Each rank has two particles in 2D, in separate arrays, with falling 32-bit IDs. */
static void rows_lie_as_asked(void **state)
{
    cells_context *ctx = *state;
    const int32_t top = 2 * (world.ranks - world.rank) - 1;
    float *xy = to_backend(ctx, (float[]){(float)top, (float)top - 1, -0.0F, 5}, 4 * sizeof *xy);
    int32_t *ids = to_backend(ctx, (int32_t[]){top, top - 1}, 2 * sizeof *ids);
    float *x = to_backend(ctx, (float[4]){0}, 4 * sizeof *x);
    for (int way = 0; way < 3; way++) { /* The ways are in ID order, unordered, and without IDs. */
        cells_writer_options options = options_for(CELLS_WRITE_REPLACE);
        options.unordered = way == 1;
        const cells_frame frame = {.size = sizeof frame,
                                   .box = cells_periodic_box(4, 6, 0),
                                   .count = 2,
                                   .positions = cells_split(xy, xy + 2, NULL, CELLS_F32),
                                   .ids = way < 2 ? cells_packed(ids, CELLS_I32, 1)
                                                  : (cells_field){0}};
        assert_ok(ctx, cells_write_snapshot(ctx, "flat.h5", &options, &frame));

        cells_frame_info info;
        cells_reader *reader = open_frame(ctx, "flat.h5", world, &info);
        assert_true(info.dimensions == 2 && info.box.vectors[1][1] == 6 && !info.box.periodic[2]);
        assert_ok(ctx, cells_reader_read(reader, "position", cells_packed(x, CELLS_F32, 2)));
        float *found = to_host(ctx, x, 4 * sizeof *x);
        assert_true(found[0] == (float)(way == 0 ? 2 * world.rank : top));
        assert_ok(ctx, cells_reader_read(reader, "id", cells_packed(x, CELLS_F32, 1)));
        assert_ok(ctx, cells_download(ctx, found, x, sizeof *x));
        assert_true(found[0] == (float)(way == 1 ? top : 2 * world.rank));
        free(found);
        cells_reader_close(reader);
    }
    cells_free(ctx, xy);
    cells_free(ctx, ids);
    cells_free(ctx, x);
}

static int occurrences(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* ParaView takes the text up to the first colon for a driver, and after the last for a dataset. */
static void xdmf_survives_equal_times_and_colons(void **state)
{
    cells_context *ctx = *state;
    cells_writer_options options = options_for(CELLS_WRITE_APPEND);
    options.xdmf = true;
    for (int step = 5; step < 7; step++) {
        sample s;
        make_sample(ctx, world, step, 4, &s);
        s.frame.time = 0;
        s.fields[1].name = "a:b";
        assert_ok(ctx, cells_write_snapshot(ctx, "12:00.h5", &options, &s.frame));
        free_sample(ctx, &s);
    }
    char text[20000] = "";
    FILE *file = fopen("12:00.h5.xdmf", "r");
    const size_t length = file ? fread(text, 1, sizeof text - 1, file) : 0;
    assert_true(file && fclose(file) == 0 && length > 0);
    assert_true(strstr(text, "<Time Value=\"5\"") && strstr(text, "<Time Value=\"6\""));
    assert_int_equal(occurrences(text, ">FILE:12:00.h5.frames/"), occurrences(text, "\"HDF\""));
    assert_int_equal(occurrences(text, ".h5:/parameters/cells/xdmf/a%3Ab<"), 2);
}

static void a_file_is_replaced_only_on_request(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    const cells_writer_options options = options_for(CELLS_WRITE_NEW);
    cells_writer *writer;
    assert_fails(ctx, cells_writer_open(ctx, "run.h5", &options, &writer), CELLS_ERROR_FILE,
                 "run.h5 exists");
    assert_null(writer);

    writer = open_writer(ctx, "run.h5", CELLS_WRITE_REPLACE, 0);
    expect_sample(ctx, world, "run.h5", 2, 2, 20);
    assert_ok(ctx, append_sample(ctx, writer, 1, 30));
    assert_ok(ctx, cells_writer_close(writer));
    expect_sample(ctx, world, "run.h5", CELLS_LAST_FRAME, 1, 30);
    assert_int_equal(count_files("."), 1);

    writer = open_writer(ctx, "late.h5", CELLS_WRITE_NEW, 0);
    move_file("run.h5", "late.h5");
    assert_fails(ctx, append_sample(ctx, writer, 5, 5), CELLS_ERROR_FILE, "has appeared");
    assert_ok(ctx, cells_writer_close(writer));
    expect_sample(ctx, world, "late.h5", 0, 1, 30);

    assert_false(on_any_rank(world.rank == 0 && symlink("late.h5", "link.h5")));
    write_frames(ctx, "link.h5", CELLS_WRITE_REPLACE, 2, 8);
    expect_sample(ctx, world, "late.h5", 1, 1, 8);
    expect_sample(ctx, world, "link.h5", 1, 1, 8);
}

static void bad_paths_and_options_fail_on_every_rank(void **state)
{
    cells_context *ctx = *state;
    put_file("notes.txt", "not HDF5");
    cells_writer_options options = options_for(CELLS_WRITE_APPEND);
    cells_writer *writer;
    const char *const cases[][2] = {{"no/such.h5", "no/such.h5: No such file"},
                                    {".", "not a regular file"},
                                    {"notes.txt/x.h5", "Not a directory"},
                                    {"notes.txt", "cannot append to"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_fails(ctx, cells_writer_open(ctx, cases[k][0], &options, &writer), CELLS_ERROR_FILE,
                     cases[k][1]);
    if (world.ranks > 1)
        assert_fails(ctx, cells_writer_open(ctx, world.rank ? "a.h5" : "b.h5", &options, &writer),
                     CELLS_ERROR_ARGUMENT, "disagree");
    options.compression = world.rank == world.ranks - 1 ? 10 : 0;
    assert_fails(ctx, cells_writer_open(ctx, "a.h5", &options, &writer), CELLS_ERROR_ARGUMENT,
                 "compression is 10");
    assert_int_equal(count_files("."), 1);
}

/* Corrupts a frame in one way. Returns words of the expected message, or NULL after the last way.
 */
static const char *corrupt(cells_context *ctx, sample *s, int way)
{
    const bool last = world.rank == world.ranks - 1;
    cells_frame *f = &s->frame;
    switch (way) {
    case 0:
        f->step = 0;
        return "last frame is of step 0";
    case 1:
        s->fields[1].name = last ? "velocity" : "other";
        return "already has a field named \"velocity\"";
    case 2:
        s->fields[1].name = "a/b";
        return "cannot name a field";
    case 3:
        s->fields[0].field.components = 2;
        return "other components, in /particles/trajectory/velocity";
    case 4:
        f->field_count = 2;
        return "more fields";
    case 5:
        s->attributes[1].name = "other";
        return "no /observables/other";
    case 6:
        f->box.periodic[1] = true;
        return "other periodic axes";
    case 7:
        memset(f->box.vectors[2], 0, sizeof f->box.vectors[2]);
        return "singular";
    case 8:
    case 9: /* The ID 7 belongs to particle 0, which may be on any rank. */
        if (last || (way == 9 && world.rank == 0))
            assert_ok(ctx, cells_upload(ctx, &s->particles[world.rank > 0].id,
                                        &(int64_t){way == 8 ? -3 : 7}, sizeof(int64_t)));
        return way == 8 ? "negative ID -3" : "ID 7 occurs twice";
    case 10:
        f->attribute_count -= last;
        return world.ranks > 1 ? "disagree" : "more attributes";
    default:
        return NULL;
    }
}

static void a_bad_frame_leaves_the_file_and_the_writer_good(void **state)
{
    cells_context *ctx = *state;
    cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_NEW, 0);
    assert_ok(ctx, append_sample(ctx, writer, 0, 200));
    const char *words = "";
    for (int way = 0; words; way++) {
        sample s;
        make_sample(ctx, world, 1, 200, &s);
        words = corrupt(ctx, &s, way);
        expect_status(ctx, cells_writer_append(writer, &s.frame),
                      words ? CELLS_ERROR_ARGUMENT : CELLS_OK, words ? words : "", __FILE__,
                      __LINE__);
        free_sample(ctx, &s);
    }
    assert_ok(ctx, cells_writer_close(writer));
    expect_sample(ctx, world, "run.h5", 0, 0, 200);
    expect_sample(ctx, world, "run.h5", 1, 1, 200);
}

static void one_ranks_file_size_limit_stops_them_all(void **state)
{
    cells_context *ctx = *state;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_NEW, 0);
    for (int step = 0; step < 10; step++) {
        if (step % 8 < 2) { /* These steps cover new segments and a spare slot. */
            if (world.rank == world.ranks - 1)
                setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, before.rlim_max});
            const cells_status status = append_sample(ctx, writer, step, 3000);
            setrlimit(RLIMIT_FSIZE, &before);
            assert_fails(ctx, status, CELLS_ERROR_FILE, "limit on file size");
            if (step > 0)
                expect_sample(ctx, world, "run.h5", CELLS_LAST_FRAME, step - 1, 3000);
        }
        assert_ok(ctx, append_sample(ctx, writer, step, 3000));
    }
    assert_ok(ctx, cells_writer_close(writer));
    assert_int_equal(count_files("."), 2);
}

static void any_allocation_may_fail_on_one_rank(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 2, 50);
    sample s;
    make_sample(ctx, world, 2, 50, &s);
    const cells_writer_options options = options_for(CELLS_WRITE_APPEND);
    cells_status status = CELLS_ERROR_MEMORY;
    for (int attempt = 0; status != CELLS_OK; attempt++) {
        assert_int_equal(status, CELLS_ERROR_MEMORY);
        expect_sample(ctx, world, "run.h5", CELLS_LAST_FRAME, 1, 50);
        fail_allocation_after(ctx, world.rank == 0 ? attempt : -1);
        status = cells_write_snapshot(ctx, "run.h5", &options, &s.frame);
        fail_allocation_after(ctx, -1);
    }
    free_sample(ctx, &s);
    expect_sample(ctx, world, "run.h5", 2, 2, 50);
}

static void reading_converts_only_what_fits(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "one.h5", CELLS_WRITE_NEW, 1, 4);
    cells_frame_info info;
    cells_reader *reader = open_frame(ctx, "one.h5", world, &info);
    cells_type type;
    int32_t components;
    assert_true(cells_reader_has(reader, "tag", &type, &components));
    assert_true(type == CELLS_BYTE && components == 5);
    assert_false(cells_reader_has(reader, "box", NULL, NULL));

    double *to = to_backend(ctx, (double[12]){0}, 12 * sizeof *to), value;
    assert_fails(ctx, cells_reader_read(reader, "id", cells_packed(to, CELLS_I32, 1)),
                 CELLS_ERROR_FILE, "does not fit");
    assert_fails(ctx, cells_reader_read(reader, "velocity", cells_packed(to, CELLS_I64, 3)),
                 CELLS_ERROR_FILE, "real numbers");
    assert_fails(ctx, cells_reader_read(reader, "velocity", cells_packed(to, CELLS_F32, 2)),
                 CELLS_ERROR_FILE, "3 components");
    assert_fails(ctx, cells_reader_read(reader, "mass", cells_packed(to, CELLS_F32, 1)),
                 CELLS_ERROR_FILE, "no field \"mass\"");
    assert_fails(ctx, cells_reader_attribute(reader, "thermostat", CELLS_F64, 1, &value),
                 CELLS_ERROR_FILE, "expected 1 number");
    assert_ok(ctx, cells_download(ctx, &value, to, sizeof value));
    assert_true(value == 0);
    assert_ok(ctx, cells_reader_read(reader, "velocity", cells_packed(to, CELLS_F64, 3)));
    assert_ok(ctx, cells_download(ctx, &value, to, sizeof value));
    assert_true(value == (double)(info.count ? info.first : 0));
    assert_fails(ctx, cells_reader_seek(reader, 1, &info), CELLS_ERROR_FILE, "its last is 0");
    cells_free(ctx, to);
    cells_reader_close(reader);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    start_mpi(strcmp(argv[1], "ranks") == 0);
    if (strcmp(argv[argc - 1], "guarded") != 0)
        cmocka_set_skip_filter("any_allocation*");
    const struct CMUnitTest tests[] = {
        folder_test(a_snapshot_comes_back_on_other_rank_counts),
        folder_test(restarted_runs_append_frames_of_any_count),
        folder_test(so_do_they_with_compression),
        folder_test(fewer_ranks_go_on_with_a_trajectory),
        folder_test(rows_lie_as_asked),
        folder_test(xdmf_survives_equal_times_and_colons),
        folder_test(a_file_is_replaced_only_on_request),
        folder_test(bad_paths_and_options_fail_on_every_rank),
        folder_test(a_bad_frame_leaves_the_file_and_the_writer_good),
        folder_test(one_ranks_file_size_limit_stops_them_all),
        folder_test(any_allocation_may_fail_on_one_rank),
        folder_test(reading_converts_only_what_fits),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    finish_mpi();
    return failures;
}
