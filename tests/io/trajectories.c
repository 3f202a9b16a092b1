/* These tests show that no frame is lost or taken from another run, whatever is done with the files
 * and whatever else has them open. */
#include "tests/io/sample.h"

#include <hdf5.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void shell(const char *command)
{
    wait_for_all();
    /* NOLINTNEXTLINE(cert-env33-c, bugprone-command-processor): The commands are constants. */
    assert_false(on_any_rank(world.rank == 0 && system(command) != 0));
}

static void expect_no_frame(cells_context *ctx, const char *path, int64_t frame, const char *words)
{
    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    assert_ok(ctx, cells_reader_open(ctx, path, world.address, &reader));
    assert_fails(ctx, cells_reader_seek(reader, frame, &info), CELLS_ERROR_FILE, words);
    cells_reader_close(reader);
}

static void append_one(cells_context *ctx, const char *path, int64_t step, int64_t total)
{
    cells_writer *writer = open_writer(ctx, path, CELLS_WRITE_APPEND, 0);
    assert_ok(ctx, append_sample(ctx, writer, step, total));
    assert_ok(ctx, cells_writer_close(writer));
}

static void a_renamed_or_copied_pair_keeps_its_own_frames(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    shell("mv run.h5 old.h5 && mv run.h5.frames old.h5.frames");
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 30);
    shell("cp run.h5 backup.h5 && cp -r run.h5.frames backup.h5.frames && cp run.h5 lone.h5");
    write_frames(ctx, "run.h5", CELLS_WRITE_REPLACE, 3, 40);
    append_one(ctx, "old.h5", 3, 20);
    for (int frame = 0; frame < 3; frame++) {
        expect_sample(ctx, world, "old.h5", frame + 1, frame + 1, 20);
        expect_sample(ctx, world, "backup.h5", frame, frame, 30);
        expect_no_frame(ctx, "lone.h5", frame, "is missing");
    }
    write_frames(ctx, "backup.h5", CELLS_WRITE_REPLACE, 1, 5);
    assert_int_equal(count_files("backup.h5.frames"), 0);
    expect_sample(ctx, world, "run.h5", 2, 2, 40);
}

static void an_index_renamed_alone_keeps_its_frames_and_goes_on(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    shell("mv run.h5 old.h5 && cp old.h5 copy.h5");
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 30);
    write_frames(ctx, "run.h5", CELLS_WRITE_REPLACE, 2, 40);
    write_frames(ctx, "copy.h5", CELLS_WRITE_REPLACE, 1, 5);
    expect_sample(ctx, world, "run.h5", 1, 1, 40);
    expect_sample(ctx, world, "old.h5", 2, 2, 20);

    append_one(ctx, "old.h5", 3, 20);
    shell("rm -r run.h5.frames");
    for (int frame = 0; frame < 4; frame++)
        expect_sample(ctx, world, "old.h5", frame, frame, 20);
}

/* After three frames, the last segment has a spare slot. */
static void copies_that_go_on_differently_never_share_a_slot(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    shell("mkdir other && cp -r run.h5 run.h5.frames other && cp run.h5 early.h5");
    append_one(ctx, "run.h5", 3, 20);
    shell("mv run.h5 late.h5 && mv early.h5 run.h5");
    append_one(ctx, "run.h5", 7, 20);
    expect_sample(ctx, world, "late.h5", 3, 3, 20);
    expect_sample(ctx, world, "run.h5", 3, 7, 20);

    append_one(ctx, "other/run.h5", 3, 19);
    shell("cp other/run.h5 run.h5");
    expect_no_frame(ctx, "run.h5", 3, "another copy");
}

static void lost_frames_are_an_error_and_not_zeros(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    shell("cd run.h5.frames && rm *-00000001-* && echo damaged | tee *-00000002-* >../log");
    expect_sample(ctx, world, "run.h5", 0, 0, 20);
    expect_no_frame(ctx, "run.h5", 1, "folder run.h5.frames");
    expect_no_frame(ctx, "run.h5", 2, "frame 2 is missing");
    cells_writer_options options = options_for(CELLS_WRITE_APPEND);
    cells_writer *writer;
    assert_fails(ctx, cells_writer_open(ctx, "run.h5", &options, &writer), CELLS_ERROR_FILE,
                 "last frame");
}

