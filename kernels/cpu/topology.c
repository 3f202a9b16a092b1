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

/* A thread that is alone needs no atomic exchange, which would take half of its time. */
static inline void hash_id(const cells_partners_job *job, int64_t k, bool alone)
{
    const int64_t i = job->count - 1 - k;
    fetch_head(job, i - AHEAD);
    cells_id_node node = cells_node_of(job, i);
    int32_t *head = cells_head_of(job, node.id);
    node.next = alone ? *head : cells_atomic_exchange(head, (int32_t)i);
    if (alone)
        *head = (int32_t)i;
    job->nodes[i] = node;
}

/* The rare search is kept out of the loop, where it would take the registers. */
__attribute__((noinline)) static void search_partners(const cells_partners_job *job, int64_t i)
{
    cells_search_partners(job, i);
}

/* The heads of a particle's partners are mostly beside its own. */
static inline void find_partners(const cells_partners_job *own, const cells_partners_job *job,
                                 int64_t i)
{
    fetch_head(own, i + AHEAD);
    if (!cells_try_heads(own, i))
        search_partners(job, i);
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
CELLS_CPU_OPERATION(find_partners, cells_partners_job, EACH_OF_TABLE(find_partners(&own, job, k)))
CELLS_CPU_OPERATION(mark_special, cells_special_pairs_job,
                    EACH_OF_TABLE(cells_mark_special_item(&own, k)))
CELLS_CPU_OPERATION(split_special, cells_special_pairs_job,
                    EACH_OF_TABLE(cells_split_special_item(&own, k)))
CELLS_CPU_FOR_EACH(ragged_lengths, cells_ragged_lengths_job)
CELLS_CPU_FOR_EACH(copy_ragged, cells_copy_ragged_job)
