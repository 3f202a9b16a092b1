/* Each function here does one particle's share of finding partners by their IDs.
 *
 * A hash table chains all copies of each ID. Its nodes hold coarse positions, which nearly always
 * show at once that a copy is the nearest image. The other lookups are decided exactly. Neither
 * depends on the order of a chain, which varies with the order in which threads arrive. */
#ifndef CELLS_COMMON_PARTNERS_H
#define CELLS_COMMON_PARTNERS_H

#include "kernels/common/atomic.h"
#include "kernels/common/nearest_image.h"

/* Within 2^18 safe distances of the origin, floats misjudge a distance by under 0.06 of one. */
#define CELLS_COARSE_RANGE 0x1p18
#define CELLS_SURELY_NEAREST 0.9F

/* Bonded particles mostly have IDs that are close, so close IDs get heads that share a cache line.
 * IDs below the number of heads never collide. */
CELLS_INLINE int32_t *cells_head_of(const cells_partners_job *job, int64_t id)
{
    const uint64_t offset = ((uint64_t)id >> job->bits) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return &job->heads[((uint64_t)id + offset) & ((UINT64_C(1) << job->bits) - 1)];
}

/* Returns the node of particle i, without its `next`. */
CELLS_INLINE cells_id_node cells_node_of(const cells_partners_job *job, int64_t i)
{
    const cells_box *box = &job->finder.frame.box;
    const int32_t *shift = job->images ? job->images[i].shift : NULL;
    const bool shifted = shift && (shift[0] | shift[1] | shift[2]);
    double x[3];
    cells_position_at(&job->positions, i, x);
    bool coarse = !job->has_own_ghosts && !(shifted && i < job->owned);
    for (int c = 0; c < 3; c++) {
        if (shifted)
            x[c] += cells_shift_along(box, shift, c);
        x[c] = (x[c] - box->origin[c]) * job->scale;
        coarse &= fabs(x[c]) < CELLS_COARSE_RANGE;
    }
    cells_id_node node = {cells_integer_at(&job->ids, i, 0), {NAN, 0, 0}, 0};
    for (int c = 0; c < 3 && coarse; c++)
        node.x[c] = (float)x[c];
    return node;
}

/* The particles are taken from the last, so that a chain tends to begin with the owned one. */
CELLS_INLINE void cells_hash_ids_item(const cells_partners_job *job, int64_t k)
{
    const int64_t i = job->count - 1 - k;
    cells_id_node node = cells_node_of(job, i);
    node.next = cells_atomic_exchange(cells_head_of(job, node.id), (int32_t)i);
    job->nodes[i] = node;
}

/* Tells whether a node is a copy of `id` that is surely the nearest image and needs no shift. */
CELLS_INLINE bool cells_is_surely_partner(const cells_id_node *own, const cells_id_node *node,
                                          int64_t id)
{
    const float x = node->x[0] - own->x[0], y = node->x[1] - own->x[1], z = node->x[2] - own->x[2];
    return (node->id == id) & (x * x + y * y + z * z < CELLS_SURELY_NEAREST * CELLS_SURELY_NEAREST);
}

/* Returns the copy of `id` that is its nearest image from particle i, and sets the shift that the
 * caller's arrays need. Without such a copy it returns -1 and sets `*fault`. */
CELLS_INLINE int32_t cells_exact_partner(const cells_partners_job *job, int64_t i, int64_t id,
                                         int32_t shift[3], int *fault)
{
    double from[3], to[3], least = HUGE_VAL;
    int32_t best = -1;
    cells_position_at(&job->positions, i, from);
    *fault = CELLS_PARTNER_MISSING;
    for (int32_t j = *cells_head_of(job, id); j >= 0; j = job->nodes[j].next) {
        if (job->nodes[j].id != id)
            continue;
        int32_t nearest[3];
        cells_position_at(&job->positions, j, to);
        const double squared =
            cells_nearest_image(&job->finder, from, to, job->nodes[i].id < id, nearest);
        if (!(squared < HUGE_VAL)) {
            *fault = CELLS_PARTNER_INVALID;
            return -1;
        }
        if ((job->images && !cells_is_image(job->images, i, j, nearest)) || squared > least ||
            (squared == least && j > best))
            continue;
        least = squared;
        best = j;
        /* The caller's copies of a domain's ghosts are shifted already. */
        for (int a = 0; a < 3; a++)
            shift[a] = nearest[a] - (job->images && j >= job->owned ? job->images[j].shift[a] : 0);
    }
    return best;
}

/* Finds the partners of particle i by walking their chains. */
CELLS_INLINE void cells_search_partners(const cells_partners_job *job, int64_t i)
{
    const cells_id_table *table = &job->table;
    const int32_t width = table->ids.components;
    const int64_t first = cells_table_start(table, i), end = cells_table_start(table, i + 1);
    for (int64_t e = first; e < end; e++)
        for (int32_t c = 0; c < width; c++) {
            const int64_t id = cells_integer_at(&table->ids, e, c), place = e * width + c;
            if (id < 0 || job->indices[place] >= 0)
                continue;
            int32_t j = *cells_head_of(job, id);
            while (j >= 0 && !cells_is_surely_partner(&job->nodes[i], &job->nodes[j], id))
                j = job->nodes[j].next;
            if (j < 0) {
                int32_t shift[3] = {0, 0, 0};
                int fault;
                j = cells_exact_partner(job, i, id, shift, &fault);
                if (j < 0 || (!job->shifts && (shift[0] | shift[1] | shift[2])))
                    cells_note_index(&job->faults[j < 0 ? fault : CELLS_PARTNER_SHIFTED],
                                     i << 32 | (place - first * width));
                for (int a = 0; a < 3 && job->shifts; a++)
                    job->shifts[place][a] = shift[a];
            }
            job->indices[place] = j;
        }
}

/* Tries the head of each partner's chain, with no branch that depends on the data. Writes -1 where
 * that is not the partner, and tells whether all were found. */
CELLS_INLINE bool cells_try_heads(const cells_partners_job *job, int64_t i)
{
    const cells_id_table *table = &job->table;
    const cells_id_node own = job->nodes[i];
    const int32_t width = table->ids.components;
    const int64_t first = cells_table_start(table, i), end = cells_table_start(table, i + 1);
    bool all_found = true;
    for (int64_t e = first; e < end; e++)
        for (int32_t c = 0; c < width; c++) {
            const int64_t id = cells_integer_at(&table->ids, e, c);
            const int32_t j = *cells_head_of(job, id);
            const bool found = cells_is_surely_partner(&own, &job->nodes[j], id) & (id >= 0);
            job->indices[e * width + c] = j | ((int32_t)found - 1);
            all_found &= found | (id < 0);
        }
    if (job->shifts && end > first)
        memset(job->shifts + first * width, 0,
               (size_t)((end - first) * width) * sizeof *job->shifts);
    return all_found;
}

CELLS_INLINE void cells_find_partners_item(const cells_partners_job *job, int64_t i)
{
    if (!cells_try_heads(job, i))
        cells_search_partners(job, i);
}

#endif
