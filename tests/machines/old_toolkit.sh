#!/usr/bin/env bash
# old_toolkit.sh SOURCE: an nvcc that says it is of CUDA 11.8 leaves CUDA off, with a warning. It
# stops the configuration only if CUDA was asked for.
set -euxo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
printf '#!/bin/sh\necho "Cuda compilation tools, release 11.8, V11.8.89"\n' >"$folder/nvcc"
chmod +x "$folder/nvcc"

configure() {
    cmake -B "$folder/build" -DCMAKE_CUDA_COMPILER="$folder/nvcc" \
        -DCELLS_{MPI,HDF5,FORTRAN,TESTS,PROGRAMS}"=OFF" "$@" 2>&1 | tr -s ' \n' ' '
}

output=$(configure -S "$1")
[[ $output == *"CUDA is left off"*"CUDA 11.8"* ]]
grep -q CELLS_WITH_CUDA "$folder/build/compile_commands.json" && exit 1
output=$(configure -S "$1" -DCELLS_CUDA=ON) && exit 1
[[ $output == *"CELLS_CUDA is on, but"*"CUDA 11.8"* ]]
