/* The neighbours of four points in a periodic box. */
#include <cells/cells.h>
#include <stdio.h>

int main(void)
{
    const double x[4][3] = {{1, 1, 1}, {2, 1, 1}, {9.8, 1, 1}, {5, 5, 5}};
    const cells_list_options options = {.size = sizeof options, .cutoff = 1.5, .sorted = true};
    const cells_particles particles = {.size = sizeof particles,
                                       .owned = 4,
                                       .box = cells_periodic_box(10, 10, 10),
                                       .positions = cells_packed(x, CELLS_F64, 3)};
    cells_context *ctx;
    cells_list *list;
    const cells_rows *rows;
    if (cells_context_create(NULL, &ctx) || cells_list_create(ctx, &options, &list) ||
        cells_list_build(list, &particles) || cells_list_view(list, &rows)) {
        fprintf(stderr, "%s\n", cells_error_message(ctx));
        return 1;
    }
    for (int i = 0; i < rows->count; i++)
        for (int k = 0; k < rows->counts[i]; k++)
            printf("%d %d\n", i, cells_neighbour(rows, i, k));
    cells_list_destroy(list);
    cells_context_destroy(ctx);
}
