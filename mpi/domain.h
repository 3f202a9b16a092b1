/* The state of a domain, which the files of this folder share. */
#ifndef CELLS_MPI_DOMAIN_H
#define CELLS_MPI_DOMAIN_H

#include "core/timer.h"
#include "mpi/agree.h"
#include "mpi/messages.h"
#include "src/args/check.h"
#include "src/list/stamp.h"

typedef enum cells_cuts_state {
    CELLS_CUTS_MISSING,
    CELLS_CUTS_PROVISIONAL, /* there was no volume to cut yet */
    CELLS_CUTS_PLACED,
    CELLS_CUTS_GIVEN
} cells_cuts_state;

typedef struct cells_migration {
    bool planned;
    cells_peers peers;
    int64_t before, staying;
    cells_buffer routes; /* the particles that stay, then those for each peer; unused if all stay */
    cells_buffer stage;  /* one field of the particles that this rank will have */

    double cell_size;  /* for the cell order; 0 for none */
    cells_list *order; /* gives that order; made for `order_size` */
    double order_size;
} cells_migration;

typedef enum cells_direction {
    CELLS_IDLE,
    CELLS_FORWARD,
    CELLS_REVERSE
} cells_direction;

/* The ghosts that a rank gives out lie in slots: first its own, then those for each peer. */
typedef struct cells_halo {
    cells_stamp stamp; /* its value is 0 without a plan */
    cells_peers peers;
    int64_t owned, local; /* the ghosts are the local ones and `peers.received` */
    cells_buffer slot_sources;
    cells_buffer sources, slots; /* the same ghosts in the order of their particles */

    cells_particles particles; /* the copy that lists are built on, in the next three buffers */
    cells_buffer positions, radii, images;
    cells_lattice lattice;
    cells_buffer planned_radii, receivers, near, split;

    /* The bytes for each ghost that the message buffers hold on this rank, and the range of that
     * over all ranks when they last agreed. */
    size_t room, least_room, greatest_room;

    cells_direction under_way;
    cells_status outcome; /* of its first half */
    char outcome_message[CELLS_MESSAGE_BYTES];
} cells_halo;

struct cells_domain {
    cells_context *ctx;
    MPI_Comm comm;
    int rank, ranks;
    cells_domain_options options;

    cells_box box;         /* the latest, as the caller gave it */
    cells_lattice lattice; /* of that box */
    bool surveyed;
    double low[3], high[3]; /* 0 to 1, or along an open axis the span of the last survey */

    cells_cuts_state cuts_state;
    bool cut_periodic[3]; /* the axes that were periodic when the cuts were placed */
    cells_buffer cuts;    /* host */
    cells_buffer tree;    /* the same for the back end, if `tree_current` */
    bool tree_current;

    cells_migration migration;
    cells_halo halo;
    cells_messages messages;

    cells_buffer words, pinned; /* a kernel's few results, and where the host reads them */
    cells_buffer notes;         /* host: for the length of one call */

    cells_status deferred;
    char deferred_message[CELLS_MESSAGE_BYTES];
    cells_domain_stats stats;
};

/* Fails unless MPI is running and `comm` is an intracommunicator. */
cells_status cells_check_communicator(cells_context *ctx, MPI_Comm comm);

/* Fails if an argument is NULL. Unlike REQUIRE, this leaves the caller to go on and agree. */
#define GIVEN(domain, argument) \
    ((argument) ? CELLS_OK      \
                : FAIL((domain)->ctx, CELLS_ERROR_ARGUMENT, "%s needs %s", __func__, #argument))

/* Fails while a halo exchange is under way. */
cells_status cells_check_idle(const cells_domain *domain);

/* Fails without a halo plan. */
cells_status cells_check_halo(const cells_domain *domain);

/* Zeroes `count` words for a kernel's results, at `domain->words`. */
cells_status cells_clear_words(cells_domain *domain, int64_t count);

/* Waits for those words, and copies them to `domain->pinned`. */
cells_status cells_fetch_words(cells_domain *domain, int64_t count);

/* Fetches words that hold maxima. One that nothing has raised is -infinity. */
cells_status cells_fetch_maxima(cells_domain *domain, int count, double *maxima);

/* Begins a phase, and returns the time. */
static inline double cells_begin_timed(cells_domain *domain, const char *phase)
{
    cells_begin_phase(domain->ctx, phase);
    return MPI_Wtime();
}

/* Ends that phase, and adds the time since its `start` to `*seconds`. Returns `status`. */
static inline cells_status cells_end_timed(cells_domain *domain, double *seconds, double start,
                                           cells_status status)
{
    *seconds += MPI_Wtime() - start;
    return cells_end_phase(domain->ctx, status);
}

#endif
