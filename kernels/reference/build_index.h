/* The default way to build an index, out of the back end's other operations. */
#ifndef CELLS_REFERENCE_BUILD_INDEX_H
#define CELLS_REFERENCE_BUILD_INDEX_H

#include "kernels/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

cells_status cells_build_index_by_sorting(cells_context *ctx, const cells_build_index_job *job);

#ifdef __cplusplus
}
#endif
#endif
