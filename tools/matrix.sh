#!/usr/bin/env bash
# matrix.sh [NAME...]: builds and tests the configurations of docs/install.md, in build-matrix/.
# Use it through ./run matrix, which installs the compilers and the emulator.
set -euo pipefail
cd "$(dirname "$0")/.."
export CUDAARCHS=${CUDAARCHS:-80-real}

# Unpacks the Arm builds of the tests' libraries, and leaves the system's packages alone.
fetch_arm_libraries() (
    mkdir -p "$1"/lists/partial && cd "$1" && touch status
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$1"
        -o Dir::State::Lists="$1/lists" -o Dir::State::Status="$1/status")
    "${apt[@]}" update
    "${apt[@]}" download libcmocka0 libcmocka-dev libpopt0 libpopt-dev
    for package in *.deb; do
        dpkg-deb --extract "$package" .
    done
)

check() (
    build=build-matrix/$1 skipped=slow
    case $1 in
    no-cuda) options=(-DCELLS_CUDA=OFF) ;;
    no-mpi) options=(-DCELLS_MPI=OFF) ;;
    no-hdf5) options=(-DCELLS_HDF5=OFF) ;;
    bare) options=(-DCELLS_{CUDA,MPI,HDF5,FORTRAN}"=OFF" -DBUILD_SHARED_LIBS=OFF) ;;
    static) options=(-DBUILD_SHARED_LIBS=OFF) ;;
    clang)
        options=(-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
        options+=(-DCELLS_CUDA=OFF -DCELLS_FORTRAN=OFF)
        ;;
    arm)
        options=(--toolchain cmake/aarch64.cmake -DCELLS_{CUDA,MPI,HDF5,FORTRAN}"=OFF")
        skipped="slow|guarded" # the emulator takes seconds to protect that back end's memory
        export PKG_CONFIG_SYSROOT_DIR=$PWD/build-matrix/arm-libraries
        export PKG_CONFIG_LIBDIR=$PKG_CONFIG_SYSROOT_DIR/usr/lib/aarch64-linux-gnu/pkgconfig
        [[ -d $PKG_CONFIG_LIBDIR ]] || fetch_arm_libraries "$PKG_CONFIG_SYSROOT_DIR"
        ;;
    *) echo "there is no configuration named $1" && exit 2 ;;
    esac
    cmake -S . -B "$build" -G Ninja -DCELLS_WERROR=ON "${options[@]}" &&
        cmake --build "$build" -j "$(nproc)" &&
        ctest --test-dir "$build" -j "$(nproc)" -LE "$skipped" --output-on-failure --no-tests=error
)

(($#)) || set -- bare no-cuda no-mpi no-hdf5 static clang arm
mkdir -p build-matrix
status=0
for name; do
    if check "$name" >"build-matrix/$name.log" 2>&1; then
        echo "$name: $(grep "tests passed" "build-matrix/$name.log")"
    else
        echo "$name: FAILED; see build-matrix/$name.log"
        status=1
    fi
done
exit $status
