/* Step 3: any number of MPI ranks. */
#include "check.h"
#include "spheres.h"

#include <cells/domain.h>

#include <string.h>

static sphere *s; /* this rank's own, then the ghosts */
static int64_t room;
static cells_particles mine = {.size = sizeof mine};

static void reserve(int64_t count)
{
    if (count < room)
        return;
    sphere *grown = calloc((size_t)(2 * count + 1), sizeof *s);
    if (!grown)
        abort();
    if (s)
        memcpy(grown, s, (size_t)room * sizeof *s);
    free(s);
    s = grown;
    room = 2 * count + 1;
    mine.positions = cells_as_position(cells_strided(s->x, CELLS_F64, 3, sizeof *s));
}

static void redistribute(cells_domain *domain, cells_list *list)
{
    int64_t owned, ghosts;
    check(cells_wrap(ctx, &mine.box, mine.positions, mine.owned, NULL));
    check(cells_migrate_plan(domain, &mine, NULL, &owned));
    reserve(owned);
    check(cells_migrate(domain, &mine.positions, 1));
    mine.owned = owned;

    check(cells_halo_plan(domain, &mine, &ghosts));
    reserve(owned + ghosts);
    cells_particles all = {.size = sizeof all};
    check(cells_domain_particles(domain, &all));
    check(cells_list_build(list, &all));
}

static void find_forces(const cells_rows *rows)
{
    for (int i = 0; i < mine.owned; i++)
        for (int k = 0; k < rows->counts[i]; k++) {
            const double *from = s[i].x, *to = s[cells_neighbour(rows, i, k)].x;
            push(&s[i], (double[]){to[0] - from[0], to[1] - from[1], to[2] - from[2]});
        }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const cells_context_options one_thread = {.size = sizeof one_thread, .threads = 1};
    const cells_domain_options halo = {.size = sizeof halo, .cutoff = 1, .skin = 0.3};
    const cells_list_options options = {.size = sizeof options, .cutoff = 1, .skin = 0.3};
    cells_domain *domain;
    cells_list *list;
    check(cells_context_create(&one_thread, &ctx));
    check(cells_domain_create(ctx, MPI_COMM_WORLD, &halo, &domain));
    check(cells_list_create(ctx, &options, &list));

    double energy = 0;
    mine.box = cells_periodic_box(SIDE, SIDE, SIDE);
    mine.owned = rank == 0 ? COUNT : 0;
    reserve(mine.owned);
    for (int i = 0; i < mine.owned; i++)
        s[i] = scattered(i);
    for (int step = 0; step < STEPS; step++) {
        bool rebuild;
        const cells_rows *rows;
        check(cells_domain_needs_rebuild(domain, &mine, &rebuild));
        if (rebuild)
            redistribute(domain, list);
        check(cells_halo_forward(domain, &mine.positions, 1));
        check(cells_list_view(list, &rows));
        find_forces(rows);
        energy = 0;
        for (int i = 0; i < mine.owned; i++)
            energy += move(&s[i]);
    }
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("energy %.6f\n", energy);
    cells_list_destroy(list);
    cells_domain_destroy(domain);
    cells_context_destroy(ctx);
    free(s);
    MPI_Finalize();
}
