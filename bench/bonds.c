/* These functions give a workload bonds, and the exclusions that follow from them. */
#include "bench/workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* These lengths are in angstroms. */
#define HYDROGEN_BOND_LENGTH 1.2 /* A covalent bond of a hydrogen atom is shorter. */
#define HEAVY_BOND_LENGTH 1.6    /* So is one between carbon, nitrogen and oxygen. */
#define WATER_SPACING 3.104      /* A cube of this side holds one molecule, at 1 g/cm^3. */

enum {
    MOST_BONDS = 4,       /* An atom has no more. */
    MOST_EXCLUSIONS = 52, /* So many atoms can be within three such bonds. */
    MOST_ATOMS = 40000    /* Bonds are found by brute force. */
};

static void make_table(partner_table *table, int32_t count, int width)
{
    const size_t bytes = (size_t)count * (size_t)width * sizeof *table->partners;
    *table = (partner_table){width, memset(bench_host_array(bytes), 0xFF, bytes)};
}

/* Adds j to i's partners, unless it is i, is there already or does not fit. */
static void add_partner(partner_table table, int32_t i, int32_t j)
{
    int32_t *row = table.partners + (int64_t)i * table.width;
    for (int k = 0; k < table.width && j != i && row[k] != j; k++)
        if (row[k] < 0) {
            row[k] = j;
            return;
        }
}

static int32_t partner(partner_table table, int32_t i, int k)
{
    return k < table.width ? table.partners[(int64_t)i * table.width + k] : -1;
}

double workload_nearest_image(const workload *s, int32_t i, int32_t j, int shift[3])
{
    double squared = 0;
    for (int a = 0; a < 3; a++) {
        const double side = s->base_box.vectors[a][a], d = s->x[j][a] - s->x[i][a];
        shift[a] = (int)-rint(d / side);
        squared += (d + shift[a] * side) * (d + shift[a] * side);
    }
    return squared;
}

int64_t workload_partner(const workload *s, partner_table table, int64_t i, int k)
{
    const int32_t own = (int32_t)(i % s->count), other = partner(table, own, k);
    if (other < 0)
        return -1;
    int shift[3];
    workload_nearest_image(s, own, other, shift);
    int64_t copy = 0;
    for (int64_t a = 0, rest = i / s->count, step = 1; a < 3; a++) {
        const int copies = s->copies[a];
        copy += step * ((rest % copies + shift[a] % copies + copies) % copies);
        rest /= copies, step *= copies;
    }
    return copy * s->count + other;
}

void workload_group(workload *s, int size)
{
    /* The order is that of a list on the host, so it does not depend on the back end. */
    bench host = {0};
    cells_list *list;
    const int32_t *order;
    const cells_list_options options = {.size = sizeof options, .cutoff = 2.5 * s->spacing};
    const cells_particles particles = {.size = sizeof particles,
                                       .owned = s->count,
                                       .box = s->base_box,
                                       .positions = cells_packed(s->x, CELLS_F64, 3)};
    bench_check(&host, cells_context_create(NULL, &host.ctx));
    bench_check(&host, cells_list_create(host.ctx, &options, &list));
    bench_check(&host, cells_list_order(list, &particles, &order));
    free(s->exclusions.partners);
    make_table(&s->exclusions, s->count, size - 1);
    for (int32_t t = 0; t < s->count; t++)
        for (int32_t other = t - t % size; other < t - t % size + size && other < s->count; other++)
            add_partner(s->exclusions, order[t], order[other]);
    cells_list_destroy(list);
    cells_context_destroy(host.ctx);
}

static bool can_bond(partner_table bonds, int32_t i, int32_t j)
{
    for (int k = 0; k < MOST_BONDS * MOST_BONDS; k++) {
        const int32_t between = partner(bonds, i, k / MOST_BONDS);
        if (between >= 0 && between == partner(bonds, j, k % MOST_BONDS))
            return false;
    }
    return partner(bonds, i, MOST_BONDS - 1) < 0 && partner(bonds, j, MOST_BONDS - 1) < 0;
}

