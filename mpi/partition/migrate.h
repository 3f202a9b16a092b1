/* Migration sends each particle to the rank that owns it. The caller's arrays change only in its
 * last step, which needs no more memory and no messages, and begins once all ranks have agreed that
 * everything has arrived. */
#ifndef CELLS_MPI_PARTITION_MIGRATE_H
#define CELLS_MPI_PARTITION_MIGRATE_H

#include "mpi/comm/messages.h"
#include "mpi/partition/cuts.h"
#include "src/index/index.h"

typedef struct cells_migration {
    cells_comm *comm;
    cells_partition *partition;
    cells_messages *messages;

    bool planned;
    cells_peers peers;
    int64_t before, staying;
    cells_buffer routes; /* It lists those that stay, then those for each peer, unless all stay. */
    cells_buffer merged; /* It holds one field of the particles that this rank will have. */

    double cell_size; /* The cell order uses it; 0 asks for no such order. */
    cells_index index;
    cells_cached_bounds cached_bounds;

    int64_t migrated; /* This counts the particles sent so far. */
} cells_migration;

void cells_migration_init(cells_partition *partition, cells_messages *messages, cells_migration *m);
void cells_migration_free(cells_migration *m);
size_t cells_migration_bytes(const cells_migration *m);

/* Returns the count that this rank has after the planned migration. */
static inline int64_t cells_count_after(const cells_migration *m)
{
    return m->staying + m->peers.received;
}

/* Does the work of cells_migrate_plan. `status` is the outcome of checking its arguments. */
cells_status cells_plan_migration(cells_migration *m, cells_status status,
                                  const cells_particles *particles, const int32_t *destinations);

typedef struct cells_migrants {
    const cells_field *fields;
    int field_count;
    cells_ragged *const *ragged;
    int ragged_count;
} cells_migrants;

/* The first half of cells_migrate_ragged sends the ragged fields to their spare stores. Then it
 * packs the other fields, and agrees. */
cells_status cells_pack_migrants(cells_migration *m, const cells_migrants *migrants);

/* Tells whether these migrants will be put into cell order. */
bool cells_migration_orders(const cells_migration *m, const cells_migrants *migrants);

/* The second half, given the `status` of sending the records, finds the cell order, agrees, and
 * writes the fields. The plan is used up if it got so far as to write. */
cells_status cells_unpack_migrants(cells_migration *m, cells_status status,
                                   const cells_migrants *migrants);

#endif
