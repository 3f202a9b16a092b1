/* A domain's life, and what it tells of itself. */
#include "mpi/domain.h"
#include "kernels/common/atomic.h"
#include "kernels/common/owners.h"
#include "src/geometry/box.h"

#include <string.h>

static cells_status check_length(cells_context *ctx, const char *name, double value)
{
    if (value >= 0 && value < CELLS_LARGEST_LENGTH)
        return CELLS_OK;
    return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the %s is %g; it must be finite and not negative", name,
                value);
}

static cells_status read_options(cells_context *ctx, const cells_domain_options *given,
                                 cells_domain_options *options)
{
    TRY(cells_read_sized(ctx, "cells_domain_options", given, options, sizeof *options));
    TRY(check_length(ctx, "cutoff", options->cutoff));
    TRY(check_length(ctx, "skin", options->skin));
    TRY(check_length(ctx, "radius margin", options->radius_margin));
    if ((unsigned)options->rule > CELLS_WITHIN_SUM_OF_RADII)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_rule", (int)options->rule);
    if ((unsigned)options->transport > CELLS_TRANSPORT_DIRECT)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_transport",
                    (int)options->transport);
    if (options->half && options->rule == CELLS_WITHIN_OWN_RADIUS)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "CELLS_WITHIN_OWN_RADIUS is not symmetric, so it has no half halo");
    return CELLS_OK;
}

/* The one list of a domain's buffers. */
typedef struct buffer_list {
    struct {
        cells_buffer *buffer;
        cells_space space;
    } of[27];
} buffer_list;

static buffer_list buffers_of(cells_domain *d)
{
    cells_halo *h = &d->halo;
    cells_messages *m = &d->messages;
    const cells_space backend = CELLS_SPACE_BACKEND, host = CELLS_SPACE_HOST,
                      pinned = CELLS_SPACE_PINNED;
    return (buffer_list){{{&d->cuts, host},
                          {&d->tree, backend},
                          {&d->words, backend},
                          {&d->pinned, pinned},
                          {&d->notes, host},
                          {&d->migration.peers.list, host},
                          {&d->migration.routes, backend},
                          {&d->migration.stage, backend},
                          {&h->peers.list, host},
                          {&h->slot_sources, backend},
                          {&h->sources, backend},
                          {&h->slots, backend},
                          {&h->positions, backend},
                          {&h->radii, backend},
                          {&h->images, backend},
                          {&h->planned_radii, backend},
                          {&h->receivers, backend},
                          {&h->near, backend},
                          {&h->split, backend},
                          {&m->columns, host},
                          {&m->requests, host},
                          {&m->statuses, host},
                          {&m->sides[0].records, backend},
                          {&m->sides[0].staged, pinned},
                          {&m->sides[1].records, backend},
                          {&m->sides[1].staged, pinned}}};
}

static void release_buffers(cells_domain *domain)
{
    const buffer_list list = buffers_of(domain);
    for (int k = 0; list.of[k].buffer; k++)
        cells_release(domain->ctx, list.of[k].buffer);
}

static cells_status fill_in(cells_domain *domain, const cells_domain_options *options,
                            cells_ballot *ballot)
{
    cells_context *ctx = domain->ctx;
    const buffer_list list = buffers_of(domain);
    for (int k = 0; list.of[k].buffer; k++)
        list.of[k].buffer->space = list.of[k].space;
    TRY(read_options(ctx, options, &domain->options));
    const cells_domain_options *o = &domain->options;
    const double shared[] = {o->cutoff, o->skin, o->radius_margin, o->rule, o->half};
    cells_hash_reals(&ballot->hashes[CELLS_SAME_OPTIONS], shared, sizeof shared / sizeof *shared);

    TRY(cells_open_messages(domain));
    return cells_reserve(ctx, &domain->cuts, (size_t)domain->ranks * sizeof(cells_cut));
}

