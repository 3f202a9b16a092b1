/* Even, contiguous shares of an array: for threads, and for the ranks that share a file. */
#ifndef CELLS_COMMON_SHARES_H
#define CELLS_COMMON_SHARES_H

#include <stdint.h>

/* The first item of a share; of share `shares`, the end. No product here overflows. */
static inline int64_t cells_share_start(int64_t count, int shares, int share)
{
    return count / shares * share + count % shares * share / shares;
}

#endif
