/* The list handle: its options, its life, and what can be asked of it between builds. */
#include "src/list/list.h"
#include "src/list/stamp.h"

#include <cells/iterator.h>

#define MOST_TYPES 16384

static bool is_length(double value)
{
    return value >= 1e-100 && value <= 1e100;
}

/* Sets `options->cutoff` to the largest in the matrix. */
static cells_status read_type_cutoffs(cells_context *ctx, cells_list_options *options)
{
    const int types = options->type_count;
    const double *matrix = options->type_cutoffs;
    if (types < 1 || types > MOST_TYPES || !matrix || options->rule != CELLS_WITHIN_CUTOFF)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "cutoffs by type need a type_count from 1 to %d, type_cutoffs, and no radii",
                    MOST_TYPES);
    options->cutoff = 0;
    for (int a = 0; a < types; a++)
        for (int b = 0; b < types; b++) {
            const double cutoff = matrix[a * types + b], mirrored = matrix[b * types + a];
            if ((cutoff != 0 && !is_length(cutoff)) || cutoff != mirrored)
                return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                            "the cutoffs of types %d and %d are %g and %g; they must be equal, "
                            "finite and not negative",
                            a, b, cutoff, mirrored);
            options->cutoff = fmax(options->cutoff, cutoff);
        }
    return CELLS_OK;
}

static cells_status read_options(cells_context *ctx, const cells_list_options *given,
                                 cells_list_options *options)
{
    TRY(cells_read_sized(ctx, "cells_list_options", given, options, sizeof *options));
    TRY(cells_check_layout(ctx, options->layout));
    if ((unsigned)options->rule > CELLS_WITHIN_SUM_OF_RADII)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "%d is not a cells_rule", (int)options->rule);
    if (options->type_count || options->type_cutoffs)
        TRY(read_type_cutoffs(ctx, options));
    if (options->rule != CELLS_WITHIN_CUTOFF)
        options->cutoff = 0;
    else if (!is_length(options->cutoff))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "the cutoff is %g; it must be positive, from 1e-100 to 1e100", options->cutoff);
    if (options->skin != 0 && !is_length(options->skin))
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "the skin is %g; it must be finite and not negative",
                    options->skin);
    if (options->half && options->rule == CELLS_WITHIN_OWN_RADIUS)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT,
                    "CELLS_WITHIN_OWN_RADIUS is not symmetric, so its list cannot be half");
    if (options->half && options->ghost_rows)
        return FAIL(ctx, CELLS_ERROR_ARGUMENT, "only a full list can have ghost rows");
    options->queries |= options->layout == CELLS_ROWS_NONE;
    return CELLS_OK;
}

static cells_status furnish(cells_list *list)
{
    cells_context *ctx = list->ctx;
    const size_t types = (size_t)list->options.type_count;
    const size_t matrix_bytes = types * types * sizeof(double);
    list->mailbox.space = CELLS_SPACE_PINNED;
    TRY(cells_reserve(ctx, &list->mailbox, sizeof(cells_mailbox)));
    memset(list->mailbox.data, 0, sizeof(cells_mailbox));
    TRY(cells_reserve(ctx, &list->control, sizeof(cells_control) + matrix_bytes));
    if (types)
        TRY(cells_upload(ctx, cells_control_of(list)->type_cutoffs, list->options.type_cutoffs,
                         matrix_bytes));
    list->least_cutoff = list->options.cutoff;
    for (size_t k = 0; k < types * types; k++)
        list->least_cutoff = fmin(list->least_cutoff, list->options.type_cutoffs[k]);
    list->options.type_cutoffs = NULL;
    return CELLS_OK;
}

cells_status cells_list_create(cells_context *ctx, const cells_list_options *options,
                               cells_list **list)
{
    REQUIRE(ctx, list);
    *list = NULL;
    cells_list_options own;
    void *memory;
    TRY(read_options(ctx, options, &own));
    TRY(cells_host_allocate(ctx, sizeof **list, &memory));
    cells_list *made = memory;
    made->ctx = ctx;
    made->options = own;
    const cells_status status = furnish(made);
    if (status == CELLS_OK)
        *list = made;
    else
        cells_list_destroy(made);
    return status;
}

void cells_list_destroy(cells_list *list)
{
    if (!list)
        return;
    cells_buffer *buffers[] = {CELLS_LIST_BUFFERS(list), &list->mailbox};
    for (size_t b = 0; b < sizeof buffers / sizeof(cells_buffer *); b++)
        cells_release(list->ctx, buffers[b]);
    cells_host_free(list->ctx, list);
}

cells_status cells_check_built(const cells_list *list)
{
    if (!list->built)
        return FAIL(list->ctx, CELLS_ERROR_STALE, "the list is not built; call cells_list_build");
    if (list->stamp && !cells_stamp_find(list->ctx, list->stamp))
        return FAIL(list->ctx, CELLS_ERROR_STALE,
                    "the list is stale: its domain has made a new plan, so build it again");
    return CELLS_OK;
}

cells_status cells_list_view(const cells_list *list, const cells_rows **rows)
{
    REQUIRE(cells_context_of(list), rows);
    TRY(cells_check_built(list));
    if (!list->has_rows)
        return FAIL(list->ctx, CELLS_ERROR_STALE,
                    "the list has no rows: its layout is CELLS_ROWS_NONE, or a query has failed");
    *rows = &list->rows;
    return CELLS_OK;
}

cells_status cells_list_grid_with_layout(const cells_list *list, int layout,
                                         const cells_grid **grid)
{
    REQUIRE(cells_context_of(list), grid);
    if (layout != CELLS_GRID_LAYOUT)
        return FAIL(list->ctx, CELLS_ERROR_UNAVAILABLE,
                    "the program has the cells/iterator.h of a later release; link that release");
    if (!list->options.queries)
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "the iterator needs a list with the option `queries` or CELLS_ROWS_NONE");
    TRY(cells_check_built(list));
    *grid = &list->grid;
    return CELLS_OK;
}

cells_status cells_list_needs_rebuild(cells_list *list, const cells_particles *particles,
                                      bool *rebuild)
{
    REQUIRE(cells_context_of(list), rebuild);
    cells_particles now;
    TRY(cells_read_sized(list->ctx, "cells_particles", particles, &now, sizeof now));
    *rebuild = true;
    if (now.stamp)
        return FAIL(list->ctx, CELLS_ERROR_ARGUMENT,
                    "these particles are a domain's copy, which never moves; call "
                    "cells_domain_needs_rebuild on your own");
    if (!list->built || list->options.skin == 0 || list->stamp ||
        now.owned != list->problem.owned || now.ghosts != list->problem.ghosts)
        return CELLS_OK;
    cells_mailbox *mailbox = list->mailbox.data;
    mailbox->drifted = 0;
    TRY(cells_check_skin(list->ctx, &list->reference, &now, &mailbox->drifted));
    TRY(cells_synchronize(list->ctx));
    *rebuild = mailbox->drifted || mailbox->report.has_failed;
    return CELLS_OK;
}
