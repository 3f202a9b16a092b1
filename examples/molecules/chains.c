#include "examples/molecules/chains.h"

#include <stdlib.h>

/* The IDs run along ribbons that are two sites wide and go once around the box. A ribbon begins a
 * few sites from the face, so that some chains cross it. */
void start_bead(int64_t side, int64_t id, double x[3], double v[3])
{
    static const int64_t multipliers[3] = {389, 571, 823};
    const int64_t along = id % (2 * side), ribbon = id / (2 * side);
    const int64_t site[3] = {along / 2 + 3, ribbon % (side / 2) * 2 + (along + 1) / 2 % 2,
                             ribbon / (side / 2)};
    for (int c = 0; c < 3; c++) {
        x[c] = SPACING * (double)site[c];
        v[c] = (double)((id % 1009) * (id % 1009) * multipliers[c] % 1009 - 504) / 252;
    }
}

/* Every 24 IDs make one chain of each length. */
static int64_t chain_of(int64_t id)
{
    const int64_t place = id % 24;
    return id / 24 * 4 + (place >= 4) + (place >= 9) + (place >= 16);
}

int find_relatives(int64_t id, int bonds, relative relatives[MOST_RELATIVES])
{
    int count = 0;
    for (int64_t other = id - bonds; other <= id + bonds; other++)
        if (other >= 0 && other != id && chain_of(other) == chain_of(id))
            relatives[count++] = (relative){other, llabs(other - id)};
    return count;
}
