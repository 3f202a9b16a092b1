/* Tests read a list through a copy on the host, whatever its back end and layout. */
#ifndef CELLS_TESTS_SUPPORT_HOST_ROWS_H
#define CELLS_TESTS_SUPPORT_HOST_ROWS_H

#include "tests/support/support.h"

/* Returns a cells_rows whose arrays are on the host. Fails unless `entries` and `longest` are
 * right, and compressed rows have no gaps. */
cells_rows fetch_rows(cells_context *ctx, const cells_rows *rows);
void free_rows(cells_rows *rows);

#endif
