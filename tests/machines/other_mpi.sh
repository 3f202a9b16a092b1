#!/usr/bin/env bash
# other_mpi.sh SOURCE MPICC HDF5_ROOT: an HDF5 that was built for the other family of MPI is refused,
# and the remedy that the message names works. tools/matrix.sh runs this, as it has both families.
set -euxo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
options=(-S "$1" -B "$folder" -DMPI_C_COMPILER="$2" -DHDF5_ROOT="$3")
options+=(-DCELLS_{CUDA,FORTRAN,TESTS,PROGRAMS}"=OFF")

output=$(cmake "${options[@]}" 2>&1 | tr -s ' \n' ' ') && exit 1
[[ $output == *"was built for"*"-DCELLS_HDF5=OFF"* ]]
cmake "${options[@]}" -DCELLS_HDF5=OFF
