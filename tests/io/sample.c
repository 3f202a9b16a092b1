#include "tests/io/sample.h"

#include <stdlib.h>
#include <string.h>

#define MEMBER(particles, member, type, components)                                         \
    cells_strided((const char *)(particles) + offsetof(particle, member), type, components, \
                  sizeof(particle))

particle particle_at(int64_t number, int64_t step)
{
    particle p;
    memset(&p, 0, sizeof p);
    p.id = 7 + number * INT64_C(3000000001);
    for (int c = 0; c < 3; c++) {
        p.position[c] = (double)(3 * number + c) / 7 + (double)step;
        p.velocity[c] = (float)(number - step * c);
    }
    p.bits = (uint64_t)(number + step) * UINT64_C(0x9E3779B97F4A7C15);
    for (int c = 0; c < 5; c++)
        p.tag[c] = (unsigned char)(number + step + 50 * c);
    return p;
}

static cells_box box_at(int64_t step)
{
    return (cells_box){{-1, 2, (double)step},
                       {{10 + (double)step, 0, 0}, {1, 11, 0}, {2, 3, 12}},
                       {true, false, true}};
}

static int owner(communicator comm, int64_t number, int64_t step, int64_t total)
{
    uint64_t seed = (uint64_t)(number * 1000 + step);
    const int rank =
        total == 4 ? (number == 1 ? comm.ranks - 1 : 0) : (int)random_below(&seed, comm.ranks);
    return rank == 1 && comm.ranks > 2 ? 0 : rank;
}

void make_sample(cells_context *ctx, communicator comm, int64_t step, int64_t total, sample *s)
{
    particle *mine = zeroed((size_t)total, sizeof *mine);
    int64_t count = 0;
    uint64_t seed = (uint64_t)step;
    for (int64_t number = 0; number < total; number++)
        if (owner(comm, number, step, total) == comm.rank) {
            const int64_t place = random_below(&seed, count + 1);
            mine[count++] = mine[place];
            mine[place] = particle_at(number, step);
        }
    const particle *p = s->particles = to_backend(ctx, mine, (size_t)count * sizeof *mine);
    free(mine);

    s->fields[0] = (cells_named_field){"velocity", MEMBER(p, velocity, CELLS_F32, 3), "nm ps-1"};
    s->fields[1] = (cells_named_field){"100% bits", MEMBER(p, bits, CELLS_U64, 1), NULL};
    s->fields[2] = (cells_named_field){"tag", MEMBER(p, tag, CELLS_BYTE, 5), NULL};
    for (int c = 0; c < 3; c++)
        s->thermostat[c] = (double)(step + c) / 3;
    s->seed = -step;
    s->attributes[0] = (cells_attribute){"thermostat", s->thermostat, CELLS_F64, 3, "K"};
    s->attributes[1] = (cells_attribute){"seed", &s->seed, CELLS_I64, 1, NULL};
    s->frame = (cells_frame){.size = sizeof s->frame,
                             .step = step,
                             .time = (double)step / 4,
                             .box = box_at(step),
                             .count = count,
                             .positions = MEMBER(p, position, CELLS_F64, 3),
                             .ids = MEMBER(p, id, CELLS_I64, 1),
                             .fields = s->fields,
                             .field_count = 3,
                             .attributes = s->attributes,
                             .attribute_count = 2,
                             .length_unit = "nm",
                             .time_unit = "ps"};
}

void free_sample(cells_context *ctx, sample *s)
{
    cells_free(ctx, s->particles);
}

cells_status append_sample(cells_context *ctx, cells_writer *writer, int64_t step, int64_t total)
{
    sample s;
    make_sample(ctx, world, step, total, &s);
    const cells_status status = cells_writer_append(writer, &s.frame);
    free_sample(ctx, &s);
    return status;
}

static void expect_rows(cells_context *ctx, cells_reader *reader, const cells_frame_info *info)
{
    const size_t bytes = (size_t)info->count * sizeof(particle);
    void *p;
    assert_ok(ctx, cells_allocate(ctx, bytes, &p));
    assert_ok(ctx, cells_fill(ctx, p, 0, bytes));
    assert_ok(ctx, cells_reader_read(reader, "position", MEMBER(p, position, CELLS_F64, 3)));
    assert_ok(ctx, cells_reader_read(reader, "id", MEMBER(p, id, CELLS_I64, 1)));
    assert_ok(ctx, cells_reader_read(reader, "velocity", MEMBER(p, velocity, CELLS_F32, 3)));
    assert_ok(ctx, cells_reader_read(reader, "100% bits", MEMBER(p, bits, CELLS_U64, 1)));
    assert_ok(ctx, cells_reader_read(reader, "tag", MEMBER(p, tag, CELLS_BYTE, 5)));
    particle *found = to_host(ctx, p, bytes);
    for (int64_t k = 0; k < info->count; k++) {
        const particle expected = particle_at(info->first + k, info->step);
        assert_memory_equal(&found[k], &expected, offsetof(particle, tag) + sizeof expected.tag);
    }
    free(found);
    cells_free(ctx, p);
}

void expect_sample(cells_context *ctx, communicator comm, const char *path, int64_t frame,
                   int64_t step, int64_t total)
{
    cells_reader *reader;
    cells_frame_info info = {.size = sizeof info};
    assert_ok(ctx, cells_reader_open(ctx, path, comm.address, &reader));
    assert_ok(ctx, cells_reader_seek(reader, frame, &info));
    assert_int_equal(info.step, step);
    assert_true(info.time == (double)step / 4);
    assert_int_equal(info.total, total);
    assert_int_equal(info.first, total * comm.rank / comm.ranks);
    assert_int_equal(info.first + info.count, total * (comm.rank + 1) / comm.ranks);
    const cells_box box = box_at(step);
    assert_memory_equal(&info.box, &box, offsetof(cells_box, periodic) + sizeof box.periodic);
    expect_rows(ctx, reader, &info);

    double thermostat[3];
    int64_t seed;
    assert_ok(ctx, cells_reader_attribute(reader, "thermostat", CELLS_F64, 3, thermostat));
    assert_ok(ctx, cells_reader_attribute(reader, "seed", CELLS_I64, 1, &seed));
    assert_true(thermostat[2] == (double)(step + 2) / 3 && seed == -step);
    cells_reader_close(reader);
}

cells_writer_options options_for(cells_write_mode mode)
{
    return (cells_writer_options){
        .size = sizeof(cells_writer_options), .comm = world.address, .mode = mode};
}

cells_writer *open_writer(cells_context *ctx, const char *path, cells_write_mode mode,
                          int compression)
{
    cells_writer_options options = options_for(mode);
    options.compression = compression;
    cells_writer *writer;
    assert_ok(ctx, cells_writer_open(ctx, path, &options, &writer));
    return writer;
}

void write_frames(cells_context *ctx, const char *path, cells_write_mode mode, int frames,
                  int64_t total)
{
    cells_writer *writer = open_writer(ctx, path, mode, 0);
    for (int step = 0; step < frames; step++)
        assert_ok(ctx, append_sample(ctx, writer, step, total));
    assert_ok(ctx, cells_writer_close(writer));
}
