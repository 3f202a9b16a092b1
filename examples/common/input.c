#include "examples/common/input.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int64_t tile_count(const input *in)
{
    return (int64_t)in->tiles[0] * in->tiles[1] * in->tiles[2];
}

static void choose_tiles(input *in, const char *path, int replicate)
{
    double total = (double)in->frame.total;
    in->box = in->frame.box;
    for (int a = 0; a < 3; a++) {
        in->tiles[a] = in->box.periodic[a] && total > 0 ? replicate : 1;
        total *= in->tiles[a];
        for (int c = 0; c < 3; c++)
            in->box.vectors[a][c] *= in->tiles[a];
    }
    /* The tiles of a small file lie on as few ranks as it has rows. */
    const double most = program_greatest(total * (double)in->frame.count /
                                         (double)(in->frame.total ? in->frame.total : 1));
    if (most > CELLS_MAX_PARTICLES)
        program_fail("--replicate %d makes %.3g particles of %s on a rank, which holds at most %d",
                     replicate, most, path, CELLS_MAX_PARTICLES);
    in->count = in->frame.count * tile_count(in);
    in->total = in->frame.total * tile_count(in);
}

static void seek(input *in, int64_t frame, const input_overrides *overrides)
{
    int32_t groups = 0;
    while (overrides->groups && overrides->groups[groups])
        groups++;
    if (groups)
        program_check(&in->host, cells_reader_choose_groups(in->reader, overrides->groups, groups));
    program_check(&in->host, cells_reader_set_box(in->reader, overrides->box));
    program_check(&in->host, cells_reader_seek(in->reader, frame, &in->frame));
    cells_box *box = &in->frame.box;
    box->periodic[2] &= in->frame.dimensions == 3;
    for (int a = 0; a < 3 && overrides->periodic; a++) {
        box->periodic[a] = overrides->periodic[a];
        const double *vector = box->vectors[a];
        if (box->periodic[a] && vector[0] == 0 && vector[1] == 0 && vector[2] == 0)
            program_fail("the box has no vector for the periodic axis %c; give --box", "xyz"[a]);
    }
}

static void print_notices(const input *in, const input_overrides *overrides)
{
    const char *name;
    bool chosen;
    for (int32_t k = 0; (name = cells_reader_group(in->reader, k, &chosen)); k++)
        if (!chosen && !overrides->groups)
            fprintf(stderr, "notice: the group %s of %s is left out; cells_pairs takes --group\n",
                    name, in->path);
    if (in->frame.box_assumed && !overrides->periodic)
        fprintf(stderr,
                "notice: %s does not state its box for certain; cells_pairs prints the one that "
                "is assumed, and takes --box and --periodic\n",
                in->path);
}

input input_open(const program *p, const char *path, int64_t frame, int replicate)
{
    return input_open_with(p, path, frame, replicate, &(input_overrides){0});
}

input input_open_with(const program *p, const char *path, int64_t frame, int replicate,
                      const input_overrides *overrides)
{
    if (replicate < 1)
        program_fail("--replicate is %d, and must be at least 1", replicate);
    input in = {.frame.size = sizeof in.frame, .host = *p, .ctx = p->ctx, .path = path};
    const cells_context_options options = {.size = sizeof options, .threads = 1};
    const cells_status status = cells_context_create(&options, &in.host.ctx);
    program_check(&in.host, status);
    program_check(&in.host, cells_reader_open(in.host.ctx, path, p->comm, &in.reader));
    seek(&in, frame, overrides);
    if (p->rank == 0)
        print_notices(&in, overrides);
    choose_tiles(&in, path, replicate);
    return in;
}

/* Copies one tile's entries from the host into their place in `to`. */
static void upload_tile(const input *in, void *to, int64_t tile, const void *host, size_t entry)
{
    const size_t bytes = (size_t)in->frame.count * entry;
    if (bytes && cells_upload(in->ctx, (char *)to + (size_t)tile * bytes, host, bytes))
        program_fail("%s", cells_error_message(in->ctx));
}

