#include "tests/list/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool chance(uint64_t *seed, int in)
{
    return random_below(seed, in) == 0;
}

static double log_between(uint64_t *seed, double low, double high)
{
    return exp(random_between(seed, log(low), log(high)));
}

static test_system blank(int32_t count)
{
    const size_t n = (size_t)count;
    test_system s = {.options.size = sizeof s.options,
                     .to_plain = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                     .owned = count,
                     .dimensions = 3,
                     .x = zeroed(n, sizeof *s.x),
                     .radii = zeroed(n, sizeof *s.radii),
                     .types = zeroed(n, sizeof *s.types),
                     .ids = zeroed(n, sizeof *s.ids),
                     .exclusions = zeroed(n, sizeof *s.exclusions),
                     .images = zeroed(n, sizeof *s.images)};
    for (int32_t i = 0; i < count; i++) {
        s.ids[i] = ((int64_t)i * 7919 % 1000003) << (count % 2 ? 14 : 0);
        s.exclusions[i][0] = s.exclusions[i][1] = -1;
    }
    return s;
}

test_system fluid(uint64_t seed, int32_t count, double cutoff)
{
    test_system s = blank(count);
    const double side = cbrt(fmax(count, 1));
    s.options.cutoff = cutoff;
    s.box = cells_periodic_box(side, side, side);
    memcpy(s.plain, s.box.vectors, sizeof s.plain);
    for (int32_t i = 0; i < count; i++) {
        s.radii[i] = cutoff;
        for (int a = 0; a < 3; a++)
            s.x[i][a] = random_between(&seed, 0, side);
    }
    return s;
}

test_system placed(cells_box box, double cutoff, int32_t count, const double *xyz)
{
    test_system s = fluid(0, count, cutoff);
    s.options.shifts = true;
    s.box = box;
    for (int a = 0; a < 3; a++)
        if (box.periodic[a])
            memcpy(s.plain[a], box.vectors[a], sizeof s.plain[a]);
    memcpy(s.x, xyz, (size_t)count * sizeof *s.x);
    return s;
}

void jiggle(test_system *s, uint64_t seed, double step)
{
    for (int32_t i = 0; i < s->owned + s->ghosts; i++)
        for (int c = 0; c < s->dimensions; c++) {
            const double x = s->x[i][c] + random_between(&seed, -step, step);
            s->x[i][c] = s->single ? as_float(x) : x;
        }
}

static void draw_options(test_system *s, uint64_t *seed, double reach)
{
    cells_list_options *o = &s->options;
    o->cutoff = reach;
    o->skin = chance(seed, 3) ? reach * random_between(seed, 0, 0.2) : 0;
    o->rule = chance(seed, 3) ? (cells_rule)(1 + random_below(seed, 3)) : CELLS_WITHIN_CUTOFF;
    o->layout = (cells_layout)random_below(seed, chance(seed, 4) ? 3 : 2);
    o->half = o->rule != CELLS_WITHIN_OWN_RADIUS && chance(seed, 2);
    o->ghost_rows = !o->half && chance(seed, 3);
    o->sorted = chance(seed, 4);
    o->shifts = chance(seed, 3);
    o->distances = chance(seed, 6);
    o->vectors = chance(seed, 6);
    o->queries = chance(seed, 3);
    o->type_count = o->rule == CELLS_WITHIN_CUTOFF && chance(seed, 5) ? TYPES : 0;
    for (int a = 0; a < TYPES; a++)
        for (int b = 0; b <= a; b++)
            s->type_cutoffs[a * TYPES + b] = s->type_cutoffs[b * TYPES + a] =
                a > 0 && chance(seed, 4) ? 0 : reach * random_between(seed, 0.3, 1);
    s->ghosts = chance(seed, 3) ? (int32_t)random_below(seed, s->owned + 1) : 0;
    s->owned -= s->ghosts;
    s->imaged = chance(seed, 6);
    s->excluding = chance(seed, 5);
    s->single = chance(seed, 2);
    s->arrangement = (int)random_below(seed, 3);
}

/* Turns the plain vectors in the plane of two axes. */
static void turn(test_system *s, int a, int b, double angle)
{
    for (int v = 0; v < 3; v++) {
        const double along_a = s->plain[v][a], along_b = s->plain[v][b];
        s->plain[v][a] = cos(angle) * along_a - sin(angle) * along_b;
        s->plain[v][b] = sin(angle) * along_a + cos(angle) * along_b;
    }
}

/* Gives the box another basis of its lattice, by adding multiples of one vector to another. */
static void skew(test_system *s, uint64_t *seed)
{
    for (int round = 0; round < 4; round++) {
        const int a = (int)random_below(seed, 3), b = (a + 1 + (int)random_below(seed, 2)) % 3;
        const int32_t times = (int32_t)random_below(seed, 9) - 4;
        for (int c = 0; c < 3 && s->box.periodic[a] && s->box.periodic[b]; c++) {
            s->box.vectors[a][c] += times * s->box.vectors[b][c];
            s->to_plain[c][b] -= times * s->to_plain[c][a];
        }
    }
}

