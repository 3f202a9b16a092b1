#include "src/list/stamp.h"

void cells_stamp_renew(cells_context *ctx, cells_stamp *stamp)
{
    cells_stamp_retire(ctx, stamp);
    stamp->value = ++ctx->last_stamp;
    stamp->next = ctx->stamps;
    ctx->stamps = stamp;
}

void cells_stamp_retire(cells_context *ctx, cells_stamp *stamp)
{
    cells_stamp **link = &ctx->stamps;
    while (*link && *link != stamp)
        link = &(*link)->next;
    if (*link)
        *link = stamp->next;
    stamp->value = 0;
}

cells_stamp *cells_stamp_find(const cells_context *ctx, uint64_t value)
{
    cells_stamp *stamp = ctx->stamps;
    while (stamp && stamp->value != value)
        stamp = stamp->next;
    return stamp;
}
