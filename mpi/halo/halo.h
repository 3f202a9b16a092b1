/* A halo is the plan of which images of which particles each rank holds as ghosts. */
#ifndef CELLS_MPI_HALO_HALO_H
#define CELLS_MPI_HALO_HALO_H

#include "mpi/comm/messages.h"
#include "mpi/partition/cuts.h"
#include "src/halo/stamp.h"

typedef struct cells_halo {
    cells_comm *comm;
    cells_partition *partition;
    cells_messages *messages;

    cells_stamp stamp; /* Its value is 0 without a plan. */
    cells_peers peers;
    int64_t owned, local; /* The ghosts are the `local` ones, then the `peers.received`. */

    /* The ghosts that a rank gives out lie in slots: first its own, then those for each peer. */
    cells_buffer slot_sources;   /* This holds the particle of each slot. */
    cells_buffer sources, slots; /* These list the same ghosts in the order of their particles. */

    cells_particles particles; /* Lists are built on this copy, in the next three buffers. */
    cells_buffer positions, radii, images;
    cells_lattice lattice;
    bool needs_shifts; /* An owned particle stands for another image than its position. */

    cells_buffer planned_radii, receivers, near; /* cells_find_ghosts_job explains these. */
    cells_buffer split_order;

    /* In the present exchange, this field gets the shifts times `box_rate`, unless it is -1. */
    int velocities;
    cells_box box_rate;
    cells_saved_error begin_error; /* The second half of an exchange reports the first's. */
} cells_halo;

/* ---- halo.c ---- */

void cells_halo_init(cells_partition *partition, cells_messages *messages, cells_halo *halo);
void cells_halo_free(cells_halo *halo);
size_t cells_halo_bytes(const cells_halo *halo);

/* Fails without a plan. */
cells_status cells_check_planned(const cells_halo *halo);

/* Does the work of cells_domain_particles. */
cells_status cells_describe_halo(const cells_halo *halo, cells_particles *particles);

/* ---- plan.c ---- */

/* Does the work of cells_halo_plan. `status` is the outcome of checking its arguments. */
cells_status cells_plan_halo(cells_halo *halo, cells_status status,
                             const cells_particles *particles);

/* ---- exchange.c ---- */

typedef enum cells_direction {
    CELLS_FORWARD,
    CELLS_REVERSE
} cells_direction;

typedef struct cells_exchange {
    cells_direction direction;
    const cells_field *fields;
    int field_count;
    bool sheared; /* Only a sheared exchange uses the next two. */
    int velocities;
    const cells_shear *shear;
} cells_exchange;

cells_status cells_begin_exchange(cells_halo *halo, const cells_exchange *exchange);
cells_status cells_end_exchange(cells_halo *halo, cells_direction direction);

/* Tells whether the last exchange failed because a peer did, and for no cause on this rank. */
bool cells_only_a_peer_failed(const cells_halo *halo);

/* Does the work of cells_halo_forward_ragged. `status` is the outcome of checking its arguments. */
cells_status cells_forward_ragged(cells_halo *halo, cells_status status, cells_ragged *ragged);

/* ---- split.c ---- */

/* Does the work of cells_halo_split. */
cells_status cells_split_rows(cells_halo *halo, const cells_rows *rows, const int32_t **order,
                              int64_t *interior);

/* ---- check.c ---- */

/* Tells all ranks whether the halo has expired, or `with_lists` whether it or a list on it has.
 * Makes the particles' box the partition's. It is collective. */
cells_status cells_check_expiry(cells_halo *halo, const char *call,
                                const cells_particles *particles, bool with_lists, bool *expired);

#endif
