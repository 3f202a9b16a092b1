#!/usr/bin/env bash
# demo.sh CASE MPIEXEC DEMO LIQUID BACKEND: runs cells_demo as a user would, and checks its output.
set -euo pipefail
case=$1 mpiexec=$2 program=$3 liquid=$4 backend=$5
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

fail() {
    echo "$*" >&2
    cat out err >&2
    exit 1
}

# attempt RANKS OPTION...
attempt() {
    local ranks=$1
    shift
    "$mpiexec" -n "$ranks" "$program" --backend "$backend" "$@" >out 2>err
}

demo() {
    attempt "$@" || fail "cells_demo failed on $*"
}

value() {
    awk -v key="$1" '$1 == key { print $2; found = 1 } END { exit !found }' out
}

# near KEY EXPECTED TOLERANCE
near() {
    awk -v a="$(value "$1")" -v b="$2" -v most="$3" \
        'BEGIN { exit !(a ~ /^-?[0-9]/ && a - b <= most && b - a <= most) }' ||
        fail "$1 is not within $3 of $2"
}

# same_hash HASH RANKS OPTION...
same_hash() {
    local hash=$1
    shift
    demo "$@" --reproducible
    [[ $(value state_hash) == "$hash" ]] || fail "the hash is not $hash on $*"
}

# refused WORDS OPTION...
refused() {
    local words=$1
    shift
    ! attempt 3 "$@" || fail "cells_demo accepted $*"
    grep -q -- "$words" err || fail "the error does not say: $words"
}

# The energy of an atom of the fcc crystal, summed over its four shells within the cutoff.
lattice_energy() {
    awk 'BEGIN { split("12 6 24 12", atoms); a2 = (4 / 0.8442) ^ (2 / 3)
                 for (k = 1; k <= 4; k++) { s6 = (a2 * k / 2) ^ -3; e += 2 * atoms[k] * s6 * (s6 - 1) }
                 printf "%.12f", e }'
}

crystal() {
    demo 3 --steps 0
    near particles 32000 0
    near potential_energy "$(lattice_energy)" 1e-9
    local start
    start=$(value total_energy)
    for precision in f64 f32; do
        demo 2 --steps 40 --precision $precision
        # The potential is not shifted, so pairs that cross the cutoff move the total a little.
        near total_energy "$start" 0.03
        near potential_energy -5.7 0.3
    done
}

reproducible() {
    for precision in f64 f32; do
        demo 1 --steps 30 --precision $precision --reproducible --threads 1
        local hash
        hash=$(value state_hash)
        same_hash "$hash" 2 --steps 30 --precision $precision --threads 2
        same_hash "$hash" 7 --steps 30 --precision $precision --balance
    done
}

restart() {
    for precision in f64 f32; do
        demo 1 --steps 30 --precision $precision --reproducible
        local hash
        hash=$(value state_hash)
        demo 4 --steps 17 --precision $precision --reproducible --snapshot $precision.h5 --every 10
        same_hash "$hash" 3 --steps 13 --precision $precision --restart $precision.h5 \
            --snapshot $precision.h5
        same_hash "$hash" 2 --steps 0 --precision $precision --restart $precision.h5
    done
    refused "f64.h5" --steps 0 --snapshot f64.h5
}

errors() {
    local columns=Properties=species:S:1:pos:R:3
    printf '2\nLattice="9 0 0 0 9 0 0 0 9" %s\nAr 1 1 1\nAr 2 nan 2\n' $columns >nan.xyz
    printf '2\nLattice="9 0 0 9 0 0 0 0 9" %s\nAr 1 1 1\nAr 2 2 2\n' $columns >flat.xyz
    printf '2\nLattice="9 0 0 0 9 0 0 0 9" %s\nAr 1 1 1\nAr 1 1 1\n' $columns >twice.xyz
    refused "nan" nan.xyz
    refused "singular" flat.xyz
    refused "overlap" twice.xyz --steps 0
    refused "absent.xyz" absent.xyz
    refused "negative" --steps -1
}

# The energies are those of LAMMPS on the same liquid.
lammps() {
    for ranks in 1 4; do
        for run in "f64 1e-7" "f32 1e-4"; do
            read -r precision tolerance <<<"$run"
            demo $ranks "$liquid" --steps 0 --precision "$precision"
            near potential_energy -5.6711948349 "$tolerance"
            near total_energy -4.6199958200 "$tolerance"
            demo $ranks "$liquid" --steps 100 --precision "$precision"
            near potential_energy -5.6694984883 "$tolerance"
            near total_energy -4.6197517093 "$tolerance"
        done
    done
}

if ! attempt 1 --steps 0 && grep -qE "no CUDA device|without CUDA" err; then
    exit 77
fi
"$case"
