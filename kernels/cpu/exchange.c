/* Operations of decomposition, migration and the halo: the threads share the particles evenly. */
#include "kernels/common/atomic.h"
#include "kernels/common/ghosts.h"
#include "kernels/cpu/cpu.h"

/* Defines operation `name` as cells_name_item(job, k, most) for each k below `job->count`. Each
 * thread keeps its own `width` maxima, and raises `job->maxima` to them at its end. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define MAXIMA(name, job_type, width)                                                          \
    cells_status cells_cpu_##name(cells_context *ctx, const job_type *job)                     \
    {                                                                                          \
        _Pragma("omp parallel num_threads(cells_threads_for(ctx, job->count))")                \
        {                                                                                      \
            const job_type own = *job;                                                         \
            double most[width];                                                                \
            for (int m = 0; m < width; m++)                                                    \
                most[m] = -HUGE_VAL;                                                           \
            _Pragma("omp for schedule(static) nowait") for (int64_t k = 0; k < own.count; k++) \
                cells_##name##_item(&own, k, most);                                            \
            for (int m = 0; m < width; m++)                                                    \
                cells_atomic_max(&own.maxima[m], cells_ordered_bits(most[m]));                 \
        }                                                                                      \
        return CELLS_OK;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

MAXIMA(survey, cells_survey_job, CELLS_SURVEY_MAXIMA)
CELLS_CPU_FOR_EACH(route, cells_route_job)
CELLS_CPU_FOR_EACH(bin_loads, cells_bin_loads_job)

MAXIMA(place, cells_place_job, CELLS_PLACE_MAXIMA)
CELLS_CPU_FOR_EACH(count_ghosts, cells_find_ghosts_job)
CELLS_CPU_FOR_EACH(list_ghosts, cells_find_ghosts_job)
CELLS_CPU_FOR_EACH(link_ghosts, cells_link_ghosts_job)

CELLS_CPU_FOR_EACH(shift_ghosts, cells_shift_ghosts_job)
CELLS_CPU_FOR_EACH(add_ghosts, cells_add_ghosts_job)
CELLS_CPU_FOR_EACH(mark_boundary, cells_mark_boundary_job)
CELLS_CPU_FOR_EACH(sum_exactly, cells_sum_exactly_job)
