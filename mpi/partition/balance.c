/* The tree keeps its shape, and its cuts move level by level. All the cuts of a level are
 * found at once, each in its own channel of a histogram whose window closes in on it. */
#include "mpi/partition/balance.h"
#include "mpi/partition/bounds.h"
#include "src/args/field.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BINS = 256,
    FEWEST_BINS = 16,
    BINS_IN_ALL = 1 << 16, /* These make a reduction of 512 KiB, unless a channel gets too few. */
    WINDOW_BITS = 56       /* A window narrows by at most this many powers of two. */
};

/* A cut is close enough when it misplaces this share of the load on its lighter side. */
#define CLOSE_ENOUGH 1e-4

/* A search places one cut. */
typedef struct search {
    cells_region region;
    cells_cut found, best; /* These are the best along the present axis, and along any. */
    double found_error, best_error;
    double target;  /* This is the load of the lighter side. */
    bool narrowing; /* The window is still narrowing. */
    bool done;      /* No other axis needs to be tried. */
} search;

typedef struct balancer {
    cells_partition *partition;
    cells_global_bounds bounds;
    cells_bin_loads_job job;
    double heaviest; /* This is the load of the heaviest particle. */

    /* These arrays are in the host scratch. */
    cells_cut *cuts;
    search *searches, *next;
    cells_window *windows;
    int32_t *channels;
    int count; /* This level has so many searches. */
} balancer;

static const char call[] = "cells_balance";

static cells_status allocate(balancer *b)
{
    const size_t ranks = (size_t)b->partition->comm->ranks, width = ranks / 2 + 1;
    TRY(cells_reserve(b->partition->comm->ctx, &b->partition->comm->scratch.host,
                      ranks * (sizeof *b->cuts + sizeof *b->channels) +
                          width * (2 * sizeof *b->searches + sizeof *b->windows)));
    b->cuts = b->partition->comm->scratch.host.data;
    b->searches = (search *)(b->cuts + ranks);
    b->next = b->searches + width;
    b->windows = (cells_window *)(b->next + width);
    b->channels = (int32_t *)(b->windows + width);
    memcpy(b->cuts, b->partition->cuts.data, (ranks - 1) * sizeof *b->cuts);
    return CELLS_OK;
}

/* Leaves this rank's share of a histogram of `keys` bins in the pinned scratch. */
static cells_status count_loads(balancer *b, bool windowed, int64_t keys)
{
    cells_partition *partition = b->partition;
    cells_context *ctx = partition->comm->ctx;
    cells_bin_loads_job *job = &b->job;
    if (keys > CELLS_MAX_BINS)
        return FAIL(ctx, CELLS_ERROR_LIMIT, "%d ranks are too many to balance",
                    partition->comm->ranks);
    TRY(cells_upload_tree(partition, b->cuts, &job->tree));

    const size_t window_bytes = (size_t)(b->count + 1) * sizeof *b->windows;
    const size_t channel_bytes = (size_t)partition->comm->ranks * sizeof *b->channels;
    const size_t count = (size_t)job->count, weighed = b->bounds.weights ? count : 0;
    TRY(cells_reserve(ctx, &ctx->workspace,
                      window_bytes + weighed * sizeof *job->loads + channel_bytes +
                          count * sizeof *job->keys));
    cells_window *windows = ctx->workspace.data;
    int64_t *weights = (int64_t *)(windows + b->count + 1);
    int32_t *channels = (int32_t *)(weights + weighed);
    job->keys = (uint32_t *)(channels + partition->comm->ranks);
    job->loads = weighed ? weights : NULL;
    job->windows = windowed ? windows : NULL;
    job->channels = windowed ? channels : NULL;
    if (windowed) {
        TRY(cells_upload(ctx, windows, b->windows, window_bytes));
        TRY(cells_upload(ctx, channels, b->channels, channel_bytes));
    }
    TRY(ctx->backend->bin_loads(ctx, job));

    int32_t bins = 1;
    while (bins < keys)
        bins *= 2;
    TRY(cells_clear_results(&partition->comm->scratch, bins));
    const cells_histogram_channels_job histogram = {
        .samples = cells_packed(job->keys, CELLS_U32, 1),
        .weights = weighed ? cells_packed(weights, CELLS_I64, 1) : (cells_field){0},
        .count = job->count,
        .channels = {{.bin_count = bins}},
        .channel_count = 1,
        .bins = partition->comm->scratch.device.data,
        .scratch = &ctx->scratch};
    TRY(ctx->backend->histogram_channels(ctx, &histogram));
    return cells_fetch_results(&partition->comm->scratch, keys);
}

