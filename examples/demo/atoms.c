#include "examples/demo/atoms.h"

static void *regrown(const atoms *a, void *old, size_t entry)
{
    const program *p = a->p;
    void *array = program_allocate(p, a->room, entry);
    program_check(p, cells_fill(p->ctx, array, 0, (size_t)a->room * entry));
    if (old)
        program_check(p, cells_copy(p->ctx, array, old, (size_t)a->owned * entry));
    cells_free(p->ctx, old);
    return array;
}

void atoms_reserve(atoms *a, int64_t count)
{
    if (a->x && count <= a->room)
        return;
    const size_t vector = 4 * cells_type_size(a->p->real);
    a->room = count + count / 8;
    a->x = regrown(a, a->x, vector);
    a->next_x = regrown(a, a->next_x, vector);
    a->v = regrown(a, a->v, vector);
    a->ids = regrown(a, a->ids, sizeof *a->ids);
    a->energies = regrown(a, a->energies, sizeof *a->energies);
}

void atoms_free(atoms *a)
{
    void *arrays[] = {a->x, a->next_x, a->v, a->ids, a->energies};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        cells_free(a->p->ctx, arrays[k]);
}

cells_field atoms_vectors(const atoms *a, const void *array)
{
    return cells_strided(array, a->p->real, 3, 4 * cells_type_size(a->p->real));
}

cells_field atoms_ids(const atoms *a)
{
    return cells_packed(a->ids, CELLS_I64, 1);
}

cells_particles atoms_particles(const atoms *a)
{
    return (cells_particles){.size = sizeof(cells_particles),
                             .owned = a->owned,
                             .box = a->box,
                             .positions = atoms_vectors(a, a->x)};
}
