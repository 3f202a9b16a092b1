#!/usr/bin/env bash
# matrix.sh [NAME...]: builds and tests the configurations of docs/install.md, in build-matrix/.
# Use it through ./run matrix, which installs the compilers and the emulator.
#
# MATRIX_TARGETS names the only targets to build, and MATRIX_TESTS is a pattern for the only tests
# to run.
set -euo pipefail
cd "$(dirname "$0")/.."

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

# from_conda_forge PREFIX PACKAGE...: installs the packages there, unless that has been done.
from_conda_forge() {
    [[ -d $1/conda-meta ]] || micromamba create -y -p "$1" -c conda-forge "${@:2}"
}

# fetch_cuda PREFIX VERSION: installs the parts of CUDA 12 that the build needs. PyPI has that
# release's NVTX headers.
fetch_cuda() {
    from_conda_forge "$1" "cuda-version=$2" cuda-{nvcc-impl,cudart-dev,cudart-static,cccl} &&
        python3 -m pip install -q -U --no-deps --target "$1/pypi" "nvidia-nvtx-cu12==$2.*"
}

# A build that differs only in its optional parts leaves out the tests of these folders.
kernels='list|loop|toolbox|topology'

check() (
    # CMake leaves a folder of the source tree out of an installed program's search path.
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/cells/$1
    build=build-matrix/$1 chosen=. skipped=slow
    read -ra targets <<<"${MATRIX_TARGETS:-all}"
    library_alone=(-DCELLS_{MPI,HDF5,FORTRAN,PROGRAMS,TESTS}"=OFF")
    # Where the kernels are not what differs, they become unoptimised PTX.
    plain_ptx=(-DCMAKE_CUDA_ARCHITECTURES=80-virtual -DCMAKE_CUDA_FLAGS_RELEASE=-G)
    case $1 in
    no-cuda) options=(-DCELLS_CUDA=OFF) skipped+="|$kernels|mpi|io|machines" ;;
    no-mpi) options=(-DCELLS_MPI=OFF "${plain_ptx[@]}") skipped+="|$kernels" ;;
    no-hdf5) options=(-DCELLS_HDF5=OFF "${plain_ptx[@]}") skipped+="|$kernels|mpi|machines" ;;
    bare) options=(-DCELLS_{CUDA,MPI,HDF5,FORTRAN}"=OFF" -DBUILD_SHARED_LIBS=OFF) skipped+="|$kernels" ;;
    static)
        options=(-DBUILD_SHARED_LIBS=OFF -DCMAKE_CUDA_ARCHITECTURES=80-real)
        skipped+="|$kernels|mpi|io|machines"
        ;;
    clang)
        options=(-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
        options+=(-DCELLS_CUDA=OFF -DCELLS_FORTRAN=OFF)
        ;;
    arm)
        options=(--toolchain cmake/aarch64.cmake -DCELLS_{CUDA,MPI,HDF5,FORTRAN}"=OFF")
        skipped+="|guarded" # the emulator takes seconds to protect that back end's memory
        export PKG_CONFIG_SYSROOT_DIR=$PWD/build-matrix/arm-libraries
        export PKG_CONFIG_LIBDIR=$PKG_CONFIG_SYSROOT_DIR/usr/lib/aarch64-linux-gnu/pkgconfig
        [[ -d $PKG_CONFIG_LIBDIR ]] || fetch_arm_libraries "$PKG_CONFIG_SYSROOT_DIR"
        ;;
    mpich)
        from_conda_forge "$prefix" mpich "hdf5=1.14.*=mpi_mpich*" || exit
        export MPICH_CC=${CC:-cc}
        tests/machines/other_mpi.sh . "$prefix/bin/mpicc" "$(command -v mpicc)" /usr &&
            tests/machines/other_mpi.sh . "$(command -v mpicc)" "$prefix/bin/mpicc" "$prefix" || exit
        export PATH=$prefix/bin:$PATH LD_RUN_PATH=$prefix/lib
        options=(-DHDF5_ROOT="$prefix" -DCELLS_CUDA=OFF -DCELLS_FORTRAN=OFF) skipped+="|$kernels"
        ;;
    hdf5-1.14 | hdf5-2)
        from_conda_forge "$prefix" "hdf5=${1#hdf5-}.*=nompi*" || exit
        targets=(tests/io/all test_format1 cells_pairs cells_merge)
        MATRIX_TESTS=${MATRIX_TESTS:-^(snapshots|trajectories|files|compat.format1)}
        options=(-DHDF5_ROOT="$prefix" -DCELLS_{CUDA,MPI,FORTRAN}"=OFF")
        ;;
    cuda-12.0 | cuda-12.4)
        fetch_cuda "$prefix" "${1#cuda-}" || exit
        export CUDACXX=$prefix/bin/nvcc CPATH=$prefix/pypi/nvidia/nvtx/include
        export CUDAARCHS=90-real
        [[ $1 == cuda-12.4 ]] || CUDAARCHS+=";70-real"
        options=(-DCELLS_{MPI,HDF5,FORTRAN}"=OFF") chosen='cuda|package'
        ;;
    ptx-75)
        options=(-DCMAKE_CUDA_ARCHITECTURES=75-virtual -DCELLS_{MPI,HDF5,FORTRAN}"=OFF")
        chosen=cuda
        ;;
    sm-86-89) options=(-DCMAKE_CUDA_ARCHITECTURES="86-real;89-real" "${library_alone[@]}") ;;
    all-major) options=(-DCMAKE_CUDA_ARCHITECTURES=all-major "${library_alone[@]}") ;;
    *) echo "there is no configuration named $1" && exit 2 ;;
    esac
    cmake -S . -B "$build" -G Ninja -DCELLS_WERROR=ON "${options[@]}" &&
        cmake --build "$build" -j "$(nproc)" --target "${targets[@]}" || exit
    [[ ${options[*]} == *CELLS_TESTS=OFF* ]] ||
        ctest --test-dir "$build" -j "$(nproc)" -L "$chosen" -LE "^($skipped)$" \
            -R "${MATRIX_TESTS:-.}" --output-on-failure --no-tests=error
)

(($#)) || set -- bare no-cuda no-mpi no-hdf5 static clang arm mpich hdf5-1.14 hdf5-2 \
    cuda-12.0 cuda-12.4 ptx-75 sm-86-89 all-major
mkdir -p build-matrix
status=0
for name; do
    if check "$name" >"build-matrix/$name.log" 2>&1; then
        echo "$name: $(grep "tests passed" "build-matrix/$name.log" || echo built)"
    else
        echo "$name: FAILED; see build-matrix/$name.log"
        status=1
    fi
done
exit $status
