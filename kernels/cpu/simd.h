/* The functions of kernels/cpu/simd/, which exist once for each instruction set. */
#ifndef CELLS_CPU_SIMD_H
#define CELLS_CPU_SIMD_H

#include "kernels/backend.h"

enum {
    CELLS_WIDEST = 16, /* lanes; arrays that vectors read or write have so many entries to spare */
    CELLS_KEY_BLOCK = 256 /* subjects that are placed at a time */
};

/* One thread's memory and progress in a search. */
typedef struct cells_searcher {
    /* The staged candidates. `w` is half a squared length, or a radius. */
    float *x, *y, *z, *w;
    int32_t *index;
    void *hits;       /* a bit for each candidate and each of 32 rows */
    int64_t capacity; /* of each of these */
    int64_t needed;   /* the most that a group has had; past `capacity`, the search is void */
    int64_t give_up;  /* a count of candidates that is beyond all hope */

    int32_t *buffer; /* takes collected rows, one after the other, while they fit */
    int64_t room, entries;
    int32_t longest;
} cells_searcher;

typedef struct cells_simd {
    /* Does up to CELLS_KEY_BLOCK subjects of a job, and raises `bounds`. */
    void (*make_keys)(const cells_make_keys_job *job, int64_t begin, int count, double *bounds);
    /* Sets the counts of rows `begin` to `end - 1`. Collects their entries in the searcher's
     * buffer or, with `in_place`, writes them at their offsets. */
    void (*search)(const cells_search_job *job, cells_searcher *searcher, int32_t begin,
                   int32_t end, bool in_place);
    /* Does row t of a job. */
    void (*sort_row)(const cells_search_job *job, int64_t t);
} cells_simd;

#define CELLS_DECLARE_SIMD(isa)                                                                   \
    void cells_make_keys_##isa(const cells_make_keys_job *job, int64_t begin, int count,          \
                               double *bounds);                                                   \
    void cells_search_##isa(const cells_search_job *job, cells_searcher *searcher, int32_t begin, \
                            int32_t end, bool in_place);                                          \
    void cells_sort_row_##isa(const cells_search_job *job, int64_t t);
CELLS_DECLARE_SIMD(portable)
CELLS_DECLARE_SIMD(avx2)
CELLS_DECLARE_SIMD(avx512)
CELLS_DECLARE_SIMD(neon)

/* Within kernels/cpu/simd/: a function's name in the instruction set being compiled. */
#define CELLS_JOIN(name, isa) name##_##isa
#define CELLS_NAME_IN(name, isa) CELLS_JOIN(name, isa)
#define CELLS_SIMD_NAME(name) CELLS_NAME_IN(name, CELLS_SIMD)

static inline cells_simd cells_simd_of(const cells_context *ctx)
{
#ifdef __x86_64__
    if (ctx->isa == CELLS_ISA_AVX512)
        return (cells_simd){cells_make_keys_avx512, cells_search_avx512, cells_sort_row_avx512};
    if (ctx->isa == CELLS_ISA_AVX2)
        return (cells_simd){cells_make_keys_avx2, cells_search_avx2, cells_sort_row_avx2};
#elif defined(__aarch64__)
    if (ctx->isa == CELLS_ISA_NEON)
        return (cells_simd){cells_make_keys_neon, cells_search_neon, cells_sort_row_neon};
#endif
    (void)ctx;
    return (cells_simd){cells_make_keys_portable, cells_search_portable, cells_sort_row_portable};
}

#endif
