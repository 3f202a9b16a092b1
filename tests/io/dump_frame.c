/* `dump_frame alone|ranks PATH FRAME [+GROUP...] NAME...` shows the Python tests what the reader
 * finds. Each rank writes its share to dump-RANK.json, or all print the error and exit with 1. */
#include "tests/io/ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void put_reals(FILE *out, const char *key, const double *values, int64_t count)
{
    fprintf(out, ", \"%s\": [", key);
    for (int64_t k = 0; k < count; k++)
        fprintf(out, "%s%.17g", k ? ", " : "", values[k]);
    fputc(']', out);
}

static cells_status put_field(FILE *out, cells_reader *reader, const char *name, int64_t count)
{
    int32_t components = 1;
    cells_reader_has(reader, name, NULL, &components);
    double *values = zeroed((size_t)(count * components), sizeof *values);
    const cells_status status =
        cells_reader_read(reader, name, cells_packed(values, CELLS_F64, components));
    put_reals(out, name, values, count * components);
    free(values);
    return status;
}

static cells_status dump(FILE *out, cells_reader *reader, int64_t frame, char **names)
{
    cells_frame_info info = {.size = sizeof info};
    int64_t frames = 0;
    int groups = 0;
    while (names[groups] && *names[groups] == '+')
        names[groups++]++;
    cells_status status =
        groups ? cells_reader_choose_groups(reader, (const char *const *)names, groups) : CELLS_OK;
    names += groups;
    if (status == CELLS_OK)
        status = cells_reader_count_frames(reader, &frames);
    if (status == CELLS_OK)
        status = cells_reader_seek(reader, frame, &info);
    const bool *periodic = info.box.periodic;
    fprintf(out,
            "{\"frames\": %" PRId64 ", \"step\": %" PRId64
            ", \"time\": \"%.17g\", \"periodic\": [%d, %d, %d]",
            frames, info.step, info.time, periodic[0], periodic[1], periodic[2]);
    fprintf(out, ", \"assumed\": %d, \"groups\": [", info.box_assumed);
    for (int k = 0; cells_reader_group(reader, k, NULL); k++)
        fprintf(out, "%s\"%s\"", k ? ", " : "", cells_reader_group(reader, k, NULL));
    fputc(']', out);
    double box[9];
    put_reals(out, "box", memcpy(box, info.box.vectors, sizeof box), 9);
    for (; *names && status == CELLS_OK; names++)
        status = put_field(out, reader, *names, info.count);
    fputs("}\n", out);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    start_mpi(strcmp(argv[1], "ranks") == 0);
    char name[32];
    snprintf(name, sizeof name, "dump-%d.json", world.rank);
    cells_context *ctx;
    FILE *out = fopen(name, "w");
    if (!out || cells_context_create(NULL, &ctx) != CELLS_OK)
        abort();
    cells_reader *reader;
    cells_status status = cells_reader_open(ctx, argv[2], world.address, &reader);
    if (status == CELLS_OK)
        status = dump(out, reader, strtoll(argv[3], NULL, 10), argv + 4);
    if (status != CELLS_OK)
        fprintf(stderr, "%s\n", cells_error_message(ctx));
    fclose(out);
    cells_reader_close(reader);
    cells_context_destroy(ctx);
    finish_mpi();
    return status != CELLS_OK;
}