/* Bonds the atoms that are closer than `length`, unless they are bonded to the same third. */
static void find_bonds(workload *s, double length)
{
    int shift[3];
    for (int32_t i = 0; i < s->count; i++)
        for (int32_t j = 0; j < i; j++)
            if (workload_nearest_image(s, i, j, shift) < length * length &&
                can_bond(s->bonds, i, j))
                add_partner(s->bonds, i, j), add_partner(s->bonds, j, i);
}

/* Excludes the atoms that are up to three bonds apart, in a table as narrow as it can be. */
static void exclude_by_bonds(workload *s)
{
    partner_table wide;
    make_table(&wide, s->count, MOST_EXCLUSIONS);
    int width = 1;
    for (int32_t i = 0; i < s->count; i++) {
        for (int path = 0; path < MOST_BONDS * MOST_BONDS * MOST_BONDS; path++)
            for (int32_t step = 0, j = i, turns = path; step < 3; step++, turns /= MOST_BONDS) {
                j = partner(s->bonds, j, turns % MOST_BONDS);
                if (j < 0)
                    break;
                add_partner(wide, i, j);
            }
        while (partner(wide, i, width) >= 0)
            width++;
    }
    make_table(&s->exclusions, s->count, width);
    for (int64_t k = 0; k < (int64_t)s->count * width; k++)
        s->exclusions.partners[k] = partner(wide, (int32_t)(k / width), (int)(k % width));
    free(wide.partners);
}

/* Returns water molecules that lie near the sites of a lattice, each turned at random about z. */
static workload water(void)
{
    const int side = 9;
    workload s = workload_gas(3 * side * side * side, 3 / pow(WATER_SPACING, 3));
    make_table(&s.bonds, s.count, MOST_BONDS);
    uint64_t seed = 1;
    for (int32_t oxygen = 0; oxygen < s.count; oxygen += 3) {
        for (int a = 0, site = oxygen / 3; a < 3; a++, site /= side)
            s.x[oxygen][a] = WATER_SPACING * (site % side + 0.3 * bench_random(&seed) * 0x1p-32);
        const double angle = 2 * M_PI * bench_random(&seed) * 0x1p-32;
        for (int32_t h = 1; h < 3; h++) {
            /* The bonds are 0.957 long, and 104.5 degrees apart. */
            const double along = angle + h * 104.5 * M_PI / 180;
            const double bond[3] = {0.957 * cos(along), 0.957 * sin(along), 0};
            for (int a = 0; a < 3; a++)
                s.x[oxygen + h][a] = s.x[oxygen][a] + bond[a];
            add_partner(s.bonds, oxygen, oxygen + h), add_partner(s.bonds, oxygen + h, oxygen);
        }
    }
    return s;
}

static workload read_molecules(const char *path, double cutoff)
{
    workload s = workload_read(path);
    bool suits = s.count <= MOST_ATOMS;
    for (int a = 0; a < 3; a++) {
        const double *vector = s.base_box.vectors[a];
        suits &= s.base_box.periodic[a] && vector[a] > 2 * cutoff && vector[(a + 1) % 3] == 0 &&
                 vector[(a + 2) % 3] == 0;
    }
    if (!suits)
        bench_fail("%s must hold at most %d atoms, in an upright periodic box wider than %g", path,
                   MOST_ATOMS, 2 * cutoff);
    make_table(&s.bonds, s.count, MOST_BONDS);
    find_bonds(&s, HYDROGEN_BOND_LENGTH);
    find_bonds(&s, HEAVY_BOND_LENGTH);
    return s;
}

workload workload_molecules(const bench *b, double cutoff, int copies)
{
    workload s = b->molecules ? read_molecules(b->molecules, cutoff) : water();
    exclude_by_bonds(&s);
    s.copies[0] = s.copies[1] = s.copies[2] = copies;
    return s;
}
