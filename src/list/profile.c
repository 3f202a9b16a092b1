/* A list's counters and timers. */
#include "src/list/list.h"

#include <time.h>

static cells_status read_clock(cells_list *list)
{
    TRY(cells_synchronize(list->ctx));
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    list->phase_start = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    return CELLS_OK;
}

cells_status cells_start_timing(cells_list *list)
{
    return list->options.timers ? read_clock(list) : CELLS_OK;
}

cells_status cells_lap(cells_list *list, double *seconds)
{
    const double start = list->phase_start;
    if (start != 0)
        TRY(read_clock(list));
    *seconds += list->phase_start - start;
    return CELLS_OK;
}

cells_status cells_list_get_stats(const cells_list *list, cells_list_stats *stats)
{
    if (!list)
        return CELLS_ERROR_ARGUMENT;
    cells_list_stats own = list->stats;
    const cells_buffer *buffers[] = {CELLS_LIST_BUFFERS(list)};
    for (size_t b = 0; b < sizeof buffers / sizeof(cells_buffer *); b++)
        own.memory += buffers[b]->bytes;
    if (!list->has_rows)
        own.row_memory = 0;
    return cells_write_sized(list->ctx, "cells_list_stats", stats, &own, sizeof own);
}