static void a_second_writer_is_refused_at_once(void **state)
{
    cells_context *ctx = *state;
    cells_writer *first = open_writer(ctx, "run.h5", CELLS_WRITE_NEW, 0), *second;
    shell("ln -s . here");
    for (int step = 0; step < 3; step++) {
        const cells_writer_options options = options_for((cells_write_mode)step);
        assert_fails(ctx, cells_writer_open(ctx, "here/run.h5", &options, &second),
                     CELLS_ERROR_FILE, "another writer");
        assert_ok(ctx, append_sample(ctx, first, step, 20));
    }
    write_frames(ctx, "other.h5", CELLS_WRITE_NEW, 1, 20);
    shell("mv run.h5 old.h5 && mv other.h5 run.h5");
    assert_fails(ctx, append_sample(ctx, first, 3, 20), CELLS_ERROR_FILE, "has been replaced");
    assert_ok(ctx, cells_writer_close(first));
    append_one(ctx, "run.h5", 1, 20);
    expect_sample(ctx, world, "old.h5", 2, 2, 20);
    assert_int_equal(count_files("."), 4);
}

static int64_t random_total(int frame)
{
    uint64_t seed = (uint64_t)frame;
    return 100 + random_below(&seed, 90);
}

static int64_t alternating_total(int frame)
{
    return frame % 2 ? 0 : 300;
}

static int64_t spiking_total(int frame)
{
    return frame == 20 ? 30000 : 10;
}

/* Doubling alone gives 48 frames 7 segments. A spike must not pad the frames after it. */
static void any_counts_take_few_segments(void **state)
{
    cells_context *ctx = *state;
    int64_t (*const totals[])(int) = {random_total, alternating_total, spiking_total};
    for (size_t k = 0; k < 3; k++) {
        cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_REPLACE, 0);
        for (int frame = 0; frame < 48; frame++)
            assert_ok(ctx, append_sample(ctx, writer, frame, totals[k](frame)));
        assert_ok(ctx, cells_writer_close(writer));
        assert_in_range(count_files("run.h5.frames"), 7, 12);
        for (int frame = 19; frame < 48; frame += frame < 22 ? 1 : 25)
            expect_sample(ctx, world, "run.h5", frame, frame, totals[k](frame));
    }
    shell("test $(find run.h5.frames -type f -size +1000k | wc -l) = 1");
}

static void a_merged_trajectory_stands_alone(void **state)
{
    cells_context *ctx = *state;
    for (int step = 0; step < 12; step++) { /* Each change of the level starts a segment. */
        cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_APPEND, step % 2);
        assert_ok(ctx, append_sample(ctx, writer, step, step * 7 % 30));
        assert_ok(ctx, cells_writer_close(writer));
    }
    cells_writer_options options = options_for(CELLS_WRITE_NEW);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    const int first_free = dup(0);
    close(first_free);
    if (world.ranks == 1) /* The descriptors do not suffice for all segments at once. */
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)first_free + 6, before.rlim_max});
    const cells_status status = cells_merge_trajectory(ctx, "run.h5", "whole.h5", &options);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_ok(ctx, status);
    assert_fails(ctx, cells_merge_trajectory(ctx, "run.h5", "whole.h5", &options), CELLS_ERROR_FILE,
                 "exists");

    options.mode = CELLS_WRITE_REPLACE;
    shell("mkdir aside && mv run.h5.frames/*-00000005-* aside");
    assert_fails(ctx, cells_merge_trajectory(ctx, "run.h5", "whole.h5", &options), CELLS_ERROR_FILE,
                 "frame 5 is missing");
    shell("mv aside/* run.h5.frames && mv whole.h5 aside/moved.h5");
    assert_ok(ctx, cells_merge_trajectory(ctx, "run.h5", "run.h5", &options));
    assert_int_equal(count_files("."), 2);
    append_one(ctx, "run.h5", 12, 24);
    for (int step = 0; step < 12; step++) {
        expect_sample(ctx, world, "aside/moved.h5", step, step, step * 7 % 30);
        expect_sample(ctx, world, "run.h5", step + 1, step + 1, (step + 1) * 7 % 30);
    }
}

