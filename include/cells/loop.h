/* Pair loops. The caller writes one plain function of a pair, and this header puts a loop around
 * it: vectorised and threaded in C and C++, and a kernel in CUDA. Describe the function in macros,
 * and include the header once for each loop:
 *
 *     #define CELLS_LOOP coulomb
 *     #define CELLS_LOOP_REAL float
 *     #define CELLS_LOOP_FIELDS charge
 *     #define CELLS_LOOP_SUMS force[3]
 *     #define CELLS_LOOP_TOTALS energy
 *     #include <cells/loop.h>
 *
 *     CELLS_LOOP_INLINE void coulomb(coulomb_pair *p)
 *     {
 *         const float energy = p->i.charge * p->j.charge / sqrtf(p->r2), pull = -energy / p->r2;
 *         for (int c = 0; c < 3; c++) {
 *             p->i.force[c] += pull * p->d[c];
 *             p->j.force[c] -= pull * p->d[c];
 *         }
 *         p->energy += energy;
 *     }
 *
 * That defines `cells_status coulomb_loop(const cells_loop *)`. It counts exactly those pairs of
 * the list that now pass the pair test without the skin. The function may also be run on dummy
 * pairs, whose results are dropped, so it must write to nothing but `*p`. docs/loops.md has every
 * macro, and the compiler flags that the speed needs. */
#ifndef CELLS_LOOP_H
#define CELLS_LOOP_H

#include <cells/list.h>

/** Marks a pair function, and the functions that it calls. */
#if defined(__CUDACC__)
#define CELLS_LOOP_INLINE static __forceinline__ __host__ __device__
#elif defined(__GNUC__)
#define CELLS_LOOP_INLINE static inline __attribute__((always_inline))
#else
#define CELLS_LOOP_INLINE static inline
#endif

/** The most reals in CELLS_LOOP_FIELDS, in CELLS_LOOP_SUMS with CELLS_LOOP_MAXIMA, in
 *  CELLS_LOOP_TOTALS, and in CELLS_LOOP_PARAMETERS with CELLS_LOOP_LOCALS. */
#define CELLS_LOOP_MOST_REALS 32

/** One run of a pair loop. Its fields have the loop's real type, and cover the ghosts too. The run
 *  is ordered on the context's stream, and does not wait for it. It does nothing if the list's
 *  last enqueued rebuild has failed.
 *
 *  With CELLS_ROWS_NONE, the run finds the pairs as it goes, in a batch of bounded size at a time,
 *  and waits for the stream once for each. It then takes no `order`, and needs no `shifts`. */
typedef struct cells_loop {
    size_t size;
    cells_list *list;

    cells_field positions; /**< as they are now; a domain's ghosts are shifted, as its exchange
                                leaves them; or the very view of cells_domain_particles */
    cells_field radii;     /**< as they are now, if the list's rule uses radii */
    cells_field types;     /**< CELLS_I32, if the list has cutoffs by type */
    const cells_box *box;  /**< as it is now; default: that of the build */

    /** The components of these views, one after the other, are the CELLS_LOOP_FIELDS. A view may
     *  also be CELLS_I32, and is then converted. */
    cells_field fields[8];

    /** The components of these are the CELLS_LOOP_SUMS and then the CELLS_LOOP_MAXIMA. The loop
     *  adds to what they hold, or raises it. A half list also reaches the ghosts' entries, for a
     *  reverse exchange; a full one only those of its rows, and drops what is added to j. Without
     *  any view, each row's sums go to the function CELLS_LOOP_FINISH. */
    cells_field sums[8];

    /** NULL, or the array to which the CELLS_LOOP_TOTALS are added. Each pair counts once: an entry
     *  of a full list counts half, and the row of a ghost not at all. */
    double *totals;
    /** If given, each owned row's share of the totals is added to its particle's entry here: one
     *  CELLS_F64 for each total. With sorted rows, cells_domain_sum then gives the same bits on any
     *  ranks. */
    cells_field shares;

    /** The rows to do, or NULL for all: the interior or the boundary of cells_halo_split, or any
     *  others, each once. */
    const int32_t *order;
    int64_t count; /**< of `order` */

    /** The pointer from cells_list_special_pairs or cells_list_query_separately on the same list,
     *  or NULL for the rows of cells_list_view. */
    const cells_rows *rows;
    const int32_t *active; /**< for the rows of a query: its `active` particles, each once */
} cells_loop;

#endif

#ifdef CELLS_LOOP
#include <cells/detail/loop/define.h>
#endif
