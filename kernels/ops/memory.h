/* Operations on plain bytes. */
#ifndef CELLS_OPS_MEMORY_H
#define CELLS_OPS_MEMORY_H

#include <cells/context.h>

typedef enum cells_space {
    CELLS_SPACE_BACKEND = 0, /* where the particles are: host code must not touch it */
    CELLS_SPACE_HOST,
    CELLS_SPACE_PINNED /* host memory that kernels can also read and write */
} cells_space;

/* Memory that grows on demand. All zero is an empty buffer in the back end's memory. */
typedef struct cells_buffer {
    void *data;
    size_t bytes;
    cells_space space;
} cells_buffer;

/* Copies within or between any spaces. Synchronise before the host touches either side. */
typedef struct cells_copy_job {
    void *to;
    const void *from;
    size_t bytes;
} cells_copy_job;

typedef struct cells_fill_job {
    void *to;
    int value;
    size_t bytes;
} cells_fill_job;

#define CELLS_MEMORY_OPS(X) \
    X(copy, cells_copy_job) \
    X(fill, cells_fill_job)

#endif
