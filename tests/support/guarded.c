#include "tests/support/guarded.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* All back-end memory comes from one reservation, so that one system call locks or unlocks it.
 * Addresses are never reused. */
#define ARENA_BYTES ((size_t)1 << 36)
enum {
    HEADER_BYTES = 256, /* A header before each block holds its size. */
    POISON = 0xA5       /* Fresh memory is filled with it, so that nothing can rely on zeros. */
};

typedef struct guard {
    cells_backend_table inner; /* These operations do the work. */
    char *arena;
    size_t used;
    int depth; /* So many operations are in progress. */
    int64_t live, successes_left;
    int open_phases;
    char phases[1024];
} guard;

static void unlock(guard *g)
{
    if (g->depth++ == 0)
        assert_int_equal(mprotect(g->arena, ARENA_BYTES, PROT_READ | PROT_WRITE), 0);
}

static void lock(guard *g)
{
    if (--g->depth == 0)
        assert_int_equal(mprotect(g->arena, ARENA_BYTES, PROT_NONE), 0);
}

static void *allocate(cells_context *ctx, cells_space space, size_t bytes)
{
    guard *g = ctx->backend_state;
    if (g->successes_left-- == 0 || bytes > ARENA_BYTES / 2 || g->used > ARENA_BYTES / 4)
        return NULL;
    g->live++;
    if (space != CELLS_SPACE_BACKEND)
        return memset(cells_cpu_runtime.allocate(ctx, space, bytes), POISON, bytes);

    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = (HEADER_BYTES + bytes + page - 1) / page * page;
    char *block = g->arena + g->used;
    g->used += size;
    unlock(g);
    memset(block, POISON, size);
    memcpy(block, &size, sizeof size);
    lock(g);
    return block + HEADER_BYTES;
}

static void release(cells_context *ctx, cells_space space, void *memory)
{
    guard *g = ctx->backend_state;
    g->live--;
    if (space != CELLS_SPACE_BACKEND) {
        cells_cpu_runtime.release(ctx, space, memory);
        return;
    }
    char *block = (char *)memory - HEADER_BYTES;
    size_t size;
    unlock(g);
    memcpy(&size, block, sizeof size);
    assert_int_equal(madvise(block, size, MADV_DONTNEED), 0);
    lock(g);
}

static cells_status synchronize(cells_context *ctx)
{
    return cells_cpu_runtime.synchronize(ctx);
}

static cells_status copy(cells_context *ctx, void *to, const void *from, size_t bytes)
{
    unlock(ctx->backend_state);
    memcpy(to, from, bytes);
    lock(ctx->backend_state);
    return CELLS_OK;
}

static cells_status fill(cells_context *ctx, void *to, int value, size_t bytes)
{
    unlock(ctx->backend_state);
    memset(to, value, bytes);
    lock(ctx->backend_state);
    return CELLS_OK;
}

static void mark(cells_context *ctx, const char *phase)
{
    guard *g = ctx->backend_state;
    g->open_phases += phase ? 1 : -1;
    assert_true(g->open_phases >= 0);
    const size_t used = strlen(g->phases);
    snprintf(g->phases + used, sizeof g->phases - used, phase ? "(%s" : ")", phase);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types */
#define WRAPPER(name, job_type)                                                          \
    static cells_status guarded_##name(cells_context *ctx, const job_type *job)          \
    {                                                                                    \
        unlock(ctx->backend_state);                                                      \
        const cells_status status = ((guard *)ctx->backend_state)->inner.name(ctx, job); \
        lock(ctx->backend_state);                                                        \
        return status;                                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define ENTRY(name, job_type) .name = guarded_##name,

CELLS_OPS(WRAPPER)

static const cells_runtime guarded_runtime = {.kind = CELLS_BACKEND_CPU,
                                              .host_readable = false,
                                              .allocate = allocate,
                                              .release = release,
                                              .copy = copy,
                                              .fill = fill,
                                              .synchronize = synchronize,
                                              .mark = mark};

void guard_context(cells_context *ctx)
{
    guard *g = zeroed(1, sizeof *g);
    g->arena =
        mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(g->arena, MAP_FAILED); /* NOLINT(performance-no-int-to-ptr) */
    g->successes_left = -1;
    ctx->backend_state = g;
    ctx->runtime = &guarded_runtime;
    g->inner = *ctx->backend;
    *ctx->backend = (cells_backend_table){CELLS_OPS(ENTRY)};
}

int64_t unguard_context(cells_context *ctx)
{
    if (ctx->runtime != &guarded_runtime)
        return 0;
    guard *g = ctx->backend_state;
    const int64_t live = g->live;
    assert_int_equal(g->open_phases, 0);
    *ctx->backend = g->inner;
    munmap(g->arena, ARENA_BYTES);
    free(g);
    ctx->runtime = &cells_cpu_runtime;
    return live;
}

const char *marked_phases(const cells_context *ctx)
{
    return ((const guard *)ctx->backend_state)->phases;
}

bool fail_allocation_after(cells_context *ctx, int64_t successes)
{
    assert_ptr_equal(ctx->runtime, &guarded_runtime);
    guard *g = ctx->backend_state;
    const bool pending = g->successes_left >= 0;
    g->successes_left = successes;
    return pending;
}
