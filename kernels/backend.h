/* The back end: one typed table that holds every loop over particles.
 *
 * An operation `name` is `cells_status name(cells_context *, const job *)`. Its job struct, in
 * kernels/ops/, is its contract. The arguments have been checked by then, any count may be 0, and
 * the work is ordered on the context's stream without waiting for it. To add one, list it there
 * and define cells_cpu_name and cells_cuda_name. */
#ifndef CELLS_KERNELS_BACKEND_H
#define CELLS_KERNELS_BACKEND_H

#include <cells/particles.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/ops/memory.h"

#include "kernels/ops/exchange.h"
#include "kernels/ops/particles.h"
#include "kernels/ops/search.h"
#include "kernels/ops/toolbox.h"

#define CELLS_OPS(X)       \
    CELLS_MEMORY_OPS(X)    \
    CELLS_TOOLBOX_OPS(X)   \
    CELLS_PARTICLES_OPS(X) \
    CELLS_SEARCH_OPS(X)    \
    CELLS_EXCHANGE_OPS(X)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define CELLS_OP_SLOT(name, job_type) cells_status (*name)(cells_context *, const job_type *);
#define CELLS_OP_PROTOTYPES(name, job_type)                                 \
    cells_status cells_cpu_##name(cells_context *ctx, const job_type *job); \
    cells_status cells_cuda_##name(cells_context *ctx, const job_type *job);
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct cells_backend_table {
    cells_backend kind;
    bool host_readable; /* MPI and HDF5 may be handed this back end's memory as it is */

    /* Fills in the context's description of the machine. */
    cells_status (*open)(cells_context *ctx, const cells_context_options *options);
    /* Returns memory aligned to 64 bytes, or NULL. */
    void *(*allocate)(cells_context *ctx, cells_space space, size_t bytes);
    void (*release)(cells_context *ctx, cells_space space, void *memory);
    cells_status (*synchronize)(cells_context *ctx);
    /* Tells a profiler that a phase begins, or with NULL that the innermost ends. May be absent. */
    void (*mark)(cells_context *ctx, const char *phase);

    CELLS_OPS(CELLS_OP_SLOT)
    CELLS_OP_SLOT(count_cells, cells_count_cells_job) /* a short cut, which may be absent */
} cells_backend_table;

CELLS_OPS(CELLS_OP_PROTOTYPES)
cells_status cells_cuda_count_cells(cells_context *ctx, const cells_count_cells_job *job);

extern const cells_backend_table cells_cpu_backend;
extern const cells_backend_table cells_cuda_backend;
int cells_cuda_device_count(void);

#ifdef __cplusplus
}
#endif

#include "kernels/context.h"

#endif
