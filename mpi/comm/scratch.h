/* Scratch memory lasts for one call. Its device part collects the few results of a kernel, and the
 * host reads them from its pinned part. */
#ifndef CELLS_MPI_COMM_SCRATCH_H
#define CELLS_MPI_COMM_SCRATCH_H

#include "kernels/backend.h"

typedef struct cells_scratch {
    cells_context *ctx;
    cells_buffer host, device, pinned;
} cells_scratch;

/* Zeroes `count` words of 64 bits in the device part. */
cells_status cells_clear_results(cells_scratch *scratch, int64_t count);

/* Waits for those words, and copies them to the pinned part. */
cells_status cells_fetch_results(cells_scratch *scratch, int64_t count);

/* Fetches words that hold maxima. One that no kernel has raised is -infinity. */
cells_status cells_fetch_maxima(cells_scratch *scratch, int count, double *maxima);

/* Each part of a domain names its buffers once. These free them, and add up their sizes. */
#define RELEASE_BUFFERS(ctx, ...) cells_release_each(ctx, (cells_buffer *[]){__VA_ARGS__, NULL})
#define BYTES_OF_BUFFERS(...) cells_bytes_of_each((const cells_buffer *[]){__VA_ARGS__, NULL})
void cells_release_each(cells_context *ctx, cells_buffer *const *buffers);
size_t cells_bytes_of_each(const cells_buffer *const *buffers);

#endif
