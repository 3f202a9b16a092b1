#include "io/length_units.h"

#include <string.h>
#include <strings.h>

/* Returns 0 for an unknown unit. The long names are i-PI's. */
static double in_angstroms(const char *unit)
{
    static const struct {
        const char *symbol, *name;
        double angstroms;
    } units[] = {{"A", "angstrom", 1},
                 {"Ang", "\xC3\x85", 1},
                 {"pm", "picometer", 1e-2},
                 {"nm", "nanometer", 10},
                 {"um", "micrometer", 1e4},
                 {"mm", "millimeter", 1e7},
                 {"cm", "centimeter", 1e8},
                 {"m", "meter", 1e10},
                 {"bohr", "atomic_unit", 0.529177210903}};
    for (size_t k = 0; k < sizeof units / sizeof *units; k++)
        if (strcmp(unit, units[k].symbol) == 0 || strcasecmp(unit, units[k].name) == 0)
            return units[k].angstroms;
    return 0;
}

bool cells_convert_box(cells_box *box, const char *from_unit, const char *to_unit)
{
    if (strcmp(from_unit, to_unit) == 0)
        return true;
    const double from = in_angstroms(from_unit), to = in_angstroms(to_unit);
    if (from == 0 || to == 0)
        return false;
    for (int k = 0; k < 9; k++)
        box->vectors[k / 3][k % 3] = box->vectors[k / 3][k % 3] * from / to;
    return true;
}
