/* Brute force finds the pairs among all images of the whole system, and within one rank's halo. */
#include "tests/mpi/world.h"

#include <math.h>
#include <stdlib.h>

double list_reach(const world *w, double own, double other)
{
    const double by_rule[] = {w->options.cutoff, own, fmax(own, other), own + other};
    return by_rule[w->options.rule] + w->options.skin;
}

/* With radii, a halo reaches at least as far as its cutoff. */
static double reach_of(const world *w, const particle *a, const particle *b)
{
    return fmax(w->options.cutoff + w->options.skin, list_reach(w, a->radius, b->radius));
}

static bool is_itself(const particle *a, const particle *b, const int32_t shift[3])
{
    return a == b && !(shift[0] | shift[1] | shift[2]);
}

static bool within_reach(const world *w, const particle *a, const particle *b,
                         const int32_t shift[3])
{
    const double reach = reach_of(w, a, b);
    return !is_itself(a, b, shift) && squared_distance(&w->box, a->x, b->x, shift) < reach * reach;
}

/* The ranks share the rows. */
static entry_set of_whole_system(const world *w)
{
    const oracle o = oracle_of(&w->box);
    entry_set set = {0};
    for (int64_t i = w->rank; i < w->total; i += w->ranks)
        for (const particle *a = &w->all[i], *b = w->all; b < w->all + w->total; b++)
            for (image_walk s = walk_images(&o, a->x, b->x, reach_of(w, a, b)); next_image(&s);)
                if (!is_itself(a, b, s.shift))
                    add_entry(&set, a->id, b->id, s.shift);
    return set;
}

static void assert_same_sets(const world *w, entry_set found, entry_set expected)
{
    assert_int_equal(sum_over(w, found.count), sum_over(w, expected.count));
    assert_int_equal(sum_over(w, (int64_t)found.hash), sum_over(w, (int64_t)expected.hash));
}

static void shift_between(const cells_image *images, int64_t i, int64_t j, int32_t shift[3])
{
    for (int c = 0; c < 3; c++)
        shift[c] = images[j].shift[c] - images[i].shift[c];
}

void assert_halo_complete(const world *w)
{
    cells_particles planned = {.size = sizeof planned};
    assert_ok(w->ctx, cells_domain_particles(w->domain, &planned));
    const int64_t count = w->owned + w->ghosts;
    assert_int_equal(planned.owned + planned.ghosts, count);
    cells_image *images = to_host(w->ctx, planned.images, (size_t)count * sizeof *images);
    particle *host = get_particles(w);

    entry_set full = {0}, half = {0};
    for (int64_t i = 0; i < w->owned; i++)
        for (int64_t j = 0; j < count; j++) {
            const particle *a = &w->all[host[i].id - FIRST_ID], *b = &w->all[host[j].id - FIRST_ID];
            int32_t shift[3];
            shift_between(images, i, j, shift);
            if (!within_reach(w, a, b, shift))
                continue;
            add_entry(&full, a->id, b->id, shift);
            if (j > i && !images[j].passive)
                add_pair(&half, a->id, b->id, shift);
        }
    const entry_set expected = of_whole_system(w);
    if (!w->options.half)
        assert_same_sets(w, full, expected);
    if (w->options.rule != CELLS_WITHIN_OWN_RADIUS)
        assert_same_sets(w, half, expected);
    free(host);
    free(images);
}

cells_list *build_list(const world *w, cells_list_options options)
{
    options.size = sizeof options;
    options.cutoff = w->options.cutoff;
    options.skin = w->options.skin;
    options.rule = w->options.rule;
    cells_particles planned = {.size = sizeof planned};
    cells_list *list;
    assert_ok(w->ctx, cells_domain_particles(w->domain, &planned));
    assert_ok(w->ctx, cells_list_create(w->ctx, &options, &list));
    assert_ok(w->ctx, cells_list_build(list, &planned));
    return list;
}

/* A row's shift is relative to the caller's ghosts, which hold their own already. */
static entry_set of_list(const world *w, const cells_list *list, bool half)
{
    const cells_rows *rows;
    cells_particles planned = {.size = sizeof planned};
    assert_ok(w->ctx, cells_list_view(list, &rows));
    assert_ok(w->ctx, cells_domain_particles(w->domain, &planned));
    const size_t owned = (size_t)w->owned, entries = (size_t)rows->entries;
    cells_image *images =
        to_host(w->ctx, planned.images, (owned + (size_t)w->ghosts) * sizeof *images);
    int32_t *counts = to_host(w->ctx, rows->counts, owned * sizeof *counts);
    int64_t *offsets = to_host(w->ctx, rows->offsets, owned * sizeof *offsets);
    int32_t *neighbours = to_host(w->ctx, rows->neighbours, entries * sizeof *neighbours);
    int32_t(*shifts)[3] = to_host(w->ctx, rows->shifts, entries * sizeof *shifts);
    particle *host = get_particles(w);

    entry_set set = {0};
    for (int64_t i = 0; i < w->owned; i++)
        for (int64_t e = offsets[i]; e < offsets[i] + counts[i]; e++) {
            const int32_t j = neighbours[e];
            for (int c = 0; c < 3 && j >= w->owned; c++)
                shifts[e][c] += images[j].shift[c];
            if (half)
                add_pair(&set, host[i].id, host[j].id, shifts[e]);
            else
                add_entry(&set, host[i].id, host[j].id, shifts[e]);
        }
    void *copies[] = {images, counts, offsets, neighbours, shifts, host};
    for (size_t k = 0; k < sizeof copies / sizeof *copies; k++)
        free(copies[k]);
    return set;
}

static entry_set as_listed(world w)
{
    w.options.cutoff = w.options.rule == CELLS_WITHIN_CUTOFF ? w.options.cutoff : 0;
    return of_whole_system(&w);
}

void assert_list_complete(const world *w, const cells_list *list, bool half)
{
    assert_same_sets(w, of_list(w, list, half), as_listed(*w));
}

void assert_lists_complete(const world *w)
{
    const entry_set expected = as_listed(*w);
    for (int half = w->options.half; half <= (w->options.rule != CELLS_WITHIN_OWN_RADIUS); half++) {
        cells_list *list = build_list(w, (cells_list_options){.half = half, .shifts = true});
        assert_same_sets(w, of_list(w, list, half), expected);
        cells_list_destroy(list);
    }
}
