#!/usr/bin/env bash
# molecules.sh CASE MPIEXEC PROGRAM BACKEND compares the energies of cells_molecules with LAMMPS's.
set -euo pipefail
case=$1 mpiexec=$2 program=$3 backend=$4
# shellcheck source=tests/support/program.sh
source "$(dirname "$0")/../support/program.sh"

# These are the energies of one tile after 100 steps, which the case `lammps` gets from LAMMPS.
has_the_energies() {
    near pair_energy -3.776616701434 "$1"
    near bond_energy 0.517997811207 "$1"
    near kinetic_energy 2.009213599832 "$1"
}

energies() {
    skip_without_gpu --steps 0 --replicate 1
    for ranks in 1 2 4 7; do
        for half in "" --half; do
            run $ranks --replicate 1 --steps 100 $half
            has_the_energies 1e-10
        done
    done
    run 2 --replicate 1 --steps 100 --half --precision f32
    has_the_energies 1e-3
    refused "at least 1" --replicate 0
}

# Writes the system as examples/molecules/chains.h describes it. Only the bonds are given, so LAMMPS
# finds the special pairs itself.
write_data() {
    awk 'BEGIN {
        n = 1728; split("389 571 823", factor)
        print "chains\n\n" n " atoms\n" n / 24 * 20 " bonds\n1 atom types\n1 bond types"
        print "0 13.2 xlo xhi\n0 13.2 ylo yhi\n0 13.2 zlo zhi\n\nMasses\n\n1 1\n\nAtoms\n"
        for (i = 0; i < n; i++) {
            s = i % 24; ribbon = int(i / 24)
            print i + 1, 1, 1, 1.1 * (int(s / 2) + 3), 1.1 * (ribbon % 6 * 2 + int((s + 1) / 2) % 2),
                  1.1 * int(ribbon / 6)
        }
        print "\nVelocities\n"
        for (i = 0; i < n; i++) {
            printf "%d", i + 1
            for (c = 1; c <= 3; c++) printf " %.17g", (i * i * factor[c] % 1009 - 504) / 252
            print ""
        }
        print "\nBonds\n"
        for (i = 1; i < n; i++)
            if (i % 24 != 0 && i % 24 != 4 && i % 24 != 9 && i % 24 != 16) print ++b, 1, i, i + 1
    }' >chains.data
}

lammps() {
    if ! command -v lmp >/dev/null; then
        echo "skipped: LAMMPS is not installed as lmp"
        exit 77
    fi
    write_data
    lmp -log none -screen err <<'END'
units lj
atom_style bond
special_bonds lj 0 0 0.5
read_data chains.data
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
bond_style harmonic
bond_coeff 1 100 1
neigh_modify delay 0 every 1
timestep 0.004
fix 1 all nve
thermo_style custom evdwl ebond ke
run 100
print "pair_energy $(evdwl:%.12f)" file out
print "bond_energy $(ebond:%.12f)" append out
print "kinetic_energy $(ke:%.12f)" append out
END
    has_the_energies 1e-10
}

"$case"
