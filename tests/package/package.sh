#!/usr/bin/env bash
# package.sh CASE: uses the library from a project outside the checkout, as a user would.
# The environment names SOURCE, BUILD and CC; and MPICC, MPIEXEC, FC and CUDACXX where they apply.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
cp -r "$SOURCE/examples/minimal" .

fail() {
    echo "$*" >&2
    exit 1
}

install_and_move() {
    cmake --install "$BUILD" --prefix "$folder/first" >/dev/null
    mv first moved
    ! grep -rlIF -e "$SOURCE" -e "$BUILD" -e "$folder" moved || fail "these files hold a path"
    libraries=$(dirname "$(find "$folder/moved" -name pkgconfig)")
}

# run_examples FOLDER
run_examples() {
    local example=$SOURCE/tests/examples/example.sh
    "$example" "$1/list_c"
    [[ ! ${MPICC-} ]] || "$example" "$MPIEXEC" -n 2 "$1/halo"
    [[ ! ${FC-} ]] || "$example" "$1/list_fortran"
    [[ ! -e $1/stream ]] || "$example" "$1/stream" || (($? == 77))
}

# use_prefix PREFIX
use_prefix() {
    cmake -S minimal -B build -DCMAKE_PREFIX_PATH="$1"
    cmake --build build -j 2
    run_examples build
    ! readelf -d build/list_c | grep -E "libmpi|libhdf5" || fail "a plain list needs these"
    if [[ -x $BUILD/cells_pairs ]]; then
        printf '2\n\nAr 0 0 0\nAr 0 0 1\n' >two.xyz
        "$1/bin/cells_pairs" two.xyz --cutoff 2 | grep -x "pairs 1"
        ! ldd "$1/bin/cells_pairs" | grep -F "$BUILD" || fail "it uses the build folder"
    fi
}

headers() {
    local header name mpi_flags=()
    [[ ! ${MPICC-} ]] || read -ra mpi_flags <<<"$("$MPICC" -show | grep -o -- '-I[^ ]*' | xargs)"
    for header in "$SOURCE"/include/cells/*.h; do
        name=$(basename "$header")
        local flags=(-fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -I "$SOURCE/include")
        if [[ $name == domain.h || $name == step.h ]]; then
            [[ ${MPICC-} ]] || continue
            flags+=("${mpi_flags[@]}")
        fi
        echo "#include <cells/$name>" >alone
        "$CC" -x c -std=c11 "${flags[@]}" alone
        "$CC" -x c++ -std=c++17 "${flags[@]}" alone
    done
}

symbols() {
    install_and_move
    if [[ ! -e $libraries/libcells.so ]]; then # CUDA adds C++ names that are private to a file.
        ! nm -gC --defined-only "$libraries"/libcells{,_io}.a | grep -E ' [A-Z] ' |
            grep -vE ' . (cells_\w+$|cells_\w+(\(|::)|DW\.ref)|[Nn]vtx' |
            grep -vE 'anonymous namespace|_GLOBAL__N_' ||
            fail "these could clash with a caller's"
        return
    fi
    nm -D --defined-only "$libraries"/*.so | awk '$2 ~ /^[B-Z]$/ { print $3 }' >exported
    ! grep -vE '^(__)?cells_' exported || fail "these are exported"
    grep -qE '^cells_list_build@@CELLS_0$' exported || fail "old programs need the version CELLS_0"
    readelf -d "$libraries/libcells.so" >dynamic
    grep -qE 'SONAME.*\[libcells\.so\.0]' dynamic || fail "old programs need libcells.so.0"
    ! grep -E 'NEEDED.*(mpi|hdf5|cuda)' dynamic || fail "the core needs these"
}

find_package() {
    install_and_move
    use_prefix "$folder/moved"

    mkdir unknown
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(unknown C)' \
        'find_package(cells REQUIRED COMPONENTS io opencl)' >unknown/CMakeLists.txt
    ! cmake -S unknown -B unknown -DCMAKE_PREFIX_PATH="$folder/moved" 2>err ||
        fail "opencl is found"
    grep 'no component .opencl' err

    # This project has only C++, uses every C component, and asks for an earlier release.
    mkdir plus
    printf '%s\n' '#include <cells/io.h>' "${MPICC:+#include <cells/domain.h>}" \
        'int main() { cells_reader_close(nullptr); }' >plus/main.cpp
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(plus CXX)' \
        "find_package(cells 0.0 REQUIRED COMPONENTS io ${MPICC:+mpi})" \
        'add_executable(plus main.cpp)' \
        "target_link_libraries(plus cells::io ${MPICC:+cells::mpi})" >plus/CMakeLists.txt
    cmake -S plus -B plus -DCMAKE_PREFIX_PATH="$folder/moved"
    cmake --build plus
    plus/plus
}

# with_package PACKAGE COMPILER SOURCE PROGRAM
with_package() {
    local flags
    read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs "$1")"
    "$2" "$3" -o "$4" "${flags[@]}"
}

pkg_config() {
    install_and_move
    export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    with_package cells "$CC" minimal/list.c list_c
    [[ ! ${MPICC-} ]] || with_package cells-mpi "$MPICC" minimal/halo.c halo
    [[ ! ${FC-} ]] || with_package cells-fortran "$FC" minimal/list.f90 list_fortran
    run_examples .
    printf '%s\n' '#include <cells/io.h>' 'int main(void) { return cells_writer_close(0); }' >io.c
    with_package cells-io "$CC" io.c io
    ./io
}

debian() {
    command -v dpkg-shlibdeps >/dev/null || exit 77
    cpack --config "$BUILD/CPackConfig.cmake" -B "$folder"
    dpkg-deb --field cells_*.deb Depends | grep libc6
    dpkg-deb --extract cells_*.deb root
    use_prefix "$folder/root/usr"
}

# enclose CMAKE_OPTION...
enclose() {
    cp "$SOURCE/tests/package/enclosing/CMakeLists.txt" .
    cmake -S . -B build "$@"
    cmake --build build -j 2
    run_examples build/minimal
    grep -E '"command".*minimal/list\.c' build/compile_commands.json >compiled
    ! grep -E ' -(W|f|D|m|std)' compiled || fail "flags have leaked"
    ctest --test-dir build -N | grep "Total Tests: 0"
    cmake --install build --prefix "$folder/installed"
    [[ ! -e installed ]] || fail "the enclosing project installs cells"
}

copy_source() {
    mkdir "$1"
    cp -r "$SOURCE"/{CMakeLists.txt,cmake,include,core,src,kernels,mpi,io,bindings} \
        "$SOURCE"/{examples,tests,bench} "$1"
}

fetch_content() {
    copy_source remote
    git -C remote init -q -b main
    git -C remote add .
    git -C remote -c user.name=test -c user.email=test commit -q -m "Add cells"
    FC="" enclose -DCELLS_URL="file://$folder/remote"
}

subdirectory() {
    copy_source cells
    enclose -DMORE_LANGUAGES="${FC:+Fortran};${CUDACXX:+CUDA}"
}

"$1"
