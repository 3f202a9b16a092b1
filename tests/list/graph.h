/* These wrappers let enqueue.c, which is C, use CUDA streams and graphs. */
#ifndef CELLS_TESTS_LIST_GRAPH_H
#define CELLS_TESTS_LIST_GRAPH_H

#include "tests/list/system.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef cells_status rebuild_call(cells_list *list, const cells_particles *particles);

void *create_stream(void);
void destroy_stream(void *stream);

/* Captures one cells_list_enqueue or cells_list_update. The capture fails if the call waits or
 * allocates, and misses whatever goes to another stream. Before CUDA 12.4 an update must be
 * refused, and the test is then skipped. */
void *capture_rebuild(cells_context *ctx, void *stream, rebuild_call *call, cells_list *list,
                      const cells_particles *particles);
void launch_graph(void *graph, void *stream);
void destroy_graph(void *graph);

#ifdef __cplusplus
}
#endif
#endif
