/* These functions time the toolbox's peers. Each returns the milliseconds of its work, not counting
 * the allocation of scratch memory, or NAN if the peer is not installed. */
#ifndef CELLS_BENCH_PEERS_TOOLBOX_H
#define CELLS_BENCH_PEERS_TOOLBOX_H

#include "bench/bench.h"

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A case holds the arrays of one table row, in the back end's memory. Each kind of work uses those
 * that it needs. */
typedef struct toolbox_case {
    const bench *b;
    int count, bits;
    cells_histogram_strategy strategy;
    uint32_t *keys, *values, *out_keys, *out_values;
    void *totals;
} toolbox_case;

static inline double not_installed(const toolbox_case *c)
{
    (void)c;
    return NAN;
}

#ifdef BENCH_WITH_CUB
double time_cub_sort(const toolbox_case *c);
double time_cub_scan(const toolbox_case *c);
double time_cub_histogram(const toolbox_case *c);
double time_cub_channels(const toolbox_case *c);
double time_cub_runs(const toolbox_case *c);
#else
#define time_cub_sort not_installed
#define time_cub_scan not_installed
#define time_cub_histogram not_installed
#define time_cub_channels not_installed
#define time_cub_runs not_installed
#endif

#ifdef BENCH_WITH_VQSORT
double time_vqsort(const toolbox_case *c);
#else
#define time_vqsort not_installed
#endif

#ifdef __cplusplus
}
#endif
#endif
