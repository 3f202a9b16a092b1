/* Threads, and the ranks that share a file, split an array into even, contiguous shares. */
#ifndef CELLS_COMMON_SHARES_H
#define CELLS_COMMON_SHARES_H

#include <stdint.h>

/* Returns the first item of a share, or `count` for share number `shares`. No product here
 * overflows. */
static inline int64_t cells_share_start(int64_t count, int shares, int share)
{
    return count / shares * share + count % shares * share / shares;
}

#endif
