/* write_run alone|ranks FRAMES COMPRESSION [kill|full RANK CALL]: a short run, for the Python
 * tests. It goes on with run.h5 up to FRAMES frames, replaces checkpoint.h5 by the last, and prints
 * each success. One rank can be killed at its CALL-th change to the disk, or find the disk full
 * there. */
#include "tests/io/faults.h"
#include "tests/io/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static cells_status note(cells_status status, const char *what, int64_t step)
{
    if (status == CELLS_OK && world.rank == 0) {
        printf("%s %d\n", what, (int)step);
        fflush(stdout);
    }
    return status;
}

static int64_t total_at(int64_t step)
{
    return step < 10 ? 20 : 10 + step;
}

static cells_status run(cells_context *ctx, int frames, int compression)
{
    cells_writer_options options = {.size = sizeof options,
                                    .comm = world.address,
                                    .mode = CELLS_WRITE_APPEND,
                                    .compression = compression,
                                    .xdmf = true,
                                    .author = "A. Tester"};
    cells_writer *writer;
    cells_status status = cells_writer_open(ctx, "run.h5", &options, &writer);
    for (int64_t step = 0; step < frames && status == CELLS_OK; step++)
        if (step > cells_writer_last_step(writer))
            status = note(append_sample(ctx, writer, step, total_at(step)), "frame", step);
    const cells_status closed = cells_writer_close(writer);
    if (status != CELLS_OK || closed != CELLS_OK)
        return CELLS_ERROR_FILE;

    sample s;
    make_sample(ctx, world, frames - 1, total_at(frames - 1), &s);
    options.mode = CELLS_WRITE_REPLACE;
    options.xdmf = false;
    status = cells_write_snapshot(ctx, "checkpoint.h5", &options, &s.frame);
    free_sample(ctx, &s);
    return note(status, "checkpoint", frames - 1);
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 7)
        return 2;
    start_mpi(strcmp(argv[1], "ranks") == 0);
    cells_context *ctx;
    if (cells_context_create(NULL, &ctx) != CELLS_OK)
        abort();
    if (argc == 7 && world.rank == number(argv[5]))
        schedule_fault(strcmp(argv[4], "kill") == 0 ? FAULT_KILL : FAULT_FULL_DISK,
                       number(argv[6]));
    const cells_status status = run(ctx, number(argv[2]), number(argv[3]));
    if (status != CELLS_OK)
        fprintf(stderr, "rank %d: %s\n", world.rank, cells_error_message(ctx));
    if (!on_any_rank(cancel_fault()))
        note(CELLS_OK, "untouched", 0);
    cells_context_destroy(ctx);
    finish_mpi();
    return status != CELLS_OK;
}