static void draw_box(test_system *s, uint64_t *seed, const double sides[3], bool vast)
{
    const bool tilted = chance(seed, 2), all_periodic = chance(seed, 2);
    for (int a = 0; a < 3; a++) {
        s->box.periodic[a] = a < s->dimensions && (all_periodic || chance(seed, 2));
        s->plain[a][a] = chance(seed, 8) ? -sides[a] : sides[a];
        for (int c = 0; c < a && tilted && a < s->dimensions; c++)
            s->plain[a][c] = fmin(sides[c], 20 * sides[a]) * random_between(seed, -0.7, 0.7);
    }
    if (chance(seed, 3))
        for (int a = 0; a < (s->dimensions == 3 ? 3 : 1); a++)
            turn(s, a, (a + 1) % 3, random_between(seed, 0, 6.3));
    const double away = chance(seed, 2) ? 0 : s->options.cutoff * log_between(seed, 1, 1e4);
    for (int a = 0; a < 3; a++) {
        s->box.origin[a] = a < s->dimensions ? away * random_between(seed, -1, 1) : 0;
        if (s->box.periodic[a] || chance(seed, 2))
            memcpy(s->box.vectors[a], s->plain[a], sizeof s->plain[a]);
    }
    if (!vast && chance(seed, 3))
        skew(s, seed);
}

/* Evenly, on the sites of a crystal, or in clumps that fill `filled` of each side. */
static void draw_positions(test_system *s, uint64_t *seed, const double filled[3], bool vast)
{
    const int32_t count = s->owned + s->ghosts, clumps = 1 + (int32_t)random_below(seed, 4);
    const bool crystal = chance(seed, 6), clumped = chance(seed, 4);
    const int64_t boxes = vast || !chance(seed, 3) ? 0 : (int64_t)log_between(seed, 1, 300);
    double centres[4][3];
    for (int k = 0; k < 12; k++)
        centres[k / 3][k % 3] = !vast || chance(seed, 2) ? 0 : random_between(seed, 0, 1);
    for (int32_t i = 0; i < count; i++) {
        const double size = clumped ? log_between(seed, 0.03, 1) : 1;
        memcpy(s->x[i], s->box.origin, sizeof s->x[i]);
        for (int a = 0; a < s->dimensions; a++) {
            double f = crystal ? (double)random_below(seed, 8) / 8 : random_between(seed, 0, 1);
            f = centres[i % clumps][a] + filled[a] * size * (vast ? f - 0.5 : f);
            if (s->box.periodic[a] && s->imaged)
                s->images[i].shift[a] = (int32_t)random_below(seed, 8) / 7 * (i % 2 ? 1 : -1);
            else if (s->box.periodic[a])
                f += (double)(random_below(seed, 2 * boxes + 1) - boxes);
            for (int c = 0; c < 3; c++)
                s->x[i][c] += f * s->plain[a][c];
        }
        s->images[i].passive = i >= s->owned && chance(seed, 2);
    }
}

static void draw_labels(test_system *s, uint64_t *seed)
{
    const int32_t count = s->owned + s->ghosts;
    const double largest =
        s->options.cutoff / (s->options.rule == CELLS_WITHIN_SUM_OF_RADII ? 2 : 1);
    const double range = log_between(seed, 1, 300);
    for (int32_t i = 0; i < count; i++) {
        const double radius = chance(seed, 30) ? 0 : largest / log_between(seed, 1, range);
        s->radii[i] = s->single ? as_float(radius) : radius;
        s->types[i] = (int32_t)random_below(seed, TYPES);
        const int32_t j = (int32_t)random_below(seed, count);
        if (s->exclusions[i][0] < 0 && s->exclusions[j][1] < 0)
            s->exclusions[i][0] = s->ids[j], s->exclusions[j][1] = s->ids[i];
    }
}

/* Moves some particles to the very edge of their predecessor's reach, and a step either side. */
static void place_on_the_edge(test_system *s, uint64_t *seed)
{
    const cells_list_options *o = &s->options;
    for (int32_t i = 0; i < s->owned + s->ghosts; i++) {
        if (i > 0 && chance(seed, 4)) {
            const double own = s->radii[i - 1], other = s->radii[i];
            const double by_rule[] = {
                o->type_count ? s->type_cutoffs[s->types[i - 1] * TYPES + s->types[i]] : o->cutoff,
                own, fmax(own, other), own + other};
            double d[3] = {1, 0, 0};
            for (int c = 1; c < s->dimensions; c++)
                d[c] = chance(seed, 2) ? random_between(seed, -2, 2) : 0;
            const double length = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
            for (int c = 0; c < 3; c++)
                s->x[i][c] = s->x[i - 1][c] + d[c] / length * (by_rule[o->rule] + o->skin);
            const double towards = s->x[i][0] + (double)(random_below(seed, 3) - 1) * o->cutoff;
            s->x[i][0] = s->single ? nextafterf((float)s->x[i][0], (float)towards)
                                   : nextafter(s->x[i][0], towards);
        }
        for (int c = 0; c < 3 && s->single; c++)
            s->x[i][c] = as_float(s->x[i][c]);
    }
}

