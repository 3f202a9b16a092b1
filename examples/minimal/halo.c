/* An array of structs under MPI: the charge around each ion of rock salt, from a half list. */
#include <cells/domain.h>

#include <stdio.h>
#include <stdlib.h>

#define SIDE 8

typedef struct ion {
    double x[3];
    double charge, around;
} ion;

#define MEMBER(name, components) cells_strided(&ions->name, CELLS_F64, components, sizeof(ion))

static cells_context *ctx;
static ion *ions;
static cells_particles mine = {.size = sizeof mine};

static void require(bool condition, const char *message)
{
    if (condition)
        return;
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(cells_status status)
{
    require(status == CELLS_OK, cells_error_message(ctx));
}

static void reserve(int64_t count)
{
    static int64_t room = -1;
    if (count > room) {
        ion *grown = realloc(ions, (size_t)(count + 1) * sizeof *ions);
        require(grown, "out of memory");
        ions = grown;
        room = count;
    }
    mine.positions = cells_as_position(MEMBER(x, 3));
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const cells_domain_options halo = {.size = sizeof halo, .cutoff = 1.2, .half = true};
    const cells_list_options options = {.size = sizeof options, .cutoff = 1.2, .half = true};
    cells_domain *domain;
    cells_list *list;
    check(cells_context_create(NULL, &ctx));
    check(cells_domain_create(ctx, MPI_COMM_WORLD, &halo, &domain));
    check(cells_list_create(ctx, &options, &list));

    /* Rank 0 starts with everything. */
    mine.box = cells_periodic_box(SIDE, SIDE, SIDE);
    mine.owned = rank == 0 ? SIDE * SIDE * SIDE : 0;
    reserve(mine.owned);
    for (int i = 0; i < mine.owned; i++) {
        const int x = i % SIDE, y = i / SIDE % SIDE, z = i / SIDE / SIDE;
        ions[i] = (ion){{x, y, z}, (x + y + z) % 2 ? -1 : 1, 0};
    }

    /* Whatever changes a count is: plan, grow the arrays, apply. */
    int64_t owned, ghosts;
    check(cells_migrate_plan(domain, &mine, NULL, &owned));
    reserve(owned);
    check(cells_migrate(domain, (cells_field[]){mine.positions, MEMBER(charge, 1)}, 2));
    mine.owned = owned;
    check(cells_halo_plan(domain, &mine, &ghosts));
    reserve(owned + ghosts);
    const cells_field charge = MEMBER(charge, 1), around = MEMBER(around, 1);
    check(cells_halo_forward(domain, &charge, 1));

    cells_particles all = {.size = sizeof all};
    const cells_rows *rows;
    check(cells_domain_particles(domain, &all));
    check(cells_list_build(list, &all));
    check(cells_list_view(list, &rows));
    for (int i = 0; i < owned + ghosts; i++)
        ions[i].around = 0;
    for (int i = 0; i < owned; i++)
        for (int k = 0; k < rows->counts[i]; k++) {
            ion *other = &ions[cells_neighbour(rows, i, k)];
            ions[i].around += other->charge;
            other->around += ions[i].charge;
        }
    check(cells_halo_reverse(domain, &around, 1)); /* the ghosts' sums go home */

    double total;
    for (int i = 0; i < owned; i++)
        ions[i].around *= ions[i].charge;
    check(cells_domain_sum(domain, around, owned, &total));
    if (rank == 0)
        printf("each ion has %g times its charge around it\n", total / (SIDE * SIDE * SIDE));

    cells_list_destroy(list);
    cells_domain_destroy(domain);
    cells_context_destroy(ctx);
    free(ions);
    MPI_Finalize();
}
