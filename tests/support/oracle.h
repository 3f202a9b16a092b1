/* The oracle is the geometry of docs/contracts.md, written without any of the library's code. */
#ifndef CELLS_TESTS_SUPPORT_ORACLE_H
#define CELLS_TESTS_SUPPORT_ORACLE_H

#include <cells/particles.h>

/* The dual basis of a box's periodic vectors turns a displacement into numbers of boxes. */
typedef struct oracle {
    cells_box box;
    double duals[3][3], dual_lengths[3]; /* They are zero along an open axis. */
} oracle;

oracle oracle_of(const cells_box *box);

/* Returns |(to - from) + S H|^2, by the operations of the pair test. */
double squared_distance(const cells_box *box, const double from[3], const double to[3],
                        const int32_t shift[3]);

/* A walk visits each image of `to` that is within `reach` of `from`:
 *
 *     for (image_walk w = walk_images(&o, from, to, reach); next_image(&w);)
 *         ...w.shift and w.squared describe the image */
typedef struct image_walk {
    const oracle *oracle;
    const double *from, *to;
    double reach, squared;
    int32_t first[3], last[3], shift[3];
} image_walk;

image_walk walk_images(const oracle *o, const double from[3], const double to[3], double reach);
bool next_image(image_walk *walk);

/* Returns the squared distance of the image of `to` that is nearest to `from`. */
double nearest_squared(const oracle *o, const double from[3], const double to[3]);

/* A count and a hash stand for a set of entries (i, j, S), whatever their order. */
typedef struct entry_set {
    int64_t count;
    uint64_t hash;
} entry_set;

/* The second adds an entry of a half list, which stands for its mirror image too. */
void add_entry(entry_set *set, int64_t i, int64_t j, const int32_t shift[3]);
void add_pair(entry_set *set, int64_t i, int64_t j, const int32_t shift[3]);

#endif