static void the_caller_may_have_the_file_open_in_hdf5(void **state)
{
    cells_context *ctx = *state;
    write_frames(ctx, "run.h5", CELLS_WRITE_NEW, 3, 20);
    hid_t file = H5Fopen("run.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t steps = H5Dopen2(file, "/particles/trajectory/position/step", H5P_DEFAULT);
    int found[3];
    assert_true(H5Dread(steps, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
    assert_int_equal(found[2], 2);
    expect_sample(ctx, world, "run.h5", 2, 2, 20);
    append_one(ctx, "run.h5", 3, 20);
    expect_sample(ctx, world, "run.h5", 3, 3, 20);
    assert_true(H5Dclose(steps) >= 0 && H5Fclose(file) >= 0);

    /* The caller comes second here, and has not flushed its change. */
    write_frames(ctx, "one.h5", CELLS_WRITE_NEW, 1, 20);
    cells_reader *first, *second;
    if (world.rank > 0)
        return;
    assert_ok(ctx, cells_reader_open(ctx, "one.h5", NULL, &first));
    file = H5Fopen("one.h5", H5F_ACC_RDWR, H5P_DEFAULT);
    assert_true(H5Lmove(file, "/particles/trajectory/tag", file, "/particles/trajectory/label",
                        H5P_DEFAULT, H5P_DEFAULT) >= 0);
    assert_ok(ctx, cells_reader_open(ctx, "one.h5", NULL, &second));
    assert_ok(ctx,
              cells_reader_seek(second, 0, &(cells_frame_info){.size = sizeof(cells_frame_info)}));
    assert_true(cells_reader_has(second, "label", NULL, NULL));
    cells_reader_close(first);
    cells_reader_close(second);
    assert_true(H5Fclose(file) >= 0);
}

#define assert_disagreement(ctx, call, words) assert_fails(ctx, call, CELLS_ERROR_ARGUMENT, words)

static void ranks_that_disagree_on_a_write_all_fail(void **state)
{
    cells_context *ctx = *state;
    const bool odd = world.rank == 1;
    cells_writer *writer = open_writer(ctx, "run.h5", CELLS_WRITE_NEW, 0);
    for (int way = 0; way < 4; way++) {
        sample s;
        make_sample(ctx, world, 0, 20, &s);
        s.frame.box.vectors[2][2] += odd && way == 0;
        s.frame.box.periodic[1] = odd && way == 1;
        s.frame.time += odd && way == 2;
        s.fields[0].unit = odd && way == 3 ? "m s-1" : NULL;
        assert_disagreement(ctx, cells_writer_append(writer, &s.frame),
                            way < 3 ? "box or time" : "units");
        free_sample(ctx, &s);
    }
    assert_ok(ctx, append_sample(ctx, writer, 0, 20));
    if (!odd)
        assert_disagreement(ctx, append_sample(ctx, writer, 1, 20), "which function");
    assert_disagreement(ctx, cells_writer_close(writer), "some have closed");
    expect_sample(ctx, world, "run.h5", CELLS_LAST_FRAME, 0, 20);
}

static void ranks_that_disagree_on_a_read_all_fail(void **state)
{
    cells_context *ctx = *state;
    const bool odd = world.rank == 1;
    write_frames(ctx, "a.h5", CELLS_WRITE_NEW, 2, 0);
    write_frames(ctx, "b.h5", CELLS_WRITE_NEW, 2, 0);
    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    int64_t number;
    const cells_field to = cells_packed(NULL, CELLS_F64, 3);
    assert_disagreement(ctx, cells_reader_open(ctx, odd ? "a.h5" : "b.h5", world.address, &reader),
                        "path");
    assert_ok(ctx, cells_reader_open(ctx, "a.h5", world.address, &reader));
    assert_disagreement(ctx, cells_reader_seek(reader, odd, &info), "the frame");
    assert_disagreement(ctx, cells_reader_set_box(reader, odd ? &(cells_box){0} : NULL), "the box");
    assert_ok(ctx, cells_reader_seek(reader, 0, &info));
    assert_disagreement(ctx, cells_reader_read(reader, odd ? "position" : "velocity", to), "name");
    assert_disagreement(
        ctx, cells_reader_attribute(reader, "seed", odd ? CELLS_I64 : CELLS_F64, 1, &number),
        "type");
    assert_disagreement(ctx,
                        odd ? cells_reader_count_frames(reader, &number)
                            : cells_reader_read(reader, "position", to),
                        "which function");
    assert_ok(ctx, cells_reader_read(reader, "position", to));
    for (int k = 0; k < 2 && odd; k++)
        assert_disagreement(ctx, cells_reader_seek(reader, 0, &info), "some have closed");
    cells_reader_close(reader);
}

int main(int argc, char **argv)
{
    choose_backend(argc, argv);
    start_mpi(strcmp(argv[1], "ranks") == 0);
    /* Rank 0 alone chooses the segments. */
    cmocka_set_skip_filter(world.ranks == 1 ? "ranks_that_disagree*" : "any_counts*");
    const struct CMUnitTest tests[] = {
        folder_test(a_renamed_or_copied_pair_keeps_its_own_frames),
        folder_test(an_index_renamed_alone_keeps_its_frames_and_goes_on),
        folder_test(copies_that_go_on_differently_never_share_a_slot),
        folder_test(lost_frames_are_an_error_and_not_zeros),
        folder_test(a_second_writer_is_refused_at_once),
        folder_test(any_counts_take_few_segments),
        folder_test(a_merged_trajectory_stands_alone),
        folder_test(the_caller_may_have_the_file_open_in_hdf5),
        folder_test(ranks_that_disagree_on_a_write_all_fail),
        folder_test(ranks_that_disagree_on_a_read_all_fail),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    finish_mpi();
    return failures;
}