/* Shifts in double, so that a float is rounded only once. */
static void shift_to_tile(const input *in, const double *positions, int64_t tile, cells_field to)
{
    const int64_t index[3] = {tile % in->tiles[0], tile / in->tiles[0] % in->tiles[1],
                              tile / in->tiles[0] / in->tiles[1]};
    const int dimensions = in->frame.dimensions;
    for (int c = 0; c < to.components; c++) {
        double shift = 0;
        for (int a = 0; a < 3; a++)
            shift += (double)index[a] * in->frame.box.vectors[a][c];
        for (int64_t i = 0; i < in->frame.count; i++) {
            double x = c < dimensions ? positions[i * dimensions + c] : 0;
            x = tile ? x + shift : x; /* adding 0 would lose the sign of -0 */
            if (to.type == CELLS_F32)
                ((float *)to.data)[i * to.components + c] = (float)x;
            else
                ((double *)to.data)[i * to.components + c] = x;
        }
    }
}

/* The library would refuse it too, but cannot say which row of the file it came from. */
static void check_finite(const input *in, const char *name, const double *positions)
{
    const int64_t values = in->frame.count * in->frame.dimensions;
    int64_t k = 0;
    while (k < values && isfinite(positions[k]))
        k++;
    const int64_t row = k < values ? in->frame.first + k / in->frame.dimensions : in->frame.total;
    const double first = -program_greatest(-(double)row);
    if (first < (double)in->frame.total)
        program_fail("%s: particle %.0f, counting from 0, has a non-finite %s (NaN or infinity)",
                     in->path, first, name);
}

static void read_positions(const input *in, const char *name, cells_field to, void *host)
{
    const int dimensions = in->frame.dimensions;
    if (to.components < dimensions)
        program_fail("the file's positions have %d components, not %d", dimensions, to.components);
    double *stored = program_allocate(&in->host, in->frame.count * dimensions, sizeof *stored);
    program_check(&in->host,
                  cells_reader_read(in->reader, name, cells_packed(stored, CELLS_F64, dimensions)));
    check_finite(in, name, stored);
    for (int64_t tile = 0; tile < tile_count(in) && in->count; tile++) {
        shift_to_tile(in, stored, tile, cells_packed(host, to.type, to.components));
        upload_tile(in, to.data, tile, host, to.stride);
    }
    cells_free(in->host.ctx, stored);
}

static void read_as_stored(const input *in, const char *name, cells_field to, void *host)
{
    program_check(&in->host,
                  cells_reader_read(in->reader, name, cells_packed(host, to.type, to.components)));
    for (int64_t tile = 0; tile < tile_count(in) && in->count; tile++)
        upload_tile(in, to.data, tile, host, to.stride);
}

void input_read(const input *in, const char *name, cells_field to)
{
    if (strcmp(name, "id") == 0 && tile_count(in) > 1) {
        if (to.type != CELLS_I64)
            program_fail("the IDs of several tiles need CELLS_I64");
        input_numbers(in, to.data);
        return;
    }
    void *host = program_allocate(&in->host, in->frame.count, to.stride);
    (to.is_position ? read_positions : read_as_stored)(in, name, to, host);
    cells_free(in->host.ctx, host);
}

void input_numbers(const input *in, int64_t *numbers)
{
    int64_t *host = program_allocate(&in->host, in->frame.count, sizeof *host);
    for (int64_t tile = 0; tile < tile_count(in) && in->count; tile++) {
        for (int64_t i = 0; i < in->frame.count; i++)
            host[i] = tile * in->frame.total + in->frame.first + i;
        upload_tile(in, numbers, tile, host, sizeof *host);
    }
    cells_free(in->host.ctx, host);
}

void input_close(input *in)
{
    cells_reader_close(in->reader);
    cells_context_destroy(in->host.ctx);
    in->reader = NULL;
    in->host.ctx = NULL;
}
