# These tests build sources of release 0.1.0 against today's libraries. README.md describes them.
include(../support/python.cmake)

set(release ${CMAKE_CURRENT_BINARY_DIR}/release)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/release-0.1.0.tar.xz DESTINATION ${release})

# A "source" target sees today's headers, and a "binary" target sees the release's own.
set(source_headers ${PROJECT_SOURCE_DIR}/include)
set(binary_headers ${release}/include)

# use_release(target source|binary sources...): compiles these files of the release into a target.
#
# The target gets no warning flags, since its sources cannot be changed, and little optimisation,
# which keeps the build short.
function(use_release target kind)
  list(TRANSFORM ARGN PREPEND ${release}/ OUTPUT_VARIABLE sources)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF CUDA_STANDARD 17
    EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${target} PRIVATE ${release} ${${kind}_headers})
  target_compile_definitions(${target} PRIVATE _DEFAULT_SOURCE)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:C>:-O1 -Werror=implicit-function-declaration
                            -Werror=incompatible-pointer-types -Werror=int-conversion>)
  target_link_libraries(${target} PRIVATE $<LINK_ONLY:cells::cells> OpenMP::OpenMP_C m)
  if(CELLS_MPI)
    target_compile_definitions(${target} PRIVATE CELLS_WITH_MPI)
    target_link_libraries(${target} PRIVATE $<LINK_ONLY:cells::mpi> MPI::MPI_C)
  endif()
endfunction()

# use_release_kernel(target source): adds a file of CUDA kernels, in a build with CUDA.
function(use_release_kernel target source)
  if(CELLS_CUDA)
    target_sources(${target} PRIVATE ${release}/${source})
    target_compile_definitions(${target} PRIVATE CELLS_WITH_CUDA)
  endif()
endfunction()

# ---- Snapshots of format 1

if(CELLS_HDF5)
  cells_add_test_program(test_format1 format1.c)
  add_library(released_samples OBJECT)
  use_release(released_samples source tests/io/sample.c tests/io/team.c)
  target_compile_options(test_format1 PRIVATE -iquote${release}) # These test headers come first.
  target_link_libraries(test_format1 PRIVATE released_samples cells::io)
  set(command ${CMAKE_CURRENT_SOURCE_DIR}/format1.sh)
  cells_register_test(compat.format1.cpu LABELS cpu
    COMMAND ${command} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:test_format1> alone cpu)
  if(CELLS_MPI AND HDF5_IS_PARALLEL)
    cells_register_test(compat.format1.cpu.np2 MPI LABELS cpu COMMAND ${command}
      ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_format1> ranks cpu)
  endif()
endif()

# A sanitized library would need flags that a released program does not have.
if(CELLS_SANITIZE)
  return()
endif()

# ---- The ABI

if(BUILD_SHARED_LIBS AND CELLS_TEST_PYTHON AND NOT CMAKE_CROSSCOMPILING)
  get_property(libraries GLOBAL PROPERTY CELLS_LIBRARIES)
  if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL GNU) # Other compilers name a module's symbols otherwise.
    list(FILTER libraries EXCLUDE REGEX fortran)
  endif()
  list(TRANSFORM libraries REPLACE .+ $<TARGET_SONAME_FILE:\\0>)
  set(compiler ${CMAKE_C_COMPILER})
  if(CELLS_MPI)
    set(compiler ${MPI_C_COMPILER})
  endif()
  list(JOIN libraries : libraries)
  cells_add_python_test(compat.abi abi.py LABELS cpu)
  set_property(TEST compat.abi APPEND PROPERTY ENVIRONMENT CC=${compiler} LIBRARIES=${libraries})
endif()

# ---- The release's own tests, as they were compiled then

add_executable(released_properties)
use_release(released_properties binary tests/list/properties.c tests/list/system.c
  tests/list/brute.c tests/list/compare.c tests/list/iterate.c)
use_release_kernel(released_properties tests/list/iterate.cu)
target_link_libraries(released_properties PRIVATE $<LINK_ONLY:test_support> PkgConfig::cmocka)
cells_add_test(compat.binary.lists BACKENDS cpu cuda COMMAND released_properties)

