/* In the operations on partners, special pairs and ragged fields, the threads share the particles
 * evenly. */
#include "kernels/common/partners.h"
#include "kernels/common/ragged.h"
#include "kernels/common/special_pairs.h"
#include "kernels/cpu/cpu.h"

#include <omp.h>

enum {
    AHEAD = 16 /* The heads are read at random, so each is fetched this many particles early. */
};

static inline void fetch_head(const cells_partners_job *job, int64_t i)
{
    if (i >= 0 && i < job->count)
        __builtin_prefetch(cells_head_of(job, cells_integer_at(&job->ids, i, 0)));
}

/* A thread that is alone needs no atomic exchange, which would keep its loads from overlapping. */
static inline void hash_id(const cells_partners_job *job, int64_t k, bool alone)
{
    const int64_t i = job->count - 1 - k;
    fetch_head(job, i - AHEAD);
    const int64_t id = cells_integer_at(&job->ids, i, 0);
    int32_t *head = cells_head_of(job, id);
    job->nodes[i] = cells_node_of(job, i, id);
    job->next[i] = alone ? *head : cells_atomic_exchange(head, (int32_t)i);
    if (alone)
        *head = (int32_t)i;
}

/* The heads of a particle's partners are mostly beside its own. */
static inline void try_partners(const cells_partners_job *job, int64_t i)
{
    fetch_head(job, i + AHEAD);
    cells_try_partners_item(job, i);
}

/* Each usual form of the ID table gets a loop of its own, in which the compiler drops the tests of
 * its type and layout. */
/* NOLINTBEGIN(bugprone-branch-clone,bugprone-macro-parentheses) */
#define EACH_OF_TABLE(item)                                                                        \
    if (own.table.ids.type == CELLS_I32 && own.ids.type == CELLS_I32 && !own.table.ids.y) {        \
        CELLS_EACH(item);                                                                          \
    } else if (own.table.ids.type == CELLS_I64 && own.ids.type == CELLS_I64 && !own.table.ids.y) { \
        CELLS_EACH(item);                                                                          \
    } else {                                                                                       \
        CELLS_EACH(item);                                                                          \
    }
/* NOLINTEND(bugprone-branch-clone,bugprone-macro-parentheses) */

CELLS_CPU_OPERATION(hash_ids, cells_partners_job, const bool alone = omp_get_num_threads() == 1;
                    CELLS_EACH_OF(positions, positions, hash_id(&own, k, alone)))
CELLS_CPU_OPERATION(try_partners, cells_partners_job, EACH_OF_TABLE(try_partners(&own, k)))
CELLS_CPU_FOR_EACH(search_partners, cells_partners_job)
CELLS_CPU_OPERATION(mark_special, cells_special_pairs_job,
                    EACH_OF_TABLE(cells_mark_special_item(&own, k)))
CELLS_CPU_OPERATION(split_special, cells_special_pairs_job,
                    EACH_OF_TABLE(cells_split_special_item(&own, k)))
CELLS_CPU_FOR_EACH(ragged_lengths, cells_ragged_lengths_job)
CELLS_CPU_FOR_EACH(copy_ragged, cells_copy_ragged_job)
