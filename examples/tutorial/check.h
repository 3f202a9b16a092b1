/* The tutorial's answer to any error: say why, and stop. */
#ifndef CHECK_H
#define CHECK_H

#include <cells/cells.h>

#include <stdio.h>
#include <stdlib.h>

static cells_context *ctx;

static inline void check(cells_status status)
{
    if (status != CELLS_OK) {
        fprintf(stderr, "%s\n", cells_error_message(ctx));
        exit(1);
    }
}

#endif
