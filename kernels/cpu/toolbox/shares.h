/* The toolbox cuts an array into even, contiguous shares. Its loops run over shares and not over
 * threads, so the result stands when OpenMP grants fewer threads than were asked for. */
#ifndef CELLS_CPU_TOOLBOX_SHARES_H
#define CELLS_CPU_TOOLBOX_SHARES_H

#include "kernels/common/shares.h"
#include "kernels/cpu/cpu.h"

/* Replaces each share's total by the sum of those before it. */
static inline void cells_sum_shares(uint64_t *totals, int shares)
{
    uint64_t sum = 0;
    for (int share = 0; share < shares; share++) {
        const uint64_t own = totals[share];
        totals[share] = sum;
        sum += own;
    }
}

#endif
