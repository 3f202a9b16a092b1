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

/* A GPU thread waits long for each load, so it looks up several IDs at once. */
#ifdef __CUDA_ARCH__
#define CELLS_LOOKUPS_AT_ONCE 6
#else
#define CELLS_LOOKUPS_AT_ONCE 1
#endif

/* The tag is the part of an ID that its head does not give. That of padding fits no node. */
CELLS_INLINE uint64_t cells_tag_of(const cells_partners_job *job, int64_t id)
{
    return (uint64_t)id >> job->bits;
}

/* Bonded particles mostly have IDs that are close, so close IDs get heads that share a cache line.
 * IDs below the number of heads never collide. */
CELLS_INLINE int32_t *cells_head_of(const cells_partners_job *job, int64_t id)
{
    const uint64_t offset = cells_tag_of(job, id) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return &job->heads[((uint64_t)id + offset) & ((UINT64_C(1) << job->bits) - 1)];
}

CELLS_INLINE cells_id_node cells_node_of(const cells_partners_job *job, int64_t i, int64_t id)
{
    const cells_box *box = &job->finder.frame.box;
    const int32_t *shift = job->images ? job->images[i].shift : NULL;
    const bool shifted = shift && (shift[0] | shift[1] | shift[2]);
    double x[3];
    cells_position_at(&job->positions, i, x);
    bool coarse =
        cells_tag_of(job, id) <= UINT32_MAX && !job->has_own_ghosts && !(shifted && i < job->owned);
    for (int c = 0; c < 3; c++) {
        if (shifted)
            x[c] += cells_shift_along(box, shift, c);
        x[c] = (x[c] - box->origin[c]) * job->scale;
        coarse &= fabs(x[c]) < CELLS_COARSE_RANGE;
    }
    cells_id_node node = {{NAN, 0, 0}, (uint32_t)cells_tag_of(job, id)};
    for (int c = 0; c < 3 && coarse; c++)
        node.x[c] = (float)x[c];
    return node;
}

/* The particles are taken from the last, so that a chain tends to begin with the owned one. */
CELLS_INLINE void cells_hash_ids_item(const cells_partners_job *job, int64_t k)
{
    const int64_t i = job->count - 1 - k;
    const int64_t id = cells_integer_at(&job->ids, i, 0);
    job->nodes[i] = cells_node_of(job, i, id);
    job->next[i] = cells_atomic_exchange(cells_head_of(job, id), (int32_t)i);
}

/* Tells whether a node of the right chain has this tag, and is surely the nearest image and needs
 * no shift. */
CELLS_INLINE bool cells_is_surely_partner(const cells_id_node *own, const cells_id_node *node,
                                          uint64_t tag)
{
    const float x = node->x[0] - own->x[0], y = node->x[1] - own->x[1], z = node->x[2] - own->x[2];
    return (node->tag == tag) &
           (x * x + y * y + z * z < CELLS_SURELY_NEAREST * CELLS_SURELY_NEAREST);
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
    for (int32_t j = *cells_head_of(job, id); j >= 0; j = job->next[j]) {
        if (cells_integer_at(&job->ids, j, 0) != id)
            continue;
        int32_t nearest[3];
        cells_position_at(&job->positions, j, to);
        const double squared = cells_nearest_image(&job->finder, from, to,
                                                   cells_integer_at(&job->ids, i, 0) < id, nearest);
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

CELLS_INLINE void cells_search_partners_item(const cells_partners_job *job, int64_t i)
{
    if (job->found[i])
        return;
    const cells_id_table *table = &job->table;
    const int32_t width = table->ids.components;
    const int64_t first = cells_id_table_start(table, i), end = cells_id_table_start(table, i + 1);
    for (int64_t e = first; e < end; e++)
        for (int32_t c = 0; c < width; c++) {
            const int64_t id = cells_integer_at(&table->ids, e, c), place = e * width + c;
            if (id < 0 || job->indices[place] >= 0)
                continue;
            int32_t j = *cells_head_of(job, id);
            while (j >= 0 &&
                   !cells_is_surely_partner(&job->nodes[i], &job->nodes[j], cells_tag_of(job, id)))
                j = job->next[j];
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

/* No branch here depends on what is found. The index is -1 where the head is not the partner. */
CELLS_INLINE void cells_try_partners_item(const cells_partners_job *job, int64_t i)
{
    const cells_id_table *table = &job->table;
    const cells_id_node own = job->nodes[i];
    const int64_t first = cells_id_table_start(table, i), width = table->ids.components;
    const int64_t count = (cells_id_table_start(table, i + 1) - first) * width;
    job->found[i] = count == 0;
    if (count == 0)
        return;
    int32_t *indices = job->indices + first * width;
    if (job->shifts)
        memset(job->shifts + first * width, 0, (size_t)count * sizeof *job->shifts);
    if (!job->id_step) {
        memset(indices, -1, (size_t)count * sizeof *indices);
        return;
    }
    const cells_field row =
        cells_strided(cells_address(&table->ids, first, 0, 0), table->ids.type, 1, job->id_step);
    bool all_found = true;
    for (int64_t k = 0; k < count; k += CELLS_LOOKUPS_AT_ONCE) {
        int64_t ids[CELLS_LOOKUPS_AT_ONCE];
        int32_t heads[CELLS_LOOKUPS_AT_ONCE];
        for (int b = 0; b < CELLS_LOOKUPS_AT_ONCE; b++)
            ids[b] = k + b < count ? cells_integer_at(&row, k + b, 0) : -1;
        for (int b = 0; b < CELLS_LOOKUPS_AT_ONCE; b++)
            heads[b] = *cells_head_of(job, ids[b]);
        for (int b = 0; b < CELLS_LOOKUPS_AT_ONCE; b++) {
            const cells_id_node node = job->nodes[heads[b]];
            const bool found = cells_is_surely_partner(&own, &node, cells_tag_of(job, ids[b]));
            heads[b] |= (int32_t)found - 1;
            all_found &= found | (ids[b] < 0);
        }
        for (int b = 0; b < CELLS_LOOKUPS_AT_ONCE; b++)
            if (k + b < count)
                indices[k + b] = heads[b];
    }
    job->found[i] = all_found;
}

#endif