cells_status cells_domain_create(cells_context *ctx, MPI_Comm comm,
                                 const cells_domain_options *options, cells_domain **domain)
{
    if (domain)
        *domain = NULL;
    const cells_status given =
        !ctx || domain ? CELLS_OK : FAIL(ctx, CELLS_ERROR_ARGUMENT, "%s needs domain", __func__);
    TRY(cells_agree(ctx, comm, given));
    REQUIRE(ctx, domain);

    /* Built on the stack, so that a rank with no memory can still agree. */
    cells_domain made = {.ctx = ctx};
    TRY_MPI(ctx, MPI_Comm_dup(comm, &made.comm));
    MPI_Comm_set_errhandler(made.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(made.comm, &made.rank);
    MPI_Comm_size(made.comm, &made.ranks);
    cells_ballot ballot = {{0}, {0}};
    void *memory = NULL;
    cells_status status = fill_in(&made, options, &ballot);
    if (status == CELLS_OK)
        status = cells_host_allocate(ctx, sizeof made, &memory);
    status = cells_concur(&made, __func__, status, &ballot);
    if (status == CELLS_OK && memory) {
        *domain = memcpy(memory, &made, sizeof made);
        return CELLS_OK;
    }
    cells_host_free(ctx, memory);
    release_buffers(&made);
    MPI_Comm_free(&made.comm);
    return status;
}

void cells_domain_destroy(cells_domain *domain)
{
    if (!domain)
        return;
    cells_finish_messages(domain, &domain->halo.peers);
    cells_stamp_retire(domain->ctx, &domain->halo.stamp);
    cells_list_destroy(domain->migration.order);
    release_buffers(domain);
    MPI_Comm_free(&domain->comm);
    cells_host_free(domain->ctx, domain);
}

cells_status cells_domain_set_box(cells_domain *domain, const cells_box *box)
{
    REQUIRE(domain ? domain->ctx : NULL, box);
    cells_lattice lattice;
    TRY(cells_defer(domain, cells_lattice_of(domain->ctx, box, 3, &lattice)));
    domain->box = *box;
    domain->lattice = lattice;
    return CELLS_OK;
}

cells_status cells_domain_get_stats(const cells_domain *domain, cells_domain_stats *stats)
{
    if (!domain)
        return CELLS_ERROR_ARGUMENT;
    const cells_halo *halo = &domain->halo;
    cells_domain_stats own = domain->stats;
    own.rank = domain->rank;
    own.ranks = domain->ranks;
    own.transport = domain->messages.staged ? CELLS_TRANSPORT_STAGED : CELLS_TRANSPORT_DIRECT;
    if (halo->stamp.value) {
        own.peers = halo->peers.count;
        own.owned = halo->owned;
        own.ghosts = halo->particles.ghosts;
        own.local_ghosts = halo->local;
    }
    own.memory = sizeof *domain;
    const buffer_list list = buffers_of((cells_domain *)domain);
    for (int k = 0; list.of[k].buffer; k++)
        own.memory += list.of[k].buffer->bytes;
    return cells_write_sized(domain->ctx, "cells_domain_stats", stats, &own, sizeof own);
}

cells_status cells_check_idle(const cells_domain *domain)
{
    if (domain->halo.under_way == CELLS_IDLE)
        return CELLS_OK;
    return FAIL(domain->ctx, CELLS_ERROR_STALE,
                "a halo exchange is under way: call cells_halo_%s_end first",
                domain->halo.under_way == CELLS_FORWARD ? "forward" : "reverse");
}

cells_status cells_check_halo(const cells_domain *domain)
{
    if (domain->halo.stamp.value)
        return CELLS_OK;
    return FAIL(domain->ctx, CELLS_ERROR_STALE,
                "there is no halo plan: call cells_halo_plan, and again after each migration");
}

cells_status cells_clear_words(cells_domain *domain, int64_t count)
{
    const size_t bytes = (size_t)count * sizeof(uint64_t);
    TRY(cells_reserve(domain->ctx, &domain->words, bytes));
    TRY(cells_reserve(domain->ctx, &domain->pinned, bytes));
    return cells_fill(domain->ctx, domain->words.data, 0, bytes);
}

cells_status cells_fetch_words(cells_domain *domain, int64_t count)
{
    return cells_download(domain->ctx, domain->pinned.data, domain->words.data,
                          (size_t)count * sizeof(uint64_t));
}

cells_status cells_fetch_maxima(cells_domain *domain, int count, double *maxima)
{
    TRY(cells_fetch_words(domain, count));
    const uint64_t *words = domain->pinned.data;
    for (int k = 0; k < count; k++)
        maxima[k] = words[k] ? cells_ordered_value(words[k]) : -HUGE_VAL;
    return CELLS_OK;
}
