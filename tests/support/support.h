/* Every test program shares these helpers. One test body serves all back ends: the program's last
 * argument names the one to run on, and the tests reach its memory only through copies. */
#ifndef CELLS_TESTS_SUPPORT_H
#define CELLS_TESTS_SUPPORT_H

#include <cells/cells.h>

#include <setjmp.h>
#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

/* Reads the back end's name. Exits with 77, "skipped", if this machine lacks it. */
void choose_backend(int argc, char **argv);

/* Creates a context on the chosen back end. The other options come from `options`, which may be
 * NULL. */
cells_context *open_context(const cells_context_options *options);

/* Replaces all of a context's operations by the reference ones. */
void use_reference(cells_context *ctx);

/* Destroys a context, and fails if the library still holds memory from it. */
void close_context(cells_context *ctx);

/* These fixtures keep a context in cmocka's `*state`. */
int context_setup(void **state);
int context_teardown(void **state);
#define context_test(test) cmocka_unit_test_setup_teardown(test, context_setup, context_teardown)

/* Each returns a new copy. Free to_backend's with cells_free, and to_host's with free. */
void *to_backend(cells_context *ctx, const void *host, size_t bytes);
void *to_host(cells_context *ctx, const void *memory, size_t bytes);

/* Returns zeroed host memory, which the caller frees. */
void *zeroed(size_t count, size_t size);

/* Fails, showing the context's message, unless the call has this status and the message holds
 * these words. */
#define assert_ok(ctx, call) expect_status(ctx, call, CELLS_OK, "", __FILE__, __LINE__)
#define assert_fails(ctx, call, status, words) \
    expect_status(ctx, call, status, words, __FILE__, __LINE__)
void expect_status(const cells_context *ctx, cells_status found, cells_status expected,
                   const char *words, const char *file, int line);

/* These return seeded random numbers: 64 bits, an integer below `bound`, and a real number from
 * `low` up to `high`. */
uint64_t random_bits(uint64_t *seed);
int64_t random_below(uint64_t *seed, int64_t bound);
double random_between(uint64_t *seed, double low, double high);

/* Rounds to the nearest float. GCC 12 drops a plain conversion there and back when it vectorises
 * it. */
double as_float(double value);

/* On the guarded back end, makes one allocation fail after `successes` more have worked; a
 * negative number cancels that. Returns whether the failure arranged before is still to come. */
bool fail_allocation_after(cells_context *ctx, int64_t successes);

#ifdef __cplusplus
}
#endif
#endif
