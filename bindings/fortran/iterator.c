/* The inline functions of cells/iterator.h, compiled, and counting particles from 1. */
#include <cells/iterator.h>

/* Only iterator.inc declares these. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

_Static_assert(offsetof(cells_iterator, pair) == 0 && sizeof(cells_pair) == 48 &&
                   sizeof(cells_iterator) <= sizeof(cells_pair) + sizeof(int64_t[128]),
               "iterator.inc no longer describes a cells_iterator");

cells_status cells_fortran_list_grid(const cells_list *list, const cells_grid **grid)
{
    return cells_list_grid(list, grid);
}

void cells_fortran_around(cells_iterator *it, const cells_grid *grid, int32_t i)
{
    cells_around(it, grid, i - 1);
}

bool cells_fortran_around_with_radius(cells_iterator *it, const cells_grid *grid, int32_t i,
                                      double radius)
{
    return cells_around_with_radius(it, grid, i - 1, radius);
}

bool cells_fortran_around_point(cells_iterator *it, const cells_grid *grid, const double x[3],
                                double radius, int32_t type)
{
    return cells_around_point(it, grid, x, radius, type);
}

bool cells_fortran_next(cells_iterator *it)
{
    const bool found = cells_next(it);
    if (found)
        it->pair.j++;
    return found;
}
