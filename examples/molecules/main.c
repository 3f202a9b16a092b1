/* cells_molecules simulates a liquid of bonded chains at constant energy, on any number of ranks.
 */
#include "examples/molecules/chains.h"
#include "examples/molecules/dynamics.h"

#include <inttypes.h>
#include <math.h>

int main(int argc, char **argv)
{
    int steps = 100, replicate = 2, half = 0;
    const struct poptOption options[] = {
        {"steps", 0, POPT_ARG_INT, &steps, 0, "default: 100", "N"},
        {"replicate", 0, POPT_ARG_INT, &replicate, 0, "K cubed tiles of 1,728 beads; default: 2",
         "K"},
        {"half", 0, POPT_ARG_NONE, &half, 0, "use a half list and a reverse exchange", NULL},
        POPT_TABLEEND};
    program p = program_start(argc, argv, options, "[OPTION...]");
    const int64_t side = (int64_t)SITES_PER_TILE * replicate;
    if (steps < 0)
        program_fail("--steps cannot be negative");
    if (replicate < 1 || pow((double)side, 3) / p.ranks > CELLS_MAX_PARTICLES)
        program_fail("--replicate is %d; give at least 1, and at most %d beads a rank", replicate,
                     CELLS_MAX_PARTICLES);

    const outcome o =
        (p.real == CELLS_F32 ? simulate_float : simulate_double)(&p, (run){side, steps, half});
    const int64_t beads = side * side * side;
    program_report(&p, "particles", "%" PRId64, beads);
    program_report(&p, "ranks", "%d", p.ranks);
    program_report(&p, "backend", "%s", p.backend);
    program_report(&p, "steps", "%d", steps);
    program_report(&p, "rebuilds", "%" PRId64, o.rebuilds);
    program_report(&p, "steps_per_second", "%.1f", steps / o.seconds);
    program_report(&p, "pair_energy", "%.12f", o.energies[0] / (double)beads);
    program_report(&p, "bond_energy", "%.12f", o.energies[1] / (double)beads);
    program_report(&p, "kinetic_energy", "%.12f", o.energies[2] / (double)beads);
    return program_finish(&p);
}
