#include "src/index/type_radii.h"

#include <stdlib.h>

/* A table searches every particle as far as the largest cutoff. A tree costs more for each
 * candidate, and is faster once some type reaches less than this share of that. */
#define WIDE_RATIO 0.55

typedef struct ranked_type {
    double own_cutoff; /* It is infinite if the type does not pair with itself. */
    int32_t type;
} ranked_type;

static int compare_types(const void *left, const void *right)
{
    const ranked_type *a = left, *b = right;
    if (a->own_cutoff != b->own_cutoff)
        return a->own_cutoff < b->own_cutoff ? -1 : 1;
    return a->type - b->type;
}

/* Small particles are usually the many, so the types choose from the smallest up. Each takes the
 * least radius that reaches those before it. Two types that do not pair with themselves share their
 * cutoff evenly. */
static void find_radii(const cells_list_options *options, ranked_type *ranked, double *radii)
{
    const int32_t count = options->type_count;
    for (int32_t a = 0; a < count; a++) {
        const double own = options->type_cutoffs[a * count + a];
        ranked[a] = (ranked_type){own > 0 ? own : INFINITY, a};
    }
    qsort(ranked, (size_t)count, sizeof *ranked, compare_types);
    for (int32_t k = 0; k < count; k++) {
        const double *cutoffs = options->type_cutoffs + (size_t)ranked[k].type * (size_t)count;
        double radius = 0;
        for (int32_t other = 0; other < count; other++) {
            /* The factor outweighs the rounding of the difference. */
            const double cutoff = cutoffs[ranked[other].type] * (1 + 0x1p-40);
            if (other < k)
                radius = fmax(radius, cutoff - radii[ranked[other].type]);
            else if (other == k || isinf(ranked[k].own_cutoff))
                radius = fmax(radius, cutoff / 2);
        }
        radii[ranked[k].type] = radius;
    }
}

static cells_status keep_if_wide(cells_context *ctx, const cells_list_options *options,
                                 double largest_cutoff, const double *host, cells_buffer *memory,
                                 cells_type_radii *radii)
{
    cells_type_radii found = {.smallest = INFINITY};
    bool wide = false;
    for (int32_t a = 0; a < options->type_count; a++) {
        wide |= 2 * host[a] + options->skin < WIDE_RATIO * (largest_cutoff + options->skin);
        found.smallest = host[a] > 0 ? fmin(found.smallest, host[a]) : found.smallest;
        found.largest = fmax(found.largest, host[a]);
    }
    if (!wide)
        return CELLS_OK;
    const size_t bytes = (size_t)options->type_count * sizeof *host;
    TRY(cells_reserve(ctx, memory, bytes));
    found.of_types = memory->data;
    *radii = found;
    return cells_upload(ctx, memory->data, host, bytes);
}

cells_status cells_choose_type_radii(cells_context *ctx, const cells_list_options *options,
                                     double largest_cutoff, cells_buffer *memory,
                                     cells_type_radii *radii)
{
    const size_t count = (size_t)options->type_count;
    void *host;
    TRY(cells_host_allocate(ctx, count * (sizeof(double) + sizeof(ranked_type)), &host));
    find_radii(options, (ranked_type *)((double *)host + count), host);
    const cells_status status = keep_if_wide(ctx, options, largest_cutoff, host, memory, radii);
    cells_host_free(ctx, host);
    return status;
}
