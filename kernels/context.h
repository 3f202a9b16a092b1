/* What every layer shares through the context: the back end, errors and accounted memory.
 * Include it by way of kernels/backend.h. */
#ifndef CELLS_KERNELS_CONTEXT_H
#define CELLS_KERNELS_CONTEXT_H

#ifdef __cplusplus
extern "C" {
#endif

enum {
    CELLS_MESSAGE_BYTES = 512
};

struct cells_context {
    const cells_backend_table *backend;
    void *backend_state; /* the back end's own */

    cells_isa isa;
    int threads;
    int device, multiprocessors;
    int shared_bytes;  /* of each of those */
    bool early_launch; /* see await_previous_kernel in kernels/cuda/launch.cuh */
    void *stream;

    cells_allocator allocator;
    size_t memory_limit;             /* of the back end's memory; never more than it has */
    size_t memory_held, memory_peak; /* in buffers, in the back end's memory */
    int64_t allocations;             /* so far, in any space */

    /* For the length of one public call: `scratch` goes to the back end with a job, and
     * `workspace` holds what passes from one job to the next. */
    cells_buffer scratch, workspace;

    struct cells_stamp *stamps; /* see src/stamp.h */
    uint64_t last_stamp;

    char message[CELLS_MESSAGE_BYTES];
};

/* Returns from the calling function if `call` fails. */
#define TRY(call)                          \
    do {                                   \
        const cells_status tried = (call); \
        if (tried != CELLS_OK)             \
            return tried;                  \
    } while (0)

/* Sets the context's message and has the value `status`. The arguments may quote the old message.
 * A macro, so that analysers see which status comes back. */
#define FAIL(ctx, status, ...) (cells_set_message(ctx, __VA_ARGS__), (status))
void cells_set_message(cells_context *ctx, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Bracket a phase for profilers. The second returns `status`. */
static inline void cells_begin_phase(cells_context *ctx, const char *phase)
{
    if (ctx->backend->mark)
        ctx->backend->mark(ctx, phase);
}

static inline cells_status cells_end_phase(cells_context *ctx, cells_status status)
{
    cells_begin_phase(ctx, NULL);
    return status;
}

/* Has the status of `call`, which it makes as a phase. */
#define IN_PHASE(ctx, phase, call) (cells_begin_phase(ctx, phase), cells_end_phase(ctx, call))

/* Makes room for `bytes`. Growing adds headroom and loses the contents. After a failure the buffer
 * is empty. */
cells_status cells_reserve(cells_context *ctx, cells_buffer *buffer, size_t bytes);

/* As cells_reserve, but keeps the contents, also after a failure. */
cells_status cells_extend(cells_context *ctx, cells_buffer *buffer, size_t bytes);

/* Frees a buffer's memory. The buffer can be used again. */
void cells_release(cells_context *ctx, cells_buffer *buffer);

/* Zeroed host memory for a handle, and its release, which accepts NULL. */
cells_status cells_host_allocate(cells_context *ctx, size_t bytes, void **memory);
void cells_host_free(cells_context *ctx, void *memory);

/* Rounds a size up so that an array placed after it in one buffer is aligned. */
static inline size_t cells_aligned(size_t bytes)
{
    return (bytes + 255) & ~(size_t)255;
}

#ifdef __cplusplus
}
#endif
#endif
