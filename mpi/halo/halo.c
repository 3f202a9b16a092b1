#include "mpi/halo/halo.h"
#include "src/args/check.h"

#define BUFFERS(h)                                                                     \
    &(h)->peers.list, &(h)->slot_sources, &(h)->sources, &(h)->slots, &(h)->positions, \
        &(h)->radii, &(h)->images, &(h)->planned_radii, &(h)->receivers, &(h)->near,   \
        &(h)->split_order

void cells_halo_init(cells_partition *partition, cells_messages *messages, cells_halo *halo)
{
    *halo =
        (cells_halo){partition->comm, partition, messages, .peers.list.space = CELLS_SPACE_HOST};
    halo->stamp.deferred = &partition->comm->deferred;
}

void cells_halo_free(cells_halo *halo)
{
    cells_finish_messages(halo->messages, &halo->peers);
    cells_stamp_retire(halo->comm->ctx, &halo->stamp);
    RELEASE_BUFFERS(halo->comm->ctx, BUFFERS(halo));
}

size_t cells_halo_bytes(const cells_halo *halo)
{
    return BYTES_OF_BUFFERS(BUFFERS(halo));
}

cells_status cells_check_planned(const cells_halo *halo)
{
    if (halo->stamp.value)
        return CELLS_OK;
    return FAIL(halo->comm->ctx, CELLS_ERROR_STALE,
                "there is no halo plan: call cells_halo_plan, and again after each migration");
}

cells_status cells_describe_halo(const cells_halo *halo, cells_particles *particles)
{
    cells_context *ctx = halo->comm->ctx;
    cells_particles own;
    TRY(cells_read_sized(ctx, "cells_particles", particles, &own, sizeof own));
    TRY(cells_check_planned(halo));
    if (particles->size < offsetof(cells_particles, stamp) + sizeof particles->stamp)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "cells_particles.size is %zu; set it to sizeof(cells_particles)",
                    particles->size);
    const cells_particles *planned = &halo->particles;
    particles->owned = planned->owned;
    particles->ghosts = planned->ghosts;
    particles->box = planned->box;
    particles->positions = planned->positions;
    particles->radii = planned->radii;
    particles->images = planned->images;
    particles->stamp = halo->stamp.value;
    return CELLS_OK;
}