test_system any_system(uint64_t seed, int32_t most)
{
    const int32_t count = (int32_t)(chance(&seed, 5) ? log_between(&seed, 1, most) - 0.2
                                                     : random_between(&seed, most / 3.0, most));
    test_system s = blank(count);
    const double reach = chance(&seed, 2) ? 1 : log_between(&seed, 1e-9, 1e9);
    s.dimensions = chance(&seed, 5) ? 2 : 3;
    draw_options(&s, &seed, reach);

    /* The particles fill a block in which each has up to a few hundred neighbours. */
    const bool vast = chance(&seed, 4);
    const double density = log_between(&seed, 0.05, most > 1000 ? 15 : 60);
    const double side = reach * pow(fmax(count, 1) / density, 1.0 / s.dimensions);
    double sides[3], filled[3];
    for (int a = 0; a < 3; a++) {
        filled[a] = vast && !chance(&seed, 4) ? log_between(&seed, s.single ? 1e-4 : 1e-6, 0.3) : 1;
        sides[a] = side * log_between(&seed, 0.5, 2) / filled[a];
    }
    draw_box(&s, &seed, sides, vast);
    draw_positions(&s, &seed, filled, vast);
    draw_labels(&s, &seed);
    place_on_the_edge(&s, &seed);
    return s;
}

static void *hold(cells_context *ctx, test_system *s, const void *host, size_t bytes)
{
    return s->held[s->held_count++] = to_backend(ctx, host, bytes);
}

void unload(cells_context *ctx, test_system *s)
{
    while (s->held_count > 0)
        cells_free(ctx, s->held[--s->held_count]);
}

/* Entry i, component c, goes to the place `i * apart + c * components_apart`. */
static char *hold_reals(cells_context *ctx, test_system *s, const double *values, int components,
                        size_t apart, size_t components_apart)
{
    const size_t count = (size_t)s->owned + (size_t)s->ghosts, size = s->single ? 4 : 8;
    void *host = zeroed(4 * count, size);
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < (size_t)components; c++) {
            const double value = values[components > 1 ? 3 * i + c : i];
            if (s->single)
                ((float *)host)[i * apart + c * components_apart] = (float)value;
            else
                ((double *)host)[i * apart + c * components_apart] = value;
        }
    char *held = hold(ctx, s, host, 4 * count * size);
    free(host);
    return held;
}

cells_particles upload(cells_context *ctx, test_system *s)
{
    const size_t count = (size_t)s->owned + (size_t)s->ghosts, size = s->single ? 4 : 8;
    const cells_type real = s->single ? CELLS_F32 : CELLS_F64;
    cells_particles p = {.size = sizeof p, .owned = s->owned, .ghosts = s->ghosts, .box = s->box};
    unload(ctx, s);
    s->options.type_cutoffs = s->options.type_count ? s->type_cutoffs : NULL;
    if (s->arrangement == 2) {
        const char *x = hold_reals(ctx, s, (double *)s->x, s->dimensions, 1, count);
        p.positions = cells_split(x, x + count * size,
                                  s->dimensions == 3 ? x + 2 * count * size : NULL, real);
    } else {
        const size_t apart = s->arrangement ? 4 : (size_t)s->dimensions;
        p.positions = cells_strided(hold_reals(ctx, s, (double *)s->x, s->dimensions, apart, 1),
                                    real, s->dimensions, apart * size);
    }
    p.radii = cells_packed(hold_reals(ctx, s, s->radii, 1, 1, 0), real, 1);
    p.types = cells_packed(hold(ctx, s, s->types, 4 * count), CELLS_I32, 1);
    p.ids = cells_packed(hold(ctx, s, s->ids, 8 * count), CELLS_I64, 1);
    if (s->excluding)
        p.exclusions = cells_packed(hold(ctx, s, s->exclusions, sizeof *s->exclusions * count),
                                    CELLS_I64, EXCLUSIONS);
    if (s->imaged)
        p.images = hold(ctx, s, s->images, sizeof *s->images * count);
    return p;
}

cells_list *list_for(cells_context *ctx, test_system *s)
{
    cells_list *list;
    upload(ctx, s);
    assert_ok(ctx, cells_list_create(ctx, &s->options, &list));
    return list;
}

void free_system(cells_context *ctx, test_system *s)
{
    unload(ctx, s);
    free(s->x), free(s->radii), free(s->types), free(s->ids), free(s->exclusions), free(s->images);
}
