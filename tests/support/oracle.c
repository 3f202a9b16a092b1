#include "tests/support/oracle.h"
#include "tests/support/support.h"

#include <math.h>

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double cofactor(double m[3][3], int row, int column)
{
    const int r = (row + 1) % 3, s = (row + 2) % 3, c = (column + 1) % 3, d = (column + 2) % 3;
    return m[r][c] * m[s][d] - m[r][d] * m[s][c];
}

/* The duals are the inverse of the periodic vectors' Gram matrix, times those vectors. */
oracle oracle_of(const cells_box *box)
{
    oracle o = {.box = *box};
    double gram[3][3], determinant = 0;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            gram[a][b] = box->periodic[a] && box->periodic[b]
                             ? dot(box->vectors[a], box->vectors[b])
                             : a == b;
    for (int b = 0; b < 3; b++)
        determinant += gram[0][b] * cofactor(gram, 0, b);
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3; b++)
            for (int c = 0; c < 3 && box->periodic[a] && box->periodic[b]; c++)
                o.duals[a][c] += cofactor(gram, a, b) / determinant * box->vectors[b][c];
        o.dual_lengths[a] = sqrt(dot(o.duals[a], o.duals[a]));
    }
    return o;
}

/* The compiler cannot fuse this product with a sum. */
static double times(double a, double b)
{
    const volatile double product = a * b;
    return product;
}

double squared_distance(const cells_box *box, const double from[3], const double to[3],
                        const int32_t shift[3])
{
    const double(*h)[3] = box->vectors;
    double d[3];
    for (int c = 0; c < 3; c++)
        d[c] = (to[c] - from[c]) +
               ((times(shift[0], h[0][c]) + times(shift[1], h[1][c])) + times(shift[2], h[2][c]));
    return (times(d[0], d[0]) + times(d[1], d[1])) + times(d[2], d[2]);
}

image_walk walk_images(const oracle *o, const double from[3], const double to[3], double reach)
{
    image_walk walk = {.oracle = o, .from = from, .to = to, .reach = reach};
    const double back[3] = {from[0] - to[0], from[1] - to[1], from[2] - to[2]};
    bool any = true;
    for (int a = 0; a < 3; a++) {
        const double boxes = dot(o->duals[a], back), width = reach * o->dual_lengths[a] + 0.01;
        walk.shift[a] = walk.first[a] = (int32_t)ceil(boxes - width);
        walk.last[a] = (int32_t)floor(boxes + width);
        any &= walk.first[a] <= walk.last[a];
    }
    walk.shift[0]--;
    if (!any)
        walk.last[0] = walk.last[1] = walk.last[2] = INT32_MIN;
    return walk;
}

bool next_image(image_walk *walk)
{
    do {
        int a = 0;
        for (; a < 3 && walk->shift[a] >= walk->last[a]; a++)
            walk->shift[a] = walk->first[a];
        if (a == 3)
            return false;
        walk->shift[a]++;
        walk->squared = squared_distance(&walk->oracle->box, walk->from, walk->to, walk->shift);
    } while (!(walk->squared < walk->reach * walk->reach));
    return true;
}

double nearest_squared(const oracle *o, const double from[3], const double to[3])
{
    double least = HUGE_VAL;
    for (int doublings = 0; least == HUGE_VAL; doublings++)
        for (image_walk w = walk_images(o, from, to, ldexp(1, doublings)); next_image(&w);)
            least = fmin(least, w.squared);
    return least;
}

void add_entry(entry_set *set, int64_t i, int64_t j, const int32_t shift[3])
{
    const int64_t words[] = {i, j, shift[0], shift[1], shift[2]};
    uint64_t hash = 0;
    for (int k = 0; k < 5; k++) {
        hash += (uint64_t)words[k];
        hash = random_bits(&hash);
    }
    set->count++;
    set->hash += hash;
}

void add_pair(entry_set *set, int64_t i, int64_t j, const int32_t shift[3])
{
    add_entry(set, i, j, shift);
    add_entry(set, j, i, (int32_t[]){-shift[0], -shift[1], -shift[2]});
}
