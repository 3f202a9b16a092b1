/* This defines the probe under the name LOOP, in the type REAL. It looks up so many WEIGHTS for
 * each pair, and one that is wrong counts as a pair more. */
#define NAMED(name) CELLS_LOOP_JOIN(LOOP, name)

#define CELLS_LOOP LOOP
#define CELLS_LOOP_REAL REAL
#define CELLS_LOOP_FIELDS tag
#define CELLS_LOOP_SUMS pairs, tags, d[3]
#define CELLS_LOOP_MAXIMA largest_tag
#define CELLS_LOOP_TOTALS pairs, tags
#define CELLS_LOOP_ENTRY entry
#define CELLS_LOOP_CONSTANTS probe_constants
#define CELLS_LOOP_FINISH NAMED(finish)
#if WEIGHTS
#define CELLS_LOOP_LOOKUP NAMED(look_up)
#define CELLS_LOOP_PARAMETERS weights[WEIGHTS]
#define CELLS_LOOP_LOCALS both_tags
#endif
#include <cells/loop.h>

#if WEIGHTS
/* Real number k of the table is k. */
CELLS_LOOP_INLINE const REAL *NAMED(look_up)(NAMED(pair) * p)
{
    p->both_tags = p->i.tag + p->j.tag;
    return (const REAL *)p->constants->table + (PROBE_TABLE - WEIGHTS) -
           (p->i.index + p->j.index) % PROBE_STARTS;
}
#endif

CELLS_LOOP_INLINE void LOOP(NAMED(pair) * p)
{
    const int32_t *neighbours = p->constants->neighbours;
    p->i.pairs += neighbours && neighbours[p->entry] != p->j.index ? 2 : 1;
    p->j.pairs += 1;
    p->i.tags += p->j.tag + (REAL)p->j.index;
    p->j.tags += p->i.tag + (REAL)p->i.index;
    for (int c = 0; c < 3; c++) {
        p->i.d[c] += p->d[c];
        p->j.d[c] -= p->d[c];
    }
    p->i.largest_tag = p->j.tag;
    p->j.largest_tag = p->i.tag;
    p->pairs += 1;
#if WEIGHTS
    const int32_t first = (PROBE_TABLE - WEIGHTS) - (p->i.index + p->j.index) % PROBE_STARTS;
    REAL wrong = 0;
    for (int k = 0; k < WEIGHTS; k++)
        wrong += p->weights[k] == (REAL)(first + k) ? 0 : 1;
    p->i.pairs += wrong;
    p->tags += p->both_tags;
#else
    p->tags += p->i.tag + p->j.tag;
#endif
}

CELLS_LOOP_INLINE void NAMED(finish)(const NAMED(particle) * i, const probe_constants *constants)
{
    const REAL sums[PROBE_SUMS] = {i->pairs, i->tags, i->d[0], i->d[1], i->d[2], i->largest_tag};
    for (int s = 0; s < PROBE_SUMS; s++)
        ((REAL *)constants->finished)[i->index * PROBE_SUMS + s] += sums[s];
}

#undef LOOP
#undef REAL
#undef WEIGHTS
