/* The system is a mixture of chains of 4, 5, 7 and 8 beads. It starts as zigzags on a cubic lattice
 * of `side` sites each way, where `side` is a multiple of 12, and melts. */
#ifndef CELLS_MOLECULES_CHAINS_H
#define CELLS_MOLECULES_CHAINS_H

#include <stdint.h>

#define SPACING 1.1

enum {
    SITES_PER_TILE = 12,
    MOST_RELATIVES = 6
};

/* A relative is a bead of the same chain that is so many bonds away. */
typedef struct relative {
    int64_t id, bonds;
} relative;

void start_bead(int64_t side, int64_t id, double x[3], double v[3]);

/* Lists the relatives of a bead that are at most `bonds` away, up to 3, and returns their count. */
int find_relatives(int64_t id, int bonds, relative relatives[MOST_RELATIVES]);

#endif
