/* The functions of the files named *_simd.c exist once for each instruction set. */
#ifndef CELLS_CPU_SIMD_H
#define CELLS_CPU_SIMD_H

#include "kernels/backend.h"

enum {
    CELLS_KEY_BATCH = 256 /* So many points are located at a time. */
};

typedef struct cells_searcher cells_searcher;
typedef struct cells_nearest_scratch cells_nearest_scratch;

/* Does up to CELLS_KEY_BATCH points of a job, and raises the `bounds`. */
typedef void cells_make_keys_function(const cells_make_keys_job *job, int64_t begin, int count,
                                      double *bounds);

/* These hold for each axis. The size is the greatest Cartesian distance from the origin. */
typedef struct cells_fraction_bounds {
    double low[4], high[4], size[4];
} cells_fraction_bounds;

/* Bounds the positions `begin` to `end - 1`. Returns false if one may not be finite. */
typedef bool cells_bound_fractions_function(const cells_lattice *lattice,
                                            const cells_field *positions, int64_t begin,
                                            int64_t end, cells_fraction_bounds *bounds);

/* Searches rows `begin` to `end - 1`. It either sets their counts and collects them in the
 * searcher's buffer or, with `in_place`, writes them at their offsets. */
typedef void cells_search_function(const cells_search_job *job, cells_searcher *searcher,
                                   int32_t begin, int32_t end, bool in_place);

/* Writes at their offsets the rows of the tiles that a search has saved in so many `words`. */
typedef void cells_emit_saved_function(const cells_search_job *job, const cells_searcher *searcher,
                                       int32_t *saved, int64_t words);

/* Prunes the compressed rows `begin` to `end - 1` of the order into `to`, and sets their counts.
 * Returns the number of entries, past which it may have stored a vector. */
typedef int64_t cells_prune_function(const cells_prune_job *job, int64_t begin, int64_t end,
                                     int32_t *to);

/* Does the items of a job from `begin` up to `end`. */
typedef void cells_probes_function(const cells_probes_job *job, int64_t begin, int64_t end);

/* These two count or write rows `begin` to `end - 1` of an export. */
typedef void cells_export_rows_function(const cells_export_rows_job *job, int32_t begin,
                                        int32_t end);
typedef void cells_search_batch_function(const cells_search_batch_job *job, int32_t begin,
                                         int32_t end);

/* Finds the k nearest of centres `begin` to `end - 1`, or defers them. */
typedef void cells_find_nearest_function(const cells_nearest_job *job,
                                         const cells_nearest_scratch *scratch, int64_t begin,
                                         int64_t end);

typedef struct cells_simd {
    cells_make_keys_function *make_keys;
    cells_bound_fractions_function *bound_fractions;
    cells_search_function *search;
    cells_emit_saved_function *emit_saved;
    cells_prune_function *prune;
    cells_probes_function *count_probes, *test_probes;
    cells_export_rows_function *export_rows;
    cells_search_batch_function *search_batch;
    cells_find_nearest_function *find_nearest;
} cells_simd;

#define CELLS_DECLARE_SIMD(isa)                                              \
    cells_make_keys_function cells_make_keys_##isa;                          \
    cells_bound_fractions_function cells_bound_fractions_##isa;              \
    cells_search_function cells_search_##isa;                                \
    cells_emit_saved_function cells_emit_saved_##isa;                        \
    cells_prune_function cells_prune_##isa;                                  \
    cells_probes_function cells_count_probes_##isa, cells_test_probes_##isa; \
    cells_export_rows_function cells_export_rows_##isa;                      \
    cells_search_batch_function cells_search_batch_##isa;                    \
    cells_find_nearest_function cells_find_nearest_##isa;
CELLS_DECLARE_SIMD(portable)
CELLS_DECLARE_SIMD(avx2)
CELLS_DECLARE_SIMD(avx512)
CELLS_DECLARE_SIMD(neon)

#define CELLS_SIMD_TABLE(isa)                                                                 \
    ((cells_simd){cells_make_keys_##isa, cells_bound_fractions_##isa, cells_search_##isa,     \
                  cells_emit_saved_##isa, cells_prune_##isa, cells_count_probes_##isa,        \
                  cells_test_probes_##isa, cells_export_rows_##isa, cells_search_batch_##isa, \
                  cells_find_nearest_##isa})

/* CELLS_SIMD_NAME gives a function's name in the instruction set that is being compiled. */
#define CELLS_JOIN(name, isa) name##_##isa
#define CELLS_NAME_IN(name, isa) CELLS_JOIN(name, isa)
#define CELLS_SIMD_NAME(name) CELLS_NAME_IN(name, CELLS_SIMD)

static inline cells_simd cells_simd_of(const cells_context *ctx)
{
#ifdef __x86_64__
    if (ctx->isa == CELLS_ISA_AVX512)
        return CELLS_SIMD_TABLE(avx512);
    if (ctx->isa == CELLS_ISA_AVX2)
        return CELLS_SIMD_TABLE(avx2);
#elif defined(__aarch64__)
    if (ctx->isa == CELLS_ISA_NEON)
        return CELLS_SIMD_TABLE(neon);
#endif
    (void)ctx;
    return CELLS_SIMD_TABLE(portable);
}

#endif
