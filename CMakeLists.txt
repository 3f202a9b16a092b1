cmake_minimum_required(VERSION 3.25)
project(cells VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Exact neighbour lists and halo exchange for particle codes")

include(cmake/Options.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
add_subdirectory(kernels)
if(CELLS_MPI)
  add_subdirectory(mpi)
endif()
add_subdirectory(io)
if(CELLS_PROGRAMS)
  add_subdirectory(examples)
endif()

if(CELLS_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
