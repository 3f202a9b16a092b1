/* Reads any bytes as a file, in every way the reader offers, and aborts on a status that no file
 * should cause. xyz.c feeds it seeded mutations; docs/files.md shows how to run it under libFuzzer.
 */
#include "tests/io/fuzz_xyz.h"

#include <cells/io.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool passed(const cells_context *ctx, const char *path, cells_status status)
{
    const bool explained = (status == CELLS_ERROR_FILE || status == CELLS_ERROR_LIMIT ||
                            status == CELLS_ERROR_UNAVAILABLE) &&
                           strstr(cells_error_message(ctx), path);
    if (status != CELLS_OK && !explained)
        abort();
    return status == CELLS_OK;
}

static void read_frame(cells_context *ctx, const char *path, cells_reader *reader, int64_t frame)
{
    static const char *const names[] = {"position", "velocity", "id", "fixed"};
    cells_frame_info info = {.size = sizeof info};
    if (!passed(ctx, path, cells_reader_seek(reader, frame, &info)))
        return;
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        cells_type type;
        int32_t components;
        if (!cells_reader_has(reader, names[k], &type, &components))
            continue;
        type = frame == 0 ? type : CELLS_F32;
        void *to = malloc((size_t)(info.count * components) * cells_type_size(type) + 1);
        passed(ctx, path, cells_reader_read(reader, names[k], cells_packed(to, type, components)));
        free(to);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    char path[32];
    snprintf(path, sizeof path, "fuzz-%d.xyz", (int)getpid());
    FILE *file = fopen(path, "wb");
    cells_context *ctx;
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) ||
        cells_context_create(NULL, &ctx) != CELLS_OK)
        abort();
    cells_reader *reader;
    if (passed(ctx, path, cells_reader_open(ctx, path, NULL, &reader))) {
        int64_t frames;
        read_frame(ctx, path, reader, 1);
        passed(ctx, path, cells_reader_count_frames(reader, &frames));
        read_frame(ctx, path, reader, 0);
        read_frame(ctx, path, reader, CELLS_LAST_FRAME);
    }
    cells_reader_close(reader);
    cells_context_destroy(ctx);
    unlink(path);
    return 0;
}