if(CELLS_FORTRAN AND CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  # Only the release's module file is made. Its procedures come from today's library.
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
  file(MAKE_DIRECTORY ${modules})
  add_custom_command(OUTPUT ${modules}/cells.mod COMMAND ${CMAKE_Fortran_COMPILER} -fsyntax-only
    -J ${modules} ${release}/bindings/fortran/cells.f90)
  add_executable(released_fortran
    ${modules}/cells.mod ${release}/tests/fortran/support.f90 ${release}/tests/fortran/lists.f90)
  set_target_properties(released_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
  target_compile_options(released_fortran PRIVATE -O0)
  target_link_libraries(released_fortran PRIVATE $<LINK_ONLY:cells::fortran>)
  cells_add_test(compat.binary.fortran BACKENDS cpu COMMAND released_fortran)
endif()

# ---- The release's examples

if(NOT CELLS_PROGRAMS)
  return()
endif()
pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)

# add_released_example(name sources...): builds the program KIND/NAME, for the `kind` in scope.
function(add_released_example name)
  list(TRANSFORM ARGN PREPEND examples/ OUTPUT_VARIABLE sources)
  add_executable(${kind}_${name})
  use_release(${kind}_${name} ${kind} ${sources})
  set_target_properties(${kind}_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${kind})
  if(name MATCHES ^cells_)
    target_link_libraries(${kind}_${name} PRIVATE
      ${kind}_common $<LINK_ONLY:cells::io> PkgConfig::popt)
  endif()
endfunction()

# add_in_both_precisions(name source macro prefix): the macro names the source's entry point.
function(add_in_both_precisions name source macro prefix)
  foreach(real float double)
    set(objects ${kind}_${name}_${real})
    add_library(${objects} OBJECT)
    use_release(${objects} ${kind} examples/${source})
    target_compile_definitions(${objects} PRIVATE REAL=${real} ${macro}=${prefix}_${real})
    target_link_libraries(${kind}_${name} PRIVATE ${objects})
  endforeach()
endfunction()

foreach(kind source binary)
  add_library(${kind}_common OBJECT)
  use_release(${kind}_common ${kind} examples/common/program.c examples/common/input.c
    examples/common/ranks_$<IF:$<BOOL:${CELLS_MPI}>,mpi,alone>.c)
  target_link_libraries(${kind}_common PRIVATE PkgConfig::popt)

  add_released_example(list_c minimal/list.c)
  add_released_example(2_list tutorial/2_list.c)
  # Of the examples' kernels only this one is compiled: it reads both rows and the iterator.
  add_released_example(cells_pairs pairs/main.c pairs/system.c pairs/tally.c)
  use_release_kernel(${kind}_cells_pairs examples/pairs/tally.cu)
  if(CELLS_MPI)
    add_released_example(halo minimal/halo.c)
    add_released_example(3_ranks tutorial/3_ranks.c)
    add_released_example(cells_demo demo/main.c demo/atoms.c demo/start.c demo/results.c)
    add_in_both_precisions(cells_demo demo/step_cpu.c STEP step_cpu)
    add_released_example(cells_sph sph/main.c sph/sod.c)
    add_in_both_precisions(cells_sph sph/solver.c SOLVE solve)
  endif()

  string(REPLACE source Source class ${kind})
  string(REPLACE binary Binary class ${class})
  set(ranks $<IF:$<BOOL:${CELLS_MPI}>,2,1>)
  cells_add_python_test(compat.${kind}.examples.cpu examples.py
    LABELS cpu ARGUMENTS --ranks ${ranks} ${class})
  cells_add_python_test(compat.${kind}.examples.cuda examples.py
    LABELS cuda ARGUMENTS --backend cuda ${class}.test_pairs)
endforeach()

if(CELLS_FORTRAN)
  add_executable(source_list_fortran ${release}/examples/minimal/list.f90)
  set_target_properties(source_list_fortran PROPERTIES OUTPUT_NAME list_fortran)
  target_link_libraries(source_list_fortran PRIVATE cells::fortran)
  cells_register_test(compat.source.fortran.cpu LABELS cpu
    COMMAND ${PROJECT_SOURCE_DIR}/tests/examples/example.sh ${CMAKE_CROSSCOMPILING_EMULATOR}
            $<TARGET_FILE:source_list_fortran>)
endif()
