/* The context's members. src/context.c creates it, since that has to choose a back end. */
#ifndef CELLS_CORE_CONTEXT_H
#define CELLS_CORE_CONTEXT_H

#include "core/runtime.h"

enum {
    CELLS_MESSAGE_BYTES = 512
};

struct cells_context {
    const cells_runtime *runtime;
    struct cells_backend_table *backend; /* kernels/backend.h defines it. */
    void *backend_state;                 /* Only the back end knows its type. */

    cells_isa isa;
    int threads;
    void *stream;

    cells_allocator allocator;
    size_t memory_limit;             /* It is never more than the back end has. */
    size_t memory_held, memory_peak; /* These count the buffers in the back end's memory. */
    int64_t allocations;             /* This counts every allocation so far, in any space. */

    /* Both last for one public call. `scratch` goes to the back end with a job, and `workspace`
     * holds what passes from one job to the next. */
    cells_buffer scratch, workspace;

    struct cells_stamp *stamps; /* src/halo/stamp.h defines them. */
    uint64_t last_stamp;

    char message[CELLS_MESSAGE_BYTES];
    char fallback_cause[CELLS_MESSAGE_BYTES]; /* This says why a GPU could not be used. */
};

#endif
