/* The first state: made or read on the host, in double, and then uploaded. */
#include "examples/common/input.h"
#include "examples/demo/atoms.h"

#include <math.h>
#include <stdlib.h>

#define DENSITY 0.8442
#define TEMPERATURE 1.44
#define CELLS_PER_TILE 20

typedef double vector[3];

static void *host_array(const atoms *a, size_t entry)
{
    void *array = calloc((size_t)a->owned + 1, entry);
    if (!array)
        program_fail("out of memory for %lld atoms", (long long)a->owned);
    return array;
}

static void upload_vectors(const atoms *a, void *to, vector *from)
{
    const size_t entry = a->p->real == CELLS_F32 ? sizeof(float[4]) : sizeof(double[4]);
    void *padded = host_array(a, entry);
    for (int64_t i = 0; i < a->owned; i++)
        for (int c = 0; c < 3; c++)
            if (a->p->real == CELLS_F32)
                ((float *)padded)[4 * i + c] = (float)from[i][c];
            else
                ((double *)padded)[4 * i + c] = from[i][c];
    program_check(a->p, cells_upload(a->p->ctx, to, padded, (size_t)a->owned * entry));
    free(padded);
}

/* Atoms 2k and 2k + 1 move at the thermal speed in opposite directions, so the momentum is 0. */
static void thermal_velocity(int64_t id, vector v)
{
    const uint64_t bits = scrambled((uint64_t)id / 2);
    const double z = (double)(bits >> 32) * 0x1p-31 - 1, angle = (uint32_t)bits * 0x1p-31 * M_PI;
    const double speed = (id % 2 ? -1 : 1) * sqrt(3 * TEMPERATURE), ring = sqrt(1 - z * z);
    v[0] = speed * ring * cos(angle);
    v[1] = speed * ring * sin(angle);
    v[2] = speed * z;
}

void start_crystal(atoms *a, int replicate)
{
    const program *p = a->p;
    const int64_t n = (int64_t)CELLS_PER_TILE * replicate;
    if (replicate < 1 || 4 * pow((double)n, 3) / p->ranks > CELLS_MAX_PARTICLES)
        program_fail("--replicate is %d; give at least 1, and at most %d atoms a rank", replicate,
                     CELLS_MAX_PARTICLES);
    const double spacing = cbrt(4 / DENSITY), side = spacing * (double)n;
    a->box = cells_periodic_box(side, side, side);
    a->total = 4 * n * n * n;
    const int64_t share = a->total / p->ranks, first = share * p->rank;
    a->owned = p->rank + 1 < p->ranks ? share : a->total - first;
    atoms_reserve(a, a->owned);

    vector *x = host_array(a, sizeof *x), *v = host_array(a, sizeof *v);
    int64_t *ids = host_array(a, sizeof *ids);
    for (int64_t i = 0; i < a->owned; i++) {
        const int64_t id = ids[i] = first + i, site = id % 4;
        const int64_t cell[3] = {id / 4 % n, id / 4 / n % n, id / 4 / n / n};
        for (int c = 0; c < 3; c++)
            x[i][c] = spacing * ((double)cell[c] + (site == 3 || site == c ? 0 : 0.5));
        thermal_velocity(id, v[i]);
    }
    upload_vectors(a, a->x, x);
    upload_vectors(a, a->v, v);
    program_check(p, cells_upload(p->ctx, a->ids, ids, (size_t)a->owned * sizeof *ids));
    free(ids);
    free(v);
    free(x);
}

static void read_vectors(const atoms *a, input in, const char *name, bool is_position, void *to)
{
    vector *values = host_array(a, sizeof *values);
    cells_field field = cells_packed(values, CELLS_F64, 3);
    field.is_position = is_position;
    in.ctx = in.host.ctx;
    input_read(&in, name, field);
    upload_vectors(a, to, values);
    free(values);
}

bool start_file(atoms *a, const char *path, int replicate, bool resume)
{
    input in = input_open(a->p, path, resume ? CELLS_LAST_FRAME : 0, replicate);
    if (in.total == 0)
        program_fail("%s has no atoms", path);
    a->box = in.box;
    a->step = resume ? in.frame.step : 0;
    a->total = in.total;
    a->owned = in.count;
    atoms_reserve(a, a->owned);
    input_read(&in, "id", atoms_ids(a));
    if (cells_reader_has(in.reader, "velocity", NULL, NULL))
        read_vectors(a, in, "velocity", false, a->v);
    resume = resume && cells_reader_has(in.reader, BUILT_POSITION, NULL, NULL);
    read_vectors(a, in, "position", true, resume ? a->next_x : a->x);
    if (resume)
        read_vectors(a, in, BUILT_POSITION, true, a->x);
    input_close(&in);
    return resume;
}
