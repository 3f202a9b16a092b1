/* This file compiles the reference operations for the CPU. The threads share the items evenly. */
#include "kernels/cpu/cpu.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define CELLS_PARALLEL_FOR(function, job_type, item, count)                             \
    static cells_status function(cells_context *ctx, const job_type *job)               \
    {                                                                                   \
        const int64_t items = count;                                                    \
        _Pragma("omp parallel num_threads(cells_threads_for(ctx, items))")              \
        {                                                                               \
            MASK_TRAPS();                                                               \
            _Pragma("omp for nowait") for (int64_t k = 0; k < items; k++) item(job, k); \
        }                                                                               \
        return CELLS_OK;                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#include "kernels/reference/operations.h"

void cells_cpu_use_reference(cells_backend_table *table)
{
    fill_with_reference(table);
}
