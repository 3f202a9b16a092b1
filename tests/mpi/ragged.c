/* A labelled row's length and bytes follow from its particle's ID, so that any rank can check it.
 */
#include "tests/mpi/world.h"

#include <stdlib.h>

enum {
    LONGEST = 4
};

static int32_t length_of(int64_t id)
{
    return (int32_t)(id * 7 % (LONGEST + 1));
}

static unsigned char byte_of(int64_t id, int64_t k)
{
    return (unsigned char)(id * 31 + k);
}

cells_ragged *labelled_rows(const world *w, int width)
{
    particle *host = get_particles(w);
    int32_t *lengths = zeroed((size_t)w->owned, sizeof *lengths);
    unsigned char *values = zeroed((size_t)w->owned * LONGEST, (size_t)width), *next = values;
    for (int64_t i = 0; i < w->owned; i++) {
        lengths[i] = length_of(host[i].id);
        for (int k = 0; k < lengths[i] * width; k++)
            *next++ = byte_of(host[i].id, k);
    }
    cells_ragged *ragged;
    cells_ragged_arrays arrays = {.size = sizeof arrays};
    void *uploaded = to_backend(w->ctx, lengths, (size_t)w->owned * sizeof *lengths);
    assert_ok(w->ctx, cells_ragged_create(w->ctx, CELLS_BYTE, width, &ragged));
    assert_ok(w->ctx, cells_ragged_resize(ragged, cells_packed(uploaded, CELLS_I32, 1), w->owned));
    assert_ok(w->ctx, cells_ragged_view(ragged, &arrays));
    assert_ok(w->ctx, cells_upload(w->ctx, arrays.values.data, values, (size_t)(next - values)));
    cells_free(w->ctx, uploaded);
    free(values);
    free(lengths);
    free(host);
    return ragged;
}

void assert_labelled_rows(const world *w, const cells_ragged *ragged, int64_t ghosts)
{
    cells_ragged_arrays arrays = {.size = sizeof arrays};
    assert_ok(w->ctx, cells_ragged_view(ragged, &arrays));
    assert_true(arrays.owned == w->owned && arrays.ghosts == ghosts);
    const int64_t count = w->owned + ghosts, width = arrays.values.components;
    particle *host = get_particles(w);
    int64_t *offsets = to_host(w->ctx, arrays.offsets, (size_t)(count + 1) * sizeof *offsets);
    unsigned char *values = to_host(w->ctx, arrays.values.data, (size_t)(arrays.entries * width));
    assert_true(offsets[0] == 0 && offsets[count] == arrays.entries);
    for (int64_t i = 0; i < count; i++) {
        assert_int_equal(offsets[i + 1] - offsets[i], length_of(host[i].id));
        for (int64_t k = 0; k < length_of(host[i].id) * width; k++)
            assert_int_equal(values[offsets[i] * width + k], byte_of(host[i].id, k));
    }
    free(values);
    free(offsets);
    free(host);
}
