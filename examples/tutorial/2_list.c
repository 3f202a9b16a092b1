/* Step 2: a neighbour list, kept for as long as its skin allows. */
#include "check.h"
#include "spheres.h"

static sphere s[COUNT];

static void find_forces(const cells_rows *rows)
{
    for (int i = 0; i < COUNT; i++)
        for (int k = 0; k < rows->counts[i]; k++) {
            const int64_t entry = cells_entry(rows, i, k);
            const int j = rows->neighbours[entry];
            double d[3];
            for (int c = 0; c < 3; c++)
                d[c] = s[j].x[c] - s[i].x[c] + SIDE * rows->shifts[entry][c];
            push(&s[i], d);
        }
}

int main(void)
{
    const cells_list_options options = {
        .size = sizeof options, .cutoff = 1, .skin = 0.3, .shifts = true};
    const cells_particles spheres = {.size = sizeof spheres,
                                     .owned = COUNT,
                                     .box = cells_periodic_box(SIDE, SIDE, SIDE),
                                     .positions = cells_strided(s->x, CELLS_F64, 3, sizeof *s)};
    cells_list *list;
    check(cells_context_create(NULL, &ctx));
    check(cells_list_create(ctx, &options, &list));

    double energy = 0;
    for (int i = 0; i < COUNT; i++)
        s[i] = scattered(i);
    for (int step = 0; step < STEPS; step++) {
        bool rebuild;
        const cells_rows *rows;
        check(cells_list_needs_rebuild(list, &spheres, &rebuild));
        if (rebuild)
            check(cells_list_build(list, &spheres));
        check(cells_list_view(list, &rows));
        find_forces(rows);
        energy = 0;
        for (int i = 0; i < COUNT; i++)
            energy += move(&s[i]);
    }
    printf("energy %.6f\n", energy);
    cells_list_destroy(list);
    cells_context_destroy(ctx);
}