static cells_status sum_loads(balancer *b, bool windowed, int64_t keys, uint64_t **loads)
{
    TRY(cells_comm_agree(b->partition->comm, call, count_loads(b, windowed, keys), NULL));
    *loads = b->partition->comm->scratch.pinned.data;
    return cells_sum_over_ranks(b->partition->comm, *loads, keys);
}

static cells_status measure(balancer *b, double *imbalance)
{
    const int ranks = b->partition->comm->ranks;
    uint64_t *loads, total = 0, most = 0;
    b->job.depth = INT32_MAX;
    b->job.bins = 1;
    TRY(sum_loads(b, false, ranks, &loads));
    for (int r = 0; r < ranks; r++) {
        total += loads[r];
        most = loads[r] > most ? loads[r] : most;
    }
    *imbalance = total ? fmax((double)most * ranks / (double)total - 1, 0) : 0;
    return CELLS_OK;
}

/* Takes the best edge of a channel's histogram, and narrows the window to the bin that holds the
 * ideal cut. */
static void narrow(const balancer *b, search *s, cells_window *window, const uint64_t *loads)
{
    const int32_t bins = b->job.bins, lower = s->found.lower_ranks, ranks = s->region.ranks;
    uint64_t total = 0, below = 0;
    for (int32_t bin = 0; bin < bins; bin++)
        total += loads[bin];
    const double ideal = (double)total * lower / ranks;
    s->target = fmin(ideal, (double)total - ideal);
    int32_t holder = 0;
    for (int32_t bin = 1; bin < bins; bin++) {
        below += loads[bin - 1];
        holder = (double)below <= ideal ? bin : holder;
        if (fabs((double)below - ideal) < s->found_error) {
            s->found_error = fabs((double)below - ideal);
            s->found.position = cells_bin_edge(window, bins, bin);
        }
    }
    s->narrowing = holder > 0 && holder < bins - 1 && (double)loads[holder] > b->heaviest &&
                   s->found_error > CLOSE_ENOUGH * s->target;
    if (s->narrowing)
        *window = (cells_window){cells_bin_edge(window, bins, holder),
                                 cells_bin_edge(window, bins, holder + 1), window->axis};
}

/* Searches along the axis that comes `turn` places after each unfinished cut's own. */
static cells_status search_along(balancer *b, int turn)
{
    bool narrowing = false;
    for (int k = 0; k < b->count; k++) {
        search *s = &b->searches[k];
        const cells_region span = cells_bounded(b->partition, s->region);
        s->found = b->cuts[s->region.cut];
        const int32_t axis = s->found.axis = (s->found.axis + turn) % 3;
        b->windows[k] = (cells_window){span.low[axis], span.high[axis], axis};
        s->found_error = HUGE_VAL;
        s->narrowing = !s->done;
        narrowing |= s->narrowing;
    }
    const int32_t bins = b->job.bins;
    for (int round = 0; narrowing && round * log2(bins - 2) < WINDOW_BITS; round++) {
        uint64_t *loads;
        TRY(sum_loads(b, true, (int64_t)(b->count + 1) * bins, &loads));
        narrowing = false;
        for (int k = 0; k < b->count; k++)
            if (b->searches[k].narrowing) {
                narrow(b, &b->searches[k], &b->windows[k], loads + (int64_t)k * bins);
                narrowing |= b->searches[k].narrowing;
            }
    }
    return CELLS_OK;
}

/* A cut turns to another axis, which moves many particles, only where particles that share a
 * coordinate keep it from using less than its level's share of the tolerance. */
