#!/usr/bin/env bash
# compilers.sh TEST COMPILER: compiles the probe with each set of flags that a caller might use, and
# runs the test on it.
set -euo pipefail
test=$1 compiler=$2 root=$(dirname "$0")/../..
command -v "$compiler" >/dev/null || exit 77
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

common=(-fPIC -Wall -Wextra -Wpedantic -Wconversion -Werror -I"$root" -I"$root/include")
if [[ $compiler == *++ ]]; then common+=(-x c++ -std=c++11); else common+=(-std=c11); fi
[[ $compiler == clang* ]] || common+=(-fopenmp)
sets=(-O0 -O2 "-O3 -march=native -fno-math-errno -ffp-contract=fast" "-Ofast -march=native")
! grep -qw avx512dq /proc/cpuinfo || sets+=("-O3 -mavx2 -mfma")

weights=0 # Each set looks up another number of reals.
for flags in "${sets[@]}"; do
    flags+=" -DNARROW_WEIGHTS=$((++weights)) -DWIDE_WEIGHTS=$(((weights + 1) % 4))"
    echo "$compiler $flags"
    read -ra words <<<"$flags"
    "$compiler" "${common[@]}" "${words[@]}" -DPROBE=probe_plain "$root/tests/loop/probe.c" -c \
        -o "$folder/probe.o"
    "$compiler" -shared "$folder/probe.o" -Wl,-Bsymbolic -o "$folder/probe.so"
    "$test" "$folder/probe.so" cpu
done
