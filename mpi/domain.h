/* A domain holds the parts of the folders here together. No part knows of the domain. */
#ifndef CELLS_MPI_DOMAIN_H
#define CELLS_MPI_DOMAIN_H

#include "mpi/halo/halo.h"
#include "mpi/partition/migrate.h"

struct cells_domain {
    cells_domain_options options;
    cells_comm comm;
    cells_messages messages;
    cells_partition partition;
    cells_migration migration;
    cells_halo halo;
    cells_domain_stats times; /* Only the seconds are kept here. */
};

static inline cells_context *cells_domain_context(const cells_domain *domain)
{
    return domain ? domain->comm.ctx : NULL;
}

/* Fails if an argument is NULL. Unlike REQUIRE, this leaves the caller to go on and agree. */
#define GIVEN(ctx, argument) \
    ((argument) ? CELLS_OK : FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s needs %s", __func__, #argument))

#endif