static cells_status place_level(balancer *b, int depth)
{
    const int ranks = b->partition->comm->ranks;
    for (int r = 0; r < ranks; r++)
        b->channels[r] = b->count; /* Ranks that have no more cuts share a spare channel. */
    b->windows[b->count] = (cells_window){0};
    for (int k = 0; k < b->count; k++)
        b->channels[b->searches[k].region.first] = k;
    b->job.depth = depth;
    b->job.bins = MOST_BINS;
    while (b->job.bins > FEWEST_BINS && (int64_t)b->count * b->job.bins > BINS_IN_ALL)
        b->job.bins /= 2;

    const double allowed = fmax(b->bounds.tolerance / log2(2.0 * ranks), CLOSE_ENOUGH);
    for (int turn = 0; turn < 3; turn++) {
        TRY(search_along(b, turn));
        for (search *s = b->searches; s < b->searches + b->count; s++) {
            if (s->found_error < s->best_error / 2) {
                s->best = s->found;
                s->best_error = s->found_error;
            }
            s->done = s->best_error <= fmax(allowed * s->target, b->heaviest);
        }
    }
    for (int k = 0; k < b->count; k++)
        b->cuts[b->searches[k].region.cut] = b->searches[k].best;
    return CELLS_OK;
}

static cells_status place_all(balancer *b)
{
    b->searches[0] = (search){.region = cells_whole_region(b->partition), .best_error = HUGE_VAL};
    b->count = 1;
    for (int depth = 0; b->count > 0; depth++) {
        TRY(place_level(b, depth));
        int count = 0;
        for (int k = 0; k < 2 * b->count; k++) {
            const cells_region side = cells_side_of(&b->searches[k / 2].region, b->cuts, k % 2);
            if (side.ranks > 1)
                b->next[count++] = (search){.region = side, .best_error = HUGE_VAL};
        }
        memcpy(b->searches, b->next, (size_t)count * sizeof *b->next);
        b->count = count;
    }
    return CELLS_OK;
}

static cells_status balance(balancer *b, const cells_particles *particles, cells_imbalance *result)
{
    cells_partition *partition = b->partition;
    const cells_global_bounds *bounds = &b->bounds;
    const cells_status status =
        bounds->tolerance >= 0 ? CELLS_OK
                               : FAIL(partition->comm->ctx, CELLS_ERROR_ARGUMENT,
                                      "the tolerance is %g; give 0 or more", bounds->tolerance);
    TRY(cells_find_global_bounds(partition, call, status, particles, &b->bounds));
    if (partition->comm->ranks == 1 || (bounds->weights && bounds->largest == 0))
        return CELLS_OK;
    TRY(cells_comm_agree(partition->comm, call, allocate(b), NULL));

    b->job.positions = bounds->particles.positions;
    b->job.count = bounds->particles.owned;
    b->heaviest = 1;
    if (bounds->weights) {
        b->job.weights = *bounds->weights;
        b->job.largest_weight = bounds->largest;
        b->heaviest = b->job.units = floor(0x1p62 / (bounds->most_owned * partition->comm->ranks));
    }
    TRY(measure(b, &result->before));
    result->after = result->before;
    if (result->before <= bounds->tolerance)
        return CELLS_OK;

    double after;
    TRY(place_all(b));
    TRY(measure(b, &after));
    if (after < result->before) {
        result->after = after;
        memcpy(partition->cuts.data, b->cuts,
               (size_t)(partition->comm->ranks - 1) * sizeof *b->cuts);
        if (partition->cuts_state == CELLS_CUTS_PROVISIONAL)
            partition->cuts_state = CELLS_CUTS_PLACED;
    }
    return CELLS_OK;
}

cells_status cells_balance_cuts(cells_partition *partition, const cells_particles *particles,
                                const cells_field *weights, double tolerance,
                                cells_imbalance *result)
{
    balancer b = {partition,
                  .bounds = {.weighs = true, .weights = weights, .tolerance = tolerance}};
    return balance(&b, particles, result);
}
